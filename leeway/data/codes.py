"""Columns to small integer codes, and several columns' codes to one number."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from leeway.data.types import Cells, Codes, Mask, Table, Value
from leeway.data.values import is_blank

Entry = TypeVar("Entry", bound=np.generic)

BLOCK = 1 << 16
"""Cells handled at a time, so that the work stays in the processor's cache."""

MOST_MERGED = 16
"""The most columns in one run, whose counts need an array with an axis for each."""


class Coded(NamedTuple):
    """Row ``i`` holds ``levels[codes[i] - low]``; a level of None is a missing cell."""

    codes: Codes
    levels: Sequence[Value]
    low: int = 0

    def look_up(self, entries: NDArray[Entry]) -> NDArray[Entry]:
        """Return each row's entry, given one entry for each level."""
        return entries.take(combine([self], slice(None)))

    def present(self) -> Mask:
        """Mark the rows whose cell is not missing."""
        return self.look_up(np.array([level is not None for level in self.levels]))


def factorize(cells: Cells, name: Hashable) -> Coded:
    """Code one column. Integers in a narrow range are their own codes."""
    if isinstance(cells, pd.Categorical):
        return Coded(cells.codes, _levels(cells.categories), -1)
    if cells.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, but {name!r} holds complex numbers.")
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind == "b":
            return Coded(cells.view(np.uint8), [False, True])
        if cells.dtype.kind in "iu":
            low, high = int(cells.min()), int(cells.max())
            if high - low < min(len(cells) + 256, BLOCK):
                return Coded(cells, range(low, high + 1), low)
        if cells.dtype.kind == "O" and len(cells) > BLOCK and _shares_objects(cells):
            return _factorize_by_identity(cells, name)
    return _factorize_by_value(cells, name)


def as_numbers(cells: Cells, name: Hashable) -> Table:
    """Return a column as floats, with NaN for a missing cell."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "fiub":
        return np.ascontiguousarray(cells, float)
    coded = factorize(cells, name)
    try:
        return coded.look_up(np.array(coded.levels, float))
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {name!r} must hold numbers: {error}.") from None


def _factorize_by_value(cells: Cells, name: Hashable) -> Coded:
    try:
        codes, distinct = pd.factorize(cells, size_hint=1024)
    except TypeError as error:
        message = f"Every cell of the argument must be a string or a number, but {name!r} has an"
        raise TypeError(f"{message} {error}.") from None
    levels = _levels(pd.Series(distinct, dtype=distinct.dtype))
    return Coded(codes.astype(np.min_scalar_type(-len(levels))), levels, -1)


def _levels(distinct: pd.Series | pd.Index) -> list[Value]:
    """List the levels for the codes from -1 up."""
    if distinct.dtype.kind in "iuf":
        return [None, *distinct.tolist()]
    return [None, *(None if is_blank(value) else value for value in distinct.tolist())]


def _shares_objects(cells: NDArray[np.object_]) -> bool:
    """Whether a thousand of the cells are mostly the same few Python objects."""
    sample = cells[:: len(cells) // 1000]
    return 2 * len(set(map(id, sample))) < len(sample)


def _factorize_by_identity(cells: NDArray[np.object_], name: Hashable) -> Coded:
    """Group cells by address, which is far cheaper than hashing strings, then by value."""
    codes, addresses = pd.factorize(np.frombuffer(cells.tobytes(), np.intp), size_hint=1024)
    example = np.empty(len(addresses), np.intp)
    example[codes] = np.arange(len(codes))
    distinct = _factorize_by_value(cells[example], name)
    return distinct._replace(codes=distinct.codes.take(codes))


def blocks(size: int, step: int = BLOCK) -> Iterator[slice]:
    """Cut ``size`` rows into consecutive slices."""
    return (slice(start, start + step) for start in range(0, size, step))


def group(columns: Sequence[Coded], most: int) -> Iterator[range]:
    """Split columns into runs with at most ``most`` combinations of levels, or one column."""
    start, size = 0, 1
    for position, column in enumerate(columns):
        size *= len(column.levels)
        if position > start and (size > most or position - start == MOST_MERGED):
            yield range(start, position)
            start, size = position, len(column.levels)
    if columns:
        yield range(start, len(columns))


def combine(columns: Sequence[Coded], rows: slice) -> Codes:
    """Number each row's combination of levels, with the last column running fastest."""
    size, offset = 1, 0
    for column in columns:
        size, offset = size * len(column.levels), offset * len(column.levels) + column.low
    # Unsigned arithmetic wraps around, so the offsets can all come off at the end.
    dtype, modulus = (np.uint16, 1 << 16) if size < 1 << 16 else (np.uint32, 1 << 32)
    key: Codes = columns[0].codes[rows].astype(dtype)
    for column in columns[1:]:
        key *= len(column.levels)
        np.add(key, column.codes[rows], out=key, dtype=dtype, casting="unsafe")
    key -= offset % modulus
    return key
