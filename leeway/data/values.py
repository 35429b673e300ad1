"""Single values: which are missing, which are numbers, and their order."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Real

from leeway.data.types import Value

MAX_VALUES = 100_000
"""The most distinct values in one column of categories."""

NO_FOR_YES = {"yes": "no", "y": "n", "true": "false", "1": "0", "positive": "negative"}
"""Pairs of values that leave no doubt which means yes."""

_DIGITS = re.compile(r"((?:^-)?\d+(?:\.\d+)?)")


def is_blank(value: Value) -> bool:
    """Whether a value is text with nothing in it, which counts as a missing cell."""
    return isinstance(value, str | bytes) and not value.strip()


def are_numbers(values: Iterable[Value]) -> bool:
    """Whether every value is a number."""
    return all(issubclass(kind, Real | Decimal) for kind in set(map(type, values)))


def fractions(values: Collection[Value]) -> list[Value]:
    """Return the values that are numbers, but not whole ones."""
    kinds = {kind for kind in set(map(type, values)) if issubclass(kind, Real | Decimal)} - {int}
    return [value for value in values if type(value) in kinds and value % 1] if kinds else []


def yes_position(values: Sequence[Value], pairs: Mapping[str, str] = NO_FOR_YES) -> int | None:
    """Return which of two values means yes, if their words say so."""
    words = [str(value).lower().removesuffix(".0") for value in values]
    for position in (0, 1):
        if len(words) == 2 and pairs.get(words[position]) == words[1 - position]:
            return position
    return None


def find_names(names: Iterable[Value], values: Sequence[Value]) -> list[int]:
    """Return the position of each name among ``values``, in any letter case; or -1."""
    index = {_folded(value): k for k, value in enumerate(values)}
    index |= {value: k for k, value in enumerate(values)}
    return [index.get(name, index.get(_folded(name), -1)) for name in names]


def _folded(value: Value) -> Value:
    return ("any case", value.casefold()) if isinstance(value, str) else value


def in_order(values: Iterable[Value]) -> list[Value]:
    """Sort values as people do: numbers first, then text whatever its case, "2" before "10"."""
    values = list(values)
    if are_numbers(values):
        return sorted(values)
    check_types(values)
    return sorted(values, key=_rank)


def sort_classes(values: Iterable[Value]) -> list[Value]:
    """Sort classes as scikit-learn's metrics and wrappers do, with text by its characters."""
    values = list(values)
    if are_numbers(values):
        return sorted(values)
    return sorted(values, key=lambda v: (0, v) if isinstance(v, Real | Decimal) else (1, str(v)))


def check_types(values: Collection[Value]) -> None:
    """Refuse a value that is there both as text and as something else."""
    if len(set(map(type, values))) < 2:
        return
    words = {value for value in values if isinstance(value, str)}
    for value in values:
        if not isinstance(value, str) and str(value) in words:
            raise ValueError(
                f"The value {value!r} also occurs as the text {str(value)!r}. "
                "Give the column one type throughout."
            )


def _rank(value: Value) -> tuple[object, ...]:
    if not isinstance(value, str) and are_numbers([value]):
        return 0, value
    parts: list[str | float] = list(_DIGITS.split(str(value).casefold()))
    parts[1::2] = map(float, parts[1::2])
    return 1, parts, str(value)
