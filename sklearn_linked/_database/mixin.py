"""The serving hooks of an estimator that may be fitted on rows or links."""

from typing import Any

import numpy as np

from .._base import LinkedEstimator
from .._base.estimator import State
from .._graph import GraphData
from .._graph.erasure import Erasure
from .encoder import RowEncoder
from .erasure import erased, stored_nodes


class RowsMixin(LinkedEstimator):
    """Keeps a `RowEncoder`'s state in `_rows`, which is None for a model of nodes."""

    _rows: State | None = None

    def _row_encoder(self) -> RowEncoder:
        assert self._rows is not None
        if "row encoder" not in self._cache:
            self._cache["row encoder"] = RowEncoder(self._rows)
        return self._cache["row encoder"]

    def _known_graph(self) -> GraphData | None:
        return (
            super()._known_graph() if self._rows is None else stored_nodes(self._rows)
        )

    def _forget(self, erasure: Erasure) -> State:
        if self._rows is None:
            return super()._forget(erasure)
        return {"_rows": erased(self._rows, erasure)}

    def _answer_rows(
        self, method: str, graph_data: GraphData, rows: np.ndarray | None
    ) -> Any:
        if self._rows is not None:
            raise ValueError(
                "The model was fitted on rows or links, and keeps no graph to ask or "
                f"update. Call its {method} with db.rows(...) or graph.edges, of data "
                "as new as you like."
            )
        return super()._answer_rows(method, graph_data, rows)
