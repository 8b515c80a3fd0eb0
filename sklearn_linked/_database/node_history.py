"""Recency and window features of a timed graph's nodes, as of its last event."""

import numpy as np

from .._graph import GraphData
from .._utils.warnings import warn
from .encoder import RowEncoder, State
from .from_graph import node_query
from .gaps import gap_values, without_gaps
from .planning import Planner


def fit_history(graph_data: GraphData) -> State | None:
    """Choose the features; None if the graph has no times."""
    if graph_data.links.events is None:
        return None
    query = node_query(graph_data)
    planned = Planner(query, 0).features()
    features = [f for f in planned if f[0] == "children" and f[4][0] != "equals"]
    if not features:
        return None
    state = RowEncoder.describe(query, features)
    table = RowEncoder(state).transform(query)
    state["gap_values"] = gap_values(features, table)
    logs = _logs(without_gaps(table, state["gap_values"]))
    deviations = logs.std(axis=0)
    scales = np.where(deviations > 1e-6, deviations, 1)
    return state | {"centers": logs.mean(axis=0), "scales": scales}


def history_table(
    state: State, graph_data: GraphData, standardized: bool = False
) -> np.ndarray:
    """Return every node's features, or their logs as z-scores."""
    query = node_query(graph_data, state["schema"])
    if graph_data.links.events is None:
        if len(graph_data.links):
            warn("The model was fitted with times but got none, so all links look old.")
    elif query.store.clock.has_dates != state["has_dates"]:
        raise ValueError(f"The graph's times are {query.store.clock}, unlike in fit.")
    table = without_gaps(RowEncoder(state).transform(query), state["gap_values"])
    return (
        (_logs(table) - state["centers"]) / state["scales"] if standardized else table
    )


def _logs(table: np.ndarray) -> np.ndarray:
    return np.sign(table) * np.log1p(np.abs(table))
