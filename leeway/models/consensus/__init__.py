"""Several raters as noisy features of a hidden class: Eq. 16, with every matrix unknown.

The model is Dawid and Skene's. Here each rater's matrix also has a prior, fitted to all the raters,
so that one with few answers borrows from the rest.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import xlogy

from leeway.channel import normalize
from leeway.data.codes import factorize
from leeway.data.counts import MAX_CELLS, check_classes
from leeway.data.rows import read_column
from leeway.data.types import Codes, ColumnLike, Mask, Table, Value
from leeway.data.values import check_types, sort_classes
from leeway.errors import LeewayWarning, UnconvergedWarning, listing, warn
from leeway.solvers.dirichlet import pseudo_counts
from leeway.solvers.em import climb

HABIT = 2
"""How many answers' worth of doubt a rater's own skill and favourite answers must overcome."""

STRENGTHS, DISCOUNT = (4, 12, 36, 100), 0.3
"""The answers that the prior may be worth in each class. The likeliest is used, at a discount:
expected counts are smoother than real ones, so raters look more alike than they are."""

ROUNDS = 4
"""How often the prior is fitted, each time followed by EM."""

STUBBORN = 10
"""A rater who only ever gives one answer, where votes suggest so many others, tells nothing."""

MAX_STEPS, TOLERANCE = 500, 1e-4
"""EM stops when a step gains less than this for each item."""


class Matrices(Mapping[Value, pd.DataFrame]):
    """Each rater's ``matrix[observed, true]``, labelled only when it is asked for."""

    def __init__(self, raters: pd.Index, classes: pd.Index, tables: Table) -> None:
        self._raters, self._classes, self._tables = raters, classes, tables

    def __getitem__(self, rater: Value) -> pd.DataFrame:
        table = self._tables[self._raters.get_loc(rater)].T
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
        The last means that too few answers can be compared to tell how good the raters are. The
        answers are then taken at face value: ``proba`` holds their shares, and ``noise`` none.
    """

    labels: pd.Series
    proba: pd.DataFrame
    noise: Mapping[Value, pd.DataFrame]
    class_prior: pd.Series
    status: str


def consensus(
    item: ColumnLike,
    rater: ColumnLike,
    answer: ColumnLike,
    known: Mapping[Value, Value] | pd.Series | None = None,
) -> Consensus:
    """Find each item's true class, and each rater's noise, from answers that disagree.

    It assumes that raters err independently given the true class, and that most of them beat
    chance. Raters who copy each other, or share a mistake on an item, are trusted too much.

    Parameters
    ----------
    item, rater, answer : array-like of shape (n_answers,)
        Three columns of a long table. Anyone may rate any item. A missing answer is left out, and
        a repeated one counts as a fresh look, so drop rows that are mere copies.
    known : mapping or Series, optional
        The true class of some items.

    Examples
    --------
    Rater ``c`` is always wrong, and so is as much use as the others:

    >>> from leeway import consensus
    >>> item, rater = [n for n in range(40) for _ in "abc"], list("abc") * 40
    >>> found = consensus(item, rater, ["cat", "cat", "dog", "dog", "dog", "cat"] * 20)
    >>> found.labels[:2].tolist(), found.noise["c"].round().loc["dog"].to_dict()
    (['cat', 'dog'], {'cat': 1.0, 'dog': 0.0})
    """
    everyone = _Panel.read(item, rater, answer, known)
    stubborn, habits = everyone.stubborn()
    panel = everyone.without(stubborn)
    if panel.is_identifiable():
        proba, tables, status = _fit(panel)
    else:
        proba, status = panel.votes(), "unidentifiable"
        tables = np.broadcast_to(np.eye(len(panel.classes)), panel.shape)
    tables = np.where(stubborn[:, None, None], habits[:, None], tables)
    if status == "unidentifiable":
        message = "Too few answers can be compared to tell how good the raters are, so they are"
        warn(f"{message} taken at face value. Get three for some items, or known.", LeewayWarning)
    if status == "unconverged":
        warn("The raters' matrices did not converge.", UnconvergedWarning)
    prior, blank = proba[panel.n_answers > 0].mean(axis=0), panel.n_answers == 0
    blank[panel.known] = False
    proba[blank] = prior
    labels = pd.Series(panel.classes[proba.round(12).argmax(axis=1)], panel.items, name="class")
    return Consensus(
        labels.mask(blank) if blank.any() else labels,
        pd.DataFrame(proba, panel.items, panel.classes),
        Matrices(panel.raters, panel.classes, tables),
        pd.Series(prior, panel.classes),
        status,
    )


@dataclass(frozen=True, eq=False)
class _Panel:
    """The answers, as sparse ``counts`` with a row per item and a column per (rater, answer).

    The items at the positions ``known`` have the classes at the positions ``truth``.
    """

    items: pd.Index
    raters: pd.Index
    classes: pd.Index
    counts: sparse.csr_array
    n_answers: Table
    known: Codes
    truth: Codes

    @classmethod
    def read(
        cls, item: ColumnLike, rater: ColumnLike, answer: ColumnLike, known: object
    ) -> "_Panel":
        table, truths = _long_table(item, rater, answer), _known_table(known)
        size = len(table)
        both = pd.concat([table, truths], join="inner") if len(truths) else table
        rows, items = pd.factorize(both["item"], sort=True)
        given = table["answer"].notna().to_numpy()
        who, raters = pd.factorize(table["rater"][given], sort=True)
        said, values = pd.factorize(both["answer"])
        classes = pd.Index(sort_classes(values.tolist()), name="class", tupleize_cols=False)
        _check(items, raters, classes)
        said = classes.get_indexer(values)[said]
        cells = rows[:size][given], who * len(classes) + said[:size][given]
        shape = len(items), len(raters) * len(classes)
        counts = sparse.csr_array((np.ones(len(who)), cells), shape)
        n_answers = counts.sum(axis=1)
        items = items.rename("item")
        return cls(items, raters, classes, counts, n_answers, rows[size:], said[size:])

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of the raters' tables: rater, true class, answer."""
        return len(self.raters), len(self.classes), len(self.classes)

    def stubborn(self) -> tuple[Mask, Table]:
        """Mark the raters who give one answer whatever the item, and return everyone's shares."""
        tally = self.tally(self.votes())
        given = tally.sum(axis=1)
        against = tally.sum(axis=(1, 2)) - np.trace(tally, axis1=1, axis2=2)
        marked = (np.count_nonzero(given, axis=1) == 1) & (against > STUBBORN)
        return marked & ~marked.all(), normalize(given)

    def without(self, raters: Mask) -> "_Panel":
        """Leave out the marked raters' answers."""
        if not raters.any():
            return self
        counts = self.counts @ sparse.diags_array(1.0 - raters.repeat(len(self.classes)))
        return replace(self, counts=counts, n_answers=counts.sum(axis=1))

    def is_identifiable(self) -> bool:
        """Whether any answer can be checked: two that disagree need a third to say who erred."""
        most = self.n_answers.max()
        compared = most > 2 or (most == 2 and len(self.raters) > 2)
        return bool(compared or self.n_answers[self.known].any())

    def votes(self) -> Table:
        """Each item's answers as shares, shaped (n_items, n_classes); or its known class."""
        identity = np.eye(len(self.classes))
        shares = normalize(self.counts @ np.tile(identity, (len(self.raters), 1)))
        shares[self.known] = identity[self.truth]
        return shares

    def tally(self, proba: Table) -> Table:
        """Count each rater's answers in each true class, given the items' probabilities."""
        return (self.counts.T @ proba).reshape(self.shape).transpose(0, 2, 1)


def _fit(panel: _Panel) -> tuple[Table, Table, str]:
    """Return the items' probabilities, the raters' tables and the status, starting from a vote."""
    proba, tolerance = panel.votes(), TOLERANCE * np.count_nonzero(panel.n_answers)
    for _ in range(ROUNDS):
        prior = _prior(panel.tally(proba))
        result = climb(partial(_step, panel, prior), proba, MAX_STEPS, tolerance)
        _, proba = _step(panel, prior, result.state)
    return proba, normalize(panel.tally(result.state) + prior), result.status


def _step(panel: _Panel, prior: Table, proba: Table) -> tuple[float, Table]:
    """Fit the tables to the items' probabilities. Return their log posterior, and new ones."""
    rated = panel.n_answers > 0
    tables, shares = normalize(panel.tally(proba) + prior), normalize(rated @ proba + 1)
    evidence = panel.counts @ np.log(tables).transpose(0, 2, 1).reshape(-1, len(shares))
    scores = np.ascontiguousarray((evidence + np.log(shares)).T)  # long axes reduce faster
    scores[:, panel.known] += np.where(np.eye(len(shares))[:, panel.truth], 0, -np.inf)
    top = scores.max(axis=0)
    odds = np.exp(scores - top)
    totals = odds.sum(axis=0)
    objective = rated @ (top + np.log(totals)) + xlogy(prior, tables).sum() + np.log(shares).sum()
    return objective, (odds / totals).T


def _prior(counts: Table) -> Table:
    """Return pseudo-counts for each rater's table, shaped like ``counts``.

    A rater is expected to confuse the classes that everyone does, but to have their own rate of
    right answers and their own favourites among the wrong ones.
    """
    right = np.eye(counts.shape[1])
    wrong, totals = 1 - right, counts.sum(axis=2, keepdims=True)
    pooled = normalize(counts.sum(axis=0) + right + 1 / len(right))

    def ratio(cells: Table, axis: int | tuple[int, int], usual: Table | float) -> Table:
        seen = (cells * counts).sum(axis, keepdims=True)
        expected = (cells * pooled * totals).sum(axis, keepdims=True)
        return (seen + HABIT * usual) / (expected + HABIT)

    favourites = ratio(wrong, 1, usual=ratio(wrong, (1, 2), usual=1))
    mean = normalize(pooled * (right * ratio(right, (1, 2), usual=1) + wrong * favourites))
    return DISCOUNT * pseudo_counts(counts, mean, STRENGTHS)


def _column(cells: object, name: str) -> pd.Series:
    """Read a column, with every kind of missing cell made one that pandas knows."""
    array = read_column(cells, name)
    if not len(array):
        raise ValueError(f"{name} is empty.")
    column, present = pd.Series(array), factorize(array, name).present()
    return column if present.all() else column.where(present)


def _long_table(item: ColumnLike, rater: ColumnLike, answer: ColumnLike) -> pd.DataFrame:
    given = {"item": item, "rater": rater, "answer": answer}
    columns = {name: _column(cells, name) for name, cells in given.items()}
    lengths = [len(column) for column in columns.values()]
    if len(set(lengths)) > 1:
        raise ValueError(f"The lengths of item, rater and answer differ: {listing(lengths)}.")
    answered = columns["answer"].notna().to_numpy()
    if not answered.any():
        raise ValueError("Every answer is missing.")
    for name in ("item", "rater"):
        if rows := np.flatnonzero(answered & columns[name].isna().to_numpy()).tolist():
            raise ValueError(
                f"The answer in row {listing(rows)} has no {name}. Fill in or drop it."
            )
    table = pd.DataFrame(columns)
    return table[table["item"].notna()]


def _known_table(known: object) -> pd.DataFrame:
    if not (known is None or isinstance(known, Mapping | pd.Series)):
        raise TypeError(f"known must map items to their classes, got a {type(known).__name__}.")
    truths = known if isinstance(known, pd.Series) else pd.Series(dict(known or {}), dtype=object)
    truths = truths.dropna().infer_objects()
    if truths.empty:
        return pd.DataFrame()
    table = pd.DataFrame({"item": truths.index, "answer": _column(truths, "known")})
    table = table.dropna().drop_duplicates()
    if twice := table["item"][table["item"].duplicated()].tolist():
        raise ValueError(f"known gives more than one class for the item {listing(twice)}.")
    return table


def _check(items: pd.Index, raters: pd.Index, classes: pd.Index) -> None:
    check_classes(classes.tolist(), "answer")
    for values in (items, raters, classes):
        if values.dtype == object:
            check_types(values.tolist())
    if len(raters) * len(classes) ** 2 > MAX_CELLS:
        raise ValueError(
            f"{len(raters):,} raters' matrices over {len(classes):,} classes exceed the limit of "
            f"{MAX_CELLS:,} cells. Are the columns item, rater and answer, in that order?"
        )
