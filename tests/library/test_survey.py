"""Shares and associations, against hand-worked and published answers, and on awkward input."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import optimize, stats

from leeway import LeewayClassifier, LeewayWarning, noise, survey
from leeway.errors import NoiseMismatchWarning

pytestmark = pytest.mark.filterwarnings("error")

TEST = noise.Misclassification(0.9, 0.8)
DIE = noise.ForcedResponse({"yes": 1 / 6, "no": 1 / 6})
X, Y = [1, 0, 1, 0], [1, 1, 0, 0]
OPEN = [[np.nan, 0, np.inf], [np.nan, 0, np.inf], [np.nan, -1, 1]]

# Carroll, Gail and Lubin (1993): herpes by a western blot, checked in some, and cervical cancer.
CERVIX = pd.DataFrame(
    [(case, blot, true) for case in (0, 1) for blot in (0, 1) for true in (0, 1, None)],
    columns=["case", "blot", "true"],
).assign(n=[33, 16, 701, 11, 16, 535, 13, 5, 318, 3, 18, 375])
WOMEN = CERVIX.loc[CERVIX.index.repeat(CERVIX["n"])].reset_index(drop=True)


def close(got, expected, **tolerance):
    np.testing.assert_allclose(np.asarray(got, float), expected, **(tolerance or {"atol": 1e-6}))


def audit_of(counts):
    """An audit with these counts of (recorded, true) = 00, 10, 01 and 11."""
    return noise.Audited([0, 1, 0, 1], [0, 0, 1, 1], counts)


@pytest.mark.parametrize(
    ("design", "yes", "rows", "share"),
    [
        (noise.Warner(0.7), 160, 500, 0.05),
        (noise.Warner(0.3), 340, 500, 0.05),
        (noise.Warner(0.7), 140, 500, 0),
        (noise.UnrelatedQuestion(0.5, 1 / 12), 328, 710, 0.8406103),  # R's RRTCS
    ],
)
def test_prevalence_is_unsmoothed_and_in_range(design, yes, rows, share):
    found = survey.prevalence(["yes"] * yes + ["no"] * (rows - yes), design)
    close(found["estimate"], [1 - share, share])
    assert found.loc["yes", "upper"] > share + 0.05


def test_forced_response_interval():
    found = survey.prevalence([1, 0], DIE, counts=[831, 1604])
    close(found.loc[1], [0.262, 0.234, 0.290], atol=6e-4)


def test_many_values_outside_the_simplex_get_the_likeliest_shares():
    matrix, counts = np.array([[0.7, 0.1, 0.2], [0.2, 0.8, 0.2], [0.1, 0.1, 0.6]]), [50, 43, 7]
    best = optimize.minimize_scalar(
        lambda p: -np.log(matrix @ [p, 1 - p, 0]) @ counts, bounds=(0, 1)
    )
    found = survey.prevalence([0, 1, 2], noise.Matrix(matrix), counts=counts)
    close(found["estimate"], [best.x, 1 - best.x, 0], atol=1e-4)


def test_each_group_has_its_own_design_and_an_empty_one_is_open():
    by = pd.Categorical(["a", "a", "b", "b", None], ["a", "b", "c"])
    designs = {"a": TEST, "b": noise.Warner(0.7)}
    with pytest.warns(LeewayWarning, match="NaN"):
        found = survey.prevalence([*X, 1], designs, by=by, counts=[48, 52, 40, 60, 99])
    close(found["estimate"].loc[["a", "b"]], [0.6, 0.4, 0.75, 0.25])
    close(found.loc["c"], [[np.nan, 0, 1]] * 2)


@pytest.mark.parametrize("column", [list, np.array, pd.Series, pl.Series, pd.Categorical])
def test_any_column_will_do_and_blanks_are_missing(column):
    found = survey.prevalence(column(["yes"] * 68 + ["no"] * 32 + [""] * 9), 0.2)
    close(found["estimate"], [0.2, 0.8])


@pytest.mark.parametrize(("no", "yes"), [("No", "Yes"), (0, 1), (False, True), ("N", "Y")])
def test_answers_that_are_all_alike_leave_room_for_the_other(no, yes):
    found = survey.prevalence([no] * 40, noise.Misclassification(0.9, 0.99))
    assert found.loc[yes, "estimate"] == 0 and 0.05 < found.loc[yes, "upper"] < 0.15


@pytest.mark.parametrize("rare", [[], ["rare"]])
def test_a_long_array_of_words_is_counted_like_a_list(rare):
    words = ["yes", *rare] + ["no", "yes", "no", ""] * 20_000 + ["no"] * 999
    pd.testing.assert_frame_equal(survey.prevalence(np.array(words)), survey.prevalence(words))


def test_a_constant_column_is_not_certain():
    assert survey.prevalence(["red"] * 40).loc["red", "lower"] < 0.95


def test_series_must_have_the_same_index():
    shuffled = WOMEN.sample(frac=1, random_state=0)
    for by in (shuffled["case"], shuffled[["case", "n"]]):
        with pytest.raises(ValueError, match="indexes of answers and by"):
            survey.prevalence(WOMEN["blot"], by=by)
    with pytest.raises(ValueError, match="indexes of answers and by"):
        survey.prevalence(shuffled["blot"], by=shuffled["case"].reset_index(drop=True))
    with pytest.raises(ValueError, match=r"true.reindex\(answers.index\)"):
        survey.prevalence(WOMEN["blot"], true=WOMEN["true"].dropna())


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_several_columns_give_a_group_for_each_combination(table):
    by = table({"sex": [*"ffmmmm", None], "age": [1, 1, 1, 1, 2, 2, 2]})
    found = survey.prevalence([*X, 1, 0, 1], by=by, counts=[1, 3, 2, 2, 3, 1, 50])
    assert found.index.names == ["sex", "age", "value"]
    expected = {("f", 1): 0.25, ("m", 1): 0.5, ("m", 2): 0.75}
    assert found["estimate"].xs(1, level="value").to_dict() == pytest.approx(expected)


def test_a_table_of_counts_may_list_many_codes_once():
    close(survey.prevalence(range(40), 0.1, counts=[50] * 40)["estimate"], 1 / 40)


@pytest.mark.parametrize("design", ["known", "audited", "weighted"])
def test_a_share_has_one_interval_whoever_is_asked(design):
    answers = np.arange(400) % 5 < 2
    model = audit_of([40, 10, 5, 45]) if design == "audited" else TEST
    weights = np.random.default_rng(0).lognormal(size=400) if design == "weighted" else None
    expected = survey.prevalence(1 * answers, model, weights=weights)[["lower", "upper"]].T
    as_feature = LeewayClassifier(model).fit(1 * answers[:, None], [0] * 400, weights)
    as_class = LeewayClassifier(label_noise=model).fit([[0]] * 400, 1 * answers, weights)
    close(np.vstack(as_feature.interval(0)), expected)
    close(as_class.prior_interval(), expected)


def test_an_audit_chosen_by_recorded_value_contradicts_the_study():
    rng = np.random.default_rng(0)
    true = 1 * (rng.random(5000) < 0.15)
    study = pd.DataFrame({"true": true, "said": noise.corrupt(true, 0.1, 0)})
    own = study.groupby("said").head(200).reset_index(drop=True)
    with pytest.warns(NoiseMismatchWarning, match="chosen by their recorded value"):
        found = survey.prevalence(study["said"], noise.Audited(own["said"], own["true"]))
    close(found.loc[1], [np.nan, 0, 1])


@pytest.mark.parametrize("scale", [1e-200, 1, 3000])
def test_counts_repeat_rows_and_the_scale_of_weights_is_nothing(scale):
    counts, weights = [30, 20, 25, 40], np.array([1, 2, 3, 5])
    long = survey.prevalence(np.repeat(X, counts), TEST, weights=np.repeat(weights, counts))
    close(survey.prevalence(X, TEST, counts=counts, weights=weights * scale), long)
    close(long.loc[1, "estimate"], (105 / 345 - 0.2) / 0.7)
    plain = survey.prevalence(X, TEST, counts=counts)
    close(survey.prevalence(X, TEST, counts=counts, weights=[scale] * 4), plain)


def test_rows_of_no_weight_change_nothing():
    some = survey.prevalence(X, counts=[3, 20, 2, 40], weights=[1, 2, 3, 5])
    close(survey.prevalence([*X, 1], counts=[3, 20, 2, 40, 900], weights=[1, 2, 3, 5, 0]), some)


def test_odds_ratio_matches_episensr():
    test = noise.Misclassification(0.94, 0.97)
    found = survey.association(X, Y, exposure_noise=test, counts=[126, 92, 71, 224])
    close(found.loc["odds_ratio", "estimate"], 5.0245, atol=1e-4)
    close(found.loc["odds_ratio"], [5.0245, 3.2825, 7.6909], rtol=0.03)


def test_noise_in_both_variables_may_depend_on_the_other():
    truth = np.array([[50_000, 10_000], [25_000, 15_000]])  # exposure, outcome
    of_x = {0: noise.Misclassification(0.6, 0.9), 1: TEST}
    of_y = {0: noise.Misclassification(0.7, 1), 1: noise.Misclassification(0.8, 0.9)}
    recorded = sum(
        n * np.outer(of_x[y].matrix(2)[:, x], of_y[x].matrix(2)[:, y])
        for (x, y), n in np.ndenumerate(truth)
    )
    found = survey.association(
        [0, 0, 1, 1], [0, 1, 0, 1], exposure_noise=of_x, outcome_noise=of_y, counts=recorded.ravel()
    )
    close(found["estimate"], [3, 2.25, 15 / 40 - 10 / 60])


def test_exposed_and_event_go_by_meaning_and_never_by_order():
    counts, audit = [50, 50, 30, 70], audit_of([80, 20, 10, 90])
    expected = survey.association(X, Y, exposure_noise=TEST, counts=counts)
    codes, words = [1, 2, 1, 2], ["Case", "Case", "Control", "Control"]
    named = noise.Misclassification(0.9, 0.8, positive=1, negative=2)
    close(survey.association(codes, words, exposure_noise=named, counts=counts), expected)
    turned = survey.association(X, Y, exposure_noise=audit, counts=counts, exposed=0)
    close(turned["estimate"], [*(1 / expected["estimate"][:2]), -expected["estimate"].iloc[2]])
    with pytest.raises(ValueError, match="with exposed="):
        survey.association(codes, words)


def test_a_smaller_audit_gives_wider_intervals():
    designs = [TEST, audit_of([800, 200, 100, 900]), audit_of([40, 10, 5, 45])]
    counts = [5000, 5000, 3800, 6200]
    shares = [survey.prevalence(X, d, counts=counts).loc[1] for d in designs]
    ratios = [survey.association(X, Y, exposure_noise=d, counts=counts).iloc[0] for d in designs]
    for found in map(pd.DataFrame, (shares, ratios)):
        close(found["estimate"], found["estimate"].iloc[0])
        assert (np.diff(found["upper"] - found["lower"]) > 0.02).all()


def test_checked_rows_have_their_own_error_rates_in_each_group():
    shares = survey.prevalence(WOMEN["blot"], by=WOMEN["case"], true=WOMEN["true"])
    close(shares["estimate"].xs(1, level="value"), [0.440, 0.591], atol=6e-4)
    first = survey.association(WOMEN["blot"], WOMEN["case"], true_exposure=WOMEN["true"])
    second = survey.association(WOMEN["case"], WOMEN["blot"], true_outcome=WOMEN["true"])
    close(first.loc["odds_ratio"], [1.84, 0.92, 3.65], rtol=0.04)
    close(second.loc["odds_ratio"], first.loc["odds_ratio"])


def test_checked_rows_share_out_each_of_three_recorded_values():
    said, true = np.repeat([0, 1, 2], 4), [0, 1, 2, None] * 3
    found = survey.prevalence(said, true=true, counts=[8, 2, 0, 490, 1, 8, 1, 290, 0, 5, 5, 190])
    close(found["estimate"], [0.43, 0.44, 0.13])
    assert (found["lower"] < found["estimate"] - 0.04).all() and (found["upper"] < 0.65).all()


@pytest.mark.parametrize("design", ["shared", "known", "audited"])
def test_checked_rows_maximize_the_likelihood(design):
    counts = CERVIX["n"].to_numpy().reshape(2, 2, 3)
    audit = np.array([[30, 6], [10, 24]]) * (design == "audited")

    def loss(p):
        hit, clear = (0.7, 0.75) if design == "known" else p[2:]
        matrix = np.array([[clear, 1 - hit], [1 - clear, hit]])
        joint = np.array([matrix * [1 - share, share] for share in p[:2]])
        chances = np.dstack([joint, joint.sum(axis=2)])
        return -(counts * np.log(chances)).sum() - (audit * np.log(matrix)).sum()

    best = optimize.minimize(loss, [0.5, 0.5, 0.7, 0.7], bounds=[(0.01, 0.99)] * 4, tol=1e-13).x
    designs = {"known": noise.Misclassification(0.7, 0.75), "audited": audit_of([30, 10, 6, 24])}
    found = survey.prevalence(
        WOMEN["blot"], designs.get(design, design), by=WOMEN["case"], true=WOMEN["true"]
    )
    close(found["estimate"].xs(1, level="value"), best[:2], atol=1e-4)


def test_both_variables_may_be_checked_in_different_rows():
    """With every outcome checked, nothing is in doubt but the exposure."""
    given = {"true_exposure": CERVIX["true"], "counts": CERVIX["n"]}
    one = survey.association(CERVIX["blot"], CERVIX["case"], **given)
    both = survey.association(CERVIX["blot"], CERVIX["case"], true_outcome=CERVIX["case"], **given)
    close(both["estimate"], one["estimate"], rtol=1e-4)
    close(both, one, rtol=0.06, atol=0.005)


def test_an_audit_of_the_studys_own_rows_leads_to_the_right_call():
    with pytest.warns(LeewayWarning, match="1,929 rows"):
        whole = noise.Audited(WOMEN["blot"], WOMEN["true"])
    checked = WOMEN.dropna()
    for audit in (whole, noise.Audited(checked["blot"], checked["true"])):
        with pytest.raises(ValueError, match="true_exposure="):
            survey.association(WOMEN["blot"], WOMEN["case"], exposure_noise=audit)
    others = WOMEN.drop(checked.index)
    assert survey.prevalence(others["blot"], whole).loc[1, "upper"] < 1


def test_a_recorded_value_that_was_never_checked_could_be_anything():
    with pytest.warns(LeewayWarning, match="no row was checked"):
        found = survey.prevalence([1, 1, 0], true=[1, 0, None], counts=[1600, 400, 8000])
    close(found.loc[1], [0.16, 0.16, 0.96], atol=0.01)


def test_without_any_checked_row_an_association_could_be_anything():
    for given in (["true_outcome"], ["true_outcome", "true_exposure"]):
        with pytest.warns(LeewayWarning, match="no row was checked"):
            found = survey.association(X, Y, counts=[50] * 4, **dict.fromkeys(given, [None] * 4))
        close(found.iloc[:, 1:], np.array(OPEN)[:, 1:])


def test_redrawing_one_clean_share_gives_the_mid_p_interval():
    def tail(p):
        return stats.binom.cdf(2, 60, p) + stats.binom.pmf(3, 60, p) / 2

    expected = [optimize.brentq(lambda p, q=q: tail(p) - q, 0, 1) for q in (0.975, 0.025)]
    perfect = audit_of([10**7, 0, 0, 10**7])  # any audit has the counts redrawn
    close(survey.prevalence([1, 0], perfect, counts=[3, 57]).loc[1], [0.05, *expected], rtol=0.05)


def unknown(function, *columns, category=LeewayWarning, **given):
    """Call a function that must say why some of its answers are NaN."""
    with pytest.warns(LeewayWarning) as caught:
        found = function(*columns, **given)
    assert len(caught) == 1 and issubclass(caught[0].category, category)
    return found


def test_zero_cells_and_singular_designs_give_open_intervals():
    zero = survey.association(X, Y, counts=[10, 0, 20, 30]).loc["odds_ratio"]
    assert zero["estimate"] == zero["upper"] == np.inf and 2 < zero["lower"] < 10
    close(unknown(survey.association, X, Y, counts=[0, 0, 20, 30])[:2], OPEN[:2])
    close(unknown(survey.association, X, Y, counts=[0, 10, 0, 30]), OPEN)
    for design in (noise.Warner(0.5), audit_of([10, 10, 10, 10])):
        close(unknown(survey.association, X, Y, outcome_noise=design, counts=[3, 2, 2, 3]), OPEN)
        close(unknown(survey.prevalence, [0, 1], design, counts=[50, 50]), [[np.nan, 0, 1]] * 2)


def test_cells_that_come_out_negative_give_no_odds_ratio():
    test = noise.Misclassification(0.9, 0.85)
    for counts in ([215, 1449, 668, 4296], [240, 1449, 720, 4296]):  # clearly, and by chance
        close(unknown(survey.association, X, Y, exposure_noise=test, counts=counts), OPEN)


def test_counts_that_contradict_the_design_give_no_estimate():
    mismatch = partial(unknown, category=NoiseMismatchWarning)
    close(mismatch(survey.prevalence, [0, 1], DIE, counts=[880, 120]).loc[1], [np.nan, 0, 1])
    close(mismatch(survey.association, X, Y, exposure_noise=DIE, counts=[400, 600, 20, 980]), OPEN)
    with pytest.raises(ValueError, match="contradict"):
        survey.prevalence(WOMEN["blot"], 0.01, true=WOMEN["true"])


@pytest.mark.parametrize("size", [60, 1000])
def test_a_design_that_was_followed_is_seldom_doubted(size):
    """Nobody is truly yes, which is the worst case."""
    yeses = stats.binom(size, 1 / 6)
    k = int(yeses.mean())
    with pytest.warns(LeewayWarning):
        while survey.prevalence([1, 0], DIE, counts=[k, size - k]).notna().all(axis=None):
            k -= 1
    assert yeses.cdf(k) < 0.01 and (size < 100 or yeses.cdf(k) > 0.002)


def test_rows_sampled_by_a_noisy_outcome_need_their_sampling_weights():
    test = noise.Misclassification(0.9, 0.99)
    truth = np.array([[560_000, 4_000], [420_000, 9_000]])  # exposure, outcome
    recorded = (truth @ test.matrix([0, 1]).T)[X, Y]
    weights = np.where(Y, 1, 100)
    given = {"outcome_noise": test, "counts": (recorded / weights).round()}
    close(survey.association(X, Y, weights=weights, **given).iloc[0, 0], 3, rtol=0.01)
    assert survey.association(X, Y, **given).iloc[0, 0] < 2.3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"noise": {1: 0.1}, "by": Y}, "no entry for 0"),
        ({"noise": {1: 0.1}}, "needs by="),
        ({"true": ["yes", "no", None, None]}, "Write the values alike"),
        ({"answers": [0, 1, 2], "noise": noise.Random(0.2)}, "another matrix for each column"),
        ({"noise": "shared"}, "pass true="),
        ({"counts": [0.5, 1, 1, 1]}, "whole numbers"),
        ({"weights": [1, None, 1, 1]}, "missing"),
        ({"weights": [0, 0, 0, 0]}, "No row is left"),
        ({"by": [1, 2]}, "lengths differ"),
        ({"level": 95}, "between 0 and 1"),
        ({"answers": [None, None]}, "missing"),
        ({"answers": []}, "no rows"),
        ({"answers": ["red"], "noise": 0.1}, "only 'red'"),
        ({"answers": [0.5, 1.5]}, "continuous"),
        ({"answers": ["a", "b"], "noise": noise.Matrix([[0.9, 0.2], [0.1, 0.8]])}, "no labels"),
    ],
)
def test_prevalence_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        survey.prevalence(**{"answers": X, **arguments})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"exposure": [0, 1, 2, 0]}, "two values"),
        ({"event": "dead"}, "not among"),
        ({"exposure_noise": {1: TEST}}, "no entry for 0"),
        ({"true_exposure": X, "true_outcome": Y, "outcome_noise": TEST}, "leave out outcome_noise"),
    ],
)
def test_association_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        survey.association(**{"exposure": X, "outcome": Y, **arguments})


def test_a_study_sampled_by_a_noisy_outcome_is_right_with_its_sampling_weights():
    """Three in ten are exposed, and their risk is 3%, where the others' is 1%."""
    diagnosed = 0.016 * 0.9 + 0.984 * 0.01
    found = survey.association(
        [1, 0, 1, 0],
        [1, 1, 0, 0],
        counts=[454, 546, 296, 704],
        weights=np.repeat([diagnosed, 1 - diagnosed], 2),
        outcome_noise=noise.Misclassification(0.9, 0.99),
    )
    assert found.loc["odds_ratio", "estimate"] == pytest.approx((3 / 97) / (1 / 99), abs=0.02)
