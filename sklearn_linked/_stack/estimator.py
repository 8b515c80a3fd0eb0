"""The estimator that stacks a classifier on a link predictor."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.callback import CallbackSupportMixin
from sklearn.dummy import DummyClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags, check_random_state, get_tags

from .._base import LinkedEstimator, check_graph, data_to_fit, input_features
from .._base.estimator import State, Update
from .._graph import GraphData
from .._graph.relations import Relation
from .._graph.times import Duration
from .._graph.weights import WeightRules
from .._kernels.threads import kernel_threads
from .._mfae import DropoutMFAE
from .._scoring import LinkAUCScoreMixin, LinkPredictorMixin, LinkScores
from .._scoring.half_life import HALF_LIFE_CONSTRAINT
from .._scoring.nested import Nested
from .._utils.callbacks import single_task
from .._utils.sklearn import HasMethods, Interval, fit_context
from .._utils.typing import Seed
from .._utils.warnings import warn
from .._views import Graph, GraphLike
from .calibration import CalibratedClassifier, Examples, calibrated, prior_corrected
from .examples import TrainingSets, cross_fitted_examples, fit_base
from .features import N_WALKS, PairFeatures, attribute_weights
from .scores import StackScores, base_scores

_N_LANDMARKS = 128


class StackedLinkPredictor(LinkAUCScoreMixin, CallbackSupportMixin, LinkedEstimator):
    """Link probabilities from a base predictor's score and the graph around a pair.

    `fit` hides a sixth of the links at a time, fits the base predictor on the rest,
    and teaches a classifier to tell the hidden links from non-links. The classifier
    sees the base's score, shared neighbors, short walks, distance, degrees, clustering
    and, where there are attributes, their similarity. The base is fitted up to 7
    times, and twice from 60,000 links on. Only the base reads the links' weights.
    A second copy of the classifier learns to score nodes that arrive after `fit` with
    no link yet.

    A score is the probability that the pair is a missing link, calibrated on the hidden
    links at their real rate among all unlinked pairs. So it is right if one link is
    missing for every five that are known; if twice as many are, double the odds.

    `recommend` reranks the base's best candidates. `score_candidates` gives those
    their probabilities; all other columns, known links among them, get smaller scores
    that only keep the base's order. `score_pairs` gives any pair's probability.
    With ``include_known=True``, lists and metrics have the base's order and scores, as
    the classifier learns nothing about pairs that are linked already.

    Parameters
    ----------
    estimator : link predictor or Pipeline, default=None
        The base, or a pipeline that ends in it; None means ``DropoutMFAE()``.
    classifier : classifier with `predict_proba`, default=None
        None means logistic regression on the centered features and on a Nyström
        map of them.
    n_candidates : int, default=50
        How many of the base's best candidates `recommend` reranks; at least its `k`.
    half_life : "auto", str, float or None, default="auto"
        The base's half-life on a timed graph; "auto" leaves the base's own setting.
    n_jobs : int, default=-1
        The number of threads, the base's included; -1 means all cores. It never
        changes the result.
    random_state : int, RandomState instance or None, default=None
        Seeds the hidden links and the non-links, and also the base and the classifier
        unless they have seeds of their own.

    Attributes
    ----------
    estimator_ : link predictor or Pipeline
        The base, fitted on all the links.
    classifier_ : classifier
        The fitted classifier. Each link type has a further one, unless none of its
        links could be hidden, as when it has no recent events.
    half_life_ : timedelta, float or None
        The half-life that the base used.
    n_features_in_ : int
        The number of a graph's attributes, or of a plain matrix's columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they are all text.

    Examples
    --------
    >>> from sklearn_linked import StackedLinkPredictor
    >>> from sklearn_linked.datasets import make_linked_blobs
    >>> edges = make_linked_blobs(200, random_state=0)[0].edges
    >>> model = StackedLinkPredictor(random_state=0).fit(edges[100:])
    >>> probabilities = model.recommend([0], k=3)[1]
    >>> bool(((0 < probabilities) & (probabilities < 1)).all())
    True
    """

    _parameter_constraints: dict = {
        "estimator": [HasMethods(["fit"]), None],
        "classifier": [HasMethods(["fit", "predict_proba"]), None],
        "n_candidates": [Interval(Integral, 1, None, closed="left")],
        "half_life": HALF_LIFE_CONSTRAINT,
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
    }

    estimator_: Any
    # For each relation, the classifiers of known nodes and of newcomers.
    _classifiers: list[list[dict[str, Any]]]
    _attribute_weights: np.ndarray | None
    _n_walks: int

    def __init__(
        self,
        estimator: Any = None,
        classifier: Any = None,
        *,
        n_candidates: int = 50,
        half_life: Duration | None = "auto",
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.classifier = classifier
        self.n_candidates = n_candidates
        self.half_life = half_life
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _base(self) -> Any:
        return DropoutMFAE() if self.estimator is None else self.estimator

    @fit_context(prefer_skip_nested_validation=False)
    @single_task
    def fit(self, X: GraphLike, y: object = None) -> Self:
        """Fit the base predictor, and the classifier on links hidden from it.

        Parameters
        ----------
        X : Graph, Edges or matrix
            The links. A square, symmetric matrix is one node set; any other is two.
        y : None
            Ignored.

        Returns
        -------
        self : object
            This estimator.
        """
        if not isinstance(_last_step(self._base()), LinkPredictorMixin):
            raise ValueError(
                "The 'estimator' parameter of StackedLinkPredictor must be a link "
                "predictor such as DropoutMFAE, or a Pipeline that ends in one; got "
                f"{self.estimator!r}."
            )
        graph_data = data_to_fit(check_graph(X, plain="links"))
        rng = check_random_state(self.random_state)
        base = self._configured_base(rng)
        fitted_base, known = fit_base(base, graph_data)
        weights = attribute_weights(known.features)
        with kernel_threads(self.n_jobs):
            training_sets = cross_fitted_examples(
                base, graph_data, (fitted_base, known), weights, rng
            )
            classifiers = [
                self._fit_classifiers(examples, graph_data, relation, rng)
                for examples, relation in zip(
                    training_sets, graph_data.relations(), strict=True
                )
            ]
        # A type without recent events has no examples, so it borrows those of any type.
        of_any_type = classifiers[-1]
        classifiers = [of_any_type if _is_blank(own) else own for own in classifiers]
        if _is_blank(of_any_type):
            warn(
                "Stacking needs at least two links and one unlinked pair to learn "
                "from, so every pair will get the same probability. Use the base "
                "predictor."
            )
        state = {
            "estimator_": fitted_base,
            "classifier_": of_any_type[0]["classifier"],
            "half_life_": getattr(_last_step(fitted_base), "half_life_", None),
            "_classifiers": classifiers,
            "_attribute_weights": weights,
            "_n_walks": N_WALKS,
            "_graph": Graph._of(known),
        }
        self._adopt({**state, **input_features(X)})
        return self

    def _configured_base(self, rng: np.random.RandomState) -> Any:
        base = _seeded(self._base(), rng)
        names = [name for name in base.get_params() if name.endswith("n_jobs")]
        base.set_params(**dict.fromkeys(names, self.n_jobs))
        if not (isinstance(self.half_life, str) and self.half_life == "auto"):
            _last_step(base).set_params(half_life=self.half_life)
        return base

    def _fit_classifiers(
        self,
        examples: TrainingSets,
        graph_data: GraphData,
        relation: Relation,
        rng: np.random.RandomState,
    ) -> list[dict[str, Any]]:
        """Return the calibrated classifiers of known nodes and of newcomers."""

        def fit(part: Examples) -> Any:
            classifier = self.classifier
            if part.table.shape[1] == 1:  # there was nothing to learn from
                classifier = DummyClassifier()
            elif classifier is None:
                classifier = _default_classifier(*part.table.shape)
            return _seeded(classifier, rng).fit(part.table, part.labels)

        # All the links of a newcomer are missing, so their rate is the graph's density.
        n_entries = relation.matrix(graph_data.links).nnz
        n_links = n_entries if relation.directed else n_entries // 2
        density = (n_links + 1) / (relation.n_pairs + 2)
        classifiers = (
            calibrated(fit, examples.known, examples.population),
            prior_corrected(fit, examples.newcomers, density),
        )
        return [classifier._asdict() for classifier in classifiers]

    @property
    def _rules(self) -> WeightRules:
        return Nested.inside(self.estimator_).predictor._rules

    def _prepare(self, X: Any) -> Any:
        return Nested.inside(self.estimator_).prepare(X)

    def _update(self, merged: GraphData, update: Update) -> State:
        """Update the base predictor, and keep the classifiers."""
        base = update(self.estimator_)
        predictor = Nested.inside(base).predictor
        known = predictor._known_data()
        if known.features is None:  # the classifiers read what the base ignores
            known = replace(merged, links=known.links)
        return {
            "estimator_": base,
            "half_life_": getattr(predictor, "half_life_", None),
            "_graph": Graph._of(known.for_model()),
        }

    def _known_data(self, graph: GraphLike | None = None) -> GraphData:
        known = super()._known_data()
        if graph is None:
            return known
        return super()._known_data(self._prepare(graph))

    def _build_link_scores(
        self, graph_data: GraphData, relation: Relation
    ) -> LinkScores:
        scores = base_scores(self.estimator_, graph_data, relation.link_type)
        features = PairFeatures(
            scores, graph_data, relation, self._attribute_weights, self._n_walks
        )
        stored = self._classifiers[relation.index]
        classifiers = [CalibratedClassifier(**parts) for parts in stored]
        n_fitted = len(self._known_data())
        return StackScores(features, classifiers, n_fitted, self.n_candidates)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if isinstance(base := _last_step(self._base()), LinkPredictorMixin):
            tags.input_tags.positive_only = get_tags(base).input_tags.positive_only
        return tags


def _is_blank(classifiers: list[dict[str, Any]]) -> bool:
    """Tell whether a relation's classifiers had no examples to learn from."""
    return isinstance(classifiers[0]["classifier"], DummyClassifier)


def _last_step(base: Any) -> Any:
    while isinstance(base, Pipeline):
        base = base.steps[-1][1]
    return base


def _seeded(estimator: Any, rng: np.random.RandomState) -> Any:
    """Return a clone in which every unset `random_state` has a seed."""
    seeds = {
        name: rng.randint(np.iinfo(np.int32).max)
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    }
    return clone(estimator).set_params(**seeds)


def _default_classifier(n_examples: int, n_features: int) -> Pipeline:
    # Keep the linear features: RBF features decay outside the training range, where top
    # candidates fall.
    n_landmarks = min(_N_LANDMARKS, n_examples)
    nystroem = Nystroem(gamma=1 / n_features, n_components=n_landmarks)
    return make_pipeline(
        # Scaling would blow up a feature that only the hiding of links had varied.
        StandardScaler(with_std=False),
        FeatureUnion([("linear", "passthrough"), ("nystroem", nystroem)]),
        LogisticRegression(solver="newton-cholesky"),
    )
