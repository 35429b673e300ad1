"""What the held-out labels show: whether there is noise, and whether a change predicts better."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from leeway.channel import Channel, normalize
from leeway.data.types import Codes, Table
from leeway.models.corrected.matrix import TINY
from leeway.models.pooling import Pool

HANDICAPS = (0, 2.5, 5, 7.5)  # in nats: of no noise, even noise, the estimate and the limit
NEGLIGIBLE = 0.02  # a share of wrong labels that is not worth correcting
CLEARLY = 2  # standard errors by which new predictions must beat the estimator's own


def choose(proba: Table, counts: Table, matrices: list[Table], folds: list[Codes]) -> int:
    """Return which of the four ``matrices`` of `HANDICAPS` best fits the surest rows' mistakes.

    Where classes merely overlap, ever surer rows have ever fewer mistakes. A good model has learnt
    either pattern, so its ``proba`` cannot tell which holds. Only their ranks are used.
    """
    if 1 - np.average(matrices[2].diagonal(), weights=counts.sum(axis=0)) < NEGLIGIBLE:
        return 0
    # Ranks within a fold keep equal rows tied, and ranks overall keep the classes' borders sharp.
    sureness, centre = np.array([_normal_scores(proba)] * 2), np.zeros(2 + proba.shape[1])
    for fold in folds:
        sureness[0, fold] = _normal_scores(proba[fold])
    pools = [Pool(sureness, normalize(counts) @ m + TINY, counts.sum(axis=1)) for m in matrices]
    losses = [pool.fit(centre, 1e-3).fun for pool in pools]
    return int(np.argmin(losses + np.array(HANDICAPS)))


def _normal_scores(proba: Table) -> Table:
    ranks = pd.DataFrame(proba.round(12)).rank().to_numpy()
    return ndtri((ranks - 0.5) / len(proba))


def sure_gain(new: Table, old: Table, counts: Table, matrix: Table) -> float:
    """Return how many more true classes ``new`` finds than ``old`` at least, under ``matrix``."""
    truth = Channel.dense(matrix).inverse(normalize(counts))  # unbiased, by Eq. 5
    each = np.arange(len(counts))
    gains, rows = truth[each, new.argmax(axis=1)] - truth[each, old.argmax(axis=1)], counts.sum(1)
    return float(rows @ gains - CLEARLY * np.sqrt(rows @ gains**2))
