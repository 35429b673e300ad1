"""What the held-out labels show: whether there is noise, and whether a change predicts better."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from leeway.channel import Channel, normalize
from leeway.data.types import Table
from leeway.models.corrected.folds import Splits
from leeway.models.corrected.matrix import EPSILON
from leeway.models.pooling import LogPool
from leeway.noise import Uniform

COMPLEXITY = (0, 2.5, 4, 7.5)  # penalties in nats: no noise, Model U, the estimate and the limit
NEGLIGIBLE = 0.02  # a share of wrong labels that is not worth correcting
CLEARLY = 2  # standard errors by which new predictions must beat the estimator's own


def choose_matrix(
    proba: Table, counts: Table, splits: Splits, estimate: Table, limit: Table
) -> Table | None:
    """Return the matrix that best fits the surest rows' mistakes, or None if no noise does.

    The candidates are Model U at the level of the ``estimate``, that itself, and the ``limit``.
    Where classes merely overlap, ever surer rows have ever fewer mistakes. A good model has learnt
    either pattern, so its ``proba`` cannot tell which holds. Only their ranks are used.
    """
    level = 1 - np.average(estimate.diagonal(), weights=counts.sum(axis=0))
    if level < NEGLIGIBLE:
        return None
    # Ranks within a fold keep equal rows tied, and ranks overall keep the classes' borders sharp.
    scores = np.array([_normal_scores(proba)] * 2)
    for _, fold in splits:
        scores[0, fold] = _normal_scores(proba[fold])
    matrices, losses = (
        [Uniform(t).matrix(len(estimate)) for t in (0, level)] + [estimate, limit],
        [],
    )
    for matrix in matrices:
        pool = LogPool(scores, normalize(counts) @ matrix + EPSILON, counts.sum(axis=1))
        losses.append(pool.fit(np.zeros(2 + len(matrix)), precision=1e-3).fun)
    best = np.argmin(np.add(losses, COMPLEXITY))
    return matrices[best] if best else None


def _normal_scores(proba: Table) -> Table:
    return ndtri((rankdata(proba.round(12), axis=0) - 0.5) / len(proba))


def sure_gain(new: Table, old: Table, counts: Table, matrix: Table) -> float:
    """Return how many more true classes ``new`` finds than ``old`` at least, under ``matrix``."""
    truth = Channel.dense(matrix).inverse(normalize(counts))  # unbiased, by Eq. 5
    each, rows = np.arange(len(counts)), counts.sum(axis=1)
    gains = truth[each, new.argmax(axis=1)] - truth[each, old.argmax(axis=1)]
    return float(rows @ gains - CLEARLY * np.sqrt(rows @ gains**2))
