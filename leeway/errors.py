"""The library's warnings, and the wording that its messages share."""

import inspect
import warnings
from collections.abc import Iterable
from numbers import Real


class LeewayWarning(UserWarning):
    """Base class of every warning from leeway.

    Examples
    --------
    >>> import warnings
    >>> from leeway import LeewayClassifier, LeewayWarning
    >>> model = LeewayClassifier().fit([["red"], ["blue"]], ["a", "b"])
    >>> with warnings.catch_warnings(action="ignore", category=LeewayWarning):
    ...     model.predict_proba([["green"]]).tolist()  # a value that training never saw
    [[0.5, 0.5]]
    """


class UnseenValueWarning(LeewayWarning):
    """A row to classify holds a value that training never saw; it counts as missing."""


class NoiseMismatchWarning(LeewayWarning):
    """The recorded data could not have come from the declared noise."""


class UnconvergedWarning(LeewayWarning):
    """A solver stopped at its iteration limit."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the line that called into leeway."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("leeway."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def listing(values: Iterable[object], most: int = 10) -> str:
    """Quote a few values for a message."""
    values = list(values)
    shown = ", ".join(map(repr, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def check_probability(value: object, name: str) -> None:
    """Refuse anything but a number from 0 to 1."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be a number between 0 and 1, got {value!r}.")
