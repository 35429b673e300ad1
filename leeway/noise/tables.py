"""Noise given as a table: a matrix (Eqs. 5 and 20), or the counts of an audit."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from leeway.channel import Channel, check_dense
from leeway.data.columns import read_columns, read_counts
from leeway.data.counts import Column
from leeway.data.rows import read_column
from leeway.data.types import ColumnLike, Table, Value, Values
from leeway.data.values import in_order
from leeway.errors import LeewayWarning, listing, warn
from leeway.noise.models import NoiseModel, blame, listed, match, place

EXACT = 1e-6
"""Sums this close to one need no excuse."""

MOST_ROUNDING = 0.05
"""However many rounded entries a column has, it may miss one by no more than this."""


class Tabulated(NoiseModel):
    """A model given as a square table, in the order of the values or labelled with them."""

    def __init__(self, m: ArrayLike | pd.DataFrame) -> None:
        self._values: tuple[Value, ...] = ()
        if isinstance(m, pd.DataFrame):
            if m.index.has_duplicates or set(m.index) != set(m.columns):
                raise ValueError(
                    "A labelled matrix needs each value once as a row and once as a column, but "
                    f"the rows are {listing(m.index)} and the columns {listing(m.columns)}."
                )
            self._values, m = tuple(m.index.tolist()), m.reindex(columns=m.index)
        table = np.array(m, dtype=float)
        if table.ndim != 2 or table.shape[0] != table.shape[1] or not table.size:
            raise ValueError(f"A noise matrix must be square, but has shape {table.shape}.")
        check_dense(len(table))
        if not (np.isfinite(table).all() and (table >= 0).all()):
            raise ValueError("A noise matrix holds probabilities: none negative or missing.")
        self._table = table

    @property
    def values(self) -> Sequence[Value]:
        return self._values

    @property
    def needs_order(self) -> bool:
        """Whether the table means something else in another order of the values."""
        on_diagonal = np.eye(len(self._table), dtype=bool)
        parts = self._table[on_diagonal], self._table[~on_diagonal]
        return not self._values and not all(np.allclose(part, part[:1]) for part in parts)

    def matrix(self, values: Values, column: Hashable = None) -> Table:
        values = listed(values)
        if not self._values and len(values) != len(self._table):
            raise ValueError(
                f"the matrix has size {len(self._table)} by {len(self._table)}, but there are "
                f"{len(values)} values: {listing(values)}. If the data do not show every "
                "value, declare the categories, or give the matrix as a labelled DataFrame."
            )
        order = match(self._values, values) if self._values else range(len(values))
        return self._table[np.ix_(order, order)]

    def _require_sums(self, axis: int, meaning: str) -> None:
        """Rescale each line to sum to one, if rounding explains why it does not."""
        own, other = ("column", "row") if axis == 0 else ("row", "column")
        gap, other_gap = (np.abs(self._table.sum(axis=a) - 1).max() for a in (axis, 1 - axis))
        rounding = _rounding(self._table)
        if gap > rounding or other_gap <= EXACT < gap:
            hint = f" Its {other}s sum to one instead: swap its rows and columns, as m.T does."
            raise ValueError(
                f"{type(self).__name__} takes m[observed, true] = {meaning}, so each {own} must "
                f"sum to one, but the sums are {listing(self._table.sum(axis).round(6).tolist())}."
                f"{hint if other_gap <= rounding else ''}"
            )
        self._table /= self._table.sum(axis=axis, keepdims=True)

    def _key(self) -> Hashable:
        return type(self), self._values, self._table.tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tabulated) and (self is other or self._key() == other._key())

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        size = len(self._table)
        return f"{type(self).__name__}({listing(self._values) or f'{size} by {size}'})"


def _rounding(table: Table) -> float:
    """How far from one a sum may lie, given how many decimals (two at least) are written."""
    for decimals in range(2, 7):
        if np.abs(table - table.round(decimals)).max() < 1e-12:
            return min(len(table) * 0.5 * 10.0**-decimals, MOST_ROUNDING) + EXACT
    return EXACT


class Matrix(Tabulated):
    """Any noise matrix (Eq. 5).

    Parameters
    ----------
    m : DataFrame or array of shape (n_values, n_values)
        ``m[observed, true]``, each column summing to one, up to rounding. A DataFrame is matched
        by name, in any letter case. An array is for rising numbers, or values in ``categories``.

    Examples
    --------
    Three smokers in ten are recorded as not smoking:

    >>> import pandas as pd
    >>> from leeway import noise
    >>> m = pd.DataFrame([[0.9, 0.3], [0.1, 0.7]], index=["no", "yes"], columns=["no", "yes"])
    >>> noise.Matrix(m).matrix(["yes", "no"]).round(2).tolist()
    [[0.7, 0.1], [0.3, 0.9]]
    """

    def __init__(self, m: ArrayLike | pd.DataFrame) -> None:
        super().__init__(m)
        self._require_sums(0, "P(observed | true)")


class Compatibility(Tabulated):
    """The paper's P(true class | observed class) of Eq. 20, for labels only.

    It depends on the class prior, so it is not a description of how labels get flipped; for that,
    use `Matrix`.

    Parameters
    ----------
    m : DataFrame or array of shape (n_classes, n_classes)
        As for `Matrix`, but each *row* sums to one.

    Examples
    --------
    Of the rows labelled 0, one in ten belongs to class 1; of those labelled 1, three in ten to 0:

    >>> from leeway import LeewayClassifier, noise
    >>> model = LeewayClassifier(label_noise=noise.Compatibility([[0.9, 0.1], [0.3, 0.7]]))
    >>> model.fit([["a"], ["b"]], [0, 1]).class_prior_.round(2).tolist()
    [0.6, 0.4]
    """

    def __init__(self, m: ArrayLike | pd.DataFrame) -> None:
        super().__init__(m)
        self._require_sums(1, "P(true | observed)")

    def channel(self, values: Values, column: Hashable = None) -> Channel:
        raise ValueError(
            f"Noise on {place(column)}: a Compatibility matrix is P(true | observed), which only "
            "label_noise accepts. This needs P(observed | true), such as a Matrix."
        )


class Audited(Tabulated):
    """A matrix estimated from cases for which both the recorded and the true value are known.

    The audit's own sampling error widens the intervals. Cases must be chosen at random, or by
    their true value; choosing them by their recorded value biases the matrix.

    Use it for an audit made *elsewhere*. If some of a study's own rows were checked, pass their
    values as ``true`` to `leeway.survey.prevalence` or `leeway.survey.association`. That uses
    what they show of each group, and does not assume that all groups have the same error rates.

    Parameters
    ----------
    observed, true : array-like of shape (n_cases,)
        The pairs. One with a missing half is left out.
    counts : array-like of shape (n_cases,), optional
        How many times each pair occurred.

    Examples
    --------
    A test found 103 of 122 who were ill, and cleared 399 of 401 who were not:

    >>> from leeway import noise
    >>> audit = noise.Audited([1, 0, 0, 1], true=[1, 1, 0, 0], counts=[103, 19, 399, 2])
    >>> audit.matrix([0, 1]).diagonal().round(3).tolist()
    [0.995, 0.844]
    """

    _sources: frozenset[int] = frozenset()

    def __init__(
        self, observed: ColumnLike, true: ColumnLike, counts: ColumnLike | None = None
    ) -> None:
        cells = read_columns(observed=observed, true=true, counts=counts)
        recorded, checked = (Column.of(name, cells[name]) for name in ("observed", "true"))
        answered = recorded.coded.present()
        paired = np.flatnonzero(answered & checked.coded.present())
        if not len(paired):
            raise ValueError("The audit holds no complete (observed, true) pair.")
        pair = [Column.of(name, cells[name][paired]) for name in ("observed", "true")]
        values = in_order({*pair[0].held(), *pair[1].held()})
        check_dense(len(values))
        table = np.zeros((len(values), len(values)))
        times = 1 if counts is None else read_counts(cells["counts"])[paired]
        np.add.at(table, (pair[0].codes(values), pair[1].codes(values)), times)
        super().__init__(pd.DataFrame(table, values, values))
        if absent := [v for v, n in zip(values, table.sum(axis=0), strict=True) if not n]:
            raise ValueError(
                f"No audited case is truly {listing(absent)}, so nothing says how that value gets "
                "recorded. Audit more cases, or merge it with another value."
            )
        if (unchecked := answered.sum() - len(paired)) > len(paired):
            warn(
                f"The audit leaves out {unchecked:,} rows that have no true value. If these are a "
                "study's own rows, some of them checked, use survey.prevalence(true=) or "
                "survey.association(true_exposure=): an audit gives all groups the same error "
                "rates, which can distort a comparison. Otherwise, pass the checked rows alone.",
                LeewayWarning,
            )
        # Rows can be recognized later if they were picked out of a longer column.
        plain = pd.RangeIndex(len(answered))
        if unchecked or (isinstance(observed, pd.Series) and not observed.index.equals(plain)):
            self._sources = frozenset(_fingerprints(observed)[paired].tolist())

    def is_from(self, column: ColumnLike) -> bool:
        """Whether the audited cases are evidently some of this column's own rows.

        :meta private:
        """
        return bool(self._sources) and bool(np.isin([*self._sources], _fingerprints(column)).all())

    def matrix(self, values: Values, column: Hashable = None) -> Table:
        return self.channel(values, column).matrix

    def channel(self, values: Values, column: Hashable = None) -> Channel:
        with blame(column):
            audit = super().matrix(values)
        return Channel.dense(audit / audit.sum(axis=0), audit)


def _fingerprints(column: ColumnLike) -> np.ndarray:
    """Hash each cell together with its label, or else its position."""
    cells = column if isinstance(column, pd.Series) else pd.Series(read_column(column, "observed"))
    return pd.util.hash_pandas_object(cells).to_numpy()
