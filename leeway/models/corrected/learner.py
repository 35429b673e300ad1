"""Fitting any classifier to shares of classes, and predicting rows that it did not see."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from leeway.data.types import Codes, Mask, Table, TableLike, Value
from leeway.errors import UnseenValueWarning
from leeway.models.corrected.folds import Splits, take

LEAST_SHARE = 0.05
"""A row is left out of a class in which it has less than this part of its largest share."""


@dataclass(frozen=True)
class Fitted:
    """A model whose classes 0, 1, 2, ... are those that are marked as ``seen``."""

    model: BaseEstimator
    seen: Mask

    def __call__(self, X: TableLike) -> Table:
        """Return predictions for all the classes, shaped (n_models, n_rows, n_classes)."""
        own = np.array(self.model.predict_proba(X), float, ndmin=3)
        predictions = np.zeros((*own.shape[:2], len(self.seen)))
        predictions[:, :, self.seen] = own
        return predictions


@dataclass(frozen=True)
class Learner:
    """An ``estimator``, and the rows and weights that it learns the ``classes`` from.

    Its ``predict_proba`` may stack the predictions of several models.
    """

    estimator: BaseEstimator
    X: TableLike
    weights: Table
    classes: list[Value]
    parallel: Parallel

    def fit(self, shares: Table, within: Codes | None = None) -> Fitted:
        """Fit to each row's ``shares`` of the classes, by giving it once for each, weighted.

        An estimator without weights gets the likeliest class. Rows of zeros are left out.
        """
        rows = np.flatnonzero(shares.any(axis=1))
        rows = rows if within is None else np.intersect1d(rows, within)
        shares, parameter = shares[rows], weight_parameter(self.estimator)
        kept = shares >= LEAST_SHARE * shares.max(axis=1, keepdims=True)
        if parameter is None:
            kept = shares.argmax(axis=1)[:, None] == np.arange(len(self.classes))
        copies, labels = np.nonzero(kept)
        weights = (shares / (shares * kept).sum(axis=1, keepdims=True))[kept]
        weights *= self.weights[rows[copies]]
        seen = kept.any(axis=0)
        X, y = take(self.X, rows[copies]), (np.cumsum(seen) - 1)[labels]
        if seen.sum() == 1:
            return Fitted(DummyClassifier().fit(X, y), seen)
        options = {} if parameter is None or (weights == 1).all() else {parameter: weights}
        with config_context(enable_metadata_routing=False):
            return Fitted(self._fresh(seen).fit(X, y, **options), seen)

    def held_out(self, shares: Table, splits: Splits) -> Table:
        """Predict every row without it; the result is shaped (n_models, n_rows, n_classes)."""
        if np.count_nonzero(shares.any(axis=0)) == 1:
            return np.broadcast_to(shares.max(axis=0), (1, *shares.shape))
        parts = self.parallel(delayed(self._fold)(shares, *split) for split in splits)
        predictions = np.zeros((max(map(len, parts)), *shares.shape))
        for (_, test), part in zip(splits, parts, strict=True):
            predictions[:, test] = part
        return predictions

    def refitted(self, shares: Table, splits: Splits, correct: Callable[[Table], Table]) -> Table:
        """As `held_out`, for a fit to the shares that ``correct`` makes of held-out predictions.

        Those are made afresh within each fold's training rows, or its labels would leak into them.
        """
        predictions = np.empty(shares.shape)
        for k, (train, test) in enumerate(splits):
            others = [rows for _, rows in splits[:k] + splits[k + 1 :]]
            odd, even = np.concatenate(others[::2]), np.concatenate(others[1::2])
            inner = self.held_out(shares, [(odd, even), (even, odd)])
            predictions[test] = self._fold(correct(inner), train, test)[0]
        return predictions

    def _fold(self, shares: Table, train: Codes, test: Codes) -> Table:
        with warnings.catch_warnings(action="ignore", category=UnseenValueWarning):
            return self.fit(shares, train)(take(self.X, test))

    def _fresh(self, seen: Mask) -> BaseEstimator:
        """Copy the estimator, with any ``class_weight`` following the classes to their numbers."""
        model, classes = clone(self.estimator), [self.classes[k] for k in np.flatnonzero(seen)]
        for name, given in model.get_params().items():
            if name.endswith("class_weight") and isinstance(given, dict):
                model.set_params(**{name: {k: given.get(c, 1) for k, c in enumerate(classes)}})
        return model


def weight_parameter(estimator: BaseEstimator) -> str | None:
    """Return the name under which ``fit`` takes weights; in a pipeline, for the last step."""
    if hasattr(estimator, "refit"):  # a search hands them on
        return weight_parameter(estimator.estimator)
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_parameter(last)
        return inner and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def prepare(given: BaseEstimator, weighted: bool, seed: int) -> BaseEstimator:
    """Check the user's estimator, and return a copy with a seed."""
    estimator, name = clone(given), type(given).__name__
    if not hasattr(estimator, "predict_proba"):
        raise TypeError(
            f"This {name} has no predict_proba, and noise is found from probabilities. Wrap it in "
            "sklearn.calibration.CalibratedClassifierCV, or choose another estimator."
        )
    if weighted and weight_parameter(estimator) is None:
        raise TypeError(f"sample_weight was given, but this {name} takes none.")
    for parameter, value in estimator.get_params().items():
        setting = parameter.rpartition("__")[2]
        if setting == "random_state" and value is None:
            estimator.set_params(**{parameter: seed})
        if setting == "weights" and str(value) == "auto":  # it gets them in units of rows
            estimator.set_params(**{parameter: "counts"})
        if setting == "label_noise" and value:
            raise ValueError(
                f"Give label_noise to CorrectedClassifier, not to its {name}, which is shown "
                "labels that are renumbered and already corrected."
            )
    return estimator
