"""What the held-out labels show: whether there is noise, and whether a change predicts better."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from leeway.channel import Channel, normalize
from leeway.data.types import Table
from leeway.models.corrected.folds import Splits
from leeway.models.corrected.matrix import TINY
from leeway.models.pooling import LogPool

DECISIVE = 3  # nats by which noise must explain the labels better than overlap alone
NEGLIGIBLE = 0.02  # a share of wrong labels that is not worth correcting
CLEARLY = 2  # standard errors by which new predictions must beat the estimator's own


def shows_noise(proba: Table, counts: Table, matrix: Table, splits: Splits) -> bool:
    """Whether this ``matrix`` fits the surest rows' mistakes clearly better than no noise does.

    Where classes merely overlap, ever surer rows have ever fewer mistakes. A good model has learnt
    either pattern, so its ``proba`` cannot tell which holds. Only their ranks are used.
    """
    if 1 - np.average(matrix.diagonal(), weights=counts.sum(axis=0)) < NEGLIGIBLE:
        return False
    # Ranks within a fold keep equal rows tied, and ranks overall keep the classes' borders sharp.
    scores = np.array([_normal_scores(proba)] * 2)
    for _, fold in splits:
        scores[0, fold] = _normal_scores(proba[fold])

    def loss(evidence: Table) -> float:
        pool = LogPool(scores, evidence + TINY, counts.sum(axis=1))
        return pool.fit(np.zeros(2 + len(matrix)), precision=1e-3).fun

    return bool(loss(normalize(counts) @ matrix) + DECISIVE < loss(normalize(counts)))


def _normal_scores(proba: Table) -> Table:
    return ndtri((rankdata(proba.round(12), axis=0) - 0.5) / len(proba))


def sure_gain(new: Table, old: Table, counts: Table, matrix: Table) -> float:
    """Return how many more true classes ``new`` finds than ``old`` at least, under ``matrix``."""
    truth = Channel.dense(matrix).inverse(normalize(counts))  # unbiased, by Eq. 5
    each, rows = np.arange(len(counts)), counts.sum(axis=1)
    gains = truth[each, new.argmax(axis=1)] - truth[each, old.argmax(axis=1)]
    return float(rows @ gains - CLEARLY * np.sqrt(rows @ gains**2))
