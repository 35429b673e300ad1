"""A mixture of naive Bayes models in each recorded class, for classes that come in several kinds.

Given a row's cluster, its true values are independent. EM fits the clusters through the noise.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import block_diag
from scipy.special import softmax

from leeway.channel import Channel
from leeway.data.types import Codes, Table
from leeway.models.network.records import CLASS, Records, likelihoods
from leeway.models.network.tables import TINY
from leeway.models.scoring import safe_log
from leeway.solvers import em
from leeway.solvers.columns import Segments

ROWS_PER_CLUSTER = 12  # the fewest, on average
MAX_IN_CLASS, MAX_IN_ALL = 12, 100  # clusters, to bound the cost
SEED_SHARE = 0.3  # how far each cluster starts from its class's table, towards one row
CLUSTER_SMOOTHING = 2.0  # pseudo-counts that draw it back to that table
TOLERANCE = 0.02  # EM's, for each count


class Clusters:
    """The clusters of some ``records``, on the columns for which ``naive`` has P(value | class).

    ``shares`` are shaped (n_classes, n_slots); a small class leaves some slots at zero. ``tables``
    have a further axis, on which the columns' P(value | cluster) lie side by side.
    """

    def __init__(self, records: Records, naive: dict[int, Table]) -> None:
        self.columns, labels = list(naive), records.codes[CLASS]
        self.segments = Segments([table.shape[1] for table in naive.values()])
        noise = block_diag(*(records.channels[j].matrix for j in naive))
        centres = np.hstack(list(naive.values()))[:, None] + TINY
        n_classes, width = len(centres), len(noise)
        slots = np.arange(np.clip(MAX_IN_ALL // n_classes, 1, MAX_IN_CLASS))
        n_rows = np.bincount(labels, records.copies, n_classes)
        used = slots < np.maximum(n_rows // ROWS_PER_CLUSTER, 1)[:, None]

        # Each class has its own stretch of indicators, so that one product serves all the classes.
        codes = records.codes[self.columns].T
        row, column = np.nonzero(codes >= 0)
        places = codes[row, column] + self.segments.starts[column] + width * labels[row].astype(int)
        shape = len(labels), n_classes * width
        indicators = sparse.csr_array((np.ones(len(row)), (row, places)), shape)

        def count(members: Table) -> Table:
            """From weights shaped (n_rows, n_slots), count each cluster's recorded values."""
            return (indicators.T @ members).reshape(n_classes, width, -1).mT

        def expect(shares: Table, tables: Table) -> Table:
            """Return each cluster's expected count of every true value, and then of its rows."""
            recorded = np.tensordot(tables, noise.T, 1) + TINY
            scores = indicators @ np.log(recorded).mT.reshape(-1, len(slots))
            members = softmax(scores + safe_log(shares, -np.inf)[labels], axis=1)
            members *= records.weights[:, None]
            values = tables * np.tensordot(count(members) / recorded, noise, 1)
            rows = np.transpose([np.bincount(labels, own, n_classes) for own in members.T])
            return np.dstack([values, rows])

        def maximize(counts: Table) -> tuple[Table, Table]:
            values, rows = counts[..., :-1], (counts[..., -1] + 1) * used
            return rows / rows.sum(), self.segments.normalize(values + CLUSTER_SMOOTHING * centres)

        place_in_class = pd.Series(labels).groupby(labels).cumcount().to_numpy()
        seeds = count(1.0 * (place_in_class[:, None] == slots))
        towards = self.segments.normalize((np.tensordot(seeds, noise, 1) + TINY) * centres)
        start = expect(used / used.sum(), centres + SEED_SHARE * (towards - centres))
        result = em.run(lambda counts: expect(*maximize(counts)), start, TOLERANCE * start.size)
        (self.shares, self.tables), self.converged = maximize(result.counts), result.converged

    def __call__(self, codes: Codes, channels: Sequence[Channel]) -> Table:
        """Return log P(recorded class | recorded row), shaped (n_rows, n_classes)."""
        scores = safe_log(self.shares, -np.inf)
        for j, table in zip(self.columns, self.segments.split(self.tables), strict=True):
            recorded = np.tensordot(likelihoods(channels[j]), table, (1, 2))
            scores = scores + np.log(recorded + TINY)[codes[j]]
        return safe_log(softmax(scores, axis=(1, 2)).sum(axis=2))
