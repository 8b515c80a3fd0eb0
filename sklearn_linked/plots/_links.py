"""Choosing and drawing the links of an embedding, with their direction and type."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from .._views import Graph
from ._drawing import matplotlib_module, sample

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.quiver import Quiver

_MAX_LINKS = 3000
PLAIN_LINKS = "0.3"
# Darker than the clusters' colors, so that nodes stand out on top of them.
_TYPE_COLORS = "navy", "darkgoldenrod", "darkmagenta", "teal", "maroon", "darkgreen"
# Past the middle, so that the two arrows of a mutual pair stay apart.
_ARROW_PLACE = 0.65
_ARROW_INCHES = 0.08

Matrices = dict[Hashable, sp.csr_array]


def matrices_to_draw(graph: Graph, link_type: Hashable) -> Matrices:
    """Return the links of one type, or of each; an untyped graph's go under None."""
    graph._data.links.type_code(link_type)  # refuses an unknown type
    by_type = graph.adjacency_by_type or {None: graph.adjacency}
    return by_type if link_type is None else {link_type: by_type[link_type]}


def sample_nodes(graph: Graph, link_type: Hashable, size: int) -> np.ndarray:
    """Return at most `size` rows, half of them the ends of links of every type."""
    everyone = np.arange(len(graph))
    if len(graph) <= size:
        return everyone
    # Nodes drawn one by one from a large graph would have next to no links among them.
    matrices = matrices_to_draw(graph, link_type).values()
    ends = np.empty(0, np.intp)
    for matrix in matrices:
        entries = sample(np.arange(matrix.nnz), size // (4 * len(matrices)))
        sources = np.searchsorted(matrix.indptr, entries, side="right") - 1
        ends = np.union1d(ends, np.append(sources, matrix.indices[entries]))
    return np.append(ends, sample(np.setdiff1d(everyone, ends), size - len(ends)))


def sample_links(graph: Graph, link_type: Hashable) -> tuple[np.ndarray, list | None]:
    """Return the ends of some links, and their types if the graph has any.

    Each type gets the same allowance, or a dense one would hide a sparse one.
    """
    matrices = matrices_to_draw(graph, link_type)
    parts, types = [], []
    for name, matrix in matrices.items():
        entries = matrix.tocoo() if graph.directed else sp.triu(matrix)
        part = sample(np.column_stack(entries.coords), _MAX_LINKS // len(matrices))
        parts.append(part)
        types += [name] * len(part)
    return np.vstack(parts), None if graph.link_types is None else types


def color_types(types: list[Hashable]) -> tuple[list[str], list[tuple[str, str]]]:
    """Return each link's color, and the legend's names and colors."""
    names = list(dict.fromkeys(types))
    color_of = dict(zip(names, _TYPE_COLORS, strict=False))
    legend = [(str(name), color) for name, color in color_of.items()]
    if len(names) > len(color_of):
        legend.append((f"{len(names) - len(color_of)} more", PLAIN_LINKS))
    return [color_of.get(name, PLAIN_LINKS) for name in types], legend


def draw_arrowheads(
    ax: "Axes", segments: np.ndarray, colors: str | list[str], alpha: float
) -> "Quiver | None":
    """Put a head of one size on each segment that has a length."""
    steps = segments[:, 1] - segments[:, 0]
    lengths = np.linalg.norm(steps, axis=1)
    has_length = lengths > 0
    if not has_length.any():
        return None
    tips = segments[:, 0] + _ARROW_PLACE * steps
    rgba = matplotlib_module("colors").to_rgba_array(colors)
    return ax.quiver(
        *tips[has_length].T,
        *(steps[has_length] / lengths[has_length, None]).T,
        color=np.broadcast_to(rgba, (len(steps), 4))[has_length],
        alpha=alpha,
        angles="xy",
        pivot="tip",
        units="inches",
        scale_units="inches",
        scale=1 / _ARROW_INCHES,
        width=_ARROW_INCHES / 5,
        zorder=1,
    )
