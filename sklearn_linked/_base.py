"""Manners shared by every estimator: stored formats, input and output."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import validate_data

from ._graph import Graph, Network, View
from ._graph.attributes import attribute_count, is_frame, numeric_attributes
from ._graph.caller import warn
from ._graph.matrices import check_matrix, check_sparse_indices, shape_of
from ._optional import import_optional
from ._persistence import read_state, stamp_state
from ._sklearn import get_output_config

# A view that keeps less than this share of its nodes' links is probably a mistake.
_FEW_LINKS_SHARE = 0.15


class LinkedEstimator(BaseEstimator):
    """An estimator that takes sparse input and stores a format version.

    Fitted state may hold only builtins, arrays, estimators and public classes.
    """

    def __getstate__(self) -> dict[str, Any]:
        return stamp_state(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(read_state(state, self))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _check_plain(self, X: Any, *, reset: bool) -> sp.csr_array:
        """Check a plain matrix as scikit-learn does, and return it as our CSR."""
        if sp.issparse(X):
            check_sparse_indices(X, "input X")
        elif is_frame(X) and X.ndim == 2 and X.size:
            validate_data(self, X, reset=reset, skip_check_array=True)
            return numeric_attributes(X)
        X = validate_data(self, X, reset=reset, accept_sparse=["csr", "csc", "coo"])
        return check_matrix(X, "input X")

    def _record_attributes(self, network: Network) -> None:
        """Set `n_features_in_` and `feature_names_in_` from a graph."""
        self.n_features_in_ = attribute_count(network.attributes)
        self.__dict__.pop("feature_names_in_", None)
        if network.attribute_names is not None:
            self.feature_names_in_ = network.attribute_names


class OutputMixin:
    """`set_output` that leaves graphs unwrapped and indexes frames by node name."""

    def __init_subclass__(cls, **options: Any) -> None:
        # The stock wrapper would try to put a graph into a DataFrame.
        if issubclass(cls, TransformerMixin):
            options["auto_wrap_output_keys"] = None
        super().__init_subclass__(**options)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the container that `transform` returns.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, default=None
            With "pandas", features come in a DataFrame indexed by node name. A step
            that returns a graph keeps doing so. None changes nothing.

        Returns
        -------
        self : object
            This estimator.
        """
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}
        return self

    def _wrap_output(self, values: Any, X: Any) -> Any:
        """Put the features computed for `X` into the configured container."""
        container = get_output_config("transform", self)["dense"]
        if container == "default" or sp.issparse(values):
            return values
        library = import_optional(container, f'set_output(transform="{container}")')
        columns = self.get_feature_names_out()  # type: ignore[attr-defined]
        if container == "polars":
            return library.DataFrame(values, schema=list(columns), orient="row")
        index = X.index if is_frame(X) else None
        if isinstance(X, View):
            nodes = X._nodes if isinstance(X, Graph) else X._network.nodes
            index = nodes.names
            if nodes.sides_share_names:
                index = library.MultiIndex.from_arrays(
                    [nodes.sides, nodes.names], names=["side", "name"]
                )
        return library.DataFrame(values, index=index, columns=columns, copy=False)


def network_to_fit(view: View) -> Network:
    """Return what fitting may see, with a warning if a split cut most links away."""
    network = view._for_fit()
    if not len(network):
        raise ValueError("The graph has no nodes. Fitting needs at least one.")
    if isinstance(view, Graph) and view._rows is not None:
        indptr = view._network.adjacency.indptr
        had = int(np.sum(indptr[view._rows + 1] - indptr[view._rows]))
        if network.adjacency.nnz < _FEW_LINKS_SHARE * had:
            warn(
                f"Fitting sees only the {len(network):,} nodes in view, which keep "
                f"{network.adjacency.nnz / had:.0%} of their links. With few labels, "
                "fit on the whole graph (it needs none), then wrap the model in "
                "sklearn.frozen.FrozenEstimator."
            )
    return network


def join_links(X: Any, adjacency: Any) -> Any:
    """Return `Graph(adjacency, X)`, or `X` as it is without an adjacency."""
    if adjacency is None:
        return X
    if isinstance(X, View):
        raise ValueError("X is a graph and has its own links. Leave out `adjacency`.")
    n_rows = shape_of(X)[0]
    if np.shape(adjacency) != (n_rows, n_rows):
        raise ValueError(
            f"X has {n_rows} rows, so the adjacency must be square with as many; got "
            f"shape {np.shape(adjacency)}. If X was split by rows, as cross-validation "
            "does, pass Graph(adjacency, X) as X so that its links are split with it."
        )
    return Graph(adjacency, X)
