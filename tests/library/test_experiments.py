from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import accuracy_score, log_loss, mutual_info_score
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from leeway import LeewayClassifier, experiments, methods, noise
from leeway.datasets import load_car, load_nursery
from leeway.experiments import model_r, model_u, next_class, summarize, sweep
from leeway.methods import BAYES, CLEAN, EM_LEARNED, LITERAL, PAPER, TRADITIONAL, pick

X, y = load_car()


class Spy(LeewayClassifier):
    """Keeps the rows that it was given."""

    def fit(self, X, y):
        self.train, self.labels = X, pd.Series(y)
        return super().fit(X, y)

    def predict_proba(self, X):
        self.test = X
        return super().predict_proba(X)


def spy_on(X, y, level, factory=Spy, **settings):
    fitted = []
    extras = {"unused": lambda model: fitted.append(model) or 0}
    results = sweep(X, y, {"spy": factory}, [level], repeats=1, extras=extras, **settings)
    return fitted[0], results.iloc[0]


def test_the_table_is_tidy_and_defaults_to_the_papers_grid():
    results = sweep(X, y, pick(TRADITIONAL, PAPER), feature_noise=model_u, repeats=2, tables=False)
    assert list(results) == ["noise_level", "method", "repeat", *experiments.MEASURES]
    assert len(results.drop_duplicates(["noise_level", "method", "repeat"])) == 21 * 2 * 2
    assert list(summarize(results).index) == [round(0.05 * k, 2) for k in range(21)]
    assert list(summarize(results)) == [TRADITIONAL, PAPER]
    assert results["table_error"].isna().all()


def test_each_repeat_shuffles_and_splits_two_to_one():
    rows = X.assign(row=pd.Categorical(range(len(X))))
    model, _ = spy_on(rows, y, 0)
    train, test = list(model.train["row"]), list(model.test["row"])
    assert (len(train), len(test)) == (1152, 576)
    assert sorted(train + test) == list(range(len(X))) != train + test
    assert list(model.labels) == list(y[train])
    assert len(spy_on(rows, y, 0, train_share=0.25)[0].train) == 432
    assert sweep(X, y, pick(PAPER), [0], repeats=4)["log_loss"].nunique() == 4


def test_measures_agree_with_scikit_learn_and_a_crosstab():
    rows = X.assign(row=pd.Categorical(range(len(X))))
    spoiled = {"feature_noise": lambda t, seed: {"safety": t, "doors": noise.Random(t, seed)}}
    model, result = spy_on(rows, y, 0.4, **spoiled)
    truth = y[list(model.test["row"])]
    assert result["accuracy"] == pytest.approx(accuracy_score(truth, model.predict(model.test)))
    assert result["log_loss"] == pytest.approx(log_loss(truth, model.predict_proba(model.test)))
    clean, errors = rows.iloc[list(model.train["row"])], []
    for name in rows:
        counted = pd.crosstab(y[clean.index], clean[name], normalize="index")
        gaps = model.conditional(name).sub(counted, fill_value=0).abs().sum(axis=1) / 2
        errors.append((gaps * y[clean.index].value_counts(normalize=True)).sum())
    assert result["table_error"] == pytest.approx(np.mean(errors))


@pytest.mark.parametrize("where", ["feature_noise", "label_noise", "test_noise"])
def test_noise_goes_only_where_it_is_asked_for_and_is_the_noise_declared(where):
    true = pd.Series(np.repeat(["c", "a", "b"], [30_000, 20_000, 10_000]))
    rows = pd.DataFrame({"x": true, "copy": true})
    family = model_r if where == "label_noise" else lambda t, seed: {"x": noise.Random(t, seed)}
    model, _ = spy_on(rows, true, 0.6, **{where: family})
    pairs = {
        "feature_noise": (model.train["x"], model.train["copy"]),
        "label_noise": (model.labels, model.train["copy"]),
        "test_noise": (model.test["x"], model.test["copy"]),
    }
    for place, (seen, truth) in pairs.items():
        expected, told = np.eye(3), getattr(model, place)
        if place == where:
            expected = (
                told.matrix("abc") if place == "label_noise" else told["x"].matrix("abc", "x")
            )
            assert np.diag(expected) == pytest.approx(0.4)
        assert np.allclose(pd.crosstab(seen, truth, normalize="columns"), expected, atol=0.03)


def test_a_result_depends_on_neither_the_other_levels_nor_methods_nor_repeats():
    noisy = {"feature_noise": model_r, "label_noise": 0.1, "test_noise": model_u, "seed": 5}
    many = sweep(X, y, pick(PAPER, CLEAN, BAYES), [0.9, 0.3, 0.1], repeats=3, **noisy)
    one = sweep(X, y, pick(BAYES), [0.3], repeats=2, **noisy)
    pd.testing.assert_frame_equal(one, many.merge(one[["noise_level", "method", "repeat"]]))
    other = sweep(X, y, pick(BAYES), [0.3], repeats=2, **noisy | {"seed": 6})
    assert (other["log_loss"] != one["log_loss"]).all()


def test_the_traditional_method_is_scikit_learns():
    results = sweep(X, y, pick(TRADITIONAL) | {"peer": CategoricalNB}, [0.3], feature_noise=model_u)
    for measure in ["accuracy", "log_loss"]:
        means = summarize(results, measure)
        assert means["peer"][0.3] == pytest.approx(means[TRADITIONAL][0.3])
    assert results.groupby("method")["table_error"].count().to_dict() == {
        "peer": 0,
        TRADITIONAL: 10,
    }


def test_pipelines_and_estimators_without_probabilities():
    wrapped = {
        "ridge": lambda: make_pipeline(OneHotEncoder(), RidgeClassifier()),
        "piped": lambda feature_noise: make_pipeline(LeewayClassifier(feature_noise, test_noise=0)),
    }
    shift = noise.Matrix(pd.DataFrame(np.roll(np.eye(3), 1, 0), *[["low", "med", "high"]] * 2))
    results = sweep(
        X, y, wrapped | pick(BAYES), [0], feature_noise={"lug_boot": 0, "safety": shift}
    )
    assert summarize(results)["piped"].equals(summarize(results)[BAYES])
    assert summarize(sweep(X, y, wrapped, [0], repeats=1))["ridge"][0] > 0.8
    assert summarize(results, "log_loss")["ridge"].isna().all()


def test_the_clean_reference_never_sees_the_training_noise():
    results = sweep(X, y, pick(CLEAN, PAPER), [0, 0.6], feature_noise=model_u, label_noise=model_u)
    loss = summarize(results, "log_loss")
    assert loss[CLEAN][0.6] == loss[CLEAN][0] == loss[PAPER][0] < loss[PAPER][0.6]


def test_a_factory_keeps_what_it_has_fixed():
    model, _ = spy_on(X, y, 0.3, partial(Spy, test_noise=0), feature_noise=0.1, test_noise=model_u)
    assert (model.feature_noise, model.test_noise) == (0.1, 0)


def test_classes_that_tie_share_the_credit_whatever_the_rounding():
    class Undecided(BaseEstimator):
        def fit(self, X, y):
            self.classes_ = np.unique(y)

        def predict_proba(self, X):
            return np.tile([0.25, 0.25, 0.25 + 1e-15, 0.25], (len(X), 1))

    result = sweep(X, y, {"undecided": Undecided}, [0], repeats=1).iloc[0]
    assert (result["accuracy"], result["log_loss"]) == pytest.approx((0.25, np.log(4)))


def test_missing_cells_stay_missing_and_unlabelled_rows_go():
    rows = X.astype(object).assign(doors=lambda f: f["doors"].mask(f["persons"] == "2"), empty=None)
    labels = y.mask(np.arange(len(y)) < 228)
    model, result = spy_on(rows, labels, 1, feature_noise=lambda t, seed: {"doors": t, "empty": t})
    assert len(model.train) == 1000
    assert model.train["doors"].isna().equals(model.train["persons"] == "2")
    assert np.isfinite(result[list(experiments.MEASURES)].to_numpy(float)).all()


def test_the_order_of_the_classes_does_not_matter():
    turned = y.cat.reorder_categories(y.cat.categories[::-1])
    first, second = (
        sweep(X, labels, pick(PAPER), [0.2], feature_noise=model_u) for labels in (y, turned)
    )
    pd.testing.assert_frame_equal(first, second)


def test_next_class_follows_its_order_and_wraps_round():
    matrix = next_class(["low", "mid", "high"])(0.4, 0).matrix(["high", "low", "mid"])
    assert np.allclose(matrix, [[0.6, 0, 0.4], [0.4, 0.6, 0], [0, 0.4, 0.6]])


@pytest.mark.filterwarnings("ignore::leeway.errors.NoiseMismatchWarning")
def test_the_literal_reading_is_eq_24():
    rows, labels = [["yes"], ["no"]] * 2, ["a", "a", "b", "b"]
    model = methods.literal(0.2, ["a", "b"]).set_params(weights="counts")
    model.fit(rows, labels, [6e8, 4e8, 0.9e8, 2.1e8])
    by_hand = [(share - 0.2 * (0.6 + 0.3)) / (1 - 2 * 0.2) for share in (0.6, 0.3)]
    assert list(model.conditional(0)["yes"]) == pytest.approx(by_hand)
    assert sweep(X, y, pick(LITERAL), [0.1], label_noise=model_u, repeats=1)["accuracy"][0] > 0.7


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [0, 2, 4, 1, 3]], ids=["alphabetical", "rank"])
def test_the_default_undoes_forty_percent_of_labels_moved_to_the_next_class(order):
    rows, labels = load_nursery()
    moved = next_class(labels.cat.categories[order])
    scores = summarize(
        sweep(rows, labels, pick(CLEAN, TRADITIONAL, BAYES), [0.4], label_noise=moved)
    )
    assert scores[BAYES][0.4] > scores[CLEAN][0.4] - 0.01 > scores[TRADITIONAL][0.4] + 0.04


def test_singular_levels_and_information():
    assert experiments.singular_levels(load_nursery()[0]) == [0.5, 2 / 3, 0.75, 0.8]
    assert experiments.singular_levels(y) == [0.75]
    nats = [mutual_info_score(X[name], y) for name in X]
    assert np.allclose(experiments.information(X, y)[list(X)], np.divide(nats, np.log(2)))


@pytest.mark.parametrize(
    "change, message",
    [
        ({"noise_levels": []}, "at least one method and one noise level"),
        ({"noise_levels": [np.nan]}, "finite"),
        ({"noise_levels": [1.5]}, "between 0 and 1"),
        ({"repeats": 0}, "repeats must be"),
        ({"seed": -1}, "seed must be"),
        ({"train_share": 1}, "none to test"),
        ({"methods": {"made": CategoricalNB()}}, "lambda: CategoricalNB"),
        ({"X": X.assign(day=pd.date_range("2020", periods=len(X)))}, "'day' holds dates"),
        ({"y": y[:5]}, "lengths differ"),
        ({"feature_noise": {"dors": 0.1}}, "unknown column 'dors'"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        sweep(**{"X": X, "y": y, "methods": pick(PAPER), "feature_noise": model_u} | change)


def test_an_unknown_method_is_named():
    with pytest.raises(ValueError, match="No method is called 'paper'.*LEEWAY"):
        pick("paper")


def test_a_dask_cluster_gives_the_same_results():
    import os

    from distributed import Client, LocalCluster

    rivals, extras = pick(PAPER, EM_LEARNED), {"process": lambda model: os.getpid()}
    run = partial(sweep, X, y, rivals, [0.3, 0.75], feature_noise=model_r, repeats=6, extras=extras)
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **local) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        spread, workers = run(n_jobs=-1), set(client.run(os.getpid).values())
    assert len(workers) == 2 and set(spread.pop("process")) <= workers
    pd.testing.assert_frame_equal(spread, run().drop(columns="process"), check_exact=True)
