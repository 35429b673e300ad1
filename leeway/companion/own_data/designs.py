"""From noise as the user writes it to one of the library's models, in the file's own spellings."""

import inspect
import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from leeway import noise
from leeway.noise import NoiseModel

from . import formats
from .cells import number
from .columns import FileColumn
from .dataset import open_sheet
from .options import Options, entries, is_file
from .roles import read_amounts
from .words import InputError, match, tidy

_DESIGNS: dict[str, Callable[..., NoiseModel]] = {
    "uniform": noise.Uniform,
    "random": noise.Random,
    "redraw": noise.Redraw,
    "randomizedresponse": noise.RandomizedResponse,
    "warner": noise.Warner,
    "unrelatedquestion": noise.UnrelatedQuestion,
    "misclassification": noise.Misclassification,
}
_FORMS = """\
Noise is a number from 0 to 1, a matrix's CSV file, or one of uniform(t), random(t, seed), \
redraw(keep), randomized_response(epsilon), warner(p), forced_response(yes=0.1, no=0.1), \
unrelated_question(p, rate, positive), misclassification(sensitivity, specificity, positive), \
audited(FILE) and compatibility(FILE). For columns that differ: {a: NOISE, b: NOISE}. \
label_noise may also be estimate."""
_AUDIT = [("observed", "recorded", "reported"), ("true", "truth", "actual")]


def model(text: str, column: FileColumn) -> NoiseModel:
    """Read one noise model, for a column."""
    if re.fullmatch(r"[-+\d./eE%]+", text := text.strip()):
        return noise.Uniform(_amount(text))
    if is_file(text) or text.lower().endswith((".csv", ".tsv", ".txt", ".xlsx")):
        return noise.Matrix(_matrix(text, column))
    call = re.fullmatch(r"(?s)([A-Za-z_ -]+?)\s*\(\s*\{?(.*?)\}?\s*\)", text) or ["", "", ""]
    kind = re.sub("[^a-z]", "", call[1].lower()).replace("randomised", "randomized")
    if kind == "audited":
        return _audit(call[2].strip("\"'"), column)
    if kind in ("matrix", "compatibility"):
        matrix = _matrix(call[2].strip("\"'"), column)
        return noise.Matrix(matrix) if kind == "matrix" else noise.Compatibility(matrix)
    given = entries(call[2])
    plain = [str(item) for item in given if not isinstance(item, dict)]
    named = {name: str(item[name]) for item in given if isinstance(item, dict) for name in item}
    if kind == "forcedresponse" and named and not plain:
        return noise.ForcedResponse({column.named(word): _amount(p) for word, p in named.items()})
    if kind not in _DESIGNS:
        raise InputError(f"{text!r} is neither noise nor a file. {_FORMS}")
    signature = inspect.signature(_DESIGNS[kind])
    try:
        words = signature.bind(*plain, **named).arguments
    except TypeError as error:
        raise InputError(f"{call[1]} takes {', '.join(signature.parameters)}: {error}.") from None
    read: dict[str, Callable] = {"positive": column.named, "negative": column.named, "seed": int}
    return _DESIGNS[kind](**{name: read.get(name, _amount)(word) for name, word in words.items()})


def _amount(text: str) -> float:
    """Read 0.25, 0,25, 25% or 1/4."""
    top, _, bottom = text.replace(",", ".").partition("/")
    divisor = number(bottom) if bottom else 100.0 if top.strip().endswith("%") else 1.0
    if not divisor or np.isnan(amount := number(top) / divisor):
        raise InputError(f"{text!r} is not a number.")
    return amount


def _matrix(file: str, column: FileColumn) -> pd.DataFrame:
    """Read a matrix with the true values across the top and the recorded ones down the side."""
    grid = formats.read(file, Options()).cells.fillna("").to_numpy(object)
    rows = [row for row in grid if any(map(tidy, row[1:]))]
    top = [column.named(cell) for row in rows[:1] for cell in row[1:] if tidy(cell)]
    body = [[cell for cell in row if tidy(cell)] for row in rows[1:]]
    if len(body) != len(top) or {len(row) for row in body} != {len(top) + 1}:
        raise InputError(
            f"{file} is not a labelled square matrix, with the true values across the top and the "
            "recorded ones down the side. For a file of checked cases, write audited(FILE)."
        )
    down = [match(row[0], top) or column.named(row[0]) for row in body]
    return pd.DataFrame([[_amount(cell) for cell in row[1:]] for row in body], down, top)


def _audit(file: str, column: FileColumn) -> NoiseModel:
    """Read checked cases: one a row, or as many as the column `count` says."""
    cells = open_sheet(file, Options(header=True)).cells
    names = [name for words in _AUDIT for word in words if (name := match(word, list(cells)))]
    if len(names) != 2:
        raise InputError(f"{file} needs the columns 'observed' and 'true'.")
    answers = FileColumn(file, {"", "?"}, column.labels)
    answers.learn_words(both := pd.concat([cells[name] for name in names]), len(cells) * 2)
    answers.values = [*column.values, *(v for v in answers.values if not match(v, column.values))]
    pairs = np.asarray(answers.categorical(answers.encode(both)[0]), object).reshape(2, -1)
    counts = match("count", list(cells))
    return noise.Audited(
        pairs[0], pairs[1], counts and read_amounts("counts", answers, cells[counts])
    )
