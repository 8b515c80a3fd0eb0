"""Graphs stored as matrices: MatrixMarket, MATLAB and the usual `.npz` layouts."""

import io
import re
import zipfile
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import scipy.io
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.adjacency import check_direction
from .._graph.attributes import Attributes, attribute_count
from .._graph.nodes import Nodes
from .._tables.edgelist import data_from_edgelist
from .._tables.ids import as_typed
from .._tables.link_rows import warn_of_self_loops
from .._tables.options import Options, some
from .._tables.table import find_columns
from .._utils.limits import MAX_NODES, MAX_NONZEROS, check_limit, check_memory
from .._utils.sparse import check_matrix, check_sparse_indices
from .._views import Graph
from ._archive import PickledArrayError, read_array
from ._files import File, damaged

# Lower-cased names of variables; an earlier one wins over a later one.
_ADJACENCY = (
    "adj",
    "adjacency",
    "adj_matrix",
    "network",
    "net",
    "a",
    "w",
    "graph",
    "g",
)
_EDGES = ("edge_index", "edges", "edge_list", "edgelist")
_WEIGHTS = ("edge_weight", "edge_weights", "weights", "weight", "rating")
_TIMES = ("edge_time", "edge_times", "times", "time", "timestamp", "t")
_ATTRIBUTES = (
    *("attr", "attr_matrix", "attributes", "attrb", "node_attr", "node_features"),
    *("features", "feature", "feat", "fea", "x"),
)
_LABELS = ("labels", "label", "node_labels", "node_label", "gnd", "group", "y", "class")
_NAMES = ("node_names", "names")
_SPARSE_PARTS = ("data", "indices", "indptr", "shape")

Array: TypeAlias = np.ndarray | sp.sparray
Variables: TypeAlias = dict[str, Array]


def read_matrix_market(file: File, options: Options) -> GraphData:
    """Read a MatrixMarket file, once its header has proved believable."""
    text = file.text().strip() + "\n"
    body = re.search(r"^[ \t]*[^%\s]", text, re.MULTILINE)
    if body is None:
        raise damaged("there is nothing after the header")
    # SciPy would read "0,5" as 0, and "0.5" among integers too.
    is_integer = "integer" in text.partition("\n")[0].lower()
    stray = re.compile(r"[^-+\d\s]" if is_integer else r"[^-+.\deE\s]")
    if odd := stray.search(text, body.start()):
        line = text.count("\n", 0, odd.start()) + 1
        raise ValueError(
            f"Found {odd[0]!r} in line {line}. MatrixMarket entries are finite numbers "
            "of the header's type, with a decimal point, separated by spaces."
        )
    content = re.sub("^%+", "%%", text).encode()
    try:
        n_rows, n_columns, n_entries, *_, symmetry = scipy.io.mminfo(
            io.BytesIO(content)
        )
        check_limit(max(n_rows, n_columns), MAX_NODES, "rows or columns in the header")
        check_limit(n_entries, MAX_NONZEROS, "entries in the header")
        if n_entries > len(content):
            raise damaged(f"its header claims {n_entries:,} entries")
        matrix = scipy.io.mmread(io.BytesIO(content), spmatrix=False)
    except (OverflowError, RuntimeError) as error:
        raise damaged(error) from error
    if symmetry == "symmetric":  # it lists each link once
        options = replace(options, symmetrize="max")
    return _from_variables({"adj": matrix}, options)


def read_matlab(file: File, options: Options) -> GraphData:
    """Read the matrices of a MATLAB file, also from inside a struct."""
    content = io.BytesIO(file.content)
    try:
        loaded = scipy.io.loadmat(content, spmatrix=False)
    except NotImplementedError as error:
        raise ValueError(
            "This is a MATLAB 7.3 (HDF5) file. Save it again with save(..., '-v7')."
        ) from error
    except Exception as error:  # SciPy's reader fails in many ways on a damaged file
        raise damaged(f"{type(error).__name__}: {error}") from error
    variables: Variables = {}
    for name, value in loaded.items():
        if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
            variables |= {field: value[field].item() for field in value.dtype.names}
        elif not name.startswith("__"):
            variables[name] = value
    variables = {name: _from_cells(value) for name, value in variables.items()}
    return _from_variables(variables, options)


def _from_cells(value: Array) -> Array:
    """Turn a cell array of texts into an array of texts."""
    if value.dtype == object and all(
        isinstance(cell, np.ndarray) and cell.dtype.kind == "U" and cell.size == 1
        for cell in value.flat
    ):
        return np.array([cell.item() for cell in value.flat], dtype=str)
    return np.char.rstrip(value) if value.dtype.kind == "U" else value


def read_npz(file: File, options: Options) -> GraphData:
    """Read SciPy's own layout, CSR parts under a prefix, or an edge index."""
    variables: Variables = {}
    with zipfile.ZipFile(file.path) as archive:
        for member in archive.namelist():
            name = member.removesuffix(".npy")
            try:
                variables[name] = read_array(archive, member)
            except PickledArrayError as error:
                if name.lower() in _ADJACENCY + _EDGES + _ATTRIBUTES:
                    raise
                options.report._warn(f"Left out of the graph: {error}")
    if {"format", "shape", "data"} <= variables.keys():
        try:
            matrix = sp.load_npz(file.path)
        except (KeyError, TypeError, NotImplementedError) as error:
            raise damaged(error) from error
        return _from_variables({"adj": matrix}, options)
    for name in [name for name in variables if name.endswith("indptr")]:
        prefix = name.removesuffix("indptr")
        variables[prefix.rstrip("._") or "adj"] = _pop_sparse(variables, prefix)
    return _from_variables(variables, options)


def _pop_sparse(variables: Variables, prefix: str) -> sp.csr_array:
    try:
        data, indices, indptr, shape = (
            variables.pop(prefix + p) for p in _SPARSE_PARTS
        )
        check_limit(int(max(shape)), MAX_NODES, f"rows or columns in {prefix}shape")
        return sp.csr_array((data, indices, indptr), shape=tuple(shape))
    except (KeyError, TypeError) as error:
        raise damaged(f"{error} is missing or of the wrong type") from error


def _pop(variables: Variables, known: tuple[str, ...]) -> Array | None:
    by_lower = {name.lower(): name for name in variables}
    name = next((by_lower[word] for word in known if word in by_lower), None)
    return None if name is None else variables.pop(name)


def _pop_role(
    variables: Variables, role: str, known: tuple[str, ...], options: Options
) -> Array | None:
    """Take out the variable that an option names, or else one of a known name."""
    wanted, names = getattr(options, role), list(variables)
    chosen = [] if wanted is False else find_columns(names, wanted, role)
    if chosen and len(chosen) > 1:
        raise ValueError(f"In a file of matrices, {role}= names one variable.")
    if chosen:
        value = variables.pop(chosen[0])
    else:
        value = _pop(variables, known if chosen is None else (role,))
    if chosen == [] or value is None:
        return None
    options.report.columns[role] = next(n for n in names if n not in variables)
    return value


def _from_variables(variables: Variables, options: Options) -> GraphData:
    """Assemble a graph from arrays, going by their customary names."""
    shapes = {name: value.shape for name, value in variables.items()}
    attributes = _pop_role(variables, "attributes", _ATTRIBUTES, options)
    labels = _pop_role(variables, "labels", _LABELS, options)
    if attributes is not None:
        attributes = check_matrix(attributes, "attributes")
    adjacency = None if options.link_type else _pop(variables, _ADJACENCY)
    edges = _pop_edges(variables, options) if adjacency is None else None
    if edges is not None:
        per_node = attributes if attributes is not None else labels
        graph_data = _from_edges(edges, variables, per_node, options)
        graph_data = replace(graph_data, attributes=attributes)
    else:
        if options.weight is not None or options.time:
            raise ValueError("weight= and time= apply to edges, not to an adjacency.")
        if types := find_columns(
            list(variables), options.link_type or None, "link_type"
        ):
            adjacency = {name: variables.pop(name) for name in types}
        elif adjacency is None:
            adjacency = _pop_only_matrix(variables, shapes)
        graph_data = _from_adjacency(adjacency, attributes, options)
    if labels is not None:
        variables["labels"] = labels
    return _with_node_variables(graph_data, variables, options)


def _pop_only_matrix(variables: Variables, shapes: dict[str, tuple]) -> Array:
    matrices = [name for name in variables if len(shapes[name]) == 2]
    square = [name for name in matrices if shapes[name][0] == shapes[name][1] > 1]
    candidates = square or [name for name in matrices if sp.issparse(variables[name])]
    if len(candidates) != 1:
        raise ValueError(
            f"Cannot tell which of the variables {shapes} holds the links. Call it "
            f'"adjacency", or list one matrix a link type as link_type={square[:3]}.'
        )
    return variables.pop(candidates[0])


def _from_adjacency(
    adjacency: Array | Variables, attributes: Attributes, options: Options
) -> GraphData:
    is_typed = isinstance(adjacency, dict)
    matrices: list = [*adjacency.values()] if is_typed else [adjacency]  # type: ignore[union-attr]
    is_square = len(set(matrices[0].shape)) == 1
    if options.bipartite or (options.bipartite is None and not is_square):
        check_direction(options.directed, "max", bipartite=True)
        if is_typed:
            raise ValueError("With link_type=, the matrices must be of one node set.")
        return Graph.from_biadjacency(matrices[0], attributes)._data
    graph = Graph(
        adjacency, attributes, symmetrize=options.symmetrize, directed=options.directed
    )
    n_loops = sum(np.count_nonzero(matrix.diagonal()) for matrix in matrices)
    warn_of_self_loops(int(n_loops), options)
    return graph._data


def _pop_edges(variables: Variables, options: Options) -> np.ndarray | None:
    """Return two rows of ends, given so (as in PyTorch Geometric) or as columns."""
    if {"source", "target"} <= variables.keys():
        return np.stack([np.ravel(variables.pop(end)) for end in ("source", "target")])
    edges = _pop(variables, _EDGES)
    if edges is None:
        return None
    if sp.issparse(edges) or edges.ndim != 2 or 2 not in edges.shape:
        raise ValueError(f"The edges must be an array of pairs; got {edges.shape}.")
    if edges.shape == (2, 2):
        options.report._warn(
            "The edges are 2 by 2, and were read as one pair a column."
        )
    return edges if len(edges) == 2 else edges.T


def _from_edges(
    edges: np.ndarray, variables: Variables, per_node: Array | None, options: Options
) -> GraphData:
    columns = {"source": edges[0], "target": edges[1]}
    # Names such as "time" may also stand for something of the nodes.
    per_edge = [n.lower() for n, v in variables.items() if v.size == edges.shape[1]]
    for role, names in {"weight": _WEIGHTS, "time": _TIMES, "link_type": ()}.items():
        known = tuple(name for name in names if name in per_edge or "weight" in name)
        if (values := _pop_role(variables, role, known, options)) is not None:
            columns[role] = np.ravel(values)
    nodes = None
    if per_node is not None:
        n_nodes = max(per_node.shape) if per_node.shape[0] == 1 else per_node.shape[0]
        nodes = np.arange(n_nodes)
        if np.isin(edges, nodes + 1).all() and (
            n_nodes in edges or options.report.format == "mat"
        ):
            nodes += 1
            if n_nodes not in edges:
                options.report._warn(
                    "The edges were read as counted from 1, as in MATLAB. If they "
                    "count from 0, save them as an adjacency, or in an .npz file."
                )
        if options.bipartite or not np.isin(edges, nodes).all():
            raise ValueError(
                f"The edges must be positions from 0 to {len(nodes) - 1} in one node "
                "set, so that they match the rows of the attributes and labels."
            )
    kept = Options(
        link_type="link_type" if "link_type" in columns else None,
        bipartite=options.bipartite,
        directed=options.directed,
        symmetrize=options.symmetrize,
    )
    graph_data = data_from_edgelist(columns, nodes, kept)
    options.report.notes += kept.report.notes
    return graph_data


def _with_node_variables(
    graph_data: GraphData, variables: Variables, options: Options
) -> GraphData:
    """Add names and every variable with one row a node; report the rest."""
    n_nodes = len(graph_data)
    node_data = {}
    for name in list(variables):
        column = _as_node_column(variables[name], n_nodes, name)
        if column is not None and name not in ("attr_names", "class_names"):
            node_data[name] = column
            del variables[name]
    names = _pop(dict(node_data), _NAMES)
    if names is not None and names.ndim == 1 and len(set(names.tolist())) == n_nodes:
        _pop(node_data, _NAMES)
        names = as_typed(names) if isinstance(names[0], str) else names
        graph_data = replace(
            graph_data, nodes=Nodes.checked(names, n_nodes, graph_data.nodes.sides)
        )

    if "labels" in variables and graph_data.nodes.sides is None:
        raise ValueError(
            f"The labels have the shape {variables['labels'].shape}, but there are "
            f"{n_nodes} nodes. Pass labels=[] to leave them out."
        )
    if _names_the_classes(variables.get("class_names"), node_data.get("labels")):
        classes = variables.pop("class_names").astype(object)
        node_data["label_names"] = classes[node_data["labels"]]
    n_columns = attribute_count(graph_data.attributes)
    if np.shape(variables.get("attr_names", 0)) == (n_columns,):
        columns = variables.pop("attr_names").astype(str).astype(object)
        graph_data = replace(graph_data, attribute_names=columns)
    if variables:
        options.report._warn(
            f"The variable(s) {some(list(variables))} were not used. To use one, name "
            "it with attributes=, labels= or link_type=."
        )
    return replace(graph_data, node_data=node_data)


def _names_the_classes(classes: Array | None, labels: Array | None) -> bool:
    if classes is None or labels is None or not labels.ndim == classes.ndim == 1:
        return False
    return labels.dtype.kind in "iu" and bool(
        np.isin(labels, range(len(classes))).all()
    )


def _as_node_column(value: Array, n_nodes: int, name: str) -> np.ndarray | None:
    """Return a vector with one entry a node, or a table of several labels a node."""
    is_vector = value.shape in ((n_nodes,), (n_nodes, 1), (1, n_nodes))
    is_label_table = name == "labels" and value.ndim == 2 and value.shape[0] == n_nodes
    if value.dtype == object or not (is_vector or is_label_table):
        return None
    if not isinstance(value, np.ndarray):
        check_sparse_indices(value, name)
        n_bytes = 8 * value.shape[0] * value.shape[1]
        check_memory(n_bytes, "The table of labels", "Pass labels=[] to leave it out.")
        value = value.toarray()
    if is_vector:
        value = value.ravel()
    if value.dtype.kind in "SU":
        return value.astype(str).astype(object)
    # MATLAB stores whole numbers as doubles.
    if value.dtype.kind == "f" and (abs(value) < 2**53).all() and not (value % 1).any():
        return value.astype(np.int64)
    return value
