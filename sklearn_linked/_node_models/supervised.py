"""What `LinkedClassifier` and `LinkedRegressor` share."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from .._base import data_to_fit, input_features
from .._base.estimator import State
from .._base.snapshots import on_snapshot
from .._database import Rows
from .._database.gaps import without_gaps
from .._database.mixin import RowsMixin
from .._database.node_history import fit_history
from .._graph import GraphData
from .._graph.erasure import Erasure
from .._graph.overlay import Overlay
from .._propagation.link_kinds import LinkKinds
from .._utils.arrays import sorted_unique
from .._utils.sklearn import HasMethods
from .._utils.typing import Seed
from .._utils.warnings import warn
from .._views import Edges, Graph, GraphLike, RowView
from .base import NodeModel
from .columns import Columns
from .cross_fitting import Folds
from .ensemble import Ensemble
from .features import Blocks, NewcomerFeatures, node_blocks, take
from .inputs import merge_repeats
from .known_nodes import (
    anonymized,
    are_unrelated,
    as_unknown_nodes,
    common_neighbors,
    remember_targets,
    stored_nodes,
    take_nodes,
)
from .row_learner import RowLearner
from .row_model import fit_row_features
from .tasks import Classes, Task
from .threads import learner_threads

MAX_SELF_TRAINED = 3000
# The share of a graph up to which a query counts as small.
FEW_NODES = 0.02
# Self-training pays only where unlabeled nodes outnumber the labeled by this much.
MIN_UNLABELED_PER_LABEL = 4
# These attributes are None unless the input, the learner or an update needs them.
OPTIONAL_STATE = (
    *("rbm_", "_columns", "_link_kinds", "_link_columns", "_known", "_history"),
    *("_rows", "_graph", "estimator_", "_ensemble"),
)


class SupervisedNodeModel(NodeModel, RowsMixin):
    """Builds the features, and fits the default ensemble or the user's estimator."""

    _parameter_constraints: dict = {
        "estimator": [HasMethods(["fit", "predict"]), None],
        "transductive": ["boolean"],
        "n_jobs": [int, np.integer, None],
        "random_state": ["random_state"],
    }

    estimator: BaseEstimator | None
    transductive: bool
    random_state: Seed
    estimator_: BaseEstimator | None
    _known: State | None
    _history: State | None
    _link_columns: State | None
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

        `y` holds class codes or standardized numbers, and `raw_y` the targets as given.
        """
        chosen = np.flatnonzero(weights)
        with learner_threads(self.n_jobs):
            if not isinstance(view, Graph):
                parts = (part[chosen] for part in (y, weights, raw_y))
                state = self._fit_rows(view[chosen], task, *parts)
                return state | {"n_features_in_": view.shape[1]}

            graph_data, rows = self._data_to_fit(view)
            rows, weights = rows[chosen], weights[chosen]
            if not isinstance(X, RowView):
                if self.estimator is None:
                    features = graph_data.features[rows]  # type: ignore[index]
                    firsts, weights = merge_repeats(features, y[chosen], weights)
                    rows, chosen = rows[firsts], chosen[firsts]
                graph_data, rows = graph_data.among(rows), np.arange(len(rows))
            y, raw_y = y[chosen], raw_y[chosen]
            # From the whole graph, since a fold may lack its few negative links.
            kinds = LinkKinds.of(view._data.links)
            state = self._fit_nodes(graph_data, kinds, rows, task, y, weights, raw_y)
        return state | input_features(X)

    def _fit_nodes(
        self,
        graph_data: GraphData,
        kinds: LinkKinds,
        rows: np.ndarray,
        task: Task,
        y: np.ndarray,
        weights: np.ndarray,
        raw_y: np.ndarray,
    ) -> State:
        """Return the fitted state for some labeled nodes of a graph."""
        if graph_data.features is None and not len(graph_data.links):
            raise ValueError(
                "The graph has neither attributes nor links, so there is nothing to "
                "learn from. Give it either."
            )
        rng = check_random_state(self.random_state)
        seed = rng.randint(2**31 - 1)
        state: State = dict.fromkeys(OPTIONAL_STATE)
        state["_link_kinds"] = kinds._asdict()
        state["_history"] = fit_history(graph_data)
        if graph_data.features is not None:
            state["_columns"] = Columns.fit(graph_data.features, seed)._asdict()
        if len(graph_data.links):
            state["rbm_"] = self._fit_rbm(graph_data, seed)
            # The unscaled totals of weights would dominate a user's distance model.
            if self.estimator is None:
                state["_link_columns"] = common_neighbors(graph_data, rows)
            targets = task.as_columns(y if isinstance(task, Classes) else raw_y)
            state["_known"] = remember_targets(
                graph_data.nodes.take(rows), targets, rng
            )
        if self.estimator is not None:
            table = _full_table(node_blocks(state, graph_data, rows))
            return state | self._fit_estimator(table, raw_y, weights)

        folds = Folds.stratified(task, y, weights / weights.mean(), rng)
        others = _rows_to_self_train(graph_data, rows, task, rng)
        blocks = node_blocks(state, graph_data, np.append(rows, others))
        labeled = take(blocks, slice(len(rows)))
        unlabeled = take(blocks, slice(len(rows), None)) if len(others) else None
        ensemble = Ensemble.fit(labeled, folds, unlabeled, rng.randint(2**31 - 1))
        return state | _describe_blend(ensemble)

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
        state = dict.fromkeys(OPTIONAL_STATE) | {"_rows": encoder.state}
        if self.estimator is not None:
            table = without_gaps(table, encoder.state["gap_values"])
            return state | self._fit_estimator(table, raw_y, weights)
        magnitude = np.abs(exact_y[is_held_out]).mean() / (np.std(exact_y) or 1)
        learner = RowLearner.fit(task, table, y, weights, is_held_out, magnitude, seed)
        return state | _describe_blend(learner)

    def _data_to_fit(self, nodes: Graph) -> tuple[GraphData, np.ndarray]:
        """Return the graph that fitting may read, and the labeled nodes' rows in it."""
        rows = nodes._whole_rows()
        if len(sorted_unique(rows)) < len(rows):
            raise ValueError(
                "The rows repeat a node, whose copies would validate each other. "
                "Select each node once, and pass sample_weight to count it more."
            )
        if self.transductive:
            return nodes._data, rows
        return data_to_fit(nodes), np.arange(len(nodes))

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
            "learner_weights_": {"estimator": 1.0},
            "learner_losses_": {},
        }

    @on_snapshot
    def _answer(self, X: GraphLike | Rows, method: str) -> np.ndarray:
        """Compute the result of `predict`, `predict_proba` or `decision_function`."""
        check_is_fitted(self)
        if self._rows is not None:
            with learner_threads(self.n_jobs):
                encoder = self._row_encoder()
                return self._answer_features(encoder.transform(encoder.read(X)), method)
        if isinstance(X, Graph) and 0 < len(X) <= len(X._data) * FEW_NODES:
            # Even one node's features take a pass over the graph. So for the fitted
            # graph, or one that is queried again, all nodes' answers are cached.
            graphs = self._cache.setdefault(("by graph", method), WeakKeyDictionary())
            known = self._known_graph()
            if X._data in graphs or (known and known.links is X._data.links):
                if graphs.get(X._data) is None:
                    graphs[X._data] = self._answer_nodes(Graph._of(X._data), method)
                return graphs[X._data][X._whole_rows()]
            graphs[X._data] = None
        return self._answer_nodes(X, method)

    def _answer_nodes(self, X: GraphLike | Rows, method: str) -> np.ndarray:
        with learner_threads(self.n_jobs):
            return self._answer_features(self._node_blocks(X), method)

    def _answer_newcomers(self, method: str, overlay: Overlay) -> np.ndarray | None:
        # Histories are counted back from the latest event, so a new one changes all.
        if self._history is not None:
            return None
        if (embedding := self._embed_newcomers(overlay)) is None:
            return None
        state = self.__dict__
        with learner_threads(self.n_jobs):
            if "newcomers" not in self._cache:
                self._cache["newcomers"] = NewcomerFeatures.of(state, overlay.known)
            blocks = self._cache["newcomers"].blocks(state, overlay, embedding)
            return self._answer_features(blocks, method)

    def _answer_features(self, features: Any, method: str) -> np.ndarray:
        """Answer from the blocks of some nodes, or the table of some rows or links."""
        if self._ensemble is not None:
            learner = Ensemble if self._rows is None else RowLearner
            scores = learner(**self._ensemble).scores(self._task(), features)
            return self._from_scores(scores, method)
        if self._rows is None:
            return self._ask_estimator(_full_table(features), method)
        table = without_gaps(features, self._rows["gap_values"])
        return self._ask_estimator(table, method)

    def _task(self) -> Task:
        raise NotImplementedError

    def _from_scores(self, scores: np.ndarray, method: str) -> np.ndarray:
        """Turn the default learner's scores into what `method` returns."""
        raise NotImplementedError

    def _ask_estimator(self, table: np.ndarray, method: str) -> np.ndarray:
        return getattr(self.estimator_, method)(table)

    def _node_blocks(self, X: GraphLike | Rows) -> Blocks:
        if isinstance(X, Rows):
            raise ValueError("The model was fitted on nodes, not on a Database's rows.")
        nodes, state = self._read_nodes(X), self.__dict__
        graph_data = nodes._data
        fitted = None if self.rbm_ is None else self.rbm_._known_graph()
        if fitted is not None and not isinstance(X, RowView):
            warn(
                f"This {type(self).__name__} was fitted with links but got none, so "
                "every node is taken as isolated. Pass a Graph."
            )
            graph_data = as_unknown_nodes(graph_data, fitted)
        elif fitted is not None and are_unrelated(fitted, graph_data):
            warn(
                "This graph numbers its nodes like the fitted one, but shares neither "
                "its links nor its attributes, so no known target is used. If they are "
                "the same nodes, give both graphs the same names=[...], such as text."
            )
            by_name = (key for key in ("_known", "_link_columns") if state[key])
            state = state | {key: anonymized(state[key]) for key in by_name}
        return node_blocks(state, graph_data, nodes._whole_rows())

    def _forget(self, erasure: Erasure) -> State:
        state = super()._forget(erasure)
        if self._known is not None:
            kept = erasure.kept_rows(stored_nodes(self._known))
            state["_known"] = take_nodes(self._known, kept)
        if self._link_columns is not None and self._ensemble is not None:
            kept = erasure.kept_rows(stored_nodes(self._link_columns))
            state["_link_columns"] = take_nodes(self._link_columns, kept)
            ensemble = Ensemble(**self._ensemble).with_link_columns(kept)
            state["_ensemble"] = ensemble._asdict()
        return state


def _full_table(blocks: Blocks) -> np.ndarray:
    return np.hstack([values for values in blocks.values() if not sp.issparse(values)])


def _describe_blend(ensemble: Ensemble | RowLearner) -> State:
    return {
        "_ensemble": ensemble._asdict(),
        "learner_weights_": ensemble.shares,
        "learner_losses_": ensemble.losses,
    }


def _rows_to_self_train(
    graph_data: GraphData, rows: np.ndarray, task: Task, rng: np.random.RandomState
) -> np.ndarray:
    """Sample unlabeled nodes for self-training; return none if labels are many."""
    others = np.delete(np.arange(len(graph_data)), rows)
    if (sides := graph_data.nodes.sides) is not None:
        others = others[np.isin(sides[others], sides[rows])]
    others = rng.permutation(others)[:MAX_SELF_TRAINED]
    is_useful = isinstance(task, Classes) and len(graph_data.links) > 0
    has_few_labels = len(others) >= MIN_UNLABELED_PER_LABEL * len(rows)
    return others if is_useful and has_few_labels else others[:0]
