"""Sparse matrices, and wide tables of rare words."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.naive_bayes import BernoulliNB

from leeway import LeewayClassifier, LeewayWarning, noise


def texts(rows, words=600, seed=0, shares=(0.7, 0.2, 0.1)):
    """Draw rows of words, most of them rare, whose rates differ between the classes."""
    world, rng = np.random.default_rng(0), np.random.default_rng(seed)
    rates = 2 / np.arange(8, 8 + words) * world.lognormal(-0.3, 0.7, (len(shares), words))
    y = rng.choice(len(shares), rows, p=shares)
    return rng.random((rows, words)) < rates[y], y


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_with_add_one_it_is_bernoulli_nb(form):
    X, y = texts(400)
    weights = np.arange(400) % 3
    expected = BernoulliNB().fit(X, y, weights).predict_proba(X)
    model = LeewayClassifier(alpha=1).fit(form(X), y, weights)
    np.testing.assert_allclose(model.predict_proba(form(X)), expected, atol=1e-10)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-10)


@pytest.mark.filterwarnings("ignore::leeway.errors.NoiseMismatchWarning")
@pytest.mark.parametrize("words", [20, 300])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"label_noise": noise.Random(0.2), "method": "paper"},
        {"feature_noise": noise.Misclassification(0.8, 0.99), "label_noise": 0.1, "test_noise": 0},
        {"feature_noise": {3: 0.02}, "test_noise": "same"},
    ],
)
def test_sparse_equals_dense_in_one_fit_or_in_batches(words, settings):
    X, y = texts(500, words)
    labels, weights = np.where(np.arange(500) % 50, y, None), np.linspace(0, 2, 500)
    dense = LeewayClassifier(**settings, categories=[[0, 1]] * words).fit(X * 1, labels, weights)
    model = LeewayClassifier(**settings).fit(sparse.csr_array(X[:200]), labels[:200], weights[:200])
    model.partial_fit(sparse.csr_array(X[200:]), labels[200:], sample_weight=weights[200:])
    np.testing.assert_allclose(model.predict_proba(X), dense.predict_proba(X * 1), atol=1e-6)
    np.testing.assert_allclose(model.interval(3), dense.interval(3), atol=1e-6)
    pd.testing.assert_frame_equal(model.report_, dense.report_, atol=1e-6)


def test_a_matrix_too_large_to_make_dense():
    rows = np.arange(200_000)  # as a dense array of floats, 800 GB
    X = sparse.csr_array((np.ones(len(rows)), (rows, rows % 1000 * 500)), (len(rows), 500_000))
    assert LeewayClassifier().fit(X, rows % 2).score(X, rows % 2) == 1


@pytest.mark.parametrize("repeated", [False, True])
def test_counts_are_read_as_presence_with_a_warning(repeated):
    X, y = texts(300)
    ones = sparse.csr_array(X, dtype=float)
    doubled = (ones.data.repeat(2), ones.indices.repeat(2), 2 * ones.indptr)
    counts = sparse.csr_array(doubled, X.shape) if repeated else ones * 2
    with pytest.warns(LeewayWarning, match="present or absent.*X != 0"):
        model = LeewayClassifier().fit(counts, y)
    expected = LeewayClassifier().fit(ones, y)
    np.testing.assert_array_equal(model.predict_proba(ones), expected.predict_proba(ones))
    assert counts.sum() == 2 * X.sum()


@pytest.mark.parametrize("row", [0, 1, 2_999])
def test_one_cell_stored_twice_counts_once_in_any_row(row):
    X, y = texts(3_000)
    X[row, 0] = True
    ones = sparse.csr_array(X, dtype=float)
    indices = np.insert(ones.indices, ones.indptr[row + 1], 0)
    ends = ones.indptr + (np.arange(len(ones.indptr)) > row)
    twice = sparse.csr_array((np.ones(len(indices)), indices, ends), X.shape)
    with pytest.warns(LeewayWarning, match="present or absent"):
        found = LeewayClassifier().fit(twice, y).predict_proba(twice)
    np.testing.assert_array_equal(found, LeewayClassifier().fit(ones, y).predict_proba(ones))
    assert twice.nnz == ones.nnz + 1


def test_a_rare_words_dense_score_is_not_cut_into_ten_bins():
    rng = np.random.default_rng(0)
    y = rng.random(20_000) < 0.4
    word = (rng.random(len(y)) < np.where(y, 0.06, 0.02)) * rng.random(len(y))
    gain = (rng.random(len(y)) < 0.05) * (y + rng.uniform(0, 6, len(y)).round() * 2 + 1.5)
    size = (rng.random(len(y)) < 0.05) * rng.normal(10 + y, 1)
    model = LeewayClassifier().fit(pd.DataFrame({"word": word, "gain": gain, "size": size}), y)
    assert model.report_["values"].tolist() == [2, 10, 10]


@pytest.mark.parametrize("shares", [(0.7, 0.2, 0.1), (0.5, 0.5)])
def test_the_default_is_as_accurate_as_add_one(shares):
    (X, y), (rows, truth) = texts(600, 3000, shares=shares), texts(3000, 3000, 1, shares)
    new = sparse.csr_array(rows), truth
    scores = [
        LeewayClassifier(alpha=a).fit(sparse.csr_array(X), y).score(*new) for a in ("auto", 1)
    ]
    assert scores[0] > scores[1] + (0.02 if len(shares) > 2 else -0.005)


def test_declaring_the_noise_helps_on_text():
    shares = (0.3, 0.25, 0.2, 0.1, 0.1, 0.05)
    (X, y), new = texts(3000, shares=shares), texts(3000, seed=1, shares=shares)
    moved = noise.Matrix(0.7 * np.eye(6) + 0.3 * np.roll(np.eye(6), 1, axis=0))
    for told, seen in [
        (LeewayClassifier(0.1, test_noise=0), (noise.corrupt(X, 0.1, 0), y)),
        (LeewayClassifier(label_noise=moved), (X, noise.corrupt(y, moved, 0))),
    ]:
        assert told.fit(*seen).score(*new) > LeewayClassifier().fit(*seen).score(*new) + 0.02


def test_what_a_sparse_matrix_cannot_mean_is_refused():
    with pytest.raises(ValueError, match="cannot hold NaN"):
        LeewayClassifier().fit(sparse.csr_array([[np.nan], [1]]), [0, 1])
    with pytest.raises(ValueError, match="trained on a dense X"):
        LeewayClassifier().fit([[0], [2]], [0, 1]).predict(sparse.csr_array([[2]]))


@pytest.mark.parametrize("label_noise", [0, 0.1])
def test_one_more_rare_column_never_changes_the_smoothing_much(label_noise):
    rng = np.random.default_rng(0)
    X, y = rng.random((2000, 110)) < 0.02, rng.random(2000) < 0.3
    X, model = sparse.csc_array(X), LeewayClassifier(label_noise=label_noise)
    smoothing = [model.fit(X[:, :n], y).report_["smoothing"].iloc[0] for n in range(15, 110)]
    assert smoothing[0] > 3 * smoothing[-1] and np.abs(np.diff(np.log(smoothing))).max() < 0.25
