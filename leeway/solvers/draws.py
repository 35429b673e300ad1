"""Intervals from redrawn counts, for answers whose standard error would mislead.

Every count, a study's or an audit's, is redrawn from the gamma distribution that it leaves
plausible, and each set of draws is solved as the data were. The limits are the answers' quantiles,
so a ratio, a zero cell or a matrix that may be singular needs no rule of its own. For one clean
share, this gives the mid-P interval. The classifiers need this for audits and sampling weights.

The first axis of an array of draws counts them, and its entry 0 is the data themselves.
"""

import math
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from leeway.channel import Channel, normalize
from leeway.data.types import Table
from leeway.solvers.intervals import include, row_weight

Sums: TypeAlias = Table
"""Tables along a first axis: each cell's sum of `WEIGHTS`, of their `SQUARES`, and its `ROWS`.

In a sample with strata or clusters the `DESIGN` follows: the principal components of the first
table's covariance, each scaled to one standard error.
"""
WEIGHTS, SQUARES, ROWS, DESIGN = 0, 1, 2, slice(3, None)

TAIL_DRAWS = 50  # beyond each limit
MOST_POWER = 17  # no more than two to this power draws, however high the level
SOBOL_CELLS = 64  # so many cells get evenly spread draws, and any others random ones
MOST_CELLS = 2_500  # that are redrawn together
TINY = 1e-12  # of a row: keeps 0 / 0 out of empty cells


class Draws:
    """A source of redrawn counts. They are the same in every run, so the limits are too."""

    def __init__(self, level: float) -> None:
        self._tail = (1 - level) / 2
        self._power = min(math.ceil(math.log2(TAIL_DRAWS / self._tail)), MOST_POWER)
        self._used = 0
        self._loadings: Table | None = None
        self._audits: dict[Channel, Table] = {}

    def cells(self, sums: Sums, extra: float = 1, together: bool = False) -> Table:
        """Redraw a table, each distribution along its last axis gaining an ``extra`` row.

        That row falls in a cell at random (``together``, the same in every distribution). It
        stands for what the sample happened to miss, so that no zero is certain.
        """
        weights, size = sums[WEIGHTS], sums.shape[-1]
        places = self._normal((1,) * (weights.ndim - 1) if together else weights.shape[:-1])
        chosen = np.searchsorted(ndtri(np.arange(1, size) / size), places, "right")
        added = (chosen[..., None] == np.arange(size)) * extra * unseen_weight(sums)
        mean, variance = weights + added + TINY, sums[SQUARES] + added**2
        normal = self._normal(weights.shape)
        if len(components := sums[DESIGN]):
            if self._loadings is None:  # one draw serves every table of the sample
                self._loadings = self._normal((len(components),))
            variance = (components**2).sum(axis=0) + added**2
            deviation = np.tensordot(self._loadings, components, 1) + added * normal
            normal = deviation / np.sqrt(variance + TINY)
        # The cube root of a gamma variable is nearly normal (Wilson and Hilferty).
        spread = np.sqrt(variance) / (3 * mean)
        drawn = mean * np.maximum(1 - spread**2 + spread * normal, 0) ** 3 + TINY
        return np.asfortranarray(np.concatenate([weights[None], drawn]))  # fast sums over cells

    def audit(self, channel: Channel) -> Table:
        """Redraw an audit's ``[observed, true]`` counts, once for all the groups that it serves."""
        if channel.audit is not None and channel not in self._audits:
            self._audits[channel] = self.cells(np.stack([channel.audit.T] * 3)).mT
        return self._audits[channel]

    def matrix(self, channel: Channel) -> Table:
        """Redraw a matrix. One that is known has the data's entry only."""
        if channel.audit is None:
            return channel.matrix[None]
        return normalize(self.audit(channel).mT).mT

    def limits(self, values: Table) -> Table:
        """Return the estimate and its limits. A draw of 0 / 0 counts against both limits."""
        rank, draws = int(self._tail * 2**self._power), values[1:]
        lower = np.sort(np.where(np.isnan(draws), -np.inf, draws), axis=0)[rank]
        upper = np.sort(np.where(np.isnan(draws), np.inf, draws), axis=0)[-1 - rank]
        return np.stack([values[0], *include((lower, upper), values[0])])

    def _normal(self, shape: tuple[int, ...]) -> Table:
        start, size = self._used, math.prod(shape)
        if size > MOST_CELLS:
            raise ValueError(
                f"Groups that are fitted together may have {MOST_CELLS:,} cells, but these have "
                f"{size:,}. Merge small groups or rare values."
            )
        self._used += size
        if self._used <= SOBOL_CELLS:
            scores = _sobol(self._power)[:, start : self._used]
        else:
            scores = np.random.default_rng(start).standard_normal((2**self._power, size))
        return np.asfortranarray(scores.reshape(-1, *shape))


@lru_cache(maxsize=4)
def _sobol(power: int) -> Table:
    return ndtri(qmc.Sobol(SOBOL_CELLS, seed=0).random_base2(power))


def unseen_weight(sums: Sums) -> Table:
    """The weight of one more row in each cell.

    A cell with few rows borrows from heavier neighbours. And the more that weights vary within
    cells, the heavier the rows that a sample tends to miss.
    """
    weights, squares, rows = sums[[WEIGHTS, SQUARES, ROWS]]
    own = row_weight(weights, squares)
    nearby = row_weight(weights.sum(axis=-1, keepdims=True), squares.sum(axis=-1, keepdims=True))
    own = np.where(rows < 1, nearby, own + np.maximum(nearby - own, 0) / (1 + rows))
    effective = (weights / row_weight(weights, squares)).sum()
    return own * (rows.sum() + TINY) / (effective + TINY)
