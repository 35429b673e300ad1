"""The methods that the book compares, under the names that its tables and figures use.

Each is a factory for `leeway.experiments.sweep`, which tells it only what it asks for by name.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from leeway.channel import Channel, normalize
from leeway.data.counts import count
from leeway.data.types import ColumnLike, TableLike, Value, Weighting
from leeway.errors import UnconvergedWarning, warn
from leeway.models.base import NoisyClassifier
from leeway.models.naive_bayes import LeewayClassifier
from leeway.models.scoring import NaiveScorer
from leeway.noise import Compatibility, Uniform
from leeway.noise.declared import ColumnNoise
from leeway.solvers import hidden
from leeway.solvers.columns import Tables

Factory = Callable[..., BaseEstimator]

TRADITIONAL = "traditional"
PAPER = "LEEWAY"
MLE = "maximum likelihood"
BAYES = "Bayesian default"
CLEAN = "trained on clean data"
LITERAL = "Eq. 24 literal"
EM_LEARNED = "EM, noise learned"
EM_FIXED = "EM, noise fixed"
NETWORK = "network"
TREES = "boosted trees"


@dataclass(frozen=True)
class OnCleanRows:
    """Marks a reference method: a sweep trains it on the rows as they were before the noise.

    Parameters
    ----------
    factory : callable
        Makes the estimator.

    Examples
    --------
    >>> rivals = pick("LEEWAY") | {"best case": OnCleanRows(traditional)}
    >>> list(rivals)
    ['LEEWAY', 'best case']
    """

    factory: Factory


def traditional() -> LeewayClassifier:
    """Return add-one naive Bayes, which takes every record at face value.

    Examples
    --------
    >>> traditional().fit([["a"], ["b"]], [0, 1]).predict_proba([["a"]]).round(2).tolist()
    [[0.67, 0.33]]
    """
    return LeewayClassifier(method="paper", alpha=1)


def literal(noise_level: float, classes: Sequence[Value]) -> LeewayClassifier:
    """Return the paper's method with the share of flipped labels put in for t in Eq. 24.

    Parameters
    ----------
    noise_level : float
        The share of labels that were flipped.
    classes : sequence
        All the classes.

    Examples
    --------
    >>> literal(0.2, [0, 1]).label_noise.matrix([0, 1]).tolist()
    [[0.8, 0.2], [0.2, 0.8]]
    """
    matrix = Compatibility(Uniform(noise_level).matrix(len(classes)))
    return LeewayClassifier(label_noise=matrix, method="paper", alpha=1)


class HiddenVariableEM(NoisyClassifier):
    """The paper's "Bayesian method": naive Bayes whose clean features are hidden variables.

    The tables that EM finds get the same add-one smoothing as the paper's method.

    Parameters
    ----------
    feature_noise, test_noise, weights
        As in `leeway.LeewayClassifier`.
    learn_noise : bool
        If true, EM ignores ``feature_noise`` and learns the noise too, from a random start.
        If false, it holds the noise fixed and starts from uniform tables.
    max_iter : int
        The most steps that EM takes.
    tolerance : float
        EM stops when a step gains less log-likelihood than this.
    random_state : int, optional
        Seed of the random start.

    Attributes
    ----------
    n_iter_ : int
        The steps taken.
    estimate_ : object
        The unsmoothed ``conditionals``, the ``channels`` and each step's ``objective``.

    Examples
    --------
    >>> X, y = [["yes"]] * 680 + [["no"]] * 320, ["all"] * 1000
    >>> round(float(HiddenVariableEM(0.2).fit(X, y).conditional(0).loc["all", "yes"]), 1)
    0.8
    """

    label_noise = categories = None

    def __init__(
        self,
        feature_noise: ColumnNoise = None,
        test_noise: ColumnNoise | str = None,
        learn_noise: bool = False,
        max_iter: int = 10_000,
        tolerance: float = 0.01,
        random_state: int | None = None,
        weights: Weighting = "auto",
    ) -> None:
        self.feature_noise = feature_noise
        self.test_noise = test_noise
        self.learn_noise = learn_noise
        self.max_iter = max_iter
        self.tolerance = tolerance
        self.random_state = random_state
        self.weights = weights

    def fit(self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike | None = None) -> Self:
        """Run EM on the recorded rows."""
        training = self._settle(count(*self._read(X, y, sample_weight)))
        counts = list(training.tables)
        if self.learn_noise:
            start = hidden.random_start(counts, np.random.default_rng(self.random_state))
        else:
            start = [normalize(0 * part) for part in counts], [c.matrix for c in training.channels]
        estimate = hidden.em(counts, *start, self.learn_noise, self.max_iter, self.tolerance)
        if not estimate.converged:
            message = f"EM had not converged after max_iter={self.max_iter} steps."
            warn(message, UnconvergedWarning)
        self._adopt(training)
        self.estimate_, self.n_iter_ = estimate, len(estimate.objective) - 1
        pairs = zip(estimate.conditionals, counts, strict=True)
        self._tables = [normalize(p * part.sum(axis=1, keepdims=True) + 1) for p, part in pairs]
        return self

    def _scorer(self, channels: list[Channel]) -> NaiveScorer:
        tables = [channel(table) for channel, table in zip(channels, self._tables, strict=True)]
        return NaiveScorer(self.class_prior_, Tables.of(tables), self._fit.domains)

    def conditional(self, column: Hashable) -> pd.DataFrame:
        """Return the learned P(value | class): classes by values, each row summing to one."""
        position = self._position(column)
        return self._frame(self._tables[position], column)


_FACTORIES: dict[str, Factory | OnCleanRows] = {
    TRADITIONAL: traditional,
    PAPER: partial(LeewayClassifier, method="paper", alpha=1),
    MLE: partial(LeewayClassifier, method="mle", alpha=1),
    BAYES: LeewayClassifier,
    CLEAN: OnCleanRows(partial(LeewayClassifier, method="paper", alpha=1)),
    LITERAL: literal,
    EM_LEARNED: partial(HiddenVariableEM, learn_noise=True),
    EM_FIXED: HiddenVariableEM,
}


def pick(*names: str) -> dict[str, Factory | OnCleanRows]:
    """Return the factories of the named methods, to which ``|`` can add others.

    Parameters
    ----------
    *names : str
        Any of ``"traditional"``, ``"LEEWAY"``, ``"maximum likelihood"``, ``"Bayesian default"``,
        ``"trained on clean data"``, ``"Eq. 24 literal"``, ``"EM, noise learned"`` and
        ``"EM, noise fixed"``.

    Examples
    --------
    >>> pick("LEEWAY")["LEEWAY"](feature_noise=0.2).method
    'paper'
    """
    if unknown := [name for name in names if name not in _FACTORIES]:
        raise ValueError(f"No method is called {unknown[0]!r}. Choose from {list(_FACTORIES)}.")
    return {name: _FACTORIES[name] for name in names}
