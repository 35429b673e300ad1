"""From cells to categories: what each column is, and how its cells are read."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from leeway.data.domain import domain_of
from leeway.data.values import in_order

from .cells import MARKER, NO_NUMBER, Cells, number
from .words import InputError, key, some, tidy

MAX_ANSWERS = 10_000
FEW = 20  # more values than this, and a column that is named like an identifier is one

_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|[ug]uid|identifier|phone|account|ssn)$|^id[\W_]"
    r"|(^|first|last|full|sur|user|given|family)[\W_]?name$|^unnamed: 0$"
    r"|^(respondent|participant|patient|student|person|employee|customer)([\W_]?name)?$)"
    r"|[a-z]I[dD]$"
)
_CODE = re.compile(r"(?i)(^|[\W_])(\w*code|district|region|county|province|zip)($|[\W_](id|no)$)")
_DATE = re.compile(r"\d{1,4}[-/. ](\d\d?|[A-Za-z]{3})[-/. ]\d{1,4}([ T].*)?")
_EMAIL = re.compile(r"\S+@\S+\.\w+")
_GENOTYPE = re.compile(r"(([a-z])/?\2 ?)+")
_SHORT_WORDS = {"y", "n", "no", "t", "f", "m", "ok", "ja", "si", "sí"}


@dataclass
class Column:
    """A column's values. A binned one has `edges`, and its bins come first among the values."""

    name: str
    missing: Collection[str]  # the keys of missing cells
    decimal: str = "."
    settled: str | None = None  # the decimal mark, unless it was only assumed
    values: list[str] = field(default_factory=list)
    edges: np.ndarray | None = None
    numeric: bool = False  # whether its answers are numbers, be they codes or measurements
    left_out: str = ""  # the reason, if it is
    notes: dict[str, str] = field(default_factory=dict)  # a detail for each kind of note

    def is_missing(self, cell: str) -> bool:
        """Whether a cell is empty, or holds the user's or a program's word for that."""
        no_number = self.numeric and NO_NUMBER.fullmatch(key(cell))
        return bool(key(cell) in self.missing or MARKER.fullmatch(tidy(cell)) or no_number)

    def numbers(self, cells: Cells) -> np.ndarray:
        """Return each row's number, or NaN. A missing code such as -99 is no number."""
        numbers = cells.numbers(self.decimal)
        codes = [number(word, self.decimal) for word in self.missing if word]
        return np.where(np.isin(numbers, codes), np.nan, numbers)

    def encode(self, cells: Cells) -> tuple[pd.Categorical, list[str]]:
        """Return the cells as categories, and the spellings that are none of the values."""
        if self.edges is None:
            codes, unknown = self._code_words(cells)
        else:
            numbers = self.numbers(cells)
            codes, gaps = np.searchsorted(self.edges, numbers, "right"), np.isnan(numbers)
            codes[gaps], unknown = self._code_words(Cells(cells.text[gaps]))
        return pd.Categorical.from_codes(codes, pd.Index(self.values, dtype=object)), unknown

    def _code_words(self, cells: Cells) -> tuple[np.ndarray, list[str]]:
        rows, spellings = cells.spellings
        exact = {value: code for code, value in enumerate(self.values)}
        keys = Counter(map(key, self.values))
        loose = {key(value): code for value, code in exact.items() if keys[key(value)] == 1}
        codes, unknown = np.full(len(spellings), -1, np.int16), []
        for position, word in enumerate(map(tidy, spellings)):
            if word in exact or not self.is_missing(word):
                codes[position] = exact.get(word, loose.get(key(word), -1))
                if codes[position] < 0:
                    unknown.append(word)
        return codes[rows], unknown

    def take_words(self, cells: Cells) -> None:
        """Take every answer for a value, under its commonest spelling."""
        rows, spellings = cells.spellings
        groups: dict[str, Counter[str]] = defaultdict(Counter)
        for word, times in zip(spellings, np.bincount(rows)):
            if not self.is_missing(word):
                groups[key(word)][tidy(word)] += times
            elif key(word) not in self.missing:
                self.notes["missing"] = some([tidy(word)])
            if len(groups) > MAX_ANSWERS:
                raise InputError(
                    f"Column {self.name!r} has more than {MAX_ANSWERS:,} distinct values, which is "
                    "the limit. Group them, or leave it out with ignore."
                )
        self.values += in_order(word for group in groups.values() for word in self._merge(group))

    def _merge(self, spellings: Counter[str]) -> list[str]:
        """Return the values behind spellings that share a key: one, unless their case matters."""
        best, *others = sorted(spellings, key=lambda word: (-spellings[word], len(word), word))
        cased = [word for word in others if word.casefold() == best.casefold()]
        if cased and _GENOTYPE.fullmatch(key(best)):
            self.notes["apart"] = some([best, *cased])
            return [best, *others]
        short = len(best) <= 2 and key(best) not in _SHORT_WORDS
        if cased and short and spellings[cased[0]] > spellings[best] / 10:
            raise InputError(
                f"In column {self.name!r}, {best!r} and {cased[0]!r} could be one value or two. "
                f"List the values, as in categories={{{self.name}: [{best}, {cased[0]}, …]}}; a "
                "spelling that is not listed joins the one that is."
            )
        if others:
            self.notes.setdefault("merged", f"{some(others, 3)} read as {some([best])}")
        return [best]

    def take_bins(self, cells: Cells, edges: np.ndarray) -> None:
        """Cut numbers at these edges. A word among them stays a value of its own."""
        self.edges, self.values = edges, _bin_names(edges)
        self.take_words(Cells(cells.text[np.isnan(cells.numbers(self.decimal))]))
        if words := self.values[len(edges) + 1 :]:
            self.notes["words"] = some(words, 3)

    def answers(self, cells: Cells) -> list[str]:
        """Return some of the spellings that are not missing."""
        return [cell for cell in list(cells.sample)[:500] if not self.is_missing(cell)]

    def look_for_numbers(self, cells: Cells) -> None:
        """Tell numbers from words, and from codes with leading zeros."""
        answers = self.answers(cells)
        numbers = {cell for cell in answers if not np.isnan(number(cell, self.decimal))}
        words = [key(cell) for cell in answers if cell not in numbers]
        words = [word for word in words if not NO_NUMBER.fullmatch(word)]
        padded = any(re.match(r"\s*0\d", cell) for cell in numbers)
        self.numeric = len(numbers) > 2 * len(set(words)) and not padded

    def why_left_out(self, cells: Cells, times: float) -> str:
        """Say why a column is not to be learned from, if so. A row stands for `times` cases."""
        answers, sample = self.answers(cells), cells.sample
        if not answers:
            return "" if any(not self.is_missing(c) for c in cells.spellings[1]) else "empty"
        known = sample.total() - sum(n for c, n in sample.most_common(9) if self.is_missing(c))
        varied = len(answers) > 2 and len(sample) > known * times / 2
        coded = _CODE.search(self.name)
        named = _IDENTIFIER.search(self.name) and not coded and (varied or len(answers) > FEW)
        unnamed = self.name == "column_1" and self.numeric  # as R and pandas number their rows
        if named or key(self.name) == "id" or (unnamed and _counts_rows(self.numbers(cells))):
            return "identifier"
        if self.numeric and not coded:
            return "identifier" if varied and _is_serial(self.numbers(cells)) else ""
        if len(answers) > FEW and all(_DATE.fullmatch(tidy(cell)) for cell in answers[:FEW]):
            return "dates"
        unique = len(answers) > FEW or len(answers) == known >= 5
        emails = any(_EMAIL.fullmatch(tidy(cell)) for cell in answers[:FEW])
        return "identifier or free text" if (varied and unique) or emails else ""

    def infer(self, cells: Cells, labels: pd.Categorical | None, bins: int, numeric: bool) -> None:
        """Take the cells for measurements or categories, as they look, unless told `numeric`."""
        if numeric and np.isnan(self.numbers(cells)).all():
            raise InputError(f"numeric: column {self.name!r} holds no numbers.")
        self.numeric |= numeric
        answers = self.answers(cells)
        scale = len(answers) < 3 or all(len(cell) == 1 for cell in answers)  # plainly codes
        doubtful = self.numeric and not scale and not _CODE.search(self.name)
        if numeric or doubtful:
            numbers = self.numbers(cells)
            domain = domain_of(self.name, numbers, labels, bins, numeric or None)
            if len(domain.values) > FEW:  # too many to be taken for codes
                domain = domain_of(self.name, numbers, labels, bins, measurement=True)
            if domain.edges is not None:
                if not numeric and not np.nansum(numbers[:1000] % 1):
                    self.notes["binned"] = "whole numbers"
                return self.take_bins(cells, domain.edges)
        self.take_words(cells)


def _counts_rows(numbers: np.ndarray) -> bool:
    return len(numbers) > 1 and numbers[0] <= 1 and bool((np.diff(numbers) == 1).all())


def _is_serial(numbers: np.ndarray) -> bool:
    """Recognise whole numbers that count the rows, or that are long and much alike."""
    known = numbers[np.isfinite(numbers)]
    if len(known) <= 10 or (known[:1000] % 1).any():
        return False
    low, span = known.min(), np.ptp(known)
    long = (low >= 1e9 and span < 9 * low) or (low >= 1e6 and span < low / 10)
    rising = len(known) > FEW and span < 20 * len(known) and (np.diff(known) >= 0).all()
    filled = span < 1.5 * len(known)
    return bool(long or rising or filled) and len(np.unique(known)) > 0.98 * len(known)


def _bin_names(edges: np.ndarray) -> list[str]:
    if not len(edges):
        return ["any number"]
    for digits in range(7, 18):
        marks = [f"{edge:.{digits}g}" for edge in edges]
        if len(set(marks)) == len(marks):
            break
    inner = [f"{low} to <{high}" for low, high in zip(marks, marks[1:])]
    return [f"under {marks[0]}", *inner, f"{marks[-1]} or more"]
