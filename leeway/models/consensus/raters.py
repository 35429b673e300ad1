"""Dawid and Skene's model, with a prior under which a rater with few answers is like the rest.

Expected counts are shaped (n_classes, n_classes * n_raters + 1): for each true class, its count of
every (answer, rater), and then of all its items.

The constants were chosen on the families in tests/library/test_crowds.py, and checked on the
bluebird and music crowds of Welinder et al. and Rodrigues et al.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri, xlogy

from leeway.channel import normalize
from leeway.data.types import Codes, Table
from leeway.models.consensus.answers import Answers
from leeway.solvers import em
from leeway.solvers.dirichlet import best_strength

POOLED_SMOOTHING = 20
"""Pseudo-counts that draw the crowd's pooled matrix towards the one-coin model."""

STRENGTHS, DISCOUNT = (4, 12, 36, 100), 0.3
"""The answers that the prior may be worth in each class. The likeliest is used, at a discount:
expected counts are smoother than real ones, so raters look more alike than they are."""

SAMPLED_RATERS = 250
"""The raters who are enough to choose among those."""

RULE_SMOOTHING = 20
"""How many of its own firings a rule borrows from the other rules for its answer."""

ROUNDS = 4
"""How often the prior is fitted, each time followed by EM."""

OWN_MATRICES_GAIN = 10
"""The nats by which raters' own matrices must beat one rate of right answers for all."""

LEAST_SKILL = 0.1
"""The prior takes the crowd to know at least this share of its answers."""

LEVEL = 0.01
"""The chance that raters who merely guess pass either test of agreement."""


@dataclass(frozen=True, eq=False)
class DawidSkene:
    """The M-step for some expected ``counts``.

    Without a ``prior`` it is the one-coin model, in which all raters share one rate of errors.
    """

    answers: Answers
    counts: Table
    prior: Table | None
    converged: bool = False

    @property
    def confusions(self) -> Table:
        """The expected counts of the answers, indexed ``[true, answer, rater]``."""
        return self.counts[:, :-1].reshape(self.answers.shape)

    @property
    def shares(self) -> Table:
        return normalize(self.posterior() @ self.answers.weights)

    @property
    def skill(self) -> float:
        """The share of answers that are known and not guessed, if every guess is blind."""
        size = len(self.counts)
        pooled = self.confusions @ ~self.answers.rules + np.eye(size) + 1 / size
        return (np.trace(pooled) / pooled.sum() * size - 1) / max(size - 1, 1)

    @cached_property
    def smoothed(self) -> Table:
        """Counts in proportion to P(answer | true class), like `confusions`."""
        if self.prior is not None:
            return self.confusions + self.prior
        size, skill = len(self.counts), self.skill
        shared = self.counts.sum() * (skill * np.eye(size) + (1 - skill) / size)
        return np.broadcast_to(shared[..., None], self.answers.shape)

    @property
    def matrices(self) -> Table:
        """P(answer | true class) to report, like `confusions`. A rule has only its one answer."""
        own = self.confusions + (_prior(self, self.skill) if self.prior is None else self.prior)
        own = np.where(self.answers.rules, self.answers.given, own)
        return own / own.sum(axis=1, keepdims=True)

    @cached_property
    def _logs(self) -> tuple[Table, Table]:
        """What each (answer, rater) adds to a class's score, and the score without any answer."""
        logs = np.log(self.smoothed / self.smoothed.sum(axis=1, keepdims=True))
        silent = np.log(normalize(self.counts[:, -1] + 1))
        if self.answers.rules.any():
            answer, rule = np.nonzero(self.answers.given * self.answers.rules)
            fires = self._firing(self.confusions[:, answer, rule], answer)
            logs[:, answer, rule] = np.log(fires / (1 - fires))
            silent += np.log(1 - fires).sum(axis=1)
        return logs.reshape(len(logs), -1), silent

    @cached_property
    def scores(self) -> Table:
        """log P(class, answers), shaped (n_classes, n_patterns)."""
        logs, silent = self._logs
        return np.add((self.answers.tally @ logs.T).T, silent[:, None], order="C")

    def step(self) -> Table:
        """Return the next expected counts, with the items that went unseen as no rule fired."""
        counts = _count(self.answers, self.posterior())
        if self.answers.by_rules_alone:
            silent = np.exp(self._logs[1])
            counts[:, -1] += self.answers.by_rules_alone * silent / (1 - silent.sum())
        return counts

    def _firing(self, fired: Table, answer: Codes) -> Table:
        """Return P(a rule fires | class), from the counts of that, (n_classes, n_rules)."""
        items, same = self.counts[:, -1] + 1, np.eye(len(fired))
        usual = normalize((fired @ same[answer]).T + normalize(items) * (1 + same))[answer].T
        total = fired.sum(axis=0)
        shrunk = (fired + RULE_SMOOTHING * usual) * total / (total + RULE_SMOOTHING)
        return np.minimum(shrunk / items[:, None], 1 - 1 / self.answers.weights.sum() / 2)

    def posterior(self) -> Table:
        """The E-step: P(class | answers), like `scores`."""
        odds = self.scores - self.scores.max(axis=0)
        np.exp(odds, out=odds)
        odds /= odds.sum(axis=0)
        return self.answers.with_known(odds)

    @cached_property
    def likelihood(self) -> float:
        """The log-likelihood of the answers and the known classes, given that items were seen."""
        proba = self.posterior()
        likeliest = proba.argmax(axis=0), np.arange(proba.shape[1])
        seen = self.answers.weights @ (self.scores[likeliest] - np.log(proba[likeliest]))
        return float(seen - xlogy(self.answers.by_rules_alone, 1 - np.exp(self._logs[1]).sum()))


def fit(answers: Answers) -> DawidSkene | None:
    """Fit the model from a vote. Return None if the answers cannot show how good the raters are."""
    if not _can_be_compared(answers):
        return None
    voted = _count(answers, answers.votes())
    one_coin = _run(answers, voted, None)
    full = DawidSkene(answers, voted, None)
    for _ in range(ROUNDS):
        full = _run(answers, full.counts, _prior(full, one_coin.skill))
    if len(answers.classes) > 1 and not _beats_chance(one_coin, full):
        return None
    return full if full.likelihood > one_coin.likelihood + OWN_MATRICES_GAIN else one_coin


def _run(answers: Answers, start: Table, prior: Table | None) -> DawidSkene:
    def step(counts: Table) -> Table:
        return DawidSkene(answers, counts, prior).step()

    counts, converged = em.run(step, start, em.TOLERANCE * (1 + start.size / 10))
    return DawidSkene(answers, counts, prior, converged)


def _count(answers: Answers, proba: Table) -> Table:
    weighted = proba * answers.weights
    return np.column_stack([weighted @ answers.tally, weighted.sum(axis=1)])


def _prior(model: DawidSkene, skill: float) -> Table:
    """Return pseudo-counts for each rater's table, like `DawidSkene.confusions`.

    A rater is expected to confuse the classes that everyone does, but to have their own rate of
    right answers and their own favourites among the wrong ones. The less ``skill`` the crowd has,
    the less its raters can differ in it.
    """
    counts, skill = model.confusions * ~model.answers.rules, max(skill, LEAST_SKILL)
    right = np.eye(len(counts))[..., None]
    usual = skill * right + (1 - skill) / len(right)
    pooled = normalize(counts.sum(axis=2) + POOLED_SMOOTHING * usual[..., 0])[..., None]
    expected = pooled * counts.sum(axis=1, keepdims=True)
    smoothing = skill**-4 / 2  # pseudo-counts on each of a rater's own tendencies

    def ratio(cells: Table, axis: int | tuple[int, int], usual: Table | float) -> Table:
        seen, due = ((cells * table).sum(axis, keepdims=True) for table in (counts, expected))
        return (seen + smoothing * usual) / (due + smoothing)

    favourites = ratio(1 - right, 0, usual=ratio(1 - right, (0, 1), usual=1))
    mean = pooled * np.where(right, ratio(right, (0, 1), usual=1), favourites)
    mean /= mean.sum(axis=1, keepdims=True)
    some = np.s_[..., :: 1 + len(counts.T) // SAMPLED_RATERS]
    strengths = [*STRENGTHS[:-1], max(STRENGTHS[-1], 4 * smoothing)]
    strength = DISCOUNT * best_strength(counts[some].mT, mean[some].mT, strengths)
    return min(strength, len(counts.T) ** 2 / 2) * mean  # few raters prove little


def _can_be_compared(answers: Answers) -> bool:
    """Whether any answer can be checked: two that disagree need a third to say who erred."""
    informative = answers.vote_weights > 1e-9
    sizes = (answers.tally @ np.tile(informative, len(answers.classes))) * (answers.weights > 0)
    compared = sizes.max() > 2 or (sizes.max() == 2 and informative.sum() > 2)
    return bool(compared or sizes[answers.known >= 0].any())


def _beats_chance(one_coin: DawidSkene, full: DawidSkene) -> bool:
    """Whether either model is significantly likelier than guesses that ignore the item."""
    answers, size = one_coin.answers, len(one_coin.counts)
    people, fired = answers.given[:, ~answers.rules], answers.given[:, answers.rules].sum(axis=0)
    known = answers.weights @ np.equal.outer(answers.known, range(size))
    items, seen = one_coin.counts[:, -1].sum(), answers.weights.sum()
    rest = _guessing(known) + _guessing(np.array([fired, (items - fired).clip(0)]))
    rest -= _guessing(np.array([seen, max(items - seen, 0)]))
    tests = [
        (one_coin, _guessing(people.sum(axis=1)), size + (size - 1) * len(fired)),
        (full, _guessing(people), (size - 1) * ((size - 1) * len(answers.raters) + 1)),
    ]
    return any(2 * (m.likelihood - own - rest) > chdtri(df, LEVEL) for m, own, df in tests)


def _guessing(counts: Table) -> float:
    """The log-likelihood of each column of counts under its own shares."""
    return float(xlogy(counts, normalize(counts.T).T).sum())
