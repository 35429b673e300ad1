"""The default estimator: quick models of different kinds, which all predict the recorded labels."""

from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from leeway.data.codes import as_numbers, blocks
from leeway.data.counts import Column
from leeway.data.domain import Domain
from leeway.data.rows import Rows, read_rows
from leeway.data.types import Codes, Table, TableLike
from leeway.data.values import are_numbers
from leeway.models.corrected.folds import indexable, take
from leeway.models.naive_bayes import LeewayClassifier

MEMBERS = ("naive Bayes", "linear model", "forest", "boosted trees", "kernel")
COMMONEST = 30  # values of a column that get an indicator; naive Bayes still sees them all
FARTHEST = 4  # standard deviations at which a measurement is cut off
LANDMARKS = 250  # rows with which the kernel compares the others
LEAST_VARIANCE = 0.05  # keeps a rare indicator from being stretched without limit
MAX_NUMBERS = 40_000_000  # held at a time; with more, only naive Bayes learns from every row

# Noise rewards caution, so each model is smoother than scikit-learn's default.
FOREST = {"n_estimators": 30, "min_samples_leaf": 4}
BOOSTING = {"max_iter": 20, "learning_rate": 0.2, "max_leaf_nodes": 10, "max_bins": 32}
BOOSTING |= {"max_features": 0.5, "l2_regularization": 5, "early_stopping": False}

_TEXT = """\
{} holds free text, which the default estimator cannot read. Drop it, or pass an estimator such as \
make_pipeline(TfidfVectorizer(), LogisticRegression()); for a table, with a ColumnTransformer."""


class Committee(BaseEstimator):
    """Naive Bayes and a linear model; and unless ``small``, a forest, boosted trees and a kernel.

    The last two take no sparse table. Weights are in units of rows.
    """

    def __init__(self, small: bool = False, random_state: int | None = None) -> None:
        self.small = small
        self.random_state = random_state

    def fit(self, X: TableLike, y: Codes, sample_weight: Table | None = None) -> Self:
        if isinstance(X, list | pd.Series | np.ndarray) and isinstance(next(iter(X)), str):
            raise ValueError(_TEXT.format("X"))
        self._sparse, seed = sparse.issparse(X), self.random_state
        self.naive = LeewayClassifier(weights="counts").fit(self._cells(X), y, sample_weight)
        self._encoder = MaxAbsScaler().fit(X) if self._sparse else _Encoder(X, sample_weight)
        first = self._encoder.transform(take(X, np.arange(1)))
        self._block = MAX_NUMBERS // (first.size + LANDMARKS)

        self._models = [LogisticRegression(C=0.3, tol=1e-3, max_iter=1000)]
        if not self.small:
            tried = int(max(1, min(0.3 * first.shape[1], 2 * first.shape[1] ** 0.5)))
            self._models += [ExtraTreesClassifier(**FOREST, max_features=tried, random_state=seed)]
        if not self.small and not self._sparse:
            self._models += [HistGradientBoostingClassifier(**BOOSTING, random_state=seed)]
            self._models += [_KernelRidge(forest=self._models[1])]
        rows = np.random.default_rng(seed).permutation(len(y))[: self._block]
        rows = np.union1d(rows, np.unique(y, return_index=True)[1])  # and a row of every class
        numbers = self._encoder.transform(take(X, rows))
        for model in self._models:
            model.fit(numbers, y[rows], None if sample_weight is None else sample_weight[rows])
        return self

    def predict_proba(self, X: TableLike) -> Table:
        """Return every member's prediction, shaped (n_models, n_rows, n_classes)."""
        naive, parts = self.naive.predict_proba(self._cells(X)), []
        X, size = indexable(X)
        for block in blocks(size, self._block):
            numbers = self._encoder.transform(take(X, np.arange(size)[block]))
            parts.append([model.predict_proba(numbers) for model in self._models])
        return np.concatenate([naive[None], np.concatenate(parts, axis=1)])

    def _cells(self, X: TableLike) -> TableLike:
        """Of a sparse table, naive Bayes sees only which cells are not zero."""
        return sparse.csr_array(X) != 0 if self._sparse else X


class _KernelRidge:
    """Regresses the labels on a Gaussian kernel, whose axes a fitted ``forest`` scales."""

    def __init__(self, forest: ExtraTreesClassifier) -> None:
        self.forest = forest

    def fit(self, numbers: Table, y: Codes, weights: Table | None) -> None:
        variances, seed = numbers.var(axis=0), self.forest.random_state
        with np.errstate(invalid="ignore"):  # if no split helps, the forest divides 0 by 0
            relevance = np.nan_to_num(self.forest.feature_importances_)
        relevance /= np.maximum(variances, LEAST_VARIANCE)
        self.scale = np.sqrt(relevance / (relevance @ variances or 1))
        self.map = Nystroem(gamma=1, n_components=min(LANDMARKS, len(y)), random_state=seed)
        features = self.map.fit_transform(numbers * self.scale)
        self.ridge = Ridge(alpha=1).fit(features, np.eye(y.max() + 1)[y], weights)

    def predict_proba(self, numbers: Table) -> Table:
        """Rows sum to one, but may stray outside 0 to 1, which suits Eq. 5."""
        return self.ridge.predict(self.map.transform(numbers * self.scale))


class _Encoder:
    """Standardizes the columns of numbers, and turns the others into indicators."""

    def __init__(self, X: TableLike, weights: Table | None) -> None:
        rows, self.domains = read_rows(X), {}
        for name, cells in zip(rows.header.names, rows.arrays, strict=True):
            tally = Column.of(name, cells).tally()
            if tally.declared or not (tally.values and are_numbers(tally.values)):
                is_varied = len(tally.values) > max(rows.size / 2, COMMONEST)
                if is_varied and np.mean([str(v).count(" ") for v in tally.values]) > 3:
                    raise ValueError(_TEXT.format(f"Column {name!r}"))
                commonest = np.argsort(-tally.table[0], stable=True)[:COMMONEST]
                self.domains[name] = Domain(name, [tally.values[k] for k in commonest])
        numbers = self._numbers(rows)
        self.header, self.gaps = rows.header, np.isnan(numbers).any(axis=0)
        numbers[np.isinf(numbers)] = np.nan
        with np.errstate(invalid="ignore"):  # a column may have no finite number
            self.scaler = StandardScaler().fit(numbers, sample_weight=weights)

    def transform(self, X: TableLike) -> Table:
        """Return numbers of about one, with none missing."""
        rows = read_rows(X).like(self.header, "CorrectedClassifier")
        scores = (self._numbers(rows) - self.scaler.mean_) / self.scaler.scale_
        parts = [np.nan_to_num(scores.clip(-FARTHEST, FARTHEST)), np.isnan(scores[:, self.gaps])]
        for name, cells in zip(rows.header.names, rows.arrays, strict=True):
            if domain := self.domains.get(name):
                parts.append(domain.positions(cells)[:, None] == np.arange(len(domain.values)))
        return np.hstack(parts)

    def _numbers(self, rows: Rows) -> Table:
        """Return the columns of numbers, after one of zeros, since scikit-learn needs a column."""
        columns = zip(rows.header.names, rows.arrays, strict=True)
        numbers = [as_numbers(cells, name) for name, cells in columns if name not in self.domains]
        return np.column_stack([np.zeros(rows.size), *numbers])
