"""How a study's rows were drawn, and the one variance that weights, strata and clusters give."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from leeway.data.columns import read_counts
from leeway.data.counts import Column
from leeway.data.rows import read_amounts
from leeway.data.types import Cells, Codes, Table

NO_ROWS = "No row is left: each has a missing cell, or a count or weight of 0."


@dataclass(frozen=True)
class Sampling:
    """Each row stands for ``counts`` people, who each have one of the ``weights``.

    ``clusters`` are drawn with replacement within ``strata``. Without them, people are.
    """

    counts: Table
    weights: Table
    strata: Codes
    clusters: Codes | None

    @classmethod
    def read(cls, cells: Mapping[str, Cells], size: int) -> Self:
        """Read whichever of the four columns are given."""
        counts = read_counts(cells["counts"]) if "counts" in cells else np.ones(size)
        weights = read_amounts(cells["weights"], "weights") if "weights" in cells else np.ones(size)
        strata = _numbered("strata", cells) if "strata" in cells else np.zeros(size, int)
        clusters = None
        if "clusters" in cells:  # their names may start afresh in each stratum
            pairs = strata * size + _numbered("clusters", cells)
            _, clusters = np.unique(pairs, return_inverse=True)
        if not counts @ weights:
            raise ValueError(NO_ROWS)
        counts = counts * (weights > 0)
        return cls(counts, weights / np.average(weights, weights=counts), strata, clusters)

    def covariance(self, scores: Table | sparse.csr_array) -> Table:
        """Return the covariance of the weighted total of ``scores``, shaped (n_rows, n_scores)."""
        totals, times, strata = sparse.diags_array(self.weights) @ scores, self.counts, self.strata
        if self.clusters is not None:
            totals = _sums(self.clusters, self.counts) @ totals
            times = np.sign(np.bincount(self.clusters, self.counts))
            strata = strata[np.unique(self.clusters, return_index=True)[1]]
        sizes = np.bincount(strata, times)
        if (sizes == 1).any():
            raise ValueError(
                "A stratum, or the whole sample, has only one cluster or row, so its variance "
                "cannot be known. Merge it with a stratum that is like it."
            )
        # In a stratum of n units with totals t, it is (n sum(t t') - sum(t) sum(t)') / (n - 1).
        freedom = np.maximum(sizes - 1, 1)
        sums = _sums(strata, times / np.sqrt(freedom)[strata]) @ totals
        scaled = sparse.diags_array(times * (sizes / freedom)[strata]) @ totals
        covariance = totals.T @ scaled - sums.T @ sums
        return covariance.toarray() if sparse.issparse(covariance) else covariance

    def quantiles(self, level: float, groups: Codes) -> Table:
        """Return Student's t for each group, by its own clusters. With too few, it is NaN."""
        if self.clusters is None:
            return stdtrit(np.full(groups.max() + 1, np.inf), 0.5 + level / 2)
        n_clusters, n_strata = (
            (sparse.csr_array((self.counts, (groups, units))) > 0).sum(axis=1)
            for units in (self.clusters, self.strata)
        )
        return stdtrit(n_clusters - n_strata, 0.5 + level / 2)


def _numbered(name: str, cells: Mapping[str, Cells]) -> Codes:
    column = Column.of(name, cells[name])
    if (codes := column.codes(column.held())).min() < 0:
        raise ValueError(f"{name} is missing in some rows. Fill them in, or drop those rows.")
    return codes


def _sums(groups: Codes, factors: Table) -> sparse.csr_array:
    """The matrix that adds up each group's rows, times their factors."""
    return sparse.csr_array((factors, (groups, np.arange(len(groups)))))
