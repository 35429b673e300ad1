"""Pass clean data through a noise model, as section 4.1 does."""

from collections.abc import Hashable, Iterable
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from leeway.channel import Channel
from leeway.data.codes import factorize
from leeway.data.domain import Domain, declared_values
from leeway.data.rows import read_column, read_rows
from leeway.data.types import Categories, Cells, Codes, ColumnLike, Seed, TableLike, Value
from leeway.noise.declared import (
    ColumnNoise,
    as_model,
    channel_on,
    is_noisy,
    noisy_domain,
    per_column,
)
from leeway.noise.models import NoiseModel, column_generator


def corrupt(
    data: TableLike | ColumnLike,
    noise: ColumnNoise,
    random_state: Seed = None,
    categories: Categories = None,
) -> pd.DataFrame | pd.Series | np.ndarray:
    """Return a copy of ``data`` in which every cell was recorded through ``noise``.

    This is for simulation. It is no privacy mechanism for production: its random numbers are
    predictable, it reads the domain from the data, and missing cells stay missing.

    Parameters
    ----------
    data : DataFrame, Series or array
        A table of features or, with one dimension, the labels. For `Random`, pass features as a
        table, since it gives anything one-dimensional the labels' matrix.
    noise : noise model, float or mapping
        A number is Model U, and a mapping gives each column its own.
    random_state : int or numpy.random.Generator, optional
        Each column and the labels draw from separate streams, so one seed serves for all.
    categories : mapping or list, optional
        Each column's values (for labels, the classes), where the data may not show them all.

    Examples
    --------
    >>> from leeway import noise
    >>> noise.corrupt(["yes", "no", "yes"], noise.Uniform(1)).tolist()
    ['no', 'yes', 'no']
    """
    seed = int(np.random.default_rng(random_state).integers(2**63))
    if np.ndim(cast(ArrayLike, data)) == 1:
        cells, model = read_column(data, "data"), as_model(noise, "noise")
        noisy = _corrupt_column(cells, None, model, categories, seed, getattr(data, "name", None))
        return _series(noisy, data) if isinstance(data, pd.Series) else _array(noisy, data)
    rows = read_rows(data)
    names = rows.header.names
    models, declared = per_column(noise, names, "noise"), declared_values(categories, names)
    columns = {
        name: _corrupt_column(cells, name, model, declared.get(name), seed, stream=name)
        for name, cells, model in zip(names, rows.arrays, models, strict=True)
    }
    if isinstance(data, pd.DataFrame):
        frame = pd.DataFrame({name: _series(columns[name], data[name]) for name in names})
        return frame.set_axis(data.columns, axis=1)
    return pd.DataFrame(columns) if rows.header.named else _array(pd.DataFrame(columns), data)


def record(true: Codes, domain: Domain, model: NoiseModel, seed: int, stream: Hashable) -> Codes:
    """Draw a recorded position for each true one; -1 is a missing cell, and stays one."""
    if not is_noisy(model) or not domain.values:
        return true
    generator = column_generator(seed, stream, purpose=1)
    recorded = _draw(channel_on(model, domain), np.maximum(true, 0, dtype=np.intp), generator)
    return np.where(true < 0, true, recorded.astype(true.dtype))


def _draw(channel: Channel, true: Codes, generator: np.random.Generator) -> Codes:
    chance, size = generator.random(len(true)), channel.size
    if channel.is_dense:
        # One search serves every true value: value k owns the stretch from k to k + 1.
        ends = np.minimum(np.cumsum(channel.matrix.T, axis=1), 1) + np.arange(size)[:, None]
        found = np.searchsorted(ends.ravel(), true + chance, "right") - true * size
        return np.clip(found, 0, size - 1)
    # Model U: each other value has the same chance, and a step of ``size`` keeps the true one.
    each = max(channel.floor[0], 1e-300)
    step = np.minimum(chance / each, size - 1).astype(np.intp) + 1
    return (true + step) % size


def _corrupt_column(
    cells: Cells,
    name: Hashable,
    model: NoiseModel,
    declared: Iterable[Value] | None,
    seed: int,
    stream: Hashable,
) -> pd.Series:
    original = pd.Series(cells, dtype=None if cells.dtype.kind == "U" else cells.dtype)
    if not is_noisy(model) or not len(cells) or not factorize(cells, name).present().any():
        return original
    domain = noisy_domain(name, cells, model, declared)
    recorded = record(domain.positions(cells), domain, model, seed, stream)
    if isinstance(cells, pd.Categorical):
        same = domain.values == cells.categories.tolist()
        dtype = cells.dtype if same else pd.CategoricalDtype(domain.values, cells.ordered)
        return pd.Series(pd.Categorical.from_codes(recorded, dtype=dtype, validate=False))
    values = pd.Series(domain.values, dtype=object if original.dtype == object else None)
    noisy = values.take(recorded).reset_index(drop=True)
    if original.dtype.kind == "f":
        noisy = noisy.astype(original.dtype)
    return noisy if recorded.min() >= 0 else original.mask(recorded >= 0, noisy)


def _series(noisy: pd.Series, original: pd.Series) -> pd.Series:
    """Give a column back its index, its name and its type."""
    if not isinstance(original.dtype, pd.CategoricalDtype):
        noisy = noisy.astype(original.dtype)
    return noisy.set_axis(original.index).rename(original.name)


def _array(noisy: pd.Series | pd.DataFrame, original: object) -> np.ndarray:
    """Return a writable array, of the original's type if that was a plain array."""
    if isinstance(original, np.ma.MaskedArray) or not isinstance(original, np.ndarray):
        return np.array(noisy)
    return np.array(noisy, dtype=str if original.dtype.kind == "U" else original.dtype)
