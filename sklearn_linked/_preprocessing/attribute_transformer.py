"""Any scikit-learn transformer, applied to a graph's attributes."""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.callback import CallbackSupportMixin
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from .._base import LinkedEstimator, OutputMixin, input_features
from .._base.estimator import State
from .._base.inputs import check_plain
from .._base.snapshots import snapshot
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
from .node_sets import (
    described_sides,
    empty_outputs,
    for_own_columns,
    own_input,
    reads_all_columns,
    rows_by_column,
    rows_of_side,
    side_by_side,
    spread_rows,
    with_rows_replaced,
)
from .table import Encoding, as_table, encode_table, encoded_names, fit_table
from .vocabularies import (
    TermOwners,
    erase_terms,
    find_term_owners,
    hashed_names,
    terms_of,
    without_nodes,
)


class AttributeTransformer(
    OutputMixin,
    TransformerMixin,
    CallbackSupportMixin,
    LinkedEstimator,  # type: ignore[call-arg]
):
    """Encode a graph's attributes with any transformer, inside a pipeline.

    Without a transformer it encodes a raw table by itself. Numbers and dates are
    standardized, with gaps marked. Outliers are pulled in, and a "tail" column keeps
    what was cut from them. Categories are one-hot encoded, whatever their case; text
    becomes TF-IDF; identifiers are ignored.

    The transformer is fitted on the nodes in view alone, so nothing leaks across a
    split. It then encodes every node, because later steps look at neighbors. Links,
    names and rows stay as they are. Input that is not a graph goes straight to the
    transformer. With two node sets, each set's columns are fitted on its own nodes,
    and are zero for the other set.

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
        "flag", "date", "category", "text" or "ignored".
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
    _term_owners: TermOwners | None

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
        return self._fit(X, y, params, outputs=None)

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
        self._fit(X, y, params, outputs)
        if not outputs:
            return self.transform(X)
        if not isinstance(X, RowView):
            return self._as_output(outputs[0], X)
        if not isinstance(X, Graph) or X._rows is None:
            return self._as_output(side_by_side(outputs), X)
        everyone = self._encode(_attributes_of(X._data), X._data.nodes.sides)
        encoded = with_rows_replaced(everyone, X._rows, side_by_side(outputs))
        return self._as_output(encoded, X)

    @fit_context(prefer_skip_nested_validation=False)
    @single_task
    def _fit(
        self, X: Any, y: Any, params: dict[str, Any], outputs: list[Any] | None
    ) -> Self:
        """Fit, and append what each transformer gives its own rows to `outputs`."""
        table, nodes, sides, column_sides = X, None, None, None
        if isinstance(X, RowView):
            graph_data = X._for_fit()
            table, nodes = _attributes_of(graph_data), graph_data.nodes
            column_sides = X._data.attribute_sides
            if column_sides is not None and np.isin(column_sides, nodes.sides).all():  # type: ignore[arg-type]
                sides = nodes.sides
            if not isinstance(X, Graph):
                y = None
        state: State = {"_column_sides": None if sides is None else column_sides}
        if self.transformer is None:
            table = as_table(table)
            state |= _fit_table(table, sides, state["_column_sides"], params)
            state |= input_features(X if nodes is not None else table)
            if state["_encodings"] is not None:
                kinds = [encoding["kind"] for encoding in state["_encodings"]]
                keys = state.get("feature_names_in_", range(len(kinds)))
                state["column_kinds_"] = dict(zip(keys, kinds, strict=True))
        else:
            fitted = self._fit_transformers(
                table, y, params, sides, state["_column_sides"], outputs
            )
            if sides is not None:
                state["_empty_outputs"] = empty_outputs(
                    fitted, table, sides, column_sides
                )
            state["transformer_"] = fitted[0] if len(fitted) == 1 else tuple(fitted)
            state |= (
                _features_seen_by(fitted[0]) if nodes is None else input_features(X)
            )
        state = dict.fromkeys(["transformer_", "column_kinds_", "_encodings"]) | state
        state["_term_owners"] = None
        if nodes is not None:
            encoders = state["transformer_"], state["_encodings"]
            state["_term_owners"] = find_term_owners(encoders, table, nodes)
        self._adopt(state)
        for name in {"n_features_in_", "feature_names_in_"} - state.keys():
            self.__dict__.pop(name, None)
        return self

    def _fit_transformers(
        self,
        table: Any,
        y: Any,
        params: dict[str, Any],
        sides: np.ndarray | None,
        column_sides: np.ndarray | None,
        outputs: list[Any] | None,
    ) -> list[BaseEstimator]:
        """Return a fitted clone for each node set that has columns."""
        method = "fit" if outputs is None else "fit_transform"
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, method, **params).transformer[method]
        fitted = []
        for side in described_sides(column_sides):
            rows = rows_of_side(sides, side)
            transformer = None
            if len(described_sides(column_sides)) > 1:
                transformer = for_own_columns(
                    self.transformer, table, np.asarray(column_sides == side)
                )
            transformer = transformer or clone(self.transformer)
            own = own_input(transformer, table, rows, column_sides, side)
            own_y, own_params = y, params
            if not isinstance(rows, slice):
                own_y = None if y is None else _safe_indexing(y, rows)
                own_params = params_of_rows(table, params, rows)
            with config_context(transform_output="default"):
                if outputs is None or not hasattr(transformer, "fit_transform"):
                    transformer.fit(own, own_y, **own_params)
                else:
                    encoded = transformer.fit_transform(own, own_y, **own_params)
                    outputs.append(spread_rows(encoded, rows, shape_of(table)[0]))
            fitted.append(transformer)
        return fitted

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
        graph_data, sides = X._data, X._data.nodes.sides
        if graph_data.attributes is None:  # a later step knows these nodes by name
            graph_data = replace(graph_data, is_unlisted=np.ones(len(graph_data), bool))
            return type(X)._of(graph_data, X._rows)
        if self._column_sides is not None and sides is not None:
            names = getattr(self, "feature_names_in_", None)
            width = self.n_features_in_
            graph_data = with_all_columns(graph_data, width, names, self._column_sides)
            if graph_data is not X._data:  # one set came without its table
                sides = np.where(graph_data.is_unlisted, -1, sides)  # type: ignore[arg-type]
        self._check_names(graph_data.attribute_names)
        encoded = self._encode(_attributes_of(graph_data), sides)
        return self._as_output(encoded, type(X)._of(graph_data, X._rows))

    def _as_output(self, encoded: Any, X: Any) -> Any:
        if not isinstance(X, RowView):
            is_array = isinstance(encoded, np.ndarray)
            return self._wrap_output(encoded, X) if is_array else encoded
        # Gaps may be left for a later step to fill; a matrix could not hold them.
        if _has_gaps(encoded):
            encoded = encoded.astype(object)
        attributes = check_attributes(encoded, len(X._data))
        names = column_names(attributes)
        if names is None and attributes is not None:
            names = self._names_out(attributes)
        graph_data = replace(X._data, attributes=attributes, attribute_names=names)
        return type(X)._of(graph_data, X._rows)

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
            return encoded_names(self._encodings, names) if self._encodings else names
        if input_features is None:
            input_features = getattr(self, "feature_names_in_", None)
        parts = []
        for side, transformer in self._fitted_transformers():
            own = input_features
            if own is not None and not reads_all_columns(
                transformer, self._column_sides
            ):
                own = np.asarray(own, object)[self._column_sides == side]
            parts.append(np.asarray(transformer.get_feature_names_out(own), object))
        shared = set(parts[0]) & set(parts[1]) if len(parts) > 1 else set()
        for side, part in enumerate(parts):
            names = [f"{name}_{side}" if name in shared else name for name in part]
            parts[side] = np.array(names, object)
        return np.concatenate(parts)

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
        mapping = MethodMapping().add(caller="fit", callee="fit")
        mapping.add(caller="fit_transform", callee="fit_transform")
        return router.add(transformer=self.transformer, method_mapping=mapping)

    def _fitted_transformers(self) -> Iterator[tuple[int | None, Any]]:
        fitted = self.transformer_
        fitted = fitted if isinstance(fitted, tuple) else (fitted,)
        return zip(described_sides(self._column_sides), fitted, strict=True)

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
            own_rows = rows_by_column(table, sides, self._column_sides)
            return encode_table(self._encodings, table, own_rows)
        parts: list[Any] = []
        for side, transformer in self._fitted_transformers():
            rows = rows_of_side(sides, side)
            if isinstance(rows, slice) or len(rows):
                own = own_input(transformer, data, rows, self._column_sides, side)
                # A global request for DataFrames would make sparse output an error.
                with config_context(transform_output="default"):
                    encoded = transformer.transform(own)
            else:  # transformers refuse to encode no rows
                encoded = self._empty_outputs[len(parts)]
            parts.append(spread_rows(encoded, rows, 0 if sides is None else len(sides)))
        return side_by_side(parts)

    def _with_term_owners(self, encoded: GraphData) -> Self:
        """Return this encoder, with a record of its terms' owners if it has none."""
        terms = terms_of([self.transformer_, self._encodings])
        if self._term_owners or not terms or encoded.attribute_names is None:
            return self
        completed = snapshot(self)
        matrix = term_owners_from(terms, encoded)
        nodes = hashed_names(encoded.nodes)
        completed._term_owners = {"nodes": nodes, "terms": terms, "matrix": matrix}
        return completed

    def _forget(self, erasure: Erasure) -> State:
        if getattr(self, "_term_owners", None) is None:
            return {}
        owners, erased = without_nodes(self._term_owners, erasure.nodes)  # type: ignore[arg-type]
        state: State = {"_term_owners": owners}
        if erased:
            state["transformer_"] = deepcopy(self.transformer_)
            state["_encodings"] = deepcopy(self._encodings)
            erase_terms([state["transformer_"], state["_encodings"]], erased)
        return state

    def _check_names(self, names: np.ndarray | None) -> None:
        """Refuse other columns where the transformer cannot see their names."""
        known = getattr(self, "feature_names_in_", None)
        if known is None or names is None or np.array_equal(known, names):
            return
        if not hasattr(self.transformer_, "feature_names_in_"):
            raise ValueError(
                "The feature names (attribute columns) differ from those seen in fit. "
                "Give the same columns in the same order."
            )

    def _names_out(self, attributes: Any) -> np.ndarray | None:
        try:
            names = np.asarray(self.get_feature_names_out(), dtype=object)
        except AttributeError:  # some step cannot name its output
            return None
        return names if names.shape == attributes.shape[1:] else None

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


def _fit_table(
    table: Any,
    sides: np.ndarray | None,
    column_sides: np.ndarray | None,
    params: dict[str, Any],
) -> State:
    if params:
        raise TypeError(
            f"AttributeTransformer got {sorted(params)}, but has no transformer to "
            "pass them to. Give it one, or leave them out."
        )
    if sp.issparse(table):
        return {"_encodings": None}
    return {"_encodings": fit_table(table, rows_by_column(table, sides, column_sides))}


def _features_seen_by(transformer: BaseEstimator) -> State:
    names = "n_features_in_", "feature_names_in_"
    return {n: getattr(transformer, n) for n in names if hasattr(transformer, n)}


def _attributes_of(graph_data: GraphData) -> Any:
    if graph_data.attributes is None:
        raise ValueError(
            "The graph has no attributes to transform. Give it some, or leave out the "
            "AttributeTransformer."
        )
    return take_rows(graph_data.attributes, None)


def _has_gaps(values: Any) -> bool:
    is_float = isinstance(values, np.ndarray) and values.dtype.kind == "f"
    return bool(is_float and np.isnan(values).any())
