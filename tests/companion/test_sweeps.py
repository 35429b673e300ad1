import numpy as np
import pandas as pd
import pytest

from leeway.checks import CheckError
from leeway.companion import sweeps
from leeway.methods import PAPER, TRADITIONAL

LEVELS = [0, 0.3, 0.5, 0.6, 0.8, 0.9, 1]
AS_CLAIMED = {
    TRADITIONAL: [0.9, 0.9, 0.88, 0.8, 0.1, 0, 0],
    PAPER: [0.9, 0.9, 0.882, 0.81, 0.6, 0.85, 0.9],
}
TESTS = [sweeps.tolerance, sweeps.keeping_up, sweeps.dip, sweeps.collapse, sweeps.recovery]
TESTS += [sweeps.parting, sweeps.ceiling]


def results(changes=(), widest=0.8):
    means = {(t, m): a for m, curve in AS_CLAIMED.items() for t, a in zip(LEVELS, curve)}
    rows = [
        (t, method, repeat, mean + sign * (0.1 if t == widest else 0.001))
        for (t, method), mean in (means | dict(changes)).items()
        for repeat, sign in enumerate([-1, 1])
    ]
    return pd.DataFrame(rows, columns=["noise_level", "method", "repeat", "accuracy"])


@pytest.mark.parametrize(
    "test, spoiled, holds",
    [
        (sweeps.tolerance, results({(0.5, TRADITIONAL): 0.84}), [True, False]),
        (sweeps.keeping_up, results({(0.3, PAPER): 0.89}), [True, False, True]),
        (sweeps.dip, results({(0.9, PAPER): 0.5}), [False, True]),
        (sweeps.dip, results(widest=1), [True, False]),
        (sweeps.collapse, results({(0.8, TRADITIONAL): 0.5}), [False, True]),
        (sweeps.collapse, results({(1, TRADITIONAL): 0.04}), [True, False]),
        (sweeps.recovery, results({(0.9, PAPER): 0.79}), [False, True]),
        (sweeps.parting, results({(0.3, PAPER): 0.91}), [True, False, True] + [True] * 4),
        (sweeps.parting, results({(0.6, PAPER): 0.803}), [True] * 3 + [False, True, True, True]),
        (sweeps.ceiling, results({(0.3, PAPER): 0.91}), [False]),
        (sweeps.advantage, results({(t, TRADITIONAL): 0.8 for t in (0.8, 0.9, 1)}), [False]),
    ],
)
def test_each_test_passes_the_claimed_curves_and_fails_others(test, spoiled, holds):
    assert list(test(results()).holds) == [True] * len(holds)
    assert list(test(spoiled).holds) == holds


def test_the_levels_of_a_range_are_one_part_and_misses_are_named():
    measured, holds = sweeps.tolerance(results({(0.5, TRADITIONAL): 0.84}))
    assert holds.index.nunique() == 1
    assert "at 1 of 2 levels (not at 0.5)" in measured


def test_an_average_lead_comes_with_its_worst_level():
    measured, holds = sweeps.advantage(results({(0.6, PAPER): 0.74}))
    assert holds.all()
    assert "$t = 0.6$, it trails by 6.0 points" in measured


@pytest.mark.parametrize("test", [*TESTS, sweeps.advantage])
def test_one_failed_fit_is_not_averaged_away(test):
    spoiled = results()
    spoiled.loc[3, "accuracy"] = np.nan
    with pytest.raises(CheckError, match="no accuracy"):
        test(spoiled)


def test_a_difference_in_prose_is_that_of_the_table():
    close = results({(0.5, TRADITIONAL): 0.8796, (0.5, PAPER): 0.8904})
    assert list(sweeps.key_numbers(close)["0.5"]) == [0.88, 0.89]
    assert "leads by 1.0 points" in sweeps.keeping_up(close).measured


def test_the_key_numbers_can_hold_levels_between_the_usual_ones():
    grid = results({(t / 20, method): 0.5 for t in range(21) for method in AS_CLAIMED})
    assert list(sweeps.key_numbers(grid, levels=[0, 0.65])) == ["0", "0.65"]
    assert len(sweeps.key_numbers(results(), levels=[0, 0.65]).columns) == len(LEVELS)


@pytest.mark.parametrize("test", TESTS)
def test_a_run_without_the_levels_is_not_judged(test):
    measured, holds = test(results().query("noise_level == 0.6"))
    assert holds.empty and "noise level" in measured


def test_a_claim_of_several_tests_needs_them_all():
    one = results().query("repeat == 0")
    measured, holds = sweeps.together([sweeps.tolerance(one), sweeps.dip(one)])
    assert holds.empty and "repeats" in measured
    spoiled = results({(1, TRADITIONAL): 0.04})
    measured, holds = sweeps.together([sweeps.dip(spoiled), sweeps.collapse(spoiled)])
    assert list(holds) == [True, True, True, False] and "1 of the 2" in measured


def test_tables_are_compared_outside_the_dip():
    errors = results().assign(table_error=lambda rows: 1 - rows["accuracy"])
    errors.loc[errors.eval("noise_level == 0.8 and method == @PAPER"), "table_error"] = 9
    assert list(sweeps.reconstruction(errors).holds) == [True]
    errors.loc[errors.eval("noise_level == 0.9 and method == @PAPER"), "table_error"] = 9
    assert list(sweeps.reconstruction(errors).holds) == [False]


def test_a_caption_names_the_data_and_the_samples():
    assert "Data: Nursery; means of 2" in sweeps.describe(results(), "nursery")
    other = sweeps.describe(results().query("repeat == 0"), "folder/<b>.csv")
    assert other == "Data: &#60;b&#62;&#46;csv; one sample."


def test_tables_hold_the_means_and_spreads():
    assert sweeps.key_numbers(results()).loc[PAPER, "0.8"] == pytest.approx(0.6)
    assert list(sweeps.all_numbers(results()).loc["0.8", PAPER]) == pytest.approx([0.6, 0.141])
