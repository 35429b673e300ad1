"""The paper's method: a linear system, then constrained least squares (section 3).

`Problem.linear` solves the linear system: Eq. 5 for the features, and Eq. 20 for the classes. Where
its answer is no distribution, the paper takes the one whose noisy image is nearest to the record.
"""

import numpy as np
from scipy.optimize import nnls

from leeway.channel import Channel
from leeway.data.types import Mask, Table
from leeway.solvers import newton
from leeway.solvers.problem import Problem


def solve(problem: Problem) -> tuple[Table, Mask]:
    """Correct the features (Eq. 34), then the classes (Eq. 35). Also say which converged."""
    if problem.mixing is None:
        return _correct_features(problem), np.ones(len(problem.signal), bool)
    shares = _correct_features(Problem(problem.counts, problem.columns))  # P(X | C')
    counts = shares * problem.true.spread(problem.totals)
    clean = [Channel.symmetric(1, channel.size) for channel in problem.columns.channels]
    return optimize(Problem(counts, clean, problem.mixing), squares=True)


def optimize(problem: Problem, squares: bool) -> tuple[Table, Mask]:
    """Keep the linear solution where it is the optimum, and optimize the other columns.

    The aim is the paper's least ``squares``, or else the greatest likelihood.
    """
    residual = problem.present * (problem.shares - problem.observe(problem.linear))
    optimal = problem.recorded.sum(np.abs(residual).max(axis=0)) < 1e-10
    if squares:  # under a singular matrix nothing fits exactly, yet the gradient may vanish
        optimal |= problem.true.sum(np.abs(problem.adjoint(residual)).max(axis=0)) < 1e-12
    solved = optimal & problem.feasible(problem.linear)
    table = problem.true.normalize(np.maximum(problem.linear, 0))
    if solved.all():
        return table, solved
    best, converged = newton.minimize(problem, squares=squares)
    return np.where(problem.true.spread(solved), table, best), solved | converged


def _correct_features(problem: Problem) -> Table:
    """Section 3.1: solve Eq. 5, and replace each class's solution that is no distribution."""
    table = problem.linear.copy()
    tables, shares = problem.true.split(table), problem.recorded.split(problem.shares)
    for j in np.flatnonzero(~problem.feasible(table)).tolist():
        outside, channel = tables[j].min(axis=1) < 0, problem.columns.channels[j]
        if channel.is_dense:
            tables[j][outside] = [least_squares(channel.matrix, row) for row in shares[j][outside]]
        else:
            tables[j][outside] = project(tables[j][outside])
    return problem.true.normalize(np.maximum(table, 0))


def project(points: Table) -> Table:
    """Return the nearest distribution to each row: section 3.1's optimum under Model U.

    Model U shrinks all distances alike, so the nearest to Eq. 9's answer also fits the record best.
    """
    points = points - points.max(axis=-1, keepdims=True)  # keeps precision when they are far away
    falling = -np.sort(-points, axis=-1)
    # Shifting the k largest entries down by shifts[k - 1] would make them sum to one.
    shifts = (np.cumsum(falling, axis=-1) - 1) / np.arange(1, points.shape[-1] + 1)
    return np.maximum(points - shifts.max(axis=-1, keepdims=True), 0)


def least_squares(matrix: Table, shares: Table) -> Table:
    """Return the distribution p that minimizes ``|matrix @ p - shares|``, for any matrix.

    On distributions the residual is linear in p, so the optimum is a non-negative least-squares
    solution, rescaled. A faint ridge towards uniform decides between equally good answers.
    """
    size = matrix.shape[1]
    ridge = 1e-7 * (np.eye(size) - 1 / size)
    system = np.vstack([np.ones(size), matrix - shares[:, None], ridge])
    weights, _ = nnls(system, np.eye(1, len(system))[0], maxiter=30 * size)
    return weights / weights.sum()


def feasible_levels(shares: Table) -> tuple[float, float]:
    """Eq. 15: Eq. 9 is feasible for t up to the first bound, and from the second on.

    ``shares`` is P(X' | C) for one class. The bounds themselves are feasible too, though the
    paper's inequalities are strict.
    """
    shares = np.asarray(shares, float)
    others, low, high = len(shares) - 1, shares.min(), shares.max()
    return float(min(others * low, 1 - high)), float(max(others * high, 1 - low))


def feasible_class_levels(shares: Table) -> tuple[float, float]:
    """Eq. 33: Eq. 24 is feasible for t up to the first bound, and from the second on.

    ``shares`` is P(X = x | C') for one value, over the recorded classes.
    """
    shares = np.asarray(shares, float)
    parts = [part / part.sum() for part in (shares, 1 - shares) if part.sum() > 0]
    others = len(shares) - 1
    return float(others * min(map(np.min, parts))), float(others * max(map(np.max, parts)))
