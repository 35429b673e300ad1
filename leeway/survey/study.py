"""A study's columns, counted against one another."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np
import pandas as pd
from scipy import sparse

from leeway.data.codes import Coded, combine
from leeway.data.columns import read_columns
from leeway.data.counts import POWERS, Column, check_size, cross
from leeway.data.rows import read_rows
from leeway.data.types import Codes, ColumnLike, Value
from leeway.solvers.draws import ROWS, Sums
from leeway.solvers.intervals import z_score
from leeway.survey.sampling import NO_ROWS, Sampling

Arguments = Mapping[str, ColumnLike | None]


class Study:
    """Each combination of values that some row holds, with its `Sums`.

    ``columns`` go by their arguments' names, and have an entry for each combination. Its ``sizes``
    count the rows and the people, so that a value with a count of zero is still a value.
    """

    def __init__(self, columns: Arguments, design: Arguments, level: float) -> None:
        z_score(level)  # refuses an impossible level
        cells = read_columns(**columns, **design)
        given = {name: Column.of(name, cells[name]) for name in columns if name in cells}
        coded = [column.coded for column in given.values()]
        size, shape = len(coded[0].codes), [len(column.levels) for column in coded]
        check_size(prod(shape[1:]), shape[:1])
        rows = cross(coded, size)
        occupied, tables = np.nonzero(rows), [rows] * len(POWERS)
        if len(cells) > len(given):
            sampling = Sampling.read(cells, size)
            tables = [cross(coded, size, sampling.counts * sampling.weights**p) for p in POWERS]
        self._sums = np.stack([table[occupied] for table in tables])
        self.sizes = rows[occupied] + self._sums[ROWS]
        self.columns = {
            name: column._replace(coded=Coded(codes, column.coded.levels))
            for (name, column), codes in zip(given.items(), occupied)
        }
        if "strata" in cells or "clusters" in cells:
            check_size(len(self.sizes), [rows.size])
            self._add_design(sampling, combine(coded, slice(None)), level)

    def _add_design(self, sampling: Sampling, keys: Codes, level: float) -> None:
        """Add the sums' principal components, stretched so that normal limits are Student's."""
        _, cell = np.unique(keys, return_inverse=True)  # each row's combination
        groups = self.columns["by"].coded.codes[cell] if "by" in self.columns else 0 * cell
        stretch = sampling.quantiles(level, groups)[groups] / z_score(level)
        marks = sparse.csr_array((np.nan_to_num(stretch), (np.arange(len(cell)), cell)))
        variances, directions = np.linalg.eigh(sampling.covariance(marks))
        self._sums = np.vstack([self._sums, (directions * np.sqrt(variances.clip(0))).T])
        self._sums[:, cell[np.isnan(stretch)]] = 0  # a group within one cluster says nothing

    def sums(self, **axes: Sequence[Value]) -> Sums:
        """Return the table over these columns' values, in units that are each worth one row.

        None is a missing cell, as is every cell of a column that was not given.
        """
        absent = Column(Coded(np.zeros(len(self.sizes), int), [None]))
        places = np.array([self.columns.get(name, absent).codes(axes[name]) for name in axes])
        kept, shape = (places >= 0).all(axis=0), [len(values) for values in axes.values()]
        cell = np.ravel_multi_index(places[:, kept], shape)
        flat = (np.bincount(cell, own[kept], prod(shape)) for own in self._sums)
        weights, squares, rows, *design = (table.reshape(shape) for table in flat)
        if not weights.any():
            raise ValueError(NO_ROWS)
        unit = squares.sum() / weights.sum()
        return np.stack([weights / unit, squares / unit**2, rows, *np.divide(design, unit)])


def combinations(table: object) -> tuple[ColumnLike, list[Value]]:
    """Return each row's combination of values, as a column of tuples; and the columns' names."""
    header, arrays, _ = read_rows(table)
    columns = list(map(Column.of, header.names, arrays))
    values = [pd.Index(column.tally().values, dtype=object) for column in columns]
    rows = pd.MultiIndex(values, [c.codes(list(own)) for c, own in zip(columns, values)])
    groups = pd.MultiIndex(values, np.unique(rows.dropna().codes, axis=1))
    cells = pd.Categorical.from_codes(groups.get_indexer(rows), groups.to_flat_index())
    return pd.Series(cells, table.index) if isinstance(table, pd.DataFrame) else cells, header.names
