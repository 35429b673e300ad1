"""Which rows of a sheet are cases, and which are titles, headers, totals or footers.

One test serves for all: a case is like the other rows, and the rest are not.
"""

import re
from collections import Counter
from collections.abc import Collection
from itertools import takewhile

import numpy as np
import pandas as pd

from .cells import NO_NUMBER, number
from .formats import Sheet
from .words import InputError, key, tidy

MARGIN = 30
"""The most rows above the first case, or below the last."""

TOTALS = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt):?")
_BLANKS = " \t\xa0\x1a\ufeff"


class Margins:
    """The first and last rows of a grid that hold something, by their place in it."""

    def __init__(self, grid: pd.DataFrame, headings: Collection[str]) -> None:
        reach = max(10_000 // grid.shape[1], MARGIN)
        places = sorted({*range(len(grid))[:reach], *range(len(grid))[-reach:]})
        keys = (
            [key(cell) for cell in row] for row in grid.iloc[places].fillna("").to_numpy(object)
        )
        self.rows = {place: row for place, row in zip(places, keys) if any(row)}
        if not self.rows:
            raise InputError("it has no cases. If its first row is one, set header=false.")
        filled = np.array(list(self.rows.values()), object).astype(bool)
        needed = filled.mean(axis=0) >= 0.5
        needed[0] &= needed.sum() == 1  # pandas and R give the first column no name
        fills = filled[:, needed].sum(axis=1)
        self.full = [place for place, n in zip(self.rows, fills) if n >= 0.8 * fills.max()]
        self.columns = [Counter(cells) for cells in zip(*map(self.rows.get, self.full))]
        self.headings = headings

    def looks(self, place: int) -> Counter[str]:
        """Count a row's cells by `_look`. Joined files repeat a header, but data repeat more."""
        row = self.rows[place]
        copies = [self.rows[other] for other in self.full].count(row)
        if len(row) == 1 or copies > len(self.full) / 10:
            copies = min(copies, 1)
        return Counter(self._look(*pair, copies) for pair in zip(row, self.columns) if pair[0])

    def _look(self, cell: str, column: Counter[str], copies: int) -> str:
        """A cell is "known", a "number" among numbers, a "new" answer, or a "word" out of place."""
        others = [other for other in column if other not in ("", cell)]
        rows = sum(column[other] for other in others)
        if cell == "?" or NO_NUMBER.fullmatch(cell):
            return "word" if cell == "-" and column[cell] <= copies else "missing"  # - is a unit
        if column[cell] > copies:
            return "known"
        if cell in self.headings or TOTALS.fullmatch(cell) or cell.endswith("?"):
            return "word"
        sizes = [size for size in map(_size, others) if size >= 0]
        if not sizes or len(sizes) < len(others) / 2:
            return "new" if rows >= 4 * len(others) > 0 else "unclear"
        if np.isnan(_size(cell)):
            return "word"
        return "new" if rows > 10 and _size(cell) > 2 * max(sizes) else "number"

    def balance(self, place: int) -> tuple[int, int]:
        """Count a row's cells that look like data, and those that do not."""
        looks = self.looks(place)
        return looks["known"] + looks["number"], looks["new"] + looks["word"]


def find_cases(sheet: Sheet, header: bool | None, like_headless: bool = False) -> None:
    """Leave only the cases in a sheet, and take its headings if it has any."""
    _find_start(sheet, header, like_headless)
    _drop_footers(sheet)
    cells, headings = sheet.cells, sheet.headings or [""] * sheet.cells.shape[1]
    used = [bool(tidy(h)) or (c != "").any() for h, (_, c) in zip(headings, cells.items())]
    if sum(used) > 1:  # in a single column, a blank line is a case without an answer
        _leave_out(sheet, _rows_like(cells, [""] * len(used)), "empty rows")
    present = sheet.cells.loc[:, used].notna()
    if (odd := present != (present.mean() > 0.5)).any(axis=None):
        raise InputError(_ragged(odd.any(axis=1).idxmax()))
    sheet.cells = sheet.cells.loc[:, used].fillna("")
    sheet.headings = sheet.headings and [h for h, keep in zip(headings, used) if keep]


def _find_start(sheet: Sheet, header: bool | None, like_headless: bool) -> None:
    """Drop the titles above the names, and the units or questions below them."""
    grid, margins = sheet.cells, Margins(sheet.cells, sheet.header_words)

    def is_odd(place: int) -> bool:
        usual, strange = margins.balance(place)
        return strange >= max(usual, 1)

    # Notes may be as wide as the table. The names open the last block of rows that are no cases.
    odd = list(takewhile(is_odd, margins.full[:MARGIN]))
    later = [place for place in odd[1:] if place - 1 not in odd and not margins.balance(place)[0]]
    start = (later or margins.full[:1])[-1]
    if not odd and sum(map(bool, margins.rows.get(start - 1, ()))) > 1 and is_odd(start - 1):
        odd = [start := start - 1]  # names, some of which are blank
    if header is None:
        usual, strange = margins.balance(start)
        numbered = len(grid.columns) > 2 and margins.rows[start] == list(map(str, grid.columns))
        header = bool(odd) or numbered or not (usual or like_headless)  # pandas numbers its columns
        if not header and usual < 5 * strange:
            where = f"line {grid.index[start]}"
            raise InputError(f"{where} could hold names or data. Set header=true or header=false.")
    named = str(header).lower() in ("true", "yes")  # plain papermill passes text
    if not named:  # then only a single cell can be a title
        start = next((p for p, row in margins.rows.items() if sum(map(bool, row)) > 1), start)
    if start:
        sheet.notes.append(f"The table in {sheet.source} starts on line {grid.index[start]}.")
    sheet.cells = grid.iloc[start + named :]
    if named:
        if (grid.iloc[start].isna() & (sheet.cells.head(MARGIN) != "").mean().gt(0.5)).any():
            raise InputError(_ragged(grid.index[start]))
        sheet.headings = grid.iloc[start].fillna("").tolist()
        _drop_extra_headers(sheet, sheet.headings)


def _drop_extra_headers(sheet: Sheet, headings: list[str]) -> None:
    margins, tops = Margins(sheet.cells, sheet.header_words), [headings]
    for place in list(margins.rows)[:3]:
        looks = margins.looks(place)
        if looks["known"] or looks["number"] or not (looks["word"] or looks["new"] > 1):
            break
        tops.append(sheet.cells.iloc[place].fillna("").tolist())
    sheet.header_words = {key(cell) for row in tops for cell in row if np.isnan(_size(cell))}
    lines = {line for row in tops for line in _rows_like(sheet.cells, row)}
    _leave_out(sheet, lines, "units, question texts or repeated names")


def _drop_footers(sheet: Sheet) -> None:
    grid, margins = sheet.cells, Margins(sheet.cells, ())
    end = len(grid)
    for place in list(margins.rows)[:0:-1][:MARGIN] if len(margins.columns) > 1 else ():
        looks = margins.looks(place)
        strange = looks["new"] + looks["word"]
        if looks["known"] or looks["number"] > strange:
            break
        if strange or (place not in margins.full and grid.iloc[place].count() == 1):
            end = place
    _leave_out(sheet, grid.index[end:], "totals or a footer")


def _leave_out(sheet: Sheet, lines: Collection[int], what: str) -> None:
    if len(lines):
        sheet.cells = sheet.cells.drop(list(lines))
        where = "line" if len(lines) == 1 else f"{len(lines):,} rows, from line"
        sheet.notes.append(f"Left out of {sheet.source}: {what} ({where} {min(lines)}).")


def _rows_like(grid: pd.DataFrame, row: list[str]) -> pd.Index:
    """Return the lines whose cells are those of `row`."""
    for position, cell in enumerate(row):
        alike = grid.iloc[:, position].fillna("").str.strip(_BLANKS) == cell.strip(_BLANKS)
        if not alike.any():
            return grid.index[:0]
        grid = grid[alike.to_numpy(bool)]
    return grid.index


def _ragged(line: int) -> str:
    return (
        f"line {line} has more or fewer cells than the table. Mend it, or name the right "
        f"separator. In the training file, skip_lines={line} leaves the line out."
    )


def _size(cell: str) -> float:
    """Return the size of a number under either decimal mark, or NaN for a word."""
    return float(abs(np.fmin(number(cell.lstrip("<> ")), number(cell.lstrip("<> "), ","))))
