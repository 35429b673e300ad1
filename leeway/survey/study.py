"""A study's columns, counted against one another."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np
import pandas as pd
from scipy import sparse

from leeway.data.codes import combine
from leeway.data.columns import read_columns
from leeway.data.counts import Column, check_size, cross
from leeway.data.rows import read_rows
from leeway.data.tally import Tally
from leeway.data.types import ColumnLike, Table, Value
from leeway.solvers.draws import Sums
from leeway.solvers.intervals import z_score
from leeway.survey.sampling import Sampling


class Study:
    """The counts of every combination of values. Columns go by their arguments' names."""

    def __init__(
        self,
        columns: Mapping[str, ColumnLike | None],
        design: Mapping[str, ColumnLike | None],
        level: float,
    ) -> None:
        z_score(level)
        cells = read_columns(**columns, **design)
        self._columns = {name: Column.of(name, cells[name]) for name in columns if name in cells}
        coded = [column.coded for column in self._columns.values()]
        size, sizes = len(coded[0].codes), [len(column.levels) for column in coded]
        check_size(prod(sizes[1:]), sizes[:1])
        self._listed = cross(coded, size)
        self._sums = np.stack([self._listed] * 3)
        if len(cells) > len(coded):
            sampling = Sampling.read(cells, size)
            weights, counts = sampling.weights, sampling.counts
            sums = [cross(coded, size, counts * weights**power) for power in (1, 2, 0)]
            self._sums = np.stack(sums)
            if "strata" in cells or "clusters" in cells:
                self._add_design(sampling, level)

    def _add_design(self, sampling: Sampling, level: float) -> None:
        """Add the ways in which the counts vary, stretched so that normal limits are Student's."""
        cell = combine([column.coded for column in self._columns.values()], slice(None))
        by = self._columns.get("by")
        groups = np.zeros(len(cell), int) if by is None else combine([by.coded], slice(None))
        stretch = sampling.quantiles(level, groups.astype(int))[groups] / z_score(level)
        used, place = np.unique(cell, return_inverse=True)
        check_size(len(used), [self._listed.size])
        marks = sparse.csr_array((np.nan_to_num(stretch), (np.arange(len(cell)), place)))
        variances, directions = np.linalg.eigh(sampling.covariance(marks))
        ways = np.zeros((len(used), self._listed.size))
        ways[:, used] = (directions * np.sqrt(variances.clip(0))).T
        sums = np.vstack([self._sums.reshape(3, -1), ways])
        sums[:, cell[np.isnan(stretch)]] = 0  # a group within one cluster says nothing
        self._sums = sums.reshape(-1, *self._listed.shape)

    def tally(self, name: str) -> Tally | None:
        """Return a column's values, even those with a count of zero; None if it was not given."""
        if name not in self._columns:
            return None
        others = [axis for axis, other in enumerate(self._columns) if other != name]
        return self._columns[name].tally((self._listed + self._sums[2]).sum(tuple(others))[None])

    def sums(self, **axes: Sequence[Value]) -> Sums:
        """Return the table over these columns' values, in units that are each worth one row.

        None is a missing cell, as is every cell of a column that was not given.
        """
        names = list(self._columns) + [name for name in axes if name not in self._columns]
        table = np.expand_dims(self._sums, tuple(range(self._sums.ndim, len(names) + 1)))
        table = table.transpose(0, *(names.index(name) + 1 for name in axes))
        for axis, (name, values) in enumerate(axes.items(), 1):
            places = self._columns[name].places(values) if name in self._columns else [-2]
            table = _gather(table, axis, places, len(values))
        if not table[0].any():
            raise ValueError("No row is left: each has a missing cell, or a count or weight of 0.")
        unit = table[1].sum() / table[0].sum()
        return np.stack([table[0] / unit, table[1] / unit**2, table[2], *table[3:] / unit])


def _gather(table: Table, axis: int, places: Sequence[int] | np.ndarray, size: int) -> Table:
    """Add an axis's entries into their places, leaving out those whose place is -1."""
    table = table.swapaxes(0, axis)
    gathered = np.zeros((size + 1, *table.shape[1:]))
    np.add.at(gathered, places, table)
    return gathered[:-1].swapaxes(0, axis)


def combinations(table: object) -> tuple[ColumnLike, list[Value]]:
    """Return each row's combination of values, as a column of tuples; and the columns' names."""
    rows = read_rows(table)
    columns = [Column.of(name, cells) for name, cells in zip(rows.header.names, rows.arrays)]
    levels = [pd.Index(column.tally().values, dtype=object) for column in columns]
    codes = np.array([column.codes(list(own)) for column, own in zip(columns, levels)])
    complete = codes.min(axis=0) >= 0
    distinct, found = np.unique(codes[:, complete], axis=1, return_inverse=True)
    groups = np.full(rows.size, -1)
    groups[complete] = found.ravel()
    tuples = pd.MultiIndex(levels, distinct).to_flat_index()
    index = table.index if isinstance(table, pd.DataFrame) else None
    cells = pd.Categorical.from_codes(groups, tuples)
    return cells if index is None else pd.Series(cells, index), rows.header.names
