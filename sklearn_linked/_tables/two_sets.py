"""Graphs with two node sets, such as users and items."""

import numpy as np
import scipy.sparse as sp

from .._graph.adjacency import warn_of_unused_labels
from .._graph.attributes import (
    Attributes,
    AttributesLike,
    check_attributes,
    column_names,
    is_frame,
    numeric_attributes,
)
from .._graph.data import GraphData
from .._graph.links import Links
from .._graph.nodes import NamesLike, Nodes
from .._utils.limits import MAX_NODES, check_limit, check_memory
from .._utils.optional import import_optional
from .._utils.sparse import check_matrix, to_canonical_csr
from .._utils.typing import MatrixLike
from .node_table import pad_attributes


def data_from_biadjacency(
    biadjacency: MatrixLike,
    attributes: tuple[AttributesLike, AttributesLike],
    names: tuple[NamesLike, NamesLike],
) -> GraphData:
    """Build the graph whose nodes are a matrix's rows, then its columns."""
    n_nodes = sum(getattr(biadjacency, "shape", ()))
    check_limit(n_nodes, MAX_NODES, "rows and columns in the biadjacency")
    check_memory(64 * n_nodes, "The biadjacency", "Drop the unused rows and columns.")
    matrix = check_matrix(biadjacency, "biadjacency")
    sizes = matrix.shape
    if is_frame(biadjacency):
        if names[0] is None:
            warn_of_unused_labels(biadjacency.index, "row_names=frame.index")
        if names[1] is None:
            warn_of_unused_labels(biadjacency.columns, "column_names=frame.columns")
    sets = [Nodes.checked(*side).names for side in zip(names, sizes, strict=True)]
    nodes = Nodes(np.concatenate(sets), np.repeat([0, 1], sizes))
    adjacency = to_canonical_csr(sp.block_array([[None, matrix], [matrix.T, None]]))
    blocks = [check_attributes(*side) for side in zip(attributes, sizes, strict=True)]
    joined = block_diagonal(blocks, sizes)
    return GraphData(nodes, Links.of(adjacency), joined, column_names(joined))


def block_diagonal(blocks: list[Attributes], sizes: tuple[int, ...]) -> Attributes:
    """Give each set its own columns, which are zero or empty for the other set."""
    given = [block for block in blocks if block is not None]
    if not given:
        return None
    if all(is_frame(block) or block.dtype == object for block in given):
        return _join_tables(blocks, sizes)
    try:
        matrices = [numeric_attributes(block) for block in blocks]
    except ValueError as error:
        raise ValueError(
            "One node set has a matrix of attributes, and the other has text or gaps. "
            "Give both as DataFrames, or encode the second kind first."
        ) from error
    matrices = [
        sp.csr_array((size, 0), dtype=np.float32) if matrix is None else matrix
        for matrix, size in zip(matrices, sizes, strict=True)
    ]
    return to_canonical_csr(sp.block_diag(matrices, format="csr"))


def _join_tables(blocks: list[Attributes], sizes: tuple[int, ...]) -> Attributes:
    pandas = import_optional("pandas", "Text attributes for two node sets")
    n_rows = sum(sizes)
    tables = {
        side: pad_attributes(pandas.DataFrame(block).infer_objects(), n_rows, 0.0)
        for side, block in enumerate(blocks)
        if block is not None
    }
    if 1 in tables:
        tables[1] = tables[1].iloc[np.roll(np.arange(n_rows), sizes[0])]
    shared = set(tables[0]) & set(tables[1]) if len(tables) == 2 else set()
    renamed = [
        table.reset_index(drop=True).rename(
            columns={name: f"{name}_{side}" for name in shared}
        )
        for side, table in tables.items()
    ]
    return pandas.concat(renamed, axis=1)
