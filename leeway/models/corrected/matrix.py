"""From held-out predictions of the recorded labels to the label matrix and the true classes.

Where the features leave no doubt of a row's class, any other label is noise. So Eq. 5 is undone on
each prediction, the result is sharpened as far as the recorded labels bear out, and EM finds the
matrix from what is left.

``predictions`` are shaped (n_models, n_rows, n_classes), and ``counts`` (n_rows, n_classes): each
row's weight, under its recorded label.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from leeway.channel import Channel, normalize
from leeway.data.types import Table
from leeway.models.pooling import Pool
from leeway.noise import Uniform
from leeway.solvers import em
from leeway.solvers.dirichlet import best_strength

FLOOR = 0.5  # shared among the classes before a log is taken, since small predictions are rough
PLAIN, LEAST = 0.3, 1e-6  # the scale of a prediction's plain log, and where it is cut off
WEIGHT_PENALTY, SHIFT_PENALTY = 0.5, 2  # the precisions of their normal priors
TYPICAL = 0.3  # the surest share of each class, whose labels give the first matrix
MOST_AT_FIRST = 0.3  # the highest level of the even noise with which that is averaged
LEAST_LEAD = 0.1  # by which a class's own label must beat any other, or it has lost its name
RATE_STRENGTHS = (5, 20, 60, 200, 1000)  # rows' worth of pull towards one error rate for all
PATTERN_STRENGTHS = (0.3, 1, 3, 10, 30, 100, 1000)  # and towards errors that fall evenly
ROUNDS = 3  # of sharpening and EM; more give a worse matrix
TINY = 1e-12


class Correction(NamedTuple):
    """A ``matrix[observed, true]``, and how to read predictions of the recorded labels under it.

    ``weights`` multiply the two readings of each model, and ``shifts`` are added to each class's.
    """

    matrix: Table
    weights: Table
    shifts: Table

    def __call__(self, predictions: Table) -> Table:
        """Return P(true class | features), shaped (n_rows, n_classes)."""
        odds = _log_odds(predictions, self.matrix)
        return softmax(np.tensordot(self.weights, odds, 1) + self.shifts, axis=1)


def posterior(proba: Table, counts: Table, matrix: Table) -> Table:
    """Return P(true class | features, recorded label). A row without a label keeps ``proba``."""
    labelled = counts.sum(axis=1, keepdims=True) > 0
    return normalize((proba + TINY) * np.where(labelled, normalize(counts) @ matrix, 1))


def for_matrix(predictions: Table, counts: Table, matrix: Table) -> Correction:
    """Find the correction under which, through this matrix, the recorded labels are likeliest."""
    odds = _log_odds(predictions, matrix)
    sizes = [len(odds), len(matrix)]
    centre, penalties = np.repeat([[1 / len(odds), 0], [WEIGHT_PENALTY, SHIFT_PENALTY]], sizes, 1)
    pool = Pool(odds, normalize(counts) @ matrix + TINY, counts.sum(axis=1))
    return Correction(matrix, *np.split(pool.fit(centre, penalties).x, sizes[:1]))


def of_surest(proba: Table, counts: Table) -> Table:
    """Return the matrix that each class's surest rows show: the most noise that there could be."""
    rows, shares = counts.sum(axis=1), normalize(counts.sum(axis=0))
    limits = [
        np.quantile(column, 1 - TYPICAL * share, weights=rows, method="inverted_cdf")
        for column, share in zip(proba.T, shares, strict=True)
    ]
    seen = counts.T @ (proba >= np.array(limits) - TINY) + 2 * np.eye(len(shares))
    return _smoothed(seen, _priors(seen))


def estimate(predictions: Table, counts: Table, limit: Table) -> Correction:
    """Estimate the matrix too.

    Less noise and more overlap always explain the labels about as well, so the search starts from
    the ``limit`` of `of_surest`, and comes down only as far as the labels demand. A rare class's
    surest rows may belong to a common one, so half of that noise is first spread evenly.
    """
    level = min(1 - np.average(limit.diagonal(), weights=counts.sum(axis=0)), MOST_AT_FIRST)
    found = for_matrix(predictions, counts, (Uniform(level).matrix(len(limit)) + limit) / 2)
    for _ in range(ROUNDS):
        matrix = improve(found(predictions) + TINY, counts, found.matrix)
        if (matrix.diagonal() - _split(matrix)[1].max(axis=1)).min() < LEAST_LEAD:
            break
        found = for_matrix(predictions, counts, matrix)
    return found


def evened(matrix: Table, proba: Table) -> Table:
    """Return Model U at the level of the classes that have the most sure rows."""
    level = 1 - np.average(matrix.diagonal(), weights=(proba**4).sum(axis=0))
    return Uniform(float(level)).matrix(len(matrix))


def improve(proba: Table, counts: Table, start: Table) -> Table:
    """Fit the matrix by EM, with each row's P(true class | features) held fixed."""

    def expected(matrix: Table) -> Table:
        return matrix * ((counts / (proba @ matrix.T)).T @ proba)

    priors = _priors(expected(start))
    found = em.run(lambda table: expected(_smoothed(table, priors)), expected(start))
    return _smoothed(found.counts, priors)


def _log_odds(predictions: Table, matrix: Table) -> Table:
    """Read each model twice: with the matrix undone by Eq. 5, and as it stands.

    The second keeps the tails. Without them, classes that merely overlap look more like noise.
    """
    undone = Channel.dense(matrix).inverse(predictions).clip(0, 1) + FLOOR / len(matrix)
    return np.concatenate([np.log(undone), PLAIN * np.log(predictions.clip(LEAST, 1))])


def _split(table: Table) -> tuple[Table, Table]:
    """Split ``table[observed, true]`` into each true class's (right, wrong), and its errors."""
    errors = table.T[~np.eye(len(table), dtype=bool)].reshape(len(table), -1)
    return np.column_stack([table.diagonal(), errors.sum(axis=1)]), errors


def _priors(table: Table) -> tuple[Table, Table]:
    """Return pseudo-counts for both parts of `_split`, so that the classes borrow strength."""
    rates, errors = _split(table)
    pooled, evenly = normalize(rates.sum(axis=0) + 0.1), normalize(np.ones(len(table) - 1))
    for_rates = pooled * best_strength(rates, pooled, RATE_STRENGTHS)
    return for_rates, evenly * best_strength(errors, evenly, PATTERN_STRENGTHS)


def _smoothed(table: Table, priors: tuple[Table, Table]) -> Table:
    """Return the likeliest matrix, given the counts ``table[observed, true]``."""
    rates, errors = (normalize(part + prior) for part, prior in zip(_split(table), priors))
    matrix = np.diag(rates[:, 0])
    matrix[~np.eye(len(table), dtype=bool)] = (errors * rates[:, 1:]).ravel()
    return matrix.T
