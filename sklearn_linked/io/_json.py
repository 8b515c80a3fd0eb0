"""The JSON forms of networkx, D3, vis.js and Cytoscape."""

import json
import re
from collections.abc import Hashable

from .._tables.networkx import Edge
from .._tables.options import Report
from .._tables.roles import id_column, named_pairs
from ._files import File
from ._network import Network


def parse_json(file: File, report: Report) -> Network:
    """Read the forms of networkx, D3, vis.js and Cytoscape."""
    text = file.text()
    if re.match(r"\s*[\[{].*[\]}] *\n\s*[\[{]", text):
        raise ValueError(
            "This is JSON Lines, with a record in each line. Load it with "
            "pandas.read_json(path, lines=True), then use Graph.from_edgelist."
        )
    data = json.loads(text, object_pairs_hook=_without_nulls)
    nodes, links = _json_records(data if isinstance(data, dict) else {})
    nodes, links = list(map(_flattened, nodes)), list(map(_flattened, links))
    usual = "source", "target"
    keys = list(links[0].keys() if links else usual)
    pairs = [usual] if set(keys) >= set(usual) else named_pairs(keys)
    if not pairs:
        raise ValueError(f'A link needs "source" and "target". Rename two of {keys}.')
    ends = [link.pop(end) for link in links for end in pairs[0]]
    # After a layout, D3 holds the nodes themselves in its links.
    ends = [e.get("id", e.get("index")) if isinstance(e, dict) else e for e in ends]
    ends = list(map(_hashable, ends))
    id_key = _id_key(nodes, ends)
    network = Network(name_keys=("name",) if id_key is None else ())
    if id_key not in (None, "id"):
        network.label_keys = (str(id_key),)
    for row, node in enumerate(nodes):
        network.add_node(_hashable(node.get(id_key, row)), node)
        node.pop("id", None)
    ids = list(network.nodes)
    known = {str(node): node for node in ids} | {node: node for node in ids}
    found = [known.get(end, known.get(str(end))) for end in ends]
    if None in found and _are_positions(ends, len(ids)):
        found = [ids[end] for end in ends]  # D3 links by position
    ends = [end if x is None else x for end, x in zip(ends, found, strict=True)]
    # If the file does not state a direction, links merge as an edge list's rows do.
    is_undirected = not data.get("directed", True)
    if isinstance(options := data.get("options"), dict):  # graphology
        is_undirected |= options.get("type") == "undirected"
    for source, target, link in zip(ends[::2], ends[1::2], links, strict=True):
        if data.get("multigraph"):
            link.pop("key", None)
        network.edges.append(Edge(source, target, link, is_undirected))
    return network


def _flattened(record: dict) -> dict:
    """Lift the values that many tools keep one level down."""
    for key in "data", "attributes", "properties":
        if isinstance(record.get(key), dict):
            record = record.pop(key) | record
    return record


def _are_positions(ends: list[Hashable], n_nodes: int) -> bool:
    return all(type(end) is int and 0 <= end < n_nodes for end in ends)


def _id_key(nodes: list[dict], ends: list[Hashable]) -> str | None:
    """Return the key by which links name their ends, or None if they count nodes."""
    keys = list(dict.fromkeys(key for node in nodes for key in node))
    are_positions = _are_positions(ends, len(nodes))
    if are_positions and "name" in keys and "id" not in keys:
        return None
    usual = [key for key in ("id", id_column(keys), "key", "name") if key in keys]
    for key in usual if are_positions else usual + keys:
        values = {str(node[key]) for node in nodes if key in node}
        if len(values) == len(nodes) and values.issuperset(map(str, ends)):
            return str(key)
    return str(usual[0]) if "id" in keys or (usual and not are_positions) else None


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
