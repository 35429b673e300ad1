"""What sharpening adds to the graph: the blend, its members, and the folds that weigh them."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logsumexp, softmax
from sklearn.metrics import log_loss

from leeway import LeewayClassifier, LeewayNetwork, noise
from leeway.errors import UnconvergedWarning
from leeway.solvers import em

LABEL_MATRIX = np.array([[0.7, 0.0, 0.2], [0.3, 0.9, 0.1], [0.0, 0.1, 0.7]])


def dense_measurements(size, seed=0):
    """Twenty correlated measurements, of which two decide among three unequal classes."""
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(size, 4)) @ np.random.default_rng(9).normal(size=(4, 20))
    X += generator.normal(size=X.shape)
    chances = softmax(np.column_stack([X[:, 0], X[:, 1] - 1, np.ones(size)]), axis=1)
    return X, generator.multinomial(1, chances).argmax(axis=1)


def test_three_columns_that_decide_only_together():
    X = np.random.default_rng(0).integers(2, size=(1600, 8))
    y = X[:, :3].sum(axis=1) % 2
    seen, labels = X[:640], noise.corrupt(y[:640], 0.2, 0)
    assert LeewayNetwork(label_noise=0.2, sharpen=False).fit(seen, labels).score(X, y) < 0.6
    assert LeewayNetwork(label_noise=0.2).fit(seen, labels).score(X[640:], y[640:]) > 0.95


@pytest.mark.parametrize("write", [lambda X: X, lambda X: X.astype(str).astype("category")])
def test_neighbouring_numbers_lend_each_other_rows(write):
    generator = np.random.default_rng(0)
    X = pd.DataFrame(generator.integers(25, size=(2400, 6)))
    y = (X[0] - X[1]).abs() > 7
    shuffled = X.map(generator.permutation(25).__getitem__)
    ordered, unordered = (
        LeewayNetwork().fit(rows[:400], y[:400]).score(rows[400:], y[400:])
        for rows in (write(X), shuffled)
    )
    assert ordered > 0.9 and ordered > unordered + 0.1


def test_it_is_calibrated_for_the_true_labels_where_naive_bayes_is_not():
    X, y = dense_measurements(6000)
    labels = noise.corrupt(y[:2000], noise.Matrix(LABEL_MATRIX), 0)

    def overconfidence(estimator):
        model = estimator(label_noise=noise.Matrix(LABEL_MATRIX)).fit(X[:2000], labels)
        return model.predict_proba(X[2000:]).max(axis=1).mean() - model.score(X[2000:], y[2000:])

    assert abs(overconfidence(LeewayNetwork)) < 0.03 and overconfidence(LeewayClassifier) > 0.15


@pytest.mark.parametrize("size, width", [(100, 10), (400, 60), (1500, 4)])
def test_columns_that_say_nothing_leave_it_at_a_constant(size, width):
    generator = np.random.default_rng(0)
    X, y = generator.integers(4, size=(3000, width)), generator.random(3000) < 0.3
    chances = LeewayNetwork().fit(X[:size], y[:size]).predict_proba(X[size:])
    constant = np.full(len(chances), y[:size].mean())
    assert log_loss(y[size:], chances) < log_loss(y[size:], constant) + 0.005


def test_it_keeps_up_with_naive_bayes_where_that_is_the_truth():
    generator = np.random.default_rng(0)
    y = generator.random(8000) < 0.3
    X = generator.random((8000, 60)) < expit(generator.normal(0, 0.3, (2, 60)))[y.astype(int)]
    naive, network = (
        estimator().fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])
        for estimator in (LeewayClassifier, LeewayNetwork)
    )
    assert network > naive - 0.005


@pytest.mark.parametrize("deciding", [8, 2])
def test_a_blend_beyond_the_core_is_a_distribution_under_any_test_noise(deciding):
    """The table of all eight columns is too large, so the core holds only some, or none."""
    X = np.random.default_rng(0).integers(3, size=(250, 8))
    y = X[:, :deciding].sum(axis=1) > deciding
    model = LeewayNetwork(0.1, test_noise=0).fit(noise.corrupt(X, 0.1, 0), y)
    every_row = np.array(list(product(range(3), repeat=8)))
    sureness = []
    for level in [0, 0.3, 2 / 3]:
        joint = model.set_params(test_noise=level).predict_joint_log_proba(every_row)
        assert logsumexp(joint) == pytest.approx(0, abs=1e-9)
        sureness.append(softmax(joint, axis=1)[:, 1].std())
    assert len(model.core_) < 8 and bool(model.core_) == (deciding < 8)
    assert sureness[0] > sureness[1] > 0.1 and sureness[2] < 1e-9


@pytest.mark.parametrize("size", [400, 14_000], ids=["all rows", "a sample of the rows"])
def test_neither_row_order_nor_merging_repeats_nor_rounding_matters(size):
    generator = np.random.default_rng(0)
    X = generator.integers(6, size=(size, 7))
    y, counts = X[:, 0] > X[:, 1], generator.integers(4, size=size)
    order = generator.permutation(np.arange(size).repeat(counts))
    model = LeewayNetwork(0.05, 0.1, 0, weights="counts")
    expected = model.fit(X[order], y[order]).predict_proba(X[:400])
    nudged = counts * (1 + 1e-14 * generator.normal(size=size))
    np.testing.assert_allclose(model.fit(X, y, nudged).predict_proba(X[:400]), expected, atol=1e-7)
    assert model.score(X[:400], y[:400]) > 0.8


def test_folds_divide_a_count_but_not_a_sampling_weight():
    """Three rows are too few to hold any out, unless they stand for more."""
    given = [[0], [1], [1]], [0, 1, 1], [90, 10, 30]
    assert LeewayNetwork(weights="counts").fit(*given).blend_["naive Bayes"] > 0
    assert LeewayNetwork(weights="sampling").fit(*given).blend_.tolist() == [0, 1, 0, 0]


def test_running_out_of_steps_is_reported(monkeypatch):
    X = np.random.default_rng(0).integers(3, size=(2000, 4))
    seen, y = noise.corrupt(X, 0.2, 0), X[:, 0] == X[:, 1]
    assert LeewayNetwork(0.2).fit(seen, y).converged_ is True
    monkeypatch.setattr(em, "MAX_ROUNDS", 1)
    with pytest.warns(UnconvergedWarning):
        assert LeewayNetwork(0.2).fit(seen, y).converged_ is False


@pytest.mark.parametrize("size", [1, 2, 11, 12, 13, 30])
@pytest.mark.parametrize("n_classes", [1, 2, 30])
@pytest.mark.parametrize("distinct", [1, 30])
def test_tiny_tables_give_probabilities(size, n_classes, distinct):
    X = np.random.default_rng(0).integers(3, size=(distinct, 7))[np.arange(size) % distinct]
    model = LeewayNetwork(categories=[range(3)] * 7).fit(X, np.arange(size) % n_classes)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.blend_.index.tolist() == ["naive Bayes", "graph", "clusters", "kernel"]
