"""Which columns depend on which, given the class.

The graph grows one column at a time, as in Prim's algorithm. A column's parents all come from one
earlier family, so summing over hidden values never needs a table larger than a family's.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import chdtri

from leeway.channel import dependence
from leeway.data.types import Table
from leeway.models.network.records import Records
from leeway.models.network.tables import Family

Graph = dict[int, tuple[int, ...]]
"""Each column's parents, other than the class. Parents are listed before their children."""

MAX_LINKED = 150  # columns that may interact: the most informative ones
MAX_LINKED_VALUES = 200  # values of such a column
MAX_FAMILY = 20_000  # cells in the table of the class, a column and its parents
CELLS_PER_ROW = 4  # and the most of them for each training row
MAX_SCREENING = 100_000_000  # rows times pairs of columns
TRIAL_ROUNDS = 2  # rounds of EM to judge an edge
DIGITS = 9  # scores that agree this far are tied, whatever the processor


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
    strengths = _screen(records, ranked, limit)
    graph: Graph = {}
    waiting = dict.fromkeys(ranked, 0.0)  # each with its strongest link into the graph
    while waiting:
        child = max(waiting, key=waiting.__getitem__)
        links, parents = strengths[child], list[int]()
        candidates = graph.keys() & links.keys()
        while candidates and len(parents) < max_parents:
            strongest = max(sorted(candidates), key=lambda j: links.get(j, 0))
            columns = [*parents, strongest, child]
            if records.cells(columns) > limit or not _is_supported(records, columns, naive[child]):
                break
            parents.append(strongest)
            families = ({j, *others} for j, others in graph.items())
            candidates = set().union(*(f for f in families if f >= set(parents))) - set(parents)
        graph[child] = tuple(parents)
        waiting = {j: max(best, links.get(j, 0)) for j, best in waiting.items() if j != child}
    return graph


def _screen(records: Records, ranked: list[int], limit: int) -> dict[int, dict[int, float]]:
    """Return the strength of each pair of columns whose recorded counts show a dependence.

    That is a G-test, whose level falls with the number of rows and of columns.
    """
    few = records.keep(records.thinned(2 * MAX_SCREENING // max(len(ranked), 1) ** 2))
    total = few.weights.sum()
    strengths: dict[int, dict[int, float]] = {j: {} for j in ranked}
    for one, other in combinations(ranked, 2):
        if records.cells((one, other)) <= limit:
            counts = few.counts((one, other))
            excess = dependence(counts) - _critical_gain(counts, total * len(ranked))
            if excess > 0:
                strengths[one][other] = strengths[other][one] = round(excess / total, DIGITS)
    return strengths


def _is_supported(records: Records, columns: list[int], naive: Table) -> bool:
    """Test the edge between the last two ``columns``, by the *recorded* counts."""
    family = Family(records, columns, naive)
    critical = _critical_gain(family.counts, family.counts.sum())
    if dependence(family.counts) <= critical:  # undoing the noise would not bring it to light
        return False
    linked, apart = (family.recover(edge, TRIAL_ROUNDS)[0] for edge in (True, False))
    return family.expect(linked)[1] - family.expect(apart)[1] > critical


def _critical_gain(counts: Table, times: float) -> float:
    """Return the `dependence` of the last two axes that chance gives once in so many ``times``."""
    rows, columns = (np.maximum(counts.any(axis=a).sum(axis=-1) - 1, 0) for a in (-1, -2))
    return chdtri(max((rows * columns).sum(), 1), 1 / (2 + times)) / 2
