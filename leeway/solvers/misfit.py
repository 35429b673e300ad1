"""A test of fit: could *any* true table have given these counts under the declared noise?

Each row of counts is compared with the best table for it. That table's deviance is at most the
true table's, which is about chi-squared, so the test is conservative. Only overstated noise can
fail it: data with more noise than declared always look like some flatter truth.
"""

import numpy as np
from scipy.special import chdtrc, rel_entr

from leeway.data.types import Mask, Table
from leeway.solvers import newton
from leeway.solvers.problem import Problem

LEVEL = 1e-4
"""The most that a data set which does follow its declared noise risks a false alarm."""


def contradicts(problem: Problem) -> Mask:
    """Return, for each column, whether some class's counts contradict its channel."""
    if problem.columns.is_clean:
        return np.zeros(len(problem.signal), bool)
    if problem.mixing is not None:
        problem = Problem(problem.counts, problem.columns)
    # Any table bounds the best one's deviance from above, so most data pass on a rough one.
    suspect = _rejects(problem, problem.true.normalize(np.maximum(problem.linear, 0)))
    if not suspect.any():
        return suspect
    # A twentieth of a pseudo-count adds at most a tenth to the deviance per value.
    nearly_best, _ = newton.minimize(problem, np.full(problem.linear.shape, 0.05), tolerance=10)
    return suspect & _rejects(problem, nearly_best)


def _rejects(problem: Problem, table: Table) -> Mask:
    recorded = problem.recorded
    # An estimated matrix is only as good as its audit, and its zeros are not certain.
    error = problem.columns.audit_error
    rows = problem.totals / (1 + problem.totals * error)
    fitted = recorded.normalize(np.maximum(problem.observe(table), 1e-300) + recorded.spread(error))
    deviance = 2 * rows * recorded.sum(rel_entr(problem.shares, fitted))
    # In sparse tables the deviance runs up to a fifth above its chi-squared mean.
    chance = chdtrc(np.maximum(recorded.sizes - 1, 1), np.maximum(deviance.max(axis=0), 0) / 1.2)
    return chance < LEVEL / deviance.size
