"""A small audit is shrunk until it does no harm; a large one is followed."""

import numpy as np
import pytest

from leeway import LeewayClassifier, noise
from leeway.datasets import load_car, load_nursery


def audit_of(true, model, cases, rng):
    """Audit random rows, among them one of each value."""
    _, firsts = np.unique(true, return_index=True)
    rows = np.append(firsts, rng.choice(len(true), cases - len(firsts)))
    checked = np.asarray(true)[rows]
    return noise.Audited(noise.corrupt(checked, model, rng), checked)


@pytest.mark.filterwarnings("ignore::leeway.LeewayWarning")
@pytest.mark.parametrize("where", ["labels", "features"])
def test_thirty_cases_do_no_harm(where):
    (X, y), rng, gains = load_nursery(), np.random.default_rng(0), []
    for _ in range(10):
        if where == "labels":
            seen, told = (X, noise.corrupt(y, 0.2, rng)), {"label_noise": audit_of(y, 0.2, 30, rng)}
        else:
            audits = {name: audit_of(X[name], 0.3, 30, rng) for name in X}
            seen, told = (noise.corrupt(X, 0.3, rng), y), {"feature_noise": audits, "test_noise": 0}
        scores = [
            LeewayClassifier(**settings).fit(*seen).score(X, y)
            for settings in ({}, told, told | {"method": "mle"})
        ]
        gains.append(np.subtract(scores[1:], scores[0]))
    shrunk, raw = np.mean(gains, axis=0)
    assert raw < -0.02 and shrunk > -0.01


def test_a_large_audit_is_followed_and_reported_shares_follow_any():
    true, X = np.repeat([0, 0, 1, 1], [9, 1, 3, 7]), [[0], [1]]
    recorded = np.repeat([0, 1, 0, 1], [9, 1, 3, 7])
    large = noise.Audited(recorded.repeat(200), true.repeat(200))
    model = LeewayClassifier(large, weights="counts").fit(X, ["all"] * 2, [66_000, 34_000])
    assert model.conditional(0).loc["all", 1] == pytest.approx(0.4, abs=0.003)
    model = LeewayClassifier(label_noise=noise.Audited(recorded, true), weights="counts")
    model.fit(X, [0, 1], [66, 34])
    assert model.class_prior_ == pytest.approx([0.6, 0.4])


def test_labels_that_are_mostly_wrong_are_still_turned_round():
    X, y = load_car()
    y, rng = y == "unacc", np.random.default_rng(0)
    model = LeewayClassifier(label_noise=audit_of(y, 0.9, 30, rng))
    assert model.fit(X, noise.corrupt(y, 0.9, rng)).score(X, y) > 0.85
