"""What leeway's classifiers share: fitted attributes, the predict methods, and test noise."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from leeway.channel import Channel, are_clean
from leeway.data.codes import factorize
from leeway.data.counts import Counts
from leeway.data.domain import Domain
from leeway.data.rows import Rows, read_labels, read_rows, read_weights
from leeway.data.types import Categories, Cells, Codes, ColumnLike, Table, TableLike, Weighting
from leeway.errors import listing
from leeway.models.training import Training
from leeway.noise.declared import ColumnNoise, NoiseLike

Scores = Iterator[tuple[slice, Table]]
"""Blocks of rows, each with its log scores, shaped (n_rows, n_classes)."""

_CHOOSE_TEST_NOISE = """\
This model was trained on noisy features, and the answer depends on whether the rows to classify \
are noisy too. Say which; no refit is needed:
  model.set_params(test_noise=0)       they are clean
  model.set_params(test_noise="same")  they are as noisy as the training rows
  model.set_params(test_noise=0.1)     they have other noise (whatever feature_noise takes)"""

Scorer = Callable[[Rows], Scores]
"""A fitted model under one test noise, ready to score rows."""

# Each fit's last test noise and its scorer, kept here so that predicting changes no model.
_SCORERS: WeakKeyDictionary[Training, tuple[object, Scorer]] = WeakKeyDictionary()


class Classifier(ClassifierMixin, BaseEstimator):
    """A subclass ends its fit with `_adopt`, and scores rows in `_scores`."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_training" in self.__dict__

    @property
    def _fit(self) -> Training:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._training

    def _adopt(self, training: Training) -> None:
        """Store a finished fit. Nothing changes before this, so a failed fit loses nothing."""
        self._training = training
        classes, names, counts = training.classes.values, training.names, training.effective
        plain = all(isinstance(value, int | float) for value in classes)
        self.classes_ = np.array(classes) if plain else np.fromiter(classes, object)
        self.class_prior_ = training.labels.shares.conditional[0]
        self.smoothed_prior_ = training.labels.prior
        self.categories_ = {name: own.values for name, own in zip(names, training.domains)}
        self.n_features_in_ = len(names)
        self.n_unlabelled_ = counts.unlabelled
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)

    def _read_new(self, X: TableLike) -> Rows:
        """Read rows to classify, with their columns in the order of training."""
        return read_rows(X).like(self._fit.counts.header, type(self).__name__)

    def _scores(self, rows: Rows) -> Scores:
        raise NotImplementedError

    def _position(self, column: Hashable) -> int:
        if column not in (known := self._fit.positions):
            raise ValueError(f"Unknown column {column!r}. The columns are {listing(known, 30)}.")
        return known[column]

    def _frame(self, table: Table, column: Hashable) -> pd.DataFrame:
        values = pd.Index(self.categories_[column], name=column, tupleize_cols=False)
        return pd.DataFrame(table, pd.Index(self.classes_, name="class"), values, copy=True)

    def predict(self, X: TableLike) -> np.ndarray:
        """Return each row's most probable class.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Rows to classify, with the columns of training.

        Examples
        --------
        >>> from leeway import LeewayClassifier
        >>> model = LeewayClassifier(alpha=1).fit([["sun"], ["rain"]], ["dry", "wet"])
        >>> model.predict([["rain"]]).tolist()
        ['wet']
        """
        likeliest = self._likeliest(X)
        return self.classes_[likeliest]

    def _likeliest(self, X: TableLike) -> Codes:
        rows = self._read_new(X)
        likeliest = np.empty(rows.size, np.min_scalar_type(len(self.classes_)))
        for block, scores in self._scores(rows):
            likeliest[block] = scores.argmax(axis=1)
        return likeliest

    def _posterior(self, X: TableLike, log: bool) -> Table:
        rows = self._read_new(X)
        result = np.empty((rows.size, len(self.classes_)))
        for block, scores in self._scores(rows):
            scores = np.ascontiguousarray(scores.T)  # NumPy reduces long axes much faster
            scores -= scores.max(axis=0)
            odds = np.exp(scores)
            total = odds.sum(axis=0)
            result[block] = (scores - np.log(total) if log else odds / total).T
        return result

    def predict_proba(self, X: TableLike) -> Table:
        """Return P(true class | row), shaped (n_rows, n_classes), in the order of ``classes_``.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Rows to classify, with the columns of training.

        Examples
        --------
        >>> from leeway import LeewayClassifier
        >>> model = LeewayClassifier(alpha=1).fit([["sun"], ["rain"]], ["dry", "wet"])
        >>> model.predict_proba([["rain"]]).round(2).tolist()
        [[0.33, 0.67]]
        """
        return self._posterior(X, log=False)

    def predict_log_proba(self, X: TableLike) -> Table:
        """Return the log of `predict_proba`, which is always finite.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Rows to classify, with the columns of training.

        Examples
        --------
        >>> from leeway import LeewayClassifier
        >>> model = LeewayClassifier(alpha=1).fit([["sun"], ["rain"]], ["dry", "wet"])
        >>> model.predict_log_proba([["rain"]]).round(2).tolist()
        [[-1.1, -0.41]]
        """
        return self._posterior(X, log=True)

    def score(self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike | None = None) -> float:
        """Return the share of labelled rows whose prediction equals ``y``.

        If ``y`` is noisy, see `leeway.uncertainty.corrected_accuracy`.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Rows to classify, with the columns of training.
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional

        Examples
        --------
        >>> from leeway import LeewayClassifier
        >>> model = LeewayClassifier(alpha=1).fit([["sun"], ["rain"]], ["dry", "wet"])
        >>> model.score([["rain"], ["sun"]], ["wet", "wet"])
        0.5
        """
        return agreement(self._likeliest(X), self._fit.classes, y, sample_weight)


class NoisyClassifier(Classifier):
    """A classifier of recorded cells. A subclass fits through `_settle`, and gives a `_scorer`."""

    feature_noise: ColumnNoise
    label_noise: NoiseLike
    test_noise: ColumnNoise | str
    categories: Categories
    weights: Weighting

    @staticmethod
    def _read(
        X: TableLike, y: ColumnLike, sample_weight: ColumnLike | None
    ) -> tuple[Rows, Cells, Table | None]:
        """Check and return the rows, labels and weights."""
        rows = read_rows(X)
        return rows, read_labels(y, rows.size), read_weights(sample_weight, rows.size)

    def _settle(self, counts: Counts, method: str = "bayes", classes: Sequence = ()) -> Training:
        noise = self.feature_noise, self.label_noise
        training = Training.settle(counts, *noise, self.categories, self.weights, method, classes)
        if self.test_noise is not None:
            self._test_channels(training)  # a mistake in it should surface now
        return training

    def _test_channels(self, training: Training) -> list[Channel]:
        """Return each column's noise in the rows to classify."""
        noise = self.test_noise
        if noise is None and not are_clean(training.channels):
            raise ValueError(_CHOOSE_TEST_NOISE)
        if isinstance(noise, str) and noise != "same":
            raise ValueError(f"test_noise must be 0, 'same' or noise, got {noise!r}.")
        if noise is None or isinstance(noise, str):
            return training.channels
        return training.test_channels(noise)

    def _scorer(self, channels: list[Channel]) -> Scorer:
        raise NotImplementedError

    def _scores(self, rows: Rows) -> Scores:
        noise = dict(self.test_noise) if isinstance(self.test_noise, Mapping) else self.test_noise
        known = _SCORERS.get(self._fit)
        if known is None or type(known[0]) is not type(noise) or known[0] != noise:
            known = _SCORERS[self._fit] = noise, self._scorer(self._test_channels(self._fit))
        return known[1](rows)


def agreement(
    predicted: Codes, classes: Domain, y: ColumnLike, sample_weight: ColumnLike | None
) -> float:
    """Return the share of labelled rows whose label is the class at the ``predicted`` position."""
    labels, given = read_labels(y, len(predicted)), read_weights(sample_weight, len(predicted))
    weights = factorize(labels, "y").present() * (1.0 if given is None else given)
    if not weights.any():
        raise ValueError("No row has both a label and a sample weight above zero.")
    return float(np.average(predicted == classes.positions(labels), weights=weights))
