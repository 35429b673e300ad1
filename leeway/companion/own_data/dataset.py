"""From a file to rows to learn from: categorical columns, and notes on what was done."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from leeway import datasets
from leeway.data.counts import count_column
from leeway.data.domain import binned
from leeway.data.measurements import FEW, is_measurement
from leeway.data.types import Weighting

from . import formats, layout
from .cells import evident_mark
from .columns import FileColumn, decimal_mark
from .formats import Sheet
from .options import Options, is_file, listed
from .roles import SET_ASIDE, UNITS, Roles, find_roles, read_design
from .words import InputError, blame, key, some, spelt, tidy

MAX_CLASSES, MAX_ANSWERS = 500, 10_000

_TICKS = re.compile(r"([12]\d|[1-9])(, ?([12]\d|[1-9]))*")  # ticked boxes, such as 2,5
_NOTES = {
    "merged": "Spellings of one answer were merged: {}. The option categories keeps them apart.",
    "missing": "Read as missing: {}. The option categories makes such a word an answer.",
    "words": "Words are values beside the bins: {}. If they mean no answer, set missing.",
    "left out": "Not learned from: {}. To use a column, list it in categorical or numeric.",
}


@dataclass
class Dataset:
    """A file's rows as categories, the class among them, and how every column was read."""

    sheet: Sheet
    options: Options
    roles: Roles
    columns: dict[str, FileColumn]
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    design: dict[str, np.ndarray] = field(default_factory=dict)  # by option: counts, strata, …
    target: str | None = None

    @property
    def X(self) -> pd.DataFrame:
        """Every column but the class."""
        return self.rows.drop(columns=self.target or [])

    @property
    def y(self) -> pd.Series:
        """The class, if there is a `target`."""
        return self.rows[self.target]

    @property
    def copies(self) -> np.ndarray:
        """The number of cases that each row stands for."""
        counts = self.design.get("counts")
        return np.ones(len(self.sheet.cells), int) if counts is None else counts.astype(int)

    @property
    def weighting(self) -> tuple[np.ndarray | None, Weighting]:
        """A classifier's `sample_weight`, and how it is to be read."""
        if "weights" in self.design:
            return self.design["weights"], "sampling"
        return self.design.get("counts"), "counts"

    @property
    def held_together(self) -> np.ndarray | None:
        """Each row's case or cluster, which cross-validation must not split."""
        return self.design.get("groups", self.design.get("clusters"))

    def require_class(self, purpose: str) -> str:
        """Return the class column, or say why there is none."""
        if self.target is None:
            reasons = [f"{c.name}: {c.left_out}" for c in self.columns.values() if c.left_out]
            raise InputError(
                f"{purpose} needs a class and a column to learn it from. The columns in use are "
                f"{some(self.rows)}, and left out are {some(reasons) or 'none'}. Name the class "
                "with target. To learn from text, give CorrectedClassifier a text model in Python."
            )
        return self.target


def is_bundled(data: str) -> bool:
    """Whether this names a bundled data set, and no file."""
    return data in datasets.NAMES and not is_file(data)


def open_sheet(data: str, options: Options, like: Sheet | None = None) -> Sheet:
    """Return the cases of a file or a bundled data set, under names that are tidy and unique."""
    if is_bundled(data):
        sheet = formats.from_frame(data, pd.concat(datasets.load(data), axis=1))
    else:
        sheet = formats.read(data, options, like)
    if sheet.headings is None:
        sheet.header_words = like.header_words if like else {key(str(options.target or ""))}
        with blame(sheet.source):
            layout.find_cases(sheet, options.header, bool(like and not like.headings))
    names: dict[str, None] = {}
    for position, heading in enumerate(sheet.headings or [""] * sheet.cells.shape[1], 1):
        name = tidy(heading) or f"column_{position}"
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    sheet.cells.columns = list(names)
    return sheet


def load(data: str, options: Options) -> Dataset:
    """Read every column of a file or a bundled data set."""
    sheet = open_sheet(data, options)
    roles = find_roles(sheet, options)
    read = Dataset(sheet, options, roles, _blank_columns(sheet, options, roles))
    read.design = read_design(sheet, read.columns, roles)
    codes = {name: _learn(read, name) for name, own in read.columns.items() if not own.left_out}
    used = [column for column in read.columns.values() if not column.left_out]
    read.rows = pd.DataFrame({own.name: own.categorical(codes[own.name]) for own in used})
    _note(sheet, {name: read.columns[name] for name in codes})
    if not used:
        raise InputError(f"{sheet.source} has no column to learn from. {' '.join(sheet.notes)}")
    read.target = _target(read)
    return read


def _blank_columns(sheet: Sheet, options: Options, roles: Roles) -> dict[str, FileColumn]:
    """Settle how each column writes numbers and missing cells, and any values declared for it."""
    missing = {"", *(key(spelt(word, ["yes", "no"])) for word in listed(options.missing))}
    columns = {}
    for name in sheet.cells:
        labels = sheet.labels.get(name, {})
        codes = {code for code, label in labels.items() if key(label) in missing}
        columns[name] = FileColumn(name, missing | codes, labels)
    answers = {name: column.answers(sheet.cells[name]) for name, column in columns.items()}
    words = {name for role in (*UNITS, "ignore", "categorical", "target") for name in roles[role]}
    if sheet.separator == ",":
        ticked = {name for name in columns if all(map(_TICKS.fullmatch, answers[name]))}
        words |= ticked - {*roles["numeric"]}
    marks = {evident_mark(answers[name]) for name in columns.keys() - words} - {None}
    sheet.decimal = marks.pop() if len(marks) == 1 else None
    for name, column in columns.items():
        given = {"point": ".", "comma": ","}.get(options.decimal or "", "." * (name in words))
        column.decimal = given or decimal_mark(name, answers[name], sheet.separator, sheet.decimal)
        column.look_for_numbers(answers[name])
    for typed, values in options.by_column("categories").items():
        column = columns[name := sheet.find(typed, "categories")]
        spellings = [spelt(value, [*map(tidy, answers[name])]) for value in listed(values)]
        column.values = list(dict.fromkeys(map(column.named, spellings)))
    return columns


def _learn(data: Dataset, name: str) -> np.ndarray:
    """Settle a column's values, and return each row's code, unless the column is to be left out."""
    column, cells = data.columns[name], data.sheet.cells[name]
    roles = {role for role, names in data.roles.items() if name in names}
    if column.values:
        codes, unknown = column.encode(cells)
        if unknown:
            raise InputError(f"categories: column {name!r} also holds {some(unknown)}.")
        return codes
    if "numeric" in roles or (column.numeric and not roles & {"categorical", "target"}):
        column.numeric, found = True, column.numbers(cells)
        if not roles and len(data.columns) > len(data.design) + 1 and _numbers_the_rows(found):
            column.left_out = "it only numbers the rows"
            return found
        tally = count_column(name, found)
        if "numeric" in roles and not tally.values:
            raise InputError(f"numeric: column {name!r} holds no numbers.")
        if "numeric" in roles or len(tally.values) > FEW or is_measurement(tally):
            edges = binned(name, tally, data.options.bins).edges
            return column.learn_bins(cells, found, np.asarray(edges))
    codes = column.learn_words(cells, MAX_ANSWERS if roles else FEW)
    if not (column.values or column.left_out):
        column.left_out = "empty"
    elif not (roles or column.numeric) and len(column.values) > max(
        data.copies @ (codes >= 0) / 2, 2
    ):
        column.left_out = "its words mostly occur once"
    return codes


def _numbers_the_rows(found: np.ndarray) -> bool:
    """Whether each row has a whole number of its own, with few gaps. Years have a later start."""
    starts = found.min() in (0, 1) or len(found) > 100
    if not (starts and 2 <= len(found) - 1 <= np.ptp(found) < 2 * len(found)):
        return False
    return not (found % 1).any() and np.bincount((found - found.min()).astype(int)).max() == 1


def _note(sheet: Sheet, columns: dict[str, FileColumn]) -> None:
    """Write one note of each kind, however many columns it concerns."""
    details = {n: {"left out": c.left_out} if c.left_out else c.notes for n, c in columns.items()}
    for kind, template in _NOTES.items():
        if cases := [f"{name!r} ({own[kind]})" for name, own in details.items() if kind in own]:
            more = f"; and {len(cases) - 8:,} more" if cases[8:] else ""
            sheet.notes.append(template.format("; ".join(cases[:8]) + more))


def _target(data: Dataset) -> str | None:
    """Return the class: the named column, or else the last if it holds categories."""
    name = next(iter(data.roles["target"]), data.rows.columns[-1])
    column, others = data.columns[name], data.rows.shape[1] > 1
    most = min(MAX_CLASSES, max(data.copies.sum() // 2, FEW))
    fits = name in data.rows and column.edges is None and 2 <= len(column.values) <= most
    if data.roles["target"] and not fits:
        raise InputError(
            f"target: here a class needs 2 to {most} values, and column {name!r} has "
            f"{len(column.values):,}. Name another, or set target=none."
        )
    last = [name for name, own in data.columns.items() if own.left_out not in SET_ASIDE][-1]
    chosen = data.roles["target"] or (data.options.target in (None, "") and name == last)
    return name if chosen and fits and others else None
