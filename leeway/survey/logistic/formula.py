"""A formula's columns, for any true values of its noisy covariates."""

import re
from collections.abc import Collection, Mapping
from itertools import product
from math import prod

import numpy as np
import pandas as pd

from leeway.data.codes import as_numbers
from leeway.data.counts import Column
from leeway.data.types import Cells, Table, Value
from leeway.data.values import are_numbers
from leeway.errors import listing

MAX_NUMBERS = 100_000_000
"""Rows times terms, times the square of the noisy covariates' combinations."""

# A name is quoted, or else a word that is not a function or a keyword argument.
_NAME = re.compile(r"""`([^`]+)`|Q\(["'](.+?)["']\)|([\w.]++)(?!\s*(?:\(|=[^=]))""")


def split(formula: str, names: Collection[Value]) -> tuple[str, str, list[str]]:
    """Return the outcome's column, the right side, and the columns that it uses."""
    left, tilde, right = formula.partition("~")
    outcome, words = left.strip().strip("`"), ["".join(name) for name in _NAME.findall(right)]
    if not tilde or outcome not in names or outcome in words or "." in words:
        raise ValueError(
            'A formula is the outcome\'s column, "~" and each term by name, as in "ill ~ smokes + '
            f'age". Got {formula!r}, and the columns are {listing(names, 30)}.'
        )
    return outcome, right, [word for word in dict.fromkeys(words) if word in names]


class Terms:
    """The right side of a formula, whose categories and scalings are learnt from some ``cells``.

    ``noisy`` gives the true values that each noisy covariate may have.
    """

    def __init__(
        self, right: str, cells: Mapping[str, Cells], noisy: Mapping[str, list[Value]], size: int
    ) -> None:
        from formulaic import ModelSpec

        self._noisy, self._categories = noisy, {}
        for name, own in cells.items():
            if name in noisy or own.dtype.kind not in "fiub":
                tally = Column.of(name, own).tally()
                values = noisy.get(name) or tally.used().values
                if tally.declared or not are_numbers(values):
                    self._categories[name] = values
        every = {name: np.resize(np.array(values, object), size) for name, values in noisy.items()}
        self._spec = ModelSpec.from_spec(right, output="numpy", na_action="ignore")
        self._spec = self._evaluate({**cells, **every}, size).model_spec
        self.names = list(self._spec.column_names)

    def __call__(self, cells: Mapping[str, Cells], size: int) -> Table:
        """Return the columns, shaped (n_terms, n_rows)."""
        return np.array(np.asarray(self._evaluate(cells, size), float).T, order="C")

    def for_each_truth(self, cells: Mapping[str, Cells], size: int) -> list[Table]:
        """Return the columns under every combination of the noisy covariates' values."""
        if prod(map(len, self._noisy.values())) ** 2 * size * len(self.names) > MAX_NUMBERS:
            raise ValueError(
                "The noisy covariates have too many combinations of values for so many rows and "
                "terms. Merge values, or tally equal rows and pass counts=."
            )
        designs = []
        for truth in product(*self._noisy.values()):
            filled = {name: pd.Categorical([v]).repeat(size) for name, v in zip(self._noisy, truth)}
            designs.append(self({**cells, **filled}, size))
        if wild := [n for n, *rows in zip(self.names, *designs) if not np.isfinite(rows).all()]:
            raise ValueError(f"The term {listing(wild)} is not a finite number in every row.")
        return designs

    def _evaluate(self, cells: Mapping[str, Cells], size: int) -> pd.DataFrame:
        from formulaic.errors import FormulaicError

        columns = {name: self._read(name, own) for name, own in cells.items()}
        try:
            return self._spec.get_model_matrix(pd.DataFrame(columns, range(size)))
        except FormulaicError as error:
            raise ValueError(f"The formula cannot be used: {error}") from None

    def _read(self, name: str, cells: Cells) -> Cells:
        if (values := self._categories.get(name)) is None:
            return as_numbers(cells, name)
        column = Column.of(name, cells)
        if unseen := set(column.held()) - set(values):
            raise ValueError(f"{name} holds {listing(unseen)}, which the fit never saw.")
        # Any value will do for a missing cell, since no such row is fitted or predicted.
        return pd.Categorical.from_codes(column.codes(values).clip(0), values)
