"""The training rows as positions, with identical rows merged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np
import pandas as pd

from leeway.channel import Channel
from leeway.data.domain import encode
from leeway.data.rows import Rows
from leeway.data.types import Cells, Codes, Table
from leeway.models.training import Training

CLASS = -1
"""Variables are numbered by column, and the class is the last."""

MAX_COPIES = 100_000_000  # NumPy cannot shuffle many more


@dataclass(frozen=True)
class Records:
    """Distinct rows, in an order that looks random but depends on their contents alone.

    ``codes`` holds positions, shaped (n_variables, n_rows); -1 is missing. Each row stands for
    ``copies`` recorded rows, of ``unit`` weight each. ``levels`` counts each variable's values,
    and one more if it is ever missing.
    """

    codes: Codes
    copies: Codes
    unit: Table
    levels: list[int]
    channels: list[Channel]

    @classmethod
    def read(cls, training: Training, rows: Rows, labels: Cells, given: Table | None) -> "Records":
        """Code the rows that have a label and a weight."""
        channels = [*training.channels, training.labels.channel]
        codes = encode([*training.domains, training.classes], [*rows.arrays, labels])
        weights = np.ones(rows.size) if given is None else given * training.scale
        kept = (codes[CLASS] >= 0) & (weights > 0)
        codes, weights = codes.compress(kept, axis=1), weights[kept]

        _, first, inverse = np.unique(_fingerprints(codes), return_index=True, return_inverse=True)
        totals, copies = np.bincount(inverse, weights), np.bincount(inverse)
        if not training.effective.powers:  # the weights are counts
            copies = np.rint(totals * min(1, MAX_COPIES / totals.sum())).clip(1).astype(int)
        levels = [channel.size + int(row.min() < 0) for channel, row in zip(channels, codes)]
        return cls(codes.take(first, axis=1), copies, totals / copies, levels, channels)

    @cached_property
    def weights(self) -> Table:
        return self.copies * self.unit

    def keep(self, copies: Codes) -> "Records":
        """Keep so many copies of each row."""
        kept = copies > 0
        codes = self.codes.compress(kept, axis=1)
        return replace(self, codes=codes, copies=copies[kept], unit=self.unit[kept])

    def thinned(self, most: int) -> Codes:
        """Return the copies to `keep` of each row, so that at most ``most`` distinct rows stay."""
        if len(self.copies) <= most:
            return self.copies
        return np.random.default_rng(1).multivariate_hypergeometric(self.copies, most)

    def cells(self, columns: Sequence[int]) -> int:
        return prod(self.levels[v] for v in (CLASS, *columns))

    def counts(self, columns: Sequence[int]) -> Table:
        """Count the class against ``columns``. The class is the first axis, and missing is last."""
        shape = [self.levels[v] for v in (CLASS, *columns)]
        cells = np.ravel_multi_index([self.codes[v] for v in (CLASS, *columns)], shape, "wrap")
        return np.asarray(np.bincount(cells, self.weights, prod(shape)), float).reshape(shape)


def likelihoods(channel: Channel) -> Table:
    """Return the noise matrix with a last row for a missing cell, which fits any true value."""
    return np.vstack([channel.matrix, np.ones(channel.size)])


def _fingerprints(codes: Codes) -> Codes:
    """Hash each row to 64 bits."""
    keys = np.zeros(codes.shape[1], np.uint64)
    for positions in codes:
        keys = pd.util.hash_array(keys + (positions.astype(int) + 2).astype(np.uint64))
    return keys
