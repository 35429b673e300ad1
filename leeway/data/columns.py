"""Columns that a function takes side by side, whose rows pair by position."""

from itertools import product

import numpy as np
import pandas as pd

from leeway.data.rows import read_amounts, read_column
from leeway.data.types import Cells, ColumnLike, Table


def read_columns(**columns: ColumnLike | None) -> dict[str, Cells]:
    """Read those that are given. Series must have the same index."""
    first = next(iter(columns))
    if columns[first] is None:
        raise ValueError(f"{first} must hold one entry per row, but is None.")
    cells = {name: read_column(c, name) for name, c in columns.items() if c is not None}
    series = [(name, c.index) for name, c in columns.items() if isinstance(c, pd.Series)]
    for (one, index), (other, own) in product(series[:1], series[1:]):
        if not own.equals(index):
            raise ValueError(
                f"The indexes of {one} and {other} differ. Take both from one DataFrame, or "
                f"match them by label with {other}.reindex({one}.index). If they do pair by "
                "position, pass each with .to_numpy()."
            )
    if len({len(column) for column in cells.values()}) > 1:
        sizes = " and ".join(f"{name} has {len(column):,} rows" for name, column in cells.items())
        raise ValueError(f"The lengths differ: {sizes}.")
    if not len(cells[first]):
        raise ValueError(f"{first} is empty: it has no rows.")
    return cells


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
