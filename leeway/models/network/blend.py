"""Four members, each trusted as far as it predicts rows that were held out from it.

The blend adds up their log odds. Its weights maximize the likelihood of the held-out rows'
*recorded* labels, through the label noise. So they need no clean data, and they calibrate it too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from leeway.channel import Channel
from leeway.data.codes import blocks
from leeway.data.types import Codes, Table
from leeway.models.network.clusters import Clusters
from leeway.models.network.graph import Network
from leeway.models.network.inference import Factor, Joint
from leeway.models.network.kernel import Kernel, Space
from leeway.models.network.tables import TINY
from leeway.models.pooling import Pool
from leeway.models.scoring import log_prior, safe_log

MEMBERS = ("naive Bayes", "graph", "clusters", "kernel")
USUAL_WEIGHTS = (0.1, 0.2, 0.1, 0.7)  # the centre of the weights' normal prior
SPREAD = 0.5  # its standard deviation, and that of the shift in each class's log odds
NAIVE_WEIGHTS = (0, 0.25, 0.5, 0.75, 1)  # naive Bayes alone is a rival at each; 0 is a constant
HANDICAPS = (0, 1, 1, 1, 1, 4)  # in nats, for those rivals and then for the fitted weights
KERNEL_GAIN = 5  # turns the kernel's scores into rough log odds
LOWEST_LOG = -20  # no member rules a class out more firmly than this
BLOCK_ROWS = 2_000  # scored at a time


@dataclass(frozen=True)
class Blend:
    """The members, their ``weights``, and the ``shifts`` in each class's log odds.

    There are ``clusters`` and ``kernels`` from every fold, to average. Both predict the
    recorded class, which has passed through the noise in the ``labels``.
    """

    network: Network
    clusters: list[Clusters]
    space: Space
    kernels: list[Kernel]
    labels: Channel
    weights: Table
    shifts: Table

    def scorer(self, channels: Sequence[Channel]) -> Joint:
        """Score rows under this noise: the graph gives P(row), and the blend P(class | row)."""
        prior = self.network.prior
        naive, graph = self.network.naive_scorer(channels), self.network.scorer(channels)
        base = log_prior(prior, len(channels)) + self.shifts

        def score(found: Codes) -> Table:
            joint, points = graph(found), self.space.place(found, channels)
            clustered = np.mean([own.classify(found, channels) for own in self.clusters], axis=0)
            alike = np.mean([kernel(points) for kernel in self.kernels], axis=0)
            odds = log_odds(naive(found), joint, clustered, alike, prior, self.labels)
            posterior = log_softmax(base + np.tensordot(self.weights, odds, 1), axis=1)
            return posterior + logsumexp(joint, axis=1, keepdims=True)

        def in_blocks(found: Codes) -> Table:
            return np.vstack([score(found[:, part]) for part in blocks(found.shape[1], BLOCK_ROWS)])

        return in_blocks

    def tabulate(self) -> Network:
        """Write a blend whose core holds every column that varies into the core's own table.

        Noisy and missing cells are then summed out of the blend itself, not of each member.
        """
        (columns, table), *constants = self.network.factors
        clean = [Channel.symmetric(1, naive.shape[1]) for naive in self.network.naive]
        cells = np.indices(table.shape[1:]).reshape(len(columns), -1)
        score, joint = self.scorer(clean), []
        for part in blocks(cells.shape[1], BLOCK_ROWS):
            found = np.full((len(clean), cells[:, part].shape[1]), -1, np.int16)
            found[list(columns)] = cells[:, part]
            joint.append(score(found))
        blended = softmax(np.vstack(joint), axis=0).T.reshape(table.shape)
        return replace(self.network, factors=[Factor(columns, blended), *constants])


def log_odds(
    naive: Table, graph: Table, clustered: Table, alike: Table, prior: Table, labels: Channel
) -> Table:
    """Turn the members' scores, each (n_rows, n_classes), into a stack of log odds ratios.

    The last two are for the recorded classes, so the inverse of Eq. 5 is applied to them.
    """

    def beyond(scores: Table, shares: Table) -> Table:
        posterior = np.maximum(log_softmax(scores, axis=1), LOWEST_LOG)
        odds = posterior - np.maximum(safe_log(shares), LOWEST_LOG)
        return odds - odds.mean(axis=1, keepdims=True)

    recorded = [beyond(clustered, labels(prior)), KERNEL_GAIN * alike]
    return np.array([beyond(naive, prior), beyond(graph, prior), *map(labels.inverse, recorded)])


def weigh(odds: Table, evidence: Table, counts: Table, prior: Table) -> tuple[Table, Table, bool]:
    """Return the members' weights, the classes' shifts, and whether they converged.

    The held-out rows' ``odds`` are shaped (n_members, n_rows, n_classes). ``evidence`` is
    P(the row's recorded label | each class), and ``counts`` are the rows' weights.
    Fitted weights gain a little by luck, so they compete with naive Bayes alone and with a
    constant: the result is the average of all, each by its likelihood.
    """
    pool = Pool(odds, evidence + TINY, counts, base=safe_log(prior))
    centre = np.append(USUAL_WEIGHTS, np.zeros(len(prior)))
    result = pool.fit(centre, SPREAD**-2)
    rivals = np.vstack([np.outer(NAIVE_WEIGHTS, np.arange(len(centre)) == 0), result.x])
    support = np.array([pool.likelihood(rival)[0] for rival in rivals]) - HANDICAPS
    believed = (softmax(support) @ rivals).round(3)  # the same on every processor
    return believed[: len(odds)], believed[len(odds) :], result.status != 1
