"""The core: the most informative columns, whose joint table is refitted to predict the class.

Tables that describe each class well need not separate the classes well. So log P(class | core)
gets a correction, with a term for every value and every pair of values. It maximizes the likelihood
of the recorded counts, under normal priors centred on no correction.
"""

from collections.abc import Sequence
from itertools import combinations
from math import prod

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax

from leeway.channel import normalize
from leeway.data.types import Codes, Table
from leeway.models.network.inference import Factor, align
from leeway.models.network.records import Records
from leeway.models.network.structure import Graph
from leeway.models.network.tables import TINY, NoisyCounts

MAX_CORE_CELLS, MAX_CORE_COLUMNS, CORE_CELLS_PER_ROW = 100_000, 13, 50  # to bound the cost
COVERAGE = 0.99  # a core is worth that cost if it holds this share of the columns' information
VALUE_SD, PAIR_SD = 1.0, 0.25  # of the priors on a value's term, and at first on a pair's
WIDENING = 6  # after a round, a pair's prior is this many times as wide as the terms that it got
ITERATIONS = (20, 20, 500)  # of L-BFGS in each round; only the last needs to converge
RELATIVE_TOLERANCE = 2e-6


def choose_core(records: Records, graph: Graph, information: dict[int, float]) -> list[int]:
    """Take columns in order of information, each with its ancestors, while their table is small."""
    lineage: dict[int, set[int]] = {}
    for j, parents in graph.items():
        lineage[j] = {j}.union(*(lineage[parent] for parent in parents))
    limit = min(MAX_CORE_CELLS, CORE_CELLS_PER_ROW * round(records.weights.sum()))
    core: set[int] = set()
    for j in information:
        wider = core | lineage[j]
        if len(wider) <= MAX_CORE_COLUMNS and records.cells([*wider]) <= limit:
            core = wider
    if sum(information[j] for j in sorted(core)) < COVERAGE * sum(information.values()):
        return []
    return [j for j in graph if j in core]


def refit_core(
    records: Records, core: list[int], prior: Table, factors: Sequence[Factor]
) -> tuple[Factor, bool]:
    """Return P(core | class), to replace the core's own ``factors``, and whether it converged."""
    logs = np.asarray(sum(align(np.log(table + TINY), own, core) for own, table in factors))
    start = logs.reshape(len(prior), -1) + np.log(prior + TINY)[:, None]
    cell_shares, counts = softmax(start).sum(axis=0), NoisyCounts(records, core)
    design, group = _terms(logs.shape[1:])
    is_pair = group >= len(core)
    sd = np.where(is_pair, PAIR_SD, VALUE_SD)[:, None]
    terms = np.zeros((len(group), len(prior)))

    def posterior(terms: Table) -> Table:
        """P(class | cell), shaped (n_classes, n_cells)."""
        return softmax(start + (design @ terms).T, axis=0)

    def loss(z: Table) -> tuple[float, Table]:
        """Minus the log posterior, and its gradient. ``z`` holds the terms in units of ``sd``."""
        classes = posterior(sd * z.reshape(terms.shape))
        expected, likelihood = counts.expect(classes * cell_shares)
        gradient = sd * (design.T @ (expected - classes * expected.sum(axis=0)).T)
        return float(z @ z) / 2 - likelihood, z - gradient.ravel()

    for iterations in ITERATIONS:
        options = {"maxiter": iterations, "ftol": RELATIVE_TOLERANCE}
        result = minimize(loss, (terms / sd).ravel(), jac=True, method="L-BFGS-B", options=options)
        terms = sd * result.x.round(3).reshape(terms.shape)  # the same on every processor
        sizes = np.sqrt(np.bincount(group, (terms**2).mean(axis=1)) / np.bincount(group))
        sd[is_pair, 0] = np.clip(WIDENING * sizes[group[is_pair]], TINY, VALUE_SD)
    table = normalize(posterior(terms) * cell_shares + TINY**2).reshape(logs.shape)
    return Factor(tuple(core), table), result.nit < iterations


def _terms(shape: Sequence[int]) -> tuple[sparse.csr_array, Codes]:
    """Return the design matrix, shaped (n_cells, n_terms), and each term's group.

    The groups are numbered: first the columns, then the pairs of columns.
    """
    values = np.indices(shape).reshape(len(shape), -1)
    groups = [list(group) for size in (1, 2) for group in combinations(range(len(shape)), size)]
    sizes = [[shape[j] for j in group] for group in groups]
    n_terms = np.array([prod(own) for own in sizes])
    within = [np.ravel_multi_index(values[group], own) for group, own in zip(groups, sizes)]
    terms = (np.transpose(within) + n_terms.cumsum() - n_terms).ravel()
    design = sparse.csr_array((np.ones(len(terms)), terms, range(0, len(terms) + 1, len(groups))))
    return design, np.arange(len(groups)).repeat(n_terms)
