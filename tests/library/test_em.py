"""Every caller of the EM loop, against plain EM that is left to finish, on slow problems."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from leeway import CorrectedClassifier, LeewayNetwork, consensus, noise, survey
from leeway.errors import UnconvergedWarning
from leeway.solvers import em


def finished(step, counts, tolerance=None, max_rounds=None):
    """Plain steps, until they no longer move. Of many problems, only the first is waited for."""
    for _ in range(3 * max_rounds if max_rounds else 5_000):
        counts, before = step(counts), counts
        if np.abs(counts - before)[0 if np.ndim(tolerance) else ...].max() < 1e-4:
            break
    return em.Result(counts, True)


@pytest.fixture
def assert_finishes(monkeypatch):
    def compare(answer, atol):
        found = answer()
        monkeypatch.setattr(em, "run", finished)
        np.testing.assert_allclose(found, answer(), atol=atol)

    return compare


@pytest.mark.parametrize("signal", [0.3, 0.02])
def test_the_loop_reaches_eq_5_however_slow_its_steps(signal):
    """One column is nearly clean, and its quick progress must not hide the other's."""
    m = np.kron([[0.9, 0.2], [0.1, 0.8]], signal * np.eye(3) + (1 - signal) / 3)
    truth, steps = 1e8 * np.array([0.05, 0.1, 0.3, 0.35, 0.15, 0.05]), []

    def step(counts):
        steps.append(1)
        return counts * (m.T @ (m @ truth / (m @ counts)))

    found = em.run(step, m @ truth)
    np.testing.assert_allclose(found.counts / 1e8, truth / 1e8, atol=1e-3)
    assert found.converged and len(steps) < 300 and not em.run(step, m @ truth, 0, 2).converged


def rare_class(right):
    rng = np.random.default_rng(0)
    truth = rng.random(20_000) < 0.05
    answers = truth[:, None] == (rng.random((20_000, len(right))) < right)
    return *np.indices(answers.shape).reshape(2, -1), answers.ravel()


@pytest.mark.parametrize("right", [[0.8] * 3, [0.6, 0.7, 0.8, 0.65]])
def test_consensus(assert_finishes, right):
    assert_finishes(lambda: consensus(*rare_class(right)).class_prior, atol=0.004)


def test_running_out_of_steps_is_reported(monkeypatch):
    monkeypatch.setattr(em, "MAX_ROUNDS", 1)
    with pytest.warns(UnconvergedWarning):
        assert consensus(*rare_class([0.8] * 3)).status == "unconverged"


def test_the_label_matrix_of_classes_that_overlap(assert_finishes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 1))
    true = rng.random(5000) < expit(1 + 3 * X[:, 0])
    y = noise.corrupt(1 * true, noise.Matrix([[0.9, 0.3], [0.1, 0.7]]), rng)
    model = CorrectedClassifier(LogisticRegression(), random_state=0)
    assert_finishes(lambda: model.fit(X, y).label_noise_, atol=0.002)
    assert model.corrected_


def nearly_singular():
    rng = np.random.default_rng(0)
    y, first = rng.random((2, 50_000)) < [[0.3], [0.6]]
    X = np.column_stack([first, (first == y) == (rng.random(len(y)) < 0.97)])
    return X, noise.corrupt(X, 0.38, 0), y


def test_the_graph(assert_finishes):
    (X, seen, y), model = nearly_singular(), LeewayNetwork(0.38, test_noise=0, sharpen=False)
    assert_finishes(lambda: model.fit(seen, y).predict_proba(X[:20]), atol=0.01)


def test_the_clusters_predict_no_worse(monkeypatch):
    """Many sets of clusters fit alike, so only their predictions can be compared."""
    (X, seen, y), model = nearly_singular(), LeewayNetwork(0.38, test_noise=0)
    loss = log_loss(y, model.fit(seen, y).predict_proba(X))
    monkeypatch.setattr(em, "run", finished)
    assert loss < log_loss(y, model.fit(seen, y).predict_proba(X)) + 0.005


def test_few_checked_rows_among_many(assert_finishes):
    by, said, true = zip(*((g, a, t) for g in "ab" for a in (0, 1) for t in (0, 1, None)))
    counts = [9, 2, 700, 3, 5, 300, 6, 3, 400, 1, 8, 500]
    given = {"by": by, "true": true, "counts": counts, "level": 0.5}
    assert_finishes(lambda: survey.prevalence(said, "shared", **given)["estimate"], atol=1e-4)
