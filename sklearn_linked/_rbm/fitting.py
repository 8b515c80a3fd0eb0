"""One call of `fit` or `partial_fit`: what it trains on, and the state it leaves.

Nothing here changes the estimator.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from .._base import check_graph, data_to_fit
from .._base.estimator import State
from .._blend import refreshed_blends
from .._graph import GraphData
from .._graph.times import as_duration
from .._kernels.products import BLOCK_ROWS
from .._propagation.homophily import HETEROPHILOUS_HOP_WEIGHTS
from .._propagation.link_embedding import LinkEmbedding
from .._propagation.pairs import pair_weights
from .._propagation.steps import MeanHops, Pooling, Step
from .._scoring.half_life import resolve_half_life
from .._scoring.later import check_named_by_position, data_to_resume
from .._training.estimator import rows_to_refresh
from .._training.schedule import Schedule, draw_seed, make_rng
from .._training.visible import VisibleUnits
from .._utils.warnings import warn
from .._views import Graph, GraphLike, RowView
from .analysis import Analysis, analyze
from .features import FeatureMap
from .inputs import LinkReader
from .readout import (
    check_refinements,
    normalizing_steps,
    steps_from_state,
    steps_to_state,
)
from .training import DRAWN_GAUSSIANS, DRAWN_TERMS, Trainer
from .training_data import TrainingData, training_data

if TYPE_CHECKING:
    from .estimator import PairedRBM

# This share of the epochs trains an ordinary RBM.
_PLAIN_SHARE = 0.3
# max_iter="auto" makes this many epochs over 5,000 nodes, and more over fewer.
_USUAL_EPOCHS = 3
# Beyond 5,000 nodes, it visits enough to meet each column this often, on average.
_VISITS_PER_COLUMN = 100
_USUAL_RATE = 0.04
_LOW_RATE = 0.01
# A category can be rebuilt exactly, so its weights would outgrow the measurements'.
_TABLE_RATE_FACTOR = 0.01
_PARTNER_SHARE = 0.3
_MAX_KEPT_ROWS = 2000


@dataclass
class Run:
    """The first `n_plain` epochs train an ordinary RBM, and the others meet partners.

    `state` is what the estimator will hold besides the machine. Its steps are fitted
    from `steps_seed`, or kept if that is None.
    """

    model: PairedRBM
    data: TrainingData
    trainer: Trainer
    schedule: Schedule
    state: State
    steps_seed: int | None
    n_plain: int = 0
    # The fitted nodes' features, where fitting the steps has left them.
    features: np.ndarray | None = None

    @property
    def n_epochs(self) -> int:
        """The number of epochs."""
        return self.schedule.n_epochs

    def run_epoch(self, epoch: int) -> float:
        """Train for one epoch, and return its loss."""
        is_paired = self.data.pairs.nnz > 0 and epoch >= self.n_plain
        pairs = self.data.pairs if is_paired else None
        return self.trainer.run_epoch(self.data.visible, pairs, self.schedule, epoch)

    def fitted_state(self, is_final: bool) -> State:
        """Return the estimator's fitted attributes, as copies."""
        machine, data = self.trainer.machine, self.data
        self.model._check_converging(machine.weights[:, :-1], machine.bias)
        state = self.state | self.trainer.export()
        state["_reader"] = data.reader._asdict()
        state["link_type_weights_"] = data.type_weights
        if self.steps_seed is not None:
            feature_map, rng = FeatureMap(state), np.random.default_rng(self.steps_seed)
            features = feature_map.fit_steps(data.graph, data.visible, data.pairs, rng)
            state["_steps"] = steps_to_state(feature_map.steps)
            self.features = features if is_final else None
        return state


def plan_fit(model: PairedRBM, X: GraphLike, *, keeps_rows: bool = False) -> Run:
    """Plan a fit from scratch; `keeps_rows` lets later plain rows join these."""
    rng = make_rng(model.random_state)
    # The trainer keeps a stream to itself, whatever else is drawn.
    analysis_rng = rng.spawn(1)[0]
    graph_data = data_to_fit(check_graph(X)).for_model()
    state = dict.fromkeys(
        ["_graph", "half_life_", "_blends", "_blend_settings", "_first_rows"]
    )
    if isinstance(X, RowView):
        state |= _link_state(model, graph_data, analysis_rng)
    elif keeps_rows and len(graph_data) <= _MAX_KEPT_ROWS:
        state["_first_rows"] = Graph._of(graph_data)

    reader = LinkReader(graph_data.links.has_negative, graph_data.links.directed)
    _check_memory(model, graph_data, reader)
    analysis = _analyze(model, graph_data, reader, analysis_rng)
    if model.visible == "auto" and analysis.prefers_lists:
        reader = reader._replace(reads_attributes=False)
        _check_memory(model, graph_data, reader)
        analysis = _analyze(model, graph_data, reader, analysis_rng)
    data, units = analysis.data, analysis.units
    state |= _readout_state(model, analysis)
    state["_column_weights"] = analysis.column_weights
    settings = _training_settings(model, state, data, rng)
    trainer = Trainer.start(
        data.visible, data.pairs, units, analysis.weights, **settings
    )

    rows = np.arange(len(graph_data))
    n_epochs, rate = model._n_epochs(len(rows)), _LOW_RATE
    if model.max_iter == "auto" and not units.is_binary:
        share = _VISITS_PER_COLUMN * data.visible.shape[1] / max(data.visible.nnz, 1)
        rows = rng.permutation(rows)[: max(int(share * len(rows)), model._usual_nodes)]
        epochs = _USUAL_EPOCHS * (model._usual_nodes / len(rows)) ** 0.5
        n_epochs = round(np.clip(epochs, 2, model._usual_epochs))
    if not units.is_binary:
        rate = _USUAL_RATE * min(_USUAL_EPOCHS / n_epochs, 1) ** 0.5
    schedule = model._schedule(rows, n_epochs, _first_rate(model, rate, units))
    n_plain = int(_PLAIN_SHARE * n_epochs + 0.5)
    return Run(model, data, trainer, schedule, state, draw_seed(rng), n_plain)


def plan_update(
    model: PairedRBM, X: GraphLike, *, is_named: bool, replace: bool
) -> Run:
    """Plan a later `partial_fit`. A graph that has doubled gets new steps."""
    model._check_same_width()
    rng = make_rng(model.random_state, len(model.loss_curve_))
    fitted, reader = model.__dict__, LinkReader(**model.__dict__["_reader"])
    state: State = {"_graph": model._graph, "_first_rows": None}
    if not isinstance(X, RowView):  # plain rows do not become nodes
        graph_data = given = model._checked_data(X)
        if not reader.reads_attributes:
            raise ValueError(
                "This PairedRBM learns from links alone, as none of its attributes "
                "followed them. Update it with a Graph, or call fit."
            )
        if fitted["_first_rows"] is not None:
            parts = fitted["_first_rows"].attributes, given.features
            graph_data = check_graph(sp.vstack(parts, format="csr"))._data
        rows = np.arange(len(graph_data) - len(given), len(graph_data))
        if max(len(graph_data), model._fitted_size[0]) <= _MAX_KEPT_ROWS:
            state["_first_rows"] = Graph._of(graph_data)
    elif model._graph is None:
        model._checked_data(X)
        graph_data = data_to_fit(X).for_model()
        rows = np.arange(len(graph_data))
        reader = LinkReader(graph_data.links.has_negative, graph_data.links.directed)
        state |= _link_state(model, graph_data, rng)
    else:
        known = model._known_data()
        if not is_named:
            check_named_by_position(known, (len(X),))
        graph_data = data_to_resume(known, X, replace)
        rows = rows_to_refresh(known, graph_data, rng)
        state["_graph"] = Graph._of(graph_data.for_model())
        if model._blend_settings is not None:
            state["_blends"] = None  # they are learned again at their next use
        elif model._blends is not None:
            kept = state["_graph"]._data
            state["_blends"] = refreshed_blends(model._blends, kept, rng)
    _check_memory(model, graph_data, reader)

    n_nodes, n_pairs = model._fitted_size
    has_doubled = (
        len(graph_data) >= 2 * n_nodes or pair_weights(graph_data).nnz > 2 * n_pairs
    )
    if has_doubled and not reader.reads_attributes:  # they may show their worth now
        return plan_fit(model, Graph._of(graph_data))
    # Plain rows say nothing about the links of a graph that was fitted before.
    if has_doubled and (isinstance(X, RowView) or model._graph is None):
        analysis = _analyze(model, graph_data, reader, rng)
        data, steps_seed = analysis.data, draw_seed(rng)
        state |= _readout_state(model, analysis)
    else:
        data = training_data(graph_data, reader, model.link_type_weights_)
        steps_seed = None
        if isinstance(X, RowView):
            steps = steps_from_state(fitted["_steps"])
            state["_steps"] = steps_to_state([_grown(step, data) for step in steps])
    settings = _training_settings(model, fitted | state, data, rng)
    trainer = Trainer.resume(data.visible, data.pairs, fitted, **settings)
    rate = _first_rate(model, _LOW_RATE, trainer.units)
    schedule = model._refresh_schedule(rows, len(graph_data), rate)
    return Run(model, data, trainer, schedule, state, steps_seed)


def _grown(step: Step, data: TrainingData) -> Step:
    """Return a fitted step for a graph that may have gained nodes."""
    if isinstance(step, LinkEmbedding):
        return step.grown(data.pairs, data.graph.nodes.sides)
    if isinstance(step, Pooling):  # new columns of neighbor lists have no context
        n_new = data.visible.shape[1] - len(step.weights)
        return replace(step, weights=np.pad(step.weights, ((0, n_new), (0, 0))))
    return step


def _link_state(
    model: PairedRBM, graph_data: GraphData, rng: np.random.Generator
) -> State:
    """Return what link scores need.

    Learning their blend can take longer than the fit, and features do not need it. So
    the model keeps the settings for `learn_blends`, until it is asked or stored.
    """
    links, half_life = graph_data.links, resolve_half_life(model.half_life, graph_data)
    settings = {"half_life": half_life, "seed": draw_seed(rng)}
    has_blend = links.directed or links.type_names or half_life is not None
    return {
        "_graph": Graph._of(graph_data),
        "half_life_": as_duration(half_life, links.now),
        "_blend_settings": settings if has_blend else None,
    }


def _analyze(
    model: PairedRBM,
    graph_data: GraphData,
    reader: LinkReader,
    rng: np.random.Generator,
) -> Analysis:
    refinements = check_refinements(model.refine)
    refines = model.normalize and model.visible != "bernoulli"
    return analyze(
        graph_data,
        reader,
        model.visible,
        model.n_components,
        rng,
        weighs=refines and "weighting" in refinements,
        embeds=refines and "embedding" in refinements and model.n_hops != 0,
    )


def _readout_state(model: PairedRBM, analysis: Analysis) -> State:
    """Choose the hops and the steps, and return the attributes that describe them."""
    graph_data, homophily = analysis.data.graph, analysis.homophily
    is_auto = isinstance(model.n_hops, str)
    n_hops = homophily.n_hops if is_auto else int(model.n_hops)
    hop_weights = homophily.hop_weights(n_hops)
    if is_auto and homophily.is_heterophilous and model.normalize:
        hop_weights = list(HETEROPHILOUS_HOP_WEIGHTS)

    inference = "exact"
    steps: list[Step] = [MeanHops(hop_weights)] if hop_weights else []
    if model.normalize:
        refinements = check_refinements(model.refine)
        inference = "first order" if refinements else "exact"
        # Without hops, measurements would only gain on their strongest directions.
        if len(analysis.units.centered) and not hop_weights:
            refinements.discard("pooling")
        steps = normalizing_steps(
            analysis.data,
            model.n_components,
            hop_weights,
            refinements,
            homophily,
            analysis.embeddings,
            analysis.nuisances,
        )
    if is_auto and not hop_weights:
        inference = "alone"
        if analysis.data.pairs.nnz and not analysis.embeddings:
            warn(
                "PairedRBM does not smooth over the links, as linked nodes are no more "
                f"alike than others (correlation {homophily.correlation:.2f}). Set "
                "n_hops to smooth anyway."
            )
    attribute_share = math.prod(1 - step.share for step in analysis.embeddings)
    return {
        "n_hops_": n_hops,
        "hop_weights_": np.array(hop_weights),
        "link_agreement_": homophily.correlation,
        "link_embedding_weight_": 1 - attribute_share,
        "_inference": inference,
        "_steps": steps_to_state(steps),
        "_fitted_size": (len(graph_data), pair_weights(graph_data).nnz),
    }


def _first_rate(model: PairedRBM, automatic_rate: float, units: VisibleUnits) -> float:
    rate = model.learning_rate
    if units.has_categories:
        automatic_rate *= _TABLE_RATE_FACTOR
    # Every hidden unit moves the visible ones, so more units take smaller steps.
    width_factor = (128 / max(model.n_components, 32)) ** 0.5
    return (automatic_rate if isinstance(rate, str) else rate) * width_factor


def _training_settings(
    model: PairedRBM, state: State, data: TrainingData, rng: np.random.Generator
) -> dict[str, Any]:
    is_binary = model.visible == "bernoulli"
    persistent = model.sampler == "pcd" or (model.sampler == "auto" and is_binary)
    (n_nodes, n_pairs), partner_share = state["_fitted_size"], 0.0
    are_partners_alike = state["n_hops_"] and n_pairs and data.has_comparable_ends
    if are_partners_alike and not persistent and not is_binary:
        # A node that always meets the same one or two would memorize them.
        partner_share = _PARTNER_SHARE * max(1 - 2 * n_nodes / n_pairs, 0)
    return {
        "alpha": model.alpha,
        "persistent": persistent,
        "partner_share": partner_share,
        "rng": rng,
    }


def _check_memory(model: PairedRBM, graph_data: GraphData, reader: LinkReader) -> None:
    n_nodes, attributes = len(graph_data), reader.attributes(graph_data)
    n_visible = reader.stride * n_nodes if attributes is None else attributes.shape[1]
    n_copies = 5 if model.refine and model.normalize else 3
    n_vectors = n_copies * n_visible + 3 * n_nodes + 8 * model.n_components
    n_drawn = n_visible
    if model.visible != "bernoulli":  # each block of a batch has its own gradient
        n_drawn = min(n_visible, DRAWN_TERMS + DRAWN_GAUSSIANS)
        n_blocks = -(-2 * model._batch_size(n_nodes) // BLOCK_ROWS)
        n_vectors += n_blocks * min(n_visible, DRAWN_TERMS)
    model._check_memory(n_vectors, n_nodes, n_drawn)
