"""The columns that options name, and those that say how the rows were counted or sampled."""

import math

import numpy as np
import pandas as pd

from .cells import numbers
from .columns import FileColumn
from .formats import Sheet, check_limits
from .layout import TOTALS
from .options import Options, listed
from .words import InputError, blame, key, match

Roles = dict[str, list[str]]
"""The columns that each option names."""

UNITS = ("strata", "clusters", "groups")
SET_ASIDE = ("ignore", "counts", "weights", *UNITS)


def find_roles(sheet: Sheet, options: Options) -> Roles:
    """Look up every column that an option names."""
    typed = {role: listed(getattr(options, role)) for role in ("ignore", "categorical", "numeric")}
    typed["feature_noise"] = list(options.by_column("feature_noise").keys() - {None, "*"})
    for role in ("target", "counts", "weights", *UNITS):
        name = getattr(options, role) or ""
        unset = key(str(name)) in ("", "none") and not match(name, list(sheet.cells))
        typed[role] = [] if unset else [name]
    return {role: [sheet.find(name, role) for name in names] for role, names in typed.items()}


def read_design(
    sheet: Sheet, columns: dict[str, FileColumn], roles: Roles
) -> dict[str, np.ndarray]:
    """Return each row's count, weight, stratum and so on, and set their columns aside."""
    design = {}
    for role, name in [(option, name) for option in SET_ASIDE for name in roles[option]]:
        if role == "ignore" or name not in roles["target"]:
            columns[name].left_out = role
        if role != "ignore":
            design[role] = read_amounts(role, columns[name], sheet.cells[name])
    if "counts" not in design:
        _refuse_counts(sheet, columns, roles)
        return design
    for name in (name for name, column in columns.items() if not column.left_out):
        if any(TOTALS.fullmatch(key(cell)) for cell in columns[name].answers(sheet.cells[name])):
            raise InputError(
                f"counts: the totals in {name!r} would count cases twice. Delete them."
            )
    if "weights" in design:  # a classifier takes one or the other, so each case gets a row
        with blame(sheet.source):
            check_limits(cells=design["counts"].sum() * len(columns))
        each = np.arange(len(sheet.cells)).repeat(design.pop("counts").astype(int))
        sheet.cells, design = sheet.cells.take(each), {r: own[each] for r, own in design.items()}
    return design


def read_amounts(role: str, column: FileColumn, cells: pd.Series) -> np.ndarray:
    if role in UNITS:
        rows, spellings = cells.factorize()
        found = pd.factorize(np.array([key(word) for word in spellings], object))[0][rows]
        wrong, needs = np.array([column.is_missing(word) for word in spellings])[rows], "a value"
    elif role == "weights":
        found, needs = column.numbers(cells), "a number, 0 or more,"
        wrong = ~(found >= 0) | ~found.any()
    else:  # a missing code such as 99 may be a count
        found, needs = numbers(cells, column.decimal), "a whole number, 0 or more,"
        wrong = ~(found >= 0) | (found % 1 > 0) | ~found.any()
    if wrong.any():
        line = cells.index[wrong.argmax()]
        raise InputError(f"{role}: {column.name!r} needs {needs} in every row; see line {line}.")
    return found


def _refuse_counts(sheet: Sheet, columns: dict[str, FileColumn], roles: Roles) -> None:
    """Refuse lines that list each combination once, beside a column of whole numbers."""
    cells = sheet.cells.drop(columns=roles["ignore"])
    if len(cells) > 100_000 or cells.shape[1] > 30:
        return
    sizes = cells.nunique()
    told = {*roles["target"], *roles["numeric"], *roles["categorical"], *roles["feature_noise"]}
    for name in (
        name for name in cells.columns[::-1] if columns[name].numeric and name not in told
    ):
        found, others = numbers(cells[name], columns[name].decimal), sizes.drop(name)
        factors = list(others.index[others < len(cells)])  # without row numbers and percentages
        if not factors and len(cells) <= 20:  # one question, with a line for each answer
            factors = [one for one in others.index if not columns[one].numeric or len(others) == 1]
        # Were the lines cases, some would be alike: they fill half the table, or could by chance.
        crowded = max(2 * len(cells), len(cells) ** 2 / 10) >= math.prod(others[factors].tolist())
        counts = (np.nan_to_num(found) % 1 == 0).all() and 3 < np.nanmax(found) != len(cells)
        if factors and crowded and counts and not cells[factors].duplicated().any():
            raise InputError(
                f"{sheet.source} looks like a table of counts. If {name!r} says how many cases "
                f"each line stands for, set counts={name}; if not, set numeric={name}. "
                "A cross-table must first be written with one line for each combination."
            )
