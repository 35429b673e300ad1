"""How many rows does a given precision take? The first open problem of section 5."""

import math
from collections.abc import Hashable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from leeway.channel import Channel
from leeway.data.types import Table, Value, Values
from leeway.errors import listing
from leeway.noise.declared import NoiseLike, as_model
from leeway.noise.models import listed
from leeway.solvers.intervals import audit_variance, z_score

Distribution: TypeAlias = ArrayLike | Mapping[Value, float] | pd.Series
"""A distribution, in the order of the values or labelled with them."""


def variance(
    noise: NoiseLike, conditional: Distribution, rows: float = 1, column: Hashable = None
) -> Table:
    """Return the variance of each probability that Eq. 5 recovers for one class.

    Parameters
    ----------
    noise : noise model or float
        The noise in the column.
    conditional : array-like of shape (n_values,), or Series labelled with the values
        The class's true P(X | C).
    rows : float
        The rows in the class.
    column : hashable, optional
        The column's name, on which `leeway.noise.Random` noise depends.

    Returns
    -------
    ndarray of shape (n_values,)
        Infinite for a value that a singular matrix hides.

    Examples
    --------
    Flipping a quarter of the answers makes the variance four times as large:

    >>> from leeway.planning import variance
    >>> variance(0, [0.5, 0.5]).tolist(), variance(0.25, [0.5, 0.5]).tolist()
    ([0.25, 0.25], [1.0, 1.0])
    """
    if not rows > 0:
        raise ValueError(f"rows must be above 0, got {rows!r}.")
    if isinstance(conditional, Mapping | pd.Series):
        values = list(conditional.keys())
    else:
        values = listed(np.size(conditional))
    truth = _distribution(conditional, values)
    channel = as_model(noise, "noise").channel(values, column)
    return np.where(channel.identified, _per_row(channel, truth) / rows, np.inf)


def rows_needed(
    noise: NoiseLike,
    values: Values,
    class_share: float = 1.0,
    precision: float = 0.05,
    confidence: float = 0.95,
    conditional: Distribution | None = None,
    column: Hashable = None,
) -> int | float:
    """Return the rows to collect so that each P(value | class) is known to within ``precision``.

    The answer rests on the normal approximation, so it is rough below a few dozen rows in the
    class. It is ``math.inf`` if no number of rows will do: the matrix is singular, or comes from
    an audit whose own error already exceeds ``precision``.

    Parameters
    ----------
    noise : noise model or float
        The noise in the column.
    values : int or iterable
        The column's values, or their number.
    class_share : float
        The share of the rows that are in the class of interest, usually the rarest.
    precision : float
        The largest acceptable error in one probability.
    confidence : float
        The chance, for each probability on its own, of an error within ``precision``.
    conditional : array-like of shape (n_values,), optional
        A guess at the true probabilities; a Series is matched by name. Without it, the plan is
        for the worst case.
    column : hashable, optional
        The column's name, on which `leeway.noise.Random` noise depends.

    Examples
    --------
    >>> from leeway.planning import rows_needed
    >>> rows_needed(0, values=2), rows_needed(0.25, values=2), rows_needed(0.5, values=2)
    (385, 1537, inf)
    """
    for name, value in [("class_share", class_share), ("precision", precision)]:
        if not 0 < value <= 1:
            raise ValueError(f"{name} must be above 0 and at most 1, got {value!r}.")
    values = listed(values)
    z, channel = z_score(confidence), as_model(noise, "noise").channel(values, column)
    if channel.size < 2:
        raise ValueError(f"A column needs at least two values, got {channel.size}.")
    truths = _worst_cases(channel) if conditional is None else _distribution(conditional, values)
    allowed = (precision / z) ** 2 - audit_variance(channel, truths)
    if channel.signal == 0 or np.min(allowed) <= 0:
        return math.inf
    return max(math.ceil(np.max(_per_row(channel, truths) / allowed) / class_share), 1)


def _per_row(channel: Channel, truth: Table) -> Table:
    """The variance of Eq. 5's solution from a single row."""
    return np.maximum(channel.inverse.squared()(channel(truth)) - truth**2, 0)


def _worst_cases(channel: Channel) -> Table:
    """For each value, the truth that makes it hardest to estimate.

    The variance is linear in the other values' probabilities, so they all go to one rival, and
    what is left is a parabola. In a symmetric matrix the first two values stand for all.
    """
    certain = np.eye(channel.size if channel.is_dense else 2, channel.size)
    squares = channel.inverse.squared()(channel(certain)).T[: len(certain)]  # [value, true value]
    others = np.where(np.eye(len(certain)), -np.inf, squares)
    own = np.clip((squares.diagonal() - others.max(axis=1)) / 2, 0, 1)[:, None]
    return own * certain + (1 - own) * certain[others.argmax(axis=1)]


def _distribution(conditional: Distribution, values: list[Value]) -> Table:
    if isinstance(conditional, Mapping | pd.Series):
        if set(conditional.keys()) != set(values):
            raise ValueError(f"conditional must be labelled with the values {listing(values)}.")
        conditional = [conditional[value] for value in values]
    truth = np.asarray(conditional, float)
    if truth.shape != (len(values),) or not (truth.min() >= 0 and abs(truth.sum() - 1) < 1e-6):
        raise ValueError(f"conditional must be {len(values)} probabilities that sum to one.")
    return truth
