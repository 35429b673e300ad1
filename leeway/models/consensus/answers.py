"""A long table of answers, as the distinct patterns that its items show."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from leeway.channel import normalize
from leeway.data.columns import read_columns, read_counts
from leeway.data.counts import MAX_CELLS, Column, check_classes
from leeway.data.types import Codes, ColumnLike, Mask, Table, Value
from leeway.data.values import check_types, is_blank, sort_classes
from leeway.errors import listing

MAX_POSTERIORS = 40_000_000
"""Items times classes."""

RULE_LEVEL = 0.01
"""The chance that any ordinary rater is taken for a rule."""


@dataclass(frozen=True, eq=False)
class Answers:
    """``tally`` counts answers, with a row for each pattern and a column for each (answer, rater).

    Each item has a ``pattern``, which stands for ``weights`` answered items. ``known`` is a
    pattern's true class, or -1. Arrays over classes and patterns have the classes first, since
    NumPy reduces a short axis faster there.
    """

    items: pd.Index
    raters: pd.Index
    classes: pd.Index
    tally: sparse.csr_array
    pattern: Codes
    weights: Table
    known: Codes

    @classmethod
    def read(
        cls,
        item: ColumnLike,
        rater: ColumnLike,
        answer: ColumnLike,
        known: object,
        counts: ColumnLike | None,
    ) -> Self:
        """Check and code the arguments of `consensus`."""
        cells = read_columns(item=item, rater=rater, answer=answer, counts=counts)
        items, answers = (Column.of(name, cells[name]) for name in ("item", "answer"))
        if not len(given := np.flatnonzero(answers.coded.present())):
            raise ValueError("Every answer is missing.")
        raters, truths = Column.of("rater", cells["rater"][given]), _read_known(known)
        ids, people = _sorted([*items.held(), *truths]), _sorted(raters.held())
        classes = _sorted([*answers.held(), *truths.values()])
        rows, who = items.codes(ids)[given], raters.codes(people)
        if lost := given[(rows < 0) | (who < 0)].tolist():
            raise ValueError(f"The answer in row {listing(lost)} has no item or rater. Drop it.")
        _check_size(len(ids), len(people), classes)

        shape = len(ids), len(classes) * len(people)
        places = rows, answers.codes(classes)[given] * len(people) + who
        tally = sparse.csr_array((np.ones(len(given), np.int64), places), shape)
        axes = zip(["item", "rater", "class"], [ids, people, classes])
        by_item, by_rater, by_class = (pd.Index(v, name=n, tupleize_cols=False) for n, v in axes)
        truth = np.full(len(ids), -1)
        if truths:
            truth[by_item.get_indexer(list(truths))] = by_class.get_indexer(list(truths.values()))
        times = 1 if counts is None else read_counts(cells["counts"])[given]
        weights = np.zeros(shape[0])
        weights[rows] = times
        if (weights[rows] != times).any() or not weights.any():
            raise ValueError("counts must be the same in all the rows of an item, and not all 0.")

        # Items with the same answers and the same known class share a pattern.
        hashes = tally @ np.random.default_rng(0).integers(2**63, size=shape[1]) + truth
        pattern, distinct = pd.factorize(hashes)
        kept = np.empty(len(distinct), np.intp)
        kept[pattern] = np.arange(len(pattern))
        totals = np.bincount(pattern, weights).astype(float)
        return cls(by_item, by_rater, by_class, tally[kept] * 1.0, pattern, totals, truth[kept])

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of the raters' tables: true class, answer, rater."""
        return len(self.classes), len(self.classes), len(self.raters)

    @cached_property
    def sizes(self) -> Table:
        """The number of answers in each pattern."""
        return self.tally.sum(axis=1)

    @cached_property
    def given(self) -> Table:
        """How often each answer was given by each rater."""
        return (self.weights @ self.tally).reshape(self.shape[1:])

    @cached_property
    def rules(self) -> Mask:
        """Mark the raters who give one answer only, and too often for that to be luck."""
        by_luck = np.log(normalize(self.given.sum(axis=1) + 1)) @ self.given
        too_often = by_luck < np.log(RULE_LEVEL / len(by_luck))
        return (np.count_nonzero(self.given, axis=0) == 1) & too_often

    @cached_property
    def by_rules_alone(self) -> float:
        """The number of items that only rules answered."""
        return self.weights @ (self.tally @ np.tile(~self.rules, len(self.classes)) == 0)

    @cached_property
    def vote_weights(self) -> Table:
        """Each rater's weight in a vote. A rule that always fires has none."""
        return (1 - self.rules * self.given.sum(axis=0) / self.weights.sum()).clip(0)

    def votes(self) -> Table:
        """Return each pattern's answers as shares, or its known class."""
        ballots = np.kron(np.eye(len(self.classes)), self.vote_weights[:, None] + 1e-9)
        return self.with_known(normalize(self.tally @ ballots).T)

    def with_known(self, proba: Table) -> Table:
        """Make the known classes certain, in place."""
        known = np.flatnonzero(self.known >= 0)
        proba[:, known] = np.eye(len(proba))[:, self.known[known]]
        return proba


def _read_known(known: object) -> dict[Value, Value]:
    if not (known is None or isinstance(known, Mapping | pd.Series)):
        raise TypeError(f"known must map items to their classes, got a {type(known).__name__}.")
    given = () if known is None else known.items()
    pairs = {pair for pair in given if not any(pd.isna(x) is True or is_blank(x) for x in pair)}
    if len(truths := dict(pairs)) < len(pairs):
        raise ValueError("known gives more than one class for the same item.")
    return truths


def _sorted(values: list[Value]) -> list[Value]:
    check_types(values)
    return sort_classes(dict.fromkeys(values))


def _check_size(n_items: int, n_raters: int, classes: list[Value]) -> None:
    check_classes(classes, "answer")
    if n_raters * len(classes) ** 2 > MAX_CELLS or n_items * len(classes) > MAX_POSTERIORS:
        raise ValueError(
            f"{n_items:,} items, {n_raters:,} raters and {len(classes):,} classes exceed the "
            f"limit: {MAX_POSTERIORS:,} items times classes, and {MAX_CELLS:,} entries in the "
            "raters' matrices. Are the columns item, rater and answer, in that order?"
        )
