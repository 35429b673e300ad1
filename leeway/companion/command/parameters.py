"""A chapter's parameters: read from its source, and filled from what a user typed.

Values stay text until a parameter's annotation says what they are, so `1e-3` is a number where a
number is wanted, and `no` or `007` is a word where a word is.
"""

import ast
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import get_args, get_origin

import yaml

from leeway.companion.command.chapters import PARAMETERS_CELL, CommandError

_NUMBER = r"\s*([-+]?(?:\d[\d_.eE+-]*|inf))\s*"
_RANGE = re.compile(rf"([\[(]){_NUMBER},{_NUMBER}([\])])$")
_CHOICES = re.compile(r"\[([\w.-]+(?:, [\w.-]+)+)\]$")
_TYPES = {kind.__name__: kind for kind in (bool, int, float, str, list, dict)}
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}

#: Parameters' values, by name.
Values = dict[str, object]


@dataclass(frozen=True)
class Parameter:
    """One line of a `parameters` cell: `name: annotation = default  # meaning [limits]`."""

    name: str
    annotation: str
    default: object
    meaning: str

    def read(self, given: object) -> object:
        """Convert text, or lists and mappings of text, to this parameter's type and check it."""
        try:
            value = _convert(given, eval(self.annotation, {"__builtins__": _TYPES}))
        except ValueError:
            raise CommandError(f"{self.name} must be {self.annotation}, not {given!r}.") from None
        if value == [] and self.default != [] and self.annotation != "list[str]":
            raise CommandError(f"{self.name} needs at least one value.")
        for item in leaves(value):
            self._check(item)
        return value

    def _check(self, item: object) -> None:
        if limits := _RANGE.search(self.meaning):
            left, low, high, right = limits.groups()
            if isinstance(item, int | float):
                barred = [float(end) for end, side in ((low, left), (high, right)) if side in "()"]
                if item in barred or not float(low) <= item <= float(high):
                    raise CommandError(f"{self.name} must be in {limits[0]}, not {item}.")
        elif choices := _CHOICES.search(self.meaning):
            if item is None or str(item) in choices[1].split(", "):
                return
            raise CommandError(f"{self.name} must be one of {choices[1]}, not {item!r}.")


def declared(source: Path) -> dict[str, Parameter]:
    """Return the parameters of a chapter's .py file, by name."""
    if not (cell := PARAMETERS_CELL.search(source.read_text("utf-8"))):
        return {}
    found = {}
    for line in ast.parse(cell["code"]).body:
        match line:
            case ast.AnnAssign(ast.Name(name), annotation, ast.expr() as value):
                # The formatter may have wrapped the value, with the comment inside its brackets.
                tail = cell["code"].splitlines()[line.lineno - 1 : line.end_lineno]
                meaning = " ".join(part.partition("  # ")[2] for part in tail).strip()
                default = ast.literal_eval(value)
                found[name] = Parameter(name, ast.unparse(annotation), default, meaning)
            case _:
                raise CommandError(f"{source.name}: {ast.unparse(line)} is no annotated literal.")
    return found


def changed(source: Path, values: Mapping[str, object]) -> list[Parameter]:
    """Return the parameters of a chapter whose default differs from their value in `values`."""
    parameters = declared(source).values()  # an array compares cell by cell, and so is never True
    return [p for p in parameters if (values.get(p.name, p.default) == p.default) is not True]


def gather(source: Path, assignments: Iterable[str] = (), file: Path | None = None) -> Values:
    """Return checked values from a YAML file and from `name=value` texts, which win."""
    given = _load(file) if file else {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise CommandError(f"Write a parameter as -p name=value, not -p {assignment}.")
        given[name.strip()] = value
    known = declared(source)
    if unknown := [name for name in given if name not in known]:
        raise CommandError(
            f"{source.stem} has no parameter {unknown[0]!r}. Its parameters: {', '.join(known)}."
        )
    return {name: known[name].read(value) for name, value in given.items()}


def vary(source: Path, assignments: Iterable[str]) -> dict[str, dict[str, object]]:
    """Return, for each `name=a,b,c`, the checked values under the text that was typed for them."""
    grid: dict[str, dict[str, object]] = {}
    for assignment in assignments:
        name, _, texts = map(str.strip, assignment.partition("="))
        typed = [text.strip() for text in _outer_parts(texts) if text.strip()]
        if not typed or name in grid:
            raise CommandError(f"Give each parameter one --vary name=a,b,c, not {assignment}.")
        grid[name] = {text: gather(source, [f"{name}={text}"])[name] for text in typed}
    return grid


def _outer_parts(text: str) -> list[str]:
    """Split at each comma that stands outside all brackets."""
    parts: list[str] = []
    for piece in text.split(","):
        is_open = parts and sum(map(parts[-1].count, "([{")) > sum(map(parts[-1].count, ")]}"))
        parts.append(f"{parts.pop()},{piece}" if is_open else piece)
    return parts


def _load(file: Path) -> Values:
    try:
        given = yaml.load(file.read_bytes(), yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        raise CommandError(f"{file} is not YAML: {error}") from None
    if not isinstance(given, dict):
        raise CommandError(f"{file} must hold lines such as `repeats: 3`.")
    return given


def _convert(given: object, kind: object) -> object:
    """Return `given` as a `kind`, or raise ValueError."""
    if isinstance(kind, UnionType):
        return _convert_to_any(given, get_args(kind))
    container, inner = get_origin(kind) or kind, get_args(kind)
    if container not in (list, dict):
        return _scalar(given, kind)
    if isinstance(given, str):
        given = _split(given, container)
    if container is list and isinstance(given, list):
        return [_convert(item, inner[0]) for item in given] if inner else given
    if container is dict and isinstance(given, dict):
        return {key: _convert(item, inner[1]) for key, item in given.items()} if inner else given
    raise ValueError


def _convert_to_any(given: object, kinds: tuple[object, ...]) -> object:
    """Return `given` as the first kind that fits: None first, and text, which always fits, last."""
    if isinstance(given, str) and str in kinds:  # beside a bare `dict`, the chapter reads the text
        kinds = tuple(kind for kind in kinds if kind is not dict)
    for kind in sorted(kinds, key=lambda kind: (kind is not NoneType, kind is str)):
        with suppress(ValueError):
            return _convert(given, kind)
    raise ValueError


def _split(text: str, container: object) -> object:
    if container is list and not text.lstrip().startswith(("[", "{")):
        return [item.strip() for item in text.split(",") if item.strip()]
    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError:
        raise ValueError from None


def _scalar(given: object, kind: object) -> object:
    if not isinstance(given, str):
        raise ValueError
    word = given.strip()
    if kind is str:
        return given
    if kind is NoneType and word in ("", "~", "null", "None"):
        return None
    if kind is bool and word.lower() in _BOOLEANS:
        return _BOOLEANS[word.lower()]
    if kind is float and math.isfinite(float(word)):
        return float(word)
    if kind is int and float(word).is_integer():
        return int(word) if word.isdecimal() else int(float(word))
    raise ValueError


def leaves(value: object) -> Iterator[object]:
    """Yield every single value inside nested lists and mappings."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value
