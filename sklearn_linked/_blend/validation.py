"""The validation split: links held out of training, to learn the terms' weights."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.link_table import LinkTable
from .._graph.links import table_matrix
from .._graph.relations import Relation
from .._graph.split import split_links, split_sessions, split_targets
from .cold import draw_cold_nodes
from .order import basket_ranks
from .walker import confidence, typical_weight

# Recency is read on these multiples of the half-life.
_TIME_SCALES = {"latest": 0.25, "recent": 1.0, "lasting": 4.0}
_HELD_SHARE = 0.1
# A small graph without times gives up to twice that share, to reach this many links.
_WANTED_HELD = 3000
_MAX_HELD = 20_000
_MIN_LINKS = 400
_NEGLIGIBLE_SHARE = 0.05
# Without times, a new item is taken to gain this many times an old one's links.
_NEW_ITEM_GAIN = 5


class Validation(NamedTuple):
    """The `whole` graph, split into the `held` links and the `rest`.

    A very small graph holds out nothing. All links of the `cold_nodes` are missing from
    `rest`. `rated_types` are the link types that hold ratings.
    """

    whole: GraphData
    rest: GraphData
    held: LinkTable
    cold_nodes: np.ndarray
    half_life: float | None
    is_ordered: bool = False
    rated_types: Sequence[int] = ()

    @classmethod
    def of(
        cls,
        graph_data: GraphData,
        half_life: float | None,
        rng: np.random.Generator,
        *,
        can_spare: bool = True,
        reads_order: bool = False,
    ) -> "Validation":
        """Set aside the latest events of a timed graph, and otherwise random links."""
        links, cold_nodes = graph_data.links, np.empty(0, np.int32)
        size = links.n_records
        if size < _MIN_LINKS or not (can_spare and len(links)):
            nothing = links.unordered_table().take(slice(0))
            is_ordered = reads_order and links.events is not None
            return cls(
                graph_data, graph_data, nothing, cold_nodes, half_life, is_ordered
            )
        share = _HELD_SHARE
        if links.events is None:
            share = float(np.clip(_WANTED_HELD / size, share, 2 * share))
        elif links.events.times[0] == links.events.times[-1]:  # type: ignore[index]
            links = links.with_table(links.unordered_table())  # there is no order
        split = split_sessions(links, graph_data.relation(), share, _MAX_HELD)
        rest, held = split or next(split_links(links, share, rng, most=_MAX_HELD))
        if graph_data.relation().is_bipartite and graph_data.features is not None:
            # A random split leaves hardly any item without links, so simulate new ones.
            cold_nodes = draw_cold_nodes(graph_data, rest.degree(), _MAX_HELD, rng)
            rest, of_cold_nodes = split_targets(rest, cold_nodes)
            if rest.events is None:
                is_asked = rng.random(of_cold_nodes.n_rows) < _NEW_ITEM_GAIN * share
                held = LinkTable.concat([held, of_cold_nodes.take(is_asked)])
        is_ordered = reads_order and rest.events is not None
        shown = replace(graph_data, links=rest)
        return cls(graph_data, shown, held, cold_nodes, half_life, is_ordered)

    def held_links(self, relation: Relation) -> sp.csr_array:
        """Return how much each held-out link counts: 1 on average for each source.

        A source's nth held-out basket counts 1/n, as the terms know only the events
        before its first. Otherwise long histories would hide what follows what. Ratings
        count by their confidence, which favors the terms that find high ratings.
        """
        table = relation.examples(self.held)
        weights = np.ones(table.n_rows)
        if self.is_ordered:
            weights /= 1 + basket_ranks(table)
            totals = np.bincount(table.sources, weights)[table.sources]
            weights *= np.bincount(table.sources)[table.sources] / totals
        for code in self.rated_types:
            is_rated = table.type_codes == code
            typical = typical_weight(self.whole.links.matrices[code])
            weights[is_rated] *= confidence(table.weights[is_rated], typical)
        table = table._replace(weights=weights.astype(np.float32), types=None)
        table = table.take(np.argsort(-weights, kind="stable"))
        firsts = np.unique(table.keys(directed=True), return_index=True)[1]
        return table_matrix(table.take(firsts), len(self.rest), directed=True)

    @property
    def is_negligible(self) -> bool:
        """Whether the held-out links are random, and too few to change statistics."""
        if self.whole.links.events is not None or len(self.cold_nodes):
            return False
        return self.held.n_rows < _NEGLIGIBLE_SHARE * len(self.whole.links)

    @property
    def with_all_types(self) -> GraphData:
        """Where to measure the types' units: `rest`, unless it lacks most of a type."""
        pairs = zip(self.rest.links.matrices, self.whole.links.matrices, strict=True)
        is_lacking = any(2 * shown.nnz < full.nnz for shown, full in pairs)
        return self.whole if is_lacking else self.rest

    @property
    def half_lives(self) -> dict[str, float]:
        """The half-lives under which the terms read the events."""
        if self.half_life is None:
            return {}
        return {name: self.half_life * ratio for name, ratio in _TIME_SCALES.items()}

    @property
    def new_item_gain(self) -> float:
        """How many times as many held-out links a cold node has as another."""
        return _NEW_ITEM_GAIN if self.rest.links.events is None else 1.0
