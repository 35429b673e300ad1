"""Measurements: a fine grid whose counts add up, and bins of equal weight on top of it.

The grid drops as few trailing bits of each number as leave at most ``GRID_CELLS`` distinct ones;
whole numbers, which may be codes, stay exact for longer. Two batches' grids merge into exactly the
grid of their union, so batching never changes the bins.
"""

import numpy as np
from numpy.typing import NDArray

from leeway.data.types import Codes, Table
from leeway.data.values import MAX_VALUES

BINS = 10
GRID_CELLS = 4096
"""Some hundreds for each bin, so that the grid hardly moves an edge."""

_ALL_BUT_SIGN = np.int64(2**63 - 1)


def snap(numbers: Table, dropped: int, up: bool = False) -> Table:
    """Return the lowest number in each number's grid cell, or the highest."""
    tail = np.int64((1 << dropped) - 1)
    ranks = _ranks(numbers)
    snapped = ranks | tail if up else ranks & ~tail
    return _reverse_negatives(snapped).view(np.float64)


def grid(numbers: Table, dropped: int = 0) -> tuple[Table, int]:
    """Return the occupied cells' lowest numbers, and the bits dropped (at least ``dropped``)."""
    distinct = np.unique(numbers)
    may_be_codes = not dropped and len(distinct) <= MAX_VALUES and not (distinct % 1).any()
    if len(distinct) > GRID_CELLS and not may_be_codes:
        # Two neighbours merge once the highest bit in which they differ is dropped.
        ranks = _ranks(distinct)
        differences = (ranks[1:] ^ ranks[:-1]).view(np.uint64)
        widest_to_merge = int(np.partition(differences, -GRID_CELLS)[-GRID_CELLS])
        dropped = max(dropped, widest_to_merge.bit_length())
    return np.unique(snap(distinct, dropped)), dropped


def divide(weights: Table, bins: int = BINS) -> Codes:
    """Cut sorted values into bins of about equal weight; return where each but the first starts.

    A value that fills several bins' share takes one bin, and the others divide what is left.
    """
    capped = np.minimum(weights, _fair_share(weights, bins))
    below = np.append(0, np.cumsum(capped))  # the weight before each value, and then of all
    starts = [0]
    for bins_left in range(bins, 1, -1):
        used = below[starts[-1]]
        target = used + (below[-1] - used) / bins_left
        nearest = np.abs(below - target * (1 + 1e-12)).argmin()  # rounding must not decide a tie
        start = max(int(nearest), starts[-1] + 1)
        if start >= len(weights):
            break
        starts.append(start)
    return np.array(starts[1:], np.intp)


def edges(cells: Table, weights: Table, dropped: int, bins: int = BINS) -> Table:
    """Return the inner edges of the bins, each midway between two occupied cells."""
    starts = divide(weights, bins)
    last_below = snap(cells[starts - 1], dropped, up=True)
    midway = last_below / 2 + cells[starts] / 2
    return np.maximum(midway, np.nextafter(last_below, np.inf))


def _fair_share(weights: Table, bins: int) -> float:
    """The weight of one bin, once each value too heavy for a bin has taken one to itself."""
    heaviest = np.sort(weights)[::-1][:bins]
    set_aside = np.cumsum(heaviest) - heaviest
    bins_left = bins - np.arange(len(heaviest))
    return float(((weights.sum() - set_aside) / bins_left).min())


def _ranks(numbers: Table) -> NDArray[np.int64]:
    """Map floats to integers in the same order."""
    return _reverse_negatives((numbers + 0.0).view(np.int64))  # adding zero turns -0.0 into 0.0


def _reverse_negatives(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """The bit patterns of negative floats run backwards. Turn them round, or back again."""
    return bits ^ ((bits >> 63) & _ALL_BUT_SIGN)
