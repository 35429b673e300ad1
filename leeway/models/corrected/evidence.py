"""The steps of a fit: predict held-out rows, find the matrix, and learn the true classes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy
from sklearn.utils.parallel import Parallel

from leeway.data.types import Table
from leeway.models.corrected.committee import Committee
from leeway.models.corrected.folds import Fitted, Learner, Splits
from leeway.models.corrected.matrix import TINY, Blend, estimate, posterior, upper_limit, weigh

DECISIVE = 3  # the gain in held-out log-likelihood that shows noise: odds of about 20 to 1
SEPARATE = 0.8  # classes are separate if the features explain this much of their variance
NEGLIGIBLE = 0.01  # a limit on the share of wrong labels that is as good as an estimate
STAKE = 0.5  # rows that a correction may cost, should the labels be clean, for each unit of gain


class Found(NamedTuple):
    """The final model, and the held-out P(true class | features) with the blend that gave it."""

    fitted: Fitted
    blend: Blend
    proba: Table
    status: str
    corrected: bool


@dataclass(frozen=True)
class Search:
    """``counts`` hold each row's weight under its label; ``declared`` is a matrix, if known."""

    learner: Learner
    counts: Table
    declared: Table | None
    splits: Splits
    parallel: Parallel

    def run(self) -> Found:
        # There is one round only. A second would learn from labels that the held-out rows had
        # helped to correct, and so would find too little noise.
        shares, identity = np.sign(self.counts), np.eye(self.counts.shape[1])
        predictions = self._held_out(shares)
        supposed = identity if self.declared is None else self.declared
        first = weigh(predictions, self.counts, supposed)
        blend, status, corrected = first, "declared", not np.array_equal(supposed, identity)
        if self.declared is None and len(identity) > 1:
            blend = estimate(predictions, self.counts, first)
        proba = blend.proba(predictions)
        if self.declared is None:
            gain = blend.likelihood - first.likelihood
            status, corrected = self._judge(proba, blend.matrix, gain)
        if not isinstance(self.learner.estimator, Committee):
            shares = self._targets(predictions, blend, proba, corrected)
        if status == "upper limit" and len(identity) > 1:
            blend = upper_limit(predictions, self.counts, first, blend)
            proba = blend.proba(predictions)
        return Found(self.learner.fit(shares), blend, proba, status, corrected)

    def _targets(self, predictions: Table, blend: Blend, proba: Table, corrected: bool) -> Table:
        """Return the shares of the classes that the user's estimator is to learn for each row."""
        recorded = np.sign(self.counts)
        true = posterior(proba, self.counts, blend.matrix) * recorded.sum(axis=1, keepdims=True)
        if corrected:
            return true
        bare = xlogy(self.counts, predictions[0] + TINY).sum()
        if self._level(proba, blend.matrix) > NEGLIGIBLE and blend.likelihood > bare + DECISIVE:
            return true @ blend.matrix.T  # steadier labels, which keep any noise that is there
        return recorded

    def _held_out(self, shares: Table) -> Table:
        if np.count_nonzero(self.counts.any(axis=0)) == 1:
            return np.broadcast_to(shares.max(axis=0), (1, *shares.shape))
        return self.learner.held_out(shares, self.splits, self.parallel)

    def _judge(self, proba: Table, matrix: Table, gain: float) -> tuple[str, bool]:
        """Return an estimate's status, and whether to correct for it.

        ``gain`` is its lead in held-out log-likelihood over supposing no noise.
        """
        rows = self.counts.sum(axis=1)
        prior, squares = (np.average(p, axis=0, weights=rows) for p in (proba, proba**2))
        noisy = gain > DECISIVE
        separate = squares.sum() - prior @ prior >= SEPARATE * (1 - prior @ prior)
        if separate and (noisy or self._level(proba, matrix) < NEGLIGIBLE):
            return "estimated", noisy
        return "upper limit", noisy and self._cost(proba, matrix) < STAKE * gain

    def _cost(self, proba: Table, matrix: Table) -> float:
        """How many fewer of the held-out labels are predicted with the correction than without."""
        rows = np.arange(len(proba))
        true, recorded = (self.counts[rows, p.argmax(axis=1)] for p in (proba, proba @ matrix.T))
        return float((recorded - true).sum())

    def _level(self, proba: Table, matrix: Table) -> float:
        """The share of labels that are wrong."""
        return 1 - np.average(proba @ matrix.diagonal(), weights=self.counts.sum(axis=1))
