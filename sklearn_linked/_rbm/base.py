"""How a `PairedRBM` plans its training, and builds its link scores."""

from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np

from .._base import check_graph, data_to_fit
from .._blend import BlendState, blended_scores
from .._blend.overlaid import overlaid_blend
from .._graph import GraphData
from .._graph.merge import check_same_attributes
from .._graph.merge_links import check_same_kind
from .._graph.overlay import Overlay
from .._graph.relations import Relation
from .._graph.times import Duration
from .._scoring import LinkPredictorMixin, LinkScores
from .._scoring.factors import OverlaidFactors
from .._scoring.half_life import resolve_half_life
from .._scoring.later import check_named_by_position, data_to_resume
from .._training.estimator import PartialFitSchedule, TrainedModel, rows_to_refresh
from .._training.schedule import draw_seed, make_rng
from .._training.visible import VisibleUnits
from .._utils.typing import Seed
from .._utils.warnings import warn
from .._views import Graph, GraphLike, RowView
from .analysis import Analysis, GraphAnalyzer, training_data
from .draws import MAX_DRAWN, gradient_rows
from .encoder import Encoder
from .features import FeatureMap
from .fitting import Run
from .inputs import LinkReader, after_earlier_rows
from .link_scores import (
    LinkFit,
    LinkUpdate,
    build_link_scores,
    cosine_scores,
    learn_blends,
)
from .newcomers import Messages, can_overlay, newcomer_rows
from .readout import REFINEMENTS, Readout, ReadoutSettings
from .training import Trainer

# This share of the epochs trains an ordinary RBM.
_PLAIN_SHARE = 0.3
# max_iter="auto" makes this many epochs over `_usual_nodes`, and more over fewer.
_USUAL_EPOCHS = 3
_LOW_RATE = 0.01
_HIGH_RATE = 0.04
_EPOCHS_AT_HIGH_RATE = 3
_PARTNER_SHARE = 0.3
_MAX_KEPT_ROWS = 2000


class BasePairedRBM(LinkPredictorMixin, TrainedModel):
    """The private half of `PairedRBM`. Nothing here changes the estimator."""

    _usual_epochs = 15
    _usual_nodes = 5000
    _refresh = PartialFitSchedule(passes=0.15, fewest_epochs=1, rate=0.25)

    visible: str
    n_hops: int | str
    normalize: bool
    refine: bool | Collection[str]
    sampler: str
    half_life: Duration | None
    learning_rate: float | str  # type: ignore[assignment]
    alpha: float
    random_state: Seed

    components_: np.ndarray
    metric_: np.ndarray
    intercept_hidden_: np.ndarray
    intercept_visible_: np.ndarray
    link_type_weights_: dict[Any, float] | None
    _units: dict[str, Any]
    _reader: dict[str, Any]
    _readout: dict[str, Any]
    _mean_field: dict[str, Any]
    _score_weights: dict[str, float]
    _progress: dict[str, Any]
    link_embedding_weight_: float
    _column_weights: np.ndarray | None
    _first_rows: Graph | None
    _blends: BlendState | None
    _blend_settings: dict[str, Any] | None

    def _plan_fit(self, X: GraphLike, *, keeps_rows: bool = False) -> Run:
        """Plan a fit from scratch; `keeps_rows` lets later plain rows join these."""
        rng = make_rng(self.random_state)
        # The trainer keeps a stream to itself, whatever else is drawn.
        analysis_rng = rng.spawn(1)[0]
        graph_data = data_to_fit(check_graph(X)).for_model()
        state: dict[str, Any] = {"_first_rows": None}
        link_fit = None
        if isinstance(X, RowView):
            link_fit = self._plan_link_fit(graph_data, analysis_rng)
        else:
            rows = _kept(graph_data) if keeps_rows else None
            state = {
                "_first_rows": rows,
                "_graph": None,
                "_blends": None,
                "_blend_settings": None,
                "half_life_": None,
            }
        reader = LinkReader.of(graph_data.links)
        self._check_fits_in_memory(graph_data, reader)
        analysis = self._analyze(graph_data, reader, analysis_rng)
        data, units = analysis.data, analysis.units
        state["_column_weights"] = analysis.column_weights
        readout = self._plan_readout(analysis)
        trainer = Trainer.start(
            data.visible,
            data.pairs,
            units,
            analysis.weights,
            **self._settings(rng, readout),
        )

        n_nodes = len(graph_data)
        if self.max_iter == "auto" and not units.is_binary:
            epochs = _USUAL_EPOCHS * (self._usual_nodes / n_nodes) ** 0.5
            n_epochs = round(np.clip(epochs, 2, self._usual_epochs))
        else:
            n_epochs = self._n_epochs(n_nodes)
        n_plain = int(_PLAIN_SHARE * n_epochs + 0.5)
        rate = self._rate(None if units.is_binary else n_epochs)
        return Run(
            data,
            trainer,
            self._schedule(np.arange(n_nodes), n_epochs, rate),
            readout=readout,
            readout_seed=int(rng.integers(2**31)),
            check_weights=self._check_converging,
            state=state,
            link_fit=link_fit,
            n_plain=n_plain,
        )

    def _plan_update_on_graph(
        self, X: RowView, *, is_named: bool, replace: bool
    ) -> Run:
        """Plan `partial_fit` on nodes and links, which join the fitted ones."""
        rng = make_rng(self.random_state, len(self.loss_curve_))
        link_fit: LinkFit | LinkUpdate
        if self._graph is None:
            self._checked_data(X)
            graph_data = data_to_fit(X).for_model()
            link_fit = self._plan_link_fit(graph_data, rng)
            reader = LinkReader.of(graph_data.links)
            rows = np.arange(len(graph_data))
        else:
            known = self._known_data()
            if not is_named:
                check_named_by_position(known, (len(X),))
            graph_data = data_to_resume(known, X, replace)
            link_fit = LinkUpdate(graph_data, self._blends, draw_seed(rng))
            reader = LinkReader(**self._reader)
            rows = rows_to_refresh(known, graph_data, rng)
        relearns = Readout.from_state(self._readout).is_outgrown(graph_data)
        return self._plan_update(
            graph_data, reader, rows, rng, relearns=relearns, link_fit=link_fit
        )

    def _plan_update_on_rows(self, X: GraphLike) -> Run:
        """Plan `partial_fit` on plain rows, which do not become nodes."""
        rng = make_rng(self.random_state, len(self.loss_curve_))
        graph_data = given = self._checked_data(X)
        if self._first_rows is not None:
            graph_data = after_earlier_rows(self._first_rows._data, given)
        rows = np.arange(len(graph_data) - len(given), len(graph_data))
        readout = Readout.from_state(self._readout)
        # Plain rows say nothing about the links of a graph that was fitted before.
        relearns = self._graph is None and readout.is_outgrown(graph_data)
        is_settled = readout.n_nodes > _MAX_KEPT_ROWS
        first_rows = None if is_settled else _kept(graph_data)
        reader = LinkReader(**self._reader)
        return self._plan_update(
            graph_data, reader, rows, rng, relearns=relearns, first_rows=first_rows
        )

    def _plan_update(
        self,
        graph_data: GraphData,
        reader: LinkReader,
        rows: np.ndarray,
        rng: np.random.Generator,
        *,
        relearns: bool,
        link_fit: LinkFit | LinkUpdate | None = None,
        first_rows: Graph | None = None,
    ) -> Run:
        """Plan a few epochs over `rows`; `relearns` also chooses a new readout."""
        self._check_same_width()
        self._check_fits_in_memory(graph_data, reader)
        if relearns:
            analysis = self._analyze(graph_data, reader, rng)
            data = analysis.data
            readout = self._plan_readout(analysis)
        else:
            data = training_data(graph_data, reader, self.link_type_weights_)
            readout = Readout.from_state(self._readout)
            if link_fit is not None:
                readout = readout.grown(data.visible.shape[1], data.pairs)
        trainer = Trainer.resume(
            data.visible,
            data.pairs,
            self._encoder(),
            self.intercept_visible_,
            self._progress,
            **self._settings(rng, readout),
        )
        return Run(
            data,
            trainer,
            self._refresh_schedule(rows, len(graph_data), self._rate(None)),
            readout=readout,
            readout_seed=int(rng.integers(2**31)) if relearns else None,
            check_weights=self._check_converging,
            state={"_mean_field": self._mean_field, "_first_rows": first_rows},
            link_fit=link_fit,
        )

    def _plan_link_fit(
        self, graph_data: GraphData, rng: np.random.Generator
    ) -> LinkFit:
        half_life = resolve_half_life(self.half_life, graph_data)
        return LinkFit(graph_data, half_life, draw_seed(rng))

    def _analyze(
        self, graph_data: GraphData, reader: LinkReader, rng: np.random.Generator
    ) -> Analysis:
        refines = self.normalize and self.visible != "bernoulli"
        refinements = self._refinements() if refines else ()
        weighs = "weighting" in refinements
        embeds = "embedding" in refinements and self.n_hops != 0
        analyzer = GraphAnalyzer(
            graph_data, reader, self.n_components, weighs, embeds, rng
        )
        return analyzer.analyze(self.visible)

    def _plan_readout(self, analysis: Analysis) -> Readout:
        settings = ReadoutSettings(
            self.n_components, self.n_hops, self.normalize, self._refinements()
        )
        readout = Readout.plan(
            settings,
            analysis.homophily,
            analysis.embedding,
            analysis.data.graph_data,
            has_measurements=len(analysis.units.centered) > 0,
        )
        if analysis.data.pairs.nnz and not (readout.uses_links or readout.link_share):
            warn(
                "PairedRBM does not smooth over the links, as linked nodes are no more "
                f"alike than others (correlation {readout.homophily:.2f}). Set n_hops "
                "to smooth anyway."
            )
        return readout

    def _refinements(self) -> Collection[str]:
        if isinstance(self.refine, bool | np.bool_):
            return REFINEMENTS if self.refine else ()
        unknown = [name for name in self.refine if name not in REFINEMENTS]
        if unknown:
            raise ValueError(
                f"refine has the unknown step {unknown[0]!r}. Use True, False or some "
                f"of {list(REFINEMENTS)}."
            )
        return self.refine

    def _rate(self, n_epochs: int | None) -> float:
        """Return the first step size; "auto" is higher for fewer epochs."""
        if not isinstance(self.learning_rate, str):
            rate = self.learning_rate
        elif n_epochs is None:
            rate = _LOW_RATE
        else:
            rate = _HIGH_RATE * min(_EPOCHS_AT_HIGH_RATE / n_epochs, 1) ** 0.5
        # Every hidden unit moves the visible ones, so more units take smaller steps.
        return rate * (128 / max(self.n_components, 32)) ** 0.5

    def _settings(self, rng: np.random.Generator, readout: Readout) -> dict[str, Any]:
        is_binary = self.visible == "bernoulli"
        persistent = self.sampler == "pcd" or (self.sampler == "auto" and is_binary)
        partner_share = 0.0
        if readout.n_hops and readout.n_pairs and not persistent and not is_binary:
            # A node that always meets the same one or two would memorize them.
            mean_degree = readout.n_pairs / readout.n_nodes
            partner_share = _PARTNER_SHARE * max(1 - 2 / mean_degree, 0)
        return {
            "alpha": self.alpha,
            "persistent": persistent,
            "partner_share": partner_share,
            "rng": rng,
        }

    def _check_fits_in_memory(self, graph_data: GraphData, reader: LinkReader) -> None:
        n_nodes, attributes = len(graph_data), graph_data.features
        n_visible = (
            reader.stride * n_nodes if attributes is None else attributes.shape[1]
        )
        is_exact = self.visible == "bernoulli"
        n_drawn = n_visible if is_exact else min(n_visible, MAX_DRAWN)
        n_copies = 5 if self._refinements() and self.normalize else 3
        n_vectors = n_copies * n_visible + 3 * n_nodes + 8 * self.n_components
        if not is_exact:
            n_vectors += gradient_rows(2 * self._largest_batch(n_nodes), n_visible)
        self._check_memory(n_vectors, n_nodes, n_drawn)

    def _checked_data(self, X: GraphLike) -> GraphData:
        """Return the graph that transforming sees, if it is of the fitted kind."""
        graph_data = check_graph(X, fitted=self)._for_transform()[0]
        if not isinstance(X, RowView):
            return graph_data
        names = getattr(self, "feature_names_in_", None)
        check_same_attributes(self.n_features_in_, names, graph_data)
        if self._graph is not None and len(graph_data.links):
            known = self._graph._data.links
            check_same_kind(known, graph_data.links)
            for name in graph_data.links.type_names or ():
                known.type_code(name)
        return graph_data

    def _encoder(self) -> Encoder:
        return Encoder(
            VisibleUnits(**self._units),
            weights=np.ascontiguousarray(self.components_.T, np.float32),
            bias=np.ascontiguousarray(self.intercept_hidden_, np.float32),
            metric=np.ascontiguousarray(self.metric_, np.float32),
            **self._mean_field,
        )

    def _feature_map(self) -> FeatureMap:
        return FeatureMap(
            self._encoder(),
            LinkReader(**self._reader),
            Readout.from_state(self._readout),
            known=None if self._graph is None else self._graph._data,
        )

    def _link_vectors(self, graph_data: GraphData) -> np.ndarray:
        return self._cached(
            "link vectors",
            graph_data,
            lambda: self._feature_map().link_vectors(graph_data),
        )

    def _link_blends(self) -> BlendState | None:
        """Return the terms of the link scores, which are learned at first use."""
        settings = self._blend_settings
        if settings is None:
            return self._blends
        return self._cached(
            "blends",
            self._known_data(),
            lambda: learn_blends(self._feature_map(), **settings),
        )

    def _build_link_scores(
        self, graph_data: GraphData, relation: Relation
    ) -> LinkScores:
        vectors = self._link_vectors(graph_data)
        blends = self._link_blends()
        if blends is None:
            return build_link_scores(vectors, graph_data.adjacency, self._score_weights)
        cosines = cosine_scores(vectors, self._score_weights)
        return blended_scores(blends, cosines, graph_data, relation)

    def _can_overlay(self) -> bool:
        is_fitted = self.__sklearn_is_fitted__()
        return is_fitted and can_overlay(Readout.from_state(self._readout).link_steps)

    def _newcomer_rows(self, overlay: Overlay, *, for_links: bool) -> np.ndarray:
        """Return the new nodes' link vectors, or their features."""
        self._checked_data(Graph._of(overlay.local))
        feature_map = self._cached("features", overlay.known, self._feature_map)
        build = partial(Messages.of, feature_map)
        messages = self._cached("messages", overlay.known, build)
        readout = feature_map.readout
        steps = readout.link_steps if for_links else readout.steps
        rows = newcomer_rows(feature_map, steps, messages, overlay)
        return rows if for_links else feature_map.widened(rows)

    def _overlaid_scores(self, overlay: Overlay, relation: Relation) -> LinkScores:
        known = overlay.known
        fitted = self._link_scores(known, known.relation(relation.link_type))
        vectors = self._newcomer_rows(overlay, for_links=True)
        blends = self._link_blends()
        if blends is None:
            links = overlay.local.adjacency[overlay.new_rows]
            new = build_link_scores(vectors, links, self._score_weights)
            return OverlaidFactors(fitted, new)  # type: ignore[arg-type]
        new = cosine_scores(vectors, self._score_weights)
        return overlaid_blend(blends, fitted, new, overlay, relation)  # type: ignore[arg-type]


def _kept(rows: GraphData) -> Graph | None:
    """Return plain rows to keep for the centering, if they are few."""
    return Graph._of(rows) if len(rows) <= _MAX_KEPT_ROWS else None
