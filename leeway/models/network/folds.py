"""Fitting the blend: every member scores rows that it has not seen.

A fold says how many copies of each distinct row it holds out. Each is cut in two halves, since
clusters are quick to fit and gain much from seeing more rows.
"""

from math import ceil

import numpy as np

from leeway import solvers
from leeway.data.folds import deal
from leeway.data.types import Codes, Table
from leeway.models.network import blend, clusters, kernel
from leeway.models.network.blend import Blend, log_odds
from leeway.models.network.graph import Network
from leeway.models.network.records import CLASS, Records
from leeway.models.training import Training

FOLDS = 3
MIN_ROWS = 4 * FOLDS  # with fewer, nothing is held out
ENOUGH_ROWS = 1_000  # no further fold is held out after this many
MAX_ROWS = 10_000  # distinct rows for the folds, the clusters and the kernel
MAX_WIDTH = 1_500  # values, over all the columns that the clusters and the kernel use
LANDMARKS = 250  # times the square root of the number of classes for each fold,
MAX_LANDMARKS = 1_500  # up to this many


def fit(
    training: Training, records: Records, network: Network, ranked: list[int]
) -> tuple[Blend, bool]:
    """Return the blend, and whether its fits converged. ``ranked`` columns may interact."""
    thinned, prior = records.thinned(MAX_ROWS), network.prior
    few, labels = records.keep(thinned), training.labels.channel
    classes, needed = records.found[CLASS], ceil(ENOUGH_ROWS * FOLDS / thinned.sum())
    folds = list(filter(np.any, deal(classes, thinned, FOLDS)))[:needed]
    widths = np.cumsum([records.channels[j].size for j in ranked])
    columns = ranked[: np.count_nonzero(widths <= MAX_WIDTH)]

    blind = clusters.blind(few, columns, prior @ _abreast(network, columns))
    axes = [kernel.coordinates(training.domains[j].values) for j in columns]
    space = kernel.Space(blind, axes)
    kernels, left_out = _fit_kernels(space, few, [fold[thinned > 0] for fold in folds])

    by_label, held, odds, mixing = [], [], [], training.mixing()
    for fold, from_kernel in zip(folds, left_out, strict=True):
        without = _refit_without(fold, training, mixing, records, network)
        naive, graph = without.naive_scorer(training.channels), without.scorer(training.channels)
        centres = training.labels.compatibility @ _abreast(without, columns)
        for half in filter(np.any, deal(classes, fold, 2)):
            rows, others = records.keep(half), records.keep(thinned - half)
            by_label.append(clusters.by_label(others, columns, centres))
            clustered = by_label[-1].classify(rows.found, rows.channels)
            alike = from_kernel[half[fold > 0] > 0]
            odds.append(
                log_odds(naive(rows.found), graph(rows.found), clustered, alike, prior, labels)
            )
            held.append(rows)

    evidence = labels.matrix[np.concatenate([rows.found[CLASS] for rows in held])]
    counts = np.concatenate([rows.weights for rows in held])
    weights, shifts, settled = blend.weigh(np.concatenate(odds, axis=1), evidence, counts, prior)
    fitted = Blend(network, by_label, space, kernels, labels, weights, shifts)
    return fitted, settled and all(found.converged for found in [blind, *by_label])


def _abreast(network: Network, columns: list[int]) -> Table:
    return np.hstack([network.naive[j] for j in columns])


def _refit_without(
    fold: Codes,
    training: Training,
    mixing: solvers.Mixing | None,
    records: Records,
    network: Network,
) -> Network:
    """Fit the same graph to the rows outside a fold. Naive Bayes's counts come by subtraction."""
    held, units, tables = records.keep(fold), training.class_units, []
    for j, table in enumerate(training.tables):
        tables.append(np.maximum(table - held.counts([j])[:, : table.shape[1]], 0) / units)
    naive = [solved.conditional for solved in solvers.solve(tables, training.channels, mixing)]
    rest = records.keep(records.copies - fold)
    return Network.fit(rest, network.graph, network.inner, network.prior, naive)


def _fit_kernels(
    space: kernel.Space, records: Records, folds: list[Codes]
) -> tuple[list[kernel.Kernel], list[Table]]:
    """Fit a kernel for each fold, on landmarks of its own; score the fold's rows left out."""
    points, judges = space.place(records.found, records.channels), np.any(folds, axis=0)
    wanted = int(LANDMARKS * np.sqrt(records.levels[CLASS] / len(folds)))
    size = min(wanted, MAX_LANDMARKS, len(records))
    kernels, scores = [], []
    for turn, fold in enumerate(folds):
        scale = kernel.learn_scale(space, points, records, records.copies - fold)
        landmarks = points.means[(turn * size + np.arange(size)) % len(records)]
        fitted, left_out = kernel.fit(points, records, scale, landmarks, judges)
        kernels.append(fitted)
        scores.append(left_out[fold[judges] > 0])
    return kernels, scores
