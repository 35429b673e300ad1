"""The chapter's options, and the lists and mappings that users type into them."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from os.path import expanduser, isfile

import yaml

from .words import InputError, blame

Spec = float | str | Mapping | None
"""Noise as the user wrote it."""

_QUOTED = "\"[^\"]*\"|'[^']*'"
_GROUP = r"\((?:[^()]|\([^()]*\))*\)|(?<=\w)\[\w+\]"  # as in f(1, 2) and Q1[a]
_NAME = rf"\s*+({_QUOTED}|(?:{_GROUP}|[^,\[\]{{}}:=])++)\s*[:=](?![^\[\]]*\])"  # none in a list
_VALUE = rf"\s*+({_QUOTED}|(?:{_GROUP}|[^,\[\]{{}}])++)"


@dataclass(frozen=True)
class Options:
    """How to read a file, as `leeway list your_data` explains. None is worked out from it."""

    target: str | None = None
    feature_noise: Spec = None
    label_noise: Spec = None
    test_noise: Spec = None
    predict: str | None = None
    counts: str | None = None
    weights: str | None = None
    strata: str | None = None
    clusters: str | None = None
    groups: str | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categories: str | Mapping | None = None
    missing: Sequence[str] = ("?",)
    sheet: str | None = None
    header: bool | None = None
    skip_lines: Sequence[int] = ()
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    bins: int = 10

    def by_column(self, option: str) -> dict:
        """Read an option of the form `{a: 1, b: 2}`. Any other value has the key None."""
        given = getattr(self, option)
        if given is None or isinstance(given, Mapping):
            return dict(given or {})
        text = str(given).strip()
        with blame(option):
            pairs = [] if is_file(text) else entries(re.sub(r"(?s)^\{(.*)\}$", r"\1", text))
            if not text.startswith("{") and not (pairs and isinstance(pairs[0], dict)):
                return {None: text}
            found = {name: pair[name] for pair in pairs if isinstance(pair, dict) for name in pair}
            if len(found) != len(pairs):
                raise InputError(f"expected `name: value` pairs with no name twice, got {text!r}.")
        return found


def is_file(text: str) -> bool:
    """Whether some text is the path of a file."""
    return isfile(expanduser(text))


def entries(text: str) -> list:
    """Read `a, b: [c], d=e(1, 2)` as a YAML list, with its words quoted to keep them text."""
    quoted = re.sub(f"{_NAME}(?:{_VALUE})?|{_VALUE}", _quote, text)
    with suppress(yaml.YAMLError):
        if text.count("(") == text.count(")") or '"' in text:
            return yaml.safe_load(f"[{quoted}]")
    raise InputError(f"the brackets or quotation marks in {text!r} do not pair up.")


def _quote(entry: re.Match[str]) -> str:
    words = [re.sub(r"""^(["'])(.*)\1$""", r"\2", word.strip()) for word in entry.groups("")]
    name, value, item = (json.dumps(word, ensure_ascii=False) if word else "" for word in words)
    return f"{name}: {value}" if name else item


def listed(given: object) -> list:
    """Read a list, which plain papermill may hand over as text or as its only item."""
    if isinstance(given, str):
        return entries(given if given.lstrip().startswith("[") else f"[{given}]")[0]
    return list(given) if isinstance(given, Sequence) else [] if given is None else [given]
