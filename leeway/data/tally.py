"""One column's counts by class, and how two batches' add up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leeway.data import binning
from leeway.data.types import Table, Value
from leeway.data.values import are_numbers, in_order


@dataclass(frozen=True)
class Tally:
    """One column's counts, shaped (n_classes, n_values), without its missing cells.

    ``declared`` values are a categorical's, used or not. If ``dropped`` is above zero, the
    values are the cells of a grid of that coarseness.
    """

    values: list[Value]
    table: Table
    declared: bool = False
    dropped: int = 0

    def on(self, values: Sequence[Value]) -> Table:
        """Return the table over ``values``, which must include this tally's."""
        if values == self.values:
            return self.table
        index = {value: position for position, value in enumerate(values)}
        table = np.zeros((len(self.table), len(values)))
        table[:, [index[value] for value in self.values]] = self.table
        return table

    def used(self) -> "Tally":
        """Leave out the values that no row holds."""
        kept = np.flatnonzero(self.table.any(axis=0)).tolist()
        return Tally([self.values[position] for position in kept], self.table[:, kept])

    def __add__(self, other: "Tally") -> "Tally":
        values = list(dict.fromkeys(self.values + other.values))
        # A categorical that lists all the values gives them their order.
        complete = [t.values for t in (self, other) if t.declared and len(t.values) == len(values)]
        values = complete[0] if complete else in_order(values)
        declared = self.declared or other.declared
        total = Tally(values, self.on(values) + other.on(values), declared)
        if declared or not are_numbers(values):
            return total
        return total._on_grid(max(self.dropped, other.dropped))

    def _on_grid(self, dropped: int) -> "Tally":
        """Pool numbers into the cells of the grid for measurements, if there are too many."""
        numbers = np.array(self.values, float)
        cells, dropped = binning.grid(numbers, dropped)
        if not dropped:
            return self
        table = np.add.reduceat(self.table, np.searchsorted(numbers, cells), axis=1)
        return Tally(cells.tolist(), table, dropped=dropped)
