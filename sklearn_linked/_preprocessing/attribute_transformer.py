"""Any scikit-learn transformer, applied to a graph's attributes."""

from __future__ import annotations

from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.callback import CallbackSupportMixin
from sklearn.utils import _safe_indexing, get_tags, metadata_routing
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.validation import check_is_fitted, validate_data

from .._base import LinkedEstimator, OutputMixin, input_features
from .._base.estimator import State
from .._base.inputs import check_plain
from .._base.snapshots import snapshot
from .._database.index_order import check_index_order
from .._graph import GraphData
from .._graph.attributes import check_attributes, column_names, take_rows
from .._graph.erasure import Erasure
from .._graph.merge import with_all_columns
from .._migrations.preprocessing import term_owners_from
from .._utils.callbacks import single_task
from .._utils.sklearn import (
    HasMethods,
    check_feature_names_in,
    fit_context,
    params_of_rows,
)
from .._utils.sparse import shape_of
from .._views import Graph, RowView
from . import vocabularies
from .cells import Encoding
from .node_sets import Block, blocks_of, spread_rows, stack
from .table import as_table, column_names_out, encode_table, fit_table
from .vocabularies import find_term_owners

_INPUT = {"n_features_in_", "feature_names_in_"}


class AttributeTransformer(
    OutputMixin,
    TransformerMixin,
    CallbackSupportMixin,
    LinkedEstimator,  # type: ignore[call-arg]
):
    """Encode a graph's attributes with any transformer, inside a pipeline.

    Without a transformer it encodes a raw table by itself. Numbers and dates are
    standardized, with gaps marked. Outliers are pulled in, and a "tail" column keeps
    what was cut from them. A number that is constant in `fit` always becomes 0.
    Categories are one-hot encoded, whatever their case; text and lists of tags become
    TF-IDF; an embedding in one column is spread over many; identifiers are ignored.

    The transformer is fitted on the nodes in view alone, so nothing leaks across a
    split. It then encodes every node, because later steps look at neighbors. Links,
    names and rows stay as they are. Input that is not a graph goes straight to the
    transformer. With two node sets, each set's columns are fitted on its own nodes,
    and are zero for the other set. If the view holds one set alone, the default
    encoding of the other set's columns is fitted on all of that set.

    Parameters
    ----------
    transformer : estimator, default=None
        A transformer such as ``TfidfVectorizer`` or ``ColumnTransformer``. One that
        takes texts is given the attributes' only column. None chooses an encoding for
        each column, and leaves a sparse matrix as it is.

    Attributes
    ----------
    transformer_ : estimator, tuple or None
        The fitted clone of `transformer`; a pair if two node sets both have columns.
    column_kinds_ : dict or None
        Without a `transformer`, what each column of a table was taken for: "number",
        "flag", "date", "category", "text", "vector" or "ignored".
    n_features_in_ : int
        The number of attribute columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they all have one.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import TfidfVectorizer
    >>> from sklearn_linked import AttributeTransformer, Graph
    >>> graph = Graph([[0, 1], [1, 0]], ["sparse graphs", "sparse text"])
    >>> encoded = AttributeTransformer(TfidfVectorizer()).fit_transform(graph)
    >>> encoded
    Graph(2 nodes, 1 edges, 3 attributes, 0 isolated)
    >>> encoded.attribute_names.tolist()
    ['graphs', 'sparse', 'text']

    >>> import pandas as pd
    >>> table = pd.DataFrame({"age": [31, None, 58], "plan": ["Gold", "free", "gold "]})
    >>> AttributeTransformer().fit(table).get_feature_names_out().tolist()
    ['age', 'age is missing', 'plan = free', 'plan = gold']
    """

    _parameter_constraints: dict = {
        "transformer": [HasMethods(["fit", "transform"]), None]
    }

    transformer_: Any
    _encodings: list[Encoding] | None
    # With two node sets, the set that each input column describes.
    _column_sides: np.ndarray | None
    # Each set's output for no rows, which shows its width and format.
    _empty_outputs: list[Any]
    _term_owners: vocabularies.TermOwners | None

    def __init__(self, transformer: BaseEstimator | None = None) -> None:
        self.transformer = transformer

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit the transformer on the attributes of the nodes in view.

        Parameters
        ----------
        X : Graph, Edges or whatever the transformer takes
            The data.
        y : array-like of shape (n_nodes,), default=None
            Passed on to the transformer, except with `Edges`, whose rows are links.
        **params
            Passed on to the transformer, such as `sample_weight`.

        Returns
        -------
        self : object
            This estimator.
        """
        return self._fit(X, y, params, "fit", [])

    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit, and encode the attributes.

        The nodes in view get what the transformer's own `fit_transform` gives. So with
        a ``TargetEncoder``, no node's columns hold its own target.

        Parameters
        ----------
        X : Graph, Edges or whatever the transformer takes
            The data.
        y : array-like of shape (n_nodes,), default=None
            Passed on to the transformer, except with `Edges`, whose rows are links.
        **params
            Passed on to the transformer, such as `sample_weight`.

        Returns
        -------
        Graph, Edges or matrix
            As from `transform`.
        """
        outputs: list[Any] = []
        self._fit(X, y, params, "fit_transform", outputs)
        if not outputs:
            return self.transform(X)
        encoded = stack(outputs, axis=1)
        if isinstance(X, Graph) and X._rows is not None:
            everyone = self._encode_graph(X._data).attributes
            order = np.arange(len(X._data))
            order[X._rows] = len(order) + np.arange(len(X))
            encoded = stack([everyone, encoded], axis=0)[order]
        return self._as_output(encoded, X)

    @fit_context(prefer_skip_nested_validation=False)
    @single_task
    def _fit(self, X: Any, y: Any, params: dict, method: str, outputs: list) -> Self:
        """Fit, and append what each transformer gives the rows in view to `outputs`."""
        table, nodes, sides, column_sides = X, None, None, None
        if isinstance(X, RowView):
            graph_data = X._for_fit()
            if self.transformer is None and isinstance(X, Graph):
                graph_data = X._data.with_other_side(X._rows) or graph_data
            table, nodes = _attributes_of(graph_data), graph_data.nodes
            described = X._data.attribute_sides
            if described is not None and np.isin(described, nodes.sides).all():  # type: ignore[arg-type]
                sides, column_sides = nodes.sides, described
            check_index_order(X, y, "y")
            y = y if isinstance(X, Graph) else None
        state: State = dict.fromkeys(["transformer_", "column_kinds_", "_encodings"])
        if self.transformer is not None:
            if get_config()["enable_metadata_routing"]:
                routed = metadata_routing.process_routing(self, method, **params)
                params = routed.transformer["fit_transform"]
            fitted = []
            for block in blocks_of(sides, column_sides):
                fitted.append(block.clone(self.transformer, table))
                outputs.append(_fit_transform(fitted[-1], block, table, y, params))
            state["transformer_"] = fitted[0] if len(fitted) == 1 else tuple(fitted)
            if sides is not None:
                state["_empty_outputs"] = [output[:0].copy() for output in outputs]
            seen = {k: getattr(fitted[0], k) for k in _INPUT if hasattr(fitted[0], k)}
        elif params:
            raise TypeError(
                f"AttributeTransformer got {sorted(params)}, but has no transformer to "
                "pass them to. Give it one, or leave them out."
            )
        else:
            table = as_table(table)
            seen = input_features(table)
        state |= seen if nodes is None else input_features(X)
        if self.transformer is None and not sp.issparse(table):
            own_rows = _own_rows(table, sides, column_sides)
            state["_encodings"] = fit_table(table, own_rows)
            kinds = [encoding["kind"] for encoding in state["_encodings"]]
            keys = state.get("feature_names_in_", range(len(kinds)))
            state["column_kinds_"] = dict(zip(keys, kinds, strict=True))
        encoders = state["transformer_"], state["_encodings"]
        owners = None if nodes is None else find_term_owners(encoders, table, nodes)
        self._adopt(state | {"_column_sides": column_sides, "_term_owners": owners})
        for name in _INPUT - state.keys():
            self.__dict__.pop(name, None)
        return self

    def transform(self, X: Any) -> Any:
        """Encode the attributes.

        Parameters
        ----------
        X : Graph, Edges or whatever the transformer takes
            The data.

        Returns
        -------
        Graph, Edges or matrix
            The same kind of view with the same rows and the new attributes. For other
            input, what the transformer returns.
        """
        check_is_fitted(self)
        if not isinstance(X, RowView):
            if self.transformer_ is None:
                validate_data(self, as_table(X), reset=False, skip_check_array=True)
            return self._as_output(self._encode(X, None), X)
        if X._rows is None:
            return type(X)._of(self._encode_graph(X._data))
        # Many views may share one graph, so its encoding is cached.
        known = self._cache.setdefault("graphs", WeakKeyDictionary())
        if X._data not in known:
            known[X._data] = self._encode_graph(X._data)
        return type(X)._of(known[X._data], X._rows)

    def _encode_graph(self, given: GraphData) -> GraphData:
        names = getattr(self, "feature_names_in_", None)
        if names is not None:
            given = given.with_columns(len(names), names)
        graph_data, sides = given, given.nodes.sides
        if given.attributes is None:  # a later step knows these nodes by name
            return replace(given, is_unlisted=np.ones(len(given), bool))
        if self._column_sides is not None and sides is not None:
            width = self.n_features_in_
            graph_data = with_all_columns(given, width, names, self._column_sides)
            if graph_data is not given:  # one set came without its table
                sides = np.where(graph_data.is_unlisted, -1, sides)  # type: ignore[arg-type]
        are_named = names is not None and graph_data.attribute_names is not None
        is_unchecked = are_named and not hasattr(self.transformer_, "feature_names_in_")
        if is_unchecked and not np.array_equal(names, graph_data.attribute_names):  # type: ignore[arg-type]
            raise ValueError(
                "The feature names (attribute columns) differ from those seen in fit. "
                "Give the same columns in the same order."
            )
        try:
            encoded = self._encode(_attributes_of(graph_data), sides)
        except ValueError:
            if given.is_unlisted is None or not given.is_unlisted.any():
                raise
            # Many transformers refuse the gaps of nodes that only the links mention.
            rows = np.flatnonzero(~given.is_unlisted)
            if not len(rows):
                return replace(given, attributes=None, attribute_names=None)
            listed = self._encode_graph(given.among(rows)).attributes
            encoded = spread_rows(listed, rows, len(given))
        return self._with_attributes(graph_data, encoded)

    def _as_output(self, encoded: Any, X: Any) -> Any:
        if isinstance(X, RowView):
            return type(X)._of(self._with_attributes(X._data, encoded), X._rows)
        is_array = isinstance(encoded, np.ndarray)
        return self._wrap_output(encoded, X) if is_array else encoded

    def _with_attributes(self, graph_data: GraphData, encoded: Any) -> GraphData:
        # Gaps may be left for a later step to fill; a matrix could not hold them.
        is_float = isinstance(encoded, np.ndarray) and encoded.dtype.kind == "f"
        if is_float and np.isnan(encoded).any():
            encoded = encoded.astype(object)
        attributes: Any = check_attributes(encoded, len(graph_data))
        names = column_names(attributes)
        if names is None and attributes is not None:
            with suppress(AttributeError):  # some step cannot name its output
                names = np.asarray(self.get_feature_names_out(), dtype=object)
                names = names if names.shape == attributes.shape[1:] else None
        return replace(graph_data, attributes=attributes, attribute_names=names)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the encoded attributes.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the input columns; by default those seen in `fit`.

        Returns
        -------
        ndarray of str
            The transformer's names for its output.
        """
        check_is_fitted(self)
        if self.transformer_ is None:
            names = check_feature_names_in(self, input_features)
            if self._encodings is None:
                return names
            parts = list(map(column_names_out, self._encodings, names))
            return np.array([name for part in parts for name in part], object)
        if input_features is None:
            input_features = getattr(self, "feature_names_in_", None)
        parts = []
        for block, transformer in self._fitted(None):
            own = input_features
            if own is not None and block.columns is not None:
                own = np.asarray(own, object)[block.columns]
            parts.append(list(transformer.get_feature_names_out(own)))
        shared = set(parts[0]) & set(parts[1]) if len(parts) > 1 else set()
        named = ((side, name) for side, part in enumerate(parts) for name in part)
        apart = [f"{name}_{side}" if name in shared else name for side, name in named]
        return np.array(apart, object)

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the router that passes metadata on to the transformer.

        Returns
        -------
        MetadataRouter
            The routing of `fit` and `fit_transform`.
        """
        router = MetadataRouter(owner=self)
        if self.transformer is None:
            return router
        mapping = MethodMapping().add(caller="fit", callee="fit_transform")
        mapping.add(caller="fit_transform", callee="fit_transform")
        return router.add(transformer=self.transformer, method_mapping=mapping)

    def _fitted(self, sides: np.ndarray | None) -> list[tuple[Block, Any]]:
        is_pair = isinstance(self.transformer_, tuple)
        fitted = self.transformer_ if is_pair else [self.transformer_]
        return list(zip(blocks_of(sides, self._column_sides), fitted, strict=True))

    def _encode(self, data: Any, sides: np.ndarray | None) -> Any:
        if self.transformer_ is None:
            table = as_table(data)
            if table.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {table.shape[1]} features, but AttributeTransformer is "
                    f"expecting {self.n_features_in_} features as input."
                )
            if self._encodings is None:
                return check_plain(table)
            own_rows = _own_rows(table, sides, self._column_sides)
            return encode_table(self._encodings, table, own_rows)
        parts: list[Any] = []
        for block, transformer in self._fitted(sides):
            if block.rows is None or len(block.rows):
                # A global request for DataFrames would make sparse output an error.
                with config_context(transform_output="default"):
                    encoded = transformer.transform(block.input_for(transformer, data))
            else:  # transformers refuse to encode no rows
                encoded = self._empty_outputs[len(parts)]
            parts.append(spread_rows(encoded, block.rows, np.size(sides)))  # type: ignore[arg-type]
        return stack(parts, axis=1)

    def _with_term_owners(self, encoded: GraphData) -> Self:
        """Return this encoder, with a record of its terms' owners if it has none."""
        terms = vocabularies.terms_of([self.transformer_, self._encodings])
        if self._term_owners or not terms or encoded.attribute_names is None:
            return self
        completed = snapshot(self)
        matrix = term_owners_from(terms, encoded)
        nodes = vocabularies.hashed_names(encoded.nodes)
        completed._term_owners = {"nodes": nodes, "terms": terms, "matrix": matrix}
        return completed

    def _record_update(self, X: Any) -> None:
        """Note who has each term now, so that `forget` erases the right ones."""
        owners = getattr(self, "_term_owners", None)
        if owners is None or not isinstance(X, RowView) or X._data.attributes is None:
            return
        rows = np.arange(len(X._data))
        if isinstance(X, Graph):
            rows = np.unique(X._whole_rows())
        if X._data.is_unlisted is not None:
            rows = rows[~X._data.is_unlisted[rows]]
        given = X._data.among(rows)
        encoders, table = (self.transformer_, self._encodings), _attributes_of(given)
        self._term_owners = vocabularies.updated_owners(
            owners, encoders, table, given.nodes
        )

    def _forget(self, erasure: Erasure) -> State:
        if getattr(self, "_term_owners", None) is None:
            return {}
        owners, erased = vocabularies.without_nodes(self._term_owners, erasure.nodes)  # type: ignore[arg-type]
        state: State = {"_term_owners": owners}
        if erased:
            encoders = deepcopy([self.transformer_, self._encodings])
            vocabularies.erase_terms(encoders, erased)
            state["transformer_"], state["_encodings"] = encoders
        return state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.transformer is None:
            tags.input_tags.allow_nan = True
            tags.input_tags.string = tags.input_tags.categorical = True
            tags.transformer_tags.preserves_dtype = ["float32"]  # type: ignore[union-attr]
        elif hasattr(self.transformer, "__sklearn_tags__"):
            inner = get_tags(self.transformer)
            tags.input_tags = replace(inner.input_tags, pairwise=False)
            tags.target_tags.required = inner.target_tags.required
            tags.transformer_tags = inner.transformer_tags or tags.transformer_tags
        return tags


def _fit_transform(own: Any, block: Block, table: Any, y: Any, params: dict) -> Any:
    """Fit on one node set, and return its output, with zeros for the other set."""
    X = block.input_for(own, table)
    if block.rows is not None:
        y = None if y is None else _safe_indexing(y, block.rows)
        params = params_of_rows(table, params, block.rows)
    with config_context(transform_output="default"):
        if hasattr(own, "fit_transform"):
            encoded = own.fit_transform(X, y, **params)
        else:
            encoded = own.fit(X, y, **params).transform(X)
    if block.rows is None:
        return encoded
    return spread_rows(encoded, block.rows, shape_of(table)[0])


def _own_rows(table: Any, sides: np.ndarray | None, column_sides: Any) -> list:
    """Return the rows that each column describes, with None for all."""
    if sides is None or column_sides is None:
        return [None] * table.shape[1]
    rows = [np.flatnonzero(sides == side) for side in (0, 1)]
    return [rows[side] for side in column_sides]


def _attributes_of(graph_data: GraphData) -> Any:
    if graph_data.attributes is None:
        raise ValueError(
            "The graph has no attributes to transform. Give it some, or leave out the "
            "AttributeTransformer."
        )
    return take_rows(graph_data.attributes, None)
