"""Held-out links in a model's own positions, and the negative samples to match them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.link_table import LinkTable, is_among
from .._graph.links import Links, table_matrix
from .._graph.relations import Relation
from .._graph.times import ages, are_dates
from .._utils.warnings import warn
from .._views import Edges, Events, Graph
from .negatives import sample_negatives
from .scores import LinkScores


class NothingToScoreError(ValueError):
    """There are no held-out links, or no non-links to compare them with."""


def check_edges(held_out: Any) -> Edges:
    """Refuse anything but a view of links or events."""
    if isinstance(held_out, Edges):
        return held_out
    found = "a Graph, whose rows are nodes"
    if not isinstance(held_out, Graph):
        found = f"a {type(held_out).__name__}"
    raise ValueError(
        f"Link scores need held-out links, but got {found}. Split graph.edges "
        "instead, as in cross_val_score(model, graph.edges); for a matrix of held-out "
        "links, pass Graph(matrix).edges."
    )


def unseen_nodes(known: GraphData, edges: Edges) -> Graph | None:
    """Return the nodes that a model never saw, with attributes but without links."""
    whole = edges._data
    rows = np.flatnonzero(known.nodes.match(whole.nodes) < 0)
    if not len(rows):
        return None
    if len(rows) == len(whole):
        warn(
            "The model knows none of the held-out graph's nodes: its names are like "
            f"{known.nodes.names[:3].tolist()}, and theirs like "
            f"{whole.nodes.names[:3].tolist()}. Nodes are matched by name."
        )
    unseen = whole.among(rows)
    no_links = unseen.links.with_table(unseen.links.unordered_table().take(slice(0)))
    return Graph._of(replace(unseen, links=no_links))


def link_keys(links: Links, relation: Relation) -> np.ndarray:
    """Return the sorted keys of the pairs that a relation's links join."""
    return np.unique(relation.keys(links.unordered_table().of_type(relation.link_type)))


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Distinct pairs to score, the training graph, and the held-out graph's links.

    Between two sets, each pair starts at the relation's source.
    """

    graph_data: GraphData
    relation: Relation
    links: LinkTable
    whole: LinkTable

    @classmethod
    def of(
        cls,
        graph_data: GraphData,
        edges: Edges,
        *,
        link_type: Any = None,
        allow_training: bool = True,
        include_known: bool = False,
        is_forecast: bool = True,
    ) -> "HeldOut":
        """Match `edges` by name to a training graph that holds all their nodes."""
        relation = graph_data.relation(graph_data.links.type_code(link_type))
        given = edges._data.links
        if relation.directed and not given.directed:
            raise ValueError(
                "The model was fitted on directed links, and the held-out ones have no "
                "direction. Build their graph with directed=True."
            )
        code = None if given.type_names is None else given.type_code(link_type)
        positions = graph_data.nodes.match(edges._data.nodes)
        table = edges._table.of_type(code).renumbered(positions)
        if not table.n_rows:
            raise NothingToScoreError("There are no held-out links. Hold some out.")
        keys, rows = np.unique(relation.keys(table), return_index=True)
        links = relation.oriented(table.take(rows))._replace(times=None, types=None)

        is_known = is_among(keys, link_keys(graph_data.links, relation))
        # Later events and other types may well repeat a pair that is known.
        may_repeat = isinstance(edges, Events) and edges._rows is not None
        may_repeat |= code is None and given.n_types > 1
        if is_forecast and (include_known or not is_known.all()):
            _refuse_later_training(graph_data.links, relation, table)
        if not include_known:
            _report_training_links(is_known, may_repeat, allow_training)
            links = links if is_known.all() else links.take(~is_known)
        whole = given.unordered_table().of_type(code).renumbered(positions)
        return cls(graph_data, relation, links, whole)

    def targets(self) -> sp.csr_array:
        """Return the held-out links, with a row for each node that ranks them."""
        links = self.links._replace(weights=np.ones(self.links.n_rows, np.float32))
        is_one_way = not self.relation.is_symmetric
        return table_matrix(links, len(self.graph_data), directed=is_one_way)

    def against_negatives(
        self,
        link_scores: LinkScores,
        rng: np.random.RandomState,
        *,
        match_degrees: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the labels and scores of the links and of as many non-links."""
        links, relation, known = self.links, self.relation, self.graph_data.links
        shares = None
        if match_degrees:
            shares = _degree_matched_shares(known, relation, links)
        whole = self.whole._replace(weights=np.ones(self.whole.n_rows, np.float32))
        taken = table_matrix(whole, known.n_nodes, relation.directed)
        taken += abs(relation.matrix(known))
        negatives = sample_negatives(relation, taken, links.n_rows, rng, shares)
        if negatives.n_rows < links.n_rows:
            warn(
                f"The graph is too dense to supply {links.n_rows:,} non-links: "
                f"{negatives.n_rows:,} were found. Drop the weakest links if they mean "
                "'no link'."
            )
        if not negatives.n_rows:
            raise NothingToScoreError(
                "The graph is too dense to supply any non-link to compare the held-out "
                "links with. Drop the weakest links if they mean 'no link'."
            )
        pairs = LinkTable.concat([links, negatives])
        scores = link_scores._score_links(pairs.sources, pairs.targets, relation)
        return np.arange(len(scores)) < links.n_rows, scores


def _degree_matched_shares(
    known: Links, relation: Relation, links: LinkTable
) -> tuple[np.ndarray, np.ndarray]:
    """Weigh nodes so that draws have the degrees that the ends of `links` have."""

    def shares(pool: np.ndarray, degrees: np.ndarray, ends: np.ndarray) -> np.ndarray:
        sizes = np.bincount(degrees[pool], minlength=degrees.max() + 1)
        counts = np.bincount(degrees[ends], minlength=len(sizes))
        return counts[degrees] / np.maximum(sizes[degrees], 1)

    examples, code = relation.examples(links), relation.link_type
    return (
        shares(relation.sources, known.degree("out", code), examples.sources),
        shares(relation.targets, known.degree("in", code), examples.targets),
    )


def _refuse_later_training(
    known: Links, relation: Relation, held_out: LinkTable
) -> None:
    """Refuse to score a model on events that lie before some that it learned from."""
    now, times = known.now, held_out.times
    if now is None or times is None or are_dates(now) != are_dates(times):
        return
    if times.min() < now[0] and not _are_last_events(known, relation, held_out):
        raise ValueError(
            f"The model was fitted on events up to {now[0]}, and the held-out ones "
            f"start at {times.min()}, so the score would be no forecast. Split in "
            "time, with cv=TimeSeriesSplit() or train_test_split(shuffle=False). To "
            "fill in missing links whatever their time, build the graph with "
            "time=False."
        )


def _are_last_events(known: Links, relation: Relation, held_out: LinkTable) -> bool:
    """Recognize the usual test of next items, which holds out each user's last."""
    trained = relation.examples(known.events)  # type: ignore[arg-type]
    asked = relation.examples(held_out._replace(types=None))
    latest = np.full(known.n_nodes, np.inf)
    np.minimum.at(latest, trained.sources, ages(trained.times, known.now))  # type: ignore[arg-type]
    own_latest = latest[asked.sources]
    is_last = ages(asked.times, known.now) <= own_latest  # type: ignore[arg-type]
    return bool(is_last.all() and np.isfinite(own_latest).mean() > 0.5)


def _report_training_links(
    is_known: np.ndarray, may_repeat: bool, allow_training: bool
) -> None:
    if is_known.all():
        problem = "The model was fitted on every one of the held-out links"
        way_out = "Split graph.edges first, and fit on the training part alone."
        if may_repeat:
            way_out = "To rank known links too, pass include_known=True."
        if not allow_training:
            raise NothingToScoreError(f"{problem}, so none is ranked. {way_out}")
        warn(f"{problem}, so this is a training score. {way_out}")
    elif is_known.any() and not may_repeat:
        warn(
            f"The model was fitted on {is_known.sum():,} of the {len(is_known):,} "
            "held-out links. They are left out of the score."
        )
