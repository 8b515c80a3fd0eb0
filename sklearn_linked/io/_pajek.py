"""Pajek's networks and projects, of which networkx's reader loses parts."""

import html
import re

from .._tables.networkx import SIDE_KEY, Edge
from .._tables.options import Report
from .._utils.limits import check_memory
from ._files import File
from ._network import Network, timed_edges
from ._text import WHITESPACE, split_rows

# A project's other objects each have a *Vertices line of their own.
_OBJECTS = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")
_VALUE_TYPES = {"*partition": int, "*vector": float}
# networkx does not escape the quotes in a name, but always puts x and y after it.
_NAME = re.compile(r'^(\d+ ")(.*?)(?="(?: -?\d\S*){2} )')
# Brackets hold times, unless they are in quotes or are the label.
_TIMES = re.compile(r'".*?"(?!\S)|\sl(?:abel)?\s+\[|(?<!\S)\[([\d\s,*-]+)\]')


def parse_pajek(file: File, report: Report) -> Network:
    """Read the network, with partitions as labels and vectors as attributes."""
    lines = [re.sub(r"^\s*[%#].*", "", line) for line in file.text().split("\n")]
    lines = [_NAME.sub(lambda m: m[1] + m[2].replace('"', "&quot;"), x) for x in lines]
    network, starts = Network(name_keys=("label",)), []
    node_starts, relations = {}, {}
    section, title, n_first, row = "", [], 0, 0
    for line, cells, _ in split_rows(lines, WHITESPACE, {}, {}):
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
                if title and title[0].startswith(":"):
                    relations["".join(title[:-1]).lstrip(":")] = title[-1]
                if section == "*vertices":
                    n_first = int(cells[2]) if cells[2:] else 0
                    check_memory(500 * int(cells[1]), "The vertices", "Check the count")
                    for n in range(1, int(cells[1]) + 1):  # two modes are two node sets
                        network.add_node(n, {SIDE_KEY: n > n_first} if n_first else {})
            elif section == "*vertices":
                label = html.unescape(cells[1]) if cells[1:] else cells[0]
                network.nodes[int(cells[0])]["label"] = label
                node_starts[int(cells[0])] = _starts(lines[line - 1])
            elif section in _VALUE_TYPES:
                key = " ".join(title) or section[1:]
                network.nodes[row][key] = _VALUE_TYPES[section](cells[0])
                if section == "*partition" and row == 1:
                    network.label_keys += (key,)
            elif section not in _OBJECTS:
                data = {"type": title[-1]} if ":" in "".join(title[:1]) else {}
                if cells[0].endswith(":"):  # the line names its own relation
                    number = cells.pop(0)[:-1]
                    data = {"type": relations.get(number, number)}
                times = _starts(lines[line - 1])
                for source, target, weight in _links(section, cells, row, n_first):
                    if source not in network.nodes or target not in network.nodes:
                        raise ValueError("there is no such vertex")
                    is_edge = section.startswith("*edges")
                    edge = Edge(source, target, {"weight": weight} | data, is_edge)
                    network.edges.append(edge)
                    starts.append(times)
        except (ValueError, LookupError) as error:
            raise ValueError(f"Line {line} is not valid Pajek: {error}.") from error
    network.edges = timed_edges(network.edges, starts, node_starts)
    return network


def _starts(line: str) -> list[str]:
    return re.findall(r"(?:^|,)\s*(\d+)", "".join(_TIMES.findall(line)))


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
