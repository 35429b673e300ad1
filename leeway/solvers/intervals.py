"""Confidence intervals for what the noise hides.

Every estimate here is a weighted sum of recorded counts, or a ratio of two, so its variance has a
closed form. The intervals add Agresti and Coull's pseudo-observations, which keep small counts
honest, and use Fieller's construction for ratios, which opens up to [0, 1] as a matrix turns
singular. With sampling weights, ``squares`` holds each cell's sum of squared weights.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from leeway.channel import RANK_TOLERANCE, Channel, normalize
from leeway.data.types import Mask, Table
from leeway.solvers.audit import as_audited
from leeway.solvers.labels import LabelNoise

Limits = tuple[Table, Table]


class _Moments(NamedTuple):
    """By recorded class: the rows, and the sums of what each adds to a value, and of its square."""

    rows: Table
    first: Table
    second: Table


def z_score(level: float) -> float:
    """Return the half-width, in standard errors, of a two-sided normal interval.

    Parameters
    ----------
    level : float
        The interval's confidence level, strictly between 0 and 1.

    Examples
    --------
    >>> from leeway.uncertainty import z_score
    >>> round(z_score(0.95), 2)
    1.96
    """
    if not 0 < level < 1:
        raise ValueError(f"The confidence level must lie strictly between 0 and 1, got {level!r}.")
    return float(ndtri(0.5 + level / 2))


def include(limits: Limits, estimate: Table) -> Limits:
    """Stretch limits to hold a point estimate."""
    return np.minimum(limits[0], estimate), np.maximum(limits[1], estimate)


def row_weight(totals: Table, squares: Table) -> Table:
    """Return the weight that counts as one row: ``totals`` over it is the effective sample."""
    return np.divide(squares, totals, out=np.ones_like(totals), where=totals > 0)


def table_interval(counts: Table, squares: Table, channel: Channel, level: float) -> Limits:
    """Return limits for the true shares behind each row of ``counts``."""
    z = z_score(level)
    means, variances = _means(counts, squares, channel.inverse, z)
    limits = _normal_limits(means, variances + audit_variance(channel, means), z)
    return _where_known(limits, counts.sum(axis=1) > 0, channel)


def mixed_interval(
    counts: Table, squares: Table, channel: Channel, labels: LabelNoise, level: float
) -> Limits:
    """Return limits for P(X | C) under label noise, each shaped (n_classes, n_values)."""
    if not counts.size:
        return counts, counts
    channel, flips, z = as_audited(channel), as_audited(labels.channel), z_score(level)
    if labels.given is None or counts.sum() < (1 - 1e-9) * labels.totals.sum():
        return _where_known(_fieller(counts, squares, channel, flips, z), flips.identified, channel)
    # Without missing cells to shift it, the mixture is known, so Eq. 20 is linear.
    unmix = np.linalg.pinv(labels.given, rtol=RANK_TOLERANCE)
    means, variances = _means(counts, squares, channel.inverse, z)
    centre = unmix @ means
    limits = _normal_limits(centre, unmix**2 @ variances + audit_variance(channel, centre), z)
    return _where_known(limits, np.isclose(np.diag(unmix @ labels.given), 1), channel)


def mean_interval(
    scores: Table, counts: Table, level: float, squares: Table, extra: float = 0.0
) -> Limits:
    """Limits for the mean of each row of ``scores``, over outcomes with these counts.

    ``extra`` is variance from elsewhere.
    """
    z, scoring = z_score(level), Channel(scores, np.zeros(len(scores)))
    (means,), (variances,) = _means(counts[None], squares[None], scoring, z)
    return _normal_limits(means, variances + extra, z)


def _moments(counts: Table, squares: Table, scores: Channel, z: float) -> Iterator[_Moments]:
    """Sum what the rows add to each estimate: by their weights, and then by their squared weights.

    Agresti and Coull's z² pseudo-observations join them, half at each extreme of ``scores``.
    """
    if scores.is_dense:
        least, most = scores.core.min(axis=1) + scores.floor, scores.core.max(axis=1) + scores.floor
    else:
        least, most = scores.floor + scores.core * (scores.size < 2), scores.floor + scores.core
    unit = row_weight(counts.sum(axis=1), squares.sum(axis=1))[:, None]
    for table, pseudo in [(counts, z**2 / 2 * unit), (squares, z**2 / 2 * unit**2)]:
        yield _Moments(
            table.sum(axis=1, keepdims=True) + 2 * pseudo,
            scores(table) + pseudo * (least + most),
            scores.squared()(table) + pseudo * (least**2 + most**2),
        )


def _means(counts: Table, squares: Table, scores: Channel, z: float) -> tuple[Table, Table]:
    """Each class's mean scores, and the variances of those means."""
    sums, spread = _moments(counts, squares, scores, z)
    means = sums.first / sums.rows
    return means, (spread.second - 2 * means * spread.first + means**2 * spread.rows) / sums.rows**2


def _where_known(limits: Limits, classes: Mask, channel: Channel) -> Limits:
    """Keep the limits for these classes, and for the values that the channel does not hide."""
    known = classes[:, None] & channel.identified
    return np.where(known, limits[0], 0), np.where(known, limits[1], 1)


def audit_variance(channel: Channel, conditional: Table) -> Table:
    """Return the variance that an estimated matrix adds to each cell of ``conditional``."""
    if channel.audit is None:
        return np.zeros(1)
    return np.clip(conditional, 0, 1) ** 2 @ _audit_gain(channel).T


def audit_shares(audit: Table) -> tuple[Table, Table]:
    """Each true value's recorded shares, smoothed so that a zero is not certain; and its cases."""
    return normalize(audit.T + 1 / len(audit)), audit.sum(axis=0)


def _fieller(counts: Table, squares: Table, channel: Channel, labels: Channel, z: float) -> Limits:
    """The ratios p for which ``joint - p * total`` is within z standard errors of zero."""
    sums, spread = _moments(counts, squares, channel.inverse, z)
    joint, total = labels.inverse(sums.first.T).T, labels.inverse(sums.rows.T).T
    # The variance of joint - p * total is of_joint - 2 p shared + p^2 of_total.
    of_total, shared, of_joint = (labels.inverse.squared()(part.T).T for part in spread)
    if labels.audit is not None:
        gain = _audit_gain(labels)
        of_joint = of_joint + gain @ joint**2
        shared = shared + gain @ (joint * total)
        of_total = of_total + gain @ total**2
    of_joint = of_joint + total**2 * audit_variance(channel, joint / np.where(total > 0, total, 1))
    # The limits are the roots of a p^2 - 2 b p + c.
    a = total**2 - z**2 * of_total
    b = joint * total - z**2 * shared
    c = joint**2 - z**2 * of_joint
    bounded = (a > 0) & (total > 0)
    a = np.where(bounded, a, 1)
    lower, upper = _normal_limits(b / a, (b**2 - a * c) / a**2, z=1)
    return np.where(bounded, lower, 0), np.where(bounded, upper, 1)


def _normal_limits(centre: Table, variance: Table, z: float) -> Limits:
    """A centre outside [0, 1] moves to the edge first, so the interval never collapses."""
    centre, radius = np.clip(centre, 0, 1), z * np.sqrt(np.maximum(variance, 0))
    return np.maximum(centre - radius, 0), np.minimum(centre + radius, 1)


def _audit_gain(channel: Channel) -> Table:
    """``gain[x, y]``: the variance that auditing value y adds to x, per squared share of y."""
    assert channel.audit is not None
    shares, cases = audit_shares(channel.audit)
    return ((channel.inverse.squared()(shares) - channel.inverse(shares) ** 2) / cases[:, None]).T
