"""Users' own files: reading them, and the report of the `your_data` chapter.

`formats` and `delimited` make a file into cells, `layout` finds the cases among them, and `dataset`
makes those into categories. `specs` and `designs` read the noise, and `report` undoes it.
"""

import pandas as pd

from leeway import datasets
from leeway.companion import page

from . import dataset
from .options import Options
from .words import InputError, count

_ELSEWHERE = "Only your_data takes options other than target; for this chapter, mend the file."


def load_data(data: str, target: str | None = None) -> tuple[pd.DataFrame, pd.Series]:
    """Load a bundled data set or a file for an experiment, and say how a file was read.

    Parameters
    ----------
    data : str
        One of `leeway.datasets.NAMES`, or the path of a file.
    target : str, optional
        The class column, by name or by position from 1. By default the last column.

    Returns
    -------
    X : DataFrame
        Categorical columns, with numbers binned and identifiers left out.
    y : Series
        The categorical labels. Rows without one are left out.
    """
    if dataset.is_bundled(data) and not target:
        return datasets.load(data)
    try:
        read = dataset.load(data, Options(target))
    except InputError as error:
        raise InputError(f"{error} {_ELSEWHERE}") from None
    rows = read.rows.dropna(subset=read.require_class("An experiment")).reset_index(drop=True)
    summary = f"{read.sheet.source} gives {count(len(rows), 'row')}; the class is {read.target!r}."
    page.notes([summary, *read.sheet.notes, _ELSEWHERE] if read.sheet.notes else [summary])
    return rows.drop(columns=read.target), rows[read.target]
