"""A Bayesian network classifier learned from noisy data: the paper's third open problem.

Rows become `records`. From them `structure` finds the graph, whose `tables` and `core` make up a
`graph.BayesNet`, scored by `inference`. Then `blend` fits `clusters` and a `kernel` beside it, and
weighs them all.
"""

from collections.abc import Hashable
from functools import partial
from numbers import Integral
from typing import Self

import numpy as np
import pandas as pd

from leeway.channel import Channel
from leeway.data.codes import blocks
from leeway.data.counts import count
from leeway.data.domain import Domain, code_rows
from leeway.data.rows import Rows
from leeway.data.types import Categories, ColumnLike, Table, TableLike, Weighting
from leeway.errors import UnconvergedWarning, warn
from leeway.models.base import NoisyClassifier, Scorer, Scores
from leeway.models.network import structure
from leeway.models.network.blend import MEMBERS, MIN_ROWS, Blend, fit_blend
from leeway.models.network.core import choose_core
from leeway.models.network.graph import BayesNet
from leeway.models.network.inference import MAX_WORK, JointScorer
from leeway.models.network.records import Records
from leeway.models.threads import one_thread
from leeway.noise.declared import ColumnNoise, NoiseLike

MAX_CLASSES = 1_000  # with more, no columns interact


class LeewayNetwork(NoisyClassifier):
    """A Bayesian network classifier for data whose features or labels passed through known noise.

    Each column depends on the class, and on those other columns that the noisy data support.
    That graph is then blended with naive Bayes and two models of wider interactions, each as far
    as it predicts the recorded labels of held-out rows. No clean rows are needed.

    Parameters
    ----------
    feature_noise, label_noise, test_noise, categories, weights
        As in `leeway.LeewayClassifier`.
    max_parents : int
        The most parents of a column in the graph, besides the class. With 1, it is a forest.
    sharpen : bool
        Refit the ``core_`` and make the ``blend_``, to predict the class. If false, the model is
        exactly the product of ``smoothed_prior_`` and each `conditional`, given parents.

    Attributes
    ----------
    parents_
        The graph: each column's parents, besides the class. Edges show dependence, not cause.
    core_
        The columns whose joint table was refitted, so that any two can interact: the most
        informative and their ancestors, at most 13 and 100,000 cells. It is empty unless they
        hold nearly all the columns' information.
    blend_
        A Series of the factors on each member's log odds: naive Bayes, the graph, clusters within
        each class, and a kernel. They also set the confidence, so they need not sum to one.
    converged_
        Whether every iterative fit met its tolerance. If not, `fit` warned.
    class_prior_
        As in `leeway.LeewayClassifier`, like ``classes_``, ``categories_`` and ``n_unlabelled_``.

    Notes
    -----
    To bound the cost, only the 150 most informative columns of at most 200 values interact, and
    none do beyond 1,000 classes. The others count as they do in naive Bayes. If none can interact,
    or there are under 12 rows, nothing is sharpened. The clusters and the kernel learn from at
    most 10,000 distinct rows; the graph learns from all.

    Examples
    --------
    The class says whether two columns agree, which naive Bayes cannot learn:

    >>> from leeway import LeewayNetwork
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "other", "other", "same"]
    >>> model = LeewayNetwork(weights="counts").fit(X, y, sample_weight=25)
    >>> model.parents_, model.score(X, y)
    ({0: (), 1: (0,)}, 1.0)
    """

    def __init__(
        self,
        feature_noise: ColumnNoise = None,
        label_noise: NoiseLike = None,
        test_noise: ColumnNoise | str = None,
        max_parents: int = 3,
        sharpen: bool = True,
        categories: Categories = None,
        weights: Weighting = "auto",
    ) -> None:
        self.feature_noise = feature_noise
        self.label_noise = label_noise
        self.test_noise = test_noise
        self.max_parents = max_parents
        self.sharpen = sharpen
        self.categories = categories
        self.weights = weights

    @one_thread()
    def fit(self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike | None = None) -> Self:
        """Learn the clean model from recorded rows.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            From pandas, polars or Arrow, or an array.
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            Counts or sampling weights; see ``weights``.

        Examples
        --------
        >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 25, ["same", "other", "other", "same"] * 25
        >>> LeewayNetwork().fit(X, y).core_
        [0, 1]
        """
        self._check_settings(X)
        rows, labels, weights = self._read(X, y, sample_weight)
        training = self._settle(count(rows, labels, weights))
        prior, solutions = training.labels.prior, training.solve()
        naive, records = list(solutions.conditionals), Records.read(training, rows, labels, weights)

        information = structure.rank(prior, naive) if len(prior) <= MAX_CLASSES else {}
        graph = structure.learn(records, naive, list(information), self.max_parents)
        sharpen = self.sharpen and information and records.copies.sum() >= MIN_ROWS
        core = choose_core(records, graph, information) if sharpen else []
        graph |= {j: () for j in range(len(naive)) if j not in graph}
        network = BayesNet.fit(records, graph, core, prior, naive)
        model: BayesNet | Blend = network
        shares, converged = 1.0 * np.equal(MEMBERS, "graph"), network.converged
        if sharpen:
            blend = fit_blend(training, records, network, list(information))
            all_in_core = len(core) == sum(table.shape[1] > 1 for table in naive)
            model = blend.tabulate() if all_in_core else blend
            shares, converged = blend.weights, converged and blend.converged
        if not converged:
            warn("The network did not converge within its limit of steps.", UnconvergedWarning)

        self._adopt(training)
        self._network, self._model, names = network, model, training.names
        self.parents_ = {name: tuple(names[p] for p in graph[j]) for j, name in enumerate(names)}
        self.core_ = [names[j] for j in sorted(core)]
        self.blend_ = pd.Series(shares, MEMBERS, name="weight", copy=True)
        statuses = [training.labels.steadied.status, *solutions.status]
        self.converged_ = bool(converged) and "unconverged" not in statuses
        return self

    def _check_settings(self, X: TableLike) -> None:
        if not isinstance(self.max_parents, Integral) or self.max_parents < 0:
            raise ValueError(f"max_parents must be an integer from 0 up, got {self.max_parents!r}.")
        if not isinstance(self.sharpen, bool | np.bool_):
            raise ValueError(f"sharpen must be True or False, got {self.sharpen!r}.")
        if hasattr(X, "to_delayed"):
            raise TypeError("LeewayNetwork needs its rows in memory. Pass X.compute().")

    def _scorer(self, channels: list[Channel]) -> Scorer:
        return partial(_score, self._model.scorer(channels), self._fit.domains, len(self.classes_))

    def predict_joint_log_proba(self, X: TableLike) -> Table:
        """Return log P(true class, row as recorded), shaped (n_rows, n_classes).

        With every column in ``core_``, or unsharpened, noisy and missing cells are summed exactly
        out of one joint distribution. Otherwise each member of the blend allows for them itself.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Rows to classify, with the columns of training.

        Examples
        --------
        >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 25, ["same", "other", "other", "same"] * 25
        >>> logs = LeewayNetwork().fit(X, y).predict_joint_log_proba([[0, None]])
        >>> np.exp(logs).round(2).tolist()
        [[0.25, 0.25]]
        """
        return np.concatenate([scores for _, scores in self._scores(self._read_new(X))])

    def conditional(self, column: Hashable, given_parents: bool = False) -> pd.DataFrame:
        """Return the recovered P(value | class), or P(value | class, parents); rows sum to one.

        Parameters
        ----------
        column : hashable
            Its name, or its position if the table had no names.
        given_parents : bool
            Give a row to each combination of the class and the column's parents.

        Examples
        --------
        >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 25, ["same", "other", "other", "same"] * 25
        >>> table = LeewayNetwork().fit(X, y).conditional(1, given_parents=True)
        >>> table.loc["same", 0].round(1).tolist()
        [0.9, 0.1]
        """
        j = self._position(column)
        if not (given_parents and self.parents_[column]):
            return self._frame(self._network.naive[j], column)
        names = [*self.parents_[column], column]
        *axes, values = [pd.Index(self.categories_[c], name=c, tupleize_cols=False) for c in names]
        index = pd.MultiIndex.from_product([pd.Index(self.classes_, name="class"), *axes])
        table = self._network.families[j].table.reshape(-1, len(values))
        return pd.DataFrame(table, index, values, copy=True)


def _score(joint: JointScorer, domains: list[Domain], n_classes: int, rows: Rows) -> Scores:
    """Yield blocks of rows with their scores."""
    columns = code_rows(domains, rows)
    positions = [np.array(column.levels, np.int32) for column in columns]
    for block in blocks(rows.size, max(MAX_WORK // (len(columns) + n_classes), 1)):
        parts = (column._replace(codes=column.codes[block]) for column in columns)
        yield block, joint(np.stack([part.look_up(own) for part, own in zip(parts, positions)]))
