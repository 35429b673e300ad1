"""Whole weights are counts; others are sampling weights, worth their effective sample."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest

from leeway import CorrectedClassifier, LeewayClassifier, LeewayNetwork, noise
from leeway.datasets import load_car
from leeway.errors import NoiseMismatchWarning
from leeway.uncertain import UncertainClassifier, likelihoods
from leeway.uncertainty import corrected_accuracy

TEST = noise.Misclassification(0.9, 0.75)


@pytest.fixture(scope="module")
def car():
    X, y = load_car()
    return noise.corrupt(X, 0.3, 0), noise.corrupt(y, 0.1, 0)


@pytest.mark.parametrize("kind", ["naive", "network", "uncertain"])
def test_the_scale_of_sampling_weights_changes_nothing(car, kind):
    X, y = (part[::5] for part in car)
    model = {"naive": LeewayClassifier, "network": LeewayNetwork}.get(kind)
    model = model(0.3, 0.1, "same") if model else UncertainClassifier("likelihoods", None, 0.1)
    X = likelihoods(X, 0.3) if kind == "uncertain" else X
    uneven = np.random.default_rng(0).lognormal(size=len(y))
    for weights, scaled in [(None, 1 / len(y)), (uneven, 3000 * uneven)]:
        expected = model.fit(X, y, weights).predict_proba(X)
        np.testing.assert_allclose(model.fit(X, y, scaled).predict_proba(X), expected, atol=2e-3)


def test_one_parameter_overrides_the_reading(car):
    X, y = car

    def limits(weight, **settings):
        return LeewayClassifier(0.3, **settings).fit(X, y, weight).interval("safety")[0]

    counted = limits(100, weights="counts")
    np.testing.assert_allclose(limits(100, weights="sampling"), limits(None))
    np.testing.assert_allclose(limits(100 + 1e-9, weights="counts"), counted)
    assert (counted - limits(None)).max(axis=None) > 0.05
    with pytest.raises(ValueError, match="weights must be one of 'auto', 'counts', 'sampling'"):
        limits(None, weights="survey")


@pytest.mark.parametrize("estimator", [LeewayClassifier, LeewayNetwork, CorrectedClassifier])
def test_large_whole_weights_must_say_what_they_are(car, estimator):
    weights = np.random.default_rng(0).uniform(500, 3000, 1728).round()
    with pytest.raises(ValueError, match='average 1,7.*weights="counts".*weights="sampling"'):
        estimator().fit(*car, weights)


def test_a_class_with_small_weights_keeps_its_rows(car):
    X, y = car
    plain = LeewayClassifier(0.3).fit(X, y)
    weighted = LeewayClassifier(0.3).fit(X, y, np.where(y == "unacc", 1000.5, 0.5))
    for column in X:
        np.testing.assert_allclose(
            weighted.conditional(column), plain.conditional(column), atol=1e-9
        )
    assert weighted.class_prior_.max() > 0.99


def test_batches_equal_one_fit_though_only_the_last_shows_fractions(car):
    X, y = car[0].assign(size=np.random.default_rng(0).normal(size=1728)), car[1]
    weights = np.concatenate([np.ones(500), np.arange(500) % 7, np.linspace(0.1, 9, 728)])
    model = LeewayClassifier({"safety": 0.3}, 0.1, 0)
    model.partial_fit(X[:500], y[:500])
    for rows in (slice(500, 1000), slice(1000, None)):
        model.partial_fit(X[rows], y[rows], sample_weight=weights[rows])
    whole = LeewayClassifier({"safety": 0.3}, 0.1, 0).fit(X, y, weights)
    np.testing.assert_allclose(model.predict_proba(X), whole.predict_proba(X), atol=1e-9)
    for column in ("safety", "size"):
        np.testing.assert_allclose(model.interval(column), whole.interval(column), atol=1e-9)


@pytest.mark.parametrize("boost", [1, 4])
@pytest.mark.parametrize("what", ["table", "class", "table under label noise", "accuracy"])
def test_intervals_cover_and_no_false_alarm_sounds(what, boost):
    """Those who are truly yes weigh ``boost`` times more, so the weights are informative."""
    rng, covered = np.random.default_rng(0), []
    quick = partial(LeewayClassifier, method="paper")  # the prior has no part in an interval
    truth = 0.2 * boost / (0.2 * boost + 0.8)
    for _ in range(250):
        yes, group = rng.random(1000) < 0.2, rng.random(1000) < 0.6
        weights = rng.lognormal(7.5, 1, 1000) * np.where(yes, boost, 1)
        said = rng.random(1000) < np.where(yes, 0.9, 0.25)
        with warnings.catch_warnings(action="error", category=NoiseMismatchWarning):
            if what == "table":
                model = quick(TEST).fit(said[:, None], group, weights)
                lower, upper = (side.loc[True, True] for side in model.interval(0))
            elif what == "class":
                model = quick(label_noise=TEST).fit(group[:, None], said, weights)
                lower, upper = (side[True] for side in model.prior_interval())
            elif what == "accuracy":
                _, lower, upper = corrected_accuracy(said, said | True, TEST, 0.95, weights)
            else:
                labels = rng.random(1000) < np.where(group, 0.9, 0.25)
                model = quick(label_noise=TEST).fit(yes[:, None], labels, weights)
                lower, upper = (side.loc[True, True] for side in model.interval(0))
        covered.append(lower <= truth <= upper)
    assert 0.92 <= np.mean(covered) <= 0.98


def test_reported_class_shares_are_not_smoothed():
    model = LeewayClassifier(label_noise=noise.Warner(0.7), weights="counts")
    model.fit(pd.DataFrame({"x": [0, 0]}), ["yes", "no"], [160, 340])
    assert model.class_prior_ == pytest.approx([0.95, 0.05])
    assert model.predict_proba([[0]])[0] == pytest.approx(model.smoothed_prior_)
    assert model.smoothed_prior_[1] > 0.05
