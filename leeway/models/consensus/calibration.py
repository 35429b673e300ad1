"""Allowing for the mistakes that raters share, such as on an item that misleads them all.

As in a cluster sample, n answers with correlation r are worth n / (1 + r (n - 1)) independent ones.
Dividing an item's log probabilities by that factor changes no label.
"""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from leeway.data.types import Codes, Table
from leeway.models.consensus.answers import Answers
from leeway.models.consensus.raters import DawidSkene

CORRELATIONS = np.linspace(0, 1, 21).round(2)

VISIBLE_SHARE = 1.25
"""The fitted classes absorb much of what raters share, so held-out answers show only this times the
square of the correlation. It was fitted to the bluebird and music crowds, and to simulated ones."""

DECISIVE = 3
"""The nats by which held-out answers must favour any correlation over none."""

STANDARD_ERROR = 0.15
"""The standard error of that estimate, against which known items are weighed."""

MAX_HELD_OUT = 40_000
"""Held-out answers times classes."""


def temper(scores: Table, sizes: Table, correlation: Table | float) -> Table:
    """Scale the log probabilities of patterns with so many answers."""
    return scores / (1 + correlation * np.maximum(sizes - 1, 0))


def correlation(answers: Answers, model: DawidSkene) -> float:
    """Return the correlation under which held-out answers, and known classes, are likeliest."""
    stride = 1 + int(answers.sizes.sum()) * len(answers.classes) // MAX_HELD_OUT
    sample = np.arange(0, len(answers.sizes), stride)
    scores, row, chances, times = _held_out(model, sample)
    chances = np.ascontiguousarray(chances)  # sums over the classes are then far quicker
    others, sizes = scores.take(row, axis=1) - np.log(chances), answers.sizes[sample[row]] - 1

    def likelihood(correlation: float) -> float:
        tempered = temper(others, sizes, VISIBLE_SHARE * correlation**2)
        odds = np.exp(tempered - tempered.max(axis=0))
        return times @ np.log((odds * chances).sum(axis=0) / odds.sum(axis=0))

    best = minimize_scalar(lambda r: -likelihood(r), bounds=(0, 1), options={"xatol": 0.05})
    found = best.x if -best.fun > likelihood(0) + DECISIVE else 0.0
    known = np.flatnonzero(answers.known >= 0)[: MAX_HELD_OUT // len(scores)]
    if not len(known):
        return float(found)
    scores, sizes = _held_out(model, known)[0], answers.sizes[known]
    logs = log_softmax(temper(scores, sizes, CORRELATIONS[:, None, None]), axis=1)
    support = logs[:, answers.known[known], np.arange(len(known))] @ answers.weights[known]
    support -= ((CORRELATIONS - found) / STANDARD_ERROR) ** 2 / 2
    return float(CORRELATIONS[support.argmax()])


def _held_out(model: DawidSkene, patterns: Codes) -> tuple[Table, Codes, Table, Table]:
    """Score some patterns by tables that leave their own answers out.

    Also return, for each of their answers but the rules': its pattern's position, its chance in
    each class, and how many times it was given.
    """
    answers, tally = model.answers, model.answers.tally[patterns].tocoo()
    answer, rater = np.divmod(tally.col, len(answers.raters))
    kept = ~answers.rules[rater] & (answers.weights[patterns[tally.row]] > 0)
    row, answer, rater, repeats = tally.row[kept], answer[kept], rater[kept], tally.data[kept]
    counts, totals = model.smoothed[:, answer, rater], model.smoothed.sum(axis=1)[:, rater]
    own = np.minimum(model.posterior()[:, patterns[row]] * repeats, 0.99 * counts)
    chances = (counts - own) / (totals - own)
    change = repeats * np.log(chances * totals / counts)
    scores = model.scores[:, patterns] + [np.bincount(row, c, len(patterns)) for c in change]
    return scores, row, chances, repeats * answers.weights[patterns[row]]
