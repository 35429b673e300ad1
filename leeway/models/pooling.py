"""Pooling several models' log odds, so that held-out *recorded* labels are likeliest.

The labels are read through their noise, so the weights need no clean data.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from scipy.special import softmax

from leeway.data.types import Table
from leeway.solvers.threads import one_thread


@dataclass(frozen=True)
class Pool:
    """A guess holds a weight for each model, and then a shift for each class's log odds.

    ``odds`` are shaped (n_models, n_rows, n_classes), and start from the classes' ``base``.
    ``evidence`` is P(the row's recorded label | each class), above zero, and ``rows`` are weights.
    """

    odds: Table
    evidence: Table
    rows: Table
    base: Table | float = 0.0

    def likelihood(self, guess: Table) -> tuple[float, Table]:
        """Return the log-likelihood of the recorded labels, and its gradient."""
        weights, shifts = np.split(guess, [len(self.odds)])
        before = softmax(self.base + shifts + np.tensordot(weights, self.odds, 1), axis=1)
        chance = np.einsum("ij,ij->i", before, self.evidence)
        excess = self.rows[:, None] * before * (self.evidence / chance[:, None] - 1)
        gradient = np.append(np.tensordot(self.odds, excess), excess.sum(axis=0))
        return float(self.rows @ np.log(chance)), gradient

    @one_thread()
    def fit(self, centre: Table, precision: Table | float) -> OptimizeResult:
        """Find the best guess under a normal prior."""

        def loss(guess: Table) -> tuple[float, Table]:
            (value, gradient), pull = self.likelihood(guess), precision * (guess - centre)
            return float(pull @ (guess - centre)) / 2 - value, pull - gradient

        bounds = [(0, None)] * len(self.odds) + [(None, None)] * self.odds.shape[2]
        options = {"ftol": 1e-4 / self.rows.sum()}  # a ten-thousandth of a nat
        return minimize(loss, centre, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
