"""What the experiment chapters say about a sweep: captions, tables, and evidence for claims.

The paper describes several figures in the same words, so one test of each description serves for
all of them, by the rule on the Claims page. Each test states its threshold in its text.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import pandas as pd

from leeway.checks import CheckError, Truths
from leeway.companion.page import text
from leeway.experiments import summarize
from leeway.methods import PAPER, TRADITIONAL

Numbers = TypeVar("Numbers", pd.Series, pd.DataFrame)

#: The paper's own ranges: lower levels end at the first, higher ones start at the second, and its
#: dip runs from there to the third.
LOWER, HIGHER, DIP_END = 0.5, 0.6, 0.8

#: Our readings of its words, as differences of accuracy: "as well as", "tolerant" and "high".
DRAW, TOLERANT, HIGH = 0.005, 0.05, 0.1


class Evidence(NamedTuple):
    """The ``measured`` and ``holds`` of `leeway.checks.claim`.

    ``holds`` has a boolean for each comparison made, under the name of the part that it tests.
    """

    measured: str
    holds: pd.Series


def unjudged(need: str) -> Evidence:
    """Return the evidence of a run that lacks what a test needs."""
    return Evidence(f"Nothing: the test needs {need}.", pd.Series(dtype=bool))


def together(found: Sequence[Evidence]) -> Evidence:
    """Return several tests as the parts of one claim, or else the first that cannot be judged."""
    if lacking := [evidence for evidence in found if evidence.holds.empty]:
        return lacking[0]
    missed = [evidence.measured for evidence in found if not evidence.holds.all()]
    count = f"{len(found) - len(missed)} of the {len(found)} tests pass."
    return Evidence(" ".join([count, *missed]), pd.concat(evidence.holds for evidence in found))


def describe(results: pd.DataFrame, data: str, bands: bool = True) -> str:
    """Say, for a caption, what data and how many samples a figure of a sweep shows."""
    source = "Nursery" if data == "nursery" else text(Path(data).name)
    repeats = results["repeat"].nunique()
    marks = f"means of {repeats} samples" if repeats > 1 else "one sample"
    if bands and repeats > 1:
        marks += ", with bands from the lowest to the highest"
    return f"Data: {source}; {marks}."


def rounded(numbers: Numbers) -> Numbers:
    """Round as the tables do, so that a difference in the prose is the one that a reader finds."""
    return numbers.round(9).round(3)  # the first keeps residue from deciding an exact half


def key_numbers(
    results: pd.DataFrame, measure: str = "accuracy", levels: Sequence[float] = ()
) -> pd.DataFrame:
    """Return the means, as methods by levels: ``levels`` if the run has them, or up to 11."""
    means = rounded(summarize(results, measure))
    if levels and set(levels) <= set(means.index):
        means = means.loc[list(levels)]
    else:
        means = means.iloc[:: (len(means) - 1) // 11 + 1]
    return means.rename(index="{:g}".format).T.rename_axis(index="t", columns=None)


def all_numbers(results: pd.DataFrame, measure: str = "accuracy") -> pd.DataFrame:
    """Return each method's mean and standard deviation at every level."""
    grouped = results.groupby(["method", "noise_level"], sort=False)[measure]
    parts = rounded(grouped.agg(mean="mean", sd="std"))
    wide = pd.concat({name: parts.loc[name] for name in results["method"].unique()}, axis=1)
    wide = wide.sort_index().rename(index="{:g}".format)
    return wide.rename_axis(index="t", columns=[None, measure.replace("_", " ")])


def points(gap: float) -> str:
    """Write a difference of accuracies in percentage points."""
    return f"{round(100 * gap, 7):z.1f} points"


def lead(gap: float) -> str:
    """Write how far one accuracy is above another, or below it, to follow a method's name."""
    return f"{'trails' if round(gap, 3) < 0 else 'leads'} by {points(abs(gap))}"


def tolerance(results: pd.DataFrame) -> Evidence:
    """Test that traditional naive Bayes loses under five points at every lower level."""
    mild = _accuracy(results)[TRADITIONAL].loc[:LOWER]
    if len(mild) < 2 or mild.index[0] != 0:
        return unjudged("the noise level 0, and another up to 0.5")
    holds, shown = mild.iloc[1:] > mild[0] - TOLERANT, rounded(mild)
    return _evidence(
        f"It scores {shown[0]:.1%} with no noise in training and {shown.iloc[-1]:.1%} at "
        f"$t = {mild.index[-1]:g}$. It loses less than five points {_where(holds)}.",
        {"traditional tolerates lower levels": holds},
    )


def keeping_up(results: pd.DataFrame) -> Evidence:
    """Test that LEEWAY at least draws at every lower level."""
    mild = _accuracy(results).loc[:LOWER]
    if mild.empty:
        return unjudged("a noise level up to 0.5")
    shown = _gaps(rounded(mild))
    return _evidence(
        f"Up to $t = {mild.index[-1]:g}$, LEEWAY {lead(shown.max())} at best, and "
        f"{lead(shown.min())} at worst. We count anything within half a point as a draw.",
        {"LEEWAY keeps up there": _gaps(mild) > -DRAW},
    )


def dip(results: pd.DataFrame) -> Evidence:
    """Test that LEEWAY is at its worst between 0.6 and 0.8, and that it varies more there."""
    mean, spread = _accuracy(results)[PAPER], summarize(results, statistic="std")[PAPER]
    inside = (mean.index >= HIGHER) & (mean.index <= DIP_END)
    if inside.all() or not inside.any():
        return unjudged("noise levels both inside and outside 0.6 to 0.8")
    if spread.isna().any():
        return unjudged("repeats of 2 or more, since one sample has no spread")
    worst, there, elsewhere = mean.idxmin(), spread[inside].mean(), spread[~inside].mean()
    return _evidence(
        f"Its lowest mean is {rounded(mean)[worst]:.1%}, at $t = {worst:g}$. The standard "
        f"deviation between samples averages {points(there)} from 0.6 to 0.8, and "
        f"{points(elsewhere)} elsewhere.",
        {
            "LEEWAY is worst from 0.6 to 0.8": HIGHER <= worst <= DIP_END,
            "it varies more there": there > elsewhere,
        },
    )


def collapse(results: pd.DataFrame) -> Evidence:
    """Test that traditional naive Bayes halves between 0.6 and 0.8, and ends below 1%."""
    mean = _accuracy(results)[TRADITIONAL]
    if not {HIGHER, DIP_END, 1} <= set(mean.index):
        return unjudged("the noise levels 0.6, 0.8 and 1")
    start, middle, end = rounded(mean)[[HIGHER, DIP_END, 1]]
    return _evidence(
        f"It scores {start:.1%} at $t = 0.6$, {middle:.1%} at 0.8 and {end:.1%} at 1. "
        'We read "quickly" as halving by 0.8, and "zero" as ending below 1%.',
        {
            "traditional drops quickly": mean[DIP_END] < mean[HIGHER] / 2,
            "it reaches zero": mean[1] < 0.01,
        },
    )


def recovery(results: pd.DataFrame) -> Evidence:
    """Test that LEEWAY loses under ten points at every level beyond the dip."""
    mean = _accuracy(results)[PAPER]
    heavy = mean[mean.index > DIP_END]
    if heavy.empty or 0 not in mean.index:
        return unjudged("the noise level 0, and one above 0.8")
    holds, shown = heavy > mean[0] - HIGH, rounded(heavy)
    return _evidence(
        f"Above $t = 0.8$ it scores from {shown.min():.1%} to {shown.max():.1%}. That is within "
        f"ten points of its {rounded(mean)[0]:.1%} with no noise in training {_where(holds)}.",
        {"LEEWAY stays high beyond its dip": holds},
    )


def parting(results: pd.DataFrame) -> Evidence:
    """Test that the methods draw at every lower level, and LEEWAY wins at every higher one."""
    accuracy = _accuracy(results)
    gaps, shown = _gaps(accuracy), _gaps(rounded(accuracy))
    alike, better = gaps.loc[:LOWER].abs() < DRAW, gaps.loc[HIGHER:] > DRAW
    if alike.empty or better.empty:
        return unjudged("a noise level up to 0.5, and one from 0.6")
    return _evidence(
        f"Up to $t = 0.5$ they differ by at most {points(shown.loc[:LOWER].abs().max())}. From 0.6 "
        f"on, LEEWAY leads by more than half a point {_where(better)}. At best it "
        f"{lead(shown.loc[HIGHER:].max())}.",
        {"alike at lower levels": alike, "better at higher levels": better},
    )


def advantage(results: pd.DataFrame, rival: str = TRADITIONAL) -> Evidence:
    """Test that LEEWAY beats a rival on average over the levels, and report its worst level."""
    accuracy = _accuracy(results)
    overall, shown = rounded(accuracy.mean()), _gaps(rounded(accuracy), rival)
    return _evidence(
        f"LEEWAY averages {overall[PAPER]:.1%} against {overall[rival]:.1%}. At worst, at "
        f"$t = {shown.round(9).idxmin():g}$, it {lead(shown.min())}.",
        {f"ahead of {rival}": _gaps(accuracy, rival).mean() > DRAW},
    )


def reconstruction(results: pd.DataFrame) -> Evidence:
    """Test that LEEWAY's tables are the nearer to the clean ones, on average outside the dip."""
    error = summarize(results, "table_error")
    outside = error.drop(error.loc[HIGHER:DIP_END].index)
    if not outside.index.any():
        return unjudged("a noise level above 0 and outside 0.6 to 0.8")
    mean, closer = outside.mean(skipna=False), error[PAPER] < error[TRADITIONAL]
    return _evidence(
        f"Outside the dip, where the paper itself expects no good estimate, its tables are off by "
        f"{mean[PAPER]:.3f} on average, and the uncorrected ones by {mean[TRADITIONAL]:.3f}. With "
        f"noise, the dip included, they are the closer {_where(closer[closer.index > 0])}.",
        {"its tables are closer": mean[PAPER] < mean[TRADITIONAL]},
    )


def ceiling(results: pd.DataFrame) -> Evidence:
    """Test that neither method gains by noise in training."""
    accuracy = _accuracy(results)[[TRADITIONAL, PAPER]]
    if len(accuracy) < 2 or accuracy.index[0] != 0:
        return unjudged("the noise level 0, and another")
    beyond = (accuracy.max() - accuracy.loc[0].max()).max()
    measured = f"The highest point of either curve is {points(beyond)} above the best at $t = 0$."
    return _evidence(measured, {"best at $t = 0$": beyond < DRAW})


def _accuracy(results: pd.DataFrame) -> pd.DataFrame:
    """Return the mean accuracies, as levels by methods. A mean would skip a failed fit."""
    means = summarize(results)
    if results["accuracy"].isna().any() or means.isna().any(axis=None):
        raise CheckError("Some fits of this sweep have no accuracy, so it cannot be judged.")
    return means


def _gaps(accuracy: pd.DataFrame, rival: str = TRADITIONAL) -> pd.Series:
    return accuracy[PAPER] - accuracy[rival]


def _where(holds: pd.Series) -> str:
    """Say at how many levels a comparison holds, and name the others."""
    count = f"at {holds.sum()} of {len(holds)} levels"
    missed = " or ".join(f"{level:g}" for level in holds.index[~holds])
    return f"{count} (not at {missed})" if missed else count


def _evidence(measured: str, parts: Mapping[str, Truths]) -> Evidence:
    return Evidence(measured, pd.Series(parts, dtype=object).explode().astype(bool))
