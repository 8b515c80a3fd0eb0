"""`read_graph`: recognizing a file's format and handing it to its reader."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

from .._database import Database
from .._tables.options import Columns, Options, Report
from .._tables.table import TableLike
from .._utils.sklearn import StrOptions, validate_params
from .._views import Graph
from ._edge_lists import read_edge_list
from ._files import File, damaged, prefix_errors_with_path
from ._lists import read_dict_lines, read_linqs, read_list
from ._markup import PARSERS, read_markup
from ._matrices import read_matlab, read_matrix_market, read_npz
from ._saved import read_saved
from ._write import MANIFEST

_GRAPH_OPTIONS = {field.name for field in fields(Options)} - {"report"}
_ARRAY_OPTIONS = _GRAPH_OPTIONS - {"source", "target", "node_id"}
_MARKUP_OPTIONS = _ARRAY_OPTIONS - {"bipartite"} | {"encoding", "node_id"}
_TABLE_OPTIONS = _GRAPH_OPTIONS | {field.name for field in fields(File)} - {"path"}
_LINQS_OPTIONS = _TABLE_OPTIONS - {"node_id", "attributes", "labels", "bipartite"}
# Each format's reader, and the options that it takes.
_FORMATS: dict[str, tuple[Callable, set[str]]] = {
    **dict.fromkeys(("table", "edgelist", "matrix"), (read_edge_list, _TABLE_OPTIONS)),
    **dict.fromkeys(("adjlist", "sif"), (read_list, _TABLE_OPTIONS)),
    **dict.fromkeys(PARSERS, (read_markup, _MARKUP_OPTIONS)),
    "networkx": (read_dict_lines, _TABLE_OPTIONS),
    "linqs": (read_linqs, _LINQS_OPTIONS),
    "mtx": (read_matrix_market, {"encoding", "bipartite", "symmetrize", "directed"}),
    "mat": (read_matlab, _ARRAY_OPTIONS),
    "npz": (read_npz, _ARRAY_OPTIONS),
    "saved": (read_saved, {"mmap_mode"}),
}
_ALIASES = dict.fromkeys(("csv", "tsv", "excel", "xlsx", "parquet"), "table")
_SIGNATURES = {
    "table": rb"PAR1|ARROW1",
    "mat": rb"MATLAB \d",
    "mtx": rb"(?i)\s*%+MatrixMarket",
    "graphml": rb"(?s)\s*(<.*)?<(\w+:)?graphml",
    "gexf": rb"(?s)\s*(<.*)?<gexf",
    "gml": rb"(?:\s*(?:#|Creator|Version).*[\r\n])*+\s*graph\s*\[",
    "pajek": rb"(?i)(?:\s*[%#].*[\r\n])*+\s*\*(vertices|network|partition|vector)\b",
    "json": rb'\s*(\{\s*"|\[\s*[\[{])',
    "adjlist": rb"#.*\n# GMT ",
    "networkx": rb"(?:\s*#.*\n)*+\s*.+?[ \t,;|]\{('.*)?\}\s*(\n|$)",
}
_SUFFIXES = (".mat", ".graphml", ".gml", ".gexf", ".sif", ".adjlist", ".json")
# Read as delimited text, these would give a graph of nonsense.
_FOREIGN = {
    "XML or HTML": rb"(?i)\s*<(\?xml|!doctype|html|table)",
    "Graphviz": rb"(?s:\s*/\*.*?\*/)?\s*(strict\s+)?(di)?graph\b[^\n]*\{",
    "GDF": rb"(?i)\s*nodedef>",
    "UCINET DL": rb"(?i)\s*dl\s+n[rc]?\s*=",
    "DIMACS": rb"(c\b.*\n)*+p (edge|sp|col|max) \d",
    "LEDA": rb"(\s*#.*\n)*+\s*LEDA\.GRAPH",
    "graph6 or sparse6": rb">>(graph|sparse)6<<",
    "Stata": rb"<stata_dta>",
    "Zstandard or LZ4": rb"\x28\xb5\x2f\xfd|\x04\x22\x4d\x18",
    "HDF5": rb"\x89HDF",
    "Git LFS pointer": rb"version https://git-lfs",
    "pickle": rb"\x80[\x02-\x05]",
    "NumPy .npy": rb"\x93NUMPY",
}
_FOREIGN_SUFFIXES = {".lgl": "LGL", ".metis": "METIS", ".graph": "METIS"}
_FOREIGN_SUFFIXES |= {".dot": "Graphviz", ".gv": "Graphviz", ".tgf": "TGF"}
_FOREIGN_SUFFIXES |= {".nt": "Turtle or N-Triples", ".ttl": "Turtle or N-Triples"}


@validate_params(
    {
        "path": [str, os.PathLike],
        "format": [StrOptions({*_FORMATS, *_ALIASES}), None],
        "sep": [str, None],
        "header": ["boolean", None],
        "node_header": ["boolean", None],
        "encoding": [str, None],
        "decimal": [StrOptions({".", ","}), None],
        "dayfirst": ["boolean", None],
        "sheet": [str, int, None],
        "mmap_mode": [StrOptions({"r"}), None],
    }
)
def read_graph(
    path: str | os.PathLike,
    nodes: TableLike | os.PathLike | None = None,
    *,
    format: str | None = None,
    sep: str | None = None,
    header: bool | None = None,
    node_header: bool | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    sheet: str | int | None = None,
    mmap_mode: str | None = None,
    **options: Columns,
) -> Graph | Database:
    """Read a graph from a file, working out its format and layout.

    :ref:`data` lists the formats. Text may be compressed. Nothing is unpickled. Labels
    and further ids go to :attr:`Graph.node_data <sklearn_linked.Graph.node_data>`, and
    :attr:`Graph.report <sklearn_linked.Graph.report>` shows what was assumed.

    Ids in text become integers if all are plain integers of at most 18 digits.
    Otherwise all stay as typed, apart from spaces and the Unicode form of accents.

    Parameters
    ----------
    path : str or path-like
        The local file with the links, or a folder of Parquet files.
    nodes : str, path-like or DataFrame, default=None
        An edge list's node table. With two node sets, a pair of them.
    format : str, default=None
        "edgelist" or "matrix" for a table in text, Excel or Parquet, or "table" for
        either; "adjlist", "sif", "networkx", "linqs", "graphml", "gexf", "gml",
        "pajek", "json", "mtx", "mat", "npz" or "saved". By default the content tells,
        or else the suffix.
    sep : str, default=None
        The edge list's separator, where " " means any run of spaces and tabs. By
        default a tab, semicolon, bar, comma, "::" or spaces, whichever fits.
    header, node_header : bool, default=None
        Whether the first row of the edge list, and of the node table, names the
        columns. By default it is judged from the rows below.
    encoding : str, default=None
        The text's encoding, such as "cp1252". By default UTF-8, or UTF-16 if the file
        has that byte-order mark.
    decimal : {".", ","}, default=None
        The decimal mark. Needed only where numbers such as ``1,234`` leave it open.
    dayfirst : bool, default=None
        Whether 1/2/2024 is in February. Needed only where the dates leave it open.
    sheet : str or int, default=None
        The workbook's sheet of links. By default "edges" or "links", or else the
        first. A sheet "nodes" is the node table.
    mmap_mode : {"r"}, default=None
        With "r", a saved graph's links and attribute matrix stay on disk, and the
        attributes are sparse even if they were saved dense. Leave the file in place
        while the graph is in use.
    **options
        ``source``, ``target``, ``weight``, ``time``, ``node_id``, ``attributes``,
        ``labels``, ``bipartite``, ``symmetrize``, ``directed`` and ``link_type``, as in
        :meth:`Graph.from_edgelist <sklearn_linked.Graph.from_edgelist>`. In MATLAB
        and ``.npz`` files, which take no ``source``, ``target`` or ``node_id``, they
        name variables, and ``link_type`` may list matrices.

    Returns
    -------
    Graph
        The graph, or the :class:`~sklearn_linked.Database` that :func:`write_graph`
        saved.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn_linked.io import read_graph
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "calls.csv")
    ...     _ = path.write_text("From;To;Weight\\n007;NA;0,5\\n")
    ...     graph = read_graph(path)
    >>> graph.edges.pairs.tolist(), graph.edges.weights.tolist()
    ([['007', 'NA']], [0.5])
    """
    if unknown := sorted(options.keys() - _GRAPH_OPTIONS):
        raise TypeError(f"read_graph() got the unexpected argument {unknown[0]!r}.")
    if "://" in str(path):
        raise ValueError(f"read_graph reads local files. Download {path} first.")
    text_options = sep, header, encoding, decimal, dayfirst, sheet, node_header
    file, report = File(Path(path).expanduser(), *text_options, nodes), Report()
    given = {"mmap_mode": mmap_mode, **vars(file), **options, "path": None}
    given["directed"] = given.get("directed") or None
    with prefix_errors_with_path(file.path):
        kind = _ALIASES.get(format, format) if format else _recognize(file, report)
        report.format, (read, allowed) = kind, _FORMATS[kind]
        others = [name for name in given if given[name] is not None]
        if others := [name for name in others if name not in allowed]:
            advice = " Save the graph with write_graph first." if mmap_mode else ""
            raise ValueError(
                f"{others[0]}= does not apply to this format ({kind}), which takes "
                f"{sorted(allowed)}.{advice}"
            )
        if kind == "saved":
            found = read_saved(file.path, mapped=mmap_mode is not None)
        else:
            found = read(file, Options(**options, report=report))  # type: ignore[arg-type]
    return found if isinstance(found, Database) else Graph._reported(found, report)


def _recognize(file: File, report: Report) -> str:
    """Name a file's format, trusting its content before its extension."""
    if MANIFEST in file.members:
        return "saved"
    if file.members and all(name.endswith(".npy") for name in file.members):
        return "npz"
    if file.path.is_dir() or len(file.members) > 1:
        return "table"
    if re.match(rb"(?s)SQLite format 3|.{8}DUCK.\0", file.start):
        raise ValueError("This is a database. Use read_database, then its graph().")
    if file.content[257:262] == b"ustar":
        raise ValueError("This is a tar archive. Unpack it, and read the links' file.")
    # Without byte-order marks and NULs, UTF-16 signatures look like any other.
    start = file.content[:4096].lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"")
    start = re.sub(rb"\r\n?", b"\n", start)
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return kind
    if file.suffix in _SUFFIXES:
        return file.suffix[1:]
    if file.suffix in (".npz", ".parquet", ".mtx", ".xlsx") or b"PK".startswith(start):
        raise damaged(f"it does not start as a {file.suffix} file must")
    marked = (kind for kind, mark in _FOREIGN.items() if re.match(mark, start))
    if foreign := next(marked, _FOREIGN_SUFFIXES.get(file.suffix)):
        raise ValueError(
            f"This looks like a {foreign} file, which read_graph does not read. Load "
            "it by other means, then use Graph.from_edgelist or Graph.from_networkx. "
            'If it is an edge list after all, pass format="edgelist".'
        )
    if isinstance(file.nodes, str | os.PathLike):
        return "linqs" if File(Path(file.nodes)).suffix == ".content" else "table"
    if file.suffix in (".content", ".cites") and file.nodes is None:
        if (content := file.sibling(".content")).exists():
            return "linqs"
        report._warn(f"There is no {content}, so there are no attributes.")
    return "table"
