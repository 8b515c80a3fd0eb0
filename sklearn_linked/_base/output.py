"""Output containers for steps that take graphs."""

from typing import Any, Self

import scipy.sparse as sp
from sklearn.base import TransformerMixin

from .._graph.attributes import is_frame
from .._graph.nodes import Nodes
from .._utils.optional import import_optional, pd
from .._utils.sklearn import get_output_config
from .._views import RowView


def node_index(nodes: Nodes) -> Any:
    """Return a DataFrame's index: the names, with the sides if two sets share any."""
    if not nodes.sides_share_names:
        return nodes.names
    return pd.MultiIndex.from_arrays([nodes.sides, nodes.names], names=["side", "name"])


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
        if isinstance(X, RowView):
            index = node_index(X._nodes)
        return library.DataFrame(values, index=index, columns=columns, copy=False)
