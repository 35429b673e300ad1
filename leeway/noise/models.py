"""What a noise model is, and the paper's two (Eqs. 36 and 37)."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral

import numpy as np

from leeway.channel import Channel, check_dense
from leeway.data.types import Table, Value, Values
from leeway.data.values import find_names
from leeway.errors import check_probability, listing

MOST_REMEMBERED = 50
"""The most values of a `Random` matrix that is kept for reuse; larger ones would hold memory."""


class NoiseModel(ABC):
    """How a true value becomes a recorded one. To write your own, define `matrix`.

    Examples
    --------
    One rating in ten is recorded a step too high, unless it is at the top already:

    >>> import numpy as np
    >>> from leeway import noise
    >>> class Flattery(noise.NoiseModel):
    ...     def matrix(self, values, column=None):
    ...         m = 0.9 * np.eye(len(values)) + 0.1 * np.eye(len(values), k=-1)
    ...         m[-1, -1] = 1
    ...         return m
    >>> noise.corrupt([1] * 1000, Flattery(), random_state=0, categories=[1, 2]).mean().round(1)
    np.float64(1.1)
    """

    @property
    def values(self) -> Sequence[Value]:
        """The values that this model names; they join a column's domain."""
        return ()

    @abstractmethod
    def matrix(self, values: Values, column: Hashable = None) -> Table:
        """Return ``m[observed, true]``, whose columns sum to one.

        Parameters
        ----------
        values : int or iterable
            The column's values in order, or their number. leeway itself always passes a list.
        column : hashable, optional
            The column's name, on which `Random` depends. None stands for the labels.

        Examples
        --------
        >>> from leeway import noise
        >>> noise.Uniform(0.2).matrix(["no", "yes"]).round(2).tolist()
        [[0.8, 0.2], [0.2, 0.8]]
        """

    def channel(self, values: Values, column: Hashable = None) -> Channel:
        """Return `matrix` as an operator."""
        values = listed(values)
        with blame(column):
            check_dense(len(values))
            matrix = np.asarray(self.matrix(values, column), float)
            square = matrix.shape == (len(values), len(values))
            if not (square and (matrix >= 0).all() and np.abs(matrix.sum(axis=0) - 1).max() < 1e-6):
                raise ValueError(
                    f"{type(self).__name__}.matrix must give {len(values)} by {len(values)} "
                    "probabilities, m[observed, true], with columns that sum to one."
                )
        return Channel.dense(matrix)

    def epsilon(self, values: Values, column: Hashable = None) -> float:
        """Return the local differential privacy of one recorded cell, derived from the matrix.

        It is the largest log ratio between two entries in a row, and infinite if some recorded
        value rules a true one out.

        Parameters
        ----------
        values, column
            As in `matrix`.

        Examples
        --------
        >>> from leeway import noise
        >>> round(noise.Warner(0.75).epsilon(2), 3)  # the log of 3
        1.099
        """
        channel = self.channel(values, column)
        if channel.size < 2:
            return 0.0
        # A symmetric matrix has just two kinds of entry, so a corner of it will do.
        rows = (channel if channel.is_dense else Channel(channel.core, channel.floor[:2])).matrix
        rows = rows[rows.any(axis=1)]
        with np.errstate(divide="ignore"):
            return float(np.log(rows.max(axis=1) / rows.min(axis=1)).max())


class OperatorModel(NoiseModel):
    """A model that builds its `channel` directly, and so may need no full matrix."""

    @abstractmethod
    def channel(self, values: Values, column: Hashable = None) -> Channel: ...

    def matrix(self, values: Values, column: Hashable = None) -> Table:
        return self.channel(values, column).matrix


@dataclass(frozen=True)
class Uniform(OperatorModel):
    """Model U (Eq. 36): with probability ``t``, record one of the *other* values, each alike.

    Parameters
    ----------
    t : float
        The share of cells that are wrong.

    Examples
    --------
    >>> from leeway import noise
    >>> noise.Uniform(0.2).matrix(3).round(2).tolist()
    [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]]
    """

    t: float

    def __post_init__(self) -> None:
        check_probability(self.t, "The noise level t")

    def channel(self, values: Values, column: Hashable = None) -> Channel:
        size = len(listed(values))
        return Channel.symmetric(1 - self.t * size / max(size - 1, 1), size)


@dataclass(frozen=True)
class Random(OperatorModel):
    """Model R (Eq. 37): as `Uniform`, but the wrong values share ``t`` at random.

    The shares are drawn uniformly and then scaled. They depend on ``seed``, the column's name
    (its position, in an array) and its values, so `corrupt` and ``fit`` use the same matrix.

    Parameters
    ----------
    t : float
        The share of cells that are wrong.
    seed : int
        Which matrices are drawn.

    Examples
    --------
    >>> from leeway import noise
    >>> noise.Random(0.2, seed=1).matrix(3).diagonal().round(2).tolist()
    [0.8, 0.8, 0.8]
    """

    t: float
    seed: int = 0

    def __post_init__(self) -> None:
        check_probability(self.t, "The noise level t")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise ValueError(f"seed must be a whole number, 0 or more, got {self.seed!r}.")

    def channel(self, values: Values, column: Hashable = None) -> Channel:
        values = listed(values)
        if len(values) < 3 or self.t == 0:
            return Uniform(self.t).channel(values)
        with blame(column):
            check_dense(len(values))
        # The matrix is drawn for the values in sorted order, so their own order changes nothing.
        rank = np.argsort(np.argsort([str(value).removesuffix(".0") for value in values]))
        draw = _remembered_draw if len(values) <= MOST_REMEMBERED else _draw_matrix
        return draw(self, None if column is None else str(column), tuple(rank.tolist()))


def _draw_matrix(model: Random, column: str | None, rank: tuple[int, ...]) -> Channel:
    shares = column_generator(model.seed, column, purpose=0).random((len(rank), len(rank)))
    np.fill_diagonal(shares, 0)
    matrix = model.t * shares / shares.sum(axis=0) + (1 - model.t) * np.eye(len(rank))
    return Channel.dense(matrix[np.ix_(rank, rank)])


# A sweep asks for each matrix once to corrupt, and again for every fit.
_remembered_draw = lru_cache(maxsize=256)(_draw_matrix)


def listed(values: Values) -> list[Value]:
    """Read a column's values, or their number."""
    return list(range(values) if isinstance(values, int | np.integer) else values)


def match(names: Sequence[Value], values: list[Value]) -> list[int]:
    """Return the position of each value among a model's names. Each needs a name of its own."""
    found = find_names(values, names)
    if unnamed := [value for value, k in zip(values, found) if k < 0]:
        remedy = "Make such cells missing, or name every value."
        if unnamed[0] == 0:
            remedy = (
                "Name every value. If an encoder or a scikit-learn wrapper renumbered them, leave "
                "it out, or number them from 0 yourself and name those numbers."
            )
        raise ValueError(f"it names {listing(names)}, but lacks {listing(unnamed)}. {remedy}")
    if sorted(found) != list(range(len(names))):
        raise ValueError(f"it names {listing(names)}, but the values are {listing(values)}.")
    return found


def place(column: Hashable) -> str:
    """Name a column in a message; None is the labels."""
    return "the labels" if column is None else f"column {column!r}"


@contextmanager
def blame(column: Hashable) -> Iterator[None]:
    """Say in any error which column's noise is at fault."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Noise on {place(column)}: {error}") from None


def column_generator(seed: int, column: Hashable, purpose: int) -> np.random.Generator:
    """Return a random stream of the column's own, whatever other columns there are."""
    name = b"\0labels" if column is None else str(column).encode()
    return np.random.default_rng([seed, zlib.crc32(name), purpose])
