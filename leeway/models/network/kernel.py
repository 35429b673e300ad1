"""Kernel ridge regression on the recorded labels, by Nyström's approximation.

Each value of a column is a point, and a noisy or missing cell counts by its expected distance. The
Gaussian kernel is a product over the columns, so any number of them can interact. The fit is linear
in the labels, so Eq. 5 undoes their noise, and leave-one-out scores have a closed form.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from leeway.channel import Channel, normalize
from leeway.data.types import Codes, Mask, Table, Value
from leeway.models.network.records import CLASS, Records, likelihoods

PILOT_ROUNDS, PILOT_LANDMARKS, PILOT_ROWS = 2, 100, 1_500  # small fits that find which axes matter
LEAST_RELEVANCE = 0.02  # of an axis, as a share of the mean
MEAN_SQUARED_DISTANCE = 1.5  # between two rows, which sets the kernel's bandwidth
MIN_ORDERED = 5  # with fewer values, a column's order is ignored
COSINES = (1, 0.5, 0.25)  # the amplitudes of the axes that put values near their neighbours
OWN_AXIS = 0.5  # the length of the axis that keeps each such value apart
RIDGE_PENALTIES = np.logspace(-2.5, 3, 12)  # leave-one-out error chooses among them
JITTER = 1e-5  # keeps identical landmarks apart, and variances above zero

ByColumn = dict[int, Table]


def coordinates(values: list[Value]) -> Table:
    """Give each value an axis, and the column a few smooth ones in case its order matters.

    That is the order of the numbers, if all the values read as numbers, or else as they stand.
    """
    size = len(values)
    if size < MIN_ORDERED:
        return np.eye(size)
    numbers = pd.to_numeric(pd.Series(map(str, values)), errors="coerce")
    ranks = np.arange(size) if numbers.isna().any() else numbers.rank().to_numpy() - 1
    angles = np.pi * (ranks[:, None] + 0.5) / size * np.arange(1, len(COSINES) + 1)
    return np.hstack([OWN_AXIS * np.eye(size), COSINES * np.cos(angles)])


class KernelRegression:
    """The fit to some ``records``, given columns' `coordinates` and their P(true value).

    ``landmarks`` number the rows that the others are compared with. The copies in ``fold`` have no
    say in the axes' ``scale``, so their ``left_out`` scores are a fair test.
    """

    def __init__(
        self, records: Records, axes: ByColumn, shares: ByColumn, fold: Codes, landmarks: Codes
    ) -> None:
        self.axes, self.shares, others = axes, shares, records.copies - fold
        pilot = records.keep(others * (np.cumsum(others > 0) <= PILOT_ROWS))
        means, squares = self._moments(pilot.codes, pilot.channels)
        shares_of_rows = normalize(pilot.weights)
        variances = shares_of_rows @ squares - (shares_of_rows @ means) ** 2 + JITTER
        self.scale = MEAN_SQUARED_DISTANCE / (2 * variances.sum()) * np.ones_like(variances)
        for _ in range(PILOT_ROUNDS):
            kernel = self._fit(pilot, np.arange(PILOT_LANDMARKS), pilot.copies > 0)
            terms = kernel * self.slopes.T[pilot.codes[CLASS]]
            gradients = self.scale * (terms @ self.landmarks - terms.sum(axis=1)[:, None] * means)
            relevance = np.sqrt(shares_of_rows @ gradients**2) + JITTER
            relevance += LEAST_RELEVANCE * relevance.mean()
            self.scale = MEAN_SQUARED_DISTANCE / (2 * relevance @ variances) * relevance
        self._fit(records, landmarks, fold > 0)

    def __call__(self, codes: Codes, channels: Sequence[Channel]) -> Table:
        """Return how far each recorded class's chance is above its share, (n_rows, n_classes)."""
        return self._kernel(*self._moments(codes, channels)) @ self.slopes + self.intercept

    def _moments(self, codes: Codes, channels: Sequence[Channel]) -> tuple[Table, Table]:
        """Return the rows' expected coordinates, and expected squares; both (n_rows, n_axes)."""
        means, squares = [], []
        for j, axes in self.axes.items():
            posterior = normalize(likelihoods(channels[j]) * self.shares[j])
            means.append((posterior @ axes).take(codes[j], axis=0))
            squares.append((posterior @ axes**2).take(codes[j], axis=0))
        return np.hstack(means), np.hstack(squares)

    def _kernel(self, means: Table, squares: Table) -> Table:
        """Return exp(-expected squared distance), shaped (n_rows, n_landmarks)."""
        exponents = means @ (2 * self.scale * self.landmarks).T
        exponents -= (squares @ self.scale)[:, None]
        exponents -= self.landmarks**2 @ self.scale
        return np.exp(exponents, out=exponents)

    def _fit(self, records: Records, landmarks: Codes, tested: Mask) -> Table:
        """Fit all rows, with the penalty that suits those ``tested``; return their kernel."""
        weights, labels = records.weights[:, None], records.codes[CLASS]
        means, squares = self._moments(records.codes, records.channels)
        self.landmarks = means[np.unique(landmarks % len(means))]
        kernel, targets = self._kernel(means, squares), np.eye(records.levels[CLASS])[labels]
        centre = normalize(records.weights) @ kernel
        targets -= normalize(records.weights) @ targets

        # In this basis, both the squared error and the penalty are diagonal.
        design = (kernel - centre) * np.sqrt(weights)
        norm = self._kernel(self.landmarks, self.landmarks**2) + JITTER * np.eye(len(centre))
        spectrum, basis = eigh(design.T @ design, norm)
        projected = basis.T @ (design.T @ (np.sqrt(weights) * targets))
        features, wanted = (kernel[tested] - centre) @ basis, targets[tested]
        shrinkages = 1 / (spectrum.clip(0) + RIDGE_PENALTIES[:, None])
        leverages = records.unit[tested] * (1 / weights.sum() + shrinkages @ features.T**2)

        def residuals(penalty: int) -> Table:
            """The tested rows' errors, each with one of its copies left out."""
            fitted = features @ (shrinkages[penalty, :, None] * projected)
            return (wanted - fitted) / (1 - leverages[penalty, :, None]).clip(JITTER)

        errors = [(weights[tested] * residuals(k) ** 2).sum() for k in range(len(shrinkages))]
        best = int(np.round(errors, 6).argmin())  # the same on every processor
        self.slopes = basis @ (shrinkages[best, :, None] * projected)
        self.left_out = wanted - residuals(best)
        self.intercept = -centre @ self.slopes
        return kernel
