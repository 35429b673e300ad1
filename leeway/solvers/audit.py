"""Steadying a matrix that a small audit gave.

With three cases for each value, the raw shares are mostly luck, and undoing them does more harm
than the noise did. So the default method first lets the values lend each other evidence, and then
corrects only as far as the audit's size supports. Intervals always use the audit as it is.
"""

import numpy as np
from scipy.special import softmax

from leeway.channel import Channel, normalize
from leeway.data.types import Table
from leeway.solvers.dirichlet import evidence

STRENGTHS = 2.0 ** np.arange(1, 8)
"""The pseudo-cases to try for each entry. The audit's likelihood weighs them."""

HALF_TRUSTED = 45
"""An audit of this many cases is followed half way, and one of four times as many all but fully."""


def shrunk(channel: Channel) -> Channel:
    """Return the channel to classify with: itself, unless it came from an audit."""
    if (audit := channel.audit) is None or channel.size < 2:
        return channel
    cases = audit.sum()
    right = (np.trace(audit) + 1) / (cases + 2)
    matrix = _towards(audit, _typical(audit, right))
    # Taking records at face value is the safe side, unless they are clearly worse than guesses.
    if right + 2 * np.sqrt(right * (1 - right) / cases) > 1 / channel.size:
        trust = cases**2 / (cases**2 + HALF_TRUSTED**2)
        matrix = trust * matrix + (1 - trust) * np.eye(channel.size)
    return Channel.dense(matrix, audit)


def as_audited(channel: Channel) -> Channel:
    """Undo `shrunk`."""
    audit = channel.audit
    return channel if audit is None else Channel.dense(audit / audit.sum(axis=0), audit)


def _typical(audit: Table, right: float) -> Table:
    """The matrix in which every value is right as often, and errs where the audit's errors went."""
    same = np.eye(len(audit))
    wrong_records = audit.sum(axis=1) - np.diag(audit) + 1  # so that each stays possible
    return right * same + (1 - right) * normalize(wrong_records * (1 - same)).T


def _towards(audit: Table, centre: Table) -> Table:
    """The posterior mean under Dirichlet priors about ``centre``, of unknown strength."""
    cases, strengths = audit.sum(axis=0), STRENGTHS * len(audit)
    support = [evidence(audit.T, centre.T, strength) for strength in strengths]
    own = softmax(support) @ (cases / (cases + strengths[:, None]))
    return own * audit / cases + (1 - own) * centre
