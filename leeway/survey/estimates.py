"""True shares and associations from a study's counts, with their limits.

An axis of true values has one more entry, the last, for the rows that were not checked.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from leeway.channel import Channel, are_clean, normalize
from leeway.data.types import Table
from leeway.errors import LeewayWarning, NoiseMismatchWarning, warn
from leeway.solvers.draws import TINY, Draws, Sums
from leeway.solvers.intervals import include, row_weight, table_interval
from leeway.solvers.tables import solve
from leeway.survey.checked import (
    Errors,
    as_recorded,
    both_checked,
    is_two_phase,
    likeliest,
    two_phase,
)

MOST_VALUES = 50  # for which counts are redrawn
FALSE_ALARMS, AUDIT_ALARMS = 0.005, 0.025  # the chance of doubting a sound design, or audit
CLEAN = Channel.symmetric(1, 2)


def shares(sums: Sums, errors: Errors, level: float) -> Table:
    """Return estimates, lower and upper limits, together shaped (3, n_groups, n_values).

    ``sums`` is indexed ``[group, recorded, true]``.
    """
    if sums.shape[-1] > MOST_VALUES + 1:
        raise ValueError(f"Checked rows allow up to {MOST_VALUES} values. Group the rare ones.")
    if is_two_phase(sums, errors):
        groups = as_recorded(sums).swapaxes(0, 1)
        found = [_two_phase_shares(group, level) for group in groups]
    elif isinstance(errors, str) or sums[..., :-1].any():
        draws = Draws(level)
        found = list(draws.limits(normalize(likeliest(sums, errors, draws))).swapaxes(0, 1))
    else:
        groups = sums[..., -1].swapaxes(0, 1)
        found = [_corrected_shares(*pair, level, len(groups)) for pair in zip(groups, errors)]
    result = np.stack(found, axis=1)
    result[0, ~sums[0].any(axis=(1, 2))] = np.nan  # a group without rows
    return _opened(result, 0, 1)


def _opened(result: Table, least: Table | float, most: Table | float) -> Table:
    """Give each estimate that is NaN the widest limits, and warn of it."""
    estimate, lower, upper = result
    if (unknown := np.isnan(estimate)).any():
        warn(
            "These data cannot give some of the estimates, which are NaN: a group has no rows once "
            "the noise is undone, or the noise erases the answer or does not fit the counts.",
            LeewayWarning,
        )
    limits = np.where(unknown, least, lower), np.where(unknown, most, upper)
    return np.stack([estimate, *np.clip(limits, least, most)])


def _corrected_shares(sums: Sums, channel: Channel, level: float, n_groups: int) -> Table:
    """One group's shares from its recorded values alone, by Eq. 5."""
    weights, squares, rows = sums[:, None]
    effective = weights / row_weight(weights.sum(axis=1), squares.sum(axis=1))
    (solution,) = solve([effective], [channel], method="mle", alpha=0)
    estimate, contradicted = solution.conditional, solution.mismatch
    lower, upper = table_interval(weights, channel, level, squares=squares)
    # An audit, or a few heavy rows, make the estimate too skewed for that interval.
    skewed = channel.audit is not None or not np.allclose(effective, rows)
    if (skewed or solution.status != "exact") and channel.signal and channel.size <= MOST_VALUES:
        draws = Draws(level)
        linear = _invert(normalize(draws.cells(sums)), draws.matrix(channel))
        contradicted |= _is_negative(linear, [channel], n_groups * (channel.size - 1))
        _, low, high = draws.limits(np.clip(linear - linear[0] + estimate, 0, 1))
        if skewed and channel.size == 2:
            lower, upper = low, high
        elif skewed:  # the extra row falls on each value too seldom for the draws to stand alone
            lower, upper = np.minimum(lower, low), np.maximum(upper, high)
    if contradicted:
        _warn_of_mismatch()
    estimate = np.where(channel.identified & (not contradicted), estimate, np.nan)
    return np.vstack([estimate, *include((lower, upper), estimate)])


def _is_negative(linear: Table, channels: Sequence[Channel], n_tests: int) -> bool:
    """Whether Eq. 5 gives some value a share that lies further below zero than chance would."""
    audited = any(channel.audit is not None for channel in channels)
    reach = ndtri((AUDIT_ALARMS if audited else FALSE_ALARMS) / n_tests) / ndtri(0.025)
    highest = linear[0] + reach * (np.quantile(linear, 0.975, axis=0) - linear[0])
    return bool((highest < -100 * TINY).any())


def _two_phase_shares(sums: Sums, level: float) -> Table:
    """One group's shares from its checked rows, taking each value against all the others."""
    checked, unchecked = sums[..., :-1], sums[..., -1]
    if checked.shape[-1] == 2:
        draws = Draws(level)
        return draws.limits(normalize(two_phase(sums, draws)))
    found = []
    for value in range(checked.shape[-1]):
        others = np.delete(checked, value, axis=-1).sum(axis=-1)
        pair = np.stack([checked[..., value], others, unchecked], axis=-1)
        found.append(_two_phase_shares(pair, level)[:, 0])
    return np.stack(found, axis=1)


def measures(sums: Sums, exposure: Errors, outcome: Errors, level: float) -> Table:
    """Return the odds ratio, risk ratio and risk difference, each a row with its limits.

    ``sums`` is indexed ``[recorded exposure, recorded outcome, true exposure, true outcome]``, with
    1 for yes. Each variable's groups are the other's values.
    """
    draws = Draws(level)
    outcome_checked = isinstance(outcome, str) or sums[..., :-1].any()
    if outcome_checked and not isinstance(exposure, str):
        table = _true_table(sums.transpose(0, 2, 1, 4, 3), outcome, exposure, draws).mT
    else:
        table = _true_table(sums, exposure, outcome, draws)
    with np.errstate(divide="ignore", invalid="ignore"):
        risk, odds = table[..., 1] / table.sum(axis=-1), table[..., 1] / table[..., 0]
        values = [odds[:, 1] / odds[:, 0], risk[:, 1] / risk[:, 0], risk[:, 1] - risk[:, 0]]
    found = draws.limits(np.stack(values, axis=1))
    return _opened(found, np.array([0, 0, -1]), np.array([np.inf, np.inf, 1])).T


def _true_table(sums: Sums, first: Errors, second: Errors, draws: Draws) -> Table:
    """Draw the true two by two table. The second variable is checked only if the first is."""
    if isinstance(second, str):
        return both_checked(sums, draws)
    by_second = sums[..., -1].swapaxes(1, 2)
    if is_two_phase(by_second, first):
        table, first = two_phase(as_recorded(by_second), draws).mT, [CLEAN] * 2
    elif isinstance(first, str) or by_second[..., :-1].any():
        table, first = likeliest(by_second, first, draws).mT, [CLEAN] * 2
    else:
        table = draws.cells(by_second[..., -1]).mT
    table *= table > 100 * TINY * table.sum(axis=(1, 2), keepdims=True)  # as good as empty
    if are_clean([*first, *second]):
        return table
    return _corrected_table(table.reshape(-1, 4), first, second, draws).reshape(-1, 2, 2)


def _corrected_table(
    recorded: Table, first: Sequence[Channel], second: Sequence[Channel], draws: Draws
) -> Table:
    """Solve Eq. 5 for the four cells. Where nothing can be said, every cell is zero."""
    ones, twos = (np.stack(np.broadcast_arrays(*map(draws.matrix, c))) for c in (first, second))
    matrix = np.einsum("ydix,xdjy->dijxy", ones, twos).reshape(-1, 4, 4)
    channel = Channel.dense(matrix[0])
    if channel.signal == 0:
        return np.zeros_like(recorded)
    linear = _invert(recorded, matrix)
    if _is_negative(linear, [*first, *second], n_tests=2):
        _warn_of_mismatch()
        return np.zeros_like(recorded)
    estimate = linear[0]
    if estimate.min() < 0:
        (solution,) = solve([recorded[:1]], [channel], method="mle", alpha=0)
        estimate = solution.conditional[0] * recorded[0].sum()
    # An answer outside moves to the edge with its draws, so that the interval never collapses.
    return np.maximum(linear - linear[0] + estimate, 0)


def _warn_of_mismatch() -> None:
    warn(
        "No true shares could have given these counts under the declared noise. Check the design, "
        "and which value means yes; or people did not follow the design. An audit fails so if its "
        "cases were chosen by their recorded value: pass a study's own checked rows as true=.",
        NoiseMismatchWarning,
    )


def _invert(recorded: Table, matrix: Table) -> Table:
    """Solve Eq. 5 for every draw."""
    if len(matrix) == 1:
        return np.linalg.solve(matrix[0], recorded.T).T.astype(float)
    regular = matrix + TINY * np.eye(matrix.shape[-1])
    return np.linalg.solve(regular, recorded[..., None])[..., 0].astype(float)
