"""LeewayClassifier against scikit-learn, hand-worked cases and published values."""

import itertools
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from leeway import LeewayClassifier, LeewayNetwork, noise
from leeway.datasets import load_car, load_nursery
from leeway.errors import NoiseMismatchWarning, UnconvergedWarning
from leeway.experiments import next_class
from leeway.solvers import METHODS, newton

UNSMOOTHED = ["paper", "mle"]


def one_column(counts, **settings):
    """Fit one class on the given counts of values."""
    model = LeewayClassifier(**settings)
    model.set_params(weights="counts")
    return model.fit(pd.DataFrame({"x": list(counts)}), ["c"] * len(counts), list(counts.values()))


@parametrize_with_checks(
    [LeewayClassifier(), LeewayClassifier(method="paper"), LeewayClassifier(method="mle")]
)
@pytest.mark.filterwarnings("ignore::leeway.errors.UnseenValueWarning")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", METHODS)
def test_without_noise_it_is_categorical_nb(method):
    X, y = load_nursery()
    codes = OrdinalEncoder().fit_transform(X)
    model = LeewayClassifier(method=method, alpha=1).fit(X, y)
    expected = CategoricalNB().fit(codes, y).predict_proba(codes)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-12)
    np.testing.assert_allclose(model.predict_log_proba(X), np.log(expected), atol=1e-10)
    assert (model.predict(X) == y).sum() == 11_703


@pytest.mark.parametrize("method", METHODS)
def test_identity_label_noise_changes_nothing(method):
    X, y = load_car()
    plain = LeewayClassifier(method=method).fit(X, y)
    same = LeewayClassifier(label_noise=noise.Matrix(np.eye(4)), method=method).fit(X, y)
    np.testing.assert_array_equal(same.predict_proba(X), plain.predict_proba(X))


@pytest.mark.parametrize("method", UNSMOOTHED)
@pytest.mark.parametrize(
    ("counts", "model", "expected"),
    [
        ({"yes": 68, "no": 32}, 0.2, {"yes": 0.8, "no": 0.2}),
        ({"z": 48, "a": 28, "m": 24}, 0.4, {"z": 0.7, "a": 0.2, "m": 0.1}),
        ({0: 60, 1: 40}, noise.Matrix([[0.9, 0.3], [0.1, 0.7]]), {0: 0.5, 1: 0.5}),
        ({"yes": 328, "no": 382}, noise.UnrelatedQuestion(0.5, 1 / 12), {"yes": 0.8406103}),
        ({"yes": 40, "no": 60}, noise.Warner(0.7), {"yes": 0.25}),
        ({"yes": 30, "no": 70}, noise.ForcedResponse({"yes": 1 / 6, "no": 1 / 6}), {"yes": 0.2}),
    ],
)
def test_hand_worked_and_published_shares(counts, model, expected, method):
    found = one_column(counts, feature_noise=model, method=method, alpha=0).conditional("x")
    assert found.loc["c", list(expected)].to_dict() == pytest.approx(expected, abs=1e-7)


def test_published_odds_ratio():
    X = pd.DataFrame({"exposed": [True, False, True, False]})
    model = LeewayClassifier(noise.Misclassification(0.94, 0.97), method="paper", alpha=0)
    model.set_params(weights="counts").fit(
        X, ["case", "case", "control", "control"], [126, 92, 71, 224]
    )
    for table, ratio in [(model.recorded, 4.320882), (model.conditional, 5.024508)]:
        odds = table("exposed").iloc[:, 1] / table("exposed").iloc[:, 0]
        assert odds["case"] / odds["control"] == pytest.approx(ratio, abs=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_an_infeasible_inversion_says_so(method):
    test = noise.Misclassification(0.964, 0.927)
    model = one_column({1: 6, 0: 145}, feature_noise=test, method=method)
    assert 0 <= model.conditional("x").loc["c", 1] < 0.02
    assert model.report_.loc["x", "status"] == "constrained"


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("compatible", [False, True])
@pytest.mark.parametrize("missing", [0, 1])
def test_recovers_a_model_whose_gaps_depend_on_the_true_class(method, compatible, missing):
    prior, truth = np.array([0.7, 0.3]), np.array([[0.6, 0.3, 0.1], [0.1, 0.2, 0.7]])
    answered = np.array([[0.9], [0.4]]) ** missing
    labels, features = np.array([[0.8, 0.3], [0.2, 0.7]]), noise.Random(0.3, seed=1)
    seen = np.hstack([answered * truth @ features.matrix("abc", "x").T, 1 - answered])
    rows = pd.DataFrame(itertools.product("pq", ["a", "b", "c", None]), columns=["y", "x"])
    reverse = labels * prior / (labels @ prior)[:, None]
    table = pd.DataFrame(reverse if compatible else labels, [*"pq"], [*"pq"])
    label_noise = noise.Compatibility(table) if compatible else noise.Matrix(table)
    model = LeewayClassifier(features, label_noise, method=method, weights="counts")
    model.fit(rows[["x"]], rows["y"].astype("category"), 1e10 * (labels * prior @ seen).ravel())
    np.testing.assert_allclose(model.conditional("x"), truth, atol=1e-6)
    np.testing.assert_allclose(model.class_prior_, prior, atol=1e-6)


def test_test_noise_matches_summing_over_true_rows():
    X, y = load_car()
    X = X[["persons", "safety"]]
    model = LeewayClassifier().fit(X, y).set_params(test_noise=noise.Random(0.4))
    joint = np.zeros(4)
    for row in itertools.product(range(3), repeat=2):
        chance = model.class_prior_.copy()
        for name, true in zip(X, row, strict=True):
            matrix = model.test_noise.matrix(model.categories_[name], name)
            chance *= model.conditional(name).iloc[:, true] * matrix[X[name].cat.codes[5], true]
        joint += chance
    np.testing.assert_allclose(model.predict_proba(X[5:6])[0], joint / joint.sum())


def test_test_noise_must_be_chosen_and_can_change_without_a_refit():
    X, y = load_nursery()
    seen = noise.corrupt(X, 0.9, random_state=0)
    model = LeewayClassifier(feature_noise=0.9).fit(seen, y)
    with pytest.raises(ValueError, match=r'(?s)test_noise=0.*test_noise="same"'):
        model.predict(X)
    assert model.set_params(test_noise=0).score(X, y) > 0.85
    assert model.set_params(test_noise="same").score(X, y) < 0.1
    mapping = {"health": 0.9}
    before = model.set_params(test_noise=mapping).score(X, y)
    mapping["health"] = 0
    assert before < 0.5 < model.score(X, y)


def test_pickle_clone_pipeline_and_grid_search():
    X, y = load_car()
    label_noise = next_class(y.cat.categories)(0.3)
    X, y = noise.corrupt(X, 0.2, 0), noise.corrupt(y, label_noise, 0)
    model = LeewayClassifier(0.2, label_noise, "same").fit(X, y)
    expected = model.predict_proba(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), expected)
    pipeline = make_pipeline(OrdinalEncoder(), clone(model)).fit(X, y)
    np.testing.assert_allclose(pipeline.predict_proba(X), expected, atol=1e-9)
    folds = KFold(3, shuffle=True, random_state=0)
    grid = {"alpha": [1e6, "auto"]}
    search = GridSearchCV(model, grid, cv=folds, scoring="neg_log_loss", error_score="raise")
    flattened, chosen = search.fit(X, y).cv_results_["mean_test_score"]
    assert -2 < flattened < chosen < 0 and search.best_params_ == {"alpha": "auto"}


@pytest.mark.parametrize("method", METHODS)
def test_probabilities_stay_finite_when_every_class_is_vetoed(method):
    y = pd.Categorical(["p", "q"], ["empty", "p", "q"])
    model = LeewayClassifier(method=method, alpha=0).fit([["a", "a"], ["b", "b"]], y)
    np.testing.assert_allclose(model.predict_proba([["a", "b"]]), [[0, 0.5, 0.5]], atol=1e-12)
    assert np.isfinite(model.predict_log_proba([["a", "b"]])).all()


def test_the_default_beats_the_paper_near_a_singular_matrix():
    X, y = load_nursery()
    losses = dict.fromkeys(["paper", "bayes"], 0.0)
    for seed, method in itertools.product(range(3), losses):
        model = LeewayClassifier(noise.Random(0.7, seed), test_noise=0, method=method)
        model.fit(noise.corrupt(X, model.feature_noise, seed), y)
        losses[method] += log_loss(y, model.predict_proba(X))
    assert losses["bayes"] < 0.6 * losses["paper"]


def test_the_default_ignores_a_useless_column_with_many_values():
    X, y = load_car()
    rng = np.random.default_rng(0)
    train, test = (X.assign(junk=rng.integers(0, 300, len(X))) for _ in range(2))
    model = LeewayClassifier(categories={"junk": range(300)}).fit(train, y)
    assert model.score(test, y) > LeewayClassifier().fit(X, y).score(X, y) - 0.01


def test_overstated_noise_draws_a_warning_that_names_its_place():
    X, y = load_nursery()
    with pytest.warns(NoiseMismatchWarning, match="for column 'health' could not"):
        model = LeewayClassifier({"health": 0.3, "form": 0.3}).fit(noise.corrupt(X, 0.2, 0), y)
    assert model.report_["mismatch"].sum() == 1
    with pytest.warns(NoiseMismatchWarning, match="for the labels could not"):
        LeewayClassifier(label_noise=0.3).fit(X, noise.corrupt(y, 0.2, 0))


@pytest.mark.parametrize("rows", [30, 1728])
def test_sampling_error_draws_no_warning(rows):
    X, y = load_car()
    with warnings.catch_warnings():
        warnings.simplefilter("error", NoiseMismatchWarning)
        for seed, t in enumerate(np.linspace(0, 1, 21)):
            part, model = X.sample(rows, random_state=seed), noise.Random(t, seed)
            seen = noise.corrupt(part, t, seed), noise.corrupt(y[part.index], model, seed)
            assert not LeewayClassifier(t, model).fit(*seen).report_["mismatch"].any()


def test_a_solver_that_gives_up_warns(monkeypatch):
    monkeypatch.setattr(newton, "MAX_STEPS", 1)
    with pytest.warns(UnconvergedWarning, match="column 'x'"):
        one_column({"a": 9, "b": 91}, feature_noise=0.1, method="mle")


def test_ten_thousand_values_need_no_dense_matrix():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 200_000)
    X = (2 * rng.integers(0, 5000, len(y)) + y)[:, None]
    for method in METHODS:
        model = LeewayClassifier(0.3, test_noise=0, method=method).fit(noise.corrupt(X, 0.3, 0), y)
        assert model.score(X, y) > 0.99
    assert model.interval(0)[0].shape == (2, 10_000)


@pytest.mark.parametrize("estimator", [LeewayClassifier, LeewayNetwork])
def test_predicting_changes_nothing_in_a_model(estimator):
    X, y = load_car()
    model = estimator(noise.Random(0.1), test_noise=0.2).fit(noise.corrupt(X, 0.2, 0), y)
    before = pickle.dumps(model)
    model.predict(X), model.predict_proba(X[:1]), model.score(X, y)
    assert pickle.dumps(model) == before
