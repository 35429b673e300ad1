"""Wrong labels in a user's file: how many there are if nobody knows, and which rows to check."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from leeway import CorrectedClassifier, LeewayClassifier, noise
from leeway.noise import NoiseModel

from .dataset import Dataset
from .options import blame

MOST_ROWS = 10_000
"""The rows on which the default blend of models is fitted. With more, naive Bayes ranks them."""

AUDIT_SHARE = 0.25
"""An estimated matrix is trusted as far as an audit of this share of its rows would be."""


@dataclass
class Review:
    """The labelled rows, most doubtful first, and the model that was fitted to find them."""

    suspects: pd.DataFrame
    model: CorrectedClassifier
    cases: float

    @property
    def wrong_share(self) -> float:
        """The share of the labels that the model's matrix takes to be wrong."""
        return 1 - float(np.diag(self.model.noise_limit_) @ self.model.class_prior_)

    def as_noise(self) -> NoiseModel:
        """Return an estimate as an audit, so that its error widens intervals."""
        matrix, cases = self.model.noise_limit_, AUDIT_SHARE * self.cases
        counts = (matrix * self.model.class_prior_ * cases).round().clip(np.eye(len(matrix)))
        pairs = counts.stack().astype(int)
        audit = pairs.index.repeat(pairs).to_frame()
        return noise.Audited(audit["observed"], audit["true"])


def review(data: Dataset, label_noise: NoiseModel | Literal["estimate"], seed: int) -> Review:
    """Rank the rows by the chance that their label is wrong."""
    every = np.flatnonzero(data.y.notna())
    if len(every) <= MOST_ROWS:
        ranking = model = _fit(data, every, None, label_noise, seed)
    elif label_noise == "estimate":
        some = np.sort(np.random.default_rng(seed).choice(every, MOST_ROWS, replace=False))
        model = _fit(data, some, None, label_noise, seed)
        ranking = _fit(data, every, LeewayClassifier(), noise.Matrix(model.noise_limit_), seed)
    else:
        ranking = model = _fit(data, every, LeewayClassifier(), label_noise, seed)
    suspects = ranking.suspects()
    suspects.index = pd.Index(data.lines[suspects.index], name="line")
    return Review(suspects, model, data.cases * min(MOST_ROWS, len(every)) / len(data.rows))


def _fit(
    data: Dataset,
    rows: np.ndarray,
    estimator: LeewayClassifier | None,
    label_noise: NoiseModel | Literal["estimate"],
    seed: int,
) -> CorrectedClassifier:
    weights, reading = data.weighting
    model = CorrectedClassifier(estimator, label_noise, random_state=seed, weights=reading)
    with blame("label_noise"), warnings.catch_warnings(action="ignore"):  # the report has its own
        X, y = data.X.iloc[rows], data.y.iloc[rows]
        return model.fit(X, y, None if weights is None else weights[rows])
