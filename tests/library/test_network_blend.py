"""What sharpening adds to the graph: the blend, its members, and the folds that weigh them."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from scipy.special import expit, logsumexp, softmax
from sklearn.metrics import log_loss

from leeway import LeewayClassifier, LeewayNetwork, noise
from leeway.channel import Channel
from leeway.data.counts import count
from leeway.data.folds import deal
from leeway.data.rows import read_rows
from leeway.errors import UnconvergedWarning
from leeway.models.network import blend, clusters, core, folds, kernel
from leeway.models.network.records import Records
from leeway.models.training import Training
from leeway.solvers import em

LABEL_MATRIX = np.array([[0.7, 0.0, 0.2], [0.3, 0.9, 0.1], [0.0, 0.1, 0.7]])


def records_of(found, copies, channels):
    levels = [channel.size for channel in channels]
    return Records(np.array(found), np.array(copies), np.ones(len(copies)), levels, channels)


def dense_measurements(size, seed=0):
    """Twenty correlated measurements, of which two decide among three unequal classes."""
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(size, 4)) @ np.random.default_rng(9).normal(size=(4, 20))
    X += generator.normal(size=X.shape)
    chances = softmax(np.column_stack([X[:, 0], X[:, 1] - 1, np.ones(size)]), axis=1)
    return X, generator.multinomial(1, chances).argmax(axis=1)


def test_dealing_gives_each_copy_to_one_hand():
    copies = np.array([1, 0, 50, 1, 9])
    hands = deal(np.array([0, 0, 1, 0, 0]), copies, 3)
    assert (sum(hands) == copies).all() and hands[:, 2].min() > 8 and np.ptp(hands[:, 2]) > 1


def test_the_kernels_left_out_scores_equal_refitting_without_each_row(monkeypatch):
    monkeypatch.setattr(kernel, "PENALTIES", np.array([0.3]))
    generator = np.random.default_rng(0)
    means, labels = generator.normal(size=(30, 2)), generator.choice(3, 30, p=[0.6, 0.3, 0.1])
    records = records_of([labels], generator.integers(1, 4, 30), [Channel.symmetric(1, 3)])
    points, scale, landmarks = kernel.Points(means, means**2), np.array([0.2, 0.7]), means[:8]
    fitted, left_out = kernel.fit(points, records, scale, landmarks, np.ones(30, bool))

    likeness = np.exp(-((means[:, None] - landmarks) ** 2) @ scale)
    features = np.column_stack([np.ones(30), likeness])
    targets = np.eye(3)[labels] - np.average(np.eye(3)[labels], axis=0, weights=records.copies)

    def ridge(copies):
        penalty = block_diag(0, 0.3 * (likeness[:8] + kernel.JITTER * np.eye(8)))
        gram = features.T * copies @ features + penalty
        return features @ np.linalg.solve(gram, features.T * copies @ targets)

    np.testing.assert_allclose(fitted(points), ridge(records.copies), atol=1e-9)
    expected = [ridge(records.copies - np.eye(30)[row])[row] for row in range(30)]
    np.testing.assert_allclose(left_out, expected, atol=1e-9)


def test_clusters_guess_true_values_as_enumeration_does():
    generator = np.random.default_rng(0)
    first, second = (generator.dirichlet(np.ones(size), 2) for size in (3, 2))
    model = clusters.Clusters(
        [0, 1], np.arange(2), np.array([0.7, 0.3]), np.hstack([first, second]), True
    )
    channels = [Channel.dense(LABEL_MATRIX), Channel.symmetric(1, 2)]
    joint = np.einsum("k,ka,kb,a->kab", model.shares, first, second, LABEL_MATRIX[1])
    joint /= joint.sum()
    found = np.array([[1], [-1]])  # a noisy cell, and a missing one
    one, other = model.guess(found, channels)
    np.testing.assert_allclose(one[0], joint.sum(axis=(0, 2)))
    np.testing.assert_allclose(other[0], joint.sum(axis=(0, 1)))
    np.testing.assert_allclose(np.exp(model.classify(found, channels))[0], joint.sum(axis=(1, 2)))


def test_weighing_recovers_planted_weights_through_label_noise():
    generator, prior = np.random.default_rng(0), np.array([0.6, 0.3, 0.1])
    odds, planted = generator.normal(size=(4, 20_000, 3)), np.array([0.9, 0, 0.4, 1.5])
    recorded = softmax(np.log(prior) + np.tensordot(planted, odds, 1), axis=1) @ LABEL_MATRIX.T
    labels = generator.multinomial(1, recorded).argmax(axis=1)
    weights, shifts, converged = blend.weigh(odds, LABEL_MATRIX[labels], np.ones(20_000), prior)
    np.testing.assert_allclose([*weights, *shifts], [*planted, 0, 0, 0], atol=0.08)
    assert converged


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


def test_a_blend_beyond_the_core_is_a_distribution_under_any_test_noise(monkeypatch):
    monkeypatch.setattr(core, "MAX_CORE_COLUMNS", 2)
    monkeypatch.setattr(blend, "BLOCK_ROWS", 50)
    X = np.random.default_rng(0).integers(3, size=(900, 5))
    model = LeewayNetwork(0.1, test_noise=0).fit(noise.corrupt(X, 0.1, 0), X.sum(axis=1) > 5)
    every_row = np.array(list(product(range(3), repeat=5)))
    sureness = []
    for level in [0, 0.3, 2 / 3]:
        joint = model.set_params(test_noise=level).predict_joint_log_proba(every_row)
        assert logsumexp(joint) == pytest.approx(0, abs=1e-9)
        sureness.append(model.predict_proba(every_row)[:, 1].std())
    assert not model.core_ and sureness[0] > sureness[1] > 0.1 and sureness[2] < 1e-9


@pytest.mark.parametrize("most_rows", [10_000, 150])
def test_neither_row_order_nor_merging_repeats_nor_rounding_matters(monkeypatch, most_rows):
    monkeypatch.setattr(folds, "MAX_ROWS", most_rows)
    generator = np.random.default_rng(0)
    X = generator.integers(6, size=(400, 9))
    y, counts = X[:, 0] > X[:, 1], generator.integers(4, size=400)
    order = generator.permutation(np.arange(400).repeat(counts))
    model = LeewayNetwork(0.05, 0.1, 0, weights="counts")
    expected = model.fit(X[order], y[order]).predict_proba(X)
    nudged = counts * (1 + 1e-14 * generator.normal(size=400))
    np.testing.assert_allclose(model.fit(X, y, nudged).predict_proba(X), expected, atol=1e-7)
    assert model.score(X, y) > 0.8


@pytest.mark.parametrize("reading, copies", [("counts", [4, 9]), ("sampling", [1, 2])])
def test_folds_divide_a_count_but_not_a_sampling_weight(reading, copies):
    given = read_rows([[0], [1], [1]]), np.array([0, 1, 1]), np.array([9.0, 1, 3])
    training = Training.settle(count(*given), weights=reading)
    assert sorted(Records.read(training, *given).copies) == copies


@pytest.mark.parametrize(("module", "limit"), [(em, "MAX_ROUNDS"), (core, "MAX_ITERATIONS")])
def test_running_out_of_steps_is_reported(monkeypatch, module, limit):
    X = np.random.default_rng(0).integers(3, size=(2000, 4))
    seen, y = noise.corrupt(X, 0.2, 0), X[:, 0] == X[:, 1]
    assert LeewayNetwork(0.2).fit(seen, y).converged_ is True
    monkeypatch.setattr(module, limit, 1)
    with pytest.warns(UnconvergedWarning):
        assert LeewayNetwork(0.2).fit(seen, y).converged_ is False


@pytest.mark.parametrize("size", [1, 2, 11, 12, 13, 30])
@pytest.mark.parametrize("n_classes", [1, 2, 30])
@pytest.mark.parametrize("distinct", [1, 30])
def test_tiny_tables_give_probabilities(size, n_classes, distinct):
    X = np.random.default_rng(0).integers(3, size=(distinct, 7))[np.arange(size) % distinct]
    model = LeewayNetwork(categories=[range(3)] * 7).fit(X, np.arange(size) % n_classes)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.blend_.index.tolist() == list(blend.MEMBERS)
