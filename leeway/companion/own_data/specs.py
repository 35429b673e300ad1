"""Which noise belongs to which column."""

import re
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from leeway import noise
from leeway.data.values import NO_FOR_YES
from leeway.noise import NoiseModel

from .cells import number
from .columns import FileColumn
from .dataset import Dataset
from .designs import model
from .words import InputError, blame, key, some

#: Noise that may strike any column. A design, a test or a matrix belongs to one question.
_GENERAL = re.compile(r"[-+\d./eE%]+$|uniform|random|redraw", re.IGNORECASE)
_MISSING_CODE = re.compile(r"-[1-9]|-?9*[6-9]")


@dataclass
class Declared:
    """The declared noise as models: of each noisy column, of the labels, and of new rows."""

    features: dict[str, NoiseModel]
    labels: NoiseModel | None
    test: dict[str, NoiseModel] | None
    written: dict[str, str]  # as the user wrote it, for each noisy column and a noisy class
    estimates: bool = False  # whether the labels' noise is to be estimated


def declare(data: Dataset, simulated: bool = False) -> Declared:
    """Read the three noise options. Values that only a matrix names are added to `data`."""
    options = data.options
    if not (data.roles["target"] or options.predict) and _is_nothing(options.label_noise):
        data.target = None if _last_is_noisy(data) else data.target
    specs = _per_column(data, "feature_noise", simulated)
    declared = Declared(_models(data, "feature_noise", specs), None, None, specs)
    if key(str(options.test_noise)) == "same":
        declared.test = declared.features
    elif options.test_noise is not None:
        declared.test = _models(data, "test_noise", _per_column(data, "test_noise", simulated))
    elif options.predict and specs:
        raise InputError(
            "Say how noisy the rows to predict are, since the answer depends on it: test_noise=0 "
            "if they are clean, test_noise=same if they were recorded like the training rows, or "
            "anything that feature_noise takes."
        )
    if not _is_nothing(options.label_noise):
        target = data.require_class("label_noise")
        declared.written[target] = spec = str(options.label_noise)
        declared.estimates = key(spec) == "estimate"
        if not declared.estimates:
            declared.labels = _models(data, "label_noise", {target: spec})[target]
    return declared


def _is_nothing(spec: object) -> bool:
    return key(str(spec)) in ("", "none", "null") or number(str(spec)) == 0


def _questions(data: Dataset) -> list[str]:
    """Return the columns of categories, but for the class."""
    return [name for name in data.rows if name != data.target and data.columns[name].edges is None]


def _last_is_noisy(data: Dataset) -> bool:
    """Whether feature_noise is plainly meant for the column that would be taken for the class."""
    given = data.options.by_column("feature_noise")
    rest, questions = given.get("*", given.get(None)), _questions(data)
    if data.target is None or _is_nothing(rest):
        return data.target in data.roles["feature_noise"]
    alike = data.columns[data.target].values in [data.columns[name].values for name in questions]
    shared = alike and not _GENERAL.match(str(rest))
    return data.target in data.roles["feature_noise"] or shared or not questions


def _per_column(data: Dataset, option: str, simulated: bool) -> dict[str, str]:
    """Return each noisy column's noise, as written."""
    given, questions = data.options.by_column(option), _questions(data)
    bare, rest = None in given, given.pop("*", given.pop(None, None))
    specs = {data.sheet.find(name, option): one for name, one in given.items()}
    if not _is_nothing(rest):
        several = len(questions) + bool(data.target and not data.roles["target"]) > 1
        if bare and several and not (simulated or _GENERAL.match(str(rest))):
            raise InputError(
                f"{option}: a design or a test belongs to a question, and there are several. Name "
                f"its column, as in {{COLUMN: {rest}}}, or write {{*: {rest}}} for all of them."
            )
        if measured := [name for name in data.X if name not in questions]:
            data.sheet.notes.append(
                f"{option} swaps categories, so the numbers in {some(measured)} count as clean. "
                "If they are codes, list them in the option categorical."
            )
        specs = dict.fromkeys(questions or measured, rest) | specs
    return {name: str(one) for name, one in specs.items() if not _is_nothing(one)}


def _models(data: Dataset, option: str, specs: dict[str, str]) -> dict[str, NoiseModel]:
    listed = [data.sheet.find(name, "categories") for name in data.options.by_column("categories")]
    models = {}
    for name, spec in specs.items():
        column = data.columns[name]
        with blame(option):
            if name == data.target and option != "label_noise":
                raise InputError(f"{name!r} is the class. Give its noise as label_noise.")
            if column.left_out or column.edges is not None:
                raise InputError(
                    f"{name!r} is left out or binned ({column.left_out or 'it holds numbers'}). "
                    "Noise is for categories: if it holds codes, list it in the option categorical."
                )
            models[name] = own = model(spec, column)
            if name not in listed and (doubtful := sorted(_no_answers(column) - {*own.values})):
                raise InputError(
                    f"column {name!r} holds {some(doubtful)}. If that means no answer, set "
                    f"missing={doubtful[0]}; if it is an answer, list the values in categories."
                )
            _add_values(data, column, [value for value in own.values if value not in column.values])
            check = own.matrix if isinstance(own, noise.Compatibility) else own.channel
            check(column.values, None if name == data.target else name)
    return models


def _no_answers(column: FileColumn) -> set[str]:
    """Return the values that may mean no answer, over which the noise would be spread too."""
    codes = {label: code for code, label in column.labels.items()}
    values = {codes.get(value, value): value for value in column.values}
    for yes, no in permutations(column.values[:20], 2):
        if NO_FOR_YES.get(key(yes)) == key(no) and not key(yes).isdecimal():
            return set(column.values) - {yes, no}
    whole = sorted(int(code) for code in values if re.fullmatch(r"0|-?[1-9]\d{0,5}", code))
    if len(values) < 3 or len(whole) < 2:
        return set()
    # Among numbers these are words, and codes such as -99, or 8 and 9, that stand apart.
    runs = [list(map(str, run)) for run in np.split(whole, np.flatnonzero(np.diff(whole) > 2) + 1)]
    apart = [
        run for run in (runs[0], runs[-1]) if runs[1:] and all(map(_MISSING_CODE.fullmatch, run))
    ]
    words = [code for code in values if column.numeric and not re.search(r"\d", code)]
    return {values[code] for run in (*apart, words) for code in run}


def _add_values(data: Dataset, column: FileColumn, new: list[str]) -> None:
    """Add possible values that the rows do not show."""
    if "missing" in column.notes and (markers := list(filter(column.is_missing, new))):
        raise InputError(f"it names {some(markers)}, which is missing unless listed in categories.")
    if new:
        column.values.extend(new)
        data.rows[column.name] = data.rows[column.name].cat.add_categories(new)
        data.sheet.notes.append(f"The noise adds values that {column.name!r} lacks: {some(new)}.")
