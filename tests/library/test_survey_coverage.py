"""How often the intervals of `leeway.survey` hold the truth, in small seeded simulations."""

import numpy as np
import pandas as pd
import pytest

from leeway import noise, survey

# With few rows checked, some samples leave a recorded value unchecked.
pytestmark = pytest.mark.filterwarnings("ignore::leeway.LeewayWarning")

TEST = noise.Misclassification(0.85, 0.9)
TRIALS = 200


def record(true, generator):
    return generator.binomial(1, np.where(true, TEST.sensitivity, 1 - TEST.specificity))


def audit(generator):
    true = np.arange(50) % 2
    return noise.Audited(record(true, generator), true)


def check(true, recorded, generator):
    """Reveal the truth of 25 rows with each recorded value."""
    order, checked = np.argsort(generator.random(len(true))), np.full(len(true), np.nan)
    for value in np.unique(recorded):
        rows = order[recorded[order] == value][:25]
        checked[rows] = true[rows]
    return checked


def assert_covers(trial, truth, least=0.91):
    generator = np.random.default_rng(0)
    found = np.array([trial(generator) for _ in range(TRIALS)])
    assert not np.isnan(found[..., 1:]).any() and np.isnan(found[..., 0]).mean() < 0.03
    covered = (found[..., 1] <= truth) & (truth <= found[..., 2])
    assert np.all(covered.mean(axis=0) >= least)
    return covered.mean()


@pytest.mark.parametrize("share", [0.01, 0.4])
@pytest.mark.parametrize("source", ["known", "audit", "checks"])
def test_prevalence(source, share):
    def trial(generator):
        true = generator.binomial(1, share, 200 if source == "known" else 2000)
        recorded = record(true, generator)
        if source == "checks":
            return survey.prevalence(recorded, true=check(true, recorded, generator)).loc[1]
        return survey.prevalence(recorded, TEST if source == "known" else audit(generator)).loc[1]

    assert assert_covers(trial, share) < 0.99 or share == 0.01


def test_a_few_heavy_rows():
    """The rare value is sampled a quarter as often as it should be."""

    def trial(generator):
        true = generator.binomial(1, 0.025 / 0.925, 200)
        weights = np.where(true, 4, 1) * generator.lognormal(0, 0.7, 200)
        return survey.prevalence(true, weights=weights).loc[1]

    assert assert_covers(trial, 0.1) < 0.99


@pytest.mark.parametrize("source", ["both noisy", "audit", "checks", "weights"])
def test_association(source):
    def trial(generator):
        x = generator.binomial(1, 0.5, 1000)
        y = generator.binomial(1, np.where(x, 0.6, 0.3))
        seen, given = record(x, generator), {"exposure_noise": TEST}
        if source == "both noisy":
            y, given["outcome_noise"] = record(y, generator), TEST
        elif source == "audit":
            given = {"exposure_noise": audit(generator)}
        elif source == "checks":
            given = {"true_exposure": check(x, 2 * seen + y, generator)}
        else:
            kept = generator.random(1000) < np.where(y, 1, 0.25)
            seen, y, given["weights"] = seen[kept], y[kept], np.where(y[kept], 1, 4)
        return survey.association(seen, y, **given)

    assert assert_covers(trial, [3.5, 2, 0.3]) < 0.995


def villages(generator, size=40):
    """Clusters of 50, in which 30% are yes, with an intraclass correlation of 0.1."""
    village = np.arange(size).repeat(50)
    true = generator.binomial(1, generator.beta(2.7, 6.3, size)[village])
    return pd.DataFrame({"said": record(true, generator), "village": village, "half": village % 2})


@pytest.mark.parametrize("asked", ["prevalence", "groups", "association", "regression"])
def test_clusters(asked):
    def trial(generator):
        d = villages(generator, 30)
        if asked == "regression":
            fit = survey.regression("said ~ half", d, {"said": TEST}, clusters="village")
            return fit.coefficients.iloc[1]
        if asked == "association":
            given = {"outcome_noise": TEST, "clusters": d["village"]}
            return survey.association(d["half"], d["said"], **given).iloc[2]
        by = d["village"] < 8 if asked == "groups" else None
        return survey.prevalence(d["said"], TEST, by=by, clusters=d["village"]).iloc[-1]

    assert assert_covers(trial, 0.3 if asked in ("prevalence", "groups") else 0) < 0.99


def test_a_group_within_one_cluster_has_no_estimate():
    d = villages(np.random.default_rng(0))
    found = survey.prevalence(d["said"], by=d["village"] == 0, clusters=d["village"])
    assert found["estimate"].isna().tolist() == [False, False, True, True]
