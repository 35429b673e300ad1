"""From cells to categories: what each column is, and how its cells are read."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from leeway.data.measurements import FEW
from leeway.data.values import in_order

from .cells import MARKER, NO_NUMBER, evident_mark, number, numbers
from .words import InputError, key, some, spelt, tidy

_GENOTYPE = re.compile(r"(([a-z])/?\2 ?)+")
_SHORT_WORDS = {"y", "n", "no", "t", "f", "m", "ok", "ja", "si", "sí"}


@dataclass
class FileColumn:
    """A column's values. A binned one has `edges`, and its bins come first among the values."""

    name: str
    missing: set[str]  # the keys of missing cells
    labels: dict[str, str] = field(default_factory=dict)  # the names of codes, by their keys
    decimal: str = "."
    values: list[str] = field(default_factory=list)
    edges: np.ndarray | None = None
    numeric: bool = False  # whether its answers are numbers, be they codes or measurements
    left_out: str = ""  # the reason, if it is
    notes: dict[str, str] = field(default_factory=dict)  # a detail for each kind of note

    def is_missing(self, cell: str) -> bool:
        """Whether a cell is empty, or holds the user's or a program's word for that."""
        no_number = self.numeric and NO_NUMBER.fullmatch(key(cell))
        return bool(key(cell) in self.missing or MARKER.fullmatch(tidy(cell)) or no_number)

    def named(self, word: object) -> str:
        """Return the value that the user means by a word or a code."""
        return spelt(self.labels.get(key(str(word)), word), self.values)

    def answers(self, cells: pd.Series) -> list[str]:
        """Return some of the spellings that are not missing, from all over the column."""
        spellings = cells.iloc[:: len(cells) // 20_000 | 1].unique()[:500].tolist()
        return [cell for cell in spellings if not self.is_missing(cell)]

    def numbers(self, cells: pd.Series) -> np.ndarray:
        """Return each row's number, or NaN. A missing code such as -99 is no number."""
        found = numbers(cells, self.decimal)
        found[np.isin(found, [number(word, self.decimal) for word in self.missing])] = np.nan
        return found

    def look_for_numbers(self, answers: list[str]) -> None:
        """Tell numbers from words, from codes with leading zeros, and from codes with names."""
        found = [cell for cell in answers if np.isfinite(number(cell, self.decimal))]
        words = {key(cell) for cell in set(answers) - set(found)}
        padded = any(re.match(r"\s*0\d", cell) for cell in found)
        named = all(key(cell) in self.labels for cell in found)
        others = sum(not NO_NUMBER.fullmatch(word) for word in words)
        self.numeric = len(found) > 2 * others and not padded and not named

    def learn_bins(self, cells: pd.Series, found: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """Cut a column's numbers, and return each row's code. A word keeps a value of its own."""
        self.edges, self.values = edges, _bin_names(edges)
        codes, gaps = np.searchsorted(edges, found, "right"), np.isnan(found)
        codes[gaps] = self.learn_words(cells[gaps], FEW)
        if words := self.values[len(edges) + 1 :]:
            self.notes["words"] = some(words, 3)
        return codes

    def learn_words(self, cells: pd.Series, most: int) -> np.ndarray:
        """Make each answer a value, if there are at `most` so many, and return each row's code."""
        rows, spellings = cells.factorize()
        groups: dict[str, Counter[str]] = defaultdict(Counter)
        for word, times in zip(spellings, np.bincount(rows)):
            if not self.is_missing(word):
                groups[key(word)][tidy(word)] += times
            elif key(word) not in self.missing:
                self.notes["missing"] = some([tidy(word)])
            if len(groups) > most:
                self.left_out = f"over {most:,} categories"
                return rows
        words = in_order(word for group in groups.values() for word in self._merge(group))
        self.values += [self.labels.get(key(word), word) for word in map(str, words)]
        return self._code(spellings)[0][rows]

    def _merge(self, spellings: Counter[str]) -> list[str]:
        """Return the values behind spellings that share a key: one, unless their case matters."""
        best, *others = sorted(spellings, key=lambda word: (-spellings[word], len(word), word))
        cased = [word for word in others if word.casefold() == best.casefold()]
        if cased and _GENOTYPE.fullmatch(key(best)):
            return [best, *others]
        short = len(best) <= 2 and key(best) not in _SHORT_WORDS
        if cased and short and spellings[cased[0]] > spellings[best] / 10:
            raise InputError(
                f"In column {self.name!r}, {best!r} and {cased[0]!r} could be one value or two. "
                "List its values in categories; a spelling that is not listed joins one that is."
            )
        if others:
            self.notes.setdefault("merged", f"{some(others, 3)} read as {some([best])}")
        return [best]

    def encode(self, cells: pd.Series) -> tuple[np.ndarray, list[str]]:
        """Return each row's code, and the spellings that are none of the values."""
        codes, words = np.full(len(cells), -1), np.full(len(cells), True)
        if self.edges is not None:
            found = self.numbers(cells)
            codes, words = np.searchsorted(self.edges, found, "right"), np.isnan(found)
        rows, spellings = cells[words].factorize()
        known, unknown = self._code(spellings)
        codes[words] = known[rows]
        return codes, unknown

    def categorical(self, codes: np.ndarray) -> pd.Categorical:
        """Return coded rows as this column's categories."""
        return pd.Categorical.from_codes(codes, pd.Index(self.values, dtype=object))

    def _code(self, spellings: pd.Index) -> tuple[np.ndarray, list[str]]:
        exact = {value: code for code, value in enumerate(self.values)}
        keys = Counter(map(key, self.values))
        loose = {key(value): code for value, code in exact.items() if keys[key(value)] == 1}
        codes, unknown = np.full(len(spellings), -1, np.int16), []
        for position, word in enumerate(map(tidy, spellings)):
            if word in exact or not self.is_missing(word):
                word = self.labels.get(key(word), word)
                codes[position] = exact.get(word, loose.get(key(word), -1))
                if codes[position] < 0:
                    unknown.append(word)
        return codes, unknown


def decimal_mark(name: str, answers: list[str], separator: str | None, usual: str | None) -> str:
    """Return a column's own decimal mark, or else the `usual` one; toss no coin."""
    if mark := evident_mark(answers) or (usual if separator else "."):
        return mark
    for cell in answers if separator != "," else ():
        if abs(number(cell, ".") - number(cell, ",")) > 0 and ("," in cell or separator == ";"):
            raise InputError(
                f"In column {name!r}, a number written like 1,250 or 1.250 could be 1.25 or 1250. "
                "Set decimal=point or decimal=comma."
            )
    return "."


def _bin_names(edges: np.ndarray) -> list[str]:
    """Name the bins by rounded edges, so that no name gives away a cell."""
    if not len(edges):
        return ["any number"]
    scale = np.diff(edges).min() if len(edges) > 1 else abs(edges[0]) / 10 or 1
    marks = [f"{edge:z.15g}" for edge in edges.round(1 - int(np.floor(np.log10(scale))))]
    inner = [f"{low} to <{high}" for low, high in zip(marks, marks[1:])]
    return [f"under {marks[0]}", *inner, f"{marks[-1]} or more"]
