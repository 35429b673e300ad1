"""consensus over seeded families of crowds, beside a vote and finished Dawid-Skene."""

import numpy as np
import pytest
from scipy.special import softmax

from leeway import LeewayWarning, consensus

pytestmark = pytest.mark.filterwarnings("error::leeway.errors.LeewayWarning")


def answered(rng, items, share, hits, clears=None, each=None):
    """Return a wide table of 0, 1 and NaN from raters with these two rates, and the truth."""
    truth, hits = 1 * (rng.random(items) < share), np.array(hits)
    yes = np.where(truth[:, None], hits, 1 - (hits if clears is None else np.array(clears)))
    asked = rng.random(yes.shape).argsort(axis=1) < (each or len(hits))
    return np.where(asked, rng.random(yes.shape) < yes, np.nan), truth


def fired(rng, items, share, votes, hit=0.4, stray=0.08):
    truth = 1 * (rng.random(items) < share)
    fires = rng.random((items, len(votes))) < np.where(truth[:, None] == votes, hit, stray)
    return np.where(fires, votes, np.nan)[fires.any(axis=1)], truth[fires.any(axis=1)]


def ours(wide, **given):
    return consensus(*np.indices(wide.shape).reshape(2, -1), wide.ravel(), **given)


def vote_error(wide, truth):
    lead = np.nansum(2 * (wide == truth[:, None]) - 1 + 0 * wide, axis=1)
    return np.mean((1 - np.sign(lead)) / 2)


def dawid_skene_error(wide, truth):
    marks = np.hstack([wide == 0, wide == 1])
    keys = marks @ np.random.default_rng(0).integers(2**50, size=marks.shape[1])
    _, first, pattern, times = np.unique(keys, True, True, True)
    marks = 1.0 * marks[first]
    proba = marks.reshape(len(marks), 2, -1).sum(axis=2) / marks.sum(axis=1, keepdims=True)
    for _ in range(5000):
        counts = (proba.T * times @ marks).reshape(2, 2, -1) + 1e-9
        logs = np.log(counts / counts.sum(axis=1, keepdims=True)).reshape(2, -1)
        proba, before = softmax(marks @ logs.T + np.log(times @ proba), axis=1), proba
        if np.abs(proba - before).max() < 1e-6:
            break
    return np.mean(proba.argmax(axis=1)[pattern] != truth)


def spammers(rng, yes):
    right = rng.uniform(0.7, 0.9, 10)
    return answered(rng, 1000, 0.4, [*right, *yes], [*right, *(1 - yes)], each=6)


FAMILIES = {
    "a rare class": lambda rng: answered(rng, 20_000, 0.05, [0.8] * 3),
    "a rare class and weak raters": lambda rng: answered(rng, 20_000, 0.1, [0.7] * 5),
    "a rare class in a crowd": lambda rng: answered(rng, 2000, 0.07, [0.7, 0.9] * 20, each=3),
    "few answers": lambda rng: answered(rng, 400, 0.4, rng.uniform(0.6, 0.9, 300), each=3),
    "weak raters": lambda rng: answered(rng, 3000, 0.5, [0.63] * 5),
    "a weak crowd": lambda rng: answered(rng, 1000, 0.4, rng.uniform(0.55, 0.7, 60), each=7),
    "biased raters": lambda rng: answered(rng, 2000, 0.5, [0.6] * 5, [0.92] * 5),
    "spammers who guess": lambda rng: spammers(rng, rng.uniform(0.2, 0.8, 12)),
    "spammers with one answer": lambda rng: spammers(rng, np.ones(10)),
    "rules": lambda rng: fired(rng, 3000, 0.4, np.arange(8) % 2),
    "rules that seldom fire": lambda rng: fired(rng, 5000, 0.4, np.arange(8) % 2, 0.12, 0.02),
    "rules, most for one class": lambda rng: fired(rng, 3000, 0.2, np.sign(np.arange(6))),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_it_keeps_up_with_the_better_rival(family):
    errors = []
    for wide, truth in (FAMILIES[family](np.random.default_rng(seed)) for seed in range(3)):
        found = ours(wide)
        own = np.mean(found.labels != truth), 1 - found.proba.max(axis=1).mean()
        errors.append([*own, vote_error(wide, truth), dawid_skene_error(wide, truth)])
    error, expected, *rivals = np.mean(errors, axis=0)
    assert error < min(rivals) + 0.01 and expected > error / 2


@pytest.mark.parametrize(("share", "right"), [(0.05, [0.8] * 3), (0.1, [0.7] * 5)])
def test_a_rare_class_stays_rare(share, right):
    found = ours(answered(np.random.default_rng(0), 20_000, share, right)[0])
    assert found.class_prior[1] == pytest.approx(share, abs=0.015)


def test_three_tests_for_a_rare_illness():
    hits, clears = [0.95, 0.8, 0.6], [0.9, 0.98, 0.99]
    fits = [
        ours(answered(np.random.default_rng(k), 2000, 0.02, hits, clears)[0]) for k in range(20)
    ]
    rates = np.mean([[np.diag(m) for m in fit.noise.values()] for fit in fits], axis=0)
    np.testing.assert_allclose(rates, np.transpose([clears, hits]), atol=0.06)


@pytest.mark.parametrize(("raters", "each"), [(5, 5), (100, 4)])
def test_raters_who_toss_coins_are_seldom_believed(raters, each):
    crowds = (
        answered(np.random.default_rng(k), 100, 0.5, [0.5] * raters, each=each) for k in range(50)
    )
    with pytest.warns(LeewayWarning, match="by chance"):
        assert sum(ours(wide).status == "unidentifiable" for wide, _ in crowds) >= 48


def test_two_tests_cannot_be_judged():
    with pytest.warns(LeewayWarning, match="NaN"):
        found = ours(answered(np.random.default_rng(0), 2000, 0.3, [0.9, 0.8])[0])
    assert found.noise[0].isna().all(axis=None)


def misled(spread, each, seed=0):
    """Each item pulls all its raters the same way."""
    rng = np.random.default_rng(seed)
    truth = 1 * (rng.random(1500) < 0.4)
    pull = (2 * truth - 1) * (1.2 + spread / 2) + spread * rng.normal(size=1500)
    return 1.0 * (rng.logistic(size=(1500, each)) < pull[:, None]), truth


def test_probabilities_allow_for_shared_mistakes():
    wide, truth = misled(1.5, 10)
    found = ours(wide)
    error = np.mean(found.labels != truth)
    assert 1 - found.proba.max(axis=1).mean() == pytest.approx(error, rel=0.35)
    assert ours(misled(0, 10)[0]).correlation == 0


def test_known_items_show_what_the_answers_cannot():
    wide, truth = misled(2.5, 3)
    blind, told = ours(wide), ours(wide, known=dict(enumerate(truth[:300])))
    losses = [
        -np.log(f.proba.to_numpy()[range(300, 1500), truth[300:]]).mean() for f in (blind, told)
    ]
    assert told.correlation > blind.correlation + 0.2 and losses[1] < 0.85 * losses[0]
