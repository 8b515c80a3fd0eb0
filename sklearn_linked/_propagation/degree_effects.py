"""Taking out of nodes' vectors what their degrees alone explain.

Even in a random graph, hubs link to hubs and heavy buyers get to rare items. A test of
held-out links would take that for groups. Such effects are weak, so callers leave
strong ones alone: real groups can differ in degree too.
"""

import numpy as np
from sklearn.preprocessing import PolynomialFeatures

from .._graph.links import Direction, Links

_MAX_KINDS = 4
_MAX_POWER = 3
# With fewer nodes, such as a few departments, the terms would explain anything.
_MIN_NODES_PER_TERM = 10


def degrees_by_kind(links: Links) -> np.ndarray:
    """Return a column of degrees for each of the most common types and directions."""
    directions: list[Direction] = ["out", "in"] if links.directed else ["both"]
    codes = range(links.n_types)
    kinds = [links.degree(direction, c) for c in codes for direction in directions]
    return np.column_stack(sorted(kinds, key=np.sum)[-_MAX_KINDS:])


def without_degree_effects(values: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Return the residuals of a regression on polynomials of the log `degrees`."""
    if not len(values):
        return values
    logs = np.log1p(degrees, dtype=float)
    logs -= logs.mean(axis=0)
    terms = PolynomialFeatures(_MAX_POWER).fit_transform(logs)  # low powers come first
    terms = terms[:, : max(len(values) // _MIN_NODES_PER_TERM, 1)]
    fitted = terms @ np.linalg.lstsq(terms, values)[0]
    return (values - fitted).astype(np.float32)
