"""Any table to one array for each column."""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from leeway.data.codes import BLOCK, as_numbers, blocks
from leeway.data.types import Cells, ColumnLike, Table
from leeway.data.values import in_order
from leeway.errors import listing, warn

LEAST_WEIGHT, MOST_WEIGHT = 1e-100, 1e100
"""Beyond these, the squares of weights would be lost."""


class Header(NamedTuple):
    """A table's column names. If it has none, they are its positions."""

    names: list[Hashable]
    named: bool
    sparse: bool = False


class Rows(NamedTuple):
    """A table as one array for each column."""

    header: Header
    arrays: list[Cells]
    size: int

    def like(self, training: Header, owner: str) -> "Rows":
        """Line the columns up with those of training: by name if both have names."""
        arrays = self.arrays
        if self.header.named and training.named and self.header.names != training.names:
            if odd := set(self.header.names) ^ set(training.names):
                raise ValueError(
                    f"X and the training rows differ in the columns {listing(sorted(odd, key=str))}"
                    f". Training had {listing(training.names, 30)}."
                )
            by_name = dict(zip(self.header.names, arrays, strict=True))
            arrays = [by_name[name] for name in training.names]
        if len(arrays) != len(training.names):
            raise ValueError(
                f"X has {len(arrays)} features, but {owner} is expecting "
                f"{len(training.names)} features as input."
            )
        return Rows(training, arrays, self.size)


def read_rows(X: object) -> Rows:
    """Split a `TableLike` into columns."""
    if hasattr(X, "toarray"):
        raise TypeError("X is sparse, which only LeewayClassifier takes. Pass X.toarray().")
    table = _in_memory(X)
    if isinstance(table, pd.DataFrame | nw.DataFrame):
        check_shape(table.shape)
        names = list(table.columns)
        if repeated := [name for name, times in Counter(names).items() if times > 1]:
            raise ValueError(f"X repeats the column {listing(repeated)}.")
        if isinstance(table, pd.DataFrame):
            arrays = [_unwrap(cells) for _, cells in table.items()]
        else:
            arrays = [_convert(cells) for cells in table.iter_columns()]
        return Rows(Header(names, True), arrays, len(table))
    array = _as_array(table)
    check_shape(array.shape)
    return Rows(Header(list(range(array.shape[1])), False), list(_transpose(array)), len(array))


def read_column(cells: object, name: str) -> Cells:
    """Return a `ColumnLike` as a flat array. ``name`` is the argument's, for messages."""
    column = _in_memory(cells)
    if isinstance(column, nw.Series):
        return _convert(column)
    if isinstance(column, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return _unwrap(pd.Series(column, copy=False))
    if not isinstance(column, pd.DataFrame | nw.DataFrame):
        column = _as_array(column)
    if column.shape[1:] == (1,):
        message = f"A column-vector {name} was passed when a 1d array was expected."
        warn(message, DataConversionWarning)
        return read_rows(cells).arrays[0]
    if len(column.shape) != 1:
        raise ValueError(f"{name} must hold one entry per row, but has shape {column.shape}.")
    return np.asarray(column)


def read_labels(y: ColumnLike | None, size: int) -> Cells:
    """Return one label per row."""
    if y is None:
        raise ValueError("This classifier requires y to be passed, but the target y is None.")
    first = next(iter(y), None) if isinstance(y, list | pd.Series) else None
    width = len(first) if isinstance(first, list) else 1
    if isinstance(first, set) or width > 1 or getattr(y, "shape", ())[1:] > (1,):
        raise ValueError(
            "y must hold one label per row. For several, give each label a column of its own, and "
            "wrap the classifier in sklearn.multioutput.MultiOutputClassifier."
        )
    labels = read_column(y, "y")
    if len(labels) != size:
        raise ValueError(f"The lengths differ: X has {size:,} rows and y has {len(labels):,}.")
    return labels


def read_weights(sample_weight: ColumnLike | None, size: int) -> Table | None:
    """Return one weight per row, if there are any."""
    if sample_weight is None:
        return None
    given = np.full(size, sample_weight) if np.isscalar(sample_weight) else sample_weight
    cells = read_column(given, "sample_weight")
    if len(cells) != size:
        raise ValueError(f"sample_weight has shape {cells.shape}, but X has {size:,} rows.")
    weights = read_amounts(cells, "sample_weight")
    return np.where(weights < LEAST_WEIGHT, 0, weights)


def read_amounts(cells: Cells, name: str) -> Table:
    """Return a column of numbers from 0 up."""
    amounts = as_numbers(cells, name)
    if not (amounts.min() >= 0 and amounts.max() < MOST_WEIGHT):
        raise ValueError(f"{name} holds negative, missing or infinite numbers.")
    return amounts


def _in_memory(data: object) -> object:
    """Compute what is lazy, and put narwhals around what is neither pandas nor NumPy."""
    if isinstance(data, np.ndarray | list | pd.DataFrame | pd.Series):
        return data
    if hasattr(data, "compute"):
        return data.compute()
    wrapped = nw.from_native(data, pass_through=True, allow_series=True)
    return wrapped.collect() if isinstance(wrapped, nw.LazyFrame) else wrapped


def _convert(cells: nw.Series) -> Cells:
    array = _unwrap(cells.to_frame().to_pandas().iloc[:, 0])  # as a frame, Arrow keeps its types
    if isinstance(array, pd.Categorical) and not array.ordered:
        return pd.Categorical(array, in_order(array.categories.tolist()))  # not as they first came
    return array


def _unwrap(cells: pd.Series) -> Cells:
    """The array behind a Series: NumPy's where it has one, else pandas' own."""
    array = cells.array
    if isinstance(array, pd.arrays.NumpyExtensionArray):
        return np.asarray(array)
    return cells.to_numpy(float, na_value=np.nan) if cells.dtype.kind == "f" else array


def _as_array(data: object) -> np.ndarray:
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    array = np.asarray(data)
    if array.dtype.kind == "U" and not isinstance(data, np.ndarray):
        return np.asarray(data, dtype=object)  # NumPy would turn numbers and NaN into text
    return array


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse anything but a table with rows and columns."""
    if len(shape) != 2:
        raise ValueError(
            f"X must be a table of rows by columns, but has shape {shape}. Reshape your data: "
            "X.reshape(-1, 1) makes one column, and X.reshape(1, -1) one row."
        )
    if 0 in shape:
        lacking = "row(s)" if shape[0] == 0 else "feature(s)"
        raise ValueError(
            f"X is empty: it has 0 {lacking} (shape={shape}) while a minimum of 1 is required."
        )


def _transpose(array: np.ndarray) -> np.ndarray:
    """Lay a large table of small codes out by column, in a copy at most a quarter of its size."""
    if array.size >= BLOCK and array.dtype.kind in "iuf":
        for narrow in (np.uint8, np.int16):
            worthwhile = 4 * np.dtype(narrow).itemsize <= array.itemsize
            if worthwhile and (columns := _narrowed(array, narrow)) is not None:
                return columns
    return array.T


def _narrowed(array: np.ndarray, narrow: type[np.integer]) -> np.ndarray | None:
    """Return the transpose as small integers, or None at the first number that is not one."""
    columns, top = np.empty(array.shape[::-1], narrow), np.iinfo(narrow).max
    fit_the_cache, fill_a_cache_line = 2 * BLOCK // array.shape[1], 128  # rows at a time
    for rows in blocks(len(array), max(fit_the_cache, fill_a_cache_line)):
        with np.errstate(invalid="ignore"):
            block = array[rows].astype(narrow)
        # Seeing that no high bit is set is quicker than comparing.
        small = array.dtype.kind != "f" and 0 <= np.bitwise_or.reduce(array[rows], None) <= top
        if not small and (block != array[rows]).any():
            return None
        columns[:, rows] = block.T
    return columns
