"""The naive Bayes classifier: counts, then a solver, then scores."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import Tags

from leeway.channel import Channel, are_clean, normalize
from leeway.data.counts import POWERS, Counts
from leeway.data.partitions import count_table
from leeway.data.presence import read_presence
from leeway.data.rows import Rows, read_column
from leeway.data.types import Categories, ColumnLike, TableLike, Value, Weighting
from leeway.models.base import NoisyClassifier, Scorer
from leeway.models.scoring import NaiveScorer, PresenceScorer
from leeway.noise.declared import ColumnNoise, NoiseLike
from leeway.solvers import intervals, shares
from leeway.solvers.columns import Columns
from leeway.solvers.tables import check_settings

_REPORTED = ("status", "signal", "smoothing", "mismatch")


class LeewayClassifier(NoisyClassifier):
    """Naive Bayes for categorical data whose features or labels passed through known noise.

    Parameters
    ----------
    feature_noise : noise model, float or mapping, optional
        The noise in the training features. A number t is Model U. A mapping gives each column
        its own, and leaves the others clean.
    label_noise : noise model or float, optional
        The noise in the training labels: P(observed | true), unless it is a ``Compatibility``.
    test_noise : 0, "same", noise model, float or mapping, optional
        The noise in the rows to classify (Eq. 16). A model with ``feature_noise`` will not
        predict without it. It can be changed after fitting.
    method : {"bayes", "mle", "paper"}
        ``"paper"`` solves the linear system, then constrained least squares. ``"mle"`` maximizes
        the likelihood of the count tables. ``"bayes"`` adds a prior to that likelihood.
    alpha : "auto" or float
        Pseudo-counts per value. For ``"bayes"``, ``"auto"`` shrinks each class towards the pooled
        table, as strongly as the training counts suggest; for the others it means 1.
    categories : mapping or list, optional
        Each column's values, where the data may not show them all.
    weights : {"auto", "counts", "sampling"}
        How ``sample_weight`` is read. Counts say how many times a row occurred. Sampling weights
        count for their effective sample, whatever their scale. ``"auto"`` takes fractions for
        sampling weights and whole numbers for counts, but refuses those that average over ten.

    Attributes
    ----------
    classes_
        The classes, sorted.
    class_prior_
        P(C), of the true class, in the order of ``classes_``. It is not smoothed.
    smoothed_prior_
        The P(C) that predictions use. Under label noise, ``"bayes"`` keeps it away from zero.
    prior_status_
        How ``class_prior_`` was solved, in the words of `report_`.
    categories_
        A mapping from each column to its values; for a continuous column, its bins.
    n_unlabelled_
        The training rows left out for want of a label.

    Examples
    --------
    Of 100 answers, each flipped with probability 0.2, 68 were recorded as yes:

    >>> from leeway import LeewayClassifier
    >>> model = LeewayClassifier(feature_noise=0.2, method="paper", alpha=0, weights="counts")
    >>> model = model.fit([["no"], ["yes"]], ["all", "all"], sample_weight=[32, 68])
    >>> model.conditional(0).round(3).loc["all"].to_dict()
    {'no': 0.2, 'yes': 0.8}
    """

    def __init__(
        self,
        feature_noise: ColumnNoise = None,
        label_noise: NoiseLike = None,
        test_noise: ColumnNoise | str = None,
        method: str = "bayes",
        alpha: float | str = "auto",
        categories: Categories = None,
        weights: Weighting = "auto",
    ) -> None:
        self.feature_noise = feature_noise
        self.label_noise = label_noise
        self.test_noise = test_noise
        self.method = method
        self.alpha = alpha
        self.categories = categories
        self.weights = weights

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike | None = None) -> Self:
        """Learn the clean model from recorded rows.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            From pandas, polars, Arrow or Dask, or an array. In a SciPy sparse matrix, such as
            of words, each column is present or absent.
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            Counts or sampling weights; see ``weights``.

        Examples
        --------
        >>> LeewayClassifier().fit([["sun"], ["rain"]], ["dry", "wet"]).categories_
        {0: ['rain', 'sun']}
        """
        return self._solve(count_table(X, y, sample_weight))

    def partial_fit(
        self,
        X: TableLike,
        y: ColumnLike,
        classes: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
    ) -> Self:
        """Add a batch of rows. The result equals one `fit` on all the batches.

        A batch may bring new values and new classes; ``classes`` declares them in advance, in
        the order that an unlabelled ``label_noise`` matrix follows.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        classes : array-like, optional

        Examples
        --------
        >>> model = LeewayClassifier().partial_fit([["sun"]], ["dry"])
        >>> model.partial_fit([["rain"]], ["wet"]).classes_.tolist()
        ['dry', 'wet']
        """
        earlier = self._training if self.__sklearn_is_fitted__() else None
        counts = count_table(X, y, sample_weight, earlier.counts.header if earlier else None)
        listed = [] if classes is None else read_column(classes, "classes").tolist()
        if earlier:
            counts, listed = earlier.counts + counts, [*earlier.listed_classes, *listed]
        return self._solve(counts, list(dict.fromkeys(listed)))

    def _solve(self, counts: Counts, classes: Sequence[Value] = ()) -> Self:
        check_settings(self.method, self.alpha)
        unsmoothed = self.method == "bayes" and self.alpha == 0
        training = self._settle(counts, "mle" if unsmoothed else self.method, classes)
        solutions = training.solve(self.alpha)
        self._adopt(training)
        self._solutions = solutions
        self.prior_status_ = training.labels.shares.status
        return self

    def _read_new(self, X: TableLike) -> Rows:
        header = self._fit.counts.header
        if not (header.sparse or issparse(X)):
            return super()._read_new(X)
        matrix = read_presence(X, header)
        return Rows(header, [matrix], matrix.shape[0])

    def _scorer(self, channels: list[Channel]) -> Scorer:
        tables = self._solutions.conditionals
        if not are_clean(channels):
            observe = Columns([channel for channel in channels if channel.size]).blocks
            tables = replace(tables, array=observe(tables.array))
        if self._fit.counts.header.sparse:
            return PresenceScorer(self.smoothed_prior_, tables)
        return NaiveScorer(self.smoothed_prior_, tables, self._fit.domains)

    def conditional(self, column: Hashable) -> pd.DataFrame:
        """Return the recovered P(value | class): classes by values, each row summing to one.

        Parameters
        ----------
        column : hashable
            Its name, or its position if the table had no names.

        Examples
        --------
        >>> X, y = [["no"]] * 32 + [["yes"]] * 68, ["all"] * 100
        >>> model = LeewayClassifier(feature_noise=0.2, alpha=0).fit(X, y)
        >>> model.conditional(0).loc["all"].round(2).to_dict()
        {'no': 0.2, 'yes': 0.8}
        """
        position = self._position(column)
        return self._frame(self._solutions.conditionals[position], column)

    def recorded(self, column: Hashable) -> pd.DataFrame:
        """Return the shares as they were recorded, shaped like `conditional`.

        Parameters
        ----------
        column : hashable
            Its name, or its position if the table had no names.

        Examples
        --------
        >>> X, y = [["no"]] * 32 + [["yes"]] * 68, ["all"] * 100
        >>> model = LeewayClassifier(feature_noise=0.2, alpha=0).fit(X, y)
        >>> model.recorded(0).loc["all"].to_dict()
        {'no': 0.32, 'yes': 0.68}
        """
        return self._frame(normalize(self._fit.tables[self._position(column)]), column)

    def interval(self, column: Hashable, level: float = 0.95) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return lower and upper confidence limits for each cell of `conditional`.

        They come from the counts and the noise alone, not from the prior, and reach from 0 to 1
        where the noise leaves no information.

        Parameters
        ----------
        column : hashable
            Its name, or its position if the table had no names.
        level : float
            The confidence level, between 0 and 1.

        Examples
        --------
        >>> X, y = [["no"]] * 32 + [["yes"]] * 68, ["all"] * 100
        >>> model = LeewayClassifier(feature_noise=0.2, alpha=0).fit(X, y)
        >>> [round(float(limit.loc["all", "yes"]), 2) for limit in model.interval(0)]
        [0.64, 0.94]
        """
        j, fit = self._position(column), self._fit
        sums = np.stack([tables[j] for tables in fit.sums])
        if fit.labels.is_clean:
            limits = shares.limits(sums, fit.channels[j], level)
        else:
            limits = intervals.mixed_interval(sums[0], sums[1], fit.channels[j], fit.labels, level)
        lower, upper = intervals.include(limits, self._solutions[j].conditional)
        return self._frame(lower, column), self._frame(upper, column)

    def prior_interval(self, level: float = 0.95) -> tuple[pd.Series, pd.Series]:
        """Return lower and upper confidence limits for ``class_prior_``.

        Parameters
        ----------
        level : float
            The confidence level, between 0 and 1.

        Examples
        --------
        >>> model = LeewayClassifier(label_noise=0.2).fit([[0]] * 100, ["no"] * 32 + ["yes"] * 68)
        >>> [round(float(limit["yes"]), 2) for limit in model.prior_interval()]
        [0.64, 0.94]
        """
        labels, counts = self._fit.labels, self._fit.effective
        sums = np.stack([counts.power(power).totals for power in POWERS])
        if labels.given is None:
            (lower,), (upper,) = shares.limits(sums[:, None], labels.channel, level)
        else:
            lower, upper = intervals.mean_interval(labels.given.T, sums[0], level, sums[1])
        lower, upper = intervals.include((lower, upper), self.class_prior_)
        index = pd.Index(self.classes_, name="class")
        return pd.Series(lower, index), pd.Series(upper, index)

    @property
    def report_(self) -> pd.DataFrame:
        """How each column's table was solved.

        ``values`` is the size of its domain. ``status`` is ``"exact"`` if the linear system has a
        feasible solution, ``"constrained"`` if not, ``"unidentifiable"`` if a matrix is singular,
        or ``"unconverged"``. ``signal`` is the least share of a true difference that survives
        the noise, from 1 down to 0. ``smoothing`` is the pseudo-counts given to each class.
        ``mismatch`` is true if the column could not have come from its declared noise.

        Examples
        --------
        >>> X, y = [["no"]] * 32 + [["yes"]] * 68, ["all"] * 100
        >>> model = LeewayClassifier(feature_noise=0.2, alpha=0).fit(X, y)
        >>> model.report_.loc[0, "status"], round(float(model.report_.loc[0, "signal"]), 2)
        ('exact', 0.6)
        """
        index = pd.Index(self._fit.names, name="column", tupleize_cols=False)
        solved = self._solutions
        details = {name: getattr(solved, name) for name in _REPORTED}
        return pd.DataFrame({"values": solved.conditionals.segments.sizes} | details, index)
