"""One variable of a study: its values, which of them means yes, and its noise in each group."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

from leeway.channel import Channel
from leeway.data.counts import Column, cross
from leeway.data.domain import Domain, settle
from leeway.data.types import ColumnLike, Table, Value
from leeway.data.values import NO_FOR_YES, in_order, yes_position
from leeway.errors import listing
from leeway.noise.declared import NoiseLike, as_model, channel_on, is_noisy
from leeway.noise.designs import Misclassification, UnrelatedQuestion, find_yes
from leeway.noise.models import NoiseModel, Random, Uniform
from leeway.noise.tables import Audited
from leeway.survey.checked import Errors

StudyNoise: TypeAlias = NoiseLike | Mapping[Hashable, NoiseLike] | Literal["shared"]
"""One noise for all groups, one for each, or one for all that the checked rows must reveal."""

UNSEEN = "(any other)"
"""The second value of a clean column that shows only one."""

_STUDY_PAIRS = NO_FOR_YES | {"case": "control", "exposed": "unexposed"}


class Variable:
    """A recorded column, its checked values if any, and its noise.

    ``names`` are those of the three arguments that gave them, for messages. ``source`` is the
    recorded column as the user passed it, and ``sizes`` say how many rows each cell stands for.
    """

    def __init__(
        self,
        names: Sequence[str],
        columns: Mapping[str, Column],
        noise: StudyNoise,
        source: ColumnLike,
        sizes: Table,
    ) -> None:
        self.name, self.true, self.argument = names
        self.recorded, self.checked, self.noise = columns[self.name], columns.get(self.true), noise
        self.models = self._read_models()
        self.noisy = self.checked is not None or any(map(is_noisy, self.models.values()))
        self.domain = self._settle(sizes)
        if any(isinstance(m, Audited) and m.is_from(source) for m in self.models.values()):
            raise ValueError(
                f"This audit was made from rows of {self.name} itself. They would count twice, and "
                f"all groups would get the same error rates. Leave out {self.argument}, and pass "
                f"the checked values as {self.true}=, missing where a row was not checked."
            )

    def _read_models(self) -> dict[Hashable, NoiseModel]:
        if isinstance(self.noise, Mapping):
            return {key: as_model(n, f"{self.argument}[{key!r}]") for key, n in self.noise.items()}
        if not (isinstance(self.noise, str) and self.noise == "shared"):
            return {None: as_model(self.noise, self.argument)}
        if not self.checked:
            raise ValueError(f"{self.argument}='shared' needs checked rows: pass {self.true}=.")
        return {}

    def _settle(self, sizes: Table) -> Domain:
        """The values are those recorded, found by checking, or named by the noise."""
        tally = self.recorded.tally(cross([self.recorded.coded], len(sizes), sizes)[None])
        if not tally.values:
            raise ValueError(f"Every cell of {self.name} is missing.")
        found = self.checked.tally().values if self.checked else []
        named = [v for m in self.models.values() for v in (*m.values, *_signs(m).values())]
        domain = settle(self.name, tally, None, named + found, noisy=True)
        strays = set(found) - set(domain.values)  # such as another letter case
        if strays or (found and set(found).isdisjoint(tally.values) and len(domain.values) > 2):
            raise ValueError(
                f"{self.true} holds {listing(found)}, but {self.name} {listing(tally.values)}. "
                "Write the values alike in both."
            )
        if len(domain.values) > 1:
            return domain
        (value,) = domain.values
        if (other := _opposite(value)) is not None:
            return Domain(self.name, in_order([value, other]))
        if self.noisy:
            raise ValueError(
                f"{self.name} holds only {value!r}, and the noise depends on what else it could "
                "have held. Declare the values, with pandas.Categorical(..., categories=...)."
            )
        return replace(domain, values=[value, UNSEEN])

    def no_and_yes(self, yes: Value, argument: str) -> list[Value]:
        """Return the two values, with the one that counts as exposed, or as the event, last."""
        values = self.domain.values
        if len(values) > 2:
            raise ValueError(
                f"{self.name} must have two values, but has {listing(values)}. Merge them into "
                "two, drop any unused categories, or compare their shares with prevalence(by=)."
            )
        if yes is not None and yes not in values and values[1] is not UNSEEN:
            raise ValueError(f"{argument}={yes!r} is not among {listing(values)}.")
        position = (
            _implied_yes(values, self.models.values()) if yes is None else int(values[0] != yes)
        )
        if position is None:
            raise ValueError(f"Say which of {listing(values)} is meant, with {argument}=.")
        if yes_position(values) is None:  # a test that names no positive value then means this one
            signs = {"positive": values[position], "negative": values[1 - position]}
            for key, model in self.models.items():
                if isinstance(model, Misclassification | UnrelatedQuestion) and not _signs(model):
                    self.models[key] = replace(model, **signs)
        return [values[1 - position], values[position]]

    def errors(self, groups: list[Value], values: list[Value], empty: Collection = ()) -> Errors:
        """Return each group's matrix over ``values``. Groups with one model get one object.

        A lone group of None stands for all the rows. The ``empty`` groups need no noise.
        """
        if isinstance(self.noise, str):
            return "shared"
        if self.checked and self.noise is None:
            return "separate"
        if not isinstance(self.noise, Mapping):
            return [self._channel(self.models[None], values)] * len(groups)
        if groups == [None]:
            raise ValueError("A mapping gives each group its own noise, so it needs by=.")
        if absent := [group for group in groups if group not in self.models and group not in empty]:
            raise ValueError(
                f"{self.argument} has no entry for {listing(absent)}; it has "
                f"{listing(self.models)}. Give every group its noise, or 0 for none."
            )
        models = [self.models.get(group, Uniform(0)) for group in groups]
        channels = {id(model): self._channel(model, values) for model in models}
        return [channels[id(model)] for model in models]

    def _channel(self, model: NoiseModel, values: list[Value]) -> Channel:
        if isinstance(model, Random) and is_noisy(model) and len(values) > 2:
            raise ValueError(
                f"Random noise has another matrix for each column, so {self.argument} must say "
                "which: noise.Matrix(model.matrix(values, column)), labelled with the values."
            )
        channel = channel_on(model, self.domain)
        if values == self.domain.values:
            return channel
        audit = None if channel.audit is None else channel.audit[::-1, ::-1]
        return Channel.dense(channel.matrix[::-1, ::-1], audit)


def check_together(x: Variable, y: Variable) -> None:
    """Refuse noise for a checked variable that would depend on what the other's noise hides."""
    for own, other in [(x, y), (y, x)]:
        by_other = isinstance(own.noise, Mapping) and other.noisy
        if own.checked and own.noise is not None and (other.checked or by_other):
            raise ValueError(
                f"With {own.true} given and {other.name} uncertain too, leave out {own.argument}: "
                "the checked rows then supply the error rates."
            )


def _signs(model: NoiseModel) -> dict[str, Value]:
    """Whichever of its positive and negative values a model names."""
    signs = {sign: getattr(model, sign, None) for sign in ("positive", "negative")}
    return {sign: value for sign, value in signs.items() if value is not None}


def _implied_yes(values: list[Value], models: Collection[NoiseModel]) -> int | None:
    """The position of the value that means yes, by the words or else by the models' signs."""
    if (position := yes_position(values, _STUDY_PAIRS)) is not None:
        return position
    said = {find_yes(values, **signs) for signs in map(_signs, models) if signs}
    return said.pop() if len(said) == 1 else None


def _opposite(value: Value) -> Value:
    """Yes for no, 0 for 1 and so on, written alike; otherwise None."""
    if not isinstance(value, str):
        return type(value)(not value) if value in (0, 1) else None
    other = (_STUDY_PAIRS | {no: yes for yes, no in _STUDY_PAIRS.items()}).get(value.lower())
    if other is None or value.islower():
        return other
    return other.upper() if value.isupper() else other.title()
