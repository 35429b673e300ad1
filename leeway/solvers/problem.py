"""The forward model of section 3: true tables in, recorded shares out.

All columns are solved together. Their tables lie side by side in one array, shaped
(n_classes, total number of values). `Problem.observe` runs the model forwards, by Eqs. 34 and 35,
and `Problem.linear` backwards, by Eqs. 5 and 20. Under Model U those two are Eqs. 9 and 24.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leeway.channel import RANK_TOLERANCE, Channel
from leeway.data.types import Mask, Table
from leeway.solvers.columns import Columns


@dataclass(frozen=True)
class Mixing:
    """Eq. 20: how true classes make up each recorded class.

    ``compatibility[observed, true]`` has rows that sum to one. ``answered[true, column]`` is the
    share of a class whose cell is not missing; without it, no cell is.
    """

    compatibility: Table
    answered: Table | None = None

    @cached_property
    def inverse(self) -> Table:
        """Solves Eq. 20, as nearly as a singular matrix allows."""
        return np.asarray(np.linalg.pinv(self.compatibility, rtol=RANK_TOLERANCE), float)

    @cached_property
    def signal(self) -> float:
        """The least share of a difference between occurring classes that survives the mixing."""
        matrix = self.compatibility[:, self.compatibility.any(axis=0)]
        least = np.linalg.svd(matrix / np.linalg.norm(matrix, axis=0), compute_uv=False)[-1]
        return float(least) if least > RANK_TOLERANCE else 0.0


class Problem:
    """Recorded counts, shaped (n_classes, n_recorded_values), and the noise behind them."""

    def __init__(
        self, counts: Table, channels: Sequence[Channel] | Columns, mixing: Mixing | None = None
    ) -> None:
        self.counts, self.mixing = counts, mixing
        self.columns = channels if isinstance(channels, Columns) else Columns(channels)
        self.true, self.recorded = self.columns.true, self.columns.recorded
        self.blocks = self.columns.blocks
        self.totals = self.recorded.sum(counts)
        """Rows behind each recorded class and column."""
        self.is_clean = mixing is None and self.columns.is_clean
        # Missing cells weigh the true classes before they mix, and the mixture after.
        self._before = self._after = np.ones(1)
        if mixing is not None and mixing.answered is not None:
            self._before = self.recorded.spread(np.maximum(mixing.answered, 1e-12))
            self._after = 1 / (mixing.compatibility @ self._before)

    @cached_property
    def present(self) -> Mask:
        """Which recorded shares have any rows behind them."""
        return self.recorded.spread(self.totals > 0)

    @cached_property
    def shares(self) -> Table:
        return self.recorded.normalize(self.counts)

    def pooled(self) -> "Problem":
        """The same columns with all classes merged into one."""
        return Problem(self.counts.sum(axis=0, keepdims=True), self.columns)

    def mix(self, table: Table, squared: bool = False, adjoint: bool = False) -> Table:
        """Apply the mixing of classes, its entrywise square, or the transpose of either."""
        if self.mixing is None:
            return table
        matrix, before, after = self.mixing.compatibility, self._before, self._after
        if squared:
            matrix, before, after = matrix**2, before**2, after**2
        if self.mixing.answered is None:  # the usual case, in the solver's innermost loop
            return (matrix.T if adjoint else matrix) @ table
        if adjoint:
            return before * (matrix.T @ (after * table))
        return after * (matrix @ (before * table))

    def observe(self, conditional: Table) -> Table:
        """Return P(X' | C') from P(X | C), by Eqs. 34 and 35."""
        return self.mix(self.blocks(conditional))

    def differential(self, step: Table) -> Table:
        """Return how the recorded shares change with this step in the true tables."""
        return self.mix(self.blocks.linear(step))

    def adjoint(self, table: Table, squared: bool = False) -> Table:
        """Carry a gradient, or (``squared``) a Hessian's diagonal, back to the true tables."""
        return self.blocks.linear(self.mix(table, squared, adjoint=True), squared, adjoint=True)

    @cached_property
    def signal(self) -> Table:
        """For each column, the least share of a true difference that survives all the noise."""
        signal = self.columns.signal
        return signal if self.mixing is None else signal * self.mixing.signal

    @cached_property
    def class_rows(self) -> Table:
        """The expected rows behind each true class and column."""
        if self.mixing is None:
            return self.totals
        return self.recorded.sum(self.mix(self.counts, adjoint=True))

    @cached_property
    def linear(self) -> Table:
        """The solution of Eqs. 5 and 20, which may lie outside [0, 1].

        Where they have many solutions, this is the one nearest to uniform and to the pooled table.
        """
        shares = self.shares
        if self.mixing is not None:
            pooled = self.recorded.normalize(self.counts.sum(axis=0))
            excess = np.subtract(shares, pooled, out=np.zeros_like(shares), where=self.present)
            shares = pooled + self.mixing.inverse @ (excess / self._after) / self._before
        elif not self.totals.all():
            uniform = self.blocks(1 / self.true.spread(self.true.sizes))
            shares = np.where(self.present, shares, uniform)
        return shares if self.columns.is_clean else self.columns.inverse(shares)

    def feasible(self, conditional: Table) -> Mask:
        """For each column, whether its tables hold probabilities, up to rounding."""
        return self.true.min(conditional.min(axis=0)) >= -1e-10
