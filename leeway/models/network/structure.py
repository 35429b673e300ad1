"""Which columns depend on which, given the class.

The graph grows one column at a time, as in Prim's algorithm. A column's parents all come from one
earlier family, so summing over hidden values never needs a table larger than a family's.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.special import chdtri, xlogy

from leeway.channel import dependence
from leeway.data.types import Table
from leeway.models.network.records import CLASS, Records
from leeway.models.network.tables import DIGITS, Family

Graph = dict[int, tuple[int, ...]]
"""Each column's parents, other than the class. Parents are listed before their children."""

MAX_LINKED = 150  # columns that may interact: the most informative ones
MAX_LINKED_VALUES = 200  # values of such a column
MAX_FAMILY = 20_000  # cells in the table of the class, a column and its parents
CELLS_PER_ROW = 4  # and the most of them for each training row
MAX_SCREENING = 100_000_000  # rows times pairs of columns
CANDIDATES = 2  # columns that are tried for each place among the parents
TRIAL_ROUNDS = 2  # rounds of EM to judge one of them


def rank(prior: Table, naive: Sequence[Table]) -> dict[int, float]:
    """Return the information about the class in each column that may interact, highest first."""
    eligible = [j for j, table in enumerate(naive) if 2 <= table.shape[1] <= MAX_LINKED_VALUES]
    information = {j: round(dependence(prior[:, None] * naive[j]), DIGITS) for j in eligible}
    return dict(sorted(information.items(), key=lambda item: -item[1])[:MAX_LINKED])


def learn(records: Records, naive: Sequence[Table], ranked: list[int], max_parents: int) -> Graph:
    """Return the graph over the ``ranked`` columns."""
    if not max_parents:
        return dict.fromkeys(ranked, ())
    limit = min(MAX_FAMILY, CELLS_PER_ROW * round(records.weights.sum()))
    strength = _screen(records, ranked, limit)
    graph: Graph = {}
    pull = dict.fromkeys(ranked, 0.0)  # each waiting column's strongest link into the graph
    while pull:
        child = max(pull, key=pull.__getitem__)
        worth = partial(_worth, records, limit, naive[child], child)
        graph[child] = _choose_parents(graph, strength[child], worth, max_parents)
        pull = {j: max(pull[j], strength[child].get(j, 0)) for j in pull if j != child}
    return graph


def _choose_parents(
    graph: Graph, strength: dict[int, float], worth: Callable[[list[int]], float], max_parents: int
) -> tuple[int, ...]:
    """Add parents one by one, while they are worth it and some earlier family holds them all."""
    parents: list[int] = []
    candidates = {j for j in graph if j in strength}
    while len(parents) < max_parents:
        strongest = sorted(candidates, key=lambda j: (-strength.get(j, 0), j))[:CANDIDATES]
        gains = {j: worth([*parents, j]) for j in strongest}
        if not any(gains.values()):
            break
        parents.append(max(gains, key=gains.__getitem__))
        families = ({j, *others} for j, others in graph.items())
        candidates = set().union(*(f for f in families if f >= set(parents))) - set(parents)
    return tuple(parents)


def _screen(records: Records, ranked: list[int], limit: int) -> dict[int, dict[int, float]]:
    """Return the strength of each pair of columns whose recorded counts show a dependence.

    The more rows and the more columns there are, the rarer a chance it must be.
    """
    few = records.keep(records.thinned(2 * MAX_SCREENING // max(len(ranked), 1) ** 2))
    total = few.weights.sum()
    strength: dict[int, dict[int, float]] = {j: {} for j in ranked}
    for place, one in enumerate(ranked):
        if others := [j for j in ranked[:place] if records.cells((one, j)) <= limit]:
            counts = _pair_counts(few, one, others)
            excess = (_gain(counts) - _chance(_freedom(counts), total * len(ranked))) / total
            for other, score in zip(others, excess.round(DIGITS).tolist(), strict=True):
                if score > 0:
                    strength[one][other] = strength[other][one] = score
    return strength


def _pair_counts(records: Records, one: int, others: list[int]) -> Table:
    """Count many pairs at once, shaped (n_others, n_classes, n_values, the others' most values)."""
    size, width = records.levels[one], max(records.levels[j] for j in others)
    shape = (len(others), records.levels[CLASS], size, width)
    row = (records.found[CLASS].astype(int) * size + records.found[one].astype(int) % size) * width
    found = records.found[others].astype(int)
    cells = row + found + width * (found < 0) + np.prod(shape[1:]) * np.arange(len(others))[:, None]
    weights = np.tile(records.weights, len(others))
    return (
        np.bincount(cells.ravel(), weights, np.prod(shape)).astype(float, copy=False).reshape(shape)
    )


def _worth(records: Records, limit: int, naive: Table, child: int, parents: list[int]) -> float:
    """Return the information that the last parent adds, times the share that the data support.

    Support is the gain in the likelihood of the *recorded* counts, which noise wears away.
    """
    if records.cells([*parents, child]) > limit:
        return 0
    family = Family(records, [*parents, child], naive)
    counts = family.counted.counts
    cost = _chance(_freedom(counts[None]), counts.sum())[0]
    if _gain(counts[None])[0] <= cost:  # undoing the noise would not bring it to light
        return 0
    linked = family.recover(len(parents), TRIAL_ROUNDS)[0]
    apart = family.recover(len(parents) - 1, TRIAL_ROUNDS)[0]
    gain = family.counted.expect(linked)[1] - family.counted.expect(apart)[1]
    return round(dependence(linked) * (1 - cost / gain), DIGITS) if gain > cost else 0


def _gain(tables: Table) -> Table:
    """Return `dependence` for each of a stack of tables."""

    def total(axes: tuple[int, ...]) -> Table:
        counts = tables.sum(axis=axes).reshape(len(tables), -1)
        return xlogy(counts, counts).sum(axis=1)

    return total(()) - total((-1,)) - total((-2,)) + total((-1, -2))


def _freedom(tables: Table) -> Table:
    """Count the parameters of each such dependence, over the values that occur."""
    rows, columns = (np.maximum(tables.any(axis=a).sum(axis=-1) - 1, 0) for a in (-1, -2))
    return (rows * columns).reshape(len(tables), -1).sum(axis=1)


def _chance(freedom: Table, times: float) -> Table:
    """Return the gain in log-likelihood that chance gives once in so many ``times``."""
    return chdtri(np.maximum(freedom, 1), 1 / (2 + times)) / 2
