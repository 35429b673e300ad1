"""A joint distribution written out in full: the reference for the paper's equations.

It lists every outcome, and answers a question by adding outcomes up. That is hopeless for large
problems and hard to get wrong for small ones. It shares no code with the solvers that it checks.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from leeway.data.types import Table, Value

Names = str | Sequence[str]

_contract: Any = np.einsum  # NumPy's stubs lack the form that numbers the axes


@dataclass(frozen=True, eq=False)
class Joint:
    """Each variable's ``values``, and the ``chances`` of all outcomes, one axis per variable.

    Examples
    --------
    >>> world = Joint().add("answer", ["no", "yes"], [0.7, 0.3])
    >>> world = world.record("answer", [[0.75, 0.25], [0.25, 0.75]])
    >>> world.p("answer'").round(3).to_dict()
    {'no': 0.6, 'yes': 0.4}
    """

    values: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    chances: Table = field(default_factory=lambda: np.array(1.0))

    def add(
        self, name: str, values: Sequence[Value], table: ArrayLike, given: Names = ()
    ) -> "Joint":
        """Return this world with one more variable.

        ``table`` has an axis for each of ``given``, then one for ``values`` that sums to one.
        """
        if name in self.values:
            raise ValueError(f"There is already a variable called {name!r}.")
        table, parents = np.asarray(table, float), self._axes(given)
        shape = (*(self.chances.shape[axis] for axis in parents), len(values))
        if table.shape != shape or table.min() < 0 or not np.allclose(table.sum(axis=-1), 1):
            raise ValueError(
                f"The table of {name!r} needs shape {shape} and probabilities that sum to one "
                "along its last axis."
            )
        *old, new = range(len(self.values) + 1)
        chances = _contract(self.chances, old, table, [*parents, new], [*old, new])
        return Joint({**self.values, name: list(values)}, chances)

    def record(self, name: str, matrix: ArrayLike) -> "Joint":
        """Add ``name'``, a noisy copy of ``name`` made by ``matrix[observed, true]``."""
        return self.add(f"{name}'", self.values[name], np.transpose(matrix), given=name)

    def p(self, names: Names, given: Names = ()) -> pd.Series | pd.DataFrame:
        """Return P(names) as a Series, or P(names | given) as a frame whose rows sum to one."""
        table = self._table(given, names)
        if not given:
            return pd.Series(table[0], self._index(names), name="probability")
        frame = pd.DataFrame(table, self._index(given), self._index(names))
        return frame.div(frame.sum(axis=1), axis=0)

    def dependence(self, first: Names, second: Names, given: Names = ()) -> float:
        """Return the largest gap between P(a, b | c) and P(a | c) P(b | c); 0 is independence."""
        table = self._table(given, first, second)
        table = table[table.any(axis=(1, 2))]
        table = table / table.sum(axis=(1, 2), keepdims=True)
        product = table.sum(axis=2, keepdims=True) * table.sum(axis=1, keepdims=True)
        return float(np.abs(table - product).max())

    def data(self, features: Names, label: str) -> tuple[pd.DataFrame, pd.Series, Table]:
        """Return ``X, y, sample_weight`` with each outcome once, weighted by its probability.

        Without smoothing, they give the tables that infinitely many rows would.
        """
        names = [*_as_list(features), label]
        rows = self._index(names).to_frame(index=False)
        rows = rows.astype({name: pd.CategoricalDtype(list(self.values[name])) for name in names})
        return rows[names[:-1]], rows[label], self._table(names)

    def _axes(self, names: Names) -> list[int]:
        known = list(self.values)
        if unknown := [name for name in _as_list(names) if name not in known]:
            raise ValueError(f"Unknown variable {unknown[0]!r}. The variables are {known}.")
        return [known.index(name) for name in _as_list(names)]

    def _table(self, *groups: Names) -> Table:
        """Sum the other variables out, leaving one axis for each group of names."""
        axes = [self._axes(group) for group in groups]
        table = _contract(self.chances, range(self.chances.ndim), sum(axes, []))
        sizes = [int(np.prod([self.chances.shape[axis] for axis in group])) for group in axes]
        return table.reshape(sizes).copy()

    def _index(self, names: Names) -> pd.Index:
        names = _as_list(names)
        index = pd.MultiIndex.from_product([self.values[name] for name in names], names=names)
        return index if len(names) > 1 else index.get_level_values(0)


def _as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def clinic() -> Joint:
    """Return the book's running example: an invented clinic where naive Bayes holds exactly."""
    fever = [[0.7, 0.2, 0.1], [0.3, 0.5, 0.2], [0.1, 0.1, 0.8]]
    cough = [[0.8, 0.2], [0.3, 0.7], [0.4, 0.6]]
    return (
        Joint()
        .add("illness", ["allergy", "cold", "flu"], [0.6, 0.3, 0.1])
        .add("fever", ["none", "mild", "high"], fever, given="illness")
        .add("cough", ["no", "yes"], cough, given="illness")
    )
