"""A matrix typed into a table: recognizing one, and reading its cells as links."""

import re
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.nodes import as_names
from .._tables import roles
from .._tables.edgelist import data_from_edgelist
from .._tables.ids import factorize, read_ids
from .._tables.options import Options, Report
from .._tables.parsing import is_number, parse_numbers, plain_texts
from .._tables.table import SAMPLE_ROWS, Table, TableLike
from .._tables.values import holds, is_empty, read_numbers
from .._utils.sparse import is_symmetric
from ._table_files import TOTAL

MAX_EDGE_COLUMNS = 4  # as many as an edge list without names usually has


def is_matrix(table: Table, report: Report) -> bool:
    """Tell a matrix from an edge list, and warn where that is a guess."""
    corner, *names = table.columns
    first, *columns = table.columns.values()
    if len(names) < 2 or not all(holds(x, is_number) or is_empty(x) for x in columns):
        return False
    texts = list(map(str, names))
    is_named = roles.named_like(names, roles.WEIGHTS + roles.TIMES) is not None
    is_named |= all(roles.is_header_word(x) and x[-1].isalpha() for x in texts[:2])
    if not _has_row_names(table):
        values = np.column_stack([read_numbers(table, name) for name in table.columns])
        values = values[-len(table.columns) :]
        is_like = np.isin(values, (0, 1)).all() or not values.diagonal().any()
        return bool(is_like or len(names) > 2 * MAX_EDGE_COLUMNS) and not is_named
    heads = [np.asarray(column[:SAMPLE_ROWS]) for column in columns[:SAMPLE_ROWS]]
    is_blank = ~(abs(np.array([parse_numbers(head).values for head in heads])) > 0)
    # pandas gives the columns 0, 1, ... to a list of pairs too.
    is_counted = texts == list(map(str, range(len(names))))[:MAX_EDGE_COLUMNS]
    if is_counted and roles.is_row_number(corner):
        return bool(_matching_rows(table) and is_blank.diagonal().all())
    if not table.has_header or _matching_rows(table):
        return table.has_header
    has_repeats = len(factorize(first).distinct) < len(table)
    header = [corner, *names]
    if has_repeats or roles.named_pairs(header) or roles.is_node_table(header):
        return False
    has_texts = not holds(first, is_number)
    if all(map(is_number, names)) or (has_texts and roles.is_row_number(corner)):
        return not is_named or not roles.is_header_word(texts[0])
    # An edge list's second column holds ids, of which few are 0.
    if is_named or len(names) < 3 or not (has_texts or is_blank[0].mean() > 1 / 4):
        return False
    report._warn(
        f"The table was read as a matrix, with a row for each {corner!r}. Pass "
        'format="matrix" or format="edgelist".'
    )
    return True


def _has_row_names(table: Table, bipartite: bool | None = None) -> bool:
    """Tell whether the first column names the rows, unlike in a bare square."""
    corner, *names = table.columns
    first = table.columns[corner]
    if not holds(first, is_number) or roles.is_row_number(corner):
        return True
    if len(table) == len(table.columns) + 1 and not table.has_header:
        return any(str(x[0]) != str(key) for key, x in table.columns.items())
    if len(table) != len(table.columns) or corner in table.index:
        return True
    # With its ascending ids, a pivot may be square by chance.
    is_heading = bipartite or roles.names_ids(corner) or all(map(is_number, names))
    if is_number(corner) or not is_heading:
        return False
    values = np.column_stack([read_numbers(table, name) for name in table.columns])
    return bool(values.diagonal().any() and (np.diff(values[:, 0]) > 0).all())


def _matching_rows(table: Table) -> list:
    """Return the name of each column's own row, if rows and columns pair off."""
    corner, *names = table.columns
    rows = plain_texts(table.columns[corner] if len(table) == len(names) else ())
    texts = plain_texts(names)
    if set(rows) == set(texts):
        return names
    # R writes Ann.Lee, X3M and NA. above the columns. X1, X2 may just count them.
    led = (re.sub(r"^(?=[\W\d_])(?!\.\D)", "X", row) for row in rows)
    by_spelling = dict(zip(map(_dotted, led), rows, strict=True))
    stems = [text.rstrip(".") for text in texts]
    is_counted = list(rows) == [str(row + 1) for row in range(len(rows))]
    if is_counted or sorted(by_spelling) != sorted(stems):
        return []
    return [by_spelling[stem] for stem in stems]


def _dotted(name: object) -> str:
    return re.sub(r"\W", ".", str(name)).rstrip(".")


def from_matrix(table: Table, nodes: "TableLike | None", options: Options) -> GraphData:
    """Read the filled cells as links, between two sets if rows and columns differ."""
    names = list(table.columns)
    corner = names[0]
    is_square = not _has_row_names(table, options.bipartite)
    if table.has_header and not is_square:
        is_square = bool(_matching_rows(table))
        codes, distinct = read_ids(table, names.pop(0))
        row_names = distinct[codes]
    else:
        row_names = as_names(names if is_square else range(len(table)))
    if not is_square and TOTAL.fullmatch(str(names[-1])):
        raise ValueError(f"The column {names[-1]!r} looks like totals. Delete it.")
    columns = (read_numbers(table, name)[-len(row_names) :, None] for name in names)
    entries = sp.hstack([sp.coo_array(np.where(np.isnan(x), 0.0, x)) for x in columns])
    if is_square and corner not in names and not options.bipartite:
        names = _matching_rows(table)
    # Only the top left cell, such as "user", tells users by items from one node set.
    is_crosstab = is_square and corner not in names and not roles.names_any_node(corner)
    is_open = options.bipartite is None and not options.directed
    if is_crosstab and is_open and all(map(is_number, names)):
        rows, cols = (np.argsort(plain_texts(axis)) for axis in (row_names, names))
        if not is_symmetric(entries.tocsr()[rows][:, cols]):
            raise ValueError(
                f"The rows ({corner!r}) and the columns have the same numbers. Pass "
                "bipartite=True if they are two kinds of node, or else bipartite=False."
            )
    if options.bipartite is None:
        options = replace(options, bipartite=not is_square)
        labels = [{_dotted(x).lower() for x in axis} for axis in (row_names, names)]
        shared = [label for label in labels[0] & labels[1] if not is_number(label)]
        if not is_square and 2 * len(shared) > len(names):
            options.report._warn(
                "Rows and columns were read as two node sets, as their names are alike "
                "but not the same. Correct them, or pass bipartite=False or =True."
            )
    sets = [row_names, as_names(names)]
    rows, cols, weights = entries.row, entries.col, entries.data
    if nodes is not None and len(row_names):  # keep empty rows that it does not list
        blanks = np.arange(max(entries.shape))
        rows = np.append(rows, blanks % len(row_names))
        cols = np.append(cols, blanks % len(names))
        weights = np.pad(weights, (0, len(blanks)))
    cells: dict = {"row": sets[0][rows], "column": sets[1][cols], "weight": weights}
    links = table.with_columns(cells)
    links = replace(links, place=lambda entry: table.place(int(rows[entry])))
    if nodes is None and options.bipartite:
        nodes = tuple(table.with_columns({"id": ids}) for ids in sets)
    elif nodes is None:
        known = set(map(str, row_names))
        others = [name for name in names if str(name) not in known]
        nodes = table.with_columns({"id": as_names([*row_names, *others])})
    options = replace(options, source="row", target="column")
    return data_from_edgelist(links, nodes, options)
