"""What `LinkedClassifier` and `LinkedRegressor` share."""

import warnings
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, clone
from sklearn.callback import CallbackSupportMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from .._base import data_to_fit, input_features
from .._base.estimator import State
from .._base.snapshots import on_snapshot
from .._database import Rows
from .._database.gaps import without_gaps
from .._database.mixin import RowsMixin
from .._database.node_history import fit_history, history_table
from .._graph import GraphData
from .._graph.erasure import Erasure
from .._propagation.link_kinds import LinkKinds
from .._rbm import PairedRBM
from .._scoring.later import with_known_attributes
from .._utils.sklearn import HasMethods
from .._utils.typing import Seed
from .._utils.warnings import warn
from .._views import Edges, Graph, GraphLike, RowView
from .columns import Columns
from .cross_fitting import Folds
from .ensemble import Ensemble
from .inputs import merge_repeats, read_nodes, rows_in_view
from .known_nodes import (
    are_unrelated,
    as_isolated_strangers,
    find_targets,
    no_targets,
    remember_targets,
    targets_without,
)
from .neighbor_targets import target_blocks
from .node_features import Blocks, NodeFeatures
from .row_learner import RowLearner
from .row_model import fit_row_features
from .tasks import Classes, Task
from .threads import learner_threads

MAX_SELF_TRAINED = 3000
# The share of a graph up to which a query counts as small.
FEW_NODES = 0.02
# Self-training pays only where unlabeled nodes outnumber the labeled by this much.
_UNLABELED_PER_LABEL = 4


class SupervisedNodeModel(CallbackSupportMixin, RowsMixin):
    """Builds the features, and fits the default ensemble or the user's estimator."""

    _parameter_constraints: dict = {
        "estimator": [HasMethods(["fit", "predict"]), None],
        "transductive": ["boolean"],
        "n_jobs": [int, np.integer, None],
        "random_state": ["random_state"],
    }

    estimator: BaseEstimator | None
    transductive: bool
    n_jobs: int | None
    random_state: Seed
    estimator_: BaseEstimator | None
    rbm_: PairedRBM | None
    _columns: State | None
    _link_kinds: State
    _known: State | None
    _history: State | None
    _ensemble: State | None

    def _fit_state(
        self,
        X: GraphLike | Rows,
        view: Graph | Edges | Rows,
        task: Task,
        y: np.ndarray,
        weights: np.ndarray,
        raw_y: np.ndarray,
    ) -> State:
        """Return the fitted state for the nodes of positive weight.

        `y` is in the task's form. `raw_y` goes to the user's estimator.
        """
        if not isinstance(view, Graph):
            chosen = np.flatnonzero(weights)
            parts = (part[chosen] for part in (y, weights, raw_y))
            with learner_threads(self.n_jobs):
                state = self._fit_rows(view[chosen], task, *parts)
            return state | {"n_features_in_": view.shape[1]}

        graph_data, rows = self._data_to_fit(view)
        chosen = np.flatnonzero(weights)
        rows, weights = rows[chosen], weights[chosen]
        if not isinstance(X, RowView):
            if self.estimator is None:
                features = graph_data.features[rows]  # type: ignore[index]
                firsts, weights = merge_repeats(features, y[chosen], weights)
                rows, chosen = rows[firsts], chosen[firsts]
            graph_data, rows = graph_data.among(rows), np.arange(len(rows))
        y, raw_y = y[chosen], raw_y[chosen]

        rng = check_random_state(self.random_state)
        seed = rng.randint(2**31 - 1)
        with learner_threads(self.n_jobs):
            state = self._fit_features(graph_data, seed)
            state["_known"] = None
            if state["rbm_"] is not None:
                targets = task.as_columns(y if isinstance(task, Classes) else raw_y)
                state["_known"] = remember_targets(graph_data, rows, targets, rng)
            if self.estimator is None:
                folds = Folds.deal(task, y, weights / weights.mean(), rng)
                state |= _fit_ensemble(state, graph_data, rows, folds, rng)
            else:
                table = _full_table(_blocks(state, graph_data, rows))
                state |= self._fit_estimator(table, raw_y, weights)
        return state | {"_rows": None} | input_features(X)

    def _fit_rows(
        self,
        view: Edges | Rows,
        task: Task,
        y: np.ndarray,
        weights: np.ndarray,
        raw_y: np.ndarray,
    ) -> State:
        """Return the fitted state for a database's rows, or a graph's links."""
        seed = check_random_state(self.random_state).randint(2**31 - 4)
        exact_y = y if isinstance(task, Classes) else raw_y
        encoder, table, is_held_out = fit_row_features(
            view, exact_y, task.as_columns(exact_y), seed, self.transductive
        )
        state = dict.fromkeys(["_columns", "_link_kinds", "_known", "_history", "rbm_"])
        state["_rows"] = encoder.state
        if self.estimator is not None:
            table = without_gaps(table, encoder.state["gap_values"])
            return state | self._fit_estimator(table, raw_y, weights)
        size = np.abs(exact_y[is_held_out]).mean() / (np.std(exact_y) or 1)
        learner = RowLearner.fit(task, table, y, weights, is_held_out, size, seed)
        return state | _describe_blend(learner)

    def _data_to_fit(self, nodes: Graph) -> tuple[GraphData, np.ndarray]:
        """Return the graph that fitting may read, and the labeled nodes' rows in it."""
        rows = rows_in_view(nodes)
        if len(np.unique(rows)) < len(rows):
            raise ValueError(
                "The rows repeat a node, whose copies would validate each other. "
                "Select each node once, and pass sample_weight to count it more."
            )
        if self.transductive:
            return nodes._data, rows
        return data_to_fit(nodes), np.arange(len(nodes))

    def _fit_features(self, graph_data: GraphData, seed: int) -> State:
        """Fit what needs no targets."""
        if graph_data.features is None and not len(graph_data.links):
            raise ValueError(
                "The graph has neither attributes nor links, so there is nothing to "
                "learn from. Give it either."
            )
        columns = rbm = None
        if graph_data.features is not None:
            rng = np.random.RandomState(seed)
            columns = Columns.fit(graph_data.features, rng)._asdict()
        if len(graph_data.links):
            rbm = PairedRBM(n_jobs=self.n_jobs, random_state=seed)
            with warnings.catch_warnings():
                # The other features use the links whether or not it does.
                warnings.filterwarnings("ignore", "PairedRBM does not smooth")
                rbm.fit(Graph._of(graph_data))
        kinds = LinkKinds.of(graph_data.links)._asdict()
        return {"_columns": columns, "rbm_": rbm, "_link_kinds": kinds} | {
            "_history": fit_history(graph_data)
        }

    def _fit_estimator(
        self, table: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> State:
        estimator = clone(self.estimator)
        if (weights == 1).all():
            estimator.fit(table, y)
        elif has_fit_parameter(estimator, "sample_weight"):
            estimator.fit(table, y, sample_weight=weights)
        else:
            raise ValueError(
                f"{type(estimator).__name__} takes no sample_weight. Leave out the "
                "sample and class weights, or choose another estimator."
            )
        return {
            "estimator_": estimator,
            "_ensemble": None,
            "learner_weights_": {"estimator": 1.0},
            "learner_losses_": {},
        }

    @on_snapshot
    def _answer(self, X: GraphLike | Rows, task: Task, method: str) -> np.ndarray:
        """Return the ensemble's scores, or what the user's estimator's method gives."""
        with learner_threads(self.n_jobs):
            if self._rows is not None:
                encoder = self._row_encoder()
                return self._answer_table(
                    encoder.transform(encoder.read(X)), task, method
                )
            if not isinstance(X, Graph) or not 0 < len(X) <= len(X._data) * FEW_NODES:
                return self._answer_nodes(X, task, method)
            # Any node's features take a pass over the graph. So the second small
            # query of a graph answers for all its nodes, and later ones look them up.
            graphs = self._cache.setdefault(("by graph", method), WeakKeyDictionary())
            if X._data not in graphs:
                graphs[X._data] = None
                return self._answer_nodes(X, task, method)
            if graphs[X._data] is None:
                graphs[X._data] = self._answer_nodes(Graph._of(X._data), task, method)
            return graphs[X._data][rows_in_view(X)]

    def _answer_nodes(self, X: GraphLike | Rows, task: Task, method: str) -> np.ndarray:
        blocks = self._node_blocks(X)
        if self._ensemble is None:
            return getattr(self.estimator_, method)(_full_table(blocks))
        return Ensemble(**self._ensemble).scores(task, blocks)

    def _answer_table(self, table: np.ndarray, task: Task, method: str) -> np.ndarray:
        """Answer from the features of rows or links."""
        if self._ensemble is None:
            table = without_gaps(table, self._row_encoder().state["gap_values"])
            return getattr(self.estimator_, method)(table)
        return RowLearner(**self._ensemble).scores(task, table)

    def _node_blocks(self, X: GraphLike | Rows) -> Blocks:
        if isinstance(X, Rows):
            raise ValueError("The model was fitted on nodes, not on a Database's rows.")
        fitted = None if self.rbm_ is None else self.rbm_._graph
        nodes = read_nodes(with_known_attributes(X, fitted), self)
        graph_data, state = nodes._data, self.__dict__
        if self._known is not None and not isinstance(X, RowView):
            warn(
                f"This {type(self).__name__} was fitted with links but got none, so "
                "every node is taken as isolated. Pass a Graph."
            )
            graph_data = as_isolated_strangers(graph_data, fitted._data)  # type: ignore[union-attr]
        elif fitted is not None and are_unrelated(fitted._data, graph_data):
            warn(
                "This graph numbers its nodes like the fitted one, but shares neither "
                "its links nor its attributes, so no known target is used. If they are "
                "the same nodes, give both graphs the same names=[...], such as text."
            )
            state = state | {"_known": no_targets(state["_known"])}
        return _blocks(state, graph_data, rows_in_view(nodes))

    def _known_graph(self) -> GraphData | None:
        own = super()._known_graph()
        rbm = getattr(self, "rbm_", None)
        return own if own is not None or rbm is None else rbm._known_graph()

    def _forget(self, erasure: Erasure) -> State:
        state = super()._forget(erasure)
        if self._known is not None:
            state["_known"] = targets_without(self._known, erasure)
        return state

    def _has_own_estimator(self) -> bool:
        check_is_fitted(self)
        return self.estimator_ is not None


def _blocks(state: State, graph_data: GraphData, rows: np.ndarray) -> Blocks:
    """Return all that is known of these rows, given a model's fitted state."""
    columns = state["_columns"] and Columns(**state["_columns"])
    features = NodeFeatures(columns, state["rbm_"])
    if state["_known"] is None:
        return features.blocks(graph_data, [], rows)
    kinds = LinkKinds(**state["_link_kinds"]).matrices(graph_data.links)
    known = find_targets(graph_data, state["_known"])
    measurements = features.measurements(graph_data)
    history = None
    if state["_history"] is not None:
        history = history_table(state["_history"], graph_data, standardized=True)
    blocks = features.blocks(graph_data, kinds, rows, history)
    return blocks | target_blocks(graph_data, kinds, measurements, known, rows)


def _full_table(blocks: Blocks) -> np.ndarray:
    return np.hstack([values for values in blocks.values() if not sp.issparse(values)])


def _fit_ensemble(
    state: State,
    graph_data: GraphData,
    rows: np.ndarray,
    folds: Folds,
    rng: np.random.RandomState,
) -> State:
    others = _rows_to_self_train(graph_data, rows, folds.task, rng)
    blocks = _blocks(state, graph_data, np.append(rows, others))
    labeled = {name: values[: len(rows)] for name, values in blocks.items()}
    unlabeled = {name: values[len(rows) :] for name, values in blocks.items()}
    seed = rng.randint(2**31 - 1)
    ensemble = Ensemble.fit(labeled, folds, unlabeled if len(others) else None, seed)
    return _describe_blend(ensemble)


def _describe_blend(ensemble: Ensemble | RowLearner) -> State:
    return {
        "estimator_": None,
        "_ensemble": ensemble._asdict(),
        "learner_weights_": ensemble.shares,
        "learner_losses_": ensemble.losses,
    }


def _rows_to_self_train(
    graph_data: GraphData, rows: np.ndarray, task: Task, rng: np.random.RandomState
) -> np.ndarray:
    """Draw unlabeled nodes of the labeled nodes' sets; none if labels are plenty."""
    others = np.setdiff1d(np.arange(len(graph_data)), rows)
    if (sides := graph_data.nodes.sides) is not None:
        others = others[np.isin(sides[others], sides[rows])]
    others = rng.permutation(others)[:MAX_SELF_TRAINED]
    is_useful = isinstance(task, Classes) and len(graph_data.links) > 0
    has_few_labels = len(others) >= _UNLABELED_PER_LABEL * len(rows)
    return others if is_useful and has_few_labels else others[:0]
