"""Naive Bayes on uncertain cells.

Each distinct cell is one more thing that could have been recorded, and its likelihoods are a row
of a tall noise matrix. The ordinary solver then applies as it stands.
"""

from collections.abc import Hashable, Mapping
from typing import Self

import numpy as np
import pandas as pd

from leeway.channel import Channel, normalize
from leeway.data.counts import count_labels
from leeway.data.rows import Header, Rows, read_labels, read_weights
from leeway.data.tally import Tally
from leeway.data.types import Codes, ColumnLike, Table, Value, Weighting
from leeway.errors import listing
from leeway.models.base import Classifier, Scores
from leeway.models.scoring import log_prior, safe_log
from leeway.models.training import Training
from leeway.noise.declared import NoiseLike
from leeway.solvers import newton, prior
from leeway.solvers.problem import Problem
from leeway.solvers.tables import check_settings
from leeway.uncertain.cells import cells_of, columns_of

MAX_DISTINCT = 10_000_000
"""The most distinct cells in all columns together, times their values plus the classes."""


class UncertainClassifier(Classifier):
    """Naive Bayes that learns from, and predicts on, cells that spread over several values.

    Parameters
    ----------
    cells : {"tags", "likelihoods"}
        What the numbers are; the two give different answers, so there is no default. Tags are
        P(true value | observation) and sum to one. Likelihoods are P(observation | true value),
        on any scale.
    tag_prior : mapping, optional
        For each column, a mapping from value to the probability that the tagger assumed before
        observing anything. By default the mean training tag, which is right for calibrated tags.
    label_noise : noise model or float, optional
        The noise in the training labels.
    alpha : "auto" or float
        As in `leeway.LeewayClassifier` with its default method; 0 gives maximum likelihood.
    weights : {"auto", "counts", "sampling"}
        As in `leeway.LeewayClassifier`.

    Examples
    --------
    Two batches, one recorded cleanly and one with a fifth of its answers flipped:

    >>> import pandas as pd
    >>> from leeway.uncertain import UncertainClassifier, likelihoods
    >>> answers = pd.DataFrame({"smokes": ["no", "yes"]})
    >>> X = pd.concat([likelihoods(answers, 0), likelihoods(answers, 0.2)])
    >>> model = UncertainClassifier("likelihoods", alpha=0, weights="counts")
    >>> model = model.fit(X, ["all"] * 4, [2, 8, 32, 68])
    >>> model.conditional("smokes").round(3).loc["all"].to_dict()
    {'no': 0.2, 'yes': 0.8}
    """

    def __init__(
        self,
        cells: str | None = None,
        tag_prior: Mapping[Hashable, Mapping[Value, float]] | None = None,
        label_noise: NoiseLike = None,
        alpha: float | str = "auto",
        weights: Weighting = "auto",
    ) -> None:
        self.cells = cells
        self.tag_prior = tag_prior
        self.label_noise = label_noise
        self.alpha = alpha
        self.weights = weights

    def fit(self, X: pd.DataFrame, y: ColumnLike, sample_weight: ColumnLike | None = None) -> Self:
        """Learn the clean model from uncertain cells.

        Parameters
        ----------
        X : DataFrame
            With two levels of columns, (column, value).
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            Counts or sampling weights; see ``weights``.
        """
        check_settings("bayes", self.alpha)
        if self.cells not in ("tags", "likelihoods"):
            raise ValueError(
                "Say what the cells hold: cells='tags' for P(true value | observation), or "
                f"cells='likelihoods' for P(observation | true value). Got {self.cells!r}."
            )
        columns, labels = columns_of(X), read_labels(y, len(X))
        given, method = read_weights(sample_weight, len(X)), "bayes" if self.alpha else "mle"
        counts = count_labels(labels, given)
        training = Training.settle(counts, None, self.label_noise, None, self.weights, method)
        classes = training.classes.positions(labels)
        weights = (classes >= 0) * (1.0 if given is None else given) * training.scale
        assumed, distinct, tables = self._tabulate(X, classes, weights, len(training.labels.totals))

        channels = [Channel.dense(cells) for cells in distinct]
        posteriors = _posteriors(Problem(np.hstack(tables), channels).pooled(), distinct)
        expected = zip(columns.values(), map(np.matmul, tables, posteriors))
        tallies = [Tally(values, table, declared=True) for values, table in expected]
        training = training.with_columns(Header(list(columns), True), tallies)
        tables, mixing = [table / training.class_units for table in tables], training.mixing()

        summaries, noises = zip(*map(_summarize, tables, posteriors))
        summary = Problem(np.hstack(summaries), noises, mixing)
        pseudo = prior.resolve(summary, self.alpha) if self.alpha else None
        problem = Problem(np.hstack(tables), channels, mixing)
        start = newton.first_guess(summary, pseudo)
        best, converged = newton.minimize(problem, pseudo, start=start)
        training.warn(np.zeros_like(converged), ~converged)
        self._adopt(training)
        self._assumptions, self._conditionals = assumed, problem.true.split(best)
        return self

    def conditional(self, column: Hashable) -> pd.DataFrame:
        """Return the recovered P(value | class): classes by values, each row summing to one.

        Parameters
        ----------
        column : hashable
            A name from the first level of the columns.
        """
        position = self._position(column)
        return self._frame(self._conditionals[position], column)

    def _tabulate(
        self, X: pd.DataFrame, classes: Codes, weights: Table, n_classes: int
    ) -> tuple[list[Table | None], list[Table], list[Table]]:
        """Return the prior in each column's tags, its distinct cells, and their counts by class."""
        assumed, distinct, tables, size = [], [], [], 0
        for name, values in columns_of(X).items():
            cells = cells_of(X, name, values)
            assumed.append(self._assumed(name, values, cells, weights))
            evidence = _as_likelihoods(name, cells, assumed[-1])
            kept = (weights > 0) & ~np.isnan(evidence[:, 0])
            which, found = _find_distinct(evidence[kept])
            size += len(found) * (len(values) + n_classes)
            if size > MAX_DISTINCT:
                raise ValueError(
                    f"By column {name!r}, the distinct cells times their values and classes exceed "
                    f"the limit of {MAX_DISTINCT:,}. Round the cells, as with X.round(1), so that "
                    "they repeat, or fit a sample of the rows."
                )
            distinct.append(found)
            tables.append(np.zeros((n_classes, len(found))))
            np.add.at(tables[-1], (classes[kept], which), weights[kept])
        return assumed, distinct, tables

    def _assumed(
        self, name: Hashable, values: list[Value], cells: Table, weights: Table
    ) -> Table | None:
        """The prior in a column's tags; likelihoods contain none."""
        if self.cells == "likelihoods":
            return None
        if self.tag_prior is None:
            totals = weights @ np.nan_to_num(cells)
            return np.where(totals > 0, totals, 1)
        given = pd.Series(self.tag_prior.get(name), dtype=float).reindex(values)
        if not (given > 0).all():
            raise ValueError(f"tag_prior needs a positive probability for each value of {name!r}.")
        return given.to_numpy()

    def _read_new(self, X: pd.DataFrame) -> Rows:
        given = {(name, value) for name, values in columns_of(X).items() for value in values}
        known = {(name, value) for name, values in self.categories_.items() for value in values}
        if odd := sorted(given ^ known, key=str):
            raise ValueError(
                f"X and the training rows differ in the columns {listing(odd)}. To make cells over "
                "the same values, pass categories=model.categories_ to likelihoods."
            )
        arrays = [
            _as_likelihoods(name, cells_of(X, name, values), assumed)
            for (name, values), assumed in zip(self.categories_.items(), self._assumptions)
        ]
        return Rows(self._fit.counts.header, arrays, len(X))

    def _scores(self, rows: Rows) -> Scores:
        scores = log_prior(self.smoothed_prior_, len(rows.arrays))
        for evidence, conditional in zip(rows.arrays, self._conditionals, strict=True):
            scores = scores + safe_log(np.nan_to_num(evidence @ conditional.T, nan=1))  # Eq. 16
        yield slice(None), scores


def _as_likelihoods(name: Hashable, cells: Table, assumed: Table | None) -> Table:
    """Return likelihoods that sum to one in each row, and NaN for a missing cell."""
    if assumed is not None:
        rounding = 0.005 * (cells.shape[1] + 1)  # tags may be written with two decimals
        if (np.abs(cells.sum(axis=1) - 1) > rounding).any():
            raise ValueError(f"The tags in column {name!r} must sum to one in every row.")
        cells = cells / assumed
    totals = cells.sum(axis=1, keepdims=True)
    if (totals == 0).any():
        raise ValueError(f"Column {name!r} has a cell of zeros, which rules out every value.")
    return cells / totals


def _find_distinct(evidence: Table) -> tuple[Codes, Table]:
    """Return which distinct cell each row holds, and those cells: one at least."""
    which, hashes = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(evidence), index=False))
    cells = np.full((max(len(hashes), 1), evidence.shape[1]), 1 / evidence.shape[1])
    cells[which] = evidence
    return which, cells


def _posteriors(pooled: Problem, distinct: list[Table]) -> list[Table]:
    """Return P(true value | cell) for each column's distinct cells, whatever the class."""
    uniform = pooled.true.spread(1 / pooled.true.sizes)[None]
    table, _ = newton.minimize(pooled, uniform, tolerance=1e-3, start=uniform)
    return [normalize(cells * shares) for cells, shares in zip(distinct, pooled.true.split(table))]


def _summarize(table: Table, posterior: Table) -> tuple[Table, Channel]:
    """Return an ordinary noisy column about as informative as these cells, to choose the prior.

    Its recorded value is a draw from each cell's posterior. Averaging over the draws makes the
    counts steadier than real ones, which scaling them up accounts for.
    """
    seen = table.sum(axis=0)
    joint = posterior.T * seen @ posterior
    shares = normalize(joint.sum(axis=0))
    drawn = 1 - shares @ shares
    averaged = np.trace(joint) / max(seen.sum(), 1e-300) - shares @ shares
    matrix = normalize(joint + np.diag(~joint.any(axis=0))).T
    return table @ posterior * (drawn / averaged if averaged > 1e-9 else 1), Channel.dense(matrix)
