"""Turning columns and their strengths into answers by name."""

from itertools import product
from typing import Any

import numpy as np

from .._graph.nodes import Nodes


def strongest(
    names: np.ndarray, values: np.ndarray, k: int, strengths: np.ndarray | None = None
) -> dict[Any, float]:
    """Map at most k names to their values: those of greatest positive strength."""
    strengths = values if strengths is None else strengths
    positive = np.flatnonzero(strengths > 0)
    best = positive[np.argsort(-strengths[positive], kind="stable")[:k]]
    return dict(zip(names[best].tolist(), values[best].tolist(), strict=True))


def attribute_keys(names: np.ndarray | None, n_columns: int) -> np.ndarray:
    """Return a distinct key for each column: its name, or else its position."""
    if names is None:
        return np.arange(n_columns)
    if len(set(names.tolist())) < n_columns:
        raise ValueError(
            "Some attribute columns share a name, so an answer by name would mix them "
            "up. Give each column its own name."
        )
    return names


def node_keys(nodes: Nodes) -> np.ndarray:
    """Return the nodes' names; ``(side, name)`` if two sets share a name."""
    if nodes.sides is None or not nodes.sides_share_names:
        return nodes.names
    keys = zip(nodes.sides.tolist(), nodes.names.tolist(), strict=True)
    return np.fromiter(keys, object, len(nodes))


def list_keys(keys: np.ndarray, is_directed: bool, is_signed: bool) -> np.ndarray:
    """Return the keys of neighbor lists' columns, such as ``(key, "in", "+")``."""
    parts = [("out", "in")] * is_directed + [("+", "-")] * is_signed
    return np.fromiter(product(keys.tolist(), *parts), object) if parts else keys
