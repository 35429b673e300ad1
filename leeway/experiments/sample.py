"""Labelled rows held as codes, so that a sweep can split and corrupt them many times over."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from leeway.data.counts import Counts, count
from leeway.data.domain import Domain, encode, settle
from leeway.data.rows import Header, Rows, read_labels, read_rows
from leeway.data.types import Codes, ColumnLike, TableLike
from leeway.data.values import sort_classes
from leeway.noise.declared import ColumnNoise, as_model, per_column
from leeway.noise.simulate import record


@dataclass(frozen=True)
class Sample:
    """``codes`` is shaped (n_columns + 1, n_rows), with the labels last. -1 is a missing cell."""

    codes: Codes
    domains: list[Domain]
    dtypes: list[pd.CategoricalDtype]

    @classmethod
    def read(cls, X: TableLike, y: ColumnLike) -> "Sample":
        """Settle the columns as a fit would, take bins for categories, and drop unlabelled rows."""
        rows = read_rows(X)
        labels = read_labels(y, rows.size)
        counts = count(rows, labels)
        domains = [settle(*column) for column in zip(rows.header.names, counts.columns)]
        classes = counts.labels.values
        domains.append(Domain(None, classes if counts.labels.declared else sort_classes(classes)))
        codes = encode(domains, [*rows.arrays, labels])
        domains = [Domain(domain.name, domain.values) for domain in domains]
        sample = cls(codes, domains, list(map(_dtype, domains)))
        return sample.take(np.flatnonzero(sample.labels >= 0))

    @property
    def labels(self) -> Codes:
        return self.codes[-1]

    @property
    def columns(self) -> list[Domain]:
        return self.domains[:-1]

    @property
    def classes(self) -> Domain:
        return self.domains[-1]

    def take(self, rows: Codes) -> "Sample":
        """Return the rows at these positions."""
        return replace(self, codes=self.codes.take(rows, axis=1))

    def corrupt(self, feature_noise: ColumnNoise, label_noise: ColumnNoise, seed: int) -> "Sample":
        """Do as `leeway.noise.corrupt` does, without leaving the codes."""
        models = per_column(feature_noise, [c.name for c in self.columns], "the features' noise")
        models.append(as_model(label_noise, "label_noise"))
        codes = [
            record(true, domain, model, seed, domain.name)
            for true, domain, model in zip(self.codes, self.domains, models, strict=True)
        ]
        return replace(self, codes=np.stack(codes))

    @cached_property
    def cells(self) -> tuple[Rows, pd.Categorical]:
        """The rows and labels under their own values, as a fit would read them."""
        *columns, labels = [
            pd.Categorical.from_codes(codes, dtype=dtype, validate=False)
            for codes, dtype in zip(self.codes, self.dtypes, strict=True)
        ]
        return Rows(Header([c.name for c in self.columns], True), columns, len(labels)), labels

    @cached_property
    def named(self) -> tuple[pd.DataFrame, pd.Categorical]:
        """The same as a table."""
        rows, labels = self.cells
        return pd.DataFrame(dict(zip(rows.header.names, rows.arrays)), copy=False), labels

    @cached_property
    def numbered(self) -> tuple[pd.DataFrame, Codes]:
        """The rows and labels with numbers for values, which any estimator can read."""
        dtypes = [pd.CategoricalDtype(range(len(domain.values))) for domain in self.domains]
        return replace(self, dtypes=dtypes).named[0], self.labels

    @cached_property
    def counts(self) -> Counts:
        """What a fit would count."""
        return count(*self.cells)


def _dtype(domain: Domain) -> pd.CategoricalDtype:
    """Keep words as Python's own, which every fit can list far faster than Arrow's."""
    values = domain.values
    words = all(isinstance(value, str) for value in values)
    return pd.CategoricalDtype(pd.Index(values, dtype=object) if words else values)
