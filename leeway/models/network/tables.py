"""Tables over several variables at once, recovered from their noisy counts.

Noise acts on each variable separately, so Eq. 3 applies to one axis of a table at a time.
"""

from collections.abc import Sequence

import numpy as np

from leeway.channel import normalize
from leeway.data.types import Table
from leeway.models.network.records import CLASS, Records, likelihoods
from leeway.solvers import em

SMOOTHING = 5.0  # pseudo-counts that draw each row of a table towards naive Bayes's
PARENT_SMOOTHING = 0.1  # pseudo-counts for each combination of parents, as EM never leaves a zero
TINY = 1e-100  # stands in for a probability of zero


def along_axes(table: Table, matrices: Sequence[Table]) -> Table:
    """Multiply each axis of a table by its own matrix; return the cells in a flat array."""
    for matrix in matrices:  # each product moves the first axis to the end
        table = table.reshape(matrix.shape[1], -1).T @ matrix.T
    return table.ravel()


class NoisyCounts:
    """The recorded ``counts`` of the class against some columns, and their axes' noise."""

    def __init__(self, records: Records, columns: Sequence[int]) -> None:
        variables, self.counts = (CLASS, *columns), records.counts(columns)
        self.matrices = [likelihoods(records.channels[v])[: records.levels[v]] for v in variables]

    def expect(self, joint: Table) -> tuple[Table, float]:
        """Return the true counts expected behind the recorded ones, and the log-likelihood."""
        counts, recorded = self.counts.ravel(), along_axes(joint, self.matrices) + TINY
        ratios = along_axes(counts / recorded, [matrix.T for matrix in self.matrices])
        return joint * ratios.reshape(joint.shape), float(counts @ np.log(recorded))


class Family(NoisyCounts):
    """The class, a column's parents and the column itself, which is the last of ``columns``.

    ``naive`` is the column's P(value | class). Tables have an axis for each variable.
    """

    def __init__(self, records: Records, columns: Sequence[int], naive: Table) -> None:
        super().__init__(records, columns)
        self.naive = naive.reshape(len(naive), *[1] * (len(columns) - 1), -1)
        channels = [records.channels[v] for v in (CLASS, *columns)]
        complete = self.counts[tuple(slice(channel.size) for channel in channels)]
        linear = along_axes(complete, [channel.inverse.matrix for channel in channels])  # Eq. 5
        self.start = np.maximum(linear, 0).reshape(complete.shape)

    def recover(self, last_edge: bool = True, max_rounds: int | None = None) -> tuple[Table, bool]:
        """Return P(class, parents, child) by EM, and whether it converged.

        Without the ``last_edge``, the child does not depend on its last parent.
        """

        def maximize(expected: Table) -> Table:
            child = expected if last_edge else expected.sum(axis=-2, keepdims=True)
            parents = expected.sum(axis=-1, keepdims=True) + PARENT_SMOOTHING
            return normalize(child + SMOOTHING * self.naive + TINY) * (parents / parents.sum())

        result = em.run(lambda c: self.expect(maximize(c))[0], self.start, max_rounds=max_rounds)
        return maximize(result.counts), result.converged
