"""Borrowing strength: a Dirichlet prior, as strong as the counts themselves suggest."""

from collections.abc import Iterable

from scipy.special import gammaln

from leeway.data.types import Table


def evidence(counts: Table, mean: Table, strength: float) -> float:
    """Return the log-likelihood of ``counts`` under a prior of this strength, up to a constant.

    Each line of ``counts`` along the last axis is drawn from shares of its own, and those shares
    from a Dirichlet distribution about ``mean``, which sums to one along that axis.
    """
    cells = gammaln(counts + strength * mean) - gammaln(strength * mean)
    return cells.sum() - (gammaln(counts.sum(axis=-1) + strength) - gammaln(strength)).sum()


def best_strength(counts: Table, mean: Table, strengths: Iterable[float]) -> float:
    """Return the strength under which ``counts`` are likeliest."""
    return max(strengths, key=lambda strength: evidence(counts, mean, strength))
