"""From a noise argument to a matrix over a column's values."""

from collections.abc import Hashable, Iterable, Mapping
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd

from leeway.channel import Channel
from leeway.data.counts import count_column
from leeway.data.domain import Domain, check_names, settle
from leeway.data.types import Cells, Value
from leeway.data.values import are_numbers
from leeway.errors import check_probability, listing
from leeway.noise.models import NoiseModel, Random, Uniform, place
from leeway.noise.tables import Tabulated

NoiseLike: TypeAlias = NoiseModel | float | None
"""A noise model, a number t for Model U, or None for no noise."""

ColumnNoise: TypeAlias = NoiseLike | Mapping[Value, NoiseLike]
"""One noise for every column, or a mapping that leaves the other columns clean."""


def as_model(noise: object, argument: str) -> NoiseModel:
    """Read a `NoiseLike`."""
    if isinstance(noise, NoiseModel):
        return noise
    if noise is None:
        return Uniform(0)
    if not isinstance(noise, Real):
        hint = " Wrap a matrix in noise.Matrix." if np.asarray(noise, object).ndim == 2 else ""
        raise ValueError(
            f"{argument} must be a noise model or a number between 0 and 1, got a "
            f"{type(noise).__name__}.{hint}"
        )
    check_probability(noise, f"The noise level t in {argument}")
    return Uniform(float(noise))


def per_column(noise: object, names: list[Hashable], argument: str) -> list[NoiseModel]:
    """Read a `ColumnNoise` as one model for each column."""
    if not isinstance(noise, Mapping):
        return [as_model(noise, argument)] * len(names)
    check_names(noise, names, argument)
    return [as_model(noise.get(name), f"{argument}[{name!r}]") for name in names]


def is_noisy(model: NoiseModel) -> bool:
    """Whether a model was declared with any noise at all."""
    return not (isinstance(model, Uniform | Random) and model.t == 0)


def noisy_domain(
    name: Hashable, cells: Cells, model: NoiseModel, declared: Iterable[Value] | None = None
) -> Domain:
    """Return the domain of a column of categories that is about to meet this noise."""
    return settle(name, count_column(name, cells), declared, model.values, noisy=True)


def channel_on(model: NoiseModel, domain: Domain) -> Channel:
    """Return a model's matrix over a column's values."""
    if domain.edges is not None and is_noisy(model):
        raise ValueError(
            f"Column {domain.name!r} is continuous, but its noise is categorical. Bin it first, "
            "for example with pandas.cut, or leave it out of a per-column mapping."
        )
    channel = model.channel(domain.values, domain.name)
    check_order(model, domain)
    return channel


def check_order(model: NoiseModel, domain: Domain) -> None:
    """Refuse an uneven matrix without labels, except on listed values or on rising numbers."""
    if domain.listed or not (isinstance(model, Tabulated) and model.needs_order):
        return
    numbers = [value.left if isinstance(value, pd.Interval) else value for value in domain.values]
    if not (are_numbers(numbers) and numbers == sorted(numbers)):
        raise ValueError(
            f"Noise on {place(domain.name)}: the matrix has no labels, and nothing says in which "
            f"order it lists {listing(domain.values)}. Put them in its order, and label it:\n"
            f"  values = [{listing(domain.values)}]\n"
            f"  noise.{type(model).__name__}(pandas.DataFrame(m, index=values, columns=values))"
        )
