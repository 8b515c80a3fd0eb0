"""A fitted model's features for any graph: its hidden units, and then its steps."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.links import Links
from .._graph.overlay import Overlay
from .._kernels.pool import map_batches
from .._kernels.products import BLOCK_ROWS, ROWS_PER_CALL, aligned_empty, dense_product
from .._propagation.operator import neighbor_sum, normalized, scaled, smooth
from .._propagation.steps import Center, Hops, Scope, Step
from .._training.visible import VisibleUnits
from .._utils.chunks import chunks
from .._utils.sparse import (
    entry_rows,
    row_pieces,
    strengths,
    to_canonical_csr,
    with_values,
)
from .._utils.unit_rows import center_and_scale
from .inputs import LinkReader
from .kernels import mean_field
from .readout import steps_from_state

# Mean field may leave this share of its first error. Stored models depend on both.
_TOLERANCE = 1e-2
_MAX_SWEEPS = 40
_PAIRS_PER_CALL = 2048

# By the place of each step that reads neighbors, what a fitted node sends a new one.
Messages = dict[int, np.ndarray]


class FeatureMap:
    """All that `transform` needs, read from an estimator's fitted `state`.

    `inference` is "exact" for the paper's Eq. 45, "first order" for its cheap form, and
    "alone" for each node's own hidden units. `known` is the fitted graph, if any.
    """

    def __init__(self, state: dict[str, Any]) -> None:
        self.units = VisibleUnits(**state["_units"])
        self.weights = np.ascontiguousarray(state["components_"].T, np.float32)
        self.bias = np.ascontiguousarray(state["intercept_hidden_"], np.float32)
        self.metric = np.ascontiguousarray(state["metric_"], np.float32)
        self.reader = LinkReader(**state["_reader"])
        self.inference = state["_inference"]
        self.steps = steps_from_state(state["_steps"])
        self.link_steps = [step for step in self.steps if step.scores_links]
        self.is_normalized = any(isinstance(step, Center) for step in self.steps)
        self.known = None if state["_graph"] is None else state["_graph"]._data
        reads_pairs = self.inference != "alone" or state["link_embedding_weight_"] > 0
        # A node's features depend on the nodes within this many hops.
        self.depth = sum(step.reach for step in self.steps) + reads_pairs

    def fit_steps(
        self,
        graph_data: GraphData,
        visible: sp.csr_array,
        pairs: sp.csr_array,
        rng: np.random.Generator,
    ) -> np.ndarray | None:
        """Fit the steps, and return the features if that gives them."""
        if not self.is_normalized:
            return None
        scope = self._scope(graph_data, pairs, visible=visible)
        described = np.flatnonzero(~scope.is_blank())
        # Without links, blank nodes are all one point, which would rule the statistics.
        skips_blank_nodes = not self.depth and 0 < len(described) < len(graph_data)
        if skips_blank_nodes:
            no_pairs = Links.empty(len(described)).matrix()
            scope = self._scope(graph_data.among(described), no_pairs)
        # Centers hardly depend on M, and are not worth Eq. 45's work for each pair.
        is_exact = self.inference == "exact"
        values = self._hidden(scope, "alone" if is_exact else self.inference)
        for step in self.steps:
            step.fit(values, scope, rng)
            values = step.apply(values, scope)
        return None if is_exact or skips_blank_nodes else values

    def transform(
        self,
        graph_data: GraphData,
        rows: np.ndarray | None = None,
        steps: list[Step] | None = None,
    ) -> np.ndarray:
        """Return the features of some rows or of all, or the output of some `steps`."""
        steps = self.steps if steps is None else steps
        pairs, nodes = Links.empty(len(graph_data)).matrix(), None
        if self.depth:
            pairs = self.reader.pairs(graph_data)
        if rows is not None:
            nodes, pairs = _neighborhood(pairs, rows, self.depth)
            rows = np.searchsorted(nodes, rows)
        scope = self._scope(graph_data, pairs, nodes)
        values = self._hidden(scope, self.inference)
        n_wide = max((i + 1 for i, step in enumerate(steps) if step.reach), default=0)
        for step in steps[:n_wide]:
            values = step.apply(values, scope)
        if rows is not None:  # no later step reads a neighbor's row
            values, scope = values[rows], scope.take(rows)
        for step in steps[n_wide:]:
            values = step.apply(values, scope)
        return values

    def link_vectors(self, graph_data: GraphData) -> np.ndarray:
        """Return unit vectors for a graph that starts with the fitted nodes."""
        vectors = self.transform(graph_data, steps=self.link_steps)
        if not self.is_normalized:
            center_and_scale(vectors, vectors[: len(self.known or ())].mean(axis=0))
        return vectors

    def messages(self) -> tuple[Messages, np.ndarray]:
        """Return what `newcomers` needs: the fitted nodes' messages and strengths."""
        assert self.known is not None
        scope = self._scope(self.known, self.reader.pairs(self.known))
        values, messages = self._hidden(scope, self.inference), {}
        for place, step in enumerate(self.steps):
            if isinstance(step, Hops):
                # All that the hops bring a node, less the last hop.
                values[scope.is_blank()] = 0
                first, *further = step.weights
                messages[place] = smooth(values, scope.pairs, further, own_weight=first)
            elif step.reach:
                messages[place] = values.copy()
            if not any(later.reach for later in self.steps[place + 1 :]):
                break
            values = step.apply(values, scope)
        return messages, strengths(scope.pairs)

    def newcomers(
        self,
        overlay: Overlay,
        steps: list[Step],
        messages: Messages,
        known_strengths: np.ndarray,
    ) -> np.ndarray:
        """Return a few new nodes' output of `steps`, from their neighbors' messages."""
        local, known, touched = overlay.local, overlay.known, overlay.touched
        visible = self.reader.attributes(local)
        if visible is None:
            old = self.reader.neighbor_lists(known, touched, known)
            new = self.reader.neighbor_lists(local, overlay.new_rows, known)
            visible = to_canonical_csr(sp.vstack([old, new], format="csr"))
        scope = self._scope(local, self.reader.pairs(local), visible=visible)
        values = self._hidden(scope, self.inference)
        for place, step in enumerate(steps):
            if step.reach:
                values[: len(touched)] = messages[place][touched]
            if isinstance(step, Hops):
                values = _last_hop(step, values, scope, known_strengths[touched])
            else:
                values = step.apply(values, scope)
        return values[len(touched) :]

    def _scope(
        self,
        graph_data: GraphData,
        pairs: sp.csr_array,
        nodes: np.ndarray | None = None,
        visible: sp.csr_array | None = None,
    ) -> Scope:
        """Return the scope of these `nodes` or of all, among which are the `pairs`."""
        known, sides = self.known, graph_data.nodes.sides
        nodes = rows = np.arange(len(graph_data)) if nodes is None else nodes
        if visible is None:
            visible = self.reader.attributes(graph_data)
        if visible is None:
            assert known is not None
            visible = self.reader.neighbor_lists(graph_data, nodes, known)
            rows = np.arange(len(nodes))

        def fitted_rows() -> np.ndarray:
            if known is None or not pairs.nnz:
                return np.full(len(nodes), -1)
            if graph_data.nodes is known.nodes:
                return nodes
            return known.nodes.match(graph_data.nodes.take(nodes))

        sides = np.zeros(len(nodes), np.int8) if sides is None else sides[nodes]
        outgoing = self.reader.outgoing(graph_data)
        return Scope(
            nodes, pairs, self.units, visible, rows, sides, outgoing, fitted_rows
        )

    def _hidden(self, scope: Scope, inference: str) -> np.ndarray:
        """Return the hidden means. A node without pairs gets sigmoid(W v + b)."""
        drive = self.units.product(scope.visible, scope.rows, self.weights)
        if inference == "exact":
            return self._pair_means(drive, scope.pairs)
        drive += self.bias
        if inference == "first order":
            self._add_messages(drive, scope.pairs)
        return sigmoid(drive)

    def _add_messages(self, drive: np.ndarray, pairs: sp.csr_array) -> None:
        """Give each node one message, its partners' mean, so that pairs cost little."""
        hidden = aligned_empty(*drive.shape)

        def activate(rows: slice) -> None:
            hidden[rows] = drive[rows]
            sigmoid(hidden[rows])

        def receive(rows: slice) -> None:
            own = pairs[rows]
            shares = np.abs(normalized(own).data)
            partners = neighbor_sum(hidden, with_values(own, shares * own.data))
            drive[rows] += dense_product(partners, self.metric)

        map_batches(activate, chunks(len(drive), ROWS_PER_CALL))
        map_batches(receive, chunks(len(drive), ROWS_PER_CALL))

    def _pair_means(self, drive: np.ndarray, pairs: sp.csr_array) -> np.ndarray:
        """Return Eq. 45: each node's weighted mean, over its pairs, of mean field."""
        sums, no_offset = np.zeros_like(drive), np.zeros_like(self.bias)
        norm = np.abs(np.linalg.eigvalsh(self.metric.astype(float))).max()
        for piece in row_pieces(pairs):
            links = sp.triu(pairs[piece], piece.start)
            ends = np.column_stack([links.row + piece.start, links.col])
            for part in chunks(links.nnz, _PAIRS_PER_CALL):
                nodes, weights = ends[part].ravel(), links.data[part]
                means = np.empty((len(nodes), drive.shape[1] + 1), np.float32)
                unused = np.zeros_like(means[::BLOCK_ROWS])
                mean_field(
                    drive[nodes], self.bias, weights, self.metric, norm, _TOLERANCE,
                    _MAX_SWEEPS, no_offset, means, unused,
                )  # fmt: skip
                owners, slots = np.unique(nodes, return_inverse=True)
                entries = np.abs(weights).repeat(2), slots, np.arange(len(nodes) + 1)
                sums[owners] += (sp.csc_array(entries) @ means)[:, :-1]
        totals = strengths(pairs).astype(np.float32)
        is_alone = totals == 0
        sums[is_alone], totals[is_alone] = sigmoid(drive[is_alone] + self.bias), 1
        sums /= totals[:, None]
        return sums


def sigmoid(values: np.ndarray) -> np.ndarray:
    """Apply the logistic function in place; NumPy's tanh is far quicker than expit."""
    values *= 0.5
    np.tanh(values, out=values)
    values += 1
    values *= 0.5
    return values


def _neighborhood(
    pairs: sp.csr_array, rows: np.ndarray, depth: int
) -> tuple[np.ndarray, sp.csr_array]:
    """Return the nodes within `depth` hops of `rows`, and the pairs that lead there."""
    distances = np.full(pairs.shape[0], depth + 1, np.int16)
    distances[rows] = 0
    for hop in range(depth):
        reached = pairs[np.flatnonzero(distances == hop)].indices
        distances[reached] = np.minimum(distances[reached], hop + 1)
    nodes = np.flatnonzero(distances <= depth)
    is_inner = distances[nodes] < depth
    if len(nodes) < len(distances):
        pairs = pairs[nodes][:, nodes]
    is_needed = is_inner[entry_rows(pairs)] | is_inner[pairs.indices]
    return nodes, with_values(pairs, pairs.data * is_needed)


def _last_hop(
    step: Hops, values: np.ndarray, scope: Scope, known_strengths: np.ndarray
) -> np.ndarray:
    """Smooth the rows of new nodes, which follow the messages of their neighbors."""
    n_known = len(known_strengths)
    values[n_known:][scope.is_blank()[n_known:]] = 0
    totals = strengths(scope.pairs)
    totals[:n_known] += known_strengths
    scales = np.where(totals > 0, totals, 1) ** -0.5
    hop = scaled(scope.pairs, scales, scales)
    first, second = (*step.weights, 0.0)[:2]
    sent = np.vstack([values[:n_known], first * values[n_known:]])
    smoothed = values + neighbor_sum(sent, hop)
    # Walks that pass through a new node are in no message yet.
    echoes = neighbor_sum(sent / first, hop)
    if len(step.weights) > 2:
        echoes[:n_known] = neighbor_sum(smoothed, hop[:n_known])
    smoothed = neighbor_sum(second * echoes, hop, add_to=smoothed)
    return step.damped(smoothed, values, scope)
