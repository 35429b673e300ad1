"""A noise matrix as an operator, and the paper's linear algebra on one column.

Calling a `Channel` is Eq. 3: true shares in, recorded shares out. Its `Channel.inverse` solves
Eq. 5, which under Model U is the closed form of Eq. 9. `compatibility` turns the labels' channel
into the P(C | C') that Eq. 20 needs.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import rel_entr

from leeway.data.types import Mask, Table

RANK_TOLERANCE = 1e-8
"""A singular value below this is zero: resolving it would take more than 1e16 rows."""

MAX_DENSE = 2_000
"""The most values for which a full matrix is built."""


@dataclass(frozen=True, eq=False)
class Channel:
    """The matrix ``core + floor[:, None]``, indexed ``[observed, true]``.

    ``floor`` is what would be recorded whatever the truth, and ``core`` carries the signal.
    A scalar core stands for that multiple of the identity, so Model U needs no dense matrix.
    ``audit`` holds the counts behind a matrix that was estimated.
    """

    core: Table
    floor: Table
    audit: Table | None = None

    @staticmethod
    @lru_cache(maxsize=64)  # columns of one size share a channel, and with it its inverse
    def symmetric(keep: float, size: int) -> "Channel":
        """Keep the value with probability ``keep``, else redraw among all ``size`` values."""
        keep = keep if abs(keep) > RANK_TOLERANCE else 0.0
        keep = keep if size > 1 else 1.0  # a lone value cannot change
        return Channel(np.array(keep, float), np.full(size, (1 - keep) / max(size, 1)))

    @classmethod
    def dense(cls, matrix: Table, audit: Table | None = None) -> "Channel":
        """Wrap a full matrix, which may have more rows than columns."""
        if audit is None and np.array_equal(matrix, np.eye(matrix.shape[1])):
            return cls.symmetric(1, len(matrix))
        floor = matrix.mean(axis=1)
        return cls(matrix - floor[:, None], floor, audit)

    @property
    def is_dense(self) -> bool:
        return self.core.ndim == 2

    @property
    def is_clean(self) -> bool:
        return not self.is_dense and float(self.core) == 1

    @property
    def size(self) -> int:
        """The number of true values."""
        return self.core.shape[1] if self.is_dense else len(self.floor)

    @property
    def matrix(self) -> Table:
        check_dense(self.size)
        core = self.core if self.is_dense else self.core * np.eye(self.size)
        matrix = core + self.floor[:, None]
        return np.where(np.abs(matrix) < 1e-15, 0.0, matrix)  # zeros that rounding disturbed

    def __call__(self, conditional: Table) -> Table:
        """Return ``conditional @ matrix.T``: P(X' | C) from P(X | C), by Eq. 3."""
        passed = conditional @ self.core.T if self.is_dense else conditional * self.core
        return passed + conditional.sum(axis=-1, keepdims=True) * self.floor

    def squared(self) -> "Channel":
        """Square every entry, as variances need."""
        floor = self.floor[:, None] if self.is_dense else self.floor[:1].sum()
        return Channel(self.core * (self.core + 2 * floor), self.floor**2)

    @cached_property
    def _spectrum(self) -> tuple[Table, Table]:
        """The core's singular values on differences of distributions, and its pseudo-inverse."""
        if not self.is_dense:
            return np.abs(self.core)[None], np.array(1 / self.core if self.core else 0.0)
        left, values, right = np.linalg.svd(self.core, full_matrices=False)
        kept = values > RANK_TOLERANCE
        inverse = (right[kept].T / values[kept]) @ left[:, kept].T
        return np.append(values * kept, 0)[: self.size - 1], inverse

    @cached_property
    def signal(self) -> float:
        """The least share of a difference between two distributions that survives the noise."""
        return float(self._spectrum[0].min(initial=1))

    @cached_property
    def inverse(self) -> "Channel":
        """Solve Eq. 5. Where the matrix is singular, give the solution nearest to uniform."""
        core = self._spectrum[1]
        if self.is_dense:
            return Channel(core, 1 / self.size - core @ self.floor)
        return Channel(core, np.full(self.size, (1 - core) / max(self.size, 1)))  # Eq. 9

    @property
    def identified(self) -> Mask:
        """For each true value, whether the recorded shares determine its probability."""
        if self.signal > 0 or not self.is_dense:
            return np.full(self.size, self.signal > 0)
        return np.isclose(np.diag(self.inverse.core @ self.core), 1 - 1 / self.size)


def are_clean(channels: Iterable[Channel]) -> bool:
    """Whether none has any noise. Thousands of columns may share a channel, so ask each once."""
    return all(channel.is_clean for channel in set(channels))


def check_dense(size: int) -> None:
    """Refuse a domain too large for a full matrix."""
    if size > MAX_DENSE:
        raise ValueError(
            f"A full noise matrix is limited to {MAX_DENSE:,} values, and this one needs {size:,}. "
            "Group rare values, or use Uniform noise on a feature, which needs no matrix."
        )


def normalize(table: Table) -> Table:
    """Scale each row to sum to one; a row of zeros becomes uniform."""
    totals = table.sum(axis=-1, keepdims=True)
    empty = totals == 0
    return (table + empty) / (totals + empty * table.shape[-1])


def compatibility(channel: Table, prior: Table) -> Table:
    """Reverse P(C' | C) into the paper's P(C | C') of Eq. 20, by Bayes' rule.

    Both are indexed ``[observed, true]``; the result's rows sum to one.
    """
    return normalize(channel * prior)


def forward(compatibility: Table, recorded: Table) -> Channel:
    """Undo `compatibility`: return P(C' | C), given how often each class was recorded."""
    return Channel.dense(normalize(compatibility.T * recorded).T)


def dependence(table: Table) -> float:
    """The mutual information of the last two axes given the others, in nats, times the total."""
    apart = table.sum(axis=-1, keepdims=True) * normalize(table.sum(axis=-2, keepdims=True))
    return float(rel_entr(table, apart).sum())
