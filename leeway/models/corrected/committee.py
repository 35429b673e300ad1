"""The default estimator: quick models of different kinds, which all predict the recorded labels."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils import Tags

from leeway.data.codes import as_numbers, blocks
from leeway.data.counts import Column
from leeway.data.domain import Domain
from leeway.data.rows import read_rows
from leeway.data.types import Cells, Codes, Table, TableLike, Value
from leeway.data.values import are_numbers
from leeway.models.corrected.folds import indexable, take
from leeway.models.naive_bayes import LeewayClassifier

MEMBERS = ("naive Bayes", "linear model", "forest", "boosted trees", "kernel")
COMMONEST = 30  # values of a column that get an indicator; naive Bayes still sees them all
FARTHEST = 4  # standard deviations at which a measurement is cut off
LANDMARKS = 250  # rows with which the kernel compares the others
MAX_NUMBERS = 40_000_000  # held at a time; with more, only naive Bayes learns from every row

_TEXT = """\
{} holds free text, which the default estimator cannot read. Drop it, or pass an estimator such as \
make_pipeline(TfidfVectorizer(), LogisticRegression()); for a table, with a ColumnTransformer."""

# Noise rewards caution, so each model is smoother than scikit-learn's default.
FOREST = {"n_estimators": 30, "min_samples_leaf": 4}
BOOSTING = {"max_iter": 20, "learning_rate": 0.2, "max_leaf_nodes": 10, "max_bins": 32}
BOOSTING |= {"max_features": 0.5, "l2_regularization": 5, "early_stopping": False}


class Committee(BaseEstimator):
    """Naive Bayes and a linear model; and unless ``small``, a forest, boosted trees and a kernel.

    The last two take no sparse table. Weights are in units of rows.
    """

    def __init__(self, small: bool = False, random_state: int | None = None) -> None:
        self.small = small
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def fit(self, X: TableLike, y: Codes, sample_weight: Table | None = None) -> Self:
        if isinstance(X, list | pd.Series | np.ndarray) and isinstance(next(iter(X)), str):
            raise ValueError(_TEXT.format("X"))
        self._sparse = sparse.issparse(X)
        self._naive = LeewayClassifier(weights="counts").fit(self._cells(X), y, sample_weight)
        self.n_features_in_ = self._naive.n_features_in_
        if hasattr(self._naive, "feature_names_in_"):
            self.feature_names_in_ = self._naive.feature_names_in_
        if self._sparse:
            self._largest = abs(sparse.csr_matrix(X, dtype=float)).max(axis=0).toarray()
        else:
            rows = read_rows(X)
            self._header = rows.header
            columns = zip(rows.header.names, rows.arrays, strict=True)
            self._columns = [_encoding(name, cells, sample_weight) for name, cells in columns]
        self._block = MAX_NUMBERS // (self._numbers(take(X, np.arange(1))).size + LANDMARKS)
        some = np.sort(np.random.default_rng(self.random_state).permutation(len(y))[: self._block])
        some = np.union1d(some, np.unique(y, return_index=True)[1])  # and a row of every class
        numbers, y = self._numbers(take(X, some)), y[some]
        sample_weight = None if sample_weight is None else sample_weight[some]
        self._models = self._choose(numbers.shape[1])
        for model in self._models.values():
            model.fit(numbers, y, sample_weight=sample_weight)
        if "boosted trees" in self._models:
            with np.errstate(invalid="ignore"):  # if no split helps, the forest divides 0 by 0
                importance = np.nan_to_num(self._models["forest"].feature_importances_)
            self._models["kernel"] = _Kernel(importance, self.random_state)
            self._models["kernel"].fit(numbers, y, sample_weight)
        return self

    def predict_proba(self, X: TableLike) -> Table:
        """Return every member's prediction, shaped (n_models, n_rows, n_classes)."""
        naive, parts = self._naive.predict_proba(self._cells(X)), []
        X, size = indexable(X)
        for block in blocks(size, self._block):
            numbers = self._numbers(take(X, np.arange(size)[block]))
            parts.append([model.predict_proba(numbers) for model in self._models.values()])
        return np.concatenate([naive[None], np.concatenate(parts, axis=1)])

    def _choose(self, width: int) -> dict[str, BaseEstimator]:
        models = {"linear model": LogisticRegression(C=0.3, tol=1e-3, max_iter=1000)}
        seed, tried = self.random_state, int(max(1, min(0.3 * width, 2 * width**0.5)))
        if not self.small:
            models["forest"] = ExtraTreesClassifier(**FOREST, max_features=tried, random_state=seed)
        if not self.small and not self._sparse:
            models["boosted trees"] = HistGradientBoostingClassifier(**BOOSTING, random_state=seed)
        return models

    def _cells(self, X: TableLike) -> TableLike:
        """Of a sparse table, naive Bayes sees only which cells are not zero."""
        return sparse.csr_array(X) != 0 if self._sparse else X

    def _numbers(self, X: TableLike) -> Table | sparse.csr_matrix:
        """Turn any table into numbers of about one, with none missing."""
        if self._sparse:
            scale = 1 / np.where(self._largest > 0, self._largest, np.inf)
            return sparse.csr_matrix(X, dtype=float) @ sparse.diags(scale.ravel())
        arrays = read_rows(X).like(self._header, "CorrectedClassifier").arrays
        numbers = np.hstack(
            [code(cells) for code, cells in zip(self._columns, arrays, strict=True)]
        )
        return numbers if numbers.size else np.zeros((len(numbers), 1))


class _Kernel:
    """Kernel ridge regression on the labels, with each column as long as it is important."""

    def __init__(self, importance: Table, seed: int | None) -> None:
        self.importance, self.seed = importance, seed

    def fit(self, numbers: Table, y: Codes, weights: Table | None) -> None:
        variances = numbers.var(axis=0)
        lengths = self.importance / np.maximum(variances, 0.05)
        self.scale = np.sqrt(lengths / (lengths @ variances or 1))
        self.map = Nystroem(gamma=1, n_components=min(LANDMARKS, len(y)), random_state=self.seed)
        features = self.map.fit_transform(numbers * self.scale)
        self.ridge = Ridge(alpha=1).fit(features, np.eye(y.max() + 1)[y], weights)

    def predict_proba(self, numbers: Table) -> Table:
        """Rows sum to one, but may stray outside 0 to 1, which suits Eq. 5."""
        return self.ridge.predict(self.map.transform(numbers * self.scale))


class _Indicators(NamedTuple):
    domain: Domain

    def __call__(self, cells: Cells) -> Table:
        return 1.0 * (self.domain.positions(cells)[:, None] == np.arange(len(self.domain.values)))


class _Standardized(NamedTuple):
    name: Value
    mean: float
    spread: float
    has_gaps: bool

    def __call__(self, cells: Cells) -> Table:
        scores = ((as_numbers(cells, self.name) - self.mean) / self.spread).clip(
            -FARTHEST, FARTHEST
        )
        parts = (
            [np.nan_to_num(scores), np.isnan(scores)] if self.has_gaps else [np.nan_to_num(scores)]
        )
        return np.column_stack(parts)


def _encoding(name: Value, cells: Cells, weights: Table | None) -> _Indicators | _Standardized:
    """Read numbers as a measurement, and anything else as categories."""
    tally = Column.of(name, cells).tally()
    values = tally.values
    if values and are_numbers(values) and not tally.declared:
        numbers = as_numbers(cells, name)
        finite = np.ma.masked_invalid(numbers)
        mean = np.ma.average(finite, weights=weights)
        spread = np.ma.average((finite - mean) ** 2, weights=weights) ** 0.5
        return _Standardized(name, mean or 0, spread or 1, bool(np.isnan(numbers).any()))
    if len(values) > max(len(cells) / 2, COMMONEST) and str(values[:99]).count(" ") > 3 * len(
        values[:99]
    ):
        raise ValueError(_TEXT.format(f"Column {name!r}"))
    commonest = np.argsort(-tally.table[0], stable=True)[:COMMONEST]
    return _Indicators(Domain(name, [values[k] for k in commonest]))
