"""Expectation-maximization: the one loop, its acceleration and its stopping rule.

Where the data say little, each EM step covers a small part of the way that is left, so a short
step is no sign of having arrived. Two successive steps show how small that part is. The loop uses
it twice: to extrapolate (Varadhan and Roland's SQUAREM), and to judge the distance that remains.

This loop serves our extensions. The paper's own EM, the rival of Figure 7, is in `hidden`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from leeway.data.types import Table

TOLERANCE = 1e-3
"""The squared distance that may remain, in standard errors: a thirtieth of one."""

USUAL_STEPS = 10
"""The way is taken to be at least this many steps long, as quick progress can hide a slow part."""

MAX_ROUNDS = 1_000


class Result(NamedTuple):
    """The expected counts at which EM stopped."""

    counts: Table
    converged: bool


def run(
    step: Callable[[Table], Table],
    counts: Table,
    tolerance: Table | float = TOLERANCE,
    max_rounds: int | None = None,
) -> Result:
    """Iterate until the counts are within ``tolerance`` of their limit. A round is three steps.

    ``step`` fits the model to some expected counts, and returns the counts that it then expects.
    If ``tolerance`` is an array, the counts' first axis holds a separate problem for each entry.
    """
    axes = tuple(range(np.ndim(tolerance), counts.ndim))
    slowest, max_length = np.float64(USUAL_STEPS), np.float64(4)
    for _ in range(max_rounds or MAX_ROUNDS):
        once = step(counts)
        twice = step(once)
        # Twice the root of a count has a variance of one, and its square cannot turn negative.
        start, middle, end = 2 * np.sqrt([counts, once, twice])
        first, second = middle - start, end - 2 * middle + start  # differences: SQUAREM's r and v
        steps_left = np.abs((first * second).sum(axes)) / ((second**2).sum(axes) + 1e-30)
        remaining = ((end - middle) ** 2).sum(axes) * np.maximum(steps_left, slowest)
        if np.all(remaining < tolerance):
            return Result(twice, True)
        length = np.clip(steps_left, 1, max_length)
        alpha = np.expand_dims(length, axes)
        extrapolated = np.abs(start + 2 * alpha * first + alpha**2 * second)
        proposal = step(extrapolated**2 / 4)
        # Accept it unless the EM step from there is clearly longer than the step from the start.
        accepted = ((2 * np.sqrt(proposal) - extrapolated) ** 2 - first**2).sum(axes) < 8
        counts = np.where(np.expand_dims(accepted, axes), proposal, twice)
        max_length = np.where(accepted, np.maximum(max_length, 4 * length), 1 + length / 4)
        slowest = np.maximum(slowest, length)
    return Result(counts, False)
