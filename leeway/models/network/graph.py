"""The graph with its tables, fitted to all the rows or to those outside a fold."""

from collections.abc import Sequence
from dataclasses import dataclass

from leeway.channel import Channel, normalize
from leeway.data.types import Table
from leeway.models.network import core
from leeway.models.network.inference import Eliminator, Factor
from leeway.models.network.records import Records
from leeway.models.network.structure import Graph
from leeway.models.network.tables import Family


@dataclass(frozen=True)
class Network:
    """A ``graph`` with each column's ``naive`` table, and its ``own`` table given its parents.

    The ``factors`` are the latter, except that one for the ``inner`` columns replaces theirs.
    """

    graph: Graph
    inner: list[int]
    prior: Table
    naive: list[Table]
    own: dict[int, Factor]
    factors: list[Factor]
    converged: bool

    @classmethod
    def fit(
        cls, records: Records, graph: Graph, inner: list[int], prior: Table, naive: list[Table]
    ) -> "Network":
        """Recover P(column | class, parents) for each column, then refit the core, if any."""
        own, converged = {}, True
        for j, parents in graph.items():
            own[j] = Factor((j,), naive[j])
            if parents:
                joint, settled = Family(records, [*parents, j], naive[j]).recover(len(parents))
                own[j] = Factor((*parents, j), normalize(joint))
                converged &= settled
        factors = [factor for j, factor in own.items() if j not in inner]
        if inner:
            joined, settled = core.refit(records, inner, prior, [own[j] for j in inner])
            factors.insert(0, joined)
            converged &= settled
        return cls(graph, inner, prior, naive, own, factors, converged)

    def scorer(self, channels: Sequence[Channel]) -> Eliminator:
        return Eliminator(self.prior, self.factors, channels)

    def naive_scorer(self, channels: Sequence[Channel]) -> Eliminator:
        lone = [Factor((j,), table) for j, table in enumerate(self.naive)]
        return Eliminator(self.prior, lone, channels)
