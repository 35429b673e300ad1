"""Networks with one hidden node: given a row's cluster, its columns are independent.

Clusters that never see the labels guess the true value behind a noisy or missing cell. Clusters
within each recorded class classify, and find classes that come in several distinct kinds.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag
from scipy.special import softmax

from leeway.channel import Channel, normalize
from leeway.data.types import Codes, Table
from leeway.models.network.records import CLASS, Records, likelihoods
from leeway.models.network.tables import TINY
from leeway.models.scoring import safe_log
from leeway.solvers import em
from leeway.solvers.columns import Segments

ROWS_PER_CLUSTER = 25
BLIND_CLUSTERS = 24  # the most that ignore the labels
CLASS_CLUSTERS, ALL_CLUSTERS = 12, 100  # the most for one class, and for all if they are many
SEED_SHARE = 0.3  # how far each cluster starts from its centre, towards one row
CLUSTER_SMOOTHING = 2.0  # pseudo-counts that pull it back
TOLERANCE = 0.02  # EM's, for each count; closer fits predict no better


class Clusters(NamedTuple):
    """The clusters' ``shares``, and their ``tables``: P(value | cluster) for ``columns``, abreast.

    ``owners`` gives each cluster's recorded class, or zeros if they ignore the labels.
    """

    columns: list[int]
    owners: Codes
    shares: Table
    tables: Table
    converged: bool

    def membership(self, found: Codes, channels: Sequence[Channel]) -> Table:
        """Return P(cluster | recorded row), shaped (n_rows, n_clusters)."""
        scores = np.tile(safe_log(self.shares), (found.shape[1], 1))
        for j, table in self._by_column(channels):
            scores += np.log(likelihoods(channels[j]) @ table.T + TINY).take(found[j], axis=0)
        return softmax(scores, axis=1)

    def guess(self, found: Codes, channels: Sequence[Channel]) -> Iterator[Table]:
        """Yield P(true value | recorded row) for each column, shaped (n_rows, n_values)."""
        membership = self.membership(found, channels)
        for j, table in self._by_column(channels):
            matrix = likelihoods(channels[j])
            without_cell = membership / (matrix @ table.T + TINY).take(found[j], axis=0)
            yield normalize(matrix.take(found[j], axis=0) * (without_cell @ table))

    def classify(self, found: Codes, channels: Sequence[Channel]) -> Table:
        """Return log P(recorded class | recorded row), shaped (n_rows, n_classes)."""
        firsts = np.unique(self.owners, return_index=True)[1]
        return safe_log(np.add.reduceat(self.membership(found, channels), firsts, axis=1))

    def _by_column(self, channels: Sequence[Channel]) -> Iterator[tuple[int, Table]]:
        segments = Segments([channels[j].size for j in self.columns])
        return zip(self.columns, segments.split(self.tables), strict=True)


def blind(records: Records, columns: list[int], pooled: Table) -> Clusters:
    """Cluster the rows without their labels. ``pooled`` holds the columns' P(value), abreast."""
    together = np.zeros(len(records), int)
    return _Mixture(records, columns, together, pooled[None], BLIND_CLUSTERS).fit()


def by_label(records: Records, columns: list[int], naive: Table) -> Clusters:
    """Cluster each recorded class's rows. ``naive`` holds their P(value | class), abreast."""
    most = min(CLASS_CLUSTERS, max(ALL_CLUSTERS // len(naive), 1))
    return _Mixture(records, columns, records.found[CLASS], naive, most).fit()


class _Mixture:
    """EM for the clusters within ``groups`` of rows, each group with its row of ``centres``.

    Every group has ``n_slots`` places for clusters. A small one leaves some with a share of zero.
    Expected counts are shaped (n_groups, n_slots, width + 1): each value's, and then all rows'.
    """

    def __init__(
        self, records: Records, columns: list[int], groups: Codes, centres: Table, n_slots: int
    ) -> None:
        self.columns, self.groups, self.weights = columns, groups, records.weights
        self.noise = block_diag(*(records.channels[j].matrix for j in columns))
        self.segments = Segments([records.channels[j].size for j in columns])
        self.marks = _marks(records.found[columns], self.segments, groups, len(centres))
        n_rows = np.bincount(groups, records.copies, len(centres))
        self.used = np.arange(n_slots) < np.maximum(n_rows // ROWS_PER_CLUSTER, 1)[:, None]
        self.pseudo_values = CLUSTER_SMOOTHING * centres[:, None] + TINY

    def fit(self) -> Clusters:
        start = self.expect(*self.start())
        found = em.run(lambda c: self.expect(*self.maximize(c)), start, TOLERANCE * start.size)
        shares, tables = (part[self.used] for part in self.maximize(found.counts))
        return Clusters(self.columns, np.nonzero(self.used)[0], shares, tables, found.converged)

    def start(self) -> tuple[Table, Table]:
        """Start each cluster between its group's centre and one of its rows."""
        seeds = np.zeros((len(self.groups), self.used.shape[1]))
        for group, slots in enumerate(self.used):
            rows = np.flatnonzero(self.groups == group)[: slots.sum()]
            seeds[rows, np.arange(len(rows))] = 1
        centres = self.segments.normalize(self.pseudo_values)
        likelihood = np.tensordot(self.count(seeds), self.noise, 1) + TINY
        towards = self.segments.normalize(likelihood * centres)
        return self.used / self.used.sum(), centres + SEED_SHARE * (towards - centres)

    def maximize(self, counts: Table) -> tuple[Table, Table]:
        """Return the clusters' shares and tables."""
        rows = (counts[..., -1] + 1) * self.used
        return rows / rows.sum(), self.segments.normalize(counts[..., :-1] + self.pseudo_values)

    def expect(self, shares: Table, tables: Table) -> Table:
        recorded = np.tensordot(tables, self.noise.T, 1) + TINY
        scores = self.marks @ np.log(recorded).transpose(0, 2, 1).reshape(-1, shares.shape[1])
        scores = (scores + safe_log(shares)[self.groups]).T.copy()  # (n_slots, n_rows)
        odds = np.exp(scores - scores.max(axis=0)) * self.used.T[:, self.groups]
        members = odds * (self.weights / odds.sum(axis=0))
        values = tables * np.tensordot(self.count(members.T) / recorded, self.noise, 1)
        rows = np.transpose([np.bincount(self.groups, own, len(self.used)) for own in members])
        return np.dstack([values, rows])

    def count(self, members: Table) -> Table:
        """Count each cluster's recorded values, from memberships shaped (n_rows, n_slots)."""
        counts = (self.marks.T @ members).reshape(len(self.used), len(self.noise), -1)
        return counts.transpose(0, 2, 1)


def _marks(found: Codes, segments: Segments, groups: Codes, n_groups: int) -> sparse.csr_array:
    """Mark each row's recorded values in its group's stretch, shaped (n_rows, n_groups * width)."""
    present, width = found.T >= 0, segments.sizes.sum()
    places = found.T + segments.starts + width * groups.astype(int)[:, None]
    ends = np.append(0, present.sum(axis=1).cumsum())
    marks = (np.ones(ends[-1]), places[present], ends)
    return sparse.csr_array(marks, shape=(len(groups), n_groups * width))
