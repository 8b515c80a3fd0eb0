"""Any scikit-learn transformer, applied to a graph's attributes."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.callback import CallbackSupportMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._base import LinkedEstimator, OutputMixin, input_features
from .._base.inputs import check_plain
from .._graph import GraphData
from .._graph.attributes import check_attributes, column_names, is_frame, take_rows
from .._utils.callbacks import single_task
from .._utils.sklearn import HasMethods, check_feature_names_in, fit_context
from .._views import Graph, RowView
from .table import Encoding, as_table, encode_table, encoded_names, fit_table


class AttributeTransformer(
    OutputMixin,
    TransformerMixin,
    CallbackSupportMixin,
    LinkedEstimator,  # type: ignore[call-arg]
):
    """Encode a graph's attributes with any transformer, inside a pipeline.

    Without a transformer it encodes a raw table by itself. Numbers and dates are
    standardized, with outliers pulled in and gaps marked; categories are one-hot
    encoded, whatever their case; text becomes TF-IDF; identifiers are ignored.

    The transformer is fitted on the nodes in view alone, so nothing leaks across a
    split. It then encodes every node, because later steps look at neighbors. Links,
    names and rows stay as they are. Input that is not a graph goes straight to the
    transformer.

    Parameters
    ----------
    transformer : estimator, default=None
        A transformer such as ``TfidfVectorizer`` or ``ColumnTransformer``. One that
        takes texts is given the attributes' only column. None chooses an encoding for
        each column, and leaves a sparse matrix as it is.

    Attributes
    ----------
    transformer_ : estimator or None
        The fitted clone of `transformer`.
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

    def __init__(self, transformer: BaseEstimator | None = None) -> None:
        self.transformer = transformer

    @fit_context(prefer_skip_nested_validation=False)
    @single_task
    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the transformer on the attributes of the nodes in view.

        Parameters
        ----------
        X : Graph, Edges or whatever the transformer takes
            The data.
        y : array-like of shape (n_nodes,), default=None
            Passed on to the transformer, except with `Edges`, whose rows are links.

        Returns
        -------
        self : object
            This estimator.
        """
        if self.transformer is None:
            return self._fit_table(X)
        transformer = clone(self.transformer)
        graph_data = X._for_fit() if isinstance(X, RowView) else None
        if isinstance(X, RowView) and not isinstance(X, Graph):
            y = None
        data = X if graph_data is None else _attributes_of(graph_data)
        with config_context(transform_output="default"):
            transformer.fit(self._shaped(data), y)
        if graph_data is None:
            names = "n_features_in_", "feature_names_in_"
            features = {
                n: getattr(transformer, n) for n in names if hasattr(transformer, n)
            }
            for name in names:
                self.__dict__.pop(name, None)
        else:
            features = input_features(X)
        no_table = {"column_kinds_": None, "_encodings": None}
        self._adopt({"transformer_": transformer, **no_table, **features})
        return self

    def _fit_table(self, X: Any) -> Self:
        data = as_table(_attributes_of(X._for_fit()) if isinstance(X, RowView) else X)
        state = input_features(X if isinstance(X, RowView) else data)
        state |= {"column_kinds_": None, "_encodings": None}
        if not sp.issparse(data):
            encodings = fit_table(data)
            keys = state.get("feature_names_in_", range(len(encodings)))
            kinds = [encoding["kind"] for encoding in encodings]
            state["column_kinds_"] = dict(zip(keys, kinds, strict=True))
            state["_encodings"] = encodings
        self._adopt({"transformer_": None, **state})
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
            encoded = self._encode(X)
            is_array = isinstance(encoded, np.ndarray)
            return self._wrap_output(encoded, X) if is_array else encoded
        graph_data = X._data
        self._check_names(graph_data.attribute_names)
        encoded = self._encode(_attributes_of(graph_data))
        # Gaps may be left for a later step to fill; a matrix could not hold them.
        if _has_gaps(encoded):
            encoded = encoded.astype(object)
        attributes = check_attributes(encoded, len(graph_data))
        names = column_names(attributes)
        if names is None and attributes is not None:
            names = self._names_out(attributes)
        graph_data = replace(graph_data, attributes=attributes, attribute_names=names)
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
        return self.transformer_.get_feature_names_out(input_features)

    def _shaped(self, data: Any) -> Any:
        """Give a text encoder the only column; leave other input as it is."""
        shape: Any = getattr(data, "shape", ())
        if not _takes_texts(self.transformer) or len(shape) != 2 or sp.issparse(data):
            return data
        if shape[1] != 1:
            # Iterating over a table would silently encode the names of its columns.
            raise ValueError(
                f"This transformer takes one column of text, but there are {shape[1]} "
                "attributes. Choose one with make_column_transformer((transformer, "
                '"column")).'
            )
        return data.iloc[:, 0] if is_frame(data) else data[:, 0]

    def _encode(self, data: Any) -> Any:
        if self.transformer_ is None:
            table = as_table(data)
            if table.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {table.shape[1]} features, but AttributeTransformer is "
                    f"expecting {self.n_features_in_} features as input."
                )
            if self._encodings is None:
                return check_plain(table)
            return encode_table(self._encodings, table)
        # A global request for DataFrames would make sparse output an error.
        with config_context(transform_output="default"):
            return self.transformer_.transform(self._shaped(data))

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


def _attributes_of(graph_data: GraphData) -> Any:
    if graph_data.attributes is None:
        raise ValueError(
            "The graph has no attributes to transform. Give it some, or leave out the "
            "AttributeTransformer."
        )
    return take_rows(graph_data.attributes, None)


def _takes_texts(transformer: Any) -> bool:
    while isinstance(transformer, Pipeline):
        transformer = transformer.steps[0][1]
    if parts := getattr(transformer, "transformer_list", None):
        return any(_takes_texts(part) for _, part in parts)
    if not hasattr(transformer, "__sklearn_tags__"):
        return False
    tags = get_tags(transformer).input_tags
    return (tags.string or tags.dict) and not tags.two_d_array


def _has_gaps(values: Any) -> bool:
    is_float = isinstance(values, np.ndarray) and values.dtype.kind == "f"
    return bool(is_float and np.isnan(values).any())
