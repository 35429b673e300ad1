"""Columns that a function takes side by side: pairing their rows, and coding their values."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from leeway.data.codes import as_numbers, factorize
from leeway.data.rows import read_column
from leeway.data.types import Cells, Codes, ColumnLike, Table
from leeway.data.values import check_types, sort_classes


def read_columns(**columns: ColumnLike | None) -> dict[str, Cells]:
    """Read those that are given. Rows pair by position, so Series must have the same index."""
    first = next(iter(columns))
    if columns[first] is None:
        raise ValueError(f"{first} must hold one entry per row, but is None.")
    cells = {name: read_column(c, name) for name, c in columns.items() if c is not None}
    indexes = {name: c.index for name, c in columns.items() if isinstance(c, pd.Series)}
    for name, index in indexes.items():
        if not index.equals(indexes[leader := next(iter(indexes))]):
            raise ValueError(
                f"The indexes of {leader} and {name} differ. Take both from one DataFrame, or "
                f"match them by label with {name}.reindex({leader}.index). If they do pair by "
                "position, pass each with .to_numpy()."
            )
    for name, column in cells.items():
        if len(column) != len(cells[first]):
            raise ValueError(
                f"The lengths differ: {first} has {len(cells[first]):,} rows and {name} has "
                f"{len(column):,}."
            )
    if not len(cells[first]):
        raise ValueError(f"{first} is empty: it has no rows.")
    return cells


def read_amounts(cells: Cells, name: str) -> Table:
    """Return a column of numbers from 0 up."""
    amounts = as_numbers(cells, name)
    if not (amounts.min() >= 0 and amounts.max() < np.inf):
        raise ValueError(f"{name} holds negative, missing or infinite numbers.")
    return amounts


def read_counts(cells: Cells) -> Table:
    """Return a column that says how many times each row occurred."""
    counts = read_amounts(cells, "counts")
    whole = np.rint(counts)
    if np.abs(counts - whole).max() > 1e-6:
        raise ValueError(
            "counts says how many times each row occurred, so it must hold whole numbers. Pass "
            "sampling weights as weights=; shares need multiplying by the number of people."
        )
    return whole


class Column(NamedTuple):
    """Row ``i`` holds ``values[codes[i]]``, or is missing if its code is -1."""

    codes: Codes
    values: pd.Index

    @classmethod
    def of(cls, name: Hashable, cells: Cells) -> "Column":
        """Code a column over the values that it holds, sorted as scikit-learn sorts classes."""
        coded = factorize(cells, name)
        levels = coded.look_up(np.arange(len(coded.levels)))
        used = np.flatnonzero(np.bincount(levels))
        index = {coded.levels[k]: k for k in used.tolist() if coded.levels[k] is not None}
        check_types(index)
        values = sort_classes(index)
        positions = np.full(len(coded.levels), -1)
        positions[[index[value] for value in values]] = np.arange(len(values))
        return cls(positions[levels], pd.Index(values, tupleize_cols=False))

    def joined(self, more: pd.Series | pd.Index) -> "Column":
        """Add rows, which may bring new values."""
        both = Column.of(more.name, np.append(self.values.astype(object), more.astype(object)))
        own = np.append(both.codes[: len(self.values)], -1)[self.codes]
        return Column(np.append(own, both.codes[len(self.values) :]), both.values)
