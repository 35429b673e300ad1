"""The graph with its tables, fitted to all the rows or to those outside a fold."""

from collections.abc import Sequence
from dataclasses import dataclass

from leeway.channel import Channel, normalize
from leeway.data.types import Table
from leeway.models.network.core import refit_core
from leeway.models.network.inference import Eliminator, Factor
from leeway.models.network.records import Records
from leeway.models.network.structure import Graph
from leeway.models.network.tables import Family


@dataclass(frozen=True)
class BayesNet:
    """A ``graph`` with each column's ``naive`` table, and its table given its parents.

    The ``factors`` are those ``families``, except that one for the ``core`` replaces its columns'.
    """

    graph: Graph
    core: list[int]
    prior: Table
    naive: list[Table]
    families: dict[int, Factor]
    factors: list[Factor]
    converged: bool

    @classmethod
    def fit(
        cls, records: Records, graph: Graph, core: list[int], prior: Table, naive: list[Table]
    ) -> "BayesNet":
        """Recover P(column | class, parents) for each column, then refit the core, if any."""
        families, converged = {j: Factor((j,), naive[j]) for j in graph}, []
        for j in filter(graph.get, graph):
            joint, finished = Family(records, [*graph[j], j], naive[j]).recover()
            families[j] = Factor((*graph[j], j), normalize(joint))
            converged.append(finished)
        factors = [factor for j, factor in families.items() if j not in core]
        if core:
            joined, finished = refit_core(records, core, prior, [families[j] for j in core])
            factors.insert(0, joined)
            converged.append(finished)
        return cls(graph, core, prior, naive, families, factors, all(converged))

    def scorer(self, channels: Sequence[Channel]) -> Eliminator:
        """Score rows under this noise."""
        return Eliminator(self.prior, self.factors, channels)

    def naive_scorer(self, channels: Sequence[Channel]) -> Eliminator:
        """Score them as if the graph had no edges."""
        return Eliminator(self.prior, [Factor((j,), t) for j, t in enumerate(self.naive)], channels)
