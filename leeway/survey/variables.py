"""One variable of a study: its values, which of them means yes, and its noise in each group."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

from leeway.channel import Channel
from leeway.data.domain import Domain, settle
from leeway.data.tally import Tally
from leeway.data.types import ColumnLike, Value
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

_NO_FOR_YES = NO_FOR_YES | {"case": "control", "exposed": "unexposed"}


class Variable:
    """A recorded column, its checked values if any, and its noise.

    ``names`` are those of the three arguments that gave them, for messages.
    """

    def __init__(
        self, names: Sequence[str], recorded: Tally | None, true: Tally | None, noise: StudyNoise
    ) -> None:
        self.name, self.true, self.argument = names
        if recorded is None or not recorded.values:
            raise ValueError(f"Every cell of {self.name} is missing.")
        self.noise, self.checked = noise, true is not None
        self.models = self._read_models()
        self.noisy = self.checked or any(map(is_noisy, self.models.values()))
        self.domain = self._settle(recorded, true.values if true else [])

    def check_audit(self, recorded: ColumnLike) -> None:
        """Refuse an audit that is made of the column's own rows."""
        if any(isinstance(m, Audited) and m.is_from(recorded) for m in self.models.values()):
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
            raise ValueError(
                f"{self.argument}='shared' learns from checked rows: pass {self.true}=."
            )
        return {}

    def _settle(self, tally: Tally, found: list[Value]) -> Domain:
        """The values are those recorded, ``found`` by checking, or named by the noise."""
        named = [value for m in self.models.values() for value in (*m.values, *_signs(m))]
        domain = settle(self.name, tally, None, [v for v in named if v is not None] + found, True)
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
        position = _find_yes(values, self.models.values()) if yes is None else int(values[0] != yes)
        if position is None:
            raise ValueError(
                f"Say which of {listing(values)} counts as {argument}, with {argument}=."
            )
        if yes_position(values) is None:  # a test that names no positive value then means this one
            signs = {"positive": values[position], "negative": values[1 - position]}
            for key, model in self.models.items():
                if isinstance(model, Misclassification | UnrelatedQuestion) and _signs(model) == (
                    None,
                    None,
                ):
                    self.models[key] = replace(model, **signs)
        return [values[1 - position], values[position]]

    def errors(
        self, groups: list[Value], values: list[Value], needed: Sequence[bool] = (True, True)
    ) -> Errors:
        """Return each group's matrix over ``values``. Groups with one model get one object."""
        if isinstance(self.noise, str):
            return "shared"
        if self.checked and self.noise is None:
            return "separate"
        if not isinstance(self.noise, Mapping):
            return [self._channel(self.models[None], values)] * len(groups)
        if absent := [g for g, need in zip(groups, needed) if need and g not in self.models]:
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


def _signs(model: NoiseModel) -> tuple[Value, Value]:
    return getattr(model, "positive", None), getattr(model, "negative", None)


def _find_yes(values: list[Value], models: Collection[NoiseModel]) -> int | None:
    """The position of the value that means yes, by the words or else by the models' say-so."""
    if (position := yes_position(values, _NO_FOR_YES)) is not None:
        return position
    said = {find_yes(values, *signs) for signs in map(_signs, models) if signs != (None, None)}
    return said.pop() if len(said) == 1 else None


def _opposite(value: Value) -> Value:
    """Yes for no, 0 for 1 and so on, written alike; otherwise None."""
    if not isinstance(value, str):
        return type(value)(not value) if value in (0, 1) else None
    other = (_NO_FOR_YES | {no: yes for yes, no in _NO_FOR_YES.items()}).get(value.lower())
    if other is None or value.islower():
        return other
    return other.upper() if value.isupper() else other.title()
