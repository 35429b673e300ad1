"""Four members, each trusted as far as it predicts rows that were held out from it.

The blend adds up their log odds. Its weights maximize the likelihood of the held-out rows'
*recorded* labels, through the label noise. So they need no clean data, and they calibrate it too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from leeway import solvers
from leeway.channel import Channel
from leeway.data.codes import blocks
from leeway.data.folds import deal
from leeway.data.types import Codes, Table
from leeway.models.network.clusters import Clusters
from leeway.models.network.graph import BayesNet
from leeway.models.network.inference import Factor, JointScorer
from leeway.models.network.kernel import KernelRegression, coordinates
from leeway.models.network.records import CLASS, Records
from leeway.models.network.tables import TINY
from leeway.models.pooling import LogPool
from leeway.models.scoring import log_prior, safe_log
from leeway.models.training import Training

MEMBERS = ("naive Bayes", "graph", "clusters", "kernel")
USUAL_WEIGHTS = (0.1, 0.2, 0.1, 0.7)  # the mean of the weights' normal prior
WEIGHT_PRECISION = 4  # of that prior, and of the one on each class's bias
NAIVE_WEIGHTS = (0, 0.25, 0.5, 0.75, 1)  # naive Bayes alone competes at each; 0 is a constant
CANDIDATE_PENALTIES = (0, 1, 1, 1, 1, 4)  # in nats, for those and then for the fitted weights
KERNEL_GAIN = 5  # turns the kernel's scores into rough log odds
LOWEST_LOG = -20  # no member rules a class out more firmly than this

FOLDS = 3
MIN_ROWS = 4 * FOLDS  # with fewer, nothing is held out
ENOUGH_ROWS = 1_000  # no further fold is held out after this many
MAX_ROWS = 10_000  # distinct rows for the folds, the clusters and the kernel
MAX_WIDTH = 1_500  # values, over all the columns that the clusters and the kernel use
LANDMARKS = 250  # for a kernel, times the square root of the number of classes for each fold
MAX_LANDMARKS = 1_500  # as the cost grows with their cube
BLOCK_ROWS = 2_000  # scored at a time


@dataclass(frozen=True)
class Blend:
    """The members, their ``weights``, and the ``biases`` in each class's log odds.

    There are ``clusters`` and ``kernels`` from every fold, to average. Both predict the recorded
    class, which has passed through the noise in the ``labels``.
    """

    network: BayesNet
    clusters: list[Clusters]
    kernels: list[KernelRegression]
    labels: Channel
    weights: Table
    biases: Table
    converged: bool

    def scorer(self, channels: Sequence[Channel]) -> JointScorer:
        """Score rows under this noise: the graph gives P(row), and the blend P(class | row)."""
        prior = self.network.prior
        naive, graph = self.network.naive_scorer(channels), self.network.scorer(channels)
        offset = log_prior(prior, len(channels)) + self.biases

        def score(codes: Codes) -> Table:
            joint = graph(codes)
            clustered = np.mean([clusters(codes, channels) for clusters in self.clusters], axis=0)
            regressed = np.mean([kernel(codes, channels) for kernel in self.kernels], axis=0)
            odds = _log_odds([naive(codes), joint, clustered, regressed], prior, self.labels)
            posterior = log_softmax(offset + np.tensordot(self.weights, odds, 1), axis=1)
            return posterior + logsumexp(joint, axis=1, keepdims=True)

        def in_blocks(codes: Codes) -> Table:
            return np.vstack([score(codes[:, part]) for part in blocks(codes.shape[1], BLOCK_ROWS)])

        return in_blocks

    def tabulate(self) -> BayesNet:
        """Write a blend whose core holds every column that varies into the core's own table.

        Noisy and missing cells are then summed out of the blend itself, not of each member.
        """
        (columns, table), *constants = self.network.factors
        clean = [Channel.symmetric(1, naive.shape[1]) for naive in self.network.naive]
        cells = np.indices(table.shape[1:]).reshape(len(columns), -1)
        score, joint = self.scorer(clean), []
        for part in blocks(cells.shape[1], BLOCK_ROWS):
            codes = np.full((len(clean), cells[:, part].shape[1]), -1, np.int16)
            codes[list(columns)] = cells[:, part]
            joint.append(score(codes))
        blended = softmax(np.vstack(joint), axis=0).T.reshape(table.shape)
        return replace(self.network, factors=[Factor(columns, blended), *constants])


def _log_odds(scores: Sequence[Table], prior: Table, labels: Channel) -> Table:
    """Turn the members' scores, each (n_rows, n_classes), into a stack of log odds ratios.

    The last two are for the recorded classes, so the inverse of Eq. 5 is applied to them.
    """

    def against(logs: Table, shares: Table) -> Table:
        odds = log_softmax(logs, axis=1).clip(LOWEST_LOG) - safe_log(shares).clip(LOWEST_LOG)
        return odds - odds.mean(axis=1, keepdims=True)

    naive, graph, clustered, regressed = scores
    recorded = against(clustered, labels(prior)), KERNEL_GAIN * regressed
    return np.array([against(naive, prior), against(graph, prior), *map(labels.inverse, recorded)])


def fit_blend(training: Training, records: Records, network: BayesNet, ranked: list[int]) -> Blend:
    """Fit the other members, and weigh them all. The ``ranked`` columns may interact.

    A fold says how many copies of each distinct row it holds out.
    """
    prior, labels, channels = network.prior, training.labels.channel, training.channels
    widths = np.cumsum([channels[j].size for j in ranked])
    columns = ranked[: np.count_nonzero(widths <= MAX_WIDTH)]
    axes = {j: coordinates(training.domains[j].values) for j in columns}
    shares = {j: prior @ network.naive[j] for j in columns}

    sampled = records.thinned(MAX_ROWS)
    folds = [fold for fold in deal(records.codes[CLASS], sampled, FOLDS) if fold.any()]
    folds = folds[: ceil(ENOUGH_ROWS * FOLDS / sampled.sum())]
    n_landmarks = min(int(LANDMARKS * np.sqrt(len(prior) / len(folds))), MAX_LANDMARKS)
    sample, clusters, kernels, odds = records.keep(sampled), [], [], []
    for fold, landmarks in zip(folds, np.arange(FOLDS * n_landmarks).reshape(FOLDS, -1)):
        without = _refit(network, records.keep(records.copies - fold), training)
        centres = {j: training.labels.compatibility @ without.naive[j] for j in columns}
        clusters.append(Clusters(records.keep(sampled - fold), centres))
        kernels.append(KernelRegression(sample, axes, shares, fold[sampled > 0], landmarks))
        codes = records.keep(fold).codes
        scores = [without.naive_scorer(channels)(codes), without.scorer(channels)(codes)]
        scores += [clusters[-1](codes, channels), kernels[-1].left_out]
        odds.append(_log_odds(scores, prior, labels))

    held = [records.keep(fold) for fold in folds]
    evidence = labels.matrix[np.concatenate([rows.codes[CLASS] for rows in held])] + TINY
    counts = np.concatenate([rows.weights for rows in held])
    pool = LogPool(np.concatenate(odds, axis=1), evidence, counts, safe_log(prior))
    result = pool.fit(np.append(USUAL_WEIGHTS, np.zeros_like(prior)), WEIGHT_PRECISION)
    weights, biases = np.split(_averaged(pool, result.x), [len(MEMBERS)])
    converged = result.status != 1 and all(fitted.converged for fitted in clusters)
    return Blend(network, clusters, kernels, labels, weights, biases, converged)


def _refit(network: BayesNet, records: Records, training: Training) -> BayesNet:
    """Fit the same graph's tables to fewer rows."""
    tables = [records.counts([j])[:, : own.shape[1]] for j, own in enumerate(network.naive)]
    units = training.class_units
    solved = solvers.solve([t / units for t in tables], training.channels, training.mixing())
    return BayesNet.fit(records, network.graph, network.core, network.prior, [*solved.conditionals])


def _averaged(pool: LogPool, fitted: Table) -> Table:
    """Average the fitted parameters with naive Bayes alone, each by its penalized likelihood.

    Fitted weights gain a little by luck, and would be sure even where there is nothing to learn.
    """
    candidates = np.zeros((len(CANDIDATE_PENALTIES), len(fitted)))
    candidates[:-1, 0], candidates[-1] = NAIVE_WEIGHTS, fitted
    likelihoods = np.array([pool.likelihood(candidate)[0] for candidate in candidates])
    shares = softmax(likelihoods - CANDIDATE_PENALTIES)
    return (shares @ candidates).round(3)  # the same on every processor
