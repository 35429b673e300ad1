"""Tables over several variables at once, recovered from their noisy counts.

Noise acts on each variable separately, so Eq. 3 applies to one axis of a table at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leeway.channel import normalize
from leeway.data.types import Table
from leeway.models.network.records import CLASS, Records, likelihoods
from leeway.solvers import em

SMOOTHING = 5.0  # pseudo-counts that pull each row of a table towards that with a parent fewer
PRESENCE = 0.1  # pseudo-counts for each combination of parents, since EM never leaves a zero
TINY = 1e-100  # stands in for a probability of zero
DIGITS = 9  # scores that agree this far are tied, whatever the processor
MERGED_SIZE = 64  # neighbouring axes are treated as one, up to this many cells


def push(table: Table, matrices: Sequence[Table]) -> Table:
    """Multiply each axis of a table by its own matrix; return the cells in a flat array."""
    for matrix in matrices:  # each product moves the first axis to the end
        table = table.reshape(matrix.shape[1], -1).T @ matrix.T
    return table.ravel()


def merge(matrices: Sequence[Table]) -> list[Table]:
    """Return fewer matrices that `push` a table to the same result, which is quicker."""
    merged = [matrices[0]]
    for matrix in matrices[1:]:
        size = len(merged[-1]) * len(matrix)
        if size <= MERGED_SIZE:
            merged[-1] = (merged[-1][:, None, :, None] * matrix[:, None]).reshape(size, -1)
        else:
            merged.append(matrix)
    return merged


@dataclass(frozen=True)
class Counted:
    """The recorded ``counts`` of the class against some columns, and their axes' noise."""

    counts: Table
    matrices: list[Table]

    @classmethod
    def of(cls, records: Records, columns: Sequence[int]) -> "Counted":
        variables = (CLASS, *columns)
        matrices = [likelihoods(records.channels[v])[: records.levels[v]] for v in variables]
        return cls(records.counts(columns), merge(matrices))

    def expect(self, joint: Table) -> tuple[Table, float]:
        """Return the true counts expected behind the recorded ones, and the log-likelihood."""
        counts, recorded = self.counts.ravel(), push(joint, self.matrices) + TINY
        ratios = push(counts / recorded, [matrix.T for matrix in self.matrices])
        return joint * ratios.reshape(joint.shape), float(counts @ np.log(recorded))


class Family:
    """The class, a column's parents and the column itself, which is the last of ``columns``.

    ``naive`` is the column's P(value | class). Tables have an axis for each variable.
    """

    def __init__(self, records: Records, columns: Sequence[int], naive: Table) -> None:
        self.counted = Counted.of(records, columns)
        self.naive = naive.reshape(len(naive), *[1] * (len(columns) - 1), -1)
        channels = [records.channels[v] for v in (CLASS, *columns)]
        complete = self.counted.counts[tuple(slice(channel.size) for channel in channels)]
        linear = push(complete, [channel.inverse.matrix for channel in channels])  # Eq. 5
        self.start = np.maximum(linear, 0).reshape(complete.shape)

    def recover(self, used: int, max_rounds: int | None = None) -> tuple[Table, bool]:
        """Estimate P(class, parents, child) by EM; the child depends on ``used`` parents only.

        Also return whether EM converged.
        """
        centre = self.naive
        for fewer in range(used):
            centre = normalize(_pool(self.start, fewer) + SMOOTHING * centre)
        pseudo = SMOOTHING * centre + TINY

        def maximize(expected: Table) -> Table:
            child = _pool(expected, used) + pseudo
            parents = expected.sum(axis=-1, keepdims=True) + PRESENCE
            return child / child.sum(axis=-1, keepdims=True) * (parents / parents.sum())

        def step(expected: Table) -> Table:
            return self.counted.expect(maximize(expected))[0]

        found = em.run(step, self.start, max_rounds=max_rounds)
        return maximize(found.counts), found.converged


def _pool(table: Table, used: int) -> Table:
    """Sum a family's table over all but the first ``used`` parents, keeping their axes."""
    return table.sum(axis=tuple(range(used + 1, table.ndim - 1)), keepdims=True)
