"""Expectation-maximization: the one loop, its acceleration and its stopping rule.

Where the data say little, each EM step covers a small part of the way that is left, so a short
step is no sign of having arrived. Two successive steps show how small that part is. The loop uses
it twice: to jump ahead (Varadhan and Roland's SQUAREM), and to judge the distance that remains.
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
    slowest, longest = np.float64(USUAL_STEPS), np.float64(4)
    for _ in range(max_rounds or MAX_ROUNDS):
        once = step(counts)
        twice = step(once)
        # Roots of counts all have one variance, and no jump makes their squares negative.
        start, middle, end = 2 * np.sqrt([counts, once, twice])
        move, bend = middle - start, end - 2 * middle + start
        steps_left = np.abs((move * bend).sum(axes)) / ((bend**2).sum(axes) + 1e-30)
        if np.all(((end - middle) ** 2).sum(axes) * np.maximum(steps_left, slowest) < tolerance):
            return Result(twice, True)
        length = np.clip(steps_left, 1, longest)
        stride = np.expand_dims(length, axes)
        jumped = np.abs(start + 2 * stride * move + stride**2 * bend)
        landed = step(jumped**2 / 4)
        # A jump stands unless the step after it is clearly longer than the step before.
        stands = ((2 * np.sqrt(landed) - jumped) ** 2 - move**2).sum(axes) < 8
        counts = np.where(np.expand_dims(stands, axes), landed, twice)
        longest = np.where(stands, np.maximum(longest, 4 * length), 1 + length / 4)
        slowest = np.maximum(slowest, length)
    return Result(counts, False)
