"""One second-order solver for every convex problem over probability tables.

It minimizes ``loss(observe(table)) - sum(prior * log(table))`` over tables whose rows sum to one,
by primal-dual Newton steps. With real pseudo-counts as ``prior`` that is the Bayesian estimate.
As they shrink to nothing it is an interior-point method for maximum likelihood or least squares,
and where the data leave a choice it ends at the most even table. Unlike EM, it does not slow
down near a singular matrix. No Hessian is stored: conjugate gradients solve for each step.
"""

import numpy as np

from leeway.data.types import Mask, Table
from leeway.solvers.problem import Problem

MAX_STEPS = 200


def minimize(
    problem: Problem,
    prior: Table | None = None,
    squares: bool = False,
    tolerance: float = 1e-7,
    start: Table | None = None,
) -> tuple[Table, Mask]:
    """Return the best tables, and for each column whether the steps converged.

    Parameters
    ----------
    problem : Problem
    prior : array of shape (n_classes, n_values), optional
        Positive pseudo-counts. Without them, cells at the boundary come out exactly zero.
    squares : bool
        Minimize the squared error of the shares instead of the negative log-likelihood.
    tolerance : float
        Stop once a full step gains less than this, relative to the smallest pseudo-count.
    start : array of shape (n_classes, n_values), optional
        Positive tables to begin from, in place of `first_guess`.
    """
    true, counts, present = problem.true, problem.counts, problem.present
    table = first_guess(problem, prior) if start is None else start
    scale = np.ones(len(true.sizes)) if squares else np.maximum(problem.totals.sum(axis=0), 1e-100)
    # The barrier is the weight of each log(table). It is the prior, or else falls to nearly zero.
    least = true.spread(scale * (1e-15 if squares else 1e-12))
    if prior is None:
        barrier, target = true.spread(scale * 1e-3) * np.ones_like(table), least
    else:
        barrier = target = np.maximum(prior, least)
    enough = tolerance * true.min(np.atleast_2d(target).min(axis=0)) + 1e-19 * scale

    # The duals stand for barrier / table and counts / shares. Letting them move freely is what
    # keeps the steps long next to the boundary.
    shares = np.maximum(problem.observe(table), 1e-300)
    counts = np.where(shares > 1e-300, counts, 0)  # a value that the noise can never produce
    table_dual, share_dual = barrier / table, counts / shares
    for _ in range(MAX_STEPS):
        # The loss's downhill gradient and its curvature, both in the recorded shares.
        if squares:
            descent, curvature = present * (problem.shares - shares), present.astype(float)
        else:
            descent, curvature = counts / shares, share_dual / shares
        gradient, barrier_curvature = problem.adjoint(descent) + barrier / table, table_dual / table
        step, decrement = _newton_step(problem, gradient, curvature, barrier_curvature)
        length = _step_length(problem, step / table)
        table_dual = _advance(table_dual, barrier / table - barrier_curvature * step)
        if not squares:
            share_dual = _advance(share_dual, descent - curvature * problem.differential(step))
        table = true.normalize(table + true.spread(length) * step)
        shares = np.maximum(problem.observe(table), 1e-300)
        converged = (decrement < enough) & (prior is not None or (barrier <= target).all())
        if converged.all():
            break
        if prior is None:
            shortest = length.min(axis=0)  # the barrier falls as fast as the steps keep up
            shrink = np.select([shortest > 0.9, shortest > 0.3], [0.01, 0.5], 1)
            barrier = np.maximum(barrier * true.spread(shrink), target)
    if prior is None:  # a cell that is smaller than its dual lies on the boundary
        table = true.normalize(np.where(table * true.spread(scale) < table_dual, 0, table))
    return table, converged


def first_guess(problem: Problem, prior: Table | None) -> Table:
    """Weigh the linear solution against the prior; without noise this is the answer."""
    true = problem.true
    clipped = true.normalize(np.maximum(problem.linear, 0))
    if prior is None:
        return 0.9 * clipped + 0.1 / true.spread(true.sizes)
    return true.normalize(true.spread(problem.class_rows * problem.signal**2) * clipped + prior)


def _step_length(problem: Problem, relative_step: Table) -> Table:
    """The length, at most one, at which no cell loses more than 99% of its size."""
    worst = problem.true.min(relative_step)
    if problem.mixing is not None:
        worst = worst.min(axis=0, keepdims=True)
    return 0.99 / np.maximum(-worst, 0.99)


def _advance(dual: Table, proposed: Table) -> Table:
    """Move a dual, which may not lose more than 99% of its size either."""
    return np.maximum(proposed, 0.01 * dual)


def _newton_step(
    problem: Problem, gradient: Table, curvature: Table, barrier_curvature: Table
) -> tuple[Table, Table]:
    """Solve the Newton equations, by conjugate gradients, among steps whose rows sum to zero.

    Returns the step and each column's Newton decrement. The preconditioner is one over the
    Hessian's diagonal. Under Model U that is the whole Hessian, so no iteration is needed.
    """
    true = problem.true
    preconditioner = 1 / (problem.adjoint(curvature, squared=True) + barrier_curvature)
    weights = preconditioner / true.spread(true.sum(preconditioner))

    def project(residual: Table) -> Table:
        """Take away the multiplier of each row's constraint, that it sum to one."""
        return residual - true.spread(true.sum(residual * weights))

    def dot(left: Table, right: Table) -> Table:
        products = left * right  # classes that no mixing couples are problems of their own
        return true.sum(products if problem.mixing is None else products.sum(axis=0, keepdims=True))

    gradient = residual = project(gradient)
    direction = preconditioner * residual
    norm = dot(residual, direction)
    if problem.blocks.is_diagonal and problem.mixing is None:
        return direction, norm.sum(axis=0)
    step, goal = np.zeros_like(gradient), 1e-5 * norm + 1e-300
    unknowns = true.sizes.max() * (1 if problem.mixing is None else len(gradient))
    for _ in range(min(4 * unknowns + 10, 1000)):  # without rounding, one for each would do
        product = problem.adjoint(curvature * problem.differential(direction))
        product += barrier_curvature * direction  # now the Hessian times the direction
        active = norm > goal
        length = true.spread(active * norm / np.maximum(dot(direction, product), 1e-300))
        step += length * direction
        residual = project(residual - length * product)
        preconditioned = preconditioner * residual
        previous, norm = norm, dot(residual, preconditioned)
        if (norm <= goal).all():
            break
        momentum = true.spread(active * norm / np.maximum(previous, 1e-300))
        direction = preconditioned + momentum * direction
    return step, dot(gradient, step).sum(axis=0)
