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
from leeway.models.pooling import LogPool
from leeway.noise import Uniform
from leeway.solvers import em
from leeway.solvers.dirichlet import best_strength

FLOOR = 0.5  # shared among the classes before a log is taken, since small predictions are rough
PLAIN_SCALE, PLAIN_FLOOR = 0.3, 1e-6  # of a prediction's plain log, and where it is cut off
PRECISION = 0.5  # of the normal prior on the models' weights and the classes' biases
SUREST = 0.3  # the share of each class whose labels give the first matrix
MOST_AT_FIRST = 0.3  # the highest level of the even noise with which that is averaged
LEAST_LEAD = 0.1  # by which a class's own label must be likelier than any other
RATE_STRENGTHS = (5, 20, 60, 200, 1000)  # pseudo-counts that may draw error rates to their mean
ERROR_SMOOTHING = 2  # pseudo-counts that share a class's errors evenly among the other classes
ROUNDS = 3  # of pooling and EM
EPSILON = 1e-12  # keeps probabilities above zero


class Correction(NamedTuple):
    """A ``matrix[observed, true]``, and how to read predictions of the recorded labels under it.

    ``weights`` multiply the two readings of each model, and ``biases`` are added to each class's.
    """

    matrix: Table
    weights: Table
    biases: Table

    def __call__(self, predictions: Table) -> Table:
        """Return P(true class | features), shaped (n_rows, n_classes)."""
        odds = _readings(predictions, self.matrix)
        return softmax(np.tensordot(self.weights, odds, 1) + self.biases, axis=1)


def posterior(proba: Table, counts: Table, matrix: Table) -> Table:
    """Return P(true class | features, recorded label). A row without a label keeps ``proba``."""
    labelled = counts.sum(axis=1, keepdims=True) > 0
    return normalize((proba + EPSILON) * np.where(labelled, normalize(counts) @ matrix, 1))


def for_matrix(predictions: Table, counts: Table, matrix: Table) -> Correction:
    """Find the correction under which, through this matrix, the recorded labels are likeliest."""
    odds = _readings(predictions, matrix)
    pool = LogPool(odds, normalize(counts) @ matrix + EPSILON, counts.sum(axis=1))
    fitted = pool.fit(np.repeat([1 / len(odds), 0], [len(odds), len(matrix)]), PRECISION).x
    return Correction(matrix, *np.split(fitted, [len(odds)]))


def of_surest(proba: Table, counts: Table) -> Table:
    """Return the matrix that each class's surest rows show: the most noise that there could be.

    A class that seems to be recorded as another is a rare one, whose surest rows belong to that
    other. It gets the overall rate of errors, unless there is just one other class to go by.
    """
    rows, shares = counts.sum(axis=1), normalize(counts.sum(axis=0))
    limits = [
        np.quantile(column, 1 - SUREST * share, weights=rows, method="inverted_cdf")
        for column, share in zip(proba.T, shares, strict=True)
    ]
    surest = counts.T @ (proba >= np.array(limits) - EPSILON) + 2 * np.eye(len(shares))
    matrix = _smoothed(surest, _rate_prior(surest))
    if len(matrix) == 2:
        return matrix
    right, errors = shares @ matrix.diagonal(), matrix - np.diag(matrix.diagonal())
    usual = right * np.eye(len(matrix)) + (1 - right) * errors / errors.sum(axis=0)
    return np.where(_leads(matrix) < LEAST_LEAD, usual, matrix)


def estimate(predictions: Table, counts: Table, limit: Table) -> Correction:
    """Estimate the matrix too.

    Less noise and more overlap always explain the labels about as well, so the search starts from
    the ``limit`` of `of_surest`, and comes down only as far as the labels demand. A rare class's
    surest rows may belong to a common one, so half of that noise is first spread evenly.
    """
    level = min(1 - np.average(limit.diagonal(), weights=counts.sum(axis=0)), MOST_AT_FIRST)
    correction = for_matrix(predictions, counts, (Uniform(level).matrix(len(limit)) + limit) / 2)
    for _ in range(ROUNDS):
        matrix = improve(correction(predictions) + EPSILON, counts, correction.matrix)
        if _leads(matrix).min() < LEAST_LEAD:
            break
        correction = for_matrix(predictions, counts, matrix)
    return correction


def improve(proba: Table, counts: Table, start: Table) -> Table:
    """Fit the matrix by EM, with each row's P(true class | features) held fixed."""

    def expected(matrix: Table) -> Table:
        return matrix * ((counts / (proba @ matrix.T)).T @ proba)

    prior = _rate_prior(expected(start))
    result = em.run(lambda table: expected(_smoothed(table, prior)), expected(start))
    return _smoothed(result.counts, prior)


def _leads(matrix: Table) -> Table:
    """Return by how much each class's own label is likelier than any other."""
    return matrix.diagonal() - (matrix - np.diag(matrix.diagonal())).max(axis=0)


def _readings(predictions: Table, matrix: Table) -> Table:
    """Take each model's log twice: with the matrix undone by Eq. 5, and as it stands.

    The second keeps the tails. Without them, classes that merely overlap look more like noise.
    """
    undone = Channel.dense(matrix).inverse(predictions).clip(0, 1) + FLOOR / len(matrix)
    return np.concatenate([np.log(undone), PLAIN_SCALE * np.log(predictions.clip(PLAIN_FLOOR, 1))])


def _rate_prior(table: Table) -> Table:
    """Return pseudo-counts of (right, wrong) labels: the more, the more alike the classes look."""
    counts = np.column_stack([table.diagonal(), table.sum(axis=0) - table.diagonal()])
    pooled = normalize(counts.sum(axis=0) + 0.1)
    return pooled * best_strength(counts, pooled, RATE_STRENGTHS)


def _smoothed(table: Table, rate_prior: Table) -> Table:
    """Return the likeliest matrix, given the counts ``table[observed, true]``."""
    right = (table.diagonal() + rate_prior[0]) / (table.sum(axis=0) + rate_prior.sum())
    errors = (table + ERROR_SMOOTHING / (len(table) - 1)) * (1 - np.eye(len(table)))
    return np.diag(right) + (1 - right) * errors / errors.sum(axis=0)
