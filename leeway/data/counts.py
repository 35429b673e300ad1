"""Rows to count tables. Rows are read once; counts add up across batches and machines."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from leeway.data import binning
from leeway.data.codes import BLOCK, Coded, as_numbers, blocks, combine, factorize, group
from leeway.data.rows import Header, Rows
from leeway.data.tally import Tally
from leeway.data.types import Cells, Codes, Mask, Table, Value, Weighting
from leeway.data.values import MAX_VALUES, are_numbers, in_order
from leeway.errors import listing

MAX_CELLS = 8_000_000
"""The most cells in all the count tables together: classes times values."""

POWERS = (1, 2, 0)
"""Intervals need each cell's sum of weights, of their squares, and of its rows."""

MOST_COUNT = 10
"""Whole weights that average more than this could be counts or survey weights."""


@dataclass(frozen=True)
class Counts:
    """All that naive Bayes needs of a data set. Table rows follow ``labels.values``.

    With weights, ``powers`` holds the same sums of their other `POWERS`, and ``whole`` says whether
    every weight was a whole number.
    """

    header: Header
    labels: Tally
    columns: list[Tally]
    unlabelled: float = 0.0
    powers: dict[int, "Counts"] = field(default_factory=dict)
    whole: bool = True

    @classmethod
    def of(cls, add_up: Callable[[Table | None], "Counts"], weights: Table | None) -> "Counts":
        """Apply a way of counting to each power of the weights."""
        if weights is None:
            return add_up(None)
        powers = {2: add_up(weights**2), 0: add_up(np.sign(weights))}
        return replace(add_up(weights), powers=powers, whole=not (weights % 1).any())

    @property
    def totals(self) -> Table:
        """The weight of each class."""
        return self.labels.table[0]

    def power(self, power: int) -> "Counts":
        """Return the sums of this power of the weights. Without weights, all are the same."""
        return self.powers.get(power, self)

    def for_classes(self, classes: list[Value]) -> "Counts":
        """Reorder the classes, adding empty ones."""
        if classes == self.labels.values:
            return self
        columns = [
            replace(tally, table=Tally(self.labels.values, tally.table.T).on(classes).T)
            for tally in self.columns
        ]
        labels = replace(self.labels, values=classes, table=self.labels.on(classes))
        powers = {power: sums.for_classes(classes) for power, sums in self.powers.items()}
        return replace(self, labels=labels, columns=columns, powers=powers)

    def __add__(self, other: "Counts") -> "Counts":
        labels = self.labels + other.labels
        mine, theirs = self.for_classes(labels.values), other.for_classes(labels.values)
        columns = [a + b for a, b in zip(mine.columns, theirs.columns, strict=True)]
        powers = {p: self.power(p) + other.power(p) for p in self.powers | other.powers}
        unlabelled, whole = self.unlabelled + other.unlabelled, self.whole and other.whole
        return Counts(self.header, labels, columns, unlabelled, powers, whole)

    def row_scale(self, weights: Weighting) -> float | None:
        """Return the rows that one unit of sampling weight is worth, or None for counts.

        Weights are worth as many rows as would give a mean the same variance: the square of their
        sum over the sum of their squares.
        """
        if weights not in get_args(Weighting):
            choices = listing(get_args(Weighting))
            raise ValueError(f"weights must be one of {choices}, got {weights!r}.")
        total, squares, rows = (self.power(power).totals.sum() for power in POWERS)
        if not total:
            raise ValueError("No row has both a label and a sample weight above zero.")
        if weights == "auto" and self.whole and total > MOST_COUNT * rows:
            raise ValueError(
                f"sample_weight holds whole numbers that average {total / rows:,.0f}. Say which: "
                'weights="counts" if each row occurred so many times, or weights="sampling" for '
                "survey weights. It goes beside the noise, as in LeewayClassifier(weights=...)."
            )
        if not self.powers or weights == "counts" or (weights == "auto" and self.whole):
            return None
        return float(total / squares)

    def effective(self, weights: Weighting) -> "Counts":
        """Return the counts in units of rows. Only sampling weights keep their ``powers``."""
        if (scale := self.row_scale(weights)) is None:
            return replace(self, powers={})
        powers = {power: sums._times(scale**power) for power, sums in self.powers.items()}
        return replace(self._times(scale), powers=powers)

    def _times(self, factor: float) -> "Counts":
        labels, *columns = [
            replace(t, table=t.table * factor) for t in (self.labels, *self.columns)
        ]
        return replace(self, labels=labels, columns=columns, unlabelled=self.unlabelled * factor)


class Column(NamedTuple):
    """A column as codes. Every model, `survey` and `consensus` read their cells through it.

    ``declared`` and ``dropped`` are as in its `Tally`.
    """

    coded: Coded
    declared: bool = False
    dropped: int = 0

    @classmethod
    def of(cls, name: Hashable, cells: Cells) -> "Column":
        """Code a column of categories."""
        return cls(factorize(cells, name), isinstance(cells, pd.Categorical))

    def tally(self, table: Table | None = None) -> Tally:
        """Keep the levels that are values, in their order. ``table`` counts the levels by class."""
        levels = self.coded.levels
        table = cross([self.coded], len(self.coded.codes))[None] if table is None else table
        if isinstance(levels, range) and table.any(axis=0).all():  # the usual case for codes
            return Tally(list(levels), table)
        used = range(len(levels)) if self.declared else np.flatnonzero(table.any(axis=0)).tolist()
        index = {levels[position]: position for position in used if levels[position] is not None}
        values = list(index) if self.declared else in_order(index)
        kept = table.take([index[value] for value in values], axis=1)
        return Tally(values, kept, self.declared, self.dropped)

    def held(self) -> list[Value]:
        """Return the values that some row holds, in no order."""
        used = np.flatnonzero(cross([self.coded], len(self.coded.codes))).tolist()
        return [level for k in used if (level := self.coded.levels[k]) is not None]

    def places(self, values: Sequence[Value]) -> Codes:
        """Return the position of each level among ``values``, or -1."""
        index = dict(zip(values, range(len(values))))
        return np.array([index.get(level, -1) for level in self.coded.levels])

    def codes(self, values: Sequence[Value]) -> Codes:
        """Return the position of each row's cell among ``values``, or -1."""
        return self.coded.look_up(self.places(values))


def count(rows: Rows, labels: Cells, weights: Table | None = None) -> Counts:
    """Count every column against the labels, leaving out the rows that have none."""
    classes = Column.of("y", labels)
    check_classes(classes.coded.levels, "y")
    counted = None  # the rows that may shape a measurement's grid
    if None in classes.coded.levels or weights is not None:
        counted = classes.coded.present() & (True if weights is None else weights > 0)
    columns = [
        _prepare(cells, name, counted)
        for name, cells in zip(rows.header.names, rows.arrays, strict=True)
    ]
    check_size(len(classes.coded.levels), [len(column.coded.levels) for column in columns])
    return Counts.of(partial(_add_up, rows, classes, columns), weights)


def count_column(name: Hashable, cells: Cells, labels: Cells | None = None) -> Tally:
    """Count one column against the labels, or as one class."""
    rows = Rows(Header([name], True), [cells], len(cells))
    return count(rows, np.zeros(len(cells), bool) if labels is None else labels).columns[0]


def count_labels(labels: Cells, weights: Table | None = None) -> Counts:
    """Count the labels alone."""
    return count(Rows(Header([], True), [], len(labels)), labels, weights)


def cross(columns: Sequence[Coded], size: int, weights: Table | None = None) -> Table:
    """Count each combination of levels; the result has one axis per column."""
    shape = [len(column.levels) for column in columns]
    total = np.zeros(prod(shape))
    for rows in blocks(size, max(BLOCK, 4 * len(total))):
        share = None if weights is None else weights[rows]
        total += np.bincount(combine(columns, rows), share, len(total))
    return total.reshape(shape)


def check_size(n_classes: int, sizes: Sequence[int]) -> None:
    """Refuse tables that would not fit in memory."""
    if n_classes * sum(sizes) > MAX_CELLS:
        raise ValueError(
            f"{n_classes:,} classes by {sum(sizes):,} values exceed the limit of {MAX_CELLS:,} "
            "table cells. Check that y holds classes and that no column is an identifier."
        )


def check_values(size: int, name: Hashable) -> None:
    """Refuse a column with too many distinct values."""
    if size > MAX_VALUES:
        raise ValueError(
            f"Column {name!r} has {size:,} distinct values, above the limit of {MAX_VALUES:,}. "
            "Drop it if it is an identifier; if it is a measurement, pass it as numbers."
        )


def check_classes(levels: Sequence[Value], name: str) -> None:
    """Refuse fractions as labels."""
    if found := [level for level in levels if isinstance(level, float) and level % 1 != 0]:
        raise ValueError(
            f"Unknown label type: {name} looks continuous ({listing(found, 3)}). "
            "Bin it first, for example with pandas.qcut."
        )


def _add_up(rows: Rows, classes: Column, columns: list[Column], weights: Table | None) -> Counts:
    """Count several small columns at a time, which takes fewer passes over the rows."""
    totals = cross([classes.coded], rows.size, weights)
    labels = classes.tally(totals[None])
    # The classes' levels, in order. Those that are no class have the place -1, and sort first.
    kept = np.argsort(classes.places(labels.values))[len(totals) - len(labels.values) :]
    coded, tallies = [column.coded for column in columns], []
    most_cells = min(rows.size, BLOCK) // 4  # a larger table costs more to add up than it saves
    for run in group(coded, most_cells // len(totals)):
        joint = cross([classes.coded, *coded[run.start : run.stop]], rows.size, weights)[kept]
        for j in run:  # peel the columns off one by one
            tallies.append(columns[j].tally(joint.sum(axis=tuple(range(2, joint.ndim)))))
            joint = joint.sum(axis=1)
    unlabelled = sum(n for n, level in zip(totals.tolist(), classes.coded.levels) if level is None)
    return Counts(rows.header, labels, tallies, float(unlabelled))


def _prepare(cells: Cells, name: Hashable, counted: Mask | None) -> Column:
    """Code a column. Fractions, and more numbers than could be categories, go on their grid."""
    if cells.dtype.kind != "f":
        column = Column.of(name, cells)
        if column.declared or not _needs_grid(column.coded.levels):
            check_values(len(column.coded.levels) - 1, name)
            return column
    numbers = as_numbers(cells, name)
    if np.isinf(numbers).any():
        raise ValueError(f"Column {name!r} holds infinity. Clip it, or make those cells missing.")
    present = ~np.isnan(numbers)
    grid, dropped = binning.grid(numbers[present if counted is None else present & counted])
    codes = pd.Index(grid).get_indexer(pd.Index(binning.snap(numbers, dropped)))
    values = grid.tolist() if dropped or (grid % 1).any() else list(map(int, grid.tolist()))
    return Column(Coded(codes.astype(np.int32), [None, *values], -1), False, dropped)


def _needs_grid(levels: Sequence[Value]) -> bool:
    if isinstance(levels, range):
        return False
    values = [level for level in levels if level is not None]
    few_integers = len(values) <= MAX_VALUES and set(map(type, values)) <= {int, bool}
    return are_numbers(values) and not few_integers
