"""Label noise: its channel, its compatibility, and the class prior that joins the two.

Section 3.2 takes the compatibility P(C | C') as given. Usually it is the channel P(C' | C) that is
known, and the paper leaves out the step between. The labels are one more noisy column, so its own
method recovers the prior, and Bayes' rule does the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from leeway.channel import Channel, compatibility, forward, normalize
from leeway.data.domain import Domain
from leeway.data.types import Table, Value
from leeway.noise.declared import channel_on, check_order, is_noisy
from leeway.noise.models import NoiseModel, blame
from leeway.noise.tables import Compatibility
from leeway.solvers import audit, misfit
from leeway.solvers.columns import Tables
from leeway.solvers.problem import Mixing, Problem
from leeway.solvers.tables import Solution, solve

MOST_TESTED = 2_000
"""The values among whose rows the label noise is tested."""

STEADYING_ROWS = 5
"""The default method steadies the prior with a row for each class, and this many at least."""


@dataclass(frozen=True, eq=False)
class LabelNoise:
    """The noise in the labels, and the rows recorded in each class (``totals``).

    ``given`` is the compatibility if that is what was declared. ``channel`` then follows from it.
    """

    totals: Table
    channel: Channel
    given: Table | None = None
    method: str = "bayes"

    @classmethod
    def declared(
        cls,
        model: NoiseModel,
        listed: Domain,
        classes: Sequence[Value],
        totals: Table,
        method: str = "bayes",
    ) -> "LabelNoise":
        """Read a model over the classes as ``listed``, and put it in the order of ``classes``."""
        if not is_noisy(model):
            return cls(totals, Channel.symmetric(1, len(totals)), None, method)
        positions = listed.find(classes)
        order = np.ix_(positions, positions)
        if isinstance(model, Compatibility):
            with blame(None):
                given = model.matrix(listed.values)[order]
            check_order(model, listed)
            return cls(totals, forward(given, totals), given, method)
        channel = channel_on(model, listed)
        if channel.is_dense:
            cases = None if channel.audit is None else channel.audit[order]
            channel = Channel.dense(channel.matrix[order], cases)
        return cls(totals, audit.shrunk(channel) if method == "bayes" else channel, None, method)

    @property
    def is_clean(self) -> bool:
        return self.given is None and self.channel.is_clean

    @cached_property
    def shares(self) -> Solution:
        """P(C) as the counts give it, unsmoothed: the figure to report."""
        method = "paper" if self.method == "paper" else "mle"
        return self._solve(audit.as_audited(self.channel), method, alpha=0)

    @cached_property
    def steadied(self) -> Solution:
        """P(C) to classify with. The default method smooths it, so that no class is ruled out."""
        if self.method != "bayes" or self.channel.is_clean:
            return self.shares
        return self._solve(self.channel, "bayes", alpha=max(1, STEADYING_ROWS / len(self.totals)))

    @property
    def prior(self) -> Table:
        return self.steadied.conditional[0]

    @cached_property
    def compatibility(self) -> Table:
        """P(C | C'), which Eq. 20 needs: as declared, or else by Bayes' rule."""
        return compatibility(self.channel.matrix, self.prior) if self.given is None else self.given

    def mixing(self, tables: Tables, totals: Table) -> Mixing:
        """Return how true classes make up each recorded one, among the rows that ``tables`` count.

        True classes may leave a column missing at different rates, which shifts the mixture.
        ``totals`` are the recorded classes' rows, on the tables' scale.
        """
        mixing = Mixing(self.compatibility)
        padded = tables.padded()
        answered = padded.segments.sum(padded.array).T
        missing = np.maximum(totals - answered, 0)
        gaps = np.flatnonzero(missing.sum(axis=1) > 1e-9 * totals.sum())
        if not len(gaps):
            return mixing
        # Whether a cell is there is one more clean column, so Eq. 20 recovers its rate too.
        split = [np.stack([answered[j], missing[j]], axis=1) for j in gaps]
        alpha = "auto" if self.method == "bayes" else 0
        solved = solve(split, [Channel.symmetric(1, 2)] * len(gaps), mixing, self.method, alpha)
        shares = np.ones(answered.T.shape)
        shares[:, gaps] = np.stack([table[:, 0] for table in solved.conditionals], axis=1)
        return replace(mixing, answered=shares)

    def contradicted_by(self, counts: Table) -> bool:
        """Whether the labels show less than this noise, overall or among rows with one value.

        ``counts`` is shaped (n_classes, n_values). The commonest values have the most to tell.
        """
        if self.given is not None or self.channel.is_clean:
            return False
        if counts.shape[1] > MOST_TESTED:
            counts = counts[:, np.argpartition(counts.sum(axis=0), -MOST_TESTED)[-MOST_TESTED:]]
        by_value = np.vstack([self.totals, counts.T])
        return bool(misfit.contradicts(Problem(by_value, [audit.as_audited(self.channel)]))[0])

    def _solve(self, channel: Channel, method: str, alpha: float) -> Solution:
        if self.given is None and not channel.is_clean:
            return solve([self.totals[None]], [channel], None, method, alpha)[0]
        recorded = normalize(self.totals[None])
        shares = recorded if self.given is None else recorded @ self.given
        return Solution(shares, "exact", signal=1.0, smoothing=0.0, mismatch=False)
