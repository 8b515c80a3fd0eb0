"""Formats that list nodes and edges with their data, such as GraphML and JSON."""

import json
import re
from collections.abc import Hashable
from dataclasses import replace

from .._graph import GraphData
from .._tables.edgelist import report_unlisted
from .._tables.networkx import Edge, data_from_records
from .._tables.options import Options, Report
from .._tables.table import find_column
from .._utils.optional import nx
from ._edge_lists import CYTOSCAPE_COLUMNS
from ._files import File
from ._json import parse_json
from ._network import Network, named_nodes
from ._pajek import parse_pajek
from ._xml import parse_gexf, parse_graphml

# What parsers raise on a file that breaks its format; XML errors are SyntaxErrors.
_PARSE_ERRORS = (SyntaxError, LookupError, TypeError, AttributeError, RuntimeError)


def read_markup(file: File, options: Options) -> GraphData:
    """Read the format that the report names."""
    kind = str(options.report.format)
    try:
        network = PARSERS[kind](file, options.report)
    except (json.JSONDecodeError, *_PARSE_ERRORS) as error:
        cause = re.sub(r"at \((\d+), \d+\)", r"in line \1", str(error))
        if isinstance(error, KeyError):
            cause += " is missing or unknown"
        if kind == "json" and not isinstance(error, json.JSONDecodeError):
            raise ValueError(
                'In JSON, each node must be an object such as {"id": 1}, and each link '
                f'one with "source" and "target" ({cause}). Load other layouts with '
                "json.load, then use Graph.from_edgelist."
            ) from error
        raise ValueError(
            f"The {kind} file is truncated, corrupt or not in its encoding ({cause}). "
            "Get a fresh copy, or pass encoding=."
        ) from error
    nodes, edges = network.nodes, network.edges
    unlisted = {end: {} for edge in edges for end in edge[:2] if end not in nodes}  # type: ignore[var-annotated]
    has_match = any(end in nodes for edge in edges for end in edge[:2])
    if nodes:
        report_unlisted([*nodes], [*unlisted], has_match, "the nodes", options)
    nodes |= unlisted
    if not nodes:
        raise ValueError("The graph in the file is empty.")
    if all("SUID" in data for data in nodes.values()):
        _drop_cytoscape_columns(network)
    if re.search(rb'(by |")igraph', file.content[:999]):
        network.name_keys += ("name", "_nx_name")

    if options.labels is None and options.attributes is None:
        options = replace(options, labels=network.label_keys)
    key = _name_key(network, options)
    names = [node if key is None else data[key] for node, data in nodes.items()]
    graph_data = data_from_records(nodes, edges, options, kind == "json", names)
    sides, node_data = graph_data.nodes.sides, graph_data.node_data
    if key is not None:
        options.report.columns["node_id"] = key
        node_data = {**node_data, "id": graph_data.nodes.names}
    return replace(graph_data, nodes=named_nodes(names, sides), node_data=node_data)


def _drop_cytoscape_columns(network: Network) -> None:
    keys = CYTOSCAPE_COLUMNS | {key.replace(" ", "_") for key in CYTOSCAPE_COLUMNS}
    for data in (*network.nodes.values(), *(edge.data for edge in network.edges)):
        for key in keys:
            data.pop(key, None)
    for edge in network.edges:
        edge.data.pop("name", None)
    network.name_keys += ("name",)


def _name_key(network: Network, options: Options) -> Hashable:
    """Return the attribute that names the nodes in place of their ids, or None."""
    records = list(network.nodes.values())
    shared = [key for key in records[0] if all(key in data for data in records)]
    if options.node_id is not None:
        key = find_column(["id", *shared], options.node_id, "node_id")
        return None if key == "id" else key
    for key in filter(shared.__contains__, network.name_keys):
        names = {data[key] for data in records if isinstance(data[key], str)}
        if len(names) == len(records):
            return key
    return None


def _parse_gml(file: File, report: Report) -> Network:
    # Well-known files repeat an edge without saying that they may.
    text = re.sub(r"(?m)^\s*(multigraph\s+\d|Creator Gephi)", "", file.text())

    def respell(match: re.Match) -> str:
        if match["digits"]:
            return match["digits"] + ".0"
        return match[0] if match[0].startswith('"') else match[0].upper()

    # networkx reads igraph's 1e-05 as 1, and knows NaN and Inf only in capitals.
    spellings = r'"[^"]*"|(?<=\s)(?P<digits>[-+]?\d+)(?=[eE][-+]?\d)|\b(NaN|Inf)\b'
    # It keeps which end came first only in a directed graph, so every graph is read as
    # one. The file's own "directed" survives in capitals.
    text = re.sub(spellings + r'|#.*|\bdirected(?=\s+["\d])', respell, text)
    start = r'\A(?:"[^"]*+"|#.*+|[^"#])*?\bgraph\s*\['
    text = re.sub(start, r"\g<0> multigraph 1 directed 1 ", text)
    try:
        graph = nx.parse_gml(text, label="id")
    except nx.NetworkXError as error:
        raise SyntaxError(error) from error
    is_directed = graph.graph.get("DIRECTED")
    edges = [  # in a mixed graph, each edge says whether it is directed
        Edge(source, target, data, not data.pop("DIRECTED", is_directed))
        for source, target, data in graph.edges.data()
    ]
    nodes = dict(graph.nodes(data=True))
    for data in nodes.values():
        if "DIRECTED" in data:
            data["directed"] = data.pop("DIRECTED")
    return Network(nodes, edges, ("label",))


PARSERS = {
    "graphml": parse_graphml,
    "gexf": parse_gexf,
    "gml": _parse_gml,
    "json": parse_json,
    "pajek": parse_pajek,
}
