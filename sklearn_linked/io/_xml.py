"""GraphML and GEXF, of which networkx's readers lose parts."""

import re
from collections.abc import Callable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from .._tables.networkx import Edge
from .._tables.options import Report
from ._files import File
from ._network import OPEN_STARTS, Network, timed_edges

_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_DIRECTIONS = "directed", "undirected", "mutual"


def _as_float(text: str) -> float:
    return float.fromhex(text) if "0x" in text else float(text)  # as graph-tool has it


_CONVERTERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("int", "integer", "long", "short", "byte", "biginteger"), int),
    **dict.fromkeys(("float", "double", "bigdecimal"), _as_float),
    "boolean": lambda text: _TRUTH[text.strip().lower()],
}


def _parse_xml(file: File) -> tuple[Element, Element]:
    """Return the root and its graph. XML declares its encoding, unless overruled."""
    root = ElementTree.fromstring(file.text() if file.encoding else file.content)
    graphs = root.findall("{*}graph")
    if len(graphs) != 1:
        raise ValueError(f"The file holds {len(graphs)} graphs. Keep exactly one.")
    return root, graphs[0]


def _typed(name: str, kind: str, text: str | None) -> dict:
    """Return `{name: value}`, or nothing where a number or truth value is empty."""
    item_kind, is_list = re.subn("^(list|vector_)", "", kind.lower())
    convert = _CONVERTERS.get(item_kind)
    if text is None or (convert and not text.strip()):
        return {}
    if convert is None:
        return {name: text}
    try:
        if is_list:
            return {name: [convert(item) for item in re.findall(r"[^][\s,;|]+", text)]}
        return {name: convert(text)}
    except (KeyError, ValueError):
        raise ValueError(f"The value {text!r} of {name!r} is no {kind}.") from None


def parse_graphml(file: File, report: Report) -> Network:
    """Read the nodes and edges at every depth."""
    root, top = _parse_xml(file)
    if top.find(".//{*}hyperedge") is not None:
        raise ValueError("The graph has hyperedges. Replace each by a node with edges.")
    keys: dict[object, tuple[str, str]] = {}
    defaults: dict[str, dict] = {"node": {}, "edge": {}}
    for key in root.findall("{*}key"):
        name = key.get("attr.name", key.attrib["id"])
        kind = "list" * ("attr.list" in key.attrib) + key.get("attr.type", "string")
        # Neo4j gives a node's key and an edge's the same id.
        keys.setdefault(key.attrib["id"], (name, kind))
        for domain, values in defaults.items():
            if key.get("for", "all") in (domain, "all"):
                keys[domain, key.attrib["id"]] = name, kind
                values |= _typed(name, kind, key.findtext("{*}default"))

    def data_of(element: Element, domain: str) -> dict:
        values = dict(defaults[domain])
        for data in element.findall("{*}data"):
            key = data.attrib["key"]
            if not len(data):
                declared = keys.get((domain, key)) or keys.get(key, (key, "string"))
                values |= _typed(*declared, data.text or "")
            elif label := data.findtext(f".//{{*}}{domain.title()}Label"):
                values["label"] = label.strip()  # the rest is yEd's drawing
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


def parse_gexf(file: File, report: Report) -> Network:
    """Read the nodes and edges at every depth, and when each edge starts."""
    graph = _parse_xml(file)[1]
    columns = {("edge", "weight"): ("weight", "double")}
    defaults: dict[str, dict] = {"node": {}, "edge": {}}
    for group in graph.findall("{*}attributes"):
        domain = group.get("class", "node")
        for column in group.findall("{*}attribute"):
            key = column.attrib["id"]
            title = key if key == "weight" else column.get("title", key)
            declared = title, column.get("type", "string")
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
            if column[0] not in own:
                own |= _typed(*column, value.get("value"))
            elif (domain, column[0]) != ("edge", "weight"):
                changing.add(column[0])
        return defaults[domain] | values | own

    network, node_starts = Network(), {}
    for node in graph.iterfind(".//{*}node"):
        network.add_node(node.attrib["id"], data_of(node, "node"))
        node_starts[node.attrib["id"]] = _starts(node)
    edges, starts = [], []
    for edge in graph.iterfind(".//{*}edge"):
        data, direction = data_of(edge, "edge"), edge.get("type")
        if direction not in _DIRECTIONS:  # networkx puts a user's "type" here
            data |= {"type": direction} if direction else {}
            direction = graph.get("defaultedgetype")
        ends = edge.attrib["source"], edge.attrib["target"]
        periods = [
            (_typed("weight", "double", value.get("value")), _starts(value))
            for value in edge.findall("{*}attvalues/{*}attvalue")
            if columns["edge", value.get("for") or value.attrib["id"]][0] == "weight"
        ]
        spells = _starts(edge) or [None]
        if not any(any(times) for _, times in periods):
            periods = [({}, spells)]
        for weight, times in periods:
            edges.append(Edge(*ends, data | weight, direction != "directed"))
            starts.append([spells[0] if t in OPEN_STARTS else t for t in times])
    if changing:
        report._warn(
            f"Of {sorted(changing)}, which change over time, the first value was read."
        )
    network.edges = timed_edges(edges, starts, node_starts, graph.get("start"))
    return network


def _starts(element: Element) -> list[str | None]:
    """Return when each of an element's spells starts, with None for an open start."""
    if stamps := element.get("timestamps"):
        return [stamp.strip() for stamp in stamps.strip("<[ ]>").split(",")]
    if intervals := element.get("intervals"):
        return re.findall(r"[\[(]\s*([^,\s]+)\s*,", intervals)
    spells = element.findall("{*}spells/{*}spell")
    spells += element.findall("{*}slices/{*}slice")
    return [
        spell.get("timestamp") or spell.get("start") or spell.get("startopen")
        for spell in spells or [element]
    ]
