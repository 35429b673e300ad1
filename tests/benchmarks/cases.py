"""What `make bench` measures. Each function yields the rows of one table."""

import tempfile
from functools import partial

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from scipy import sparse
from sklearn.naive_bayes import BernoulliNB, CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from leeway import LeewayClassifier, LeewayNetwork, noise, survey
from leeway.companion.own_data import dataset
from leeway.companion.own_data.options import Options
from leeway.datasets import load_nursery
from leeway.uncertain import UncertainClassifier, likelihoods
from tests.benchmarks.measure import as_strings, best, peak_bytes, python, synthetic

MILLION = 1_000_000
ours = partial(LeewayClassifier, feature_noise=0.2, test_noise=0)


def show(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def race(work, mine, peer, goal=None):
    fast, slow = best(mine, peer)
    row = {"Work": work, "leeway": show(fast), "Peer": show(slow), "Ratio": f"{slow / fast:.3g}x"}
    return row if goal is None else row | {"Goal": f"{goal}x"}


def fits(work, X, y, goal=None, peer=CategoricalNB, **settings):
    return race(work, lambda: ours(**settings).fit(X, y), lambda: peer().fit(X, y), goal)


def predictions(work, X, y, rows, goal=None, peer=CategoricalNB, call="predict"):
    mine, theirs = getattr(ours().fit(X, y), call), getattr(peer().fit(X, y), call)
    return race(work, lambda: mine(rows), lambda: theirs(rows), goal)


def encoded():
    return make_pipeline(OrdinalEncoder(), CategoricalNB())


def nursery_codes():
    X, y = load_nursery()
    return np.column_stack([X[name].cat.codes for name in X]).astype(int), y.cat.codes.to_numpy(int)


def goals():
    X, y = synthetic(MILLION)
    yield fits("Fit, integers, 1,000,000 by 20", X, y, 15)
    yield fits("Fit, the same as `str` columns", as_strings(X, "str"), y, 15, encoded)
    yield fits("Fit, the same as `object` columns", as_strings(X, object), y, 15, encoded)
    yield predictions("Predict, 1,000,000 rows", X, y, X, 3)
    yield predictions("Predict, one row", X, y, X[:1], 2)
    X, y = nursery_codes()
    seen = noise.corrupt(X, 0.2, 0)
    yield fits("Fit, Nursery as integers", seen, y, 1)
    yield fits('The same, `method="paper"`', seen, y, 2, method="paper")

    # cleanlab needs every class in every fold, so the two-row class is left out.
    kept = np.random.default_rng(0).permutation(np.flatnonzero(np.bincount(y)[y] > 2))
    X, y = X[kept], np.unique(y[kept], return_inverse=True)[1]
    flips, cut = (
        noise.Matrix(0.7 * np.eye(4) + 0.3 * np.roll(np.eye(4), 1, axis=0)),
        len(y) * 2 // 3,
    )
    labels = noise.corrupt(y[:cut], flips, 0)
    models = [
        LeewayClassifier(label_noise=flips),
        CleanLearning(CategoricalNB(), seed=0, find_label_issues_kwargs={"n_jobs": 1}),
    ]
    scores = [model.fit(X[:cut], labels).score(X[cut:], y[cut:]) for model in models]
    work = "Fit, Nursery with 30% of labels moved (accuracy {:.3f}, cleanlab {:.3f})".format(
        *scores
    )
    peer = partial(CleanLearning, CategoricalNB(), seed=0, find_label_issues_kwargs={"n_jobs": 1})
    yield fits(work, X[:cut], labels, 10, peer, feature_noise=None, label_noise=flips)


def shapes():
    X, y = synthetic(200_000, columns=12, classes=7, values=[3, 17, 6], seed=1)
    noisy = noise.corrupt(y, 0.2, 1)
    yield fits("Fit, 200,000 by 12, joint noise", X, noisy, label_noise=0.2)
    random = noise.Random(0.2)
    yield fits("The same, Model R", noise.corrupt(X, random, 1), y, feature_noise=random)
    yield fits("The same, as floats", X.astype(float), y)
    yield predictions("Probabilities, 200,000 rows", X, y, X, call="predict_proba")
    frame = as_strings(X, "str")
    yield predictions("Predict, one row of strings", frame, y, frame[:1], peer=encoded)
    copies = as_strings(X, object).map(lambda word: word[:1] + word[1:]).astype(object)
    yield fits("Fit, `object` strings, each cell its own copy", copies, y, peer=encoded)
    gaps = frame.mask(np.random.default_rng(1).random(X.shape) < 0.1)
    imputed = partial(OrdinalEncoder, encoded_missing_value=17)
    yield fits(
        "Fit, strings, 10% missing", gaps, y, peer=lambda: make_pipeline(imputed(), CategoricalNB())
    )
    X, y = synthetic(20_000, columns=1000, classes=3, seed=2)
    yield fits("Fit, 20,000 by 1,000", X, y)
    yield predictions("Predict, 20,000 by 1,000", X, y, X)
    X, y = synthetic(200_000, classes=100, seed=3)
    yield fits("Fit, 200,000 by 20, 100 classes", X, y)
    yield fits("The same, joint noise", X, noise.corrupt(y, 0.2, 3), label_noise=0.2)
    yield predictions("Predict, 100 classes", X, y, X)
    yield fits(
        "Fit, 500,000 rows, a column of 10,000 values", *synthetic(500_000, 1, values=[10_000])
    )
    yield fits("Fit, 100 by 5", *synthetic(100, 5, 2, seed=4))
    X, y = words(100_000, 50_000, each=50)
    yield fits("Fit, text, no noise", X, y, peer=BernoulliNB, feature_noise=None)
    yield fits("The same, label noise", X, y, peer=BernoulliNB, feature_noise=None, label_noise=0.2)


def words(rows, vocabulary, each):
    rng = np.random.default_rng(0)
    chosen = (vocabulary * rng.random(rows * each) ** 3).astype(int)
    counts = sparse.csr_array((np.ones(len(chosen)), (np.arange(rows).repeat(each), chosen)))
    return counts.sign(), rng.integers(0, 5, rows)


def features():
    X, y = load_nursery()
    seen, labels = noise.corrupt(X, 0.2, 0), noise.corrupt(y, 0.1, 0)
    model, network = ours(label_noise=0.1).fit(seen, labels), LeewayNetwork(0.2, test_noise=0)
    cells, wide = likelihoods(seen, 0.2), synthetic(200_000, seed=5)
    soft = pd.DataFrame(np.random.default_rng(0).random(cells.shape), columns=cells.columns) * cells
    answers, design = np.random.default_rng(0).random(10 * MILLION) < 0.4, noise.Warner(0.7)
    columns = ours().fit(*synthetic(200, columns=20_000, seed=6))
    with tempfile.TemporaryDirectory() as folder:
        command = partial(python, "-c", "from leeway.companion.command.cli import main; main()")
        jobs = {
            "Intervals for all of Nursery, joint noise": lambda: list(map(model.interval, X)),
            "Intervals for 20,000 columns": lambda: list(map(columns.interval, range(20_000))),
            "`survey.prevalence`, ten million answers": lambda: survey.prevalence(answers, design),
            "The same, 500 answers": lambda: survey.prevalence(answers[:500], design),
            "`LeewayNetwork`, fit Nursery": lambda: network.fit(seen, y),
            "`LeewayNetwork`, predict Nursery": lambda: network.predict(X),
            "`LeewayNetwork`, fit 200,000 by 20": lambda: LeewayNetwork(0.2).fit(*wide),
            "`UncertainClassifier`, fit Nursery": lambda: UncertainClassifier("likelihoods").fit(
                cells, y
            ),
            "The same, every cell different": lambda: UncertainClassifier("likelihoods").fit(
                soft, y
            ),
            "`import leeway`": python("-c", "import leeway"),
            "`from leeway import LeewayClassifier`": python(
                "-c", "from leeway import LeewayClassifier"
            ),
            "Its peer, importing `CategoricalNB`": python("-c", "import sklearn.naive_bayes"),
            "`leeway list`": command("list"),
            "`leeway run fig3`": command("run", "fig3", "--out", folder),
        }
        for work, job in jobs.items():
            yield {"Work": work, "Time": show(best(job, seconds=0.5, least=2)[0])}


def reading():
    X, y = synthetic(MILLION)
    numbers = pd.DataFrame(np.random.default_rng(0).normal(size=X.shape)).add_prefix("q")
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        for cells, frame in {"words": as_strings(X, object), "long numbers": numbers}.items():
            frame.assign(label=y).to_csv(file.name, index=False)
            yield race(
                f"1,000,000 rows of {cells}, 21 columns",
                partial(dataset.load, file.name, Options()),
                partial(pd.read_csv, file.name, dtype=str),
            )


def scaling():
    X, y = synthetic(10 * MILLION)
    for rows in (MILLION // 10, MILLION, 10 * MILLION):
        model = ours()
        jobs = {
            "Fit": partial(model.fit, X[:rows], y[:rows]),
            "Predict": partial(model.predict, X[:rows]),
        }
        row = {"Rows": f"{rows:,}"}
        for (name, job), seconds in zip(jobs.items(), best(*jobs.values()), strict=True):
            row[f"{name}, per row"] = f"{seconds / rows * 1e9:.0f} ns"
            row[f"{name}, extra memory"] = f"{peak_bytes(job) / X[:rows].nbytes:.0%}"
        yield row
