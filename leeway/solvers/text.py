"""The default estimate for tables like text: many columns, in most of which one value dominates.

A rare word has too few rows to show how far its classes differ, so `prior` cannot choose for it.
Each class gets pseudo-counts in proportion to its size instead, and a word that no class uses then
says nothing. With the same count for every class it would speak for the smallest, and thousands of
words speak together.
"""

import numpy as np

from leeway.data.types import Table
from leeway.solvers.problem import Problem

RARITY = 0.05
"""A column is like a word if all its values but one are together this rare."""

WORDS, WORD_SHARE = (20, 100), (0.25, 0.5)
"""Over these ranges of such columns' number, and of their share, a table turns into text."""

PSEUDO_COUNTS = 2.0
"""For each value, over all classes. With two classes of one size, this is add-one smoothing."""

NOISE_WEIGHT = 0.5
"""How much the noise's variance counts against a class's departure from the pooled table."""


def degree(problem: Problem) -> float:
    """How far a problem is like text, from 0 to 1."""
    if len(problem.signal) <= WORDS[0]:
        return 0
    commonest = -problem.true.min(-problem.pooled().linear[0])
    words = (commonest >= 1 - RARITY) & (problem.signal > 0)
    return np.interp(words.sum(), WORDS, (0, 1)) * np.interp(words.mean(), WORD_SHARE, (0, 1))


def pseudo_counts(problem: Problem) -> Table:
    """Return pseudo-counts in proportion to the classes' sizes, shaped (n_classes, n_values)."""
    rows = problem.class_rows + 1e-9
    signal = 1 if problem.mixing is None else problem.mixing.signal
    return problem.true.spread(PSEUDO_COUNTS / signal * rows / rows.sum(axis=0))


def solve(problem: Problem) -> tuple[Table, Table]:
    """Return the tables, in closed form, and their pseudo-counts."""
    pseudo = pseudo_counts(problem)
    if problem.is_clean:
        counts = problem.counts
    else:
        table = problem.linear if problem.columns.is_clean else _shrunk(problem)
        counts = problem.true.spread(problem.class_rows) * table.clip(0, 1)
    return problem.true.normalize(counts + pseudo), pseudo


def _shrunk(problem: Problem) -> Table:
    """Draw the linear solution towards the pooled table, as far as it is feature noise."""
    pooled, inverse = problem.pooled(), problem.columns.inverse
    rows = np.maximum(problem.true.spread(pooled.totals), 1)
    centre = pooled.linear.clip(0, 1)
    # One row's variance in the linear solution, and the part that it would have without noise.
    variance = inverse.linear(pooled.shares, squared=True) - inverse.linear(pooled.shares) ** 2
    noiseless = centre * (1 - centre)
    added, real = np.maximum(variance - noiseless, 0), noiseless + PSEUDO_COUNTS / rows
    return centre + real / (real + NOISE_WEIGHT * added) * (problem.linear - pooled.linear)
