"""The maximum of a regression's likelihood, and its intervals."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import brentq

from leeway.data.codes import blocks
from leeway.data.types import Mask, Table
from leeway.survey.logistic.likelihood import Likelihood, Observations

BLOCK_ROWS = 8_000  # are worked on at a time, to stay in the cache; a large fit starts on so many
MAX_ITERATIONS = 200
SHORT, LONG, FAR = 0.1, 3, 30  # in log odds: a parabola's reach, the longest step, and infinity
NORMAL = 0.1  # the share by which the likelihood's fall at a Wald limit may miss a parabola's


class Point(NamedTuple):
    """Some parameters, with the penalized likelihood's ``value`` and derivatives there.

    ``study`` holds the likelihoods of the study's own blocks of rows.
    """

    parameters: Table
    value: float
    gradient: Table
    information: Table
    study: list[Likelihood]


class Objective:
    """The log-likelihood of a study and its audits.

    ``ridge`` is a faint penalty on each parameter's square. It keeps an error rate of zero finite.
    """

    def __init__(self, study: Observations, audits: Sequence[Observations], ridge: Table) -> None:
        self.study, self.audits, self.ridge = study, audits, ridge
        self._blocks = [study.take(block) for block in blocks(len(study.weights), BLOCK_ROWS)]

    def at(self, parameters: Table) -> Point:
        parts = [rows.likelihood(parameters) for rows in (*self._blocks, *self.audits)]
        return Point(
            parameters,
            sum(part.value for part in parts) - float(self.ridge @ parameters**2) / 2,
            sum((part.gradient for part in parts), -self.ridge * parameters),
            sum((part.information for part in parts), np.diag(self.ridge)),
            parts[: len(self._blocks)],
        )

    def start(self, checked: Mask) -> Point:
        """Fit a sample of the rows.

        Error rates come first from the audits and the ``checked`` rows alone, or the true values
        could swap their names.
        """
        parameters, stride = np.zeros(len(self.ridge)), 1 + len(checked) // BLOCK_ROWS
        some = np.flatnonzero(checked | (np.arange(len(checked)) % stride == 0))
        sample = self.study.take(some)
        # The weight of an unchecked row: at first they all add up to ten, and then to the study.
        factors = [10 / sample.weights.sum()] if self.audits or checked.any() else []
        for factor in [*factors, stride] if stride > 1 else factors:
            weights = sample.weights * np.where(checked[some], 1, factor)
            pilot = Objective(replace(sample, weights=weights), self.audits, self.ridge + 0.1)
            parameters = pilot.maximize(pilot.at(parameters), tolerance=0.1).parameters
        return self.at(parameters)

    def maximize(self, point: Point, free: Table | None = None, tolerance: float = 1e-7) -> Point:
        """Take Newton steps, halved until they gain: along the columns of ``free``, or any way."""
        free = np.eye(len(self.ridge)) if free is None else free
        for _ in range(MAX_ITERATIONS):
            step = free @ covariance_of(free.T @ point.information @ free) @ free.T @ point.gradient
            if step @ point.gradient < tolerance:
                last = step if abs(step).max() < SHORT else 0  # a long one leads along a plateau
                return point._replace(parameters=point.parameters + last)
            step *= min(1, LONG / np.abs(step).max())
            while (tried := self.at(point.parameters + step)).value < point.value - tolerance:
                step /= 2
            point = tried
        return point

    def limit(self, best: Point, contrast: Table, path: Table, fall: float) -> float:
        """Return the value of ``contrast @ parameters`` at which the likelihood has fallen so far.

        ``path`` leads to the Wald limit, which stands if the likelihood is a parabola along it.
        Otherwise all else is fitted afresh at each value: a profile.
        """
        wald = best.parameters + path
        if abs(path).max() < SHORT or abs(best.value - self.at(wald).value - fall) < NORMAL * fall:
            return float(contrast @ wald)
        free = null_space(contrast[None])
        straight = contrast * (contrast @ path) / (contrast @ contrast)
        inside, reached = best.parameters, 0.0

        @cache
        def excess(length: float) -> float:
            """How much too far the profile has fallen, so many Wald limits out."""
            nonlocal inside, reached
            starts = (self.at(inside + (length - reached) * way) for way in (path, straight))
            found = self.maximize(max(starts, key=lambda point: point.value), free, 1e-4)
            if (gap := best.value - found.value - fall) < 0 and length > reached:
                inside, reached = found.parameters, length
            return gap

        length = min(1.0, 1 / float(np.linalg.norm(straight)))
        while excess(length) < 0:
            if (length := 2 * length) * np.linalg.norm(straight) > FAR:
                return float(np.copysign(np.inf, contrast @ path))
        length = brentq(excess, reached, length, rtol=3e-3)
        return float(contrast @ (best.parameters + length * path))


def covariance_of(information: Table) -> Table:
    """Invert the information, taking every direction to curve downwards, if only a little."""
    curvatures, directions = np.linalg.eigh(information)
    return directions / np.maximum(np.abs(curvatures), 1e-12) @ directions.T
