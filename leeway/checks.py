"""Checks that a chapter makes in view of its reader.

Each one raises if it fails and shows a line if it passes. The line carries a record in its
metadata, from which the book's Equations and Claims pages are made.
"""

import os
import re
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, Literal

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

#: Whether the settings are not the book's, as the command or `at_book_settings` has found.
rerun = os.environ.get("LEEWAY_RERUN") == "yes"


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
        holds, and "partly" if some do. A list gives parts without names. With no part at all, it is
        "not judged", and `measured` says why.
    expect : {"reproduced", "partly", "not reproduced"}
        The book's verdict. At the book's settings, any other raises `CheckError`.
    fails : collection of str
        With "partly", the parts that the prose says fail. Any other pattern raises `CheckError`.
    """
    if _holds_nan(measured):
        holds, measured = {}, f"A number could not be computed. {measured}"
    parts = _parts(holds)
    verdict, failed = judge(parts), [name for name in parts if not parts[name]]
    if not rerun and verdict != expect:
        raise CheckError(f"{where}: {statement} Expected {expect!r}, found {verdict!r}. {measured}")
    if not rerun and expect == "partly" and set(fails) != set(failed):
        raise CheckError(f"{where}: {statement} Expected {fails} to fail, not {failed}. {measured}")
    body, marks = f"**Claim ({where}).** {statement}\n\n**Measured.** {measured}", _marks(parts)
    record = {"where": where, "statement": statement, "measured": measured, "verdict": verdict}
    record |= {"kind": "claim", "parts": marks, "book": expect}
    _show(f"{body}\n\n**Verdict: {verdict}.** {marks}".strip(), **record)


def judge(holds: Truths | Mapping[Any, Truths]) -> str:
    """Return the verdict that `claim` would give."""
    if not (parts := _parts(holds).values()):
        return "not judged"
    if all(parts):
        return "reproduced"
    return "partly" if any(parts) else "not reproduced"


def erratum(where: str, text: str, confirmed: Truths, *, misprint: bool = False) -> None:
    """Record a slip in the paper, which the book's run must have `confirmed` by computation.

    The Equations page marks the equations that `where` names, as "Eq. 16" or "Eqs. 28 and 29".
    `misprint` says that they are false as printed.
    """
    record = {"kind": "erratum", "where": where, "text": text, "misprint": misprint}
    _conclude(f"**Erratum ({where}).** {text}", confirmed, record)


def finding(statement: str, holds: Truths) -> None:
    """State a result of the book's own run. A re-run neither asserts nor states it."""
    _conclude(f"**Finding.** {statement}", holds, {"kind": "finding", "text": statement})


def _conclude(markdown: str, holds: Truths, record: Mapping[str, object]) -> None:
    if rerun:
        return
    if _holds_nan(markdown):
        raise CheckError(f"A number in this statement could not be computed: {markdown}")
    if not all(_truths(holds)):
        raise CheckError(f"This does not hold: {markdown}")
    _show(markdown, **record)


def _holds_nan(words: str) -> bool:
    """Catch a failed computation in the prose, since a comparison hides it in a plain False."""
    return bool(re.search(r"\bnan\b", words))


def _truths(holds: Truths) -> list[bool]:
    truths = list(holds) if isinstance(holds, Iterable) else [holds]
    booleans = all(isinstance(truth, bool | np.bool_) for truth in truths)
    if not truths or not booleans or isinstance(holds, Mapping | pd.DataFrame):
        raise TypeError(f"A check needs one or more booleans, not {holds!r}.")
    return [bool(truth) for truth in truths]


def _parts(holds: Truths | Mapping[str, Truths]) -> dict[Hashable, bool]:
    """Return whether each part holds, under its name or else its position."""
    if not isinstance(holds, Mapping | pd.Series):
        return dict(enumerate(_truths(holds)))
    parts: dict[Hashable, bool] = {}
    for name, truths in holds.items():
        parts[name] = all(_truths(truths)) and parts.get(name, True)
    return parts


def _marks(parts: Mapping[Hashable, bool]) -> str:
    """List the parts with a tick or a cross, if there are several and they have names."""
    if len(parts) < 2 or not all(isinstance(name, str) for name in parts):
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
