"""From counts and declared noise to a settled problem: every domain fixed, every matrix built."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from leeway import solvers
from leeway.channel import Channel
from leeway.data.counts import MAX_CELLS, POWERS, Counts, check_size
from leeway.data.domain import Domain, categorical, declared_values, settle
from leeway.data.presence import PRESENCE, side_by_side
from leeway.data.rows import Header
from leeway.data.tally import Tally
from leeway.data.types import Categories, Mask, Table, Value, Weighting
from leeway.data.values import sort_classes
from leeway.errors import NoiseMismatchWarning, UnconvergedWarning, listing, warn
from leeway.noise import NoiseModel
from leeway.noise.declared import ColumnNoise, NoiseLike, as_model, channel_on, is_noisy, per_column
from leeway.solvers import Mixing, audit
from leeway.solvers.columns import Segments, Tables
from leeway.solvers.intervals import row_weight
from leeway.solvers.labels import LabelNoise
from leeway.solvers.tables import Solutions


@dataclass(frozen=True, eq=False)
class Training:
    """Counts over settled domains, with the declared noise as matrices.

    ``counts`` are as they were counted, and ``effective`` the same in units of rows, with the
    classes sorted; a row's weight times ``scale`` is in those units. ``tables`` are each column's
    effective counts, shaped (n_classes, n_values).
    """

    counts: Counts
    effective: Counts
    scale: float
    classes: Domain
    labels: LabelNoise
    domains: list[Domain]
    tables: Tables
    channels: list[Channel]
    listed_classes: Sequence[Value]

    @classmethod
    def settle(
        cls,
        counts: Counts,
        feature_noise: ColumnNoise = None,
        label_noise: NoiseLike = None,
        categories: Categories = None,
        weights: Weighting = "auto",
        method: str = "bayes",
        listed_classes: Sequence[Value] = (),
    ) -> "Training":
        """Fix every domain, and turn the declared noise into matrices over them."""
        model, effective = as_model(label_noise, "label_noise"), counts.effective(weights)
        listed = categorical(None, counts.labels, [*listed_classes, *model.values])
        if len(listed.values) == len(listed_classes):
            listed = Domain(None, list(listed_classes), listed=True)
        classes = Domain(None, sort_classes(listed.values))  # as scikit-learn's metrics need
        effective = effective.for_classes(classes.values)
        labels = LabelNoise.declared(model, listed, classes.values, effective.totals, method)
        models = per_column(feature_noise, counts.header.names, "feature_noise")
        domains = _domains(effective, models, categories)
        tables, channels = _tables(effective, domains), _channels(models, domains, method)
        scale = counts.row_scale(weights) or 1.0
        settled = classes, labels, domains, tables, channels
        return cls(counts, effective, scale, *settled, listed_classes)

    @property
    def names(self) -> list[Hashable]:
        return self.counts.header.names

    @property
    def class_units(self) -> Table:
        """The weight that counts as one row within each recorded class, shaped (n_classes, 1).

        A class whose sampling weights are all small has no fewer rows for that.
        """
        return row_weight(self.effective.totals, self.effective.power(2).totals)[:, None]

    @cached_property
    def sums(self) -> list[Tables]:
        """The ``tables`` for each of the weights' `POWERS`."""
        return [_tables(self.effective.power(power), self.domains) for power in POWERS]

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        return {name: position for position, name in enumerate(self.names)}

    def test_channels(self, test_noise: ColumnNoise) -> list[Channel]:
        """Return each column's matrix under other noise."""
        models = per_column(test_noise, self.names, "test_noise")
        return _channels(models, self.domains, self.labels.method)

    def with_columns(self, header: Header, tallies: list[Tally]) -> "Training":
        """Add columns of effective counts to a training that settled the labels alone."""
        domains = [categorical(*column) for column in zip(header.names, tallies, strict=True)]
        tables = Tables.of([tally.table for tally in tallies])
        counts = replace(self.counts, header=header)
        return replace(self, counts=counts, domains=domains, tables=tables)

    def mixing(self) -> Mixing | None:
        """Return how the true classes make up each recorded one, if the labels are noisy."""
        if self.labels.is_clean:
            return None
        return self.labels.mixing(self._by_class(), self.effective.totals / self.class_units[:, 0])

    def solve(self, alpha: float | str = "auto") -> Solutions:
        """Recover each column's P(X | C), and warn of whatever casts doubt on it."""
        method = self.labels.method
        solutions = solvers.solve(self._by_class(), self.channels, self.mixing(), method, alpha)
        self.warn(solutions.mismatch, solutions.status == "unconverged")
        return solutions

    def warn(self, mismatches: Mask, unconverged: Mask) -> None:
        """Warn of the flagged columns, and of the labels if the same is true of them."""
        if where := self._places(self.labels.contradicted_by(self.tables.array), mismatches):
            warn(
                f"The counts for {where} could not have come from the declared noise: some values "
                "are rarer than that noise alone would make them. Check the noise level, the "
                "matrix's orientation and the list of values. Noise describes the values as the "
                "classifier receives them, so not those from before an encoder or a wrapper.",
                NoiseMismatchWarning,
            )
        if where := self._places(self.labels.steadied.status == "unconverged", unconverged):
            warn(f"The solver did not converge for {where}.", UnconvergedWarning)

    def _by_class(self) -> Tables:
        """The tables, with each recorded class in units of its own rows."""
        if not self.effective.powers:
            return self.tables
        return replace(self.tables, array=self.tables.array / self.class_units)

    def _places(self, labels: bool, columns: Mask) -> str:
        places = ["the labels"] if labels else []
        if flagged := [self.names[j] for j in np.flatnonzero(columns)]:
            places.append(f"column {listing(flagged)}")
        return " and ".join(places)


def _domains(counts: Counts, models: Sequence[NoiseModel], categories: Categories) -> list[Domain]:
    names = counts.header.names
    if counts.header.sparse:
        if categories is not None:
            raise ValueError("The columns of a sparse X hold 0 and 1, so it takes no categories.")
        return [PRESENCE] * len(names)
    declared, domains = declared_values(categories, names), []
    for name, tally, model in zip(names, counts.columns, models, strict=True):
        domains.append(settle(name, tally, declared.get(name), model.values, is_noisy(model)))
    check_size(len(counts.totals), [len(domain.values) for domain in domains])
    return domains


def _tables(counts: Counts, domains: Sequence[Domain]) -> Tables:
    if counts.header.sparse:
        return Tables(side_by_side(counts), Segments(np.full(len(domains), 2)))
    return Tables.of([domain.table(t) for domain, t in zip(domains, counts.columns, strict=True)])


def _channels(
    models: Sequence[NoiseModel], domains: Sequence[Domain], method: str
) -> list[Channel]:
    # The many columns of a sparse matrix share one matrix if they share one noise model.
    if len(domains) > 1 and domains[0] is PRESENCE and models.count(models[0]) == len(models):
        return _channels(models[:1], domains[:1], method) * len(models)
    channels, entries = [], 0
    for model, domain in zip(models, domains, strict=True):
        channel = channel_on(model, domain)
        channels.append(audit.shrunk(channel) if method == "bayes" else channel)
        entries += channels[-1].core.size
        if entries > MAX_CELLS:
            raise ValueError(
                f"The columns' noise matrices exceed the limit of {MAX_CELLS:,} entries in all. "
                "Group rare values, or use Uniform noise, which needs no matrix."
            )
    return channels
