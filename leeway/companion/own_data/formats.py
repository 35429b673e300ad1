"""The kinds of file, each opened by one library call, and the limits on their size."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyreadstat
from python_calamine import SheetVisibleEnum

from leeway.datasets import NAMES

from . import delimited
from .options import Options, is_file, listed
from .words import InputError, blame, key, match, some, tidy

LIMITS = {"bytes": 1_000_000_000, "cells": 100_000_000, "columns": 5_000}
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_LABELLED = {".dta": pyreadstat.read_dta, ".sav": pyreadstat.read_sav, ".zsav": pyreadstat.read_sav}
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


@dataclass
class Sheet:
    """A file's cells as text, indexed by their lines. Those that a short row lacks are null."""

    source: str
    cells: pd.DataFrame
    headings: list[str] | None = None  # the names as written, once they are known
    labels: dict[str, dict[str, str]] = field(default_factory=dict)  # by column, then by code
    separator: str | None = None  # None in a format that stores numbers as numbers
    encoding: str = "utf-8"
    decimal: str | None = None  # the mark, if its columns show just one
    header_words: set[str] = field(default_factory=set)  # in the names and the rows below them
    notes: list[str] = field(default_factory=list)

    def find(self, name: object, option: str) -> str:
        """Return the column that `option` means, by name in any spelling or by position."""
        names = list(self.cells)
        if found := match(name, names):
            return found
        if str(name).isdecimal() and 1 <= int(str(name)) <= len(names):
            return names[int(str(name)) - 1]
        hint = "" if self.headings else " If its first row holds the names, set header=true."
        raise InputError(
            f"{option}: {self.source} has no column {str(name)!r}, only {some(names, 30)}.{hint}"
        )


def check_limits(**sizes: int) -> None:
    """Refuse too many bytes, cells or columns."""
    for unit, size in sizes.items():
        if size > LIMITS[unit]:
            raise InputError(f"it has over {LIMITS[unit]:,} {unit}, the limit. Use a part of it.")


def read(file: str, options: Options, like: Sheet | None = None) -> Sheet:
    """Return every row of a file. What a text file leaves in doubt is as in the sheet `like`."""
    if not is_file(file):
        raise InputError(f"There is no file {file!r}. The bundled data sets are {some(NAMES)}.")
    path = Path(file).expanduser()
    suffix, skip = path.suffix.lower(), set(map(int, listed(options.skip_lines)))
    with blame(f"{path.name} cannot be read", Exception):  # each library has errors of its own
        check_limits(bytes=path.stat().st_size)
        if suffix == ".parquet":
            return from_frame(path.name, pd.read_parquet(path, dtype_backend="pyarrow"))
        if suffix in _LABELLED:
            frame, about = _LABELLED[suffix](path, encoding=options.encoding)
            sheet = from_frame(path.name, frame)
            sheet.labels = {name: _names(own) for name, own in about.variable_value_labels.items()}
            return sheet
        if suffix in WORKBOOKS:
            sheet = Sheet(path.name, _as_text(_worksheet(path, options.sheet)))
        else:
            sheet = _text_file(path, options, skip, like)
    sheet.cells = sheet.cells.drop(skip, errors="ignore") if skip else sheet.cells
    return sheet


def from_frame(source: str, frame: pd.DataFrame) -> Sheet:
    """Return the sheet of a table that has names, and nothing but cases."""
    frame = frame.reset_index(drop=frame.index.names == [None])
    return Sheet(source, _as_text(frame), [str(name) for name in frame])


def _text_file(path: Path, options: Options, skip: set[int], like: Sheet | None) -> Sheet:
    openers = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _only_member}
    with openers.get(path.suffix.lower(), open)(path, "rb") as file:  # type: ignore[operator]
        raw = file.read(LIMITS["bytes"] + 1)
    check_limits(bytes=len(raw))
    encoding = options.encoding or delimited.find_encoding(raw, like.encoding if like else "utf-8")
    with blame("set encoding", UnicodeError):
        raw = raw if raw.isascii() and encoding == "utf-8" else raw.decode(encoding).encode()
    if skip:  # before they are split, since they may hold a stray quotation mark
        raw = b"".join(b"\n" if i in skip else x for i, x in enumerate(raw.splitlines(True), 1))
    if not (head := raw[: delimited.HEAD].decode(errors="ignore").lstrip()):
        raise InputError("it is empty.")
    separator, quote = _SEPARATORS.get(options.separator or "", options.separator), '"'
    if like and match(head.splitlines()[0].strip('"'), list(like.cells)):
        separator = like.separator  # it has one column, so nothing to tell by
    if not separator:
        separator, quote = delimited.find_dialect(head)
    if separator == " ":  # several spaces may stand for one
        raw = re.sub(rb'(?m)("[^"]*")|(?:^|(?<= )) +', rb"\1", raw)
    grids = delimited.split(raw, separator, quote)
    width = max(grid.shape[1] for grid in grids)
    check_limits(columns=width, cells=width * sum(map(len, grids)))
    grid = pd.concat(grids).sort_index()
    grid.index = delimited.lines_of(grid, raw, quote)
    sheet = Sheet(path.name, grid, separator=separator, encoding=encoding)
    if not options.encoding and "utf" not in encoding:
        sheet.notes.append(
            f"{path.name} was read as {encoding}. If letters look wrong, set encoding."
        )
    return sheet


def _only_member(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        files = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(files) != 1:
            raise InputError(f"it holds {len(files)} files, so unpack the one to read.")
        return archive.open(files[0])


def _worksheet(path: Path, name: str | None) -> pd.DataFrame:
    """Return a workbook's only visible sheet, or the named one. A merged cell fills its rows."""
    with pd.ExcelFile(path, "calamine") as file:
        grids = pd.read_excel(file, None, header=None, dtype=str, na_filter=False)
        visible = [
            s.name for s in file.book.sheets_metadata if s.visible == SheetVisibleEnum.Visible
        ]
        used = [title for title in visible if not grids[title].empty] or visible
        if not (title := match(name or "", grids) or (used[0] if len(used) == 1 else None)):
            raise InputError(f"it has the sheets {some(used, 30)}. Name one with sheet=NAME.")
        if path.suffix.lower() != ".ods":
            merged = file.book.get_sheet_by_name(title, load_merged_cells=True).merged_cell_ranges
        elif re.search(b'rows-spanned="(?!1")', zipfile.Path(path, "content.xml").read_bytes()):
            raise InputError("its merged cells cannot be read. Save it as .xlsx.")
        else:
            merged = []
    for (top, left), (bottom, _) in merged:
        if top < len(grids[title]) and left in grids[title]:
            grids[title].loc[top:bottom, left] = grids[title].loc[top, left]
    return grids[title]


def _names(labels: dict) -> dict[str, str]:
    """Return the labels that can name a code: those that are words, and belong to no other."""
    uses = Counter(map(key, labels.values()))
    named = {code: label for code, label in labels.items() if re.search(r"[^\W\d]", label)}
    return {key(str(code)): tidy(label) for code, label in named.items() if uses[key(label)] == 1}


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Write typed cells as text, in rows that count from 1."""
    check_limits(columns=frame.shape[1], cells=frame.size)
    columns = []
    for _, column in frame.items():
        try:
            text = pa.array(column).cast(pa.string())
        except pa.ArrowException:  # lists, or cells of several types
            text = pa.array(column.astype(object).map(str, na_action="ignore"), pa.string())
        columns.append(pd.arrays.ArrowExtensionArray(text.fill_null("")))
    return pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(1, len(frame) + 1))
