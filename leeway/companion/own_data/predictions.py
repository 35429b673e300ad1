"""Classifying a second file, which is read as the training file was."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from leeway.companion.page import write_csv

from .columns import decimal_mark
from .dataset import Dataset, open_sheet
from .formats import Sheet
from .report import Report
from .words import InputError, count, key, match, some


class Predictions:
    """A file's `sheet`, its `rows` as the model reads them, and the columns `added` to them."""

    def __init__(self, report: Report, file: str) -> None:
        data = self.data = report.data
        data.require_class("predict")
        sheet = self.sheet = open_sheet(file, replace(data.options, skip_lines=()), data.sheet)
        columns = {name: self._encode(name, own) for name, own in _pair(data, sheet).items()}
        self.rows = pd.DataFrame(columns, sheet.cells.index)
        X = self.rows[list(data.X)]
        if blank := int(X.isna().all(axis=1).sum()):
            sheet.notes.append(
                f"The class prior alone decides {count(blank, 'row')} with no answers."
            )
        shares = report.model.set_params(test_noise=report.declared.test).predict_proba(X)
        first, *others = _new_names(sheet, list(report.model.classes_))
        self.added = pd.DataFrame(shares, X.index, others)
        self.added.insert(0, first, report.model.classes_[np.argmax(shares.round(12), axis=1)])

    def _encode(self, name: str, there: str) -> pd.Categorical:
        """Code cells under the training file's decimal mark, unless they plainly have the other."""
        sheet, column = self.sheet, self.data.columns[name]
        column = replace(column, labels=column.labels or sheet.labels.get(there, {}))
        if column.edges is not None and not self.data.options.decimal:
            answers = column.answers(sheet.cells[there])
            column.decimal = decimal_mark(name, answers, sheet.separator, self.data.sheet.decimal)
        codes, unknown = column.encode(sheet.cells[there])
        if unknown:  # so many, or matched by position, they may be from a column not to be shown
            few = sheet.headings and len(unknown) <= 3
            found = some(unknown) if few else count(len(unknown), "value")
            sheet.notes.append(f"Not seen in training, and so missing: {found} in {name!r}.")
        return column.categorical(codes)

    def agreement(self) -> pd.Series:
        """Return, for each row that has a label of its own, whether that was predicted."""
        labels = self.rows.reindex(columns=[self.data.target]).iloc[:, 0].astype(object)
        return (labels == self.added.iloc[:, 0])[labels.notna()]

    def write(self, path: Path) -> None:
        """Write the input's rows and columns, the prediction and a probability for each class."""
        cells = self.sheet.cells.set_axis(self.sheet.headings or self.sheet.cells.columns, axis=1)
        encoding = "utf-8" if self.sheet.encoding == "utf-8" else "utf-8-sig"  # for Excel
        write_csv(pd.concat([cells, self.added], axis=1), path, digits=8, encoding=encoding)


def _pair(data: Dataset, sheet: Sheet) -> dict[str, str]:
    """Return the sheet's name for each feature, and for the class if it is there."""
    among = dict.fromkeys(sheet.cells)
    if data.sheet.headings or sheet.headings:
        found = {name: there for name in data.rows if (there := match(name, among))}
    else:
        order = [
            name for name in data.columns if name != data.target or len(among) == len(data.columns)
        ]
        found = dict(zip(order, among)) if len(order) == len(among) else {}
    if absent := [name for name in data.X if name not in found]:
        raise InputError(
            f"predict: {sheet.source} lacks the column {some(absent)}. Columns pair by name, or "
            "by position if neither file has a header. Add it, or list it in ignore."
        )
    return {name: there for name, there in found.items() if name in data.rows}


def _new_names(sheet: Sheet, classes: list[str]) -> list[str]:
    """Name the new columns, so that none takes the name of one that is there."""
    taken, copy = set(map(key, sheet.cells)), 1
    names = plain = ["prediction", *(f"probability_{name}" for name in classes)]
    while taken & set(map(key, names)):
        copy += 1
        names = [f"{name}_{copy}" for name in plain]
    return names
