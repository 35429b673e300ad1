"""EM on the network of Figure 1(a), with the clean features hidden: the rival of Figure 7.

Given the class, each hidden X touches only its own X', so rows with the same class and recorded
value have the same posterior. One step on the count tables is therefore one step on all the rows.
Columns lie side by side, and their noise matrices along one diagonal.

The figure studies the textbook's steps and stopping rule, so this does not use `leeway.solvers.em`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from leeway.channel import check_dense, normalize
from leeway.data.types import Table


@dataclass(frozen=True)
class HiddenFit:
    """Where EM stopped.

    Each column has a ``conditional[class, value]`` and a ``channel[observed, true]``.
    ``objective`` is log P(X' | C) of all the rows, at the start and after each step.
    """

    conditionals: list[Table]
    channels: list[Table]
    objective: Table
    converged: bool


def em(
    counts: Sequence[Table],
    conditionals: Sequence[Table],
    channels: Sequence[Table],
    learn_noise: bool,
    max_iter: int = 10_000,
    tolerance: float = 0.01,
) -> HiddenFit:
    """Maximize the likelihood of the recorded counts by EM, from the given tables.

    Parameters
    ----------
    counts, conditionals : list of arrays of shape (n_classes, n_values)
        Each column's recorded counts, and the P(X | C) to start from.
    channels : list of arrays of shape (n_values, n_values)
        Each column's P(X' | X), with columns that sum to one.
    learn_noise : bool
        Whether the channels are only a start too, or are held fixed.
    max_iter, tolerance
        Stop after so many steps, or after one that gains less than ``tolerance`` nats.
    """
    sizes = [table.shape[1] for table in counts]
    check_dense(sum(sizes))
    seen, start = np.hstack(counts), np.hstack(conditionals)
    rows = np.stack([part.sum(axis=1) for part in counts], axis=1).repeat(sizes, axis=1)

    table, channel, objective = start, block_diag(*channels), []
    while True:
        shares = table @ channel.T + 1e-300  # Eq. 3
        objective.append(np.vdot(seen, np.log(shares)))
        converged = len(objective) > 1 and objective[-1] - objective[-2] < tolerance
        if converged or len(objective) > max_iter:
            break
        # E: table[c, x] * channel[x', x] * ratio[c, x'] rows are expected to be (c, x, x').
        # M: add those up over x' for the table, and over c for the channel. Whatever no row bears
        # on stays as it was.
        ratio = seen / shares
        expected = table * (ratio @ channel)
        if learn_noise:
            pairs = channel * (ratio.T @ table)
            totals = pairs.sum(axis=0)
            channel = np.divide(pairs, totals, out=channel.copy(), where=totals > 0)
        table = np.divide(expected, rows, out=start.copy(), where=rows > 0)
    own = [slice(stop - size, stop) for size, stop in zip(sizes, np.cumsum(sizes), strict=True)]
    tables, matrices = [table[:, s] for s in own], [channel[s, s] for s in own]
    return HiddenFit(tables, matrices, np.array(objective), bool(converged))


def random_start(
    counts: Sequence[Table], generator: np.random.Generator
) -> tuple[list[Table], list[Table]]:
    """Draw conditionals and channels for `em`, each distribution uniformly among all."""
    tables = [generator.exponential(size=part.shape) for part in counts]
    channels = [generator.exponential(size=(part.shape[1],) * 2) for part in counts]
    return [normalize(table) for table in tables], [normalize(channel).T for channel in channels]
