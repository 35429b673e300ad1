"""The default prior: each class is drawn towards the pooled table, as far as the counts suggest.

This is empirical Bayes. A column's *dispersion* says how much its classes differ: the share of a
value's variance m (1 - m) that lies between them. A Dirichlet prior with that dispersion has
``1 / dispersion - 1`` pseudo-counts. It is estimated on a grid from the recorded counts, allowing
for what the noise does to them, and classes and columns lend each other evidence. The
pooled table is drawn towards uniform in the same way.
"""

import numpy as np
from scipy.special import softmax

from leeway.channel import normalize
from leeway.data.types import Table
from leeway.solvers import newton
from leeway.solvers.problem import Problem

WIDEST, NARROWEST = 0.9, 1e-3
"""The dispersions to try run from the first down to the second's share of it, per value."""

BANDWIDTH = 0.14
"""How alike two columns' dispersions are, as a share of that range. Less lends more evidence."""

POOLED_FLOOR = 0.2
"""Pseudo-counts that keep every value of the pooled table possible."""

NOISELESS_SHARE = 0.2
"""The share of the prior's strength that is used without noise. Shrinking steadies the tables but
weakens their evidence against the class prior, so all is used only where the signal is gone."""

NEAR_ZERO = 0.3
"""Under noise, pseudo-counts below this are reduced. A fraction a of one holds the mode sqrt(a)
standard errors above zero, while the posterior mean is only about a standard errors up."""

SMALL_CLASS = 30
"""A class of this many rows gets half a row of even pseudo-counts, since it cannot show that a
value never occurs. A smaller class gets more."""

CACHE_CELLS = 20_000
"""The cells that fit the processor's cache, in each of the few arrays needed at once."""

_GRID = np.linspace(0, 1, 14)[:, None]
_SMOOTHER = normalize(np.exp(-0.5 * ((_GRID - _GRID.T) / BANDWIDTH) ** 2)).T


def resolve(problem: Problem, alpha: float | str) -> Table:
    """Return pseudo-counts, shaped (n_classes, n_values): ``alpha`` in each cell, or chosen."""
    if alpha == "auto":
        return choose(problem)
    return np.broadcast_to(float(alpha), (len(problem.counts), problem.true.sizes.sum()))


def choose(problem: Problem) -> Table:
    """Return the pseudo-counts that the recorded counts suggest."""
    true, pooled = problem.true, problem.pooled()
    uniform = 1 / true.spread(true.sizes)[None]
    strength = 1 / _dispersion(pooled, uniform, pooled.blocks(uniform), distance=1, outside=1) - 1
    towards_uniform = true.spread(strength) * uniform + POOLED_FLOOR
    centre, _ = newton.minimize(pooled, towards_uniform, tolerance=0.1)

    # A large class lies close to the pooled table simply because it makes up most of it.
    # Its squared distance is scaled by that between its own mixture of classes and everyone's.
    shares = normalize(problem.totals.sum(axis=1))
    if problem.mixing is not None:
        shares = shares @ problem.mixing.compatibility
    distance = recorded_distance = 1 - 2 * shares + shares @ shares
    if problem.mixing is not None:
        recorded_distance = ((problem.mixing.compatibility - shares) ** 2).sum(axis=1)
    outside = problem.recorded.spread((1 - normalize(problem.totals.T).T).clip(1e-9))
    dispersion = _dispersion(problem, centre, pooled.shares, recorded_distance[:, None], outside)
    strength = (1 / dispersion - 1) * ((1 - shares + 1e-6) / (distance + 1e-6))[:, None]

    lost = np.maximum(1 - problem.signal**2, 0)
    counts = true.spread(strength * (NOISELESS_SHARE + (1 - NOISELESS_SHARE) * lost)) * centre
    counts = counts**2 / (counts + true.spread(NEAR_ZERO * lost + 1e-12))
    return counts + true.spread(1 / (1 + problem.class_rows / SMALL_CLASS) / true.sizes)


def _dispersion(
    problem: Problem, centre: Table, expected: Table, distance: Table | int, outside: Table | int
) -> Table:
    """Return a dispersion for each class and column, from how far shares stray from ``expected``.

    Each recorded share is taken as normal, with a sampling variance and a variance that the
    dispersion adds. The first is scaled by the share of the rows ``outside`` the class, and the
    second by its ``distance``. ``centre`` is the true table that the prior draws towards.
    """
    recorded, blocks = problem.recorded, problem.blocks
    moved, rows = blocks.linear(centre), recorded.spread(problem.totals)
    shares = moved + blocks.floor
    within = np.maximum(shares * (1 - shares), 1e-12) * outside
    between = np.maximum(blocks.linear(centre, squared=True) - moved**2, 0) * distance
    kind = np.float32 if rows.size > CACHE_CELLS else np.float64  # logarithms then set the pace
    squared_z = (rows * (problem.shares - expected) ** 2 / within).astype(kind)
    inflation = (np.maximum(rows - 1, 0) * between / within).astype(kind)

    grid, deviance = WIDEST * (NARROWEST / problem.true.sizes) ** _GRID, []
    for some in np.array_split(grid, min(1 + rows.size // CACHE_CELLS, len(grid))):
        variance = 1 + recorded.spread(some.astype(kind))[:, None] * inflation
        deviance.append(recorded.sum(np.log(variance) + squared_z / variance))
    # Rows sum to one and classes to the pooled table, so not every cell is free.
    free = (1 - 1 / recorded.sizes) * max(len(rows) - 1, 1) / len(rows)
    return _posterior_mean(grid, -0.5 * free * np.concatenate(deviance))


def _posterior_mean(grid: Table, log_likelihood: Table) -> Table:
    """Average the ``grid``, given log-likelihoods shaped (n_points, n_classes, n_columns).

    A column's prior is the other columns' posteriors, smoothed; a class's is its column's.
    """
    column = likelihood = softmax(log_likelihood.sum(axis=1), axis=0)
    for _ in range(3):
        others = _SMOOTHER @ (column.sum(axis=1, keepdims=True) - column)
        column = likelihood * (1 / len(grid) + others)
        column /= column.sum(axis=0)
    if log_likelihood.shape[1] == 1:
        return (grid * column).sum(axis=0)
    weights = np.exp(log_likelihood - log_likelihood.max(axis=0)) * (_SMOOTHER @ column)[:, None]
    return (grid[:, None] * weights).sum(axis=0) / weights.sum(axis=0)
