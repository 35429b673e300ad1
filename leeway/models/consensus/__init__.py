"""Several raters as noisy features of a hidden class: Eq. 16, with every matrix unknown.

`answers` reads the table, `raters` fits Dawid and Skene's model to it, and `calibration` allows
for the mistakes that raters share.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from leeway.data.types import ColumnLike, Table, Value
from leeway.errors import LeewayWarning, UnconvergedWarning, listing, warn
from leeway.models.consensus import calibration, raters
from leeway.models.consensus.answers import Answers

_UNIDENTIFIABLE = """\
These answers cannot show how good the raters are: too few can be compared, or they agree no more \
than by chance. The labels are a vote, and the probabilities and matrices are NaN. Get three \
answers for more items, or pass known."""


class Matrices(Mapping[Value, pd.DataFrame]):
    """Each rater's ``matrix[observed, true]``, labelled only when it is asked for."""

    def __init__(self, raters: pd.Index, classes: pd.Index, tables: Table) -> None:
        self._raters, self._classes, self._tables = raters, classes, tables

    def __getitem__(self, rater: Value) -> pd.DataFrame:
        table = self._tables[..., self._raters.get_loc(rater)].T
        axes = self._classes.rename("observed"), self._classes.rename("true")
        return pd.DataFrame(table, *axes, copy=True)

    def __iter__(self) -> Iterator[Value]:
        return iter(self._raters)

    def __len__(self) -> int:
        return len(self._raters)

    def __repr__(self) -> str:
        return f"Matrices({listing(self._raters)})"


@dataclass(frozen=True, eq=False)
class Consensus:
    """What `consensus` found. Items, raters and classes are sorted.

    Attributes
    ----------
    labels : Series
        Each item's most probable class; of tied classes, the first. It is missing for an item
        that has no answer and is not known.
    proba : DataFrame of shape (n_items, n_classes)
        P(true class | the item's answers). Rows sum to one.
    noise : mapping from rater to DataFrame
        P(answer | true class), indexed ``[observed, true]``, as `leeway.noise.Matrix` takes it.
    class_prior : Series
        The true classes' shares among the items that have an answer.
    status : {"converged", "unconverged", "unidentifiable"}
        The last means that the answers cannot show how good the raters are. The ``labels`` are
        then a vote, and the rest is NaN.
    correlation : float
        How far raters share their mistakes on an item, from 0 to 1. In ``proba``, n answers count
        as ``n / (1 + correlation * (n - 1))`` independent ones.

    Examples
    --------
    >>> from leeway import consensus
    >>> item, rater = [n for n in range(40) for _ in "abc"], list("abc") * 40
    >>> found = consensus(item, rater, (["cat"] * 3 + ["dog"] * 3) * 20)
    >>> found.status, found.class_prior.round(2).to_dict()
    ('converged', {'cat': 0.5, 'dog': 0.5})
    """

    labels: pd.Series
    proba: pd.DataFrame
    noise: Mapping[Value, pd.DataFrame]
    class_prior: pd.Series
    status: str
    correlation: float


def consensus(
    item: ColumnLike,
    rater: ColumnLike,
    answer: ColumnLike,
    known: Mapping[Value, Value] | pd.Series | None = None,
    *,
    counts: ColumnLike | None = None,
) -> Consensus:
    """Find each item's true class, and each rater's noise, from answers that disagree.

    Most raters must beat chance. Mistakes that they share make the probabilities less sure, but
    those who copy each other still outvote the rest.

    Parameters
    ----------
    item, rater, answer : array-like of shape (n_answers,)
        Three columns of a long table. Anyone may rate any item. An abstention is a missing answer.
        A repeated answer counts as a fresh look, so drop rows that are mere copies. A rater who
        only ever gives one answer is a rule, whose evidence lies in which items it answers.
    known : mapping or Series, optional
        The true class of some items. They also calibrate the probabilities, so draw them at random.
    counts : array-like of shape (n_answers,), optional
        How many items each ``item`` stands for; the same number in all of its rows.

    Examples
    --------
    Rater ``c`` is always wrong, and so is as much use as the others:

    >>> from leeway import consensus
    >>> item, rater = [n for n in range(40) for _ in "abc"], list("abc") * 40
    >>> found = consensus(item, rater, ["cat", "cat", "dog", "dog", "dog", "cat"] * 20)
    >>> found.labels[:2].tolist(), found.noise["c"].round().loc["dog"].to_dict()
    (['cat', 'dog'], {'cat': 1.0, 'dog': 0.0})
    """
    answers = Answers.read(item, rater, answer, known, counts)
    if fit := raters.fit(answers):
        correlation = calibration.correlation(answers, fit)
        scores = calibration.temper(fit.scores, answers.sizes, correlation)
        proba = ranking = answers.with_known(softmax(scores, axis=0))
        tables, prior = fit.matrices, fit.shares
        status = "converged" if fit.converged else "unconverged"
        if not fit.converged:
            warn("The raters' matrices did not converge.", UnconvergedWarning)
    else:
        warn(_UNIDENTIFIABLE, LeewayWarning)
        ranking, status, correlation = answers.votes(), "unidentifiable", np.nan
        proba = answers.with_known(np.full_like(ranking, np.nan))
        tables, prior = np.full(answers.shape, np.nan), np.full(len(proba), np.nan)
    blank = (answers.sizes == 0) & (answers.known < 0)
    proba[:, blank] = prior[:, None]
    likeliest = ranking.round(12).argmax(axis=0)[answers.pattern]
    labels = pd.Series(answers.classes[likeliest], answers.items, name="class")
    return Consensus(
        labels.mask(blank[answers.pattern]) if blank.any() else labels,
        pd.DataFrame(proba.T[answers.pattern], answers.items, answers.classes, copy=False),
        Matrices(answers.raters, answers.classes, tables),
        pd.Series(prior, answers.classes),
        status,
        correlation,
    )
