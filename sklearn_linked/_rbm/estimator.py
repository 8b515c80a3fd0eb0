"""The `PairedRBM` estimator."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import join_links
from .._base.snapshots import on_snapshot
from .._graph.attributes import check_attributes
from .._graph.times import Duration
from .._kernels.threads import kernel_threads
from .._scoring.half_life import HALF_LIFE_CONSTRAINT
from .._scoring.later import with_known_attributes
from .._training.epochs import run_epochs
from .._training.estimator import PartialFitSchedule, TrainedModel
from .._utils.sklearn import Interval, StrOptions, fit_context
from .._utils.typing import MatrixLike, Seed
from .._utils.warnings import warn
from .._views import GraphLike, RowView
from .fitting import plan_fit, plan_update
from .inputs import LinkReader
from .link_scores import sign_scores
from .serving import ServingMixin


class PairedRBM(ServingMixin, TrainedModel):
    """Features for linked data, from a restricted Boltzmann machine over pairs.

    Two linked nodes share one RBM, and a learned metric couples their hidden layers
    (Wang, Tang, Morstatter and Liu, CIKM 2016). A node's features are its hidden
    units averaged over its pairs, then smoothed over nearby nodes, normalized and
    refined. ``PairedRBM(visible="bernoulli", n_hops=0, normalize=False)`` is the
    paper's model. A negative link pushes its ends apart, and a graph without
    attributes uses its neighbor lists as attributes. The features keep what each
    direction says, and each column and link type counts as far as linked nodes agree
    on it.

    Parameters
    ----------
    n_components : int, default=128
        The number of hidden units, and of features: the paper's d.
    visible : {"auto", "bernoulli", "multinomial", "gaussian"}, default="auto"
        The visible units. "multinomial" reads a row as a bag of words, "gaussian"
        standardizes each column, and "bernoulli" reads values above 1 as 1. "auto"
        makes a column Gaussian if it has negative values, or is not binary and either
        set on nine nodes in ten or far larger than the rest; the others are
        multinomial.
    n_hops : int or "auto", default="auto"
        How many hops to smooth over. "auto" measures how far linked nodes agree, and
        leaves the links out of the features, with a warning, if they say nothing.
    normalize : bool, default=True
        Whether to center the features and scale each row to length 1.
    refine : bool or collection of str, default=True
        Whether to refine the features, or by which of these steps: "weighting" (learn
        from the links how much each column and link weight counts), "pooling" (a second
        round through the attributes), "projection" (keep the directions in which linked
        nodes agree), "embedding" (add the links' own embedding where attributes say
        little), "diffusion" (draw clusters together) and "roles" (tell senders from
        receivers). Without any, feature k stands for hidden unit k. It applies only
        with `normalize`.
    sampler : {"auto", "cd", "pcd"}, default="auto"
        Start the negative phase from the data (contrastive divergence), or keep
        persistent chains. "auto" keeps chains for Bernoulli units, as the paper does.
    half_life : "auto", str, float or None, default="auto"
        For link scores on a timed graph, the time in which an event loses half its
        weight: a duration such as "7D", or a number in the graph's unit of time. "auto"
        chooses it on the latest training events. To age the links behind the features,
        use :class:`EdgePairer`.
    max_iter : int or "auto", default="auto"
        Passes over the nodes, of which the first 30% train an ordinary RBM. "auto"
        makes 2 on many nodes, 3 on 5,000 and up to 15 on few, and visits only a sample
        of a graph that has far more nodes than its attributes need. For Bernoulli units
        it makes 15 passes on up to 5,000 nodes, and down to 4 on more.
    batch_size : int or "auto", default="auto"
        Nodes in each update, each with one partner. "auto" is 256: less on a small
        graph, and up to 2,048 on a very large one.
    learning_rate : float or "auto", default="auto"
        The first step size at 128 hidden units; it falls linearly to zero. "auto" is
        0.04 for a few passes, less for many, and 0.01 for Bernoulli units. It is far
        lower for a table of categories and measurements.
    alpha : float, default=0.5
        The strength of the L2 penalty on the weights, applied as weight decay.
    output : {"features", "graph"}, default="features"
        With "graph", `transform` returns its input with the features as attributes,
        so that layers stack in a pipeline.
    n_jobs : int or None, default=-1
        Threads; -1 means all cores. The result does not depend on it.
    verbose : int, default=0
        If positive, print the loss of each pass.
    random_state : int, RandomState instance or None, default=None
        Pass an int for the same result every time.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_visible)
        The weights W. Multinomial and Gaussian units see scaled attributes. They see
        neighbor lists instead if there are none, or if none follows the links' groups.
    metric_ : ndarray of shape (n_components, n_components)
        The symmetric metric M.
    intercept_hidden_ : ndarray of shape (n_components,)
        The hidden biases b.
    intercept_visible_ : ndarray of shape (n_visible,)
        The visible biases c.
    visible_ : {"bernoulli", "multinomial", "gaussian", "mixed"}
        The visible units used.
    n_hops_ : int
        The number of hops smoothed over.
    hop_weights_ : ndarray
        The weight of each hop. Where links join unlike nodes, `n_hops_` is 0 and
        these set a node against its neighbors instead: the first is negative.
    link_agreement_ : float
        The correlation between linked nodes' own hidden units, from -1 to 1.
    column_weights_ : dict
        How much each attribute counts, from 0 to 1, by name or else by position. A
        column that the links do not follow counts for little.
    link_embedding_weight_ : float
        The share of the features that comes from the links' own embedding. It is 0
        where the attributes are reliable, and rises as they tell less.
    link_type_weights_ : dict or None
        Each link type's share of the pairs, by name, or None without types. They are
        learned without labels and sum to 1, unless an :class:`EdgePairer` set them.
    half_life_ : timedelta, float or None
        The half-life used; None if events keep their weight.
    loss_curve_ : list of float
        Each pass's mean reconstruction loss a node.
    n_iter_ : int
        The number of passes made.
    n_features_in_ : int
        The number of attributes seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they have any.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_linked import EdgePairer, PairedRBM
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> from sklearn_linked.metrics import clustering_accuracy
    >>> graph, y = make_linked_blobs(400, 100, random_state=0)
    >>> pipe = make_pipeline(
    ...     EdgePairer(), PairedRBM(32, random_state=0), KMeans(4, random_state=0)
    ... )
    >>> clustering_accuracy(y, pipe.fit_predict(graph)) > 0.9
    True
    """

    _parameter_constraints = {
        **TrainedModel._parameter_constraints,
        "visible": [StrOptions({"auto", "bernoulli", "multinomial", "gaussian"})],
        "n_hops": [Interval(Integral, 0, 100, closed="both"), StrOptions({"auto"})],
        "normalize": ["boolean"],
        "refine": ["boolean", tuple, list, set],
        "learning_rate": [
            Interval(Real, 0, None, closed="neither"),
            StrOptions({"auto"}),
        ],
        "sampler": [StrOptions({"auto", "cd", "pcd"})],
        "half_life": HALF_LIFE_CONSTRAINT,
        "output": [StrOptions({"features", "graph"})],
    }

    _usual_epochs = 15
    _usual_nodes = 5000
    _max_batch = 2048
    _refresh = PartialFitSchedule(passes=0.15, fewest_epochs=1, rate=0.25)

    learning_rate: float | str  # type: ignore[assignment]
    components_: np.ndarray
    _reader: dict[str, Any]
    hop_weights_: np.ndarray
    link_embedding_weight_: float
    link_type_weights_: dict[Any, float] | None
    _column_weights: np.ndarray | None

    def __init__(
        self,
        n_components: int = 128,
        *,
        visible: str = "auto",
        n_hops: int | str = "auto",
        normalize: bool = True,
        refine: bool | Collection[str] = True,
        sampler: str = "auto",
        half_life: Duration | None = "auto",
        max_iter: int | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: float | str = "auto",
        alpha: float = 0.5,
        output: str = "features",
        n_jobs: int | None = -1,
        verbose: int = 0,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.visible = visible
        self.n_hops = n_hops
        self.normalize = normalize
        self.refine = refine
        self.sampler = sampler
        self.half_life = half_life
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.alpha = alpha
        self.output = output
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    @fit_context(prefer_skip_nested_validation=True)
    def fit(
        self,
        X: GraphLike,
        y: object = None,
        *,
        adjacency: MatrixLike | None = None,
        **params: Any,
    ) -> Self:
        """Learn from the nodes and links in view.

        Parameters
        ----------
        X : Graph, Edges or matrix of shape (n_nodes, n_features)
            The data. A plain matrix without `adjacency` fits an ordinary RBM.
        y : array-like, default=None
            Only passed on to callbacks.
        adjacency : {sparse matrix, array-like}, default=None
            The links among the rows of a plain `X`.
        **params : dict
            Metadata for callbacks, such as `X_val`; see :doc:`/inspection`.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        X = join_links(X, adjacency)
        with kernel_threads(self.n_jobs):
            run_epochs(self, plan_fit(self, X), X, y, resumes=False, params=params)
        return self

    @fit_context(prefer_skip_nested_validation=True)
    def partial_fit(
        self,
        X: GraphLike,
        y: object = None,
        *,
        adjacency: MatrixLike | None = None,
        replace: bool = False,
        **params: Any,
    ) -> Self:
        """Take in new nodes and links, matched by name, and keep what was learned.

        The first call is the same as `fit`. Later ones make a few passes over the
        nodes that changed; with an integer `max_iter`, that many. Features keep their
        meaning, so later steps stay valid, until the nodes or links have doubled:
        then the hops, centering and refinement are learned afresh.

        Parameters
        ----------
        X : Graph, Edges or matrix of shape (n_nodes, n_features)
            What arrived. A node view also brings its nodes' links to fitted nodes. The
            rows of a plain matrix without `adjacency` do not become nodes; up to 2,000
            are kept for the centering.
        y : array-like, default=None
            Only passed on to callbacks.
        adjacency : {sparse matrix, array-like}, default=None
            The links among the rows of a plain `X`, which are named by position.
        replace : bool, default=False
            By default the weights and events of `X` add to those that the model has.
            If true, each link of `X` replaces the model's: use it to send the whole
            graph again.
        **params : dict
            Metadata for callbacks, as in `fit`.

        Returns
        -------
        self : object
            The updated estimator.

        Examples
        --------
        >>> from sklearn_linked import PairedRBM
        >>> from sklearn_linked.datasets import make_linked_blobs
        >>> graph, _ = make_linked_blobs(200, random_state=0)
        >>> model = PairedRBM(16, random_state=0).fit(graph[:180])
        >>> model.partial_fit(graph[180:]).recommend([199], k=3)[0].shape
        (1, 3)
        """
        X = join_links(X, adjacency)
        is_first_call = not self.__sklearn_is_fitted__()
        with kernel_threads(self.n_jobs):
            if is_first_call:
                run = plan_fit(self, X, keeps_rows=True)
            else:
                run = plan_update(self, X, is_named=adjacency is None, replace=replace)
            run_epochs(self, run, X, y, resumes=not is_first_call, params=params)
        return self

    @on_snapshot
    def transform(self, X: GraphLike, *, adjacency: MatrixLike | None = None) -> Any:
        """Compute each node's features from its attributes and its neighbors'.

        Parameters
        ----------
        X : Graph, Edges or matrix of shape (n_nodes, n_features)
            The nodes, seen in `fit` or not. A node view also uses neighbors outside
            the view.
        adjacency : {sparse matrix, array-like}, default=None
            The links among the rows of a plain `X`.

        Returns
        -------
        ndarray of shape (n_nodes, n_components)
            The features, in float32; or a view, with ``output="graph"``.
        """
        check_is_fitted(self)
        graph = with_known_attributes(join_links(X, adjacency), self._known_graph())
        graph_data = self._checked_data(graph)
        rows = None
        if isinstance(graph, RowView):
            # A graph that is passed on needs the features of all its nodes.
            rows = None if self.output == "graph" else graph._for_transform()[1]
        elif self._graph is not None and len(self._graph._data.links):
            warn(
                "This PairedRBM was fitted with links but got none, so every node is "
                "taken as isolated. Pass a Graph, or adjacency=."
            )
        with kernel_threads(self.n_jobs):
            features = self._feature_map().transform(graph_data, rows)
        return self._as_output(features, X, graph)

    def _as_output(self, features: np.ndarray, X: GraphLike, graph: GraphLike) -> Any:
        """Wrap the features of `X`, which is `graph` once its links are joined."""
        if self.output != "graph" or not isinstance(graph, RowView):
            return self._wrap_output(features, X)
        stacked = replace(
            graph._data,
            attributes=check_attributes(features, len(features)),
            attribute_names=self.get_feature_names_out(),
        )
        return type(graph)._of(stacked, graph._rows)

    @fit_context(prefer_skip_nested_validation=True)
    def fit_transform(
        self,
        X: GraphLike,
        y: object = None,
        *,
        adjacency: MatrixLike | None = None,
        **params: Any,
    ) -> Any:
        """Fit, then transform the same input.

        Parameters
        ----------
        X : Graph, Edges or matrix of shape (n_nodes, n_features)
            The data.
        y : array-like, default=None
            Only passed on to callbacks.
        adjacency : {sparse matrix, array-like}, default=None
            The links among the rows of a plain `X`.
        **params : dict
            Metadata for callbacks, as in `fit`.

        Returns
        -------
        ndarray of shape (n_nodes, n_components)
            As from `transform`.
        """
        graph = join_links(X, adjacency)
        with kernel_threads(self.n_jobs):
            run = plan_fit(self, graph)
            run_epochs(self, run, graph, y, resumes=False, params=params)
        # Transforming a node view also sees the neighbors outside it.
        is_part = isinstance(graph, RowView) and graph._for_transform()[1] is not None
        if run.features is None or is_part:
            del run
            return self.transform(X, adjacency=adjacency)
        return self._as_output(run.features, X, graph)

    @on_snapshot
    def score_signs(
        self, pairs: GraphLike, *, graph: GraphLike | None = None
    ) -> np.ndarray:
        """Score the sign that links would have; higher means more likely positive.

        The score joins how alike the two nodes are with how often each one's known
        links are positive.

        Parameters
        ----------
        pairs : array-like of shape (n_pairs, 2) or Edges
            Node names.
        graph : Graph, Edges or matrix, default=None
            Nodes and links that arrived after `fit`.

        Returns
        -------
        ndarray of shape (n_pairs,)
            One score a pair, the same for (i, j) and (j, i). Zero is about even odds.

        Examples
        --------
        >>> import numpy as np
        >>> from sklearn_linked import Graph, PairedRBM
        >>> camps = np.repeat([1, -1], 20)
        >>> model = PairedRBM(8, random_state=0).fit(Graph(np.outer(camps, camps)))
        >>> np.sign(model.score_signs([(0, 1), (0, 39)])).tolist()
        [1.0, -1.0]
        """
        graph_data, first, second = self._resolve_pairs(pairs, graph)
        with kernel_threads(self.n_jobs):
            scores = sign_scores(self._link_vectors(graph_data), graph_data.adjacency)
            return scores._score_links(first, second, graph_data.relation())

    def _plain_copy(self) -> Self:
        plain = super()._plain_copy()
        plain.output = "features"
        return plain

    @property
    def column_weights_(self) -> dict[Any, float]:
        """How much each attribute counts in the features, by name."""
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        weights = self._column_weights
        if weights is None:
            weights = np.ones(len(names))
        weights = weights * (1 - self.link_embedding_weight_) * self._reads_attributes
        return dict(zip(names, weights.tolist(), strict=True))

    @property
    def _reads_attributes(self) -> bool:
        return bool(self.n_features_in_) and LinkReader(**self._reader).reads_attributes

    @property
    def _uses_links(self) -> bool:
        return (
            len(self.hop_weights_) > 0
            or self.link_embedding_weight_ > 0
            or not self._reads_attributes
        )

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.visible in ("bernoulli", "multinomial")
        return tags
