"""True shares and associations from a study's counts, with their limits.

An axis of true values has one more entry, the last, for the rows that were not checked.
"""

from collections.abc import Sequence

import numpy as np

from leeway.channel import Channel, are_clean, normalize
from leeway.data.types import Table
from leeway.errors import LeewayWarning, NoiseMismatchWarning, warn
from leeway.solvers import shares
from leeway.solvers.draws import DESIGN, TINY, WEIGHTS, Draws, Sums
from leeway.solvers.tables import solve
from leeway.survey import checked
from leeway.survey.checked import CHECKED, UNCHECKED, Errors

NO_NOISE = [Channel.symmetric(1, 2)] * 2

_CONTRADICTED = """\
No true shares could have given these counts under the declared noise, so the estimate is NaN. \
Check the design, and which value means yes; or people did not follow the design. An audit fails \
so if its cases were chosen by their recorded value: pass a study's own checked rows as true=."""

_UNKNOWN = """\
These data cannot give some of the estimates, which are NaN: the noise erases the answer, or a \
group has no rows once it is undone, or lies within one cluster."""


def prevalences(sums: Sums, errors: Errors, level: float) -> Table:
    """Return estimates, lower and upper limits, together shaped (3, n_groups, n_values).

    ``sums`` is indexed ``[group, recorded, true]``.
    """
    if sums.shape[2] > shares.MOST_VALUES and (sums[..., CHECKED].size or sums[DESIGN].size):
        raise ValueError(
            f"Checked rows, strata and clusters allow up to {shares.MOST_VALUES} values. Group the "
            "rare ones."
        )
    contradicted = False
    if checked.is_two_phase(sums, errors):
        by_group = checked.as_recorded(sums).swapaxes(0, 1)
        found = np.stack([_two_phase_shares(own, level) for own in by_group], axis=1)
    elif isinstance(errors, str) or sums[..., CHECKED].any():
        draws = Draws(level)
        found = draws.limits(normalize(checked.likeliest(sums, errors, draws)))
    else:
        groups = zip(sums[..., UNCHECKED].swapaxes(0, 1), errors, strict=True)
        each = [shares.estimate(own, channel, level, len(errors)) for own, channel in groups]
        found = np.stack([(one.estimate, one.lower, one.upper) for one in each], axis=1)
        contradicted = any(one.contradicted for one in each)
    has_rows = sums[WEIGHTS].any(axis=(1, 2))
    return _opened(np.where(has_rows[:, None], found, np.nan), 0, 1, contradicted)


def _opened(found: Table, least: Table | float, most: Table | float, contradicted: bool) -> Table:
    """Give each estimate that is NaN the widest limits, and say why it is."""
    estimate, lower, upper = found
    if contradicted:
        warn(_CONTRADICTED, NoiseMismatchWarning)
    elif np.isnan(estimate).any():
        warn(_UNKNOWN, LeewayWarning)
    limits = np.where(np.isnan(estimate), least, lower), np.where(np.isnan(estimate), most, upper)
    return np.stack([estimate, *np.clip(limits, least, most)])


def _two_phase_shares(sums: Sums, level: float) -> Table:
    """One group's shares from its checked rows, taking each value against all the others."""
    known, unchecked = sums[..., CHECKED], sums[..., UNCHECKED]
    if known.shape[-1] == 2:
        draws = Draws(level)
        return draws.limits(normalize(checked.two_phase(sums, draws)))
    found = []
    for value in range(known.shape[-1]):
        others = np.delete(known, value, axis=-1).sum(axis=-1)
        pair = np.stack([known[..., value], others, unchecked], axis=-1)
        found.append(_two_phase_shares(pair, level)[:, 0])
    return np.stack(found, axis=1)


def measures(sums: Sums, exposure: Errors, outcome: Errors, level: float) -> Table:
    """Return the odds ratio, risk ratio and risk difference, each a row with its limits.

    ``sums`` is indexed ``[recorded exposure, recorded outcome, true exposure, true outcome]``, with
    1 for yes. Each variable's groups are the other's values.
    """
    draws = Draws(level)
    outcome_checked = isinstance(outcome, str) or sums[..., CHECKED].any()
    if outcome_checked and not isinstance(exposure, str):
        table, contradicted = _true_table(sums.transpose(0, 2, 1, 4, 3), outcome, exposure, draws)
        table = table.mT
    else:
        table, contradicted = _true_table(sums, exposure, outcome, draws)
    with np.errstate(divide="ignore", invalid="ignore"):
        well, ill = table.T  # each by exposure, and then by draw
        risk, odds = ill / (well + ill), ill / well
        values = [odds[1] / odds[0], risk[1] / risk[0], risk[1] - risk[0]]
    found = draws.limits(np.stack(values, axis=1))
    return _opened(found, np.array([0, 0, -1]), np.array([np.inf, np.inf, 1]), contradicted).T


def _true_table(sums: Sums, first: Errors, second: Errors, draws: Draws) -> tuple[Table, bool]:
    """Draw the true two by two table, and say whether the counts contradict the noise.

    The second variable is checked only if the first is.
    """
    if isinstance(second, str):
        return checked.both_checked(sums, draws), False
    by_second = sums[..., UNCHECKED].swapaxes(1, 2)
    if checked.is_two_phase(by_second, first):
        table, first = checked.two_phase(checked.as_recorded(by_second), draws).mT, NO_NOISE
    elif isinstance(first, str) or by_second[..., CHECKED].any():
        table, first = checked.likeliest(by_second, first, draws).mT, NO_NOISE
    else:
        table = draws.cells(by_second[..., UNCHECKED]).mT
    table *= table > 100 * TINY * table.sum(axis=(1, 2), keepdims=True)  # as good as empty
    if are_clean([*first, *second]):
        return table, False
    return _corrected_table(table, first, second, draws)


def _corrected_table(
    table: Table, first: Sequence[Channel], second: Sequence[Channel], draws: Draws
) -> tuple[Table, bool]:
    """Solve Eq. 5 for the four cells. Where nothing can be said, every cell is zero."""
    ones, twos = (np.stack(np.broadcast_arrays(*map(draws.matrix, c))) for c in (first, second))
    # By draw d, the chance of recording (i, j) for the true pair (x, y).
    matrix = np.einsum("ydix,xdjy->dijxy", ones, twos).reshape(-1, 4, 4)
    recorded, channel = table.reshape(-1, 4), Channel.dense(matrix[0])
    if channel.signal == 0:
        return 0 * table, False
    linear = shares.invert(recorded, matrix)
    if shares.is_negative(linear, [*first, *second], n_tests=2):
        return 0 * table, True
    estimate = linear[0]
    if estimate.min() < 0:
        solution = solve([recorded[:1]], [channel], method="mle", alpha=0)[0]
        estimate = solution.conditional[0] * recorded[0].sum()
    # An answer outside moves to the edge with its draws, so that the interval never collapses.
    return np.maximum(linear - linear[0] + estimate, 0).reshape(table.shape), False
