"""The core: the most informative columns, whose joint table is refitted to predict the class.

Tables that describe each class well need not separate the classes well. So log P(class | core)
and log P(core) each get a correction, with a term for every value and every pair of values. It
maximizes the likelihood of the recorded counts, under normal priors centred on no correction.
"""

from collections.abc import Sequence
from itertools import combinations
from math import prod

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from leeway.channel import normalize
from leeway.data.types import Codes, Table
from leeway.models.network.inference import Factor, align
from leeway.models.network.records import Records
from leeway.models.network.structure import Graph
from leeway.models.network.tables import TINY, NoisyCounts

MAX_CORE_CELLS, MAX_CORE_COLUMNS, CORE_CELLS_PER_ROW = 100_000, 13, 50  # to bound the cost
COVERAGE = 0.99  # a core is worth that cost if it holds this share of the columns' information
VALUE_SD, PAIR_SD = 1.0, 0.25  # of the priors on a value's term, and at first on a pair's
SHARE_SD = 0.1  # of the prior on a term of P(core)
TEMPERATURE_SD = 0.3  # and on a factor for the graph's own log odds,
LOWEST_ODDS = -10  # which are cut off here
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
    joint = logs.reshape(len(prior), -1) + np.log(prior + TINY)[:, None]
    start, counts = np.vstack([joint, logsumexp(joint, axis=0)]), NoisyCounts(records, core)
    odds = TEMPERATURE_SD * np.maximum(joint - joint.max(axis=0), LOWEST_ODDS)
    design, group = _terms(logs.shape[1:])
    is_pair = group >= len(core)
    # Each term has an effect on every class, and a last one on P(core).
    sd = np.full((len(group), len(prior) + 1), SHARE_SD)
    sd[:, :-1] = np.where(is_pair, PAIR_SD, VALUE_SD)[:, None]

    def model(z: Table) -> tuple[Table, Table]:
        """Return P(class | cell), shaped (n_classes, n_cells), and P(cell)."""
        scores = start + (design @ (sd * z[1:].reshape(sd.shape))).T
        return softmax(scores[:-1] + z[0] * odds, axis=0), softmax(scores[-1])

    def loss(z: Table) -> tuple[float, Table]:
        """Return minus the log posterior, and its gradient."""
        classes, shares = model(z)
        expected, likelihood = counts.expect(classes * shares)
        in_cell = expected.sum(axis=0)
        residuals = np.vstack([expected - classes * in_cell, in_cell - shares * in_cell.sum()])
        gradient = np.append(np.vdot(residuals[:-1], odds), sd * (design.T @ residuals.T))
        return float(z @ z) / 2 - likelihood, z - gradient

    z = np.zeros(1 + sd.size)  # the temperature and the effects, in units of their priors' SDs
    for iterations in ITERATIONS:
        options = {"maxiter": iterations, "ftol": RELATIVE_TOLERANCE}
        result = minimize(loss, z, jac=True, method="L-BFGS-B", options=options)
        z = result.x.round(3)  # the same on every processor
        effects = sd * z[1:].reshape(sd.shape)
        sizes = np.sqrt(np.bincount(group, (effects[:, :-1] ** 2).mean(1)) / np.bincount(group))
        sd[is_pair, :-1] = np.clip(WIDENING * sizes[group[is_pair], None], TINY, VALUE_SD)
        z = np.append(z[0], effects / sd)
    classes, shares = model(z)
    table = normalize(classes * shares + TINY**2).reshape(logs.shape)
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
