"""The questions that a table of counts answers: how many, and how much more in this group."""

import pandas as pd

from leeway.data.types import ColumnLike, Value
from leeway.solvers.draws import WEIGHTS
from leeway.survey import estimates
from leeway.survey.study import Study, combinations
from leeway.survey.variables import UNSEEN, StudyNoise, Variable, check_together

_COLUMNS = ["estimate", "lower", "upper"]
_EXPOSURE = "exposure", "true_exposure", "exposure_noise"
_OUTCOME = "outcome", "true_outcome", "outcome_noise"
_MEASURES = ["odds_ratio", "risk_ratio", "risk_difference"]


def prevalence(
    answers: ColumnLike,
    noise: StudyNoise = None,
    *,
    by: ColumnLike | pd.DataFrame | None = None,
    true: ColumnLike | None = None,
    counts: ColumnLike | None = None,
    weights: ColumnLike | None = None,
    strata: ColumnLike | None = None,
    clusters: ColumnLike | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Estimate the true share of each value, by maximum likelihood, with its interval.

    Parameters
    ----------
    answers : array-like of shape (n_rows,)
        What was recorded. Rows that lack an answer or a group are left out. All columns pair by
        position, so Series must have the same index.
    noise : noise model, float, mapping or "shared", optional
        One design for all, or a mapping from each group to its own. With ``true`` it may be left
        out, and the checked rows give each group its own error rates; ``"shared"`` assumes instead
        that all groups have the same.
    by : array-like of shape (n_rows,) or DataFrame, optional
        Each row's group. Several columns give a group for each combination.
    true : array-like of shape (n_rows,), optional
        The true value where a row was checked, and missing elsewhere. Rows may be chosen for
        checking at random, or by their group and recorded value, but not by their true value.
    counts : array-like of shape (n_rows,), optional
        How many times each row occurred.
    weights : array-like of shape (n_rows,), optional
        Sampling weights, on any scale. The interval cannot allow for a kind of heavy row of which
        the sample holds none.
    strata, clusters : array-like of shape (n_rows,), optional
        Each row's stratum, and the unit that was drawn within it at the first stage.
    level : float
        The confidence level of the intervals.

    Returns
    -------
    DataFrame
        ``estimate``, ``lower`` and ``upper`` for each value, or for each group and value. Where
        the data say nothing, or contradict the design, the estimate is NaN between 0 and 1, with
        a warning. Near those ends, and with few audited or checked rows, intervals hold the truth
        more often than ``level``.

    Examples
    --------
    >>> from leeway import noise, survey
    >>> found = survey.prevalence(["yes", "no"], noise.Warner(0.7), counts=[160, 340])
    >>> found.loc["yes"].round(3).to_dict()
    {'estimate': 0.05, 'lower': 0.0, 'upper': 0.155}
    """
    names: list[Value] = ["group"]
    if by is not None and getattr(by, "shape", ())[1:] > (1,):
        by, names = combinations(by)
    design = {"counts": counts, "weights": weights, "strata": strata, "clusters": clusters}
    study = Study({"answers": answers, "true": true, "by": by}, design, level)
    answer = Variable(("answers", "true", "noise"), study.columns, noise, answers, study.sizes)
    values = answer.domain.values
    groups = [None] if by is None else study.columns["by"].tally().values
    sums = study.sums(by=groups, answers=values, true=[*values, None] if answer.checked else [None])
    empty = {group for group, own in zip(groups, sums[WEIGHTS]) if not own.any()}
    found = estimates.prevalences(sums, answer.errors(groups, values, empty), level)
    if values[-1] is UNSEEN:
        values, found = values[:-1], found[..., :-1]
    index = pd.Index(values, name="value", tupleize_cols=False)
    if by is not None:
        keys: list[Value] = groups if len(names) > 1 else [(group,) for group in groups]
        rows = [(*key, value) for key in keys for value in values]
        index = pd.MultiIndex.from_tuples(rows, names=[*names, "value"])
    return pd.DataFrame(found.reshape(3, -1).T, index, _COLUMNS)


def association(
    exposure: ColumnLike,
    outcome: ColumnLike,
    *,
    exposure_noise: StudyNoise = None,
    outcome_noise: StudyNoise = None,
    true_exposure: ColumnLike | None = None,
    true_outcome: ColumnLike | None = None,
    counts: ColumnLike | None = None,
    weights: ColumnLike | None = None,
    strata: ColumnLike | None = None,
    clusters: ColumnLike | None = None,
    level: float = 0.95,
    exposed: Value = None,
    event: Value = None,
) -> pd.DataFrame:
    """Compare the true risk of an outcome between the truly exposed and the rest.

    If rows were sampled by their outcome, as in a case-control study, only the odds ratio
    describes the population. If that outcome is noisy, not even the odds ratio does, unless each
    row has one over its chance of being sampled in ``weights``.

    Parameters
    ----------
    exposure, outcome : array-like of shape (n_rows,)
        What was recorded, with two values each. Rows that lack either are left out.
    exposure_noise, outcome_noise : noise model, float, mapping or "shared", optional
        As in `prevalence`; a mapping's keys are the other variable's true values. If both are
        noisy, their errors are taken to be independent, given the truth.
    true_exposure, true_outcome : array-like of shape (n_rows,), optional
        The true value where a row was checked, as in `prevalence`. The error rates may differ with
        the other variable, unless the noise is given or is ``"shared"``.
    counts, weights, strata, clusters, level
        As in `prevalence`.
    exposed, event : optional
        The values that count as exposed and as the outcome. They are not needed for 1 and 0, true
        and false, yes and no, positive and negative, case and control, or exposed and unexposed,
        nor if the noise model names its ``positive`` value.

    Returns
    -------
    DataFrame
        ``estimate``, ``lower`` and ``upper`` for the ``odds_ratio``, ``risk_ratio`` and
        ``risk_difference``. Where the data say nothing, or contradict the design, the estimate is
        NaN and the interval is open, with a warning.

    Examples
    --------
    A test that is more sensitive in cases makes an association out of none:

    >>> from leeway import noise, survey
    >>> tests = {"case": noise.Misclassification(0.9, 0.9),
    ...          "control": noise.Misclassification(0.6, 0.95)}
    >>> found = survey.association(
    ...     [1, 0, 1, 0], ["case", "case", "control", "control"],
    ...     exposure_noise=tests, counts=[420, 580, 270, 730],
    ... )
    >>> found.loc["odds_ratio"].round(1).tolist()
    [1.0, 0.8, 1.3]
    """
    columns = dict(
        exposure=exposure, outcome=outcome, true_exposure=true_exposure, true_outcome=true_outcome
    )
    design = {"counts": counts, "weights": weights, "strata": strata, "clusters": clusters}
    study = Study(columns, design, level)
    x = Variable(_EXPOSURE, study.columns, exposure_noise, exposure, study.sizes)
    y = Variable(_OUTCOME, study.columns, outcome_noise, outcome, study.sizes)
    check_together(x, y)
    xs, ys = x.no_and_yes(exposed, "exposed"), y.no_and_yes(event, "event")
    sums = study.sums(exposure=xs, outcome=ys, true_exposure=[*xs, None], true_outcome=[*ys, None])
    found = estimates.measures(sums, x.errors(ys, xs), y.errors(xs, ys), level)
    return pd.DataFrame(found, _MEASURES, _COLUMNS)
