"""A matrix that was saved as a table, as pandas, R and spreadsheets save it."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._graph.nodes import as_names
from .._tables.edgelist import data_from_edgelist
from .._tables.ids import factorize, read_ids
from .._tables.options import Options, Report
from .._tables.parsing import is_number, parse_numbers
from .._tables.roles import (
    TIMES,
    WEIGHTS,
    is_header_word,
    is_node_table,
    is_row_number,
    named_like,
    named_pairs,
)
from .._tables.table import Table, TableLike, words
from .._tables.values import holds, is_empty, read_numbers
from ._layout import TOTAL

_FEW_COLUMNS = 4  # as many as an edge list usually has
_SAMPLE_ROWS = 200


def is_matrix(table: Table, report: Report) -> bool:
    """Tell a matrix from an edge list, and warn where that is a guess."""
    corner, *names = table.columns
    first, *columns = table.columns.values()
    if len(names) < 2 or (named_pairs([corner, *names]) and not _labels_agree(table)):
        return False
    if not all(holds(column, is_number) or is_empty(column) for column in columns):
        return False
    if not _has_row_names(table):
        values = np.column_stack([read_numbers(table, name) for name in table.columns])
        values = values[-len(table.columns) :]
        is_like = np.isin(values, (0, 1)).all() or not values.diagonal().any()
        is_named = any(map(is_header_word, map(str, table.columns)))
        return bool(is_like or len(names) > 2 * _FEW_COLUMNS) and not is_named
    if not table.has_header:
        return False
    heads = [np.asarray(column[:_SAMPLE_ROWS], dtype=object) for column in columns[:50]]
    values = np.column_stack([parse_numbers(head).values for head in heads])
    is_blank = (values == 0) | np.isnan(values)
    # pandas gives the columns 0, 1, ... to a list of pairs too.
    numbers = list(map(str, range(min(len(names), _FEW_COLUMNS))))
    may_be_pairs = list(map(str, names)) == numbers
    if _labels_agree(table):
        return bool(not may_be_pairs or is_blank.diagonal().all())
    if is_node_table([corner, *names]) or len(factorize(first).distinct) < len(table):
        return False
    # Columns such as 1, 2, 3 are ids, and so are u1, u2, u3 above a sparse table.
    stems = {words(str(name))[:-1] for name in names}
    is_series = len(stems) == 1 and all(str(name)[-1:].isdigit() for name in names)
    if is_series and stems == {()} and not may_be_pairs:
        return True
    is_series &= len(names) > 2 and words(corner)[:-1] not in stems - {()}
    if (
        is_series
        and not may_be_pairs
        and (is_blank.mean() > 1 / 4 or not holds(first, is_number))
    ):
        return True
    has_roles = named_like(names, WEIGHTS + TIMES) is not None
    is_named = all(is_header_word(str(name)) for name in names[:2])
    if is_row_number(corner) and not holds(first, is_number):
        return not (is_named and has_roles)
    # An edge list's second column holds ids, of which few are 0.
    is_narrow = len(names) <= (_FEW_COLUMNS if is_row_number(corner) else 2)
    if is_named or is_narrow or min(is_blank.mean(), is_blank[:, 0].mean()) < 1 / 4:
        return False
    report._warn(
        f"The table was read as a matrix, with a row for each {corner!r}. Pass "
        'format="matrix" or format="edgelist".'
    )
    return True


def _has_row_names(table: Table) -> bool:
    """Tell that the table is no square of numbers, with or without column numbers."""
    corner, first = next(iter(table.columns.items()))
    if not holds(first, is_number) or is_row_number(corner):
        return True
    width = len(table.columns)
    if len(table) == width + 1 and not table.has_header:
        top = [str(column[0]) for column in table.columns.values()]
        return top != list(map(str, range(width)))
    return len(table) != width


def _labels_agree(table: Table) -> bool:
    corner, *names = table.columns
    if len(table) != len(names):
        return False
    return {str(row).strip() for row in table.columns[corner]} == set(map(str, names))


def read_matrix(table: Table, nodes: "TableLike | None", options: Options) -> GraphData:
    """Read the filled cells as links, between two sets if rows and columns differ."""
    names = list(table.columns)
    if len(names) > 3 and TOTAL.fullmatch(str(names[-1])):
        *parts, totals = (read_numbers(table, name) for name in names[1:])
        if np.allclose(np.nansum(parts, axis=0), totals):
            options.report._warn(f"Skipped the column {names.pop()!r} of totals.")
            table = table.with_columns({name: table.columns[name] for name in names})
    has_row_names = _has_row_names(table)
    if has_row_names and table.has_header:
        is_square = _labels_agree(table)
        codes, distinct = read_ids(table, names.pop(0))
        row_names = distinct[codes]
    else:
        is_square = not has_row_names
        row_names = as_names(names if is_square else range(len(table)))
    blocks = []
    for name in names:
        column = read_numbers(table, name)[-len(row_names) :]
        blocks.append(sp.csr_array([np.where(np.isnan(column), 0.0, column)]))
    entries = sp.vstack(blocks).T.tocsr().tocoo()
    rows, columns = entries.coords
    if options.bipartite is None:
        options = replace(options, bipartite=not is_square)
        labels = [{str(name).lower() for name in axis} for axis in (row_names, names)]
        shared = [label for label in labels[0] & labels[1] if not is_number(label)]
        if not is_square and 2 * len(shared) > len(names):
            options.report._warn(
                "Rows and columns were read as two node sets, as their names are alike "
                "but not the same. Correct them, or pass bipartite=False or =True."
            )
    column_names = as_names(names)

    def as_table(cells: dict) -> Table:
        place = table.place if len(cells) == 1 else lambda k: table.place(int(rows[k]))
        return Table(cells, place, table.from_text)

    if nodes is None and options.bipartite:
        nodes = as_table({"id": row_names}), as_table({"id": column_names})
    elif nodes is None:
        known = set(map(str, row_names))
        others = [name for name in names if str(name) not in known]
        nodes = as_table({"id": as_names([*row_names, *others])})
    cells = {"row": row_names[rows], "column": column_names[columns]}
    links = as_table(cells | {"weight": entries.data})
    return data_from_edgelist(
        links, nodes, replace(options, source="row", target="column")
    )
