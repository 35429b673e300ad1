"""Wrong labels in a user's file: how many there are if nobody knows, and which rows to check."""

import warnings
from typing import Literal

import numpy as np
import pandas as pd

from leeway import CorrectedClassifier, LeewayClassifier, noise
from leeway.data.measurements import FEW
from leeway.noise import NoiseModel

from .dataset import Dataset
from .words import InputError, blame

MOST_ROWS = 10_000
"""The rows on which the default blend of models is fitted. With more, naive Bayes ranks them."""

AUDIT_SHARE = 0.25
"""An estimated matrix is trusted as far as an audit of this share of its rows would be."""


class Review:
    """The labelled rows, most doubtful first, and the `model` that was fitted to find them."""

    def __init__(self, data: Dataset, given: NoiseModel | Literal["estimate"], seed: int) -> None:
        self.data, self.seed = data, seed
        every = np.flatnonzero(data.y.notna())
        if data.held_together is None and data.sheet.cells.index.is_unique:  # no line repeats
            _refuse_repeated_cases(data)
        some = np.sort(np.random.default_rng(seed).permutation(every)[:MOST_ROWS])
        self.cases = data.copies[some].sum()
        ranking = self.model = self._fit(some, None, given)
        if len(every) > MOST_ROWS:
            known = noise.Matrix(self.model.noise_limit_) if given == "estimate" else given
            ranking = self._fit(every, LeewayClassifier(), known)
        self.suspects = ranking.suspects()

    def _fit(
        self, rows: np.ndarray, estimator: LeewayClassifier | None, given: NoiseModel | str
    ) -> CorrectedClassifier:
        data, (weights, reading) = self.data, self.data.weighting
        model = CorrectedClassifier(estimator, given, random_state=self.seed, weights=reading)  # type: ignore[arg-type]
        others = (None if own is None else own[rows] for own in (weights, data.held_together))
        with blame("label_noise"), warnings.catch_warnings(action="ignore"):  # the report warns
            return model.fit(data.X.iloc[rows], data.y.iloc[rows], *others)

    def as_noise(self) -> NoiseModel:
        """Return the estimate as an audit, so that its error widens intervals."""
        shares = self.model.label_noise_ * self.model.class_prior_
        pairs = (shares * AUDIT_SHARE * self.cases).round().clip(np.eye(len(shares))).stack()
        return noise.Audited(*pairs.reset_index().to_numpy().T)

    def table(self) -> pd.DataFrame:
        """Return the suspects with their lines, and then the file's own cells."""
        cells = self.data.sheet.cells.iloc[self.suspects.index].rename_axis("line")
        return pd.concat([self.suspects.set_axis(cells.index), cells], axis=1)


def _refuse_repeated_cases(data: Dataset) -> None:
    """Refuse a column whose many values each come with one label: they would vouch for it."""
    for name, column in data.columns.items():
        if (column.left_out or column.edges is not None) and name not in data.roles["numeric"]:
            units, values = data.sheet.cells[name].factorize()
            fractions = column.numeric and values.str.contains("[.,]").any()
            repeats = FEW < len(values) < 0.75 * len(units) and not fractions
            if repeats and data.y.cat.codes.groupby(units).nunique().max() == 1:
                raise InputError(
                    f"Rows with the same {name!r} always have the same label. If they are one "
                    f"case, set groups={name}; if it is a measurement, set numeric={name}."
                )
