"""Codes or measurements: one rule, whatever the numbers are stored as."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from leeway import LeewayClassifier, LeewayNetwork, LeewayWarning, experiments


def draw(kind, rng, rows):
    """Return a column and labels that it mostly decides."""
    if kind == "jobs":
        x = rng.integers(0, 150, rows)
        y = np.random.default_rng(0).random(150)[x] < 0.5
        x = 1000 + x
    else:
        x = rng.normal(300, 45, rows).round().astype(int)
        y = x + rng.normal(0, 60, rows) > 300
    return x[:, None], y ^ (rng.random(rows) < 0.05)


STORAGE = {
    "integers": lambda x: x,
    "floats": lambda x: x.astype(float),
    "objects": lambda x: x.astype(float).astype(object),
    "nullable": lambda x: pd.DataFrame(x).astype("Int64"),
    "decimals": lambda x: pd.DataFrame(x).map(Decimal),
}


@pytest.mark.parametrize(
    ("kind", "rows", "values", "accuracy"), [("jobs", 2500, 150, 0.93), ("sizes", 1000, 10, 0.66)]
)
def test_held_out_rows_decide_whatever_the_storage(kind, rows, values, accuracy):
    rng = np.random.default_rng(1)
    (X, y), (new, truth) = draw(kind, rng, rows), draw(kind, rng, 5000)
    expected = LeewayClassifier().fit(X, y)
    assert len(expected.categories_[0]) == values and expected.score(new, truth) > accuracy
    for store in STORAGE.values():
        model = LeewayClassifier().fit(store(X), y)
        np.testing.assert_array_equal(model.predict_proba(store(new)), expected.predict_proba(new))
    assert len(LeewayClassifier().fit(np.vstack([X, np.nan]), [*y, 0]).categories_[0]) == values
    batches = LeewayClassifier().partial_fit(X[:30], y[:30]).partial_fit(X[30:] * 1.0, y[30:])
    assert batches.categories_ == expected.categories_


@pytest.mark.parametrize(
    ("values", "rows", "binned"),
    [
        (range(10**6, 5 * 10**6, 1000), 2000, True),  # prices
        (range(1000), 69, True),  # days of survival
        (range(50), 2000, False),
        (range(10, 500, 10), 2000, False),
        (range(2001, 2016), 2000, False),
    ],
)
def test_where_the_class_does_not_tell_numbers_that_repeat_are_codes(values, rows, binned):
    rng = np.random.default_rng(0)
    X, y = rng.choice(values, (rows, 1)), rng.random(rows) < 0.3
    assert isinstance(LeewayClassifier().fit(X, y).categories_[0][0], pd.Interval) == binned
    if binned:
        with pytest.raises(ValueError, match="is continuous"):
            LeewayClassifier(0.1).fit(X, y)


def test_numbers_that_mostly_occur_once_are_a_measurement_whatever_they_tell():
    twins = np.tile(np.random.default_rng(0).integers(0, 10**6, 700), 2)[:1000]
    assert len(LeewayClassifier().fit(twins[:, None], twins % 2).categories_[0]) == 10


@pytest.mark.parametrize("estimator", [LeewayClassifier, LeewayNetwork])
def test_an_amount_never_seen_is_scored_like_its_neighbours(estimator, recwarn):
    """Small gains each belong to one class, so exact values predict best. Large ones are rich."""
    rng = np.random.default_rng(0)
    gains = rng.choice([*range(2000, 7000, 125), *range(7000, 16_000, 500), 99_999], 900)
    rich = np.where(gains < 7000, gains % 250 == 0, True)
    model = estimator().fit(np.append(gains, [0] * 2000)[:, None], [*rich, *[False] * 2000])
    assert len(model.categories_[0]) > 50
    assert (model.predict_proba([[15_000], [15_001], [50_000]])[:, 1] > 0.8).all() and not recwarn


def test_a_code_never_seen_is_missing():
    model = LeewayClassifier().fit(*draw("jobs", np.random.default_rng(1), 600))
    with pytest.warns(LeewayWarning, match="never seen"):
        assert model.predict_proba([[2000]])[0] == pytest.approx(model.class_prior_)


@pytest.mark.parametrize("dtype", [int, float])
def test_noise_on_a_measurement_is_refused(dtype):
    X, y = draw("sizes", np.random.default_rng(0), 1000)
    with pytest.raises(ValueError, match="is continuous"):
        LeewayClassifier(0.1).fit(X.astype(dtype), y)


def test_more_whole_numbers_than_categories_could_be():
    x = np.random.default_rng(0).permutation(150_000)[:, None]
    models = [LeewayClassifier().fit(X, x[:, 0] > 45_000) for X in (x, x * 1.0)]
    assert models[0].categories_ == models[1].categories_
    assert models[0].score(x, x[:, 0] > 45_000) > 0.99


def test_a_sweep_bins_as_a_fit_does():
    X, y = draw("sizes", np.random.default_rng(0), 1000)
    extras = {"values": lambda model: len(model.categories_[0])}
    found = experiments.sweep(X, y, {"it": LeewayClassifier}, [0], repeats=1, extras=extras)
    assert found["values"].tolist() == [10]


@pytest.mark.parametrize(
    "cells",
    [
        pd.date_range("2020", periods=40),
        pd.date_range("2020", periods=40, tz="UTC").repeat(50),
        pd.date_range("2020", periods=6).date,
        pd.timedelta_range("1s", periods=40),
    ],
)
def test_dates_are_refused_with_the_remedy(cells):
    X, y = pd.DataFrame({"when": cells}), np.arange(len(cells)) % 2
    with pytest.raises(ValueError, match="'when' holds dates.*dt.days"):
        LeewayClassifier().fit(X, y)
    assert len(LeewayClassifier().fit(X.astype("category"), y).categories_["when"]) > 5


def test_a_word_among_fractions_is_refused_but_a_blank_is_missing():
    numbers, y = np.linspace(0, 1, 100).tolist(), np.arange(101) > 50
    with pytest.raises(ValueError, match="'n/a' among its numbers"):
        LeewayClassifier().fit(pd.DataFrame({"x": [*numbers, "n/a"]}), y)
    X = pd.DataFrame({"x": [*numbers, ""]})
    assert LeewayClassifier().fit(X, y).score(X[:100], y[:100]) > 0.98


def test_values_are_in_the_order_that_people_use():
    model = LeewayClassifier().fit([["10"], ["b"], ["2"], ["A"], [3], ["-1"]], [0] * 6)
    assert model.categories_[0] == [3, "-1", "2", "10", "A", "b"]
    model = LeewayClassifier().fit([["10"], ["2"]], ["10", "2"])
    assert model.categories_[0] == ["2", "10"]
    assert list(model.classes_) == list(np.unique(["10", "2"]))
