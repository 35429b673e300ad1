"""Whether a column's numbers are codes or measurements, judged from its counts alone.

So the answer is the same for integers and floats, and for one fit and many batches.
"""

from collections.abc import Hashable
from datetime import date, time, timedelta

import numpy as np
import pandas as pd

from leeway.data import binning
from leeway.data.tally import Tally
from leeway.data.types import Codes, Table
from leeway.data.values import are_numbers, fractions
from leeway.errors import listing

FEW, FEW_WITH_NOISE = 20, 100
"""Up to this many whole numbers are codes, unless they mostly occur once."""

DECISIVE = 5.0
"""The lead in held-out log-likelihood that settles a question: odds of about 150 to 1."""

MOSTLY = 0.9
"""A measurement that is zero in this share of the rows may say no more than zero or not."""

_TIMES = (date, time, timedelta, pd.Period)
_PRIOR_ROWS = (1, 4, 16, 64, 256, 1e9)  # pseudo-counts to try for the overall class shares


def is_measurement(tally: Tally, noisy: bool = False) -> bool:
    """Whether to bin a column. Noise on categories (``noisy``) is itself a sign of codes."""
    values, size = tally.values, len(tally.values)
    if tally.declared or not are_numbers(values):
        return False
    if tally.dropped or fractions(values):
        return True
    if size > binning.BINS and _mostly_once(tally):
        return True
    if size <= (FEW_WITH_NOISE if noisy else FEW):
        return False
    return _held_out(_pool(tally.table)) > _held_out(tally.table) + DECISIVE


def stand_ins(tally: Tally) -> tuple[Table, Codes] | None:
    """For codes that are amounts, return the edges of their bins and each bin's most typical value.

    They are amounts if a number's neighbours tell of its class. One never seen then has a stand-in.
    """
    table = tally.table
    if tally.declared or len(tally.values) <= FEW or not are_numbers(tally.values):
        return None
    if _held_out(_pool(table)) < _held_out(table.sum(axis=1, keepdims=True)) + DECISIVE:
        return None
    bins = np.split(np.arange(len(tally.values)), binning.divide(table.sum(axis=0)))
    # The most typical value is the one whose P(class | value) best predicts its bin's rows.
    log_shares = np.log((table + 1) / (table + 1).sum(axis=0))
    typical = [own[np.argmax(table[:, own].sum(axis=1) @ log_shares[:, own])] for own in bins]
    return binning.edges(np.array(tally.values, float), table.sum(axis=0), 0), np.array(typical)


def is_presence(tally: Tally) -> bool:
    """Whether a measurement tells only that it is above zero, as a rare word's score does."""
    weights = tally.table.sum(axis=0)
    if len(weights) < 3 or tally.values[0] != 0 or weights[0] < MOSTLY * weights.sum():
        return False
    return _held_out(_pool(tally.table)) - _held_out(_pool(tally.table, bins=2)) < DECISIVE


def check_categories(name: Hashable, tally: Tally) -> None:
    """Refuse measurements that cannot be binned as they are: times, and numbers among words."""
    values = tally.values
    if tally.declared or not values:
        return
    if isinstance(values[0], _TIMES) and (len(values) > FEW or _mostly_once(tally)):
        raise ValueError(
            f"Column {name!r} holds dates or times. Turn them into numbers, such as "
            "(dates - start).dt.days, or say that they are categories with astype('category')."
        )
    if len(values) > binning.BINS and fractions(values):
        words = [value for value in values if not are_numbers([value])]
        raise ValueError(
            f"Column {name!r} holds {listing(words, 3)} among its numbers. Make such cells missing "
            "with pandas.to_numeric(errors='coerce'), or use astype('category')."
        )


def _mostly_once(tally: Tally) -> bool:
    return bool(tally.table.sum() < (2 - 1e-9) * len(tally.values))


def _pool(table: Table, bins: int = binning.BINS) -> Table:
    """Add the values' counts up into bins."""
    return np.add.reduceat(table, [0, *binning.divide(table.sum(axis=0), bins)], axis=1)


def _held_out(table: Table) -> float:
    """The log-likelihood of every row's class given its value, with that row left out."""
    classes, values = np.nonzero(table)
    rows = table[classes, values]
    left_out = np.minimum(rows, 1)
    in_cell, with_value = rows - left_out, table.sum(axis=0)[values] - left_out
    prior = (table.sum(axis=1) / table.sum())[classes]
    return max(float(rows @ np.log((in_cell + s * prior) / (with_value + s))) for s in _PRIOR_ROWS)
