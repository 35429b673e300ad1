"""Sparse tables, such as a text's words: every column says whether something is present.

All the columns are counted at once, in time and memory that grow with the entries stored.
"""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from leeway.data.counts import Counts, check_size, count_labels
from leeway.data.domain import Domain
from leeway.data.rows import Header, check_shape, read_labels, read_weights
from leeway.data.tally import Tally
from leeway.data.types import ColumnLike, Table
from leeway.errors import LeewayWarning, warn

PRESENCE = Domain("of a sparse X", [0, 1], listed=True)
"""The domain that all such columns share."""


def read_presence(X: object, training: Header | None = None) -> sparse.csr_array:
    """Return a table as a sparse matrix of zeros and ones."""
    if training is not None and not training.sparse:
        raise ValueError("X is sparse, but this model was trained on a dense X. Pass X.toarray().")
    matrix = sparse.csr_array(X)
    check_shape(matrix.shape)
    if training is not None and matrix.shape[1] != len(training.names):
        raise ValueError(
            f"X has {matrix.shape[1]} features, but LeewayClassifier is expecting "
            f"{len(training.names)} features as input."
        )
    if _repeats_entries(matrix):
        matrix = matrix.copy()
        matrix.sum_duplicates()
    if (matrix.data == 1).all():
        return matrix
    if not np.isfinite(matrix.data).all():
        raise ValueError("A sparse X cannot hold NaN or infinity. Pass X.toarray().")
    present = matrix.data != 0
    if (matrix.data != present).any():
        warn(
            "A sparse X is read as present or absent, so its counts or scores all count as 1. To "
            "say so, pass X != 0, or use CountVectorizer(binary=True). If the numbers are "
            "categories or measurements, pass X.toarray().",
            LeewayWarning,
        )
    return sparse.csr_array((present, matrix.indices, matrix.indptr), matrix.shape)


def count_presence(
    X: object, y: ColumnLike, sample_weight: ColumnLike | None, header: Header | None
) -> Counts:
    """Count a sparse table. Its one tally has a "value" for each column: the rows that hold it."""
    matrix = read_presence(X, header)
    size, names = matrix.shape[0], list[Hashable](range(matrix.shape[1]))
    labels, weights = read_labels(y, size), read_weights(sample_weight, size)
    counts = count_labels(labels, weights)
    check_size(len(counts.totals), [2 * len(names)])
    classes = Domain(None, counts.labels.values).positions(labels)
    rows_of = pd.Series(classes).groupby(classes).indices
    by_class = [rows_of.get(k, []) for k in range(len(counts.totals))]

    def add_up(weights: Table | None) -> Counts:
        each = np.ones(size) if weights is None else weights
        totals = replace(counts.labels, table=np.array([[each[rows].sum() for rows in by_class]]))
        present = Tally(names, np.array([each[rows] @ matrix[rows] for rows in by_class]), True)
        return Counts(Header(names, named=False, sparse=True), totals, [present], counts.unlabelled)

    return Counts.of(add_up, weights)


def _repeats_entries(matrix: sparse.csr_array) -> bool:
    """Whether some cell is stored twice. A sum merges such cells, without the cost of sorting."""
    if matrix.has_canonical_format:
        return False
    marks = np.ones(len(matrix.indices), bool)
    stored = sparse.csr_array((marks, matrix.indices, matrix.indptr), matrix.shape)
    return bool((stored + sparse.csr_array(matrix.shape, dtype=bool)).nnz < matrix.nnz)


def side_by_side(counts: Counts) -> Table:
    """Return each column's counts of absent and present, shaped (n_classes, 2 * n_columns)."""
    present = counts.columns[0].table
    absent = np.maximum(counts.totals[:, None] - present, 0)
    return np.stack([absent, present], axis=2).reshape(len(present), -1)
