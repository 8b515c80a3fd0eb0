"""The `DropoutMFAE` estimator."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import check_graph, data_to_fit
from .._base.estimator import State
from .._base.snapshots import on_snapshot
from .._blend import (
    BlendState,
    KnownLinks,
    Validation,
    blended_scores,
    blends_among,
    overlaid_blend,
    refreshed_blends,
    term_weights,
    weigh_link_types,
)
from .._blend.type_weights import as_shares
from .._graph import GraphData
from .._graph.attributes import attribute_count
from .._graph.erasure import Erasure
from .._graph.overlay import Overlay
from .._graph.relations import Relation
from .._graph.times import Duration, as_duration
from .._graph.weights import NO_RULES, WeightRules
from .._kernels.threads import kernel_threads
from .._propagation.pairs import pair_weights, paired_events
from .._scoring import LinkAUCScoreMixin, LinkScores
from .._scoring.half_life import HALF_LIFE_CONSTRAINT, resolve_half_life
from .._scoring.later import as_view, data_to_resume, with_known_attributes
from .._training.epochs import run_epochs
from .._training.estimator import PartialFitSchedule, TrainedModel, rows_to_refresh
from .._training.schedule import make_rng
from .._utils.sklearn import Interval, StrOptions, fit_context
from .._utils.sparse import shape_of
from .._utils.typing import Seed
from .._utils.warnings import warn
from .._views import Graph, GraphLike, RowView
from .inference import Network, OverlaidNetwork, hidden_vectors
from .inputs import inputs_of_rows, inputs_of_view
from .limits import check_trainable, refuse_negative, warn_of_other_nodes
from .model import Model
from .run import Run, n_validation_epochs
from .settings import (
    MAX_AUTO_NEGATIVES,
    max_epochs,
    resolve_dropout,
    resolve_loss,
    resolve_negatives,
)
from .training import Settings, Trainer


class DropoutMFAE(LinkAUCScoreMixin, TrainedModel):
    """Link prediction by matrix factorization and an autoencoder that share weights.

    Two views rebuild each node's row of links: one from the node's identity (MF), and
    one from its links and attributes (AE). Dropout regularizes both, and a prediction
    combines the two. Link weights count as confidence, and must not be
    negative. The network is that of Zhai and Zhang (SDM 2015).

    A link's score is a weighted sum of terms: the network's logit, a linear autoencoder
    with dropout in closed form or else a low-pass filter, short paths from the node,
    degree and, where the graph has them, attributes, reciprocity, recency, the order of
    events and link types. The terms' weights are learned on training links that are set
    aside for the first epochs.

    Where the weights from users to items are ratings, those below the middle of the
    scale are dislikes: they stay known links, but are neither predicted nor evidence.
    Of the others, the highest count most. With times, a pair's latest rating counts.
    Where weights depend mostly on the item, as prices do, each event or link counts
    as 1.

    `recommend` ranks by `score_candidates`. With two node sets or directed links,
    `score_pairs` gives the same scores; otherwise it gives the mean of the two ends'.
    With ``include_known=True``, dislikes come last, and where weights are counts
    without times, a known link scores by its count.

    Parameters
    ----------
    n_components : int, default=128
        The number of hidden units.
    views : {"both", "mf", "ae"}, default="both"
        Which views to train and predict with.
    rho : float, default=0.5
        The weight of the MF view against the autoencoder.
    input_dropout : float, default=0.5
        The share of links and attributes hidden from each training input.
    hidden_dropout : float or "auto", default="auto"
        The share of hidden units switched off for each training input. "auto" is 0.4,
        or 0 for an autoencoder under the ranking loss.
    dropout_mode : {"sampled", "penalty"}, default="sampled"
        "penalty" draws no masks, and adds their expected cost to second order. It is
        far slower, and limited to 5,000 links and attributes a node.
    loss : {"auto", "ranking", "balanced", "plain"}, default="auto"
        "ranking" is a softmax in which each link must outscore its node's absent
        links. "balanced" is a cross-entropy that gives absent links a fixed total
        weight against present ones. "auto" is "ranking" between two node sets, unless
        dropout is a penalty; otherwise "balanced".
        "plain" is the authors' cross-entropy, in which every entry of the adjacency
        counts once; the score is then the logit alone.
    use_paths : bool, default=True
        Whether to add the paths, the filter and recency. Without them the score has
        only the network, degree and, between two node sets or on a dense graph, the
        linear autoencoder. It is quicker to compute.
    half_life : "auto", str, float or None, default="auto"
        On a timed graph, the time in which an event loses half its weight: a duration
        such as "7D", or a number in the graph's unit of time. "auto" chooses it on the
        latest training events, and None where time says nothing; only `use_paths`
        reads it. Passing None also makes the model ignore the order of events.
    n_negatives : int, "auto" or None, default="auto"
        The number of negative samples that a batch shares. "auto" is 256, or up to
        2,048 under the ranking loss. None takes the exact loss over all columns, whose
        time is quadratic; it is limited to 50,000 nodes.
    max_iter : int or "auto", default="auto"
        Passes over the nodes. "auto" makes 36, or 12 under the ranking loss, and fewer
        on large graphs (down to 2). It stops early if held-out links show that the
        network adds nothing to the paths.
    batch_size : int or "auto", default="auto"
        Nodes in each update. "auto" is 256, or less on a small graph.
    learning_rate : float, default=0.03
        The first step size; it falls linearly to zero.
    alpha : float, default=0.5
        The strength of the L2 penalty, applied as weight decay.
    n_jobs : int or None, default=-1
        Threads; -1 means all cores. The result does not depend on it.
    verbose : int, default=0
        If positive, print the loss of each pass.
    random_state : int, RandomState instance or None, default=None
        Pass an int for the same result every time.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_nodes)
        The shared encoder W1, one column a fitted node.
    term_weights_ : dict
        The weight of each term of the score by name, for nodes of typical degree.
    half_life_ : timedelta, float or None
        The half-life used; None if events keep their weight.
    link_type_weights_ : dict or None
        How much the network learns from each link type; the weights sum to 1.
    loss_curve_ : list of float
        Each pass's mean training loss a node.
    n_iter_ : int
        The number of passes made.
    n_features_in_ : int
        The number of attributes, or of a plain matrix's columns, seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they have any.

    Examples
    --------
    >>> from sklearn_linked import DropoutMFAE
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> graph, y = make_linked_blobs(300, random_state=0)
    >>> model = DropoutMFAE(32, random_state=0).fit(graph)
    >>> nodes, scores = model.recommend([0], k=3)
    >>> bool((y[nodes] == y[0]).all())
    True
    """

    _parameter_constraints = {
        **TrainedModel._parameter_constraints,
        "views": [StrOptions({"both", "mf", "ae"})],
        "rho": [Interval(Real, 0, None, closed="left")],
        "input_dropout": [Interval(Real, 0, 1, closed="left")],
        "hidden_dropout": [Interval(Real, 0, 1, closed="left"), StrOptions({"auto"})],
        "dropout_mode": [StrOptions({"sampled", "penalty"})],
        "loss": [StrOptions({"auto", "ranking", "balanced", "plain"})],
        "use_paths": ["boolean"],
        "half_life": HALF_LIFE_CONSTRAINT,
        "n_negatives": [
            Interval(Integral, 1, None, closed="left"),
            StrOptions({"auto"}),
            None,
        ],
    }
    _usual_epochs = 36
    _usual_nodes = 10_000
    _refresh = PartialFitSchedule(passes=0.22, fewest_epochs=2, rate=0.5)
    _model: dict[str, Any]
    _blends: BlendState
    _weight_rules: dict[str, list]
    _history: dict[str, np.ndarray]
    _n_fitted_records: int

    def __init__(
        self,
        n_components: int = 128,
        *,
        views: str = "both",
        rho: float = 0.5,
        input_dropout: float = 0.5,
        hidden_dropout: float | str = "auto",
        dropout_mode: str = "sampled",
        loss: str = "auto",
        use_paths: bool = True,
        half_life: Duration | None = "auto",
        n_negatives: int | str | None = "auto",
        max_iter: int | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: float = 0.03,
        alpha: float = 0.5,
        n_jobs: int | None = -1,
        verbose: int = 0,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.views = views
        self.rho = rho
        self.input_dropout = input_dropout
        self.hidden_dropout = hidden_dropout
        self.dropout_mode = dropout_mode
        self.loss = loss
        self.use_paths = use_paths
        self.half_life = half_life
        self.n_negatives = n_negatives
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.alpha = alpha
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: GraphLike, y: object = None, **params: Any) -> Self:
        """Learn from the nodes and links in view.

        Parameters
        ----------
        X : Graph, Edges or matrix
            The links. A square, symmetric matrix is an adjacency; any other has one
            node set in its rows and another in its columns.
        y : None
            Ignored.
        **params
            Metadata for callbacks, such as `X_val`.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        with kernel_threads(self.n_jobs):
            run_epochs(self, self._plan_fit(X), X, y, resumes=False, params=params)
        return self

    def _plan_fit(self, X: GraphLike) -> Run:
        whole = data_to_fit(check_graph(X, plain="links")).for_model()
        self._check_trainable(whole)
        is_plain = self.loss == "plain"
        rules = NO_RULES if is_plain else WeightRules.learn(whole)
        graph_data = rules.evidence(whole)
        if not pair_weights(graph_data).nnz:
            warn("The graph has no links, so DropoutMFAE can learn nothing about them.")
        rng = make_rng(self.random_state)
        use_paths = self.use_paths and not is_plain
        reads_order = not is_plain and self.half_life is not None
        loss = resolve_loss(self.loss, self.dropout_mode, graph_data)
        n_epochs = self._n_epochs(len(graph_data))
        if self.max_iter == "auto":
            n_epochs = min(n_epochs, max_epochs(graph_data, loss, use_paths))
        rows = np.arange(len(graph_data))
        if loss == "ranking" and len(graph_data.links):
            rows = graph_data.relation().sources
        schedule = self._schedule(rows, n_epochs, self.learning_rate)
        paired = GraphData(graph_data.nodes, paired_events(graph_data))
        half_life = resolve_half_life(self.half_life, paired)
        half_life = half_life if use_paths else None
        validation_epochs = n_validation_epochs(n_epochs, loss, graph_data)
        can_spare = not is_plain and validation_epochs > 0
        validation = Validation.of(
            graph_data, half_life, rng, can_spare=can_spare, reads_order=reads_order
        )._replace(rated_types=np.flatnonzero(rules.dislike_limits).tolist())
        type_weights = weigh_link_types(validation, rng)
        views = ("ae", "mf") if self.views == "both" else (self.views,)
        model = Model.start(
            validation, views, loss, self.n_components, type_weights, rng
        )
        model.mf_share = self.rho
        if validation.is_ordered:
            model.read_order()
        state = {
            "_graph": Graph._of(whole),
            "_weight_rules": rules._asdict(),
            "_n_fitted_records": whole.links.n_records,
            "half_life_": as_duration(half_life, graph_data.links.now),
            "link_type_weights_": type_weights and as_shares(type_weights),
        }
        trainer = self._trainer(model, validation.rest, rng, history={})
        return Run(
            graph_data,
            trainer,
            schedule,
            self._check_converging,
            state,
            validation,
            validation_epochs,
            use_paths,
            may_stop=use_paths and self.max_iter == "auto",
        )

    @fit_context(prefer_skip_nested_validation=True)
    def partial_fit(
        self, X: GraphLike, y: object = None, *, replace: bool = False, **params: Any
    ) -> Self:
        """Take in new nodes and links, matched by name, and keep what was learned.

        The first call is the same as `fit`. Later ones make a few passes over the
        nodes that changed; with an integer `max_iter`, that many. The terms' weights,
        the half-life and what weights mean stay as `fit` learned them. Once the links
        or events have more than doubled, the model is fitted anew on all of them.

        Parameters
        ----------
        X : Graph, Edges or matrix
            What arrived. A node view also brings its nodes' links to fitted nodes. A
            plain matrix names its rows and columns by position.
        y : None
            Ignored.
        replace : bool, default=False
            By default the weights and events of `X` add to those that the model has.
            If true, each link of `X` replaces the model's: use it to send the whole
            graph again.
        **params
            Metadata for callbacks, such as `X_val`.

        Returns
        -------
        self : object
            The updated estimator.

        Examples
        --------
        >>> from sklearn_linked import DropoutMFAE
        >>> from sklearn_linked.datasets import make_linked_blobs
        >>> graph, _ = make_linked_blobs(200, random_state=0)
        >>> model = DropoutMFAE(16, random_state=0).fit(graph[:180])
        >>> model.partial_fit(graph[180:]).components_.shape
        (16, 200)
        """
        resumes = self.__sklearn_is_fitted__()
        with kernel_threads(self.n_jobs):
            run = self._plan_update(X, replace) if resumes else self._plan_fit(X)
            run_epochs(self, run, X, y, resumes=resumes, params=params)
        return self

    def _plan_update(self, X: GraphLike, replace: bool) -> Run:
        self._check_same_width()
        known = self._known_data()
        n_columns = len(known.nodes.sets[-1])
        # A wider matrix brings new columns, so it is not checked against the fitted.
        if not isinstance(X, RowView) and shape_of(X)[1:] <= (n_columns,):
            warn_of_other_nodes(known, self._check_rows(X))
        view = as_view(known, X)
        whole = data_to_resume(known, view, replace, self._rules).for_model()
        if whole.links.n_records > 2 * self._n_fitted_records:
            # The first batch may have been too small to show a half-life or a scale.
            return self._plan_fit(Graph._of(whole))
        self._check_trainable(whole)
        graph_data = self._rules.evidence(whole)
        rng = make_rng(self.random_state, self.n_iter_)
        rows = rows_to_refresh(known, whole, rng)
        model = Network(Model(**self._model), graph_data).extended_model()
        return Run(
            graph_data,
            self._trainer(model, graph_data, rng, self._history),
            self._refresh_schedule(rows, len(graph_data), self.learning_rate),
            self._check_converging,
            {"_graph": Graph._of(whole)},
            blends=self._blends,
        )

    def _check_trainable(self, graph_data: GraphData) -> None:
        n_nodes = len(graph_data)
        n_inputs = n_nodes + attribute_count(graph_data.features)
        wanted = self.n_negatives or n_nodes
        n_drawn = min(
            MAX_AUTO_NEGATIVES if isinstance(wanted, str) else wanted, n_nodes
        )
        self._check_memory(2 * n_inputs, n_nodes, n_drawn)
        check_trainable(graph_data, self.n_negatives, self.dropout_mode)

    def _trainer(
        self,
        model: Model,
        graph_data: GraphData,
        rng: np.random.Generator,
        history: dict[str, np.ndarray],
    ) -> Trainer:
        dropout = resolve_dropout(self.input_dropout, self.hidden_dropout, model)
        is_penalized = self.dropout_mode == "penalty"
        if is_penalized and model.ranks:
            raise ValueError(
                'dropout_mode="penalty" does not work with the ranking loss. Fit with '
                'loss="balanced", or use dropout_mode="sampled".'
            )
        return Trainer(
            model,
            graph_data,
            Settings(dropout, is_penalized, self.rho, self.alpha),
            n_negatives=resolve_negatives(self.n_negatives, model, graph_data),
            rng=rng,
            history=history,
        )

    def _has_other_features(self, earlier: Self) -> bool:
        return self._n_fitted_records != earlier._n_fitted_records

    def _forget(self, erasure: Erasure) -> State:
        rows = erasure.kept_rows(self._known_data().nodes)
        state = super()._forget(erasure)
        blends: Any = blends_among(self._blends, rows)
        # The terms hold counts of shared links, which would reveal the removed ones.
        evidence = self._rules.evidence(state["_graph"]._data)
        rng = make_rng(self.random_state, self.n_iter_)
        with kernel_threads(self.n_jobs):
            state["_blends"] = refreshed_blends(
                blends, evidence, rng, keeps_vectors=True
            )
        for part in "_model", "_history":
            stored = getattr(self, part)
            names = "node_encoder", "node_decoder"
            state[part] = stored | {name: stored[name][rows] for name in names}
        return state

    def _answer_newcomers(self, method: str, overlay: Overlay) -> np.ndarray | None:
        # The encoder reads only a node's own links and attributes.
        return self._answer_rows(method, overlay.local, overlay.new_rows)

    @property
    def term_weights_(self) -> dict[str, float]:
        """The weight of each term of the score by name, for nodes of typical degree."""
        check_is_fitted(self)
        return term_weights(self._blends)

    @property
    def components_(self) -> np.ndarray:
        """The shared encoder W1, one column a fitted node."""
        return self._model["node_encoder"].T

    @property
    def _rules(self) -> WeightRules:
        return WeightRules(**self._weight_rules)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    @on_snapshot
    def transform(self, X: GraphLike) -> Any:
        """Embed nodes by their identity, their links in `X` and their attributes.

        Parameters
        ----------
        X : Graph, Edges or matrix
            The nodes, known or new. Each row of a plain matrix holds the links of a
            new node to the fitted columns.

        Returns
        -------
        ndarray of shape (n_nodes, n_components)
            The hidden units, in float32.
        """
        check_is_fitted(self)
        known, model = self._known_data(), Model(**self._model)
        if isinstance(X, RowView):
            X = with_known_attributes(X, self._known_graph())
            inputs = inputs_of_view(model, known, X, self._rules)  # type: ignore[arg-type]
        else:
            inputs = inputs_of_rows(known, self._check_rows(X), self._rules)
        with kernel_threads(self.n_jobs):
            hidden = hidden_vectors(model, inputs, with_bias_inputs=False)
        return self._wrap_output(hidden, X)

    def _build_link_scores(
        self, graph_data: GraphData, relation: Relation
    ) -> LinkScores:
        refuse_negative(*graph_data.links.matrices)
        network = self._network(graph_data)
        factors = self._cached("factors", graph_data, network.factors)
        evidence = self._evidence(graph_data)
        links = KnownLinks(graph_data, evidence, self._rules, relation)
        return blended_scores(self._blends, factors, evidence, relation, links)

    def _network(self, graph_data: GraphData) -> Network:
        build = partial(Network, Model(**self._model), self._evidence(graph_data))
        return self._cached("network", graph_data, build)

    def _evidence(self, graph_data: GraphData) -> GraphData:
        build = partial(self._rules.evidence, graph_data)
        return self._cached("evidence", graph_data, build)

    def _can_overlay(self) -> bool:
        return True

    def _overlaid_scores(self, overlay: Overlay, relation: Relation) -> LinkScores:
        refuse_negative(*overlay.links.matrices)
        known = overlay.known
        fitted = self._link_scores(known, known.relation(relation.link_type))
        evidence = self._rules.overlaid_evidence(overlay, self._evidence(known))
        new = OverlaidNetwork(self._network(known), evidence).factors()
        links = KnownLinks(overlay, evidence, self._rules, relation)
        return overlaid_blend(self._blends, fitted, new, evidence, relation, links)  # type: ignore[arg-type]

    @on_snapshot
    def score_pairs(
        self,
        pairs: GraphLike,
        *,
        graph: GraphLike | None = None,
        link_type: Hashable = None,
        return_std: bool = False,
    ) -> Any:
        """Score pairs of nodes; higher means more likely to be linked.

        Parameters
        ----------
        pairs : array-like of shape (n_pairs, 2) or Edges
            Node names. With two node sets, each pair is (first set, second set).
        graph : Graph, Edges or matrix, default=None
            Nodes and links that arrived after `fit`.
        link_type : str, default=None
            The type of link to predict; by default a link of any type.
        return_std : bool, default=False
            Whether to return each score's spread too, by Monte Carlo dropout.

        Returns
        -------
        scores : ndarray of shape (n_pairs,)
            With two node sets or directed links, the score that `recommend` ranks by;
            otherwise the mean of that score from the two ends.
        std : ndarray of shape (n_pairs,)
            The standard deviation of the network's logit over 32 fixed dropout masks,
            before it is weighted. Only returned with `return_std`.

        Examples
        --------
        >>> from sklearn_linked import DropoutMFAE
        >>> from sklearn_linked.datasets import make_linked_blobs
        >>> graph, _ = make_linked_blobs(100, random_state=0)
        >>> model = DropoutMFAE(16, random_state=0).fit(graph)
        >>> scores, std = model.score_pairs([(0, 1), (1, 0)], return_std=True)
        >>> bool(scores[0] == scores[1]), bool(std[0] > 0)
        (True, True)
        """
        graph_data, first, second = self._resolve_pairs(pairs, graph, may_overlay=True)
        relation = graph_data.relation(graph_data.links.type_code(link_type))
        with kernel_threads(self.n_jobs):
            link_scores = self._link_scores(graph_data, relation)
            scores = link_scores._score_links(first, second, relation)
            if not return_std:
                return scores
            ends = link_scores._points_of_view(first, second, relation)
            network = self._network(self._known_data(graph))
            rates = self.input_dropout, self.hidden_dropout
            return scores, network.spread(resolve_dropout(*rates, network.model), *ends)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
