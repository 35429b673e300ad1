"""Making and reading tables of uncertain cells."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from leeway.data.domain import declared_values
from leeway.data.rows import read_rows
from leeway.data.types import Categories, Seed, Table, TableLike, Value
from leeway.noise.declared import ColumnNoise, channel_on, noisy_domain, per_column


def likelihoods(
    X: TableLike, noise: ColumnNoise = 0, categories: Categories = None
) -> pd.DataFrame:
    """Turn recorded cells into likelihoods, P(what was recorded | each true value).

    Without noise the cells are one-hot. To learn from batches recorded at different noise levels,
    convert each batch and join them with `pandas.concat`.

    Parameters
    ----------
    X : DataFrame or array of shape (n_rows, n_columns)
    noise : noise model, float or mapping
        As ``feature_noise`` in `leeway.LeewayClassifier`.
    categories : mapping or list, optional
        Each column's values, where this batch may not show them all.

    Examples
    --------
    >>> import pandas as pd
    >>> from leeway.uncertain import likelihoods
    >>> likelihoods(pd.DataFrame({"smokes": ["no", "yes"]}), 0.2)["smokes"].round(1)
    value   no  yes
    0      0.8  0.2
    1      0.2  0.8
    """
    rows = read_rows(X)
    names, index = rows.header.names, X.index if isinstance(X, pd.DataFrame) else None
    declared, models = declared_values(categories, names), per_column(noise, names, "noise")
    parts = {}
    for name, recorded, model in zip(names, rows.arrays, models, strict=True):
        domain = noisy_domain(name, recorded, model, declared.get(name))
        matrix = channel_on(model, domain).matrix
        cells = np.vstack([matrix, np.full(len(matrix), np.nan)])[domain.positions(recorded)]
        parts[name] = pd.DataFrame(cells, index, domain.values)
    return pd.concat(parts, axis=1, names=["column", "value"])


def columns_of(X: object) -> dict[Hashable, list[Value]]:
    """Return each column's values, refusing a table that cannot hold cells."""
    if not isinstance(X, pd.DataFrame) or X.columns.nlevels != 2:
        raise ValueError(
            "X must be a DataFrame with two levels of columns, (column, value). "
            "leeway.uncertain.likelihoods makes one from an ordinary table."
        )
    if X.empty or X.columns.has_duplicates:
        raise ValueError("X is empty." if X.empty else "X repeats a (column, value) pair.")
    columns: dict[Hashable, list[Value]] = {}
    for name, value in X.columns.tolist():
        columns.setdefault(name, []).append(value)
    return columns


def cells_of(X: pd.DataFrame, name: Hashable, values: list[Value]) -> Table:
    """Return one column's cells, shaped (n_rows, n_values)."""
    positions = [X.columns.get_loc((name, value)) for value in values]
    cells = X.iloc[:, positions].to_numpy(float, na_value=np.nan)
    if (np.isnan(cells).sum(axis=1) % len(values)).any():
        raise ValueError(
            f"Column {name!r} has a cell that is only partly missing. If it joins batches, "
            "give each the same categories."
        )
    if (cells < 0).any() or np.isinf(cells).any():
        raise ValueError(f"Column {name!r} holds a negative or infinite number.")
    return cells


@dataclass(frozen=True)
class UnaryEncoding:
    """A private report with one bit per value.

    Parameters
    ----------
    p, q : float
        The chance that the true value's bit is set, and that any other is: 0 < q <= p < 1.

    Examples
    --------
    >>> from leeway.uncertain import UnaryEncoding
    >>> scheme = UnaryEncoding(p=0.75, q=0.25)
    >>> bits = scheme.simulate([["a"], ["b"], ["c"]], random_state=0)
    >>> bits.shape, round(scheme.epsilon(), 2)
    ((3, 3), 2.2)
    """

    p: float
    q: float

    def __post_init__(self) -> None:
        if not 0 < self.q <= self.p < 1:
            raise ValueError(f"Unary encoding needs 0 < q <= p < 1, got {self!r}.")

    @classmethod
    def rappor(cls, epsilon: float) -> Self:
        """Basic one-time RAPPOR, which flips every bit with the same probability.

        Parameters
        ----------
        epsilon : float
            The privacy budget of one report.

        Examples
        --------
        >>> from leeway.uncertain import UnaryEncoding
        >>> round(UnaryEncoding.rappor(2).q, 2)
        0.27
        """
        q = 1 / (1 + math.exp(epsilon / 2))
        return cls(1 - q, q)

    @classmethod
    def optimized(cls, epsilon: float) -> Self:
        """Optimized unary encoding (OUE), which spends the budget on the unset bits.

        Parameters
        ----------
        epsilon : float
            The privacy budget of one report.

        Examples
        --------
        >>> from leeway.uncertain import UnaryEncoding
        >>> round(UnaryEncoding.optimized(2).q, 2)
        0.12
        """
        return cls(0.5, 1 / (1 + math.exp(epsilon)))

    def epsilon(self) -> float:
        """Return the local differential privacy of one report.

        Examples
        --------
        >>> from leeway.uncertain import UnaryEncoding
        >>> round(UnaryEncoding.optimized(1.5).epsilon(), 2)
        1.5
        """
        return math.log(self.p * (1 - self.q) / (self.q * (1 - self.p)))

    def simulate(
        self, X: TableLike, random_state: Seed = None, categories: Categories = None
    ) -> pd.DataFrame:
        """Draw reports for clean rows. Like `leeway.noise.corrupt`, this is not for production.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
        random_state : int or numpy.random.Generator, optional
        categories : mapping or list, optional
            Each column's values, where the rows may not show them all.

        Examples
        --------
        >>> from leeway.uncertain import UnaryEncoding
        >>> UnaryEncoding.rappor(20).simulate([["a"], ["b"]], random_state=0).to_numpy().tolist()
        [[1.0, 0.0], [0.0, 1.0]]
        """
        truth = likelihoods(X, 0, categories)
        chance = np.random.default_rng(random_state).random(truth.shape)
        return (truth * (self.p - self.q) + self.q > chance).astype(float).where(truth.notna())

    def likelihoods(self, bits: pd.DataFrame) -> pd.DataFrame:
        """Turn reports into likelihoods: a set bit makes its value exp(epsilon) times likelier.

        Parameters
        ----------
        bits : DataFrame
            Zeros and ones under two levels of columns, (column, value), as `simulate` gives.

        Examples
        --------
        >>> import pandas as pd
        >>> from leeway.uncertain import UnaryEncoding
        >>> bits = pd.DataFrame({("pet", "cat"): [1], ("pet", "dog"): [0]})
        >>> UnaryEncoding(0.75, 0.25).likelihoods(bits).round(1).to_numpy().tolist()
        [[9.0, 1.0]]
        """
        numbers = bits.astype(float)
        if not (numbers.isin([0, 1]) | numbers.isna()).all(axis=None):
            raise ValueError("A unary-encoded report holds only 0 and 1.")
        return 1 + numbers * math.expm1(self.epsilon())
