"""Columns that a function takes side by side, whose rows pair by position."""

import numpy as np
import pandas as pd

from leeway.data.codes import as_numbers
from leeway.data.rows import read_column
from leeway.data.types import Cells, ColumnLike, Table


def read_columns(**columns: ColumnLike | None) -> dict[str, Cells]:
    """Read those that are given. Series must have the same index."""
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
