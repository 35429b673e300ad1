"""Eq. 5 for a regression: a row's likelihood is a sum over the true values that it may have.

Each such *case* has a product of chances: of the true covariates, of the true outcome, and of what
was recorded. Every chance that is not known is a multinomial logit, so one gradient and one
information matrix serve them all. Arrays have the rows last.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leeway.data.types import Codes, Table


@dataclass(frozen=True, eq=False)
class Logit:
    """The chances of ``size`` values, from ``columns`` shaped (n_columns, n_rows).

    The log odds of each value against the first take their coefficients from ``start`` on.
    """

    start: int
    size: int
    columns: Table

    @property
    def place(self) -> slice:
        return slice(self.start, self.start + (self.size - 1) * len(self.columns))

    def evaluate(self, parameters: Table) -> tuple[Table, Table, Table]:
        """Return the later values' log odds, the log chance of the first, and the later chances."""
        logs = (parameters[self.place].reshape(self.size - 1, -1) @ self.columns).clip(-500, 500)
        odds = np.exp(logs)
        total = 1 + odds.sum(axis=0)
        return logs, -np.log(total), odds / total

    def of(self, value: Codes | int) -> "LogitFactor":
        """Return the chance of a value, which is one for all rows or one for each."""
        marks = np.arange(1, self.size)[:, None] == value
        return LogitFactor(self, np.broadcast_to(marks, (len(marks), self.columns.shape[1])))

    def times_columns(self, by_value: Table) -> Table:
        """Multiply every later value's row by every column, in the order of the coefficients."""
        return (by_value[:, None] * self.columns).reshape(-1, self.columns.shape[1])


class LogitFactor(NamedTuple):
    """A logit's chance of each row's value. ``marks`` say which it is, unless it is the first."""

    logit: Logit
    marks: np.ndarray


class Case(NamedTuple):
    """One set of true values: the log of its ``known`` chances, and its other ``factors``."""

    known: Table
    factors: Sequence[LogitFactor]


class Likelihood(NamedTuple):
    """Its log and two derivatives. ``scores`` are each row's gradient, (n_parameters, n_rows)."""

    value: float
    gradient: Table
    information: Table
    scores: Table


@dataclass(frozen=True)
class Observations:
    """Some of a study's rows, or an audit's, with their ``weights``."""

    cases: Sequence[Case]
    weights: Table

    @cached_property
    def logits(self) -> list[Logit]:
        return list(dict.fromkeys(factor.logit for case in self.cases for factor in case.factors))

    def take(self, rows: Codes | slice) -> "Observations":
        logits = {old: replace(old, columns=old.columns[:, rows]) for old in self.logits}
        cases = [
            Case(
                known[rows],
                [LogitFactor(logits[logit], marks[:, rows]) for logit, marks in factors],
            )
            for known, factors in self.cases
        ]
        return Observations(cases, self.weights[rows])

    def likelihood(self, parameters: Table) -> Likelihood:
        """The information is that of complete rows, less the variance of their scores (Louis)."""
        log_odds, log_first, chances = {}, {}, {}
        for logit in self.logits:
            log_odds[logit], log_first[logit], chances[logit] = logit.evaluate(parameters)
        joint = np.array([case.known for case in self.cases])
        for own, case in zip(joint, self.cases):
            for logit, marks in case.factors:
                own += log_first[logit] + (marks * log_odds[logit]).sum(axis=0)
        top = joint.max(axis=0)
        odds = np.exp(joint - top)
        totals = odds.sum(axis=0)

        scores = np.zeros((len(parameters), len(self.weights)))
        information = np.zeros((len(parameters), len(parameters)))
        uses = dict.fromkeys(chances, np.zeros(1))  # the rows' weight in the cases that use a logit
        for posterior, case in zip(odds / totals, self.cases):
            complete, weights = np.zeros_like(scores), self.weights * posterior
            for logit, marks in case.factors:
                complete[logit.place] += logit.times_columns(marks - chances[logit])
                uses[logit] = uses[logit] + weights
            information -= complete * weights @ complete.T
            scores += complete * posterior
        for logit, weights in uses.items():
            own, block = chances[logit], information[logit.place, logit.place]
            for k, rows in enumerate(np.split(block, len(own))):
                covariances = own[k] * (np.eye(len(own))[k, :, None] - own)
                rows += logit.columns @ logit.times_columns(weights * covariances).T
        information += scores * self.weights @ scores.T
        value = float(self.weights @ (top + np.log(totals)))
        return Likelihood(value, scores @ self.weights, information, scores)
