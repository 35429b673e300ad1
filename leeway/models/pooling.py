"""Logarithmic pooling: a weighted sum of several models' log odds.

The weights make held-out *recorded* labels likeliest. Those labels are read through their noise,
so no clean data are needed.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from scipy.special import softmax

from leeway.data.types import Table
from leeway.models.threads import one_thread


@dataclass(frozen=True)
class LogPool:
    """Held-out rows. The parameters are a weight for each model, then a bias for each class.

    ``odds`` are shaped (n_models, n_rows, n_classes), and are added to the classes' ``offset``.
    ``evidence`` is P(the row's recorded label | each class), and ``rows`` are the rows' weights.
    """

    odds: Table
    evidence: Table
    rows: Table
    offset: Table | float = 0.0

    def likelihood(self, parameters: Table) -> tuple[float, Table]:
        """Return the log-likelihood of the recorded labels, and its gradient."""
        weights, biases = np.split(parameters, [len(self.odds)])
        proba = softmax(self.offset + biases + np.tensordot(weights, self.odds, 1), axis=1)
        chance = np.einsum("ij,ij->i", proba, self.evidence)
        residuals = self.rows[:, None] * proba * (self.evidence / chance[:, None] - 1)
        gradient = np.append(np.tensordot(self.odds, residuals), residuals.sum(axis=0))
        return float(self.rows @ np.log(chance)), gradient

    @one_thread()
    def fit(self, mean: Table, precision: float) -> OptimizeResult:
        """Find the posterior mode under a normal prior, with no weight below zero."""

        def loss(parameters: Table) -> tuple[float, Table]:
            (value, gradient), gap = self.likelihood(parameters), parameters - mean
            return precision * float(gap @ gap) / 2 - value, precision * gap - gradient

        bounds = [(0, None)] * len(self.odds) + [(None, None)] * self.odds.shape[2]
        options = {"ftol": 1e-4 / self.rows.sum()}  # a ten-thousandth of a nat
        return minimize(loss, mean, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
