"""Keeping a user's text as text, on a page and in a spreadsheet."""

import csv
import re
import string
from pathlib import Path

import pandas as pd

#: The start of a formula, unless all that follows the sign is a number.
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠](?![\d., ]*([eE][-+]?\d+)?%?\Z)")
_ROWS_AT_ONCE = 20_000


def text(value: object) -> str:
    """Escape a user's text, so that Markdown, HTML and MathJax all leave it as it is."""
    plain = " ".join(str(value).split())
    escaped = re.sub(f"[{re.escape(string.punctuation)}]", lambda m: f"&#{ord(m[0])};", plain)
    # MathJax reads the finished page, where it finds no delimiter that stands in its own element.
    return re.sub("&#(36|92);", r"<span>\g<0></span>", escaped)


def write_csv(
    frame: pd.DataFrame, path: Path, digits: int | None = None, encoding: str = "utf-8"
) -> None:
    """Write a table without its index, so that a spreadsheet runs none of its text as a formula.

    Such text gets an apostrophe before it, but a number such as "-3" does not. Floats keep
    `digits` significant digits, or all. Missing cells are left empty, and names may repeat.
    """
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(_cells(pd.Series(frame.columns), digits))
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            block = frame.iloc[start : start + _ROWS_AT_ONCE]
            writer.writerows(zip(*(_cells(column, digits) for _, column in block.items())))


def _cells(column: pd.Series, digits: int | None) -> list[object]:
    """Return a column's cells as they are to be written."""
    cells = column.astype(object).to_numpy(na_value="").tolist()
    if digits and pd.api.types.is_float_dtype(column):
        return [cell if cell == "" else f"{cell:.{digits}g}" for cell in cells]
    if pd.api.types.is_numeric_dtype(column):
        return cells
    cells = list(map(str, cells))
    formulas = set(filter(_FORMULA.match, set(cells)))
    return [f"'{cell}" if cell in formulas else cell for cell in cells] if formulas else cells
