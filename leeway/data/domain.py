"""A column's values: settling them from the counts, and finding new cells among them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd

from leeway.data import binning
from leeway.data.codes import Coded, as_numbers
from leeway.data.counts import Column, check_values
from leeway.data.measurements import check_categories, is_measurement, is_presence, stand_ins
from leeway.data.rows import Rows
from leeway.data.tally import Tally
from leeway.data.types import Categories, Cells, Codes, Table, Value
from leeway.data.values import are_numbers, check_types, find_names, in_order
from leeway.errors import UnseenValueWarning, listing, warn

_LOST_NAMES = """\
These columns have no names, and an earlier step may have moved them. Pass a DataFrame; in a \
pipeline, keep the names with pipeline.set_output(transform="pandas")."""


@dataclass(frozen=True)
class Domain:
    """The values of one column. For a measurement, they are the bins between ``edges``.

    ``listed`` says that the user listed the values in this order. The labels' name is None.
    ``amounts`` are the `stand_ins` for numbers that were never seen.
    """

    name: Hashable
    values: list[Value]
    edges: Table | None = None
    listed: bool = False
    amounts: tuple[Table, Codes] | None = None
    _index: dict[Value, int] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_index", {value: k for k, value in enumerate(self.values)})

    def find(self, values: Iterable[Value]) -> list[int]:
        """Return the position of each of a few values, or -1 if it is not a category here."""
        return [self._index.get(value, -1) for value in values]

    def code(self, cells: Cells) -> tuple[Coded, list[Value]]:
        """Code cells so that the levels are positions, or -1. Also list the unseen values."""
        if self.edges is not None:
            numbers = as_numbers(cells, self.name)
            bins = np.where(np.isnan(numbers), -1, np.searchsorted(self.edges, numbers, "right"))
            codes = bins.astype(np.min_scalar_type(-len(self.values)))
            return Coded(codes, range(-1, len(self.values)), -1), []
        column, index = Column.of(self.name, cells), self._index
        unseen = [
            level for level in column.coded.levels if level is not None and level not in index
        ]
        if unseen:  # a level need not occur, but finding out takes a pass over the rows
            unseen = [value for value in column.held() if value not in index]
        if unseen and self.amounts and are_numbers(unseen):
            edges, typical = self.amounts
            nearest = typical[np.searchsorted(edges, np.array(unseen, float), "right")]
            index, unseen = index | dict(zip(unseen, nearest.tolist())), []
        if unseen:
            check_types([*self.values, *unseen])
        positions = [index.get(level, -1) for level in column.coded.levels]
        return column.coded._replace(levels=positions), unseen

    def positions(self, cells: Cells) -> Codes:
        """Return the position of every cell; -1 is missing or unseen."""
        coded, _ = self.code(cells)
        return coded.look_up(np.array(coded.levels))

    def table(self, tally: Tally) -> Table:
        """Return the counts that this domain was settled from, shaped (n_classes, n_values)."""
        if self.edges is not None:
            starts = np.searchsorted(np.array(tally.values, float), [-np.inf, *self.edges])
            return np.add.reduceat(tally.table, starts, axis=1)
        return tally.table if tally.values == self.values else tally.used().on(self.values)


def settle(
    name: Hashable,
    tally: Tally,
    declared: Iterable[Value] | None = None,
    noise_values: Sequence[Value] = (),
    noisy: bool = False,
) -> Domain:
    """Return a column's domain.

    The values are the ``declared`` ones, else a categorical's, else those seen, in order. Values
    that only the noise model names are added. A measurement is binned, unless ``noisy``.
    """
    if declared is not None and not tally.dropped:  # a coarse grid no longer holds the values
        return _as_declared(name, tally, declared)
    if is_measurement(tally, noisy) and not set(tally.values) <= set(noise_values):
        if noisy or declared is not None:
            raise ValueError(
                f"Column {name!r} is continuous, but noise, categories= and a study's outcome "
                "are for categories. Bin it first, for example with pandas.cut; or, if its numbers "
                "are codes, use astype('category'). In a classifier, a per-column noise mapping "
                "can also leave it out."
            )
        return binned(name, tally, binning.BINS)
    if not noise_values:
        check_categories(name, tally)
    if not noisy and (amounts := stand_ins(tally)):
        return Domain(name, tally.values, amounts=amounts)
    return categorical(name, tally, noise_values)


def categorical(name: Hashable, tally: Tally, more: Sequence[Value] = ()) -> Domain:
    """Return a domain of categories: the tally's values, and any ``more`` that it lacks."""
    values = tally.values
    if names := list(dict.fromkeys(more)):
        held = set(find_names(values, names))
        values = values + [name for k, name in enumerate(names) if k not in held]
        values = values if tally.declared else in_order(values)
    check_values(len(values), name)
    return Domain(name, values)


def encode(domains: Sequence[Domain], arrays: Sequence[Cells]) -> Codes:
    """Return every cell's position, shaped (n_columns, n_rows), in the narrowest type."""
    narrow = np.min_scalar_type(-1 - max(len(domain.values) for domain in domains))
    return np.stack([d.positions(cells).astype(narrow) for d, cells in zip(domains, arrays)])


def code_rows(domains: Sequence[Domain], rows: Rows) -> list[Coded]:
    """Code rows to classify, with one warning for all the values that training never saw."""
    columns, unseen = [], []
    for domain, cells in zip(domains, rows.arrays, strict=True):
        coded, values = domain.code(cells)
        columns.append(coded)
        if values:
            unseen.append(f"{listing(values)} in column {domain.name!r}")
    if unseen:
        message = f"Values never seen in training count as missing: {'; '.join(unseen[:10])}."
        warn(message, UnseenValueWarning)
    return columns


def declared_values(
    categories: Categories, names: list[Hashable]
) -> Mapping[Hashable, Iterable[Value]]:
    """Read the ``categories`` argument: a mapping by column, or one list per column."""
    if categories is None:
        return {}
    if isinstance(categories, Mapping):
        check_names(categories, names, "categories")
        return categories
    if isinstance(categories, str) or len(categories) != len(names):
        raise ValueError(
            f"categories must map columns to values, or hold one list for each of the "
            f"{len(names)} columns."
        )
    return dict(zip(names, categories, strict=True))


def check_names(given: Iterable[Hashable], names: list[Hashable], argument: str) -> None:
    """Refuse a column that the table does not have."""
    known = set(names)
    if unknown := [name for name in given if name not in known]:
        hint = f"The columns are {listing(names, 30)}."
        if isinstance(unknown[0], str) and names == list(range(len(names))):
            hint = _LOST_NAMES
        raise ValueError(f"{argument} names the unknown column {listing(unknown)}. {hint}")


def _as_declared(name: Hashable, tally: Tally, declared: Iterable[Value]) -> Domain:
    if not pd.api.types.is_list_like(declared):
        raise ValueError(f"categories for {name!r} must be a list of values, got {declared!r}.")
    listed = not isinstance(declared, set | frozenset)
    given = list(declared) if listed else in_order(declared)
    values = pd.Series(given, dtype=object).infer_objects().tolist()
    known = set(values)
    if len(known) < len(values) or pd.isna(values).any():
        raise ValueError(f"categories for {name!r} repeats a value, or lists a missing one.")
    if strays := [value for value in tally.used().values if value not in known]:
        raise ValueError(f"Column {name!r} holds {listing(strays)}, which categories leaves out.")
    check_values(len(values), name)
    return Domain(name, values, listed=listed)


def binned(name: Hashable, tally: Tally, bins: int) -> Domain:
    """Return the domain of a measurement, in bins of about equal weight."""
    cells = np.array(tally.values, float)
    bins = 2 if is_presence(tally) else bins
    edges = binning.edges(cells, tally.table.sum(axis=0), tally.dropped, bins)
    ends = [-np.inf, *edges.tolist(), np.inf]
    return Domain(name, [pd.Interval(low, high, "left") for low, high in pairwise(ends)], edges)
