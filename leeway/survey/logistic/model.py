"""From a study's rows to its likelihood: the cases, and a logit for each unknown chance."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from leeway.channel import Channel, are_clean
from leeway.data.counts import Column
from leeway.data.types import Codes, Table, Value
from leeway.survey.checked import Errors
from leeway.survey.logistic.fitting import Objective
from leeway.survey.logistic.likelihood import Case, Logit, Observations
from leeway.survey.variables import Variable

RIDGE = 1e-3
"""The penalty on all but the regression's own coefficients."""


@dataclass(frozen=True, eq=False)
class Recorded:
    """A variable's positions among ``size`` values: as recorded, and the ``true`` ones or -1.

    ``errors`` may differ between ``groups`` of rows, or if there are none, with the true outcome.
    """

    size: int
    values: Codes
    true: Codes
    errors: Errors
    groups: Codes | None

    @classmethod
    def of(cls, own: Variable, values: list[Value], by: Column | None, groups: list[Value]) -> Self:
        """Code a variable. Its noise goes by the values of ``by``, or else by these ``groups``."""
        codes, groups = own.recorded.codes(values), by.held() if by else groups
        true = own.checked.codes(values) if own.checked else np.full(len(codes), -1)
        places = by.codes(groups) if by else None
        return cls(len(values), codes, true, own.errors(groups, values), places)


class Model:
    """The regression's coefficients come first among the parameters, and then the others.

    ``designs`` hold the formula's columns for each combination of the true covariates.
    """

    def __init__(
        self,
        outcome: Recorded,
        covariates: Sequence[Recorded],
        designs: Sequence[Table],
        weights: Table,
    ) -> None:
        self.size, self.n_rows = designs[0].shape
        self._starts: dict[object, int] = {}
        self._audits: list[Observations] = []
        truths = product(*(range(covariate.size) for covariate in covariates))
        exact = not isinstance(outcome.errors, str) and are_clean(outcome.errors)
        outcomes: list[Codes | int] = [outcome.values] if exact else [0, 1]
        # The chance of each combination of true covariates is a logit on the exact ones.
        mixture = [self._logit("covariates", len(designs), _span(designs))] if covariates else []
        cases = []  # one for each combination of true covariates and true outcome
        for k, (truth, columns) in enumerate(zip(truths, designs)):
            regression = Logit(0, 2, columns)
            for y in outcomes:
                parts = [self._errors(x, true, y, None) for x, true in zip(covariates, truth)]
                parts += [self._errors(outcome, y, 0, columns)] if isinstance(y, int) else []
                factors = [regression.of(y), *(logit.of(k) for logit in mixture)]
                factors += [factor for part in parts for factor in part.factors]
                cases.append(Case(sum((p.known for p in parts), np.zeros(self.n_rows)), factors))
        ridge = np.where(np.arange(self.size) < len(designs[0]), 0, RIDGE)
        self.objective = Objective(Observations(cases, weights), self._audits, ridge)

    def _logit(self, key: object, size: int, columns: Table) -> Logit:
        """Return a logit on the parameters that belong to ``key``, adding them if it is new."""
        if key not in self._starts:
            self._starts[key] = self.size
            self.size += (size - 1) * len(columns)
        return Logit(self._starts[key], size, columns)

    def _errors(
        self, own: Recorded, true: int, outcome: Codes | int, columns: Table | None
    ) -> Case:
        """Return the chance of what was recorded and checked, given a variable's true value.

        Error rates that only checked rows reveal are a logit: on a constant if they are shared, and
        otherwise on the groups, or for an outcome without groups, on the formula's ``columns``.
        """
        known = np.where((own.true < 0) | (own.true == true), 0, -np.inf)  # a check is certain
        groups = np.broadcast_to(outcome, self.n_rows) if own.groups is None else own.groups
        if isinstance(own.errors, str):
            if own.errors == "shared":
                columns = np.ones((1, self.n_rows))
            elif columns is None or own.groups is not None:
                columns = np.eye(max(groups.max() + 1, 2))[:, groups]
            return Case(known, [self._logit((own, true), own.size, columns).of(own.values)])
        factors = []
        for channel in dict.fromkeys(own.errors):
            served = np.array([other is channel for other in own.errors])[groups]
            if channel.audit is None:
                known += served * np.log(channel.matrix[:, true] + 1e-100)[own.values]
            else:  # in other rows the logit has no column, and so is a constant
                factors.append(self._audited(channel, true, 1.0 * served[None]).of(own.values))
        return Case(known, factors)

    def _audited(self, channel: Channel, true: int, served: Table) -> Logit:
        """Return the logit of one column of an audit's matrix, whose cases join the likelihood."""
        assert channel.audit is not None
        size, key = channel.size, (channel, true)
        if key not in self._starts:
            factor = self._logit(key, size, np.ones((1, size))).of(np.arange(size))
            self._audits.append(
                Observations([Case(np.zeros(size), [factor])], channel.audit[:, true])
            )
        return self._logit(key, size, served)


def _span(designs: Sequence[Table]) -> Table:
    """Return uncorrelated columns for all that the formula takes from its exact covariates."""
    stacked = np.vstack([np.ones(designs[0].shape[1]), *designs])
    variances, directions = np.linalg.eigh(stacked @ stacked.T / stacked.shape[1])
    kept = variances > 1e-10 * variances.max()
    return (directions[:, kept] / np.sqrt(variances[kept])).T @ stacked
