"""Opening a saved graph. Kernels check no bounds, so nothing in it is trusted."""

import json
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from .._database import Database
from .._graph import GraphData
from .._graph.adjacency import check_type_names
from .._graph.link_table import LinkTable, hash_keys, is_among
from .._graph.links import Links
from .._graph.nodes import Nodes
from .._migrations.files import upgrade_manifest
from .._utils.limits import MAX_COLUMNS, MAX_NODES, check_limit, check_memory
from .._utils.persistence import check_version
from .._utils.sparse import SYMMETRIZE_RULES, read_only, wrap_csr
from ._archive import map_array, read_array
from ._encoding import Load, decode
from ._files import damaged
from ._write import FILE_FORMAT_VERSION, MANIFEST

_CHUNK = 1 << 18  # entries checked at a time


def read_saved(path: Path, *, mapped: bool) -> GraphData | Database:
    """Read what `write_graph` wrote; if `mapped`, leave the large arrays on disk."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            check_version("graph", manifest["version"], FILE_FORMAT_VERSION)
            return _assemble(archive, manifest, mapped)
    except (LookupError, TypeError, AttributeError, json.JSONDecodeError) as error:
        raise damaged(f"{type(error).__name__}: {error}") from error


def _assemble(
    archive: zipfile.ZipFile, manifest: dict, mapped: bool
) -> GraphData | Database:
    load = partial(read_array, archive)
    if "database" in manifest:
        if mapped:
            raise ValueError("A Database is always loaded whole. Leave out mmap_mode.")
        return Database(**decode(manifest["database"], load))
    load_large = partial(map_array, archive) if mapped else load
    manifest = upgrade_manifest(manifest, partial(_load_timed_matrix, load_large))
    links = _read_links(manifest, load_large)
    n_nodes = links.n_nodes

    sides = decode(manifest["sides"], load)
    if sides is not None:
        is_valid = sides.shape == (n_nodes,) and np.isin(sides, (0, 1)).all()
        _require(is_valid, "the node sets do not fit the nodes")
    nodes = Nodes.checked(decode(manifest["names"], load), n_nodes, sides)
    if sides is not None:
        _require(not links.directed, "two node sets have directed links")
        for matrix in links.matrices:
            _check_two_sets(matrix, sides)

    attributes = decode(manifest["attribute_table"], load)
    if manifest["attribute_matrix"] is not None:
        attributes = _load_csr(manifest["attribute_matrix"], load_large, "attributes")
        if manifest["attributes_are_dense"] and not mapped:
            n_bytes = 4 * attributes.shape[0] * attributes.shape[1]
            check_memory(n_bytes, "The attributes", 'Pass mmap_mode="r".')
            attributes = read_only(attributes.toarray())
    node_data = decode(manifest["node_data"], load)
    is_unlisted = decode(manifest["is_unlisted"], load)
    _require(is_unlisted is None or is_unlisted.dtype == bool, "a mask is not boolean")
    for column in (attributes, is_unlisted, *node_data.values()):
        _require(column is None or column.shape[0] == n_nodes, "a column is cut short")
    names = decode(manifest["attribute_names"], load)
    fits = names is None or names.shape == (attributes.shape[1:] or (1,))
    _require(fits, "the attribute names do not fit the attributes")
    # Rebuilding the nodes frees the lookup table that checking the names has cached.
    nodes = Nodes(nodes.names, nodes.sides)
    return GraphData(
        nodes, links, attributes, names, node_data, is_unlisted=is_unlisted
    )


def _load_timed_matrix(
    load: Load, parts: dict, times: object
) -> tuple[sp.csr_array, np.ndarray]:
    """Load a matrix, and a time for each of its entries."""
    matrix, entry_times = _load_csr(parts, load, "adjacency"), decode(times, load)
    _check_times(entry_times, matrix.nnz)
    return matrix, entry_times


def _read_links(manifest: dict, load: Load) -> Links:
    events = decode(manifest["events"], load)
    one_way = [
        _load_csr(parts, load, "adjacency") for parts in manifest["one_way"] or ()
    ]
    links = Links(
        tuple(_load_csr(parts, load, "adjacency") for parts in manifest["matrices"]),
        manifest["directed"],
        decode(manifest["link_types"], load),
        decode(manifest["source_masks"], load),
        None if events is None else LinkTable(**events),
        manifest["symmetrize"],
        tuple(one_way) or None,
        manifest["time_zone"],
        decode(manifest["known_until"], load),
        bool(manifest["is_unweighted"]),
    )
    is_known = type(links.directed) is bool and links.symmetrize in SYMMETRIZE_RULES
    _require(is_known, "the direction is unknown")
    if links.type_names is not None:
        check_type_names(links.type_names)
    n_names = len(set(links.type_names or [None]))
    _require(n_names == links.n_types == len(links.matrices), "link types do not fit")
    for matrix in links.matrices:
        _check_link_matrix(matrix, links.n_nodes, links.directed)
    _require(len(one_way) in (0, links.n_types), "link types do not fit")
    for matrix in one_way:
        _check_link_matrix(matrix, links.n_nodes, directed=True)
    _require(isinstance(links.time_zone, str | None), "the time zone is no name")
    if links.known_until is not None:
        _check_times(links.known_until, 1)
    for code, mask in links.source_masks.items():
        is_valid = code in range(links.n_types) and not links.directed
        is_valid &= mask.shape == (links.n_nodes,) and mask.dtype == bool
        _require(is_valid, "the sources of a link type do not fit")
        _check_two_sets(links.matrices[code], mask)
    if links.events is not None:
        _check_events(links, links.events)
    return links


def _check_times(times: np.ndarray, n_rows: int) -> None:
    is_valid = times.shape == (n_rows,) and times.dtype.kind in "biufMm"
    _require(is_valid and np.isfinite(times).all(), "the times do not fit the links")


def _check_events(links: Links, events: LinkTable) -> None:
    times = np.asarray(events.times)
    _check_times(times, events.n_rows)
    _require((times[1:] >= times[:-1]).all(), "the events are not in time order")
    weights = events.weights
    is_valid = weights.shape == times.shape and weights.dtype == np.float32
    _require(is_valid and np.isfinite(weights).all(), "an event's weight is invalid")
    _require((events.types is None) == (links.type_names is None), "types do not fit")
    indices = [(events.sources, links.n_nodes), (events.targets, links.n_nodes)]
    if events.types is not None:
        indices.append((events.types, links.n_types))
    for column, size in indices:
        _require(column.shape == times.shape and column.dtype.kind == "i", "bad events")
        is_inside = (column >= 0) & (column < size)
        _require(is_inside.all(), "an index of the events is out of range")
    _require((events.sources != events.targets).all(), "an event is a loop")
    has_event = is_among(
        links.keys(links.unordered_table()), np.sort(links.keys(events))
    )
    _require(has_event.all(), "a link has no event")


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise damaged(problem)


def _load_csr(parts: dict, load: Load, what: str) -> sp.csr_array:
    """Load a matrix, and check in chunks that it is canonical and finite."""
    n_rows, n_columns = parts["shape"]
    check_limit(n_rows, MAX_NODES, f"rows in the {what}")
    check_limit(n_columns, MAX_COLUMNS, f"columns in the {what}")
    data, indices, indptr = (load(parts[key]) for key in ("data", "indices", "indptr"))
    _require(
        (data.dtype, indices.dtype, indptr.dtype) == (np.float32, np.int32, np.int32)
        and indptr.shape == (n_rows + 1,)
        and data.shape == indices.shape == (indptr[-1],)
        and indptr[0] == 0,
        f"the arrays of the {what} do not fit together",
    )
    for start in range(0, n_rows, _CHUNK):
        bounds = indptr[start : start + _CHUNK + 1]
        _require((bounds[1:] >= bounds[:-1]).all(), f"rows of the {what} overlap")
    matrix = wrap_csr(data, indices, indptr, (n_rows, n_columns))
    previous = -1
    for rows, columns, values in _chunks(matrix):
        is_inside = columns.min() >= 0 and columns.max() < n_columns
        _require(is_inside, f"an index of the {what} is out of range")
        keys = rows << 32 | columns
        is_sorted = (np.diff(keys, prepend=previous) > 0).all()
        _require(is_sorted, f"the indices of the {what} are unsorted or repeated")
        _require(np.isfinite(values).all(), f"a value of the {what} is not finite")
        previous = keys[-1]
    return matrix


def _chunks(matrix: sp.csr_array) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield the rows, columns and values of a bounded number of entries at a time."""
    indptr = matrix.indptr
    for start in range(0, matrix.nnz, _CHUNK):
        stop = min(start + _CHUNK, matrix.nnz)
        # With another type of key, NumPy would convert the whole of indptr.
        ends = np.array([start, stop - 1], dtype=indptr.dtype)
        first, last = np.searchsorted(indptr, ends, side="right") - 1
        counts = np.diff(indptr[first : last + 2].clip(start, stop))
        rows = np.repeat(np.arange(first, last + 1, dtype=np.int64), counts)
        yield rows, matrix.indices[start:stop].astype(np.int64), matrix.data[start:stop]


def _check_two_sets(matrix: sp.csr_array, sides: np.ndarray) -> None:
    for rows, columns, _ in _chunks(matrix):
        _require((sides[rows] != sides[columns]).all(), "a link stays in one set")


def _check_link_matrix(matrix: sp.csr_array, n_nodes: int, directed: bool) -> None:
    """Check symmetry without a transpose: each link's two hashes must cancel."""
    _require(matrix.shape == (n_nodes, n_nodes), "the adjacency is not square")
    balance = np.uint64(0)
    for rows, columns, values in _chunks(matrix):
        _require((rows != columns).all() and values.all(), "a link is a loop or zero")
        pairs = np.minimum(rows, columns) << 32 | np.maximum(rows, columns)
        hashes = hash_keys(hash_keys(pairs) ^ values.view(np.uint32))
        balance ^= np.bitwise_xor.reduce(hashes)
    _require(directed or balance == 0, "the adjacency is not symmetric")
