"""Fitting any classifier to shares of classes, and predicting rows that it did not see."""

import warnings
from collections.abc import Callable, Iterable, Sized
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple, TypeAlias, cast

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import BaseCrossValidator, GroupKFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from leeway.data.folds import deal
from leeway.data.types import Codes, ColumnLike, Mask, Table, TableLike, Value
from leeway.errors import UnseenValueWarning

Splits: TypeAlias = list[tuple[Codes, Codes]]
Splitter: TypeAlias = int | BaseCrossValidator | Iterable[tuple[Codes, Codes]]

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

    def held_out(self, shares: Table, splits: Splits, parallel: Parallel) -> Table:
        """Predict every row without it; the result is shaped (n_models, n_rows, n_classes)."""
        if np.count_nonzero(shares.any(axis=0)) == 1:
            return np.broadcast_to(shares.max(axis=0), (1, *shares.shape))
        parts = parallel(delayed(self._fold)(shares, *split) for split in splits)
        predictions = np.zeros((max(map(len, parts)), *shares.shape))
        for (_, test), part in zip(splits, parts, strict=True):
            predictions[:, test] = part
        return predictions

    def held_out_refitted(
        self, shares: Table, correct: Callable[[Table], Table], splits: Splits, parallel: Parallel
    ) -> Table:
        """As `held_out`, for a fit to the shares that ``correct`` makes of held-out predictions.

        Those are made afresh within each fold's training rows, or its labels would leak into them.
        """
        predictions = np.empty(shares.shape)
        for k, (train, test) in enumerate(splits):
            others = [rows for _, rows in splits[:k] + splits[k + 1 :]]
            odd, even = np.concatenate(others[::2]), np.concatenate(others[1::2])
            inner = self.held_out(shares, [(odd, even), (even, odd)], parallel)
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


def indexable(X: TableLike) -> tuple[TableLike, int]:
    """Return ``X`` in a form whose rows `take` can pick, and the number of those rows."""
    if sparse.issparse(X):
        matrix = cast(sparse.sparray, X).tocsr()
        return matrix, matrix.shape[0]
    if hasattr(X, "compute") or isinstance(nw.from_native(X, pass_through=True), nw.LazyFrame):
        raise TypeError("CorrectedClassifier needs its rows in memory. Compute or collect X first.")
    if isinstance(X, list | tuple):
        return list(X), len(X)
    known = nw.from_native(X, pass_through=True, allow_series=True) is not X
    table = X if known else np.asarray(X)
    return table, len(cast(Sized, table))


def take(X: TableLike, rows: Codes) -> TableLike:
    """Pick rows, and keep the type that the user's estimator expects."""
    if isinstance(X, list):
        return [X[row] for row in rows]
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    if sparse.issparse(X) or isinstance(X, np.ndarray):
        return cast(np.ndarray, X)[rows]
    return nw.from_native(cast(pd.DataFrame, X), allow_series=True)[rows].to_native()


class Plan(NamedTuple):
    """Folds over pieces of rows: each piece is a ``share`` of the row at its ``origin``."""

    origin: Codes
    share: Table
    splits: Splits


def plan(
    cv: Splitter, X: TableLike, y: Codes, copies: Codes, groups: ColumnLike | None, seed: int
) -> Plan:
    """Hold out every row once. In ``y``, -1 marks a row that teaches nothing.

    A row of several ``copies`` is shared among the folds. Were it held out whole, a table of
    counts would leave only the other labels of its pattern to predict it.
    """
    if isinstance(cv, Integral) and cv < 2:
        raise ValueError(f"cv must be at least 2, got {cv!r}.")
    if isinstance(cv, Integral) and groups is None:
        dealt = deal(y, copies, int(cv), seed)
        origin, fold = np.nonzero(dealt.T)
        cuts: Splits = [
            (np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)
        ]
        return Plan(origin, dealt[fold, origin] / copies[origin], cuts)
    splitter = GroupKFold(cv) if isinstance(cv, Integral) else check_cv(cv)
    splits = list(splitter.split(X, y, groups))
    tested = np.sort(np.concatenate([test for _, test in splits]))
    if not np.array_equal(tested, np.arange(len(y))) or any(np.isin(*s).any() for s in splits):
        raise ValueError("cv must hold out every row exactly once, as KFold does.")
    if not all((y[train] >= 0).any() for train, _ in splits):
        raise ValueError("cv leaves a fold no labelled row to learn from. Shuffle the rows.")
    return Plan(np.arange(len(y)), np.ones(len(y)), splits)
