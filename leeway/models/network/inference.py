"""Exact class scores: Eq. 16's sum over the true values, by variable elimination."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from leeway.channel import Channel, are_clean
from leeway.data.codes import blocks
from leeway.data.types import Codes, Table
from leeway.models.network.records import likelihoods
from leeway.models.network.tables import TINY
from leeway.models.scoring import log_prior, safe_log

MAX_WORK = 1 << 22  # cells held at a time

JointScorer = Callable[[Codes], Table]
"""From positions shaped (n_columns, n_rows) to log P(class, row), shaped (n_rows, n_classes)."""


class Factor(NamedTuple):
    """Probabilities with one axis for the class, and one for each of some columns."""

    columns: tuple[int, ...]
    table: Table


class _Message(NamedTuple):
    """A factor part-way through the sums, when it differs from row to row.

    ``tables`` are shaped (n_groups, n_classes, *columns), and ``group`` says which is each row's.
    """

    columns: tuple[int, ...]
    tables: Table
    group: Codes


def align(table: Table, columns: Sequence[int], onto: Sequence[int]) -> Table:
    """Arrange a table's last axes, which are ``columns``, to broadcast over those of ``onto``."""
    lead = table.ndim - len(columns)
    padded = table.reshape(table.shape + (1,) * (len(onto) - len(columns)))
    return np.moveaxis(padded, range(lead, table.ndim), [lead + onto.index(j) for j in columns])


class Eliminator:
    """Scores rows by ``factors``, which list parents before children, under the ``channels``."""

    def __init__(self, prior: Table, factors: list[Factor], channels: Sequence[Channel]) -> None:
        self.prior = log_prior(prior, len(channels))
        uses = Counter(j for columns, _ in factors if len(columns) > 1 for j in columns)
        linked = [factor for factor in factors if factor.columns[0] in uses]
        self.order = _elimination_order(linked, uses)
        self.factors = [self._laid_out(factor) for factor in linked]
        self.evidence = {j: likelihoods(channels[j]) + TINY for j in uses}
        self.is_clean = are_clean(channels[j] for j in uses)
        # A column on its own needs no noise matrix, so its domain may be large.
        self.lone = {
            j: safe_log(np.vstack([channels[j](table).T, np.ones(len(prior))]))
            for (j, *_), table in factors
            if j not in uses
        }

    def __call__(self, codes: Codes) -> Table:
        scores = np.tile(self.prior, (codes.shape[1], 1))
        for j, table in self.lone.items():
            scores += table.take(codes[j], axis=0)
        if not self.factors:
            return scores
        known = (codes[self.order] >= 0).all(axis=0) & self.is_clean
        if known.any():
            scores[known] += self._look_up(codes.compress(known, axis=1))
        hidden = np.flatnonzero(~known)
        hidden = hidden[np.lexsort(codes[self.order[::-1]][:, hidden])]  # neighbours share work
        for part in blocks(len(hidden), MAX_WORK // max(f.table.size for f in self.factors)):
            scores[hidden[part]] += self._sum_out(codes[:, hidden[part]])
        return scores

    def _laid_out(self, factor: Factor) -> Factor:
        """Put a factor's axes in the order of elimination, which makes the sums far faster."""
        onto = tuple(sorted(factor.columns, key=self.order.index))
        return Factor(onto, np.ascontiguousarray(align(factor.table, factor.columns, onto)))

    def _look_up(self, codes: Codes) -> Table:
        """Score rows whose true values are all known."""
        logs = [safe_log(table[:, *codes[list(columns)]]) for columns, table in self.factors]
        return np.sum(logs, axis=0).T

    def _sum_out(self, codes: Codes) -> Table:
        """Score rows with noisy or missing cells, by summing over each column in turn."""
        one_group = np.zeros(codes.shape[1], np.intp)
        messages = [_Message(columns, table[None], one_group) for columns, table in self.factors]
        scores = np.zeros((codes.shape[1], len(self.prior)))
        for j in self.order:
            bucket = [message for message in messages if j in message.columns]
            summed, log_scale = self._eliminate(j, codes[j], bucket)
            messages = [message for message in messages if j not in message.columns] + [summed]
            scores += log_scale[summed.group]
        return scores

    def _eliminate(self, j: int, cells: Codes, bucket: list[_Message]) -> tuple[_Message, Table]:
        """Multiply the factors that hold column ``j`` by its evidence, and sum over its values.

        The product is rescaled as it grows, or it would underflow. The log of what was divided
        out is returned too, shaped (n_groups, n_classes).
        """
        *smaller, largest = sorted(bucket, key=lambda message: len(message.columns))
        onto = sorted({k for message in bucket for k in message.columns}, key=self.order.index)
        examples, group = _group_rows(cells, bucket)
        product = align(self.evidence[j][cells[examples], None], [j], onto)
        log_scale = np.zeros((len(examples), len(self.prior)))
        for message in smaller:
            product = _rescale(product * _tables_of(message, examples, onto), log_scale)
        summed = np.einsum("rcj...,rcj...->rc...", product, _tables_of(largest, examples, onto))
        return _Message(tuple(onto[1:]), _rescale(summed, log_scale), group), log_scale


def _elimination_order(factors: list[Factor], uses: Counter[int]) -> list[int]:
    """Put children first; within one factor, the columns that the fewest others depend on."""
    listed = (j for factor in factors for j in sorted(factor.columns, key=lambda j: -uses[j]))
    return list(dict.fromkeys(listed))[::-1]


def _group_rows(cells: Codes, bucket: list[_Message]) -> tuple[Codes, Codes]:
    """Group rows that agree in this cell and these messages: a row of each, and each row's."""
    group = cells.astype(np.intp)
    for message in bucket:
        if len(message.tables) > 1:
            group = np.unique(group * len(message.tables) + message.group, return_inverse=True)[1]
    _, examples, group = np.unique(group, return_index=True, return_inverse=True)
    return examples, group


def _tables_of(message: _Message, rows: Codes, onto: list[int]) -> Table:
    """Return these rows' tables, ready to broadcast over the columns ``onto``."""
    tables = message.tables if len(message.tables) == 1 else message.tables[message.group[rows]]
    return align(tables, message.columns, onto)


def _rescale(tables: Table, log_scale: Table) -> Table:
    """Divide each group's and class's table by its largest cell, whose log joins ``log_scale``."""
    top = tables.max(axis=tuple(range(2, tables.ndim)), keepdims=True) + TINY**3
    log_scale += np.log(top).reshape(log_scale.shape)
    return tables / top
