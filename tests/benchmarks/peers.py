"""Noise that nobody knows: accuracy and time beside cleanlab and crowd-kit."""

import time

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from crowdkit.aggregation import DawidSkene
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score
from sklearn.model_selection import train_test_split

from leeway import CorrectedClassifier, consensus, datasets, noise
from tests.benchmarks.cases import show

MOST_ROWS = 2_000
MEASURES = [
    "Error above clean trees",
    "Matrix error",
    "The same, of `noise_limit_`",
    "1 − average precision",
    "Seconds",
]


def timed(job, *arguments):
    started = time.perf_counter()
    return job(*arguments), time.perf_counter() - started


def trees():
    return HistGradientBoostingClassifier(random_state=0)


def tables():
    for name in datasets.NAMES:
        X, y = datasets.load(name)
        common = y.map(y.value_counts()).astype(int) > 2  # cleanlab needs five rows of a class
        yield name, X[common], pd.factorize(y[common], sort=True)[0]
    yield "breast cancer", *load_breast_cancer(return_X_y=True)
    yield "wine", *load_wine(return_X_y=True)


def matrices(size):
    """Model U at 0.2, 30% moved to the next class, and Model R at 0.35."""
    yield noise.Uniform(0.2).matrix(size)
    yield 0.7 * np.eye(size) + 0.3 * np.roll(np.eye(size), 1, axis=0)
    yield noise.Random(0.35).matrix(size)


def ours(X, y):
    model = CorrectedClassifier(random_state=0).fit(X, y)
    matrices = np.array([model.label_noise_, model.noise_limit_])
    return model, matrices, model.true_label_proba_[np.arange(len(y)), y]


def cleanlab(X, y):
    model = CleanLearning(trees(), seed=0, find_label_issues_kwargs={"n_jobs": 1}).fit(X, y)
    return model, [model.noise_matrix] * 2, model.label_issues_df["label_quality"].to_numpy()


def measure(X, y):
    """Return both methods' `MEASURES`, averaged over the three kinds of noise."""
    rows = min(2 * len(y) // 3, MOST_ROWS)
    X, X_test, y, y_test = train_test_split(X, y, train_size=rows, random_state=0)
    clean, shares = trees().fit(X, y).score(X_test, y_test), np.bincount(y) / len(y)
    found = {ours: [], cleanlab: []}
    for seed, matrix in enumerate(matrices(len(shares))):
        recorded = noise.corrupt(y, noise.Matrix(matrix), seed)
        for method, results in found.items():
            (model, estimate, quality), seconds = timed(method, X, recorded)
            excess = clean - np.mean(model.predict(X_test) == y_test)
            distance = np.abs(estimate - matrix).sum(axis=1) / 2 @ shares
            missed = 1 - average_precision_score(recorded != y, -quality)
            results.append([excess, *distance, missed, seconds])
    return np.mean(list(found.values()), axis=1)


def unknown_noise():
    everything = []
    for name, X, y in tables():
        everything.append(measure(X, y))
        cells = [f"{mine:z.3f} / {theirs:z.3f}" for mine, theirs in everything[-1].T]
        yield {"leeway / cleanlab": name} | dict(zip(MEASURES, cells))
    mine, theirs = np.mean(everything, axis=0)
    ratios = [f"{ratio:.2f}" for ratio in mine / theirs]
    yield {"leeway / cleanlab": "Ratio of the means"} | dict(zip(MEASURES, ratios))


def crowd(items, raters, each, classes, seed):
    """Return answers, and the truth. Each rater knows the class, or guesses in their own way."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(classes, items, p=rng.dirichlet(np.full(classes, 6)))
    skills = rng.beta(3, 2.5, raters)
    guesses = rng.dirichlet(np.ones(classes), (raters, classes)).cumsum(axis=2)[:, :, :-1]
    task = np.arange(items).repeat(each)
    steps = rng.integers(1, raters // each + 1, (items, each))  # so that nobody answers twice
    worker = ((rng.integers(raters, size=(items, 1)) + steps.cumsum(axis=1)) % raters).ravel()
    guess = (rng.random((len(task), 1)) > guesses[worker, truth[task]]).sum(axis=1)
    label = np.where(rng.random(len(task)) < skills[worker], truth[task], guess)
    return pd.DataFrame({"task": task, "worker": worker, "label": label}), truth


def raters():
    methods = [lambda a: consensus(a["task"], a["worker"], a["label"]).labels]
    methods += [lambda a: DawidSkene().fit_predict(a).sort_index()]
    shapes = [(2_000, 8, 3, 3), (1_000, 50, 5, 2), (1_000, 100, 4, 6), (1_000, 600, 5, 3)]
    for shape, crowds in [*((shape, 5) for shape in shapes), ((200_000, 10_000, 5, 4), 1)]:
        results = []
        for answers, truth in (crowd(*shape, seed) for seed in range(crowds)):
            runs = [timed(method, answers) for method in methods]
            results.append([(np.mean(labels != truth), seconds) for labels, seconds in runs])
        (error, seconds), (their_error, their_seconds) = np.mean(results, axis=0)
        yield {
            "Items, raters, answers each, classes": "; ".join(f"{n:,}" for n in shape),
            "leeway wrong": f"{error:.3f}",
            "crowd-kit wrong": f"{their_error:.3f}",
            "leeway": show(seconds),
            "crowd-kit": show(their_seconds),
            "Ratio": f"{their_seconds / seconds:.3g}x",
        }
