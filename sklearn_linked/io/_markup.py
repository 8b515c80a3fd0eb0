"""Formats that list nodes and edges with their data, such as GraphML and JSON.

networkx's readers lose parts of GraphML, GEXF and Pajek, so only GML goes through it.
"""

import ast
import html
import json
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from .._graph import GraphData
from .._graph.nodes import Nodes, as_names
from .._tables.ids import as_typed
from .._tables.networkx import SIDE_KEY, Edge, data_from_records
from .._tables.options import Options, Report
from .._tables.parsing import is_number
from .._tables.table import find_column
from .._utils.limits import check_memory
from .._utils.optional import import_optional
from ._edge_lists import CYTOSCAPE_COLUMNS
from ._files import File
from ._text import WHITESPACE, split_rows

# What parsers raise on a file that breaks its format; XML errors are SyntaxErrors.
_PARSE_ERRORS = (SyntaxError, LookupError, TypeError, AttributeError, RuntimeError)
_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_CONVERTERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("int", "integer", "long", "short", "byte", "biginteger"), int),
    **dict.fromkeys(("float", "double", "bigdecimal"), float),
    "boolean": lambda text: _TRUTH[text.strip().lower()],
}
# A project's other objects each have a *Vertices line of their own.
_OBJECTS = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")
_VALUE_TYPES = {"*partition": int, "*vector": float}


@dataclass
class Network:
    """Nodes by id and edges. `name_keys` may hold names, where ids only count."""

    nodes: dict[Hashable, dict] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    name_keys: tuple[str, ...] = ()
    label_keys: tuple[str, ...] = ()

    def add_node(self, node_id: Hashable, data: dict) -> None:
        """Add a node whose id must be new."""
        if node_id in self.nodes:
            raise ValueError(f"Two nodes have the id {node_id!r}. Rename one.")
        self.nodes[node_id] = data


def _timed_edges(edges: list[Edge], starts: list[list], first: object) -> list[Edge]:
    """Make an event of each start of an edge; together they have the edge's weight."""
    open_starts = None, "-Infinity", "-INF", "*"  # it has existed from the beginning
    known = [t for times in starts for t in times if t not in open_starts]
    if not known:
        return edges
    known += [] if first in open_starts else [first]
    beginning = min(known, key=float if all(map(is_number, known)) else str)
    events = []
    for edge, times in zip(edges, starts, strict=True):
        data = edge.data
        if len(times) > 1:
            data = data | {"weight": data.get("weight", 1) / len(times)}
        for time in times or [None]:
            start = beginning if time in open_starts else time
            events.append(edge._replace(data={"time": start} | data))
    return events


def read_markup(file: File, options: Options) -> GraphData:
    """Read the format that the report names."""
    kind = str(options.report.format)
    try:
        network = PARSERS[kind](file, options.report)
    except (json.JSONDecodeError, *_PARSE_ERRORS) as error:
        cause = re.sub(r"at \((\d+), \d+\)", r"in line \1", str(error))
        if isinstance(error, KeyError):
            cause += " is missing or unknown"
        raise ValueError(
            f"The {kind} file is truncated, corrupt or not in its encoding ({cause}). "
            "Get a fresh copy, or pass encoding=."
        ) from error
    nodes, edges = network.nodes, network.edges
    unlisted = {end: {} for edge in edges for end in edge[:2] if end not in nodes}  # type: ignore[var-annotated]
    has_no_match = all(end in unlisted for edge in edges for end in edge[:2])
    if nodes and edges and has_no_match:
        raise ValueError(
            f"The edges join ids such as {list(unlisted)[:3]}, but the nodes have ids "
            f"such as {list(nodes)[:3]}. Give each node the id that the edges use."
        )
    if nodes and unlisted:
        options.report._warn(
            f"{len(unlisted):,} node(s) in the edges are missing from the list of "
            f"nodes, such as {list(unlisted)[:3]}. They were added."
        )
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
    graph_data = data_from_records(nodes, edges, options, from_text=kind == "json")
    sides, node_data = graph_data.nodes.sides, graph_data.node_data
    if key is not None:
        options.report.columns["node_id"] = key
        node_data = {**node_data, "id": graph_data.nodes.names}
    tagged = r"""\([01], (-?\d+|'[^'\\]*'|"[^"\\]*")\)"""  # as export_graph writes them
    if sides is not None and all(re.fullmatch(tagged, str(name)) for name in names):
        names = [ast.literal_eval(str(name))[1] for name in names]
    typed = as_names(names)
    if all(isinstance(name, str) for name in names):
        typed = as_typed(typed)
    checked = Nodes.checked(typed, len(names), sides)
    return replace(graph_data, nodes=checked, node_data=node_data)


def _drop_cytoscape_columns(network: Network) -> None:
    keys = CYTOSCAPE_COLUMNS | {key.replace(" ", "_") for key in CYTOSCAPE_COLUMNS}
    for data in (*network.nodes.values(), *(edge.data for edge in network.edges)):
        for key in keys:
            data.pop(key, None)
    for edge in network.edges:
        edge.data.pop("name", None)
    network.name_keys += ("name",)


def _name_key(network: Network, options: Options) -> Hashable:
    """Return the attribute that names the nodes where ids only count them, or None."""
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


def _parse_xml(file: File) -> tuple[Element, Element]:
    """Return the root and its graph. XML declares its encoding, unless overruled."""
    root = ElementTree.fromstring(file.text() if file.encoding else file.content)
    graphs = root.findall("{*}graph")
    if len(graphs) != 1:
        raise ValueError(f"The file holds {len(graphs)} graphs. Keep exactly one.")
    return root, graphs[0]


def _typed(name: str, kind: str, text: str | None) -> dict:
    """Return `{name: value}`, or nothing where a number or truth value is empty."""
    convert = _CONVERTERS.get(kind.lower().removeprefix("list"))
    if text is None or (convert and not text.strip()):
        return {}
    if convert is None:
        return {name: text}
    try:
        if kind.lower().startswith("list"):
            return {name: [convert(item) for item in re.findall(r"[^][\s,;|]+", text)]}
        return {name: convert(text)}
    except (KeyError, ValueError):
        raise ValueError(f"The value {text!r} of {name!r} is no {kind}.") from None


def _parse_graphml(file: File, report: Report) -> Network:
    """Read the nodes and edges at every depth."""
    root, top = _parse_xml(file)
    if top.find(".//{*}hyperedge") is not None:
        raise ValueError("The graph has hyperedges. Replace each by a node with edges.")
    keys = {}
    defaults: dict[str, dict] = {"node": {}, "edge": {}}
    for key in root.findall("{*}key"):
        name = key.get("attr.name", key.attrib["id"])
        keys[key.attrib["id"]] = name, key.get("attr.type", "string")
        for domain, values in defaults.items():
            if key.get("for", "all") in (domain, "all"):
                values |= _typed(*keys[key.attrib["id"]], key.findtext("{*}default"))

    def data_of(element: Element, domain: str) -> dict:
        values = dict(defaults[domain])
        for data in element.findall("{*}data"):
            if not len(data):
                values |= _typed(*keys[data.attrib["key"]], data.text or "")
            elif label := data.findtext(".//{*}NodeLabel"):  # the rest is yEd's drawing
                values["label"] = label.strip()
        return values

    network = Network()
    for node in top.iterfind(".//{*}node"):
        network.add_node(node.attrib["id"], data_of(node, "node"))
    for graph in (top, *top.iterfind(".//{*}graph")):
        default = graph.get("edgedefault", top.get("edgedefault"))
        for edge in graph.findall("{*}edge"):
            is_directed = edge.get("directed", default) in ("directed", "true", "1")
            ends = edge.attrib["source"], edge.attrib["target"]
            network.edges.append(Edge(*ends, data_of(edge, "edge"), not is_directed))
    return network


def _parse_gexf(file: File, report: Report) -> Network:
    """Read the nodes and edges at every depth, and when each edge starts."""
    graph = _parse_xml(file)[1]
    columns = {("edge", "weight"): ("weight", "double")}
    defaults: dict[str, dict] = {"node": {}, "edge": {}}
    for group in graph.findall("{*}attributes"):
        domain = group.get("class", "node")
        for column in group.findall("{*}attribute"):
            key = column.attrib["id"]
            declared = column.get("title", key), column.get("type", "string")
            columns[domain, key] = declared
            values = defaults.setdefault(domain, {})
            values |= _typed(*declared, column.findtext("{*}default"))
    changing = set()

    def data_of(element: Element, domain: str) -> dict:
        values = {k: v for k, v in element.items() if k in ("label", "kind")}
        values |= _typed("weight", "double", element.get("weight"))
        own: dict = {}
        for value in element.findall("{*}attvalues/{*}attvalue"):
            column = columns[domain, value.get("for") or value.attrib["id"]]
            if column[0] in own:
                changing.add(column[0])
            else:
                own |= _typed(*column, value.get("value"))
        return defaults[domain] | values | own

    network = Network()
    for node in graph.iterfind(".//{*}node"):
        network.add_node(node.attrib["id"], data_of(node, "node"))
    edges, starts = [], []
    for edge in graph.iterfind(".//{*}edge"):
        is_directed = edge.get("type", graph.get("defaultedgetype")) == "directed"
        ends = edge.attrib["source"], edge.attrib["target"]
        edges.append(Edge(*ends, data_of(edge, "edge"), not is_directed))
        starts.append(_starts(edge))
    if changing:
        report._warn(
            f"Of {sorted(changing)}, which change over time, the first value was read."
        )
    network.edges = _timed_edges(edges, starts, graph.get("start"))
    return network


def _starts(edge: Element) -> list[str | None]:
    """Return when each of an edge's spells starts, with None for an open start."""
    if stamps := edge.get("timestamps"):
        return [stamp.strip() for stamp in stamps.strip("<[ ]>").split(",")]
    if intervals := edge.get("intervals"):
        return re.findall(r"[\[(]\s*([^,\s]+)\s*,", intervals)
    spells = edge.findall("{*}spells/{*}spell") + edge.findall("{*}slices/{*}slice")
    return [
        spell.get("timestamp") or spell.get("start") or spell.get("startopen")
        for spell in spells or [edge]
    ]


def _parse_pajek(file: File, report: Report) -> Network:
    """Read the network, with partitions as labels and vectors as attributes."""
    lines = (re.sub(r"^\s*%.*", "", line) for line in file.text().split("\n"))
    network, starts = Network(name_keys=("label",)), []
    section, title, n_first, row = "", [], 0, 0
    for line, cells, _ in split_rows(lines, WHITESPACE, {}):
        row += 1
        try:
            keyword = cells[0].lower()
            if keyword == "*vertices" and section in _OBJECTS:
                row = 0
                if int(cells[1]) != len(network.nodes):
                    section = "*cluster"  # it describes other vertices, so is skipped
            elif keyword.startswith("*"):
                if keyword in ("*network", "*vertices") and network.nodes:
                    raise ValueError("a second network starts. Keep exactly one")
                section, title, row = keyword, cells[1:], 0
                if section == "*vertices":
                    n_first = int(cells[2]) if cells[2:] else 0
                    check_memory(500 * int(cells[1]), "The vertices", "Check the count")
                    for n in range(1, int(cells[1]) + 1):  # two modes are two node sets
                        network.add_node(n, {SIDE_KEY: n > n_first} if n_first else {})
            elif section == "*vertices":
                label = html.unescape(cells[1]) if cells[1:] else cells[0]
                network.nodes[int(cells[0])]["label"] = label
            elif section in _VALUE_TYPES:
                key = " ".join(title) or section[1:]
                network.nodes[row][key] = _VALUE_TYPES[section](cells[0])
                if section == "*partition" and row == 1:
                    network.label_keys += (key,)
            elif section not in _OBJECTS:
                data = {"type": title[-1]} if ":" in "".join(title[:1]) else {}
                if cells[0].endswith(":"):  # the line names its own relation
                    data = {"type": cells.pop(0)[:-1]}
                marks = "".join(re.findall(r"\[([\d\s,*-]+)\]", " ".join(cells)))
                for source, target, weight in _links(section, cells, row, n_first):
                    if source not in network.nodes or target not in network.nodes:
                        raise ValueError("there is no such vertex")
                    is_edge = section.startswith("*edges")
                    edge = Edge(source, target, {"weight": weight} | data, is_edge)
                    network.edges.append(edge)
                    starts.append(re.findall(r"(?:^|,)\s*(\d+)", marks))
        except (ValueError, LookupError) as error:
            raise ValueError(f"Line {line} is not valid Pajek: {error}.") from error
    network.edges = _timed_edges(network.edges, starts, None)
    return network


def _links(section: str, cells: list[str], row: int, n_first: int) -> list[tuple]:
    """Return the source, target and weight of each link in a line."""
    if section == "*matrix":
        weights = enumerate(map(float, cells), n_first + 1)
        return [(row, target, weight) for target, weight in weights if weight]
    if section in ("*arcslist", "*edgeslist"):
        return [(int(cells[0]), int(target), 1.0) for target in cells[1:]]
    if section not in ("*arcs", "*edges"):
        raise ValueError("only vertices, arcs, edges and matrices are read")
    has_weight = cells[2:] and re.match(r"[-+.\d]", cells[2])
    return [(int(cells[0]), int(cells[1]), float(cells[2]) if has_weight else 1.0)]


def _parse_gml(file: File, report: Report) -> Network:
    networkx = import_optional("networkx", "Reading GML")
    # Well-known files repeat an edge without saying that they may.
    text = re.sub(r"(?m)^\s*multigraph\s+\d", "", file.text())
    text = re.sub(r"(?m)^(\s*graph\s*\[)", r"\1 multigraph 1 ", text, count=1)

    def respell(match: re.Match) -> str:
        if match["digits"]:
            return match["digits"] + ".0"
        return match[0] if match[0].startswith('"') else match[0].upper()

    # networkx reads igraph's 1e-05 as 1, and knows NaN and Inf only in capitals.
    spellings = r'"[^"]*"|(?<=\s)(?P<digits>[-+]?\d+)(?=[eE][-+]?\d)|\b(NaN|Inf)\b'
    try:
        graph = networkx.parse_gml(re.sub(spellings, respell, text), label="id")
    except networkx.NetworkXError as error:
        raise SyntaxError(error) from error
    edges = [Edge(*edge, not graph.is_directed()) for edge in graph.edges.data()]  # type: ignore[call-arg]
    return Network(dict(graph.nodes(data=True)), edges, ("label",))


def _parse_json(file: File, report: Report) -> Network:
    """Read the forms of networkx, D3 and Cytoscape."""
    data = json.loads(file.text(), object_pairs_hook=_without_nulls)
    nodes, links = _json_records(data if isinstance(data, dict) else {})
    network = Network(name_keys=() if any("id" in n for n in nodes) else ("name",))
    for row, node in enumerate(nodes):
        network.add_node(_hashable(node.pop("id", row)), node)
    ids = list(network.nodes)
    ends = [link.pop(end) for link in links for end in ("source", "target")]
    # After a layout, D3 holds the nodes themselves in its links.
    ends = [e.get("id", e.get("index")) if isinstance(e, dict) else e for e in ends]
    ends = list(map(_hashable, ends))
    known = {str(node): node for node in ids} | {node: node for node in ids}
    if network.name_keys:
        known |= {node.get("name"): row for row, node in enumerate(nodes)} | known
    found = [known.get(end, known.get(str(end))) for end in ends]
    if None in found and all(type(end) is int and 0 <= end < len(ids) for end in ends):
        found = [ids[end] for end in ends]  # D3 links by position
    ends = [end if x is None else x for end, x in zip(ends, found, strict=True)]
    # Without a word on direction, links count as an edge list's rows do.
    is_undirected = not data.get("directed", True)
    for source, target, link in zip(ends[::2], ends[1::2], links, strict=True):
        if data.get("multigraph"):
            link.pop("key", None)
        network.edges.append(Edge(source, target, link, is_undirected))
    return network


def _without_nulls(items: list[tuple]) -> dict:
    return {key: value for key, value in items if value is not None or key == "weight"}


def _json_records(data: dict) -> tuple[list[dict], list[dict]]:
    if isinstance(elements := data.get("elements"), dict):  # Cytoscape
        nodes = [node["data"] for node in elements["nodes"]]
        return nodes, [edge["data"] for edge in elements.get("edges", [])]
    if "nodes" in data and "adjacency" in data:
        rows = {_hashable(node["id"]): row for row, node in enumerate(data["nodes"])}
        links = []
        for source, neighbors in zip(rows, data["adjacency"], strict=True):
            for link in neighbors:
                target = _hashable(link.pop("id"))
                if data.get("directed", True) or rows[source] <= rows[target]:
                    links.append(link | {"source": source, "target": target})
        return data["nodes"], links
    if "nodes" not in data or not data.keys() & {"links", "edges"}:
        raise ValueError(
            'This JSON file has no "nodes" with "links" or "edges". Load it by other '
            "means, then use Graph.from_edgelist or Graph.from_networkx."
        )
    return data["nodes"], data["links" if "links" in data else "edges"]


def _hashable(value: object) -> Hashable:
    """Bring back the tuples that JSON writes as lists."""
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


PARSERS = {
    "graphml": _parse_graphml,
    "gexf": _parse_gexf,
    "gml": _parse_gml,
    "json": _parse_json,
    "pajek": _parse_pajek,
}
