"""Recovering P(X | C) from count tables, by each of the three methods."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from leeway.channel import Channel
from leeway.data.types import Mask, Table
from leeway.errors import listing
from leeway.solvers import misfit, newton, paper, prior, text
from leeway.solvers.columns import Segments, Tables
from leeway.solvers.problem import Mixing, Problem

METHODS = ("bayes", "mle", "paper")


@dataclass(frozen=True)
class Solution:
    """One column's P(X | C), shaped (n_classes, n_values), and how it was found.

    ``status`` is ``"exact"`` if the linear system has a feasible solution, ``"constrained"`` if
    not, ``"unidentifiable"`` if a matrix is singular, and ``"unconverged"`` if the solver ran out
    of steps. ``smoothing`` is the pseudo-counts added to each class. ``mismatch`` says that the
    counts could not have come from the declared noise.
    """

    conditional: Table
    status: str
    signal: float
    smoothing: float
    mismatch: bool


@dataclass(frozen=True, eq=False)
class Solutions:
    """Every column's `Solution`, held as arrays."""

    conditionals: Tables
    status: np.ndarray
    signal: Table
    smoothing: Table
    mismatch: Mask

    def __getitem__(self, position: int) -> Solution:
        details = (self.status, self.signal, self.smoothing, self.mismatch)
        return Solution(self.conditionals[position], *(d[position].item() for d in details))

    def __iter__(self) -> Iterator[Solution]:
        return map(self.__getitem__, range(len(self.status)))


def solve(
    counts: Sequence[Table] | Tables,
    channels: Sequence[Channel],
    mixing: Mixing | None = None,
    method: str = "bayes",
    alpha: float | str = "auto",
) -> Solutions:
    """Recover P(X | C) for every column.

    Parameters
    ----------
    counts : list of arrays of shape (n_classes, n_recorded_values)
    channels : list of Channel
        Each column's P(X' | X).
    mixing : Mixing, optional
        P(C | C'), if the labels are noisy; see `LabelNoise`.
    method, alpha
        As in `leeway.LeewayClassifier`.
    """
    tables = Tables.of(counts)
    empty = tables.segments.sizes == 0
    if empty.any():  # a column without a single value has no table: solve a constant in its place
        channels = [channel if channel.size else Channel.symmetric(1, 1) for channel in channels]
    problem = Problem(tables.padded().array, channels, mixing)
    table, pseudo, converged = _by_method(problem, method, alpha)
    true, signal = problem.true, problem.signal * ~empty
    status = np.full(len(signal), "exact", "U14")
    if not problem.is_clean:
        status[~problem.feasible(problem.linear)] = "constrained"
    status[signal == 0] = "unidentifiable"
    status[~converged] = "unconverged"
    conditionals = Tables(table.compress(true.spread(~empty), 1), Segments(true.sizes * ~empty))
    smoothing = true.sum(pseudo.mean(axis=0)) * ~empty
    return Solutions(conditionals, status, signal, smoothing, misfit.contradicts(problem))


def check_settings(method: object, alpha: object) -> None:
    """Refuse an unknown method or an impossible amount of smoothing."""
    if method not in METHODS:
        raise ValueError(f"method must be one of {listing(METHODS)}, got {method!r}.")
    if alpha != "auto" and not (isinstance(alpha, Real) and 0 <= float(alpha) < np.inf):
        raise ValueError(f"alpha must be 'auto' or a number, 0 or more, got {alpha!r}.")


def _by_method(problem: Problem, method: str, alpha: float | str) -> tuple[Table, Table, Mask]:
    """Return the tables, their pseudo-counts, and which columns converged."""
    true, converged = problem.true, np.ones(len(problem.signal), bool)
    smooths = method == "bayes" and alpha != 0
    like_text = text.degree(problem) if smooths and alpha == "auto" else 0
    if like_text == 1 and problem.signal.all():
        return *text.solve(problem), converged
    pseudo = prior.resolve(problem, 1 if alpha == "auto" and not smooths else alpha)
    if like_text:
        pseudo = pseudo ** (1 - like_text) * text.pseudo_counts(problem) ** like_text
    if problem.is_clean:
        return true.normalize(problem.counts + pseudo), pseudo, converged
    if smooths:
        table, converged = newton.minimize(problem, pseudo)
        return table, pseudo, converged
    if method == "paper":
        table, converged = paper.solve(problem)
    else:
        table, converged = paper.optimize(problem, squares=False)
    return true.normalize(table * true.spread(problem.class_rows) + pseudo), pseudo, converged
