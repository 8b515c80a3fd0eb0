"""Matching held-out links to a model's nodes, and drawing negative samples."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_random_state

from .._graph import GraphData
from .._graph.link_table import LinkTable
from .._graph.links import Direction, Links, table_matrix
from .._graph.negatives import sample_negatives
from .._graph.relations import Relation
from .._graph.times import ages, are_dates
from .._kernels.threads import kernel_threads
from .._utils.sparse import row_counts
from .._utils.typing import Seed
from .._utils.warnings import warn
from .._views import Edges, Events, Graph
from .nested import Nested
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


class HeldOut:
    """A model's link predictor, and the links that were kept from it, by position.

    `graph_data` is the training graph, followed by the `new_nodes` without their links.
    The options are those of `held_out_links`.
    """

    def __init__(
        self,
        model: Any,
        edges: Any,
        link_type: Hashable = None,
        *,
        include_known: bool = False,
        **options: bool,
    ) -> None:
        edges, nested = check_edges(edges), Nested.inside(model)
        self.predictor = predictor = nested.predictor
        self.new_nodes = nested.prepare(unseen_nodes(predictor._known_data(), edges))
        self.graph_data = graph_data = predictor._known_data(self.new_nodes)
        self.relation = graph_data.relation(graph_data.links.type_code(link_type))
        self.include_known = include_known
        self.links, self._all_links = held_out_links(
            graph_data, edges, link_type, include_known=include_known, **options
        )

    def link_scores(self) -> LinkScores:
        """Return the predictor's scores. Call it in `kernel_threads`."""
        scores = self.predictor._link_scores(self.graph_data, self.relation)
        return scores._with_known_links() if self.include_known else scores

    def targets(self) -> sp.csr_array:
        """Return the held-out links, with a row for each node that ranks them."""
        return self._matrix(self.links, directed=not self.relation.is_symmetric)

    def nodes(self, which: str = "all") -> np.ndarray:
        """Return the nodes with a held-out link: "all", or the "warm" or "cold"."""
        rows = np.flatnonzero(row_counts(self.targets())).astype(np.int32)
        if which == "all":
            return rows
        degrees = self.graph_data.links.degree("both", self.relation.link_type)
        return rows[(degrees[rows] > 0) == (which == "warm")]

    def against_negatives(
        self, negatives: str = "uniform", random_state: Seed = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the labels and scores of the links and of as many non-links."""
        links, relation, known = self.links, self.relation, self.graph_data.links
        shares = None
        if negatives == "degree":
            shares = _degree_matched_shares(known, relation, links)
        taken = self._matrix(self._all_links, relation.directed)
        taken += abs(relation.matrix(known))
        rng = check_random_state(random_state)
        drawn = sample_negatives(relation, taken, links.n_rows, rng, shares)
        if drawn.n_rows < links.n_rows:
            problem = (
                f"The graph is too dense to supply {links.n_rows:,} non-links: "
                f"{drawn.n_rows:,} were found. Drop the weakest links if they mean "
                "'no link'."
            )
            if not drawn.n_rows:
                raise NothingToScoreError(problem)
            warn(problem)
        first, second = LinkTable.concat([links, drawn])[:2]
        with kernel_threads(self.predictor.n_jobs):
            scores = self.link_scores()._score_links(first, second, relation)
        return np.arange(len(scores)) < links.n_rows, scores

    def _matrix(self, links: LinkTable, directed: bool) -> sp.csr_array:
        marked = links._replace(weights=np.ones(links.n_rows, np.float32))
        return table_matrix(marked, len(self.graph_data), directed)


def held_out_links(
    graph_data: GraphData,
    edges: Edges,
    link_type: Hashable = None,
    *,
    include_known: bool = False,
    allow_training: bool = True,
    is_forecast: bool = True,
) -> tuple[LinkTable, LinkTable]:
    """Match `edges` by name to a training graph that holds all their nodes.

    Returns the distinct pairs to score, each starting at its source, and all the links
    of the graph behind `edges`. Training links are left out unless `include_known`, or
    unless there are no others and `allow_training`. If `is_forecast`, the held-out
    events must not precede the training events.
    """
    relation = graph_data.relation(graph_data.links.type_code(link_type))
    given = edges._data.links
    if relation.directed and not given.directed:
        raise ValueError(
            "The model was fitted on directed links, and the held-out ones have no "
            "direction. Build their graph with directed=True."
        )
    code = None if given.type_names is None else given.type_code(link_type)
    positions = graph_data.nodes.match(edges._data.nodes)
    own = edges._table.of_type(code)
    table = own.renumbered(positions)
    if not table.n_rows:
        raise NothingToScoreError("There are no held-out links. Hold some out.")
    rows = np.unique(relation.keys(table), return_index=True)[1]
    links = relation.oriented(table.take(rows))._replace(times=None, types=None)
    has_types = code is None and given.n_types > 1
    if has_types or len(rows) < table.n_rows:  # these combine as in a graph
        direction: Direction = "out" if relation.directed else "both"
        matrix = edges._visible.links.matrix(direction, code)
        links = links._replace(weights=matrix[own.sources[rows], own.targets[rows]])

    is_known = relation.matrix(graph_data.links)[links.sources, links.targets] != 0
    if is_forecast and (include_known or not is_known.all()):
        _refuse_later_training(graph_data.links, relation, table)
    if not include_known:
        # Later events and other types may well repeat a pair that is known.
        may_repeat = isinstance(edges, Events) and edges._rows is not None
        may_repeat |= has_types
        _report_training_links(is_known, may_repeat, allow_training)
        links = links if is_known.all() else links.take(~is_known)
    return links, given.unordered_table().of_type(code).renumbered(positions)


def _degree_matched_shares(
    known: Links, relation: Relation, links: LinkTable
) -> tuple[np.ndarray, np.ndarray]:
    """Return sampling weights that match the degree distribution of the links' ends."""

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
    """Refuse held-out events that are older than some of the training events."""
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
    """Detect a leave-last-out split, which holds out each source's latest events."""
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
        advice = "Split graph.edges first, and fit on the training part alone."
        if may_repeat:
            advice = "To rank known links too, pass include_known=True."
        if not allow_training:
            raise NothingToScoreError(f"{problem}, so none is ranked. {advice}")
        warn(f"{problem}, so this is a training score. {advice}")
    elif is_known.any() and not may_repeat:
        warn(
            f"The model was fitted on {is_known.sum():,} of the {len(is_known):,} "
            "held-out links. They are left out of the score."
        )
