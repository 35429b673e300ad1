"""One column's true shares, unsmoothed, with their limits: Eq. 5 for a single group of rows.

`survey` and the classifiers both call this, so a share has one interval whoever is asked.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from leeway.channel import Channel, normalize
from leeway.data.types import Table
from leeway.solvers.audit import as_audited
from leeway.solvers.draws import DESIGN, ROWS, SQUARES, TINY, WEIGHTS, Draws, Sums
from leeway.solvers.intervals import Limits, include, row_weight, table_interval
from leeway.solvers.tables import solve

MOST_VALUES = 50  # for which counts are redrawn
FALSE_ALARMS, AUDIT_ALARMS = 0.005, 0.025  # the chance of doubting a sound design, or audit


class Shares(NamedTuple):
    """An estimate is NaN if the noise hides it, or the counts have ``contradicted`` the noise."""

    estimate: Table
    lower: Table
    upper: Table
    contradicted: bool


def estimate(sums: Sums, channel: Channel, level: float, n_groups: int = 1) -> Shares:
    """Return one group's shares. All ``n_groups`` share the risk of a false alarm."""
    weights, squares = sums[WEIGHTS, None], sums[SQUARES, None]
    effective = weights / row_weight(weights.sum(axis=1), squares.sum(axis=1))
    solution = solve([effective], [channel], method="mle", alpha=0)[0]
    found = solution.conditional[0]
    contradicted = solution.mismatch and not len(sums[DESIGN])  # that test takes rows one by one
    (lower,), (upper,) = table_interval(weights, squares, channel, level)
    skewed, drawable = _is_skewed(sums, channel), channel.signal and channel.size <= MOST_VALUES
    if (skewed or solution.status != "exact") and drawable and weights.any():
        draws = Draws(level)
        linear = invert(normalize(draws.cells(sums)), draws.matrix(channel))
        contradicted |= is_negative(linear, [channel], n_groups * (channel.size - 1))
        _, low, high = draws.limits(np.clip(linear - linear[0] + found, 0, 1))
        if skewed and channel.size == 2:
            lower, upper = low, high
        elif skewed:  # the extra row falls on each value too seldom for the draws to stand alone
            lower, upper = np.minimum(lower, low), np.maximum(upper, high)
    known = channel.identified & weights.any() & (not contradicted)
    lower, upper = include((np.where(known, lower, 0), np.where(known, upper, 1)), found)
    return Shares(np.where(known, found, np.nan), lower, upper, bool(contradicted))


def limits(sums: Sums, channel: Channel, level: float) -> Limits:
    """Return the limits of `estimate` for many classes, each shaped (n_classes, n_values)."""
    channel = as_audited(channel)
    if not sums.size:
        return sums[WEIGHTS], sums[WEIGHTS]
    if not _is_skewed(sums, channel):
        return table_interval(sums[WEIGHTS], sums[SQUARES], channel, level)
    found = [estimate(own, channel, level, sums.shape[1]) for own in sums.swapaxes(0, 1)]
    return np.array([one.lower for one in found]), np.array([one.upper for one in found])


def is_negative(linear: Table, channels: Sequence[Channel], n_tests: int) -> bool:
    """Whether Eq. 5 gives some value a share that lies further below zero than chance would."""
    audited = any(channel.audit is not None for channel in channels)
    risk = (AUDIT_ALARMS if audited else FALSE_ALARMS) / max(n_tests, 1)
    reach = ndtri(risk) / ndtri(0.025)  # so far out there are too few draws, so extrapolate
    highest = linear[0] + reach * (np.quantile(linear, 0.975, axis=0) - linear[0])
    return bool((highest < -100 * TINY).any())


def invert(recorded: Table, matrix: Table) -> Table:
    """Solve Eq. 5 for every draw."""
    if len(matrix) == 1:
        return np.linalg.solve(matrix[0], recorded.T).T.astype(float)
    regular = matrix + TINY * np.eye(matrix.shape[-1])
    return np.linalg.solve(regular, recorded[..., None])[..., 0].astype(float)


def _is_skewed(sums: Sums, channel: Channel) -> bool:
    """Whether an audit, unequal weights or clusters make the closed form's interval too narrow."""
    totals = sums.sum(axis=-1)
    equal_weights = np.allclose(totals[WEIGHTS] ** 2, totals[SQUARES] * totals[ROWS])
    return channel.audit is not None or len(sums[DESIGN]) > 0 or not equal_weights
