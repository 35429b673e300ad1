"""True totals from a study in which some rows were checked, for every draw of its counts.

An axis of true values has one more entry, the last, for the rows that were not checked.
"""

from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import chdtrc, kl_div

from leeway.channel import Channel, normalize
from leeway.data.types import Table
from leeway.errors import LeewayWarning, UnconvergedWarning, warn
from leeway.solvers import em, misfit
from leeway.solvers.draws import DESIGN, TINY, WEIGHTS, Draws, Sums, unseen_weight

Errors: TypeAlias = Sequence[Channel] | Literal["separate", "shared"]
"""Each group's noise; or, where only checked rows tell of it, whether groups have it in common."""

CHECKED, UNCHECKED = slice(-1), -1  # along an axis of true values

DATA_TOLERANCE, DRAW_TOLERANCE = 1e-12, 1e-3  # EM's, for the data and for each redraw of them
RESIDUE = 1e-8  # a fitted share below this is zero


def is_two_phase(sums: Sums, errors: Errors) -> bool:
    """Whether each group stands alone. Error rates that no row reveals cannot be shared."""
    return errors == "separate" or (errors == "shared" and _has_unchecked_value(sums.sum(axis=1)))


def _has_unchecked_value(sums: Sums) -> bool:
    """Whether some recorded value has rows, but none that were checked."""
    return bool((sums[WEIGHTS, ..., UNCHECKED] * ~sums[WEIGHTS, ..., CHECKED].any(axis=-1)).any())


def two_phase(sums: Sums, draws: Draws) -> Table:
    """Share each recorded value's rows out as its checked ones were; return the true totals.

    With error rates that are free, this is the maximum of the likelihood, however the chance of
    being checked depends on what was recorded.
    """
    checked = draws.cells(sums[..., CHECKED], together=sums.shape[-2] > 2)
    rows = checked.sum(axis=-1) + draws.cells(sums[..., UNCHECKED], extra=0)
    return (rows[..., None] * normalize(checked)).sum(axis=-2)


def as_recorded(sums: Sums) -> Sums:
    """Let a recorded value that was never checked stand as it is, in the estimate only."""
    size = sums.shape[-2]
    if _has_unchecked_value(sums):
        warn(
            "Some group has a recorded value of which no row was checked. The estimate takes those "
            "rows as recorded, and the interval allows for their being anything.",
            LeewayWarning,
        )
    return sums + TINY * np.eye(size, size + 1)


def likeliest(sums: Sums, errors: Errors, draws: Draws) -> Table:
    """Fit checked and unchecked rows together by EM; return the true totals ``[group, true]``."""
    n_groups, size = sums.shape[1:3]
    # Checked rows that are pooled, over groups or over recorded values, share their extra rows.
    checked = draws.cells(sums[..., CHECKED], 1 / n_groups if errors == "shared" else 1 / size)
    unchecked = draws.cells(sums[..., UNCHECKED])[..., None]

    def step(filled: Table) -> Table:
        """From all rows' expected ``[group, recorded, true]`` counts to better ones."""
        joint = _fit_matrices(filled, errors, draws) * normalize(filled.sum(axis=-2))[..., None, :]
        return checked + unchecked * normalize(joint)

    filled = _run_em(step, checked + unchecked * normalize(checked + 1 / size))
    totals = filled.sum(axis=-2)
    _check_fit(sums, _fit_matrices(filled, errors, draws)[0] * totals[0, :, None])
    return totals


def _fit_matrices(filled: Table, errors: Errors, draws: Draws) -> Table:
    """The M-step for each group's matrix."""
    if isinstance(errors, str):
        return normalize(filled.sum(axis=1, keepdims=True).mT).mT
    matrices = np.empty_like(filled)
    for channel in dict.fromkeys(errors):
        users = [group for group, own in enumerate(errors) if own is channel]
        matrix = channel.matrix[None]
        if channel.audit is not None:
            matrix = normalize((draws.audit(channel) + filled[:, users].sum(axis=1)).mT).mT
        matrices[:, users] = matrix[:, None]
    return matrices


def _run_em(step: Callable[[Table], Table], start: Table) -> Table:
    """Run EM on all the draws at once."""
    tolerance = np.where(np.arange(len(start)) == 0, DATA_TOLERANCE, DRAW_TOLERANCE)
    filled, converged = em.run(step, start, tolerance)
    if not converged:
        warn("The fit to the checked rows did not converge. Check more rows.", UnconvergedWarning)
    # EM only approaches zero, and a ratio of what it leaves behind would be arbitrary.
    return filled * (filled > RESIDUE * filled.sum(axis=(2, 3), keepdims=True))


def _check_fit(sums: Sums, fitted: Table) -> None:
    """Refuse fitted ``[group, recorded, true]`` counts that lie too far from those seen."""
    seen, unit = sums[WEIGHTS], unseen_weight(sums).max()
    unit *= max((sums[DESIGN] ** 2).sum() / seen.sum(), 1)  # clusters make counts vary more
    checked = seen[..., CHECKED]
    expected = checked.sum(axis=-1, keepdims=True) * normalize(fitted)
    deviance = kl_div(checked, expected).sum() + kl_div(seen.sum(-1), fitted.sum(-1)).sum()
    if chdtrc(checked.size, 2 * deviance / unit) < misfit.LEVEL:
        raise ValueError(
            "The checked rows contradict the noise that was declared or shared. Leave the noise "
            "out: checked rows need none, and each group then gets error rates of its own."
        )


def both_checked(sums: Sums, draws: Draws) -> Table:
    """As `two_phase`, for pairs of values. A row checked for one gets the other filled in."""
    cells = sums.reshape(-1, 4, 3, 3)  # by recorded pair, true exposure and true outcome
    complete, unchecked = cells[..., CHECKED, CHECKED], cells[..., UNCHECKED:, UNCHECKED:]
    pairs = np.concatenate([complete.reshape(-1, 4, 4), unchecked[..., 0]], axis=-1)
    both = draws.cells(as_recorded(pairs)[..., CHECKED], together=not _has_unchecked_value(pairs))
    both = both.reshape(-1, 4, 2, 2)
    first = draws.cells(cells[..., CHECKED, UNCHECKED:], extra=0)
    second = draws.cells(cells[..., UNCHECKED:, CHECKED], extra=0)
    neither = draws.cells(unchecked, extra=0)

    def step(filled: Table) -> Table:
        return both + first * normalize(filled) + second * normalize(filled.mT).mT

    filled = _run_em(step, both + (first + second) / 2)
    return (filled * (1 + neither / (filled.sum(axis=(2, 3), keepdims=True) + TINY**2))).sum(axis=1)
