"""The numbers in cells of text."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pandas as pd

from .words import key

#: What programs write for a missing cell. Case counts, since Na is sodium.
MARKER = re.compile(r"NA|na|[Nn]/[Aa]|<NA>|NaN|nan|NaT|NULL|null|\\N|\.[a-z]?|#[A-Z/0]{3,}[!?]?")
#: The keys of what stands for a missing cell among numbers.
NO_NUMBER = re.compile(r"na|n/a|n\.a|nan|null|<na>|[-+]?inf(inity)?|-+|\.[a-z]?|#[\w/]+[!?]?")

_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(([1-9]\d{{0,2}}([{group} ']\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


@lru_cache(maxsize=50_000)
def number(cell: str, decimal: str = ".") -> float:
    """Read a number, with or without grouped thousands, a currency or a per cent sign; or NaN."""
    bare = key(cell.replace("−", "-")).strip("$€£¥% ").replace("-$", "-")
    if not _NUMBERS[decimal].fullmatch(bare):
        return np.nan
    value = float(re.sub(rf"[^\d{decimal}e+-]", "", bare).replace(",", "."))
    return value if np.isfinite(value) else np.nan


def numbers(cells: pd.Series, decimal: str) -> np.ndarray:
    """Read a column as `number` would. Arrow takes the plain numbers, which is far faster."""
    text = cells.str.replace(".", "?").str.replace(",", ".") if decimal == "," else cells
    with suppress(ValueError):
        found = text.astype("float64[pyarrow]").to_numpy(float)
        return np.where(np.isfinite(found), found, np.nan)
    plain = text.str.fullmatch(r"-?\d{1,99}(\.\d+)?").to_numpy(bool)
    found = text.where(plain).astype("float64[pyarrow]").to_numpy(float, True, np.nan)
    rows, spellings = cells[~plain].factorize()
    found[~plain] = np.array([number(cell, decimal) for cell in spellings])[rows]
    return found


def evident_mark(answers: Collection[str]) -> str | None:
    """Return the decimal mark under which more of the answers are numbers, if there is one."""
    point, comma = (sum(np.isfinite(number(cell, mark)) for cell in answers) for mark in ".,")
    return None if point == comma else "." if point > comma else ","
