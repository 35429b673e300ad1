"""survey.regression, against statsmodels, direct likelihoods, `association` and simulations."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from scipy import optimize, stats
from scipy.special import expit, logit, softmax
from statsmodels.tools.numdiff import approx_hess

from leeway import LeewayWarning, noise, survey
from tests.library.test_survey import CERVIX, close

pytestmark = pytest.mark.filterwarnings("error::leeway.errors.LeewayWarning")

TEST, WARNER = noise.Misclassification(0.8, 0.9), noise.Warner(0.7)
TRUTH = [-1.2, np.log(2), 0.8]


def record(true, rng, design=TEST):
    return rng.binomial(1, design.matrix(2)[1, true])


def study(rows, seed=0):
    """z confounds x and y. ``seen`` and ``said`` are their records."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=rows)
    x = rng.binomial(1, expit(z - 0.7))
    y = rng.binomial(1, expit(np.transpose([z**0, x, z]) @ TRUTH))
    return pd.DataFrame({"z": z, "x": x, "y": y, "seen": record(x, rng), "said": record(y, rng)})


def assert_is_the_maximum(fit, loss, size):
    best = optimize.minimize(loss, np.full(size, 0.5), tol=1e-9).x
    errors, terms = np.sqrt(np.diag(np.linalg.inv(approx_hess(best, loss)))), len(fit.coefficients)
    close(fit.coefficients["estimate"], best[:terms], atol=2e-3)
    close(fit.coefficients["standard_error"], errors[:terms], rtol=0.01)


@pytest.mark.parametrize("rows", [300, 20_000])
def test_without_noise_it_is_statsmodels_logit(rows):
    data = study(rows).assign(year=lambda d: 2020 + d["z"], village=np.arange(rows) % 30)
    formula = "y ~ x + year + x:year"
    peer, fit = smf.logit(formula, data).fit(disp=0), survey.regression(formula, data)
    close(fit.coefficients, np.column_stack([peer.params, peer.conf_int(), peer.bse]), rtol=1e-3)
    chances = peer.get_prediction(data[:5]).summary_frame()
    close(fit.predict(data[:5]), chances[["predicted", "ci_lower", "ci_upper"]], rtol=1e-3)
    peer = peer.model.fit(disp=0, cov_type="cluster", cov_kwds={"groups": data["village"]})
    fit = survey.regression(formula, data, clusters="village")
    close(fit.coefficients["standard_error"], peer.bse, rtol=1e-3)
    close(fit.coefficients["upper"], peer.params + stats.t.ppf(0.975, 29) * peer.bse, rtol=1e-3)


def test_a_noisy_outcome_a_noisy_covariate_and_an_audit_share_one_likelihood():
    d, cases = study(3000), np.array([[90, 12], [10, 38]])
    audit = noise.Audited([0, 0, 1, 1], [0, 1, 0, 1], cases.ravel())

    z, seen, said = (d[name].to_numpy() for name in ("z", "seen", "said"))
    flips = TEST.matrix(2)

    def loss(p):
        clear, hit = expit(p[5:])
        matrix, total = np.array([[clear, 1 - hit], [1 - clear, hit]]), 0
        for x, y in np.ndindex(2, 2):
            exposed = expit((2 * x - 1) * (p[3] + p[4] * z))
            ill = expit((2 * y - 1) * (p[0] + p[1] * x + p[2] * z))
            total += exposed * ill * matrix[seen, x] * flips[said, y]
        return -np.log(total).sum() - (cases * np.log(matrix)).sum()

    fit = survey.regression("said ~ seen + z", d, {"seen": audit, "said": TEST})
    assert_is_the_maximum(fit, loss, 7)


def test_a_covariate_of_three_words_that_is_checked_in_some_rows():
    rng, words = np.random.default_rng(0), np.array(["high", "low", "mid"])
    matrix = np.array([[0.8, 0.05, 0.2], [0.05, 0.85, 0.1], [0.15, 0.1, 0.7]])
    true = rng.choice(3, 1500, p=[0.2, 0.5, 0.3])
    seen, checked = noise.corrupt(true, noise.Matrix(matrix), 0), rng.random(1500) < 0.1
    y = rng.binomial(1, expit(np.array([1, -1, 0])[true]))
    d = pd.DataFrame({"y": y, "x": words[seen], "t": np.where(checked, words[true], None)})

    def loss(p):
        risks = expit(p[0] + np.append(0, p[1:3]))
        joint = softmax([0, *p[3:]]) * np.where(y[:, None], risks, 1 - risks) * matrix[seen]
        return -np.log(np.where(checked, joint[range(1500), true], joint.sum(axis=1))).sum()

    design = noise.Matrix(pd.DataFrame(matrix, words, words))
    assert_is_the_maximum(survey.regression("y ~ x", d, {"x": design}, {"x": "t"}), loss, 5)


@pytest.mark.parametrize("errors", [None, "shared"])
@pytest.mark.parametrize("formula", ["case ~ blot", "blot ~ case"])
def test_checked_rows_give_associations_odds_ratio(formula, errors):
    given = {"true_exposure": CERVIX["true"], "exposure_noise": errors, "counts": CERVIX["n"]}
    expected = survey.association(CERVIX["blot"], CERVIX["case"], **given).loc["odds_ratio"]
    fit = survey.regression(formula, CERVIX, {"blot": errors}, {"blot": "true"}, counts="n")
    close(np.exp(fit.coefficients.iloc[1, 0]), expected["estimate"], rtol=2e-3)
    close(np.exp(fit.coefficients.iloc[1, :3]), expected, rtol=0.06)
    assert fit.n_used == 2044 and (errors or expected["estimate"].round(2) == 1.84)


def test_a_design_may_differ_with_the_outcome_or_between_groups():
    tests = {
        "case": noise.Misclassification(0.9, 0.9),
        "control": noise.Misclassification(0.6, 0.95),
    }
    d = pd.DataFrame(
        {"x": [1, 0] * 2, "y": ["case"] * 2 + ["control"] * 2, "n": [420, 580, 270, 730]}
    )
    fit = survey.regression("y ~ x", d, {"x": tests}, counts="n")
    assert fit.coefficients.loc["x", "estimate"] == pytest.approx(0, abs=1e-3)
    fit = survey.regression("x ~ 1", d, {"x": tests}, by="y", counts="n")
    assert fit.coefficients.iloc[0, 0] == pytest.approx(logit(0.4))
    audit = noise.Audited([1, 0, 0, 1], [1, 1, 0, 0], [60, 40, 95, 5])
    wider = survey.regression("x ~ 1", d, {"x": tests | {"control": audit}}, by="y", counts="n")
    assert wider.coefficients.iloc[0, 0] == pytest.approx(logit(0.4), abs=1e-3)
    assert wider.covariance.iloc[0, 0] > 1.1 * fit.covariance.iloc[0, 0]


def test_a_table_of_counts_may_list_many_noisy_codes_once():
    d = pd.DataFrame({"x": range(12), "y": [0, 1] * 6, "n": 50})
    fit = survey.regression("y ~ x", d, {"x": 0.1}, counts="n")
    rows = survey.regression("y ~ x", d.loc[d.index.repeat(50)], {"x": 0.1})
    close(fit.coefficients, rows.coefficients, atol=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("values", [("No", "Yes"), (False, True), ("control", "case")])
def test_words_booleans_and_gaps(table, values):
    d, tests = study(800), {"said": TEST, "seen": TEST}
    expected = survey.regression("said ~ seen + z", d[3:], tests).coefficients
    gap = "" if isinstance(values[0], str) else None
    said, seen = ([values[k] for k in d[name]] for name in ("said", "seen"))
    said[0], seen[1], z = gap, None, [*d["z"][:2], None, *d["z"][3:]]
    tests["seen"] = noise.Misclassification(0.8, 0.9, values[1])
    fit = survey.regression("said ~ seen + z", table({"said": said, "seen": seen, "z": z}), tests)
    assert (fit.n_used, fit.n_missing) == (797, 3)
    close(abs(fit.coefficients.iloc[1:, 0]), expected.iloc[1:, 0], atol=1e-4)
    chances = fit.predict(table({"seen": [values[1], None], "z": [0, 0]}))
    close(chances.iloc[0, 0], expit(expected["estimate"][:2].sum()), atol=1e-4)
    close(chances.iloc[1], [np.nan, 0, 1])


def test_a_design_that_reverses_answers_keeps_signs_and_limits():
    d = study(2000).assign(turned=lambda d: 1 - d["said"])
    plain = survey.regression("said ~ z", d, {"said": noise.Warner(0.85)})
    turned = survey.regression("turned ~ z", d, {"turned": noise.Warner(0.15)})
    close(turned.coefficients, plain.coefficients, atol=1e-4)


def test_limits_follow_the_likelihood_where_it_is_not_normal():
    d = pd.DataFrame({"y": [1, 0], "n": [335, 665]})
    limits = survey.regression("y ~ 1", d, {"y": WARNER}, counts="n").coefficients.iloc[0]
    logs = stats.binom.logpmf(335, 1000, 0.3 + 0.4 * expit(limits[:3]))
    close(2 * (logs[0] - logs[1:]), [3.84, 3.84], atol=0.03)
    fit = survey.regression("y ~ 1", d.assign(n=[320, 680]), {"y": WARNER}, counts="n")
    assert fit.coefficients["lower"].iloc[0] == -np.inf


def test_only_the_terms_without_a_maximum_are_nan():
    d = pd.DataFrame({"g": [*"aabbcc"], "y": [1, 0] * 3, "n": [50, 50, 60, 40, 25, 75]})
    with pytest.warns(LeewayWarning, match=r"no maximum for 'g\[T.c\]',"):
        fit = survey.regression("y ~ g", d, {"y": WARNER}, counts="n")
    close(fit.coefficients.iloc[2], [np.nan, -np.inf, np.inf, np.nan])
    close(fit.predict(d[::2])["estimate"], [0.5, 0.75, np.nan], atol=1e-4)
    with pytest.warns(LeewayWarning, match="no maximum"):
        assert survey.regression("y ~ 1", d, {"y": 0.5}).coefficients["estimate"].isna().all()


def test_strata_weights_and_clusters_give_the_textbook_variance():
    d = study(600).assign(stratum=np.arange(600) % 3, cluster=np.arange(600) // 60)
    d["w"] = np.random.default_rng(0).uniform(100, 900, 600)
    share = np.average(d["y"], weights=d["w"])
    totals = (d["w"] * (d["y"] - share)).groupby([d["stratum"], d["cluster"]]).sum() / d["w"].sum()
    error = np.sqrt(10 * totals.groupby("stratum").var().sum())
    fit = survey.regression("y ~ 1", d, weights="w", strata="stratum", clusters="cluster")
    close(fit.coefficients.iloc[0, [0, 3]], [logit(share), error / share / (1 - share)], rtol=1e-4)
    found = survey.prevalence(d["y"], weights=d["w"], strata=d["stratum"], clusters=d["cluster"])
    close(np.ptp(found.loc[1]), 2 * stats.t.ppf(0.975, 27) * error, rtol=0.03)
    tallied = d.groupby(["stratum", "y"], as_index=False).size()
    counted = survey.regression("y ~ 1", tallied, counts="size", strata="stratum")
    close(counted.coefficients, survey.regression("y ~ 1", d, strata="stratum").coefficients)


@pytest.mark.parametrize(
    ("formula", "given", "message"),
    [
        ("I(y == 1) ~ x", {}, "outcome's column"),
        ("y ~ .", {}, "each term by name"),
        ("y ~ age", {}, "age"),
        ("y ~ x", {"noise": {"z": TEST}}, "unknown column 'z'"),
        ("y ~ z", {"noise": {"z": 0.1}}, "is continuous"),
        ("y ~ x + I(1 - x)", {}, "sum of others"),
        ("y ~ I(1 / x)", {}, "not a finite number"),
        ("y ~ x", {"noise": {"y": {0: 0.1, 1: 0.2}}}, "needs by="),
        ("y ~ x", {"strata": "z"}, "only one cluster or row"),
        ("y ~ seen", {"noise": {"seen": 0.001}, "true": {"seen": "x"}}, "contradict"),
    ],
)
def test_refusals(formula, given, message):
    with pytest.raises(ValueError, match=message):
        survey.regression(formula, study(200), **given)
