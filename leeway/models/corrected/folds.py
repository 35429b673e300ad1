"""Picking rows from any table, and cutting them into folds."""

from collections.abc import Iterable, Sized
from numbers import Integral
from typing import TypeAlias, cast

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import BaseCrossValidator, GroupKFold, PredefinedSplit, check_cv

from leeway.data.folds import deal
from leeway.data.types import Codes, ColumnLike, Table, TableLike

Splits: TypeAlias = list[tuple[Codes, Codes]]
Splitter: TypeAlias = int | BaseCrossValidator | Iterable[tuple[Codes, Codes]]


def indexable(X: TableLike) -> tuple[TableLike, int]:
    """Return ``X`` in a form whose rows `take` can pick, and the number of those rows."""
    if sparse.issparse(X):
        matrix = cast(sparse.sparray, X).tocsr()
        return matrix, matrix.shape[0]
    if hasattr(X, "compute") or isinstance(nw.from_native(X, pass_through=True), nw.LazyFrame):
        raise TypeError("CorrectedClassifier needs its rows in memory. Compute or collect X first.")
    if isinstance(X, list | tuple):
        return list(X), len(X)
    known = nw.from_native(X, pass_through=True, allow_series=True) is not X
    table = X if known else np.asarray(X)
    return table, len(cast(Sized, table))


def take(X: TableLike, rows: Codes) -> TableLike:
    """Pick rows, and keep the type that the user's estimator expects."""
    if isinstance(X, list):
        return [X[row] for row in rows]
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    if sparse.issparse(X) or isinstance(X, np.ndarray):
        return cast(np.ndarray, X)[rows]
    return nw.from_native(cast(pd.DataFrame, X), allow_series=True)[rows].to_native()


def split(
    cv: Splitter, X: TableLike, y: Codes, copies: Codes, groups: ColumnLike | None, seed: int
) -> tuple[Codes, Table, Splits]:
    """Cut the rows into pieces, and hold out each once. In ``y``, -1 marks a row without a label.

    Return each piece's row, its share of that row, and the (train, test) pieces of each fold.
    A row of several ``copies`` is shared among the folds. Were it held out whole, a table of
    counts would leave only the other labels of its pattern to predict it.
    """
    if isinstance(cv, Integral) and cv < 2:
        raise ValueError(f"cv must be at least 2, got {cv!r}.")
    if isinstance(cv, Integral) and groups is None:
        dealt = deal(y, copies, int(cv), seed)
        origin, fold = np.nonzero(dealt.T)
        splits = list(PredefinedSplit(fold).split())
        return origin, dealt[fold, origin] / copies[origin], splits
    splitter = GroupKFold(cv) if isinstance(cv, Integral) else check_cv(cv)
    splits = list(splitter.split(X, y, groups))
    tested = np.sort(np.concatenate([test for _, test in splits]))
    if not np.array_equal(tested, np.arange(len(y))) or any(np.isin(*s).any() for s in splits):
        raise ValueError("cv must hold out every row exactly once, as KFold does.")
    if not all((y[train] >= 0).any() for train, _ in splits):
        raise ValueError("cv leaves a fold no labelled row to learn from. Shuffle the rows.")
    return np.arange(len(y)), np.ones(len(y)), splits
