"""Probability tables to class scores, in log space (Eqs. 16 and 38)."""

from collections.abc import Sequence

import numpy as np

from leeway.data.codes import BLOCK, blocks, combine, group
from leeway.data.domain import Domain, code_rows
from leeway.data.rows import Rows
from leeway.data.types import Table
from leeway.models.base import Scores
from leeway.solvers.columns import Tables

LOG_FLOOR = -700.0
"""The log of an impossible value. It is finite, so a row that every class rules out still gets
probabilities: they go to the classes with the fewest vetoes."""

FEW_ROWS = 16  # so many are quicker to look up one by one than to code
ROWS_PER_ENTRY = 8  # a table of merged columns pays for itself if each entry serves so many rows
MAX_MERGED = 4_000_000  # numbers in all such tables
LEAST_BLOCK_ROWS = 32  # with fewer, Python's loop would set the pace


def safe_log(table: Table, floor: float = LOG_FLOOR) -> Table:
    """Return the log of a table, with ``floor`` in place of minus infinity."""
    return np.log(table, out=np.full(table.shape, floor), where=table > 1e-300)


def log_prior(prior: Table, n_columns: int) -> Table:
    """Return log P(C), in which an impossible class is below one that every column rules out."""
    return safe_log(prior, LOG_FLOOR * (n_columns + 1))


class NaiveScorer:
    """Adds up log P(C) and each cell's log P(X | C); a missing cell adds nothing."""

    def __init__(self, prior: Table, conditionals: Tables, domains: Sequence[Domain]) -> None:
        self.domains, self.prior = domains, log_prior(prior, len(domains))
        # One row per value. A row of zeros comes before each column's, at position -1.
        starts = conditionals.segments.starts
        self.table = np.insert(safe_log(conditionals.array.T), starts, 0, axis=0)
        self.offsets = starts + np.arange(len(starts)) + 1

    def __call__(self, rows: Rows) -> Scores:
        """Yield blocks of rows with their scores, shaped (n_rows, n_classes)."""
        if rows.size <= FEW_ROWS and (scores := self._few(rows)) is not None:
            yield slice(None), scores
            return
        columns, n_classes = code_rows(self.domains, rows), len(self.prior)
        most = min(
            rows.size // ROWS_PER_ENTRY,
            BLOCK // n_classes,  # each table fits the processor's cache
            MAX_MERGED // (n_classes * len(columns)),
        )
        runs = list(group(columns, most))
        merged: list[Table] = []  # one lookup table for each run of small columns
        for run in runs:
            table = np.zeros((1, n_classes)) if merged else self.prior[None]
            for j in run:
                own = self.table[self.offsets[j] + np.array(columns[j].levels)]
                table = (table[:, None] + own).reshape(-1, n_classes)
            merged.append(table)
        for block in blocks(rows.size, max(BLOCK // n_classes, LEAST_BLOCK_ROWS)):
            keys = (combine(columns[run.start : run.stop], block) for run in runs)
            scores = merged[0].take(next(keys), axis=0)
            for table, key in zip(merged[1:], keys, strict=True):
                scores += table.take(key, axis=0)
            yield block, scores

    def _few(self, rows: Rows) -> Table | None:
        """Look a handful of rows up directly, unless a cell is missing or unseen."""
        codes = [d.find(cells.tolist()) for d, cells in zip(self.domains, rows.arrays, strict=True)]
        if min(map(min, codes)) < 0:
            return None
        return self.prior + self.table[np.array(codes) + self.offsets[:, None]].sum(axis=0)


class PresenceScorer:
    """Scores a sparse matrix: as if every column were absent, and then for each that is not."""

    def __init__(self, prior: Table, conditionals: Tables) -> None:
        logs = safe_log(conditionals.array.T)
        self.all_absent = log_prior(prior, len(conditionals)) + logs[::2].sum(axis=0)
        self.presence = np.ascontiguousarray(logs[1::2] - logs[::2])

    def __call__(self, rows: Rows) -> Scores:
        yield slice(None), rows.arrays[0] @ self.presence + self.all_absent
