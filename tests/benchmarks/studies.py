"""`leeway.survey`: its time beside statsmodels, its errors beside svy, and its coverage."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.formula.api as smf
import svy
from scipy.special import expit, logit

from leeway import noise, survey
from tests.benchmarks.cases import race

TEST = noise.Misclassification(0.8, 0.9)
WARNER = noise.Warner(0.7)
TRIALS = 1000


def cohort(rng, size):
    """x doubles the odds of y, z confounds them, and `seen` is x as the test records it."""
    z = rng.normal(size=size)
    x = rng.binomial(1, expit(z - 0.7))
    y = rng.binomial(1, expit(0.8 * z + np.log(2) * x - 1.2))
    return pd.DataFrame({"y": y, "z": z, "seen": noise.corrupt(x, TEST, rng)})


def speed():
    for size in (2_000, 200_000):
        rows = cohort(np.random.default_rng(0), size)
        yield race(
            f"{size:,} rows, one noisy covariate",
            partial(survey.regression, "y ~ seen + z", rows, {"seen": TEST}),
            lambda rows=rows: smf.logit("y ~ seen + z", rows).fit(disp=0),
        )


def designs():
    """Without noise, on 6 strata of 10 clusters of 40 rows, with uneven weights."""
    rng, cluster = np.random.default_rng(0), np.arange(60).repeat(40)
    x = rng.normal(size=2400) + rng.normal(size=60)[cluster]
    y = rng.binomial(1, expit(0.5 * x - 1 + rng.normal(0, 0.7, 60)[cluster]))
    w = rng.lognormal(0, 0.5, 2400)
    rows = pl.DataFrame({"y": y, "x": x, "w": w, "s": cluster // 10, "c": cluster})
    sample = svy.Sample(rows, svy.Design(stratum="s", psu="c", wgt="w"))
    share = survey.prevalence(y, weights=w, strata=cluster // 10, clusters=cluster).loc[1]
    slope = survey.regression("y ~ x", rows, weights="w", strata="s", clusters="c").coefficients
    glm = sample.glm.fit(y="y", x=["x"], family="binomial").to_polars()
    found = {
        "A share": (share, sample.estimation.prop("y").to_polars()["est", "lci", "uci"].row(1)),
        "A slope": (slope.loc["x"][:3], glm["estimate", "conf_low", "conf_high"].row(1)),
    }
    for name, both in found.items():
        cells = ("{:.4f} ({:.4f} to {:.4f})".format(*numbers) for numbers in both)
        yield {"Estimate and interval": name} | dict(zip(["leeway", "svy"], cells))


def confounded(rng):
    fit = survey.regression("y ~ seen + z", cohort(rng, 2000), {"seen": TEST})
    return fit.coefficients.loc["seen"], np.log(2)


def audited(rng):
    true = np.arange(100) % 2
    audit = noise.Audited(noise.corrupt(true, TEST, rng), true)
    fit = survey.regression("y ~ seen + z", cohort(rng, 2000), {"seen": audit})
    return fit.coefficients.loc["seen"], np.log(2)


def intercept(said, design):
    return survey.regression("y ~ 1", pd.DataFrame({"y": said}), {"y": design}).coefficients.iloc[0]


def audited_share(rng):
    test, true = noise.Misclassification(0.9, 0.98), np.arange(100) % 2
    audit = noise.Audited(noise.corrupt(true, test, rng), true)
    said = noise.corrupt(rng.binomial(1, 0.2, 2000), test, rng)
    return intercept(said, audit), logit(0.2)


def rare(rng):
    said = noise.corrupt(rng.binomial(1, 0.05, 1000), WARNER, rng)
    return intercept(said, WARNER), logit(0.05)


def clustered_slope(rng):
    cluster = np.arange(30).repeat(50)
    shares = np.where(np.arange(30) % 2, 0.4, 0.2)
    true = rng.binomial(1, rng.beta(9 * shares, 9 * (1 - shares))[cluster])
    rows = pd.DataFrame({"y": noise.corrupt(true, TEST, rng), "x": cluster % 2, "c": cluster})
    fit = survey.regression("y ~ x", rows, {"y": TEST}, clusters="c")
    return fit.coefficients.loc["x"], logit(0.4) - logit(0.2)


def clustered_share(rng):
    cluster = np.arange(40).repeat(50)
    said = noise.corrupt(rng.binomial(1, rng.beta(2.7, 6.3, 40)[cluster]), TEST, rng)
    return survey.prevalence(said, TEST, clusters=cluster).loc[1], 0.3


STUDIES = {
    "A noisy exposure and a confounder, 2,000 rows": confounded,
    "The same, with error rates from an audit of 100": audited,
    "The log odds of a share, with an audit of 100": audited_share,
    "The log odds of a 5% share, Warner 0.7, 1,000 rows": rare,
    "A slope, 30 clusters of 50": clustered_slope,
    "`prevalence`, 40 clusters of 50": clustered_share,
}


def coverage():
    for name, study in STUDIES.items():
        with warnings.catch_warnings(action="ignore"):
            trials = [study(np.random.default_rng([2027, seed])) for seed in range(TRIALS)]
        found, truth = pd.DataFrame([row for row, _ in trials]), trials[0][1]
        yield {
            f"{TRIALS:,} simulations of": name,
            "Covered": f"{np.mean((found['lower'] <= truth) & (truth <= found['upper'])):.1%}",
            "No estimate": f"{found['estimate'].isna().mean():.1%}",
        }
