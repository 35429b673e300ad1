"""Checks that a chapter makes in view of its reader.

Each one raises if it fails and shows a line if it passes. The line carries a record in its
metadata, from which the book's Equations and Claims pages are made.
"""

import re
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Literal

import numpy as np
import pandas as pd
from IPython.display import display
from numpy.typing import ArrayLike

Verdict = Literal["reproduced", "partly", "not reproduced"]

#: One truth value, or several that must all be true: one for each noise level, say.
Truths = bool | Iterable[bool]

#: The paper's numbered equations and its two optimization problems.
EQUATIONS: tuple[int | str, ...] = (*range(1, 16), "opt-3.1", *range(16, 34), "opt-3.2")
EQUATIONS += tuple(range(34, 39))

_NO_VERDICT = "No verdict is given at these settings. Its words describe the book's own run."


class CheckError(AssertionError):
    """A chapter's statement does not agree with what it computed."""


def equation_name(number: int | str) -> str:
    """Return what the book calls one of `EQUATIONS`."""
    if isinstance(number, str):
        return f"Optimization of section {number.removeprefix('opt-')}"
    return f"Eq. {number}"


def equation(
    number: int | str | tuple[int | str, ...],
    how: str,
    got: ArrayLike,
    expected: ArrayLike,
    atol: float = 1e-9,
) -> None:
    """Check an equation of the paper against an independent answer.

    Parameters
    ----------
    number : int, "opt-3.1", "opt-3.2" or a tuple of these
        Which equations the comparison tests.
    how : str
        How they were checked, in Markdown.
    got, expected : array-like or SymPy expression
        The two answers, of one shape, unless `expected` is a single number. Two pandas
        objects must have the same labels too.
    atol : float
        The largest difference allowed. Symbolic answers must agree exactly.
    """
    numbers = list(number) if isinstance(number, tuple) else [number]
    if not numbers or any(n not in EQUATIONS for n in numbers):
        raise ValueError(f"The paper has equations 1 to 38, opt-3.1 and opt-3.2, not {number!r}.")
    name = ", ".join(map(equation_name, numbers))
    if len(numbers) > 1 and all(isinstance(number, int) for number in numbers):
        name = f"Eqs. {', '.join(map(str, numbers))}"
    _compare(f"{name} ({how})", got, expected, atol)
    _show(f"✓ **{name}:** {how}", kind="equation", numbers=numbers, how=how)


def identity(what: str, got: ArrayLike, expected: ArrayLike, atol: float = 1e-9) -> None:
    """Check, as `equation` does, something that has no number in the paper."""
    _compare(what, got, expected, atol)
    _show(f"✓ **Checked:** {what}", kind="identity")


def claim(
    where: str,
    statement: str,
    measured: str,
    holds: Truths | Mapping[str, Truths],
    expect: Verdict = "reproduced",
    applies: bool = True,
    *,
    fails: Collection[str] = (),
) -> None:
    """Give a claim of the paper its verdict, by the rule on the Claims page.

    Parameters
    ----------
    where, statement, measured : str
        The place in the paper, the claim in our words, and what we measured, in Markdown.
    holds : bool, or a mapping or Series from each part's name to its booleans
        A part holds if all of its booleans are true. The claim is "reproduced" if every part
        holds, and "partly" if some do. A list gives parts without names.
    expect : {"reproduced", "partly", "not reproduced"}
        The verdict that the chapter's prose relies on. Any other raises `CheckError`.
    applies : bool
        False if this run's settings are not those the claim is about; nothing is asserted.
    fails : collection of str
        With "partly", the parts that the prose says fail. Any other pattern raises `CheckError`.
    """
    body = f"**Claim ({where}).** {statement}\n\n**Measured.** {measured}\n\n"
    if not _applies(applies):
        return _show(body + _NO_VERDICT, kind="unjudged")
    _refuse_nan(measured)
    tests = _tests(holds)
    parts = {name: all(truths) for name, truths in tests.items()}
    verdict, failed = _verdict(parts.values()), [name for name in parts if not parts[name]]
    if verdict != expect:
        raise CheckError(f"{where}: {statement} Expected {expect!r}, found {verdict!r}. {measured}")
    if expect == "partly" and set(fails) != set(failed):
        raise CheckError(f"{where}: {statement} Expected {fails} to fail, not {failed}. {measured}")
    marks = _marks(parts)
    record = {"where": where, "statement": statement, "measured": measured, "verdict": verdict}
    _show(f"{body}**Verdict: {verdict}.** {marks}".strip(), kind="claim", parts=marks, **record)


def erratum(
    where: str, text: str, confirmed: Truths, applies: bool = True, *, misprint: bool = False
) -> None:
    """Record a slip in the paper, which the chapter must have `confirmed` by computation.

    The Equations page marks the equations that `where` names, as "Eq. 16" or "Eqs. 28 and 29".
    `misprint` says that they are false as printed.
    """
    body = f"**Erratum ({where}).** {text}"
    if not _applies(applies):
        return _show(f"{body} {_NO_VERDICT}", kind="unjudged")
    _refuse_nan(text)
    if not all(_truths(confirmed)):
        raise CheckError(f"The erratum on {where} is not confirmed: {text}")
    _show(body, kind="erratum", where=where, text=text, misprint=misprint)


def finding(statement: str, holds: Truths, applies: bool = True) -> None:
    """State a result of ours. Where it does not apply, it is neither asserted nor stated."""
    if not _applies(applies):
        return
    _refuse_nan(statement)
    if not all(_truths(holds)):
        raise CheckError(f"This finding does not hold: {statement}")
    _show(f"**Finding.** {statement}", kind="finding", text=statement)


def _applies(applies: bool) -> bool:
    if not isinstance(applies, bool | np.bool_):
        raise TypeError(f"applies must be True or False, not {applies!r}.")
    return bool(applies)


def _refuse_nan(words: str) -> None:
    """Catch a failed computation in the prose, since a comparison hides it in a plain False."""
    if re.search(r"\bnan\b", words):
        raise CheckError(f"A number in this statement could not be computed: {words}")


def _truths(holds: Truths) -> list[bool]:
    truths = list(holds) if isinstance(holds, Iterable) else [holds]
    booleans = all(isinstance(truth, bool | np.bool_) for truth in truths)
    if not truths or not booleans or isinstance(holds, Mapping | pd.DataFrame):
        raise TypeError(f"A check needs one or more booleans, not {holds!r}.")
    return [bool(truth) for truth in truths]


def _tests(holds: Truths | Mapping[str, Truths]) -> dict[Hashable, list[bool]]:
    """Gather the booleans of each part, under its name or else its position."""
    if not isinstance(holds, Mapping | pd.Series) or len(holds) == 0:
        return {place: [truth] for place, truth in enumerate(_truths(holds))}  # type: ignore[arg-type]
    tests: dict[Hashable, list[bool]] = {}
    for name, truths in holds.items():
        tests.setdefault(name, []).extend(_truths(truths))
    return tests


def _verdict(parts: Collection[bool]) -> Verdict:
    if all(parts):
        return "reproduced"
    return "partly" if any(parts) else "not reproduced"


def _marks(parts: Mapping[Hashable, bool]) -> str:
    """List the parts with a tick or a cross, if there are several and they have names."""
    if len(parts) == 1 or not all(isinstance(name, str) for name in parts):
        return ""
    return "; ".join(f"{'✓' if held else '✗'}\N{NBSP}{name}" for name, held in parts.items()) + "."


def _compare(what: str, got: ArrayLike, expected: ArrayLike, atol: float) -> None:
    if not 0 <= atol < np.inf:
        raise ValueError(f"{what}: atol must be a finite number, 0 or more, not {atol!r}.")
    left, right = _comparable(what, got, expected)
    objects = [x for side in (left, right) if side.dtype == object for x in side.flat]
    if any(hasattr(x, "free_symbols") for x in objects):
        from sympy import simplify

        gaps = [simplify(gap) for gap in np.ravel(left - right)]
        if symbolic := [gap for gap in gaps if not gap.is_number]:
            raise CheckError(f"{what}: the two sides differ by {symbolic[0]}.")
        left, right = np.array(gaps), np.array(0)
    left, right = left.astype(complex), right.astype(complex)
    if not (np.isfinite(left).all() and np.isfinite(right).all()):
        raise CheckError(f"{what}: a side holds something that is not a finite number.")
    if (gap := np.abs(left - right).max()) > atol:
        raise CheckError(f"{what}: the two sides differ by {gap:.3g}, more than {atol:g}.")


def _comparable(what: str, got: ArrayLike, expected: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return both sides as arrays, if their agreement would mean anything."""
    left, right = np.asarray(got), np.asarray(expected)
    if left.size == 0 or (right.ndim and left.shape != right.shape):
        raise CheckError(f"{what}: cannot compare shapes {left.shape} and {right.shape}.")
    if left.ndim and (got is expected or np.shares_memory(left, right)):
        raise CheckError(f"{what}: the two sides are one and the same array.")
    labelled = [side for side in (got, expected) if isinstance(side, pd.Series | pd.DataFrame)]
    labels = [[list(axis) for axis in side.axes] for side in labelled]
    if len(labels) == 2 and labels[0] != labels[1]:
        raise CheckError(f"{what}: the two sides are labelled {labels[0]} and {labels[1]}.")
    return left, right


def _show(markdown: str, **record: object) -> None:
    display({"text/markdown": markdown}, metadata={"leeway": record}, raw=True)
