"""Many columns side by side: where each lies, and all their channels as one map."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from leeway.channel import Channel, are_clean
from leeway.data.types import Codes, Table

MOST_DENSE_ENTRIES = 1 << 16
"""A block-diagonal matrix of up to this many entries is quicker dense than sparse."""


class Segments:
    """Which stretch of the last axis belongs to which column."""

    def __init__(self, sizes: Sequence[int] | Codes) -> None:
        self.sizes = np.array(sizes, np.intp)
        self.starts = self.sizes.cumsum() - self.sizes
        self._pairs = len(self.sizes) > 100 and bool((self.sizes == 2).all())

    def sum(self, array: Table) -> Table:
        return self._reduce(np.add, array)

    def min(self, array: Table) -> Table:
        return self._reduce(np.minimum, array)

    def _reduce(self, operation: np.ufunc, array: Table) -> Table:
        if self._pairs:  # far quicker than reducing many short stretches
            return operation(array[..., ::2], array[..., 1::2])
        return operation.reduceat(array, self.starts, axis=-1)

    def spread(self, array: np.ndarray) -> np.ndarray:
        """Repeat each column's entry over its values."""
        return array.repeat(self.sizes, axis=-1)

    def normalize(self, array: Table) -> Table:
        """Make each column's stretch sum to one; a stretch of zeros becomes uniform."""
        totals = self.sum(array)
        if totals.all():
            return array / self.spread(totals)
        return self.normalize(array + self.spread(totals == 0))

    def split(self, array: Table) -> list[Table]:
        stops = (self.starts + self.sizes).tolist()
        return [array[..., a:b] for a, b in zip(self.starts.tolist(), stops, strict=True)]


@dataclass(frozen=True, eq=False)
class Tables:
    """A table for each column, side by side in one ``array`` of shape (n_classes, all values)."""

    array: Table
    segments: Segments

    @classmethod
    def of(cls, tables: "Sequence[Table] | Tables") -> "Tables":
        if isinstance(tables, Tables):
            return tables
        array = np.concatenate(tables, axis=1) if len(tables) else np.zeros((0, 0))
        return cls(array, Segments([table.shape[1] for table in tables]))

    def __len__(self) -> int:
        return len(self.segments.sizes)

    def __iter__(self) -> Iterator[Table]:
        return iter(self.segments.split(self.array))

    def __getitem__(self, position: int) -> Table:
        start = self.segments.starts[position]
        return self.array[:, start : start + self.segments.sizes[position]]

    def padded(self) -> "Tables":
        """Give each column that has no values one, which no row holds."""
        sizes, starts = self.segments.sizes, self.segments.starts
        if sizes.all():
            return self
        return Tables(np.insert(self.array, starts[sizes == 0], 0, axis=1), Segments(sizes.clip(1)))


class Blocks:
    """Many channels as one block-diagonal map, valid on tables whose rows sum to one.

    Column ``j`` has the channel ``kinds[which[j]]``.
    """

    def __init__(self, kinds: Sequence[Channel], which: Codes) -> None:
        self.rows = Segments(np.array([len(kind.floor) for kind in kinds])[which])
        if len(kinds) == 1:
            self.floor = np.tile(kinds[0].floor, len(which))
        else:
            self.floor = np.concatenate([kinds[k].floor for k in which.tolist()])
        self.is_diagonal = not any(kind.is_dense for kind in kinds)
        if self.is_diagonal:
            self.core = self.rows.spread(np.array([kind.core for kind in kinds])[which])
        elif len(kinds) == 1 and len(self.floor) ** 2 > MOST_DENSE_ENTRIES:
            self.core = sparse.kron(sparse.eye_array(len(which)), kinds[0].core, format="csr")
        else:
            self.core = _along_diagonal([kinds[k] for k in which.tolist()])

    @cached_property
    def _squared(self) -> Table:
        return self.core * self.core

    def linear(self, table: Table, squared: bool = False, adjoint: bool = False) -> Table:
        """Apply the cores alone, or their entrywise squares, or the transposes of either."""
        core = self._squared if squared else self.core
        if self.is_diagonal:
            return table * core
        return ((core.T if adjoint else core) @ table.T).T

    def __call__(self, table: Table) -> Table:
        return self.linear(table) + self.floor


def _along_diagonal(channels: Sequence[Channel]) -> Table:
    rows, columns = sum(len(c.floor) for c in channels), sum(c.size for c in channels)
    if rows * columns > MOST_DENSE_ENTRIES:
        cores = [
            c.core if c.is_dense else sparse.eye_array(c.size) * c.core.item() for c in channels
        ]
        return sparse.csr_array(sparse.block_diag(list(map(sparse.coo_array, cores))))
    return block_diag(*(c.core if c.is_dense else c.core * np.eye(c.size) for c in channels))


class Columns:
    """The noise in every column: all of a problem that does not depend on its counts.

    Thousands of columns may share a few channels, so the work is done once for each kind.
    """

    def __init__(self, channels: Sequence[Channel]) -> None:
        self.channels, self._kinds = channels, list(dict.fromkeys(channels))
        numbers = {kind: number for number, kind in enumerate(self._kinds)}
        self._which = np.fromiter(map(numbers.__getitem__, channels), np.intp, len(channels))
        self.blocks = Blocks(self._kinds, self._which)
        self.true = Segments(np.array([kind.size for kind in self._kinds])[self._which])
        self.recorded = self.blocks.rows
        self.is_clean = are_clean(self._kinds)

    @cached_property
    def inverse(self) -> Blocks:
        return Blocks([kind.inverse for kind in self._kinds], self._which)

    @cached_property
    def signal(self) -> Table:
        return np.array([kind.signal for kind in self._kinds])[self._which]

    @cached_property
    def audit_error(self) -> Table:
        """For an estimated matrix, one over the fewest cases behind a column of it; else zero."""
        cases = [np.inf if k.audit is None else k.audit.sum(axis=0).min() for k in self._kinds]
        return 1 / np.array(cases)[self._which]
