"""Saving a graph: an uncompressed zip of a JSON manifest and aligned arrays."""

from __future__ import annotations

import json
import os
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import scipy.sparse as sp

from .._database import Database
from .._graph import GraphData
from .._graph.attributes import numeric_attributes
from .._views import RowView
from ._archive import write_array
from ._encoding import Store, encode

MANIFEST = "sklearn_linked_graph.json"
FILE_FORMAT_VERSION = 3
DATABASE_ARGUMENTS = "tables", "primary_keys", "foreign_keys", "times"


def write_graph(graph: RowView | Database, path: str | os.PathLike) -> None:
    """Save a graph or a database in a versioned format that holds no pickle.

    The file keeps names, node sets, weights, directions, link types, events, attributes
    and node data, or a database's tables, keys and times. It appears whole or not at
    all, so a failed write leaves an earlier file as it was.

    Parameters
    ----------
    graph : Graph, Edges or Database
        What to save. Of a view, only the nodes or links in view are saved.
    path : str or path-like
        The file to write. :func:`read_graph` recognizes it by any name.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn_linked import Graph
    >>> from sklearn_linked.io import read_graph, write_graph
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "friends.graph")
    ...     write_graph(Graph.from_edgelist([("ann", "bob")]), path)
    ...     read_graph(path).names.tolist()
    ['ann', 'bob']
    """
    if not isinstance(graph, RowView | Database):
        raise TypeError(
            "write_graph(graph, path) takes a Graph first, or a Database; got "
            f"{type(graph).__name__}."
        )
    with (
        atomic_write(Path(path).expanduser()) as file,
        zipfile.ZipFile(file, "w") as archive,
    ):

        def store(array: np.ndarray) -> str:
            name = f"{len(archive.filelist)}.npy"
            write_array(archive, file.tell(), name, array)
            return name

        if isinstance(graph, Database):
            arguments = {name: getattr(graph, name) for name in DATABASE_ARGUMENTS}
            content = {"database": encode(arguments, store)}
        else:
            content = _describe(graph._for_fit(), store)
        manifest = json.dumps({"version": FILE_FORMAT_VERSION, **content})
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest)


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Yield a new file that takes `path`'s place once it is complete and on disk."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: its folder does not exist.")
    path = path.resolve()  # write through a link instead of replacing it
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _describe(graph_data: GraphData, store: Store) -> dict[str, object]:
    links, attributes = graph_data.links, graph_data.attributes
    # Stored as CSR, which is what models read, a dense array can be mapped too.
    is_dense = isinstance(attributes, np.ndarray) and attributes.dtype != object
    is_matrix = is_dense or sp.issparse(attributes)
    matrix = numeric_attributes(attributes) if is_matrix else None
    values = {
        "names": graph_data.nodes.names,
        "sides": graph_data.nodes.sides,
        "directed": links.directed,
        "symmetrize": links.symmetrize,
        "is_unweighted": links.is_unweighted,
        "link_types": links.type_names,
        "source_masks": links.source_masks,
        "events": None if links.events is None else links.events._asdict(),
        "time_zone": links.time_zone,
        "known_until": links.known_until,
        "attribute_table": None if is_matrix else attributes,
        "attribute_names": graph_data.attribute_names,
        "node_data": graph_data.node_data,
        "is_unlisted": graph_data.is_unlisted,
    }
    return {
        "matrices": [_describe_csr(part, store) for part in links.matrices],
        "one_way": links.one_way and [_describe_csr(p, store) for p in links.one_way],
        "attribute_matrix": None if matrix is None else _describe_csr(matrix, store),
        "attributes_are_dense": is_dense,
        **{key: encode(value, store) for key, value in values.items()},
    }


def _describe_csr(matrix: sp.csr_array, store: Store) -> dict[str, object]:
    parts = {key: store(getattr(matrix, key)) for key in ("data", "indices", "indptr")}
    return {**parts, "shape": [int(size) for size in matrix.shape]}
