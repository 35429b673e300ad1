"""Noise as survey, privacy and measurement work describe it."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from leeway.channel import Channel
from leeway.data.types import Table, Value, Values
from leeway.data.values import find_names, yes_position
from leeway.errors import check_probability, listing
from leeway.noise.models import NoiseModel, OperatorModel, blame, listed, match


@dataclass(frozen=True, init=False, repr=False)
class RandomizedResponse(OperatorModel):
    """Report the truth ``exp(epsilon)`` times as often as any one other value.

    Parameters
    ----------
    epsilon : float
        The privacy budget of one cell; a person's budgets add up over columns.

    Examples
    --------
    >>> from leeway import noise
    >>> noise.RandomizedResponse(epsilon=1.1).matrix(2).round(2).tolist()
    [[0.75, 0.25], [0.25, 0.75]]
    """

    budget: float

    def __init__(self, epsilon: float) -> None:
        if isinstance(epsilon, bool) or not isinstance(epsilon, Real) or not epsilon >= 0:
            raise ValueError(f"epsilon must be a number, 0 or more, got {epsilon!r}.")
        object.__setattr__(self, "budget", float(epsilon))

    def __repr__(self) -> str:
        return f"RandomizedResponse(epsilon={self.budget!r})"

    def channel(self, values: Values, column: Hashable = None) -> Channel:
        lie, size = math.exp(-self.budget), len(listed(values))
        return Channel.symmetric((1 - lie) / (1 + max(size - 1, 0) * lie), size)


@dataclass(frozen=True)
class Redraw(OperatorModel):
    """Keep the value, or else redraw it among *all* values.

    A redraw may land on the truth, so this is milder than ``Uniform(1 - keep)``.

    Parameters
    ----------
    keep : float
        The probability of keeping the value.

    Examples
    --------
    >>> from leeway import noise
    >>> noise.Redraw(keep=0.8).matrix(2).round(2).tolist()
    [[0.9, 0.1], [0.1, 0.9]]
    """

    keep: float

    def __post_init__(self) -> None:
        check_probability(self.keep, "keep")

    def channel(self, values: Values, column: Hashable = None) -> Channel:
        return Channel.symmetric(self.keep, len(listed(values)))


@dataclass(frozen=True)
class Warner(OperatorModel):
    """Answer either a yes-or-no question or its negation.

    Parameters
    ----------
    p : float
        The probability of answering the question itself.

    Examples
    --------
    >>> from leeway import noise
    >>> noise.Warner(0.7).matrix(["yes", "no"]).round(2).tolist()
    [[0.7, 0.3], [0.3, 0.7]]
    """

    p: float

    def __post_init__(self) -> None:
        check_probability(self.p, "p")

    def channel(self, values: Values, column: Hashable = None) -> Channel:
        with blame(column):
            _check_binary(listed(values))
        return Channel.symmetric(2 * self.p - 1, 2)


@dataclass(frozen=True, init=False)
class ForcedResponse(NoiseModel):
    """Give a forced answer by chance, and otherwise tell the truth.

    Parameters
    ----------
    forced : mapping
        Each answer's probability of being forced, which may be 0. "yes" and "no" also stand for 1
        and 0, or true and false, and only of such a pair may one be left out.

    Examples
    --------
    A die forces yes on a six and no on a one:

    >>> from leeway import noise
    >>> noise.ForcedResponse({"yes": 1 / 6, "no": 1 / 6}).matrix([0, 1]).round(2).tolist()
    [[0.83, 0.17], [0.17, 0.83]]
    """

    forced: tuple[tuple[Value, float], ...]

    def __init__(self, forced: Mapping[Value, float]) -> None:
        if not isinstance(forced, Mapping):
            raise ValueError(f"forced must map answers to probabilities, got {forced!r}.")
        for value, probability in forced.items():
            check_probability(probability, f"The probability of forcing {value!r}")
        if sum(forced.values()) > 1 + 1e-9:
            raise ValueError(f"The forced answers' probabilities sum to {sum(forced.values()):g}.")
        object.__setattr__(self, "forced", tuple(forced.items()))

    def matrix(self, values: Values, column: Hashable = None) -> Table:
        values = listed(values)
        forced = dict(self.forced)
        if (yes := yes_position(values)) is not None and not any(map(_is_number, forced)):
            # Such a pair needs no names: the words stand for it, and either may be left out.
            spellings, meanings = [*values, "no", "yes"], [*values, values[1 - yes], values[yes]]
            found = zip(forced, find_names(forced, spellings))
            given = {meanings[k] if k >= 0 else answer: forced[answer] for answer, k in found}
            forced = dict.fromkeys(values, 0) | given
        floor = np.array([*forced.values()], float)[match(list(forced), values)]
        return max(1 - floor.sum(), 0) * np.eye(len(values)) + floor[:, None]


class _YesOrNo(NoiseModel):
    """A model for two values, one of which means yes."""

    positive: Value
    negative: Value

    @property
    def values(self) -> Sequence[Value]:
        named = self.positive, self.negative
        return () if None in named else named

    def _matrix(self, values: Values, sensitivity: float, specificity: float) -> Table:
        matrix = np.array([[sensitivity, 1 - specificity], [1 - sensitivity, specificity]], float)
        yes = find_yes(listed(values), self.positive, self.negative)
        return matrix if yes == 0 else np.flip(matrix)


@dataclass(frozen=True)
class Misclassification(_YesOrNo):
    """An imperfect two-valued test.

    Parameters
    ----------
    sensitivity, specificity : float
        The share of the positives that it finds, and of the negatives that it clears.
    positive, negative : optional
        The two values. Neither is needed for 1 and 0, true and false, yes and no, y and n, or
        positive and negative. Of two words, one is enough.

    Examples
    --------
    >>> from leeway import noise
    >>> test = noise.Misclassification(0.9, 0.8, positive="sick")
    >>> test.matrix(["sick", "well"]).round(2).tolist()
    [[0.9, 0.2], [0.1, 0.8]]
    """

    sensitivity: float
    specificity: float
    positive: Value = None
    negative: Value = None

    def __post_init__(self) -> None:
        check_probability(self.sensitivity, "sensitivity")
        check_probability(self.specificity, "specificity")

    def matrix(self, values: Values, column: Hashable = None) -> Table:
        return self._matrix(values, self.sensitivity, self.specificity)


@dataclass(frozen=True)
class UnrelatedQuestion(_YesOrNo):
    """Answer either the real question or a harmless one.

    Parameters
    ----------
    p : float
        The probability of answering the real question.
    rate : float
        The known share who say yes to the harmless one.
    positive, negative : optional
        The values that mean yes and no, as in `Misclassification`.

    Examples
    --------
    On tails, answer "were you born in May?":

    >>> from leeway import noise
    >>> noise.UnrelatedQuestion(p=0.5, rate=1 / 12).matrix(["yes", "no"]).round(2).tolist()
    [[0.54, 0.04], [0.46, 0.96]]
    """

    p: float
    rate: float
    positive: Value = None
    negative: Value = None

    def __post_init__(self) -> None:
        check_probability(self.p, "p")
        check_probability(self.rate, "rate")

    def matrix(self, values: Values, column: Hashable = None) -> Table:
        unrelated_yes = (1 - self.p) * self.rate
        return self._matrix(values, min(self.p + unrelated_yes, 1), 1 - unrelated_yes)


def find_yes(values: list[Value], positive: Value = None, negative: Value = None) -> int:
    """Return the position of the positive one of two values, never guessing from their order."""
    if positive is not None and negative is not None:
        return match([positive, negative], values).index(0)
    _check_binary(values)
    if (name := negative if positive is None else positive) is None:
        if (position := yes_position(values)) is None:
            raise ValueError(f"say which of {listing(values)} is positive, with positive=.")
        return position
    if _is_number(name):
        raise ValueError(
            f"a number such as {name!r} means something else once values are renumbered, so name "
            "both, as in positive=1, negative=2. For 1 and 0 as yes and no, name neither."
        )
    if (position := find_names([name], values)[0]) < 0:
        raise ValueError(f"{name!r} is not among {listing(values)}.")
    return position if positive is not None else 1 - position


def _is_number(value: Value) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _check_binary(values: list[Value]) -> None:
    if len(values) != 2:
        too_many = "Merge the spellings of one answer, and make any other value missing."
        remedy = too_many if values[2:] else "Declare both as its categories."
        raise ValueError(
            f"this model is for two values, but there are {len(values)}: {listing(values)}. "
            + remedy
        )
