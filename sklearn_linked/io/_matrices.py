"""Graphs stored as matrices: MatrixMarket, MATLAB and the usual `.npz` layouts."""

import io
import re
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.adjacency import check_direction
from .._graph.attributes import attribute_count
from .._graph.nodes import Nodes
from .._tables.edgelist import data_from_edgelist
from .._tables.ids import as_typed
from .._tables.link_rows import warn_of_self_loops
from .._tables.options import Options, Report, abbreviated
from .._tables.table import find_columns
from .._utils.limits import MAX_NODES, MAX_NONZEROS, check_limit, check_memory
from .._utils.sparse import check_matrix, check_sparse_indices
from .._views import Graph
from ._archive import PickledArrayError, read_array
from ._files import File, damaged

# The customary names of variables, in lower case; an earlier one wins.
_KNOWN_NAMES = {
    "adjacency": "adj adjacency adj_matrix network net a w graph g",
    "edges": "edge_index edges edge_list edgelist",
    "weight": "edge_weight edge_weights weights weight rating",
    "time": "edge_time edge_times times time timestamp t",
    "attributes": "attr attr_matrix attributes attrb node_attr node_features features "
    "feature feat fea x",
    "labels": "labels label node_labels node_label gnd group y class",
    "names": "node_names names",
}


def read_matrix_market(file: File, options: Options) -> GraphData:
    """Read a MatrixMarket file, once its header has proved believable."""
    text = re.sub("^%+", "%%", file.text().strip()) + "\n"
    if not (body := re.search(r"^[ \t]*[^%\s]", text, re.MULTILINE)):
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
    *shape, n_entries, _, _, symmetry = scipy.io.mminfo(io.BytesIO(text.encode()))
    check_limit(max(shape), MAX_NODES, "rows or columns in the header")
    check_limit(n_entries, MAX_NONZEROS, "entries in the header")
    if n_entries > len(text):
        raise damaged(f"its header claims {n_entries:,} entries")
    matrix = scipy.io.mmread(io.BytesIO(text.encode()), spmatrix=False)
    if symmetry == "symmetric":  # it lists each link once
        options = replace(options, symmetrize="max")
    return _from_variables({"adj": matrix}, options)


def read_matlab(file: File, options: Options) -> GraphData:
    """Read the matrices of a MATLAB file, also from inside a struct."""
    if file.content.startswith(b"MATLAB 7.3"):
        raise ValueError("This is MATLAB 7.3's HDF5. Save it with save(..., '-v7').")
    try:
        loaded = scipy.io.loadmat(io.BytesIO(file.content), spmatrix=False)
    except Exception as error:  # SciPy's reader fails in many ways on a damaged file
        raise damaged(f"{type(error).__name__}: {error}") from error
    variables: dict = {}
    for name, value in loaded.items():
        if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
            variables |= {field: value[field].item() for field in value.dtype.names}
        elif not name.startswith("__"):
            variables[name] = value
    for name, value in variables.items():
        if value.dtype.kind == "U":
            variables[name] = np.char.rstrip(value)
        elif value.dtype == object and all(x.dtype.kind == "U" for x in value.flat):
            variables[name] = np.array(["".join(x) for x in value.flat], dtype=str)
    return _from_variables(variables, options)


def read_npz(file: File, options: Options) -> GraphData:
    """Read SciPy's own layout, CSR parts under a prefix, or an edge index."""
    variables = {}
    with zipfile.ZipFile(file.path) as archive:
        for member in archive.namelist():
            name = member.removesuffix(".npy")
            try:
                variables[name] = read_array(archive, member)
            except PickledArrayError as error:
                roles = "adjacency", "edges", "attributes"
                if any(_find([name], role, Options()) for role in roles):
                    raise
                options.report._warn(f"Left out of the graph: {error}")
    try:
        if {"format", "shape", "data"} <= variables.keys():
            variables = {"adj": sp.load_npz(file.path)}
        for prefix in [name[:-6] for name in variables if name.endswith("indptr")]:
            keys = "data", "indices", "indptr", "shape"
            *parts, shape = (variables.pop(prefix + key) for key in keys)
            check_limit(int(max(shape)), MAX_NODES, f"rows or columns in {prefix}shape")
            matrix = sp.csr_array(tuple(parts), shape=tuple(shape))
            variables[prefix.rstrip("._") or "adj"] = matrix
    except (KeyError, TypeError) as error:
        raise damaged(f"{error} is missing or of the wrong type") from error
    return _from_variables(variables, options)


def _find(names: Iterable[str], role: str, options: Options) -> str | None:
    """Return the variable that a role's option names, or else one of a known name."""
    wanted, by_lower = getattr(options, role, None), {x.lower(): x for x in names}
    found = find_columns(list(names), [] if wanted is False else wanted, role)
    if found is None:
        known = _KNOWN_NAMES.get(role, "").split()
        found = [by_lower[name] for name in known if name in by_lower][:1]
    if len(found) > 1:
        raise ValueError(f"In a file of matrices, {role}= names one variable.")
    for name in found:
        options.report.columns[role] = name
    return next(iter(found), None)


def _from_variables(variables: dict, options: Options) -> GraphData:
    """Assemble a graph from arrays, going by their customary names."""
    attributes = variables.pop(_find(variables, "attributes", options), None)
    labels = variables.pop(_find(variables, "labels", options), None)
    if attributes is not None:
        attributes = check_matrix(attributes, "attributes")
    if {"source", "target"} <= variables.keys():
        ends = variables.pop("source").ravel(), variables.pop("target").ravel()
        variables["edge_index"] = np.stack(ends)
    named = str(options.weight).lower(), str(options.time).lower()
    free = [name for name in variables if name.lower() not in named]
    adjacency = None if options.link_type else _find(free, "adjacency", options)
    if adjacency is None and (edges := _find(variables, "edges", options)):
        per_node = attributes if attributes is not None else labels
        graph_data = _from_edges(variables.pop(edges), variables, per_node, options)
        graph_data = replace(graph_data, attributes=attributes)
    else:
        graph_data = _from_adjacency(adjacency, variables, attributes, options)
    if labels is not None:
        variables["labels"] = labels
    return _with_node_variables(graph_data, variables, options)


def _from_adjacency(
    name: str | None, variables: dict, attributes: Any, options: Options
) -> GraphData:
    if options.weight is not None or options.time:
        raise ValueError("weight= and time= apply to edges, not to an adjacency.")
    shapes = {key: value.shape for key, value in variables.items()}
    square = [key for key, x in shapes.items() if len(x) == 2 and x[0] == x[1] > 1]
    types = find_columns(list(variables), options.link_type or None, "link_type")
    sparse = [key for key, value in variables.items() if sp.issparse(value)]
    names = [name] if name else square or sparse
    if not types and len(names) != 1:
        raise ValueError(
            f"Cannot tell which of the variables {shapes} holds the links. Call it "
            f'"adjacency", or list one matrix a link type as link_type={square[:3]}.'
        )
    matrices = {key: variables.pop(key) for key in types or names}
    first = next(iter(matrices.values()))
    if options.bipartite or (options.bipartite is None and len(set(first.shape)) > 1):
        check_direction(options.directed, "max", bipartite=True)
        if types:
            raise ValueError("With link_type=, the matrices must be of one node set.")
        return Graph.from_biadjacency(first, attributes)._data
    how: dict = {"symmetrize": options.symmetrize, "directed": options.directed}
    graph = Graph(matrices if types else first, attributes, **how)
    n_loops = sum(np.count_nonzero(matrix.diagonal()) for matrix in matrices.values())
    warn_of_self_loops(int(n_loops), options)
    return graph._data


def _from_edges(
    edges: Any, variables: dict, per_node: Any, options: Options
) -> GraphData:
    """Build from two rows of ends, as in PyTorch Geometric, or from two columns."""
    report = options.report
    if sp.issparse(edges) or edges.ndim != 2 or 2 not in edges.shape:
        raise ValueError(f"The edges must be an array of pairs; got {edges.shape}.")
    sources, targets = edges if len(edges) == 2 else edges.T
    columns = {"source": sources, "target": targets}
    if edges.shape == (2, 2) and report.columns["edges"] != "edge_index":
        report._warn("The edges are 2 by 2, and were read as one pair a column.")
    # Names such as "time" may also stand for something of the nodes.
    per_edge = [key for key, value in variables.items() if value.size == len(sources)]
    for role in ("weight", "time", "link_type"):
        names = [key for key in variables if key in per_edge or "weight" in key]
        if name := _find(names, role, options):
            columns[role] = np.ravel(variables.pop(name))
    nodes = None
    if per_node is None and (key := _find(variables, "names", Options())):
        # Names count the nodes too, unless the edges hold ids and not positions.
        n_names = variables[key].size
        do_fit = any(np.isin(edges, np.arange(n_names) + i).all() for i in (0, 1))
        is_vector = n_names in variables[key].shape
        may_name_edges = key.lower() == "names" and key in per_edge
        if do_fit and is_vector and not (may_name_edges or options.bipartite):
            per_node = np.arange(n_names)
    if per_node is not None:
        nodes = np.arange(per_node.shape[-1 if per_node.shape[0] == 1 else 0])
        fits_from_one = np.isin(edges, nodes + 1).all()
        if fits_from_one and len(nodes) not in edges and report.format == "mat":
            report._warn(
                "The edges were read as counted from 1, as in MATLAB. If they count "
                "from 0, save them as an adjacency, or in an .npz file."
            )
        nodes += fits_from_one and (len(nodes) in edges or report.format == "mat")
        if options.bipartite or not np.isin(edges, nodes).all():
            raise ValueError(
                f"The edges must be positions from 0 to {len(nodes) - 1} in one node "
                "set, so that they match the rows of the attributes and labels. For "
                "two sets, load the arrays and use Graph.from_biadjacency."
            )
    chosen: dict = {x: x in columns and x for x in ("weight", "time", "link_type")}
    chosen |= {"attributes": None, "labels": None, "report": Report(notes=report.notes)}
    return data_from_edgelist(columns, nodes, replace(options, **chosen))


def _with_node_variables(
    graph_data: GraphData, variables: dict, options: Options
) -> GraphData:
    """Add names and every variable with one row a node; report the rest."""
    n_nodes, sides = len(graph_data), graph_data.nodes.sides
    n_columns = attribute_count(graph_data.attributes)
    if np.shape(variables.get("attr_names", 0)) == (n_columns,):
        names = variables.pop("attr_names").astype(str).astype(object)
        graph_data = replace(graph_data, attribute_names=names)
    classes = np.ravel(variables.pop("class_names", [])).astype(object)
    node_data = {}
    for name, value in list(variables.items()):
        is_vector = value.shape in ((n_nodes,), (n_nodes, 1), (1, n_nodes))
        is_table = name == "labels" and value.shape[:-1] == (n_nodes,)
        if value.dtype != object and (is_vector or is_table):
            column = _as_dense(variables.pop(name), name)
            node_data[name] = column.ravel() if is_vector else column
    if "labels" in variables and sides is None and options.labels != []:
        raise ValueError(
            f"The labels have the shape {variables['labels'].shape}, but there are "
            f"{n_nodes} nodes. Pass labels=[] to leave them out."
        )
    key = _find(node_data, "names", options)
    if key and len(set(node_data[key].tolist())) == n_nodes:
        names = node_data.pop(key)
        names = as_typed(names) if names.dtype == object else names
        graph_data = replace(graph_data, nodes=Nodes.checked(names, n_nodes, sides))
    labels = node_data.get("labels", np.zeros(0))
    if labels.dtype.kind in "iu" and np.isin(labels, range(len(classes))).all():
        node_data["label_names"] = classes[labels]
    if variables:
        options.report._warn(
            f"The variable(s) {abbreviated(list(variables))} were not used. To use "
            "one, name it with attributes=, labels= or link_type=."
        )
    return replace(graph_data, node_data=node_data)


def _as_dense(value: Any, name: str) -> np.ndarray:
    if sp.issparse(value):
        check_sparse_indices(value, name)
        n_bytes = 8 * value.shape[0] * value.shape[1]
        check_memory(n_bytes, "The table of labels", "Pass labels=[] to leave it out.")
        value = value.toarray()
    if value.dtype.kind in "SU":
        return value.astype(str).astype(object)
    # MATLAB stores whole numbers as doubles.
    if value.dtype.kind == "f" and (abs(value) < 2**53).all() and not (value % 1).any():
        return value.astype(np.int64)
    return value
