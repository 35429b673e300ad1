"""LeewayNetwork against enumeration, planted networks and scikit-learn's checks."""

import pickle
from copy import copy
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from leeway import LeewayClassifier, LeewayNetwork, datasets, noise
from leeway.errors import UnseenValueWarning

PARENTS = {"a": "", "b": "a", "c": "ab", "d": "c", "e": "d", "f": ""}
SIZES = dict(zip(PARENTS, [3, 2, 3, 4, 2, 3]))
PRIOR = np.array([0.5, 0.3, 0.2])
EDGES = {frozenset((parent, child)) for child in PARENTS for parent in PARENTS[child]}
GRID = pd.DataFrame(product(*map(range, SIZES.values())), columns=list(SIZES))
LABEL_MATRIX = np.array([[0.8, 0.3, 0.0], [0.2, 0.6, 0.1], [0.0, 0.1, 0.9]])

_generator = np.random.default_rng(1)
TABLES = {
    c: _generator.dirichlet(np.ones(SIZES[c]), [3, *(SIZES[p] for p in PARENTS[c])]) for c in SIZES
}
MATRICES = {
    c: 0.6 * np.eye(k) + 0.4 * _generator.dirichlet(np.ones(k), k).T for c, k in SIZES.items()
}
NOISE = {column: noise.Matrix(matrix) for column, matrix in MATRICES.items()}
TRUTH = PRIOR * np.prod(
    [TABLES[c][:, *(GRID[k] for k in PARENTS[c] + c)].T for c in SIZES], axis=0
)  # P(row, class)


def draw(size, seed=0):
    cells = np.random.default_rng(seed).choice(TRUTH.size, size, p=TRUTH.ravel())
    return GRID.iloc[cells // 3].reset_index(drop=True), cells % 3


def edges(model):
    return {frozenset((p, child)) for child, parents in model.parents_.items() for p in parents}


def likelihood(rows, matrices):
    """P(recorded row | each row of GRID), by brute force."""
    result = np.ones((len(rows), len(GRID)))
    for column, cells in rows.items():
        seen = cells.notna().to_numpy()
        matrix = matrices.get(column, np.eye(SIZES[column]))
        result[seen] *= matrix[cells[seen].astype(int)][:, GRID[column]]
    return result


def with_gaps(rows, share):
    return rows.mask(np.random.default_rng(2).random(rows.shape) < share)


def distance(model):
    return np.abs(np.exp(model.predict_joint_log_proba(GRID)) - TRUTH).sum() / 2


def split(name, level):
    X, y = datasets.load(name)
    X = X.drop(columns="finance", errors="ignore")  # which halves Nursery's core
    train, test = np.split(
        np.random.default_rng(0).permutation(len(y)), [min(len(y) * 2 // 3, 2000)]
    )
    return noise.corrupt(X.iloc[train], level, 0), y.iloc[train], X.iloc[test], y.iloc[test]


@parametrize_with_checks([LeewayNetwork()])
def test_scikit_learn(estimator, check):
    check(estimator)


@cache
def fitted(sharpen):
    return LeewayNetwork(sharpen=sharpen).fit(*draw(5000))


@pytest.mark.parametrize("sharpen", [False, True])
@pytest.mark.parametrize("noisy", ["", "bd", "abcdef"])
def test_prediction_equals_enumeration(sharpen, noisy):
    model = copy(fitted(sharpen))
    assert len(model.core_) == 6 * sharpen and max(map(len, model.parents_.values())) == 2
    joint = np.exp(model.predict_joint_log_proba(GRID))
    assert joint.sum(axis=0) == pytest.approx(model.class_prior_)

    rows = with_gaps(draw(4000, seed=1)[0], 0.2)
    rows.iloc[0] = np.nan
    expected = likelihood(rows, {c: MATRICES[c] for c in noisy}) @ joint
    model.set_params(test_noise={c: NOISE[c] for c in noisy})
    np.testing.assert_allclose(np.exp(model.predict_joint_log_proba(rows)), expected)
    np.testing.assert_allclose(model.predict_proba(rows), expected / expected.sum(axis=1)[:, None])


def test_unsharpened_model_is_the_product_of_its_tables():
    model = fitted(sharpen=False)
    expected = np.tile(model.class_prior_, (len(GRID), 1))
    for column, parents in model.parents_.items():
        table = model.conditional(column, given_parents=True)
        assert table.index.names == ["class", *parents]
        cells = table.stack()
        expected *= [[cells[c, *row] for c in range(3)] for row in GRID[[*parents, column]].values]
    np.testing.assert_allclose(np.exp(model.predict_joint_log_proba(GRID)), expected)


@pytest.mark.parametrize("labels", ["clean", "forward", "compatibility"])
@pytest.mark.parametrize("sharpen", [False, True])
def test_exact_noisy_counts_give_back_the_planted_network(labels, sharpen):
    recorded = likelihood(GRID, MATRICES) @ TRUTH
    declared = None
    if labels != "clean":
        recorded, both = recorded @ LABEL_MATRIX.T, LABEL_MATRIX * PRIOR
        backward = noise.Compatibility(both / both.sum(axis=1, keepdims=True))
        declared = noise.Matrix(LABEL_MATRIX) if labels == "forward" else backward
    X, y = GRID.loc[GRID.index.repeat(3)], np.tile(range(3), len(GRID))
    model = LeewayNetwork(NOISE, declared, 0, sharpen=sharpen, weights="counts")
    model.fit(X, y, 3e7 * recorded.ravel())
    assert edges(model) == EDGES
    assert distance(model) < 1e-3


def test_structure_appears_as_rows_grow_but_only_if_the_noise_is_declared():
    X, y = draw(100_000)
    X = noise.corrupt(X, NOISE, 0)
    few, many = (LeewayNetwork(NOISE, sharpen=False).fit(X[:n], y[:n]) for n in (300, len(y)))
    assert edges(few) < edges(many) == EDGES
    assert edges(LeewayNetwork(sharpen=False).fit(X, y)) != EDGES


def test_missing_training_cells():
    X, y = draw(100_000)
    X = with_gaps(noise.corrupt(X, NOISE, 0), 0.3)
    model = LeewayNetwork(NOISE, test_noise=0).fit(X, y)
    assert edges(model) == EDGES
    assert distance(model) < 0.08


@pytest.mark.parametrize("max_parents", [0, 1, 2])
def test_max_parents(max_parents):
    model = LeewayNetwork(max_parents=max_parents, sharpen=False).fit(*draw(5000))
    assert max(map(len, model.parents_.values())) == max_parents


def test_without_edges_it_is_naive_bayes():
    X, y = draw(2000)
    X = with_gaps(noise.corrupt(X, NOISE, 0), 0.1)
    network = LeewayNetwork(NOISE, 0.1, "same", max_parents=0, sharpen=False).fit(X, y)
    naive = LeewayClassifier(NOISE, 0.1, "same").fit(X, y)
    np.testing.assert_allclose(network.predict_proba(X), naive.predict_proba(X))
    pd.testing.assert_frame_equal(network.conditional("c"), naive.conditional("c"))


def test_no_edge_reaches_a_column_that_the_noise_erased():
    X, y = draw(20_000)
    erased = {"e": 0.5}
    model = LeewayNetwork(erased, test_noise="same").fit(noise.corrupt(X, erased, 0), y)
    assert edges(model) == {edge for edge in EDGES if "e" not in edge}
    np.testing.assert_allclose(model.predict_proba(X[:50]), model.predict_proba(X[:50].assign(e=0)))


def test_weights_count_as_rows_and_unlabelled_rows_do_not():
    X, y = draw(700)
    weights = np.random.default_rng(0).integers(3, size=len(y))
    repeated = LeewayNetwork(0.05, 0.05, 0).fit(X.loc[X.index.repeat(weights)], y.repeat(weights))
    labels = pd.Series([*y, *[None] * len(y)], dtype="Int64")
    weighted = LeewayNetwork(0.05, 0.05, 0).fit(pd.concat([X, X]), labels, np.tile(weights, 2))
    assert edges(weighted) and weighted.parents_ == repeated.parents_
    np.testing.assert_allclose(weighted.predict_proba(GRID), repeated.predict_proba(GRID))


def test_rounding_in_the_counts_changes_nothing_on_symmetric_data():
    X, y = datasets.load_car()
    X = X.drop(columns="doors")
    nudged = 1 + 1e-14 * np.random.default_rng(0).normal(size=len(y))
    one, other = LeewayNetwork().fit(X, y), LeewayNetwork().fit(X, y, nudged)
    assert edges(one) and one.parents_ == other.parents_
    np.testing.assert_allclose(one.predict_proba(X), other.predict_proba(X), atol=1e-9)


def test_continuous_columns():
    X = np.random.default_rng(0).normal(size=(4000, 3))
    y = X[:, 0] * X[:, 1] > 0
    model = LeewayNetwork().fit(X[:3000], y[:3000])
    assert edges(model) == {frozenset((0, 1))}
    assert model.score(X[3000:], y[3000:]) > 0.95


def test_constant_empty_and_huge_columns_stay_out_of_the_graph():
    X, y = draw(6000)
    X = X.assign(one=1, none=None, huge=np.arange(len(y)) // 2)
    model = pickle.loads(pickle.dumps(LeewayNetwork(test_noise={"huge": 0.1, "a": 0.1}).fit(X, y)))
    assert edges(model) == EDGES and set(model.core_) == set(PARENTS)
    with pytest.warns(UnseenValueWarning):
        unseen = model.predict_proba(X[:5].assign(b=7))
    np.testing.assert_allclose(unseen, model.predict_proba(X[:5].assign(b=np.nan)))


def test_a_wide_table_keeps_to_the_limits_and_does_not_underflow():
    generator = np.random.default_rng(0)
    y = generator.integers(2, size=1500)
    X = np.cumsum(generator.random((1500, 155)) < 0.1 + 0.2 * y[:, None], axis=1) % 2
    model = LeewayNetwork(test_noise=1e-6, sharpen=False).fit(X, y)
    assert len(set().union(*edges(model))) == 150
    assert model.score(X[:500], y[:500]) > 0.97  # only the edges tell the classes apart
    noisy, clean = model.predict_proba(X[:50]), model.set_params(test_noise=0).predict_proba(X[:50])
    np.testing.assert_allclose(noisy, clean, atol=1e-3)


def test_a_declared_class_without_rows_is_never_predicted():
    X, y = draw(2000)
    model = LeewayNetwork(test_noise=0.1).fit(X, pd.Categorical(y, range(4)))
    assert model.predict_proba(GRID)[:, 3].max() < 1e-50


@pytest.mark.parametrize("name", ["nursery", "car", "chess", "mushroom"])
def test_it_makes_far_fewer_errors_than_the_paper_on_real_data(name):
    seen, labels, X, y = split(name, 0.1)
    network = LeewayNetwork(0.1, test_noise=0).fit(seen, labels)
    paper = LeewayClassifier(0.1, test_noise=0, method="paper").fit(seen, labels)
    assert 1 - network.score(X, y) < 0.6 * (1 - paper.score(X, y))


@pytest.mark.parametrize("level", [0.4, 0.5, 0.9])
def test_it_keeps_up_with_the_paper_under_heavy_noise(level):
    seen, labels, X, y = split("nursery", level)
    network = LeewayNetwork(level, test_noise=0).fit(seen, labels)
    paper = LeewayClassifier(level, test_noise=0, method="paper").fit(seen, labels)
    assert network.score(X, y) > paper.score(X, y) - 0.01


@pytest.mark.parametrize("setting", [{"max_parents": -1}, {"max_parents": 1.5}, {"sharpen": "no"}])
def test_a_bad_setting_is_named_and_the_old_fit_survives(setting):
    X, y = draw(50)
    model = LeewayNetwork().fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=next(iter(setting))):
        model.set_params(**setting).fit(X[:10], y[:10])
    np.testing.assert_array_equal(model.predict_proba(X), before)


def test_it_does_not_guess_the_test_noise():
    with pytest.raises(ValueError, match="test_noise"):
        LeewayNetwork(0.1).fit(*draw(50)).predict(GRID)
