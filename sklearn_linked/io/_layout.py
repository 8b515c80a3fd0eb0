"""Which rows of a table's file are titles, its header, its data and its totals."""

import itertools
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._tables.options import Report
from .._tables.parsing import is_gap, is_number, parse_numbers
from .._tables.roles import is_header_word
from .._tables.table import Table
from ._text import WHITESPACE, Row

TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|all):?")
_MAX_TITLE_LINES = 20

HeaderTest = Callable[[Row, list[Row]], bool]


class Layout(NamedTuple):
    """A table's column names, its first rows of data, and the comments above them."""

    sep: str
    names: list
    header: list[str] | None
    first_line: int
    sample: list[Row]
    comments: list[str]


def find_layout(
    rows: list[Row],
    sep: str,
    comments: dict[int, str],
    is_header: HeaderTest,
    report: Report,
) -> Layout:
    """Find the header and the start of the data among a file's first rows."""
    if not rows:
        raise ValueError("The file is empty, apart from comments and blank lines.")
    first, *rest = rows = _without_titles(rows, report)
    above = [text for line, text in comments.items() if line < first.line]
    if not is_header(first, [row for row in rest if row.cells != first.cells] or rest):
        width = max(row.width for row in [first, *_usual_rows(rows)])
        names = _commented_header(above, sep, width) or list(range(width))
        return Layout(sep, names, None, first.line, rows, above)
    cells = first.cells[: max(row.width for row in rows)]
    # R writes no name above the names of the rows.
    if rest and all(
        row.width == len(first.cells) + 1
        and (row.is_quoted or row.cells[0] in first.cells)
        for row in rest
    ):
        cells = ["", *cells]
    names = [cell or f"Unnamed: {i}" for i, cell in enumerate(cells)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"The header has {count} columns {name!r}. Rename them.")
    start = rest[0].line if rest else first.line + 1
    return Layout(sep, names, first.cells, start, rest, above)


def without_totals(table: Table, report: Report) -> Table:
    """Drop a last row such as `Total,,3`, with a warning."""
    if len(table) < 2:
        return table
    columns = table.columns.items()
    cells = {name: str(getattr(x, "iloc", x)[-1]).strip() for name, x in columns}
    texts = [cell for cell in cells.values() if cell and not is_number(cell)]
    if len(texts) != 1 or not TOTAL.fullmatch(texts[0]):
        return table
    is_total = "" in cells.values() and texts[0].lower() != "all"
    for name in filter(lambda name: is_number(cells[name]), cells):
        numbers = parse_numbers(np.asarray(table.columns[name], dtype=object)).values
        is_total |= len(table) > 2 and np.isclose(np.nansum(numbers[:-1]), numbers[-1])
    if not is_total:
        return table
    report._warn(
        f"Skipped {table.place(len(table) - 1)}, {texts[0]!r}, as a row of totals. If "
        "it holds data, move it up."
    )
    return table.with_columns({k: column[:-1] for k, column in table.columns.items()})


def _usual_rows(rows: list[Row]) -> list[Row]:
    counts = Counter(len(row.cells) for row in rows)
    usual = max(counts, key=lambda width: (counts[width], width))
    return [row for row in rows if len(row.cells) == usual]


def _without_titles(rows: list[Row], report: Report) -> list[Row]:
    """Drop the lines of prose above the table, with a warning."""
    usual = _usual_rows(rows)
    width = Counter(row.width for row in usual).most_common(1)[0][0]
    seen = Counter(cell for row in rows for cell in row.cells[:2])
    start = 0
    for index, row in enumerate(rows[:_MAX_TITLE_LINES]):
        filled = [cell for cell in row.cells if cell]
        is_widest = index and all(above.width < row.width for above in rows[:index])
        if len(filled) > 1 and all(
            map(is_header_word, filled[: 1 if is_widest else 2])
        ):
            n_copies = sum(other.cells == row.cells for other in rows)
            is_new = all(seen[cell] == n_copies for cell in row.cells[:2] if cell)
            if is_new and row.width >= width - (not index):
                start = index
                break
        is_prose = re.search(r"[^\W\d_]", filled[0]) and seen[filled[0]] <= 1
        fits = len(row.cells) == len(usual[0].cells) and len(filled) >= min(width, 2)
        if index == start and index + 1 < len(rows) and is_prose and not fits:
            start += 1
        elif is_number(filled[0]) or seen[filled[0]] > 1:
            break  # the data have begun
    if start:
        report._warn(
            f"Skipped {start} title line(s) above the table, starting with line "
            f"{rows[0].line}: {' '.join(rows[0].cells).strip()[:60]!r}."
        )
    return rows[start:]


def _commented_header(comments: list[str], sep: str, width: int) -> list | None:
    """Return the names in a last comment such as SNAP's `# FromNodeId ToNodeId`."""
    last = "".join(comments[-1:]).lstrip("#% \t")
    cells = [x.strip(' "') for x in last.split(None if sep == WHITESPACE else sep)]
    is_header = len(set(cells)) == width and all(map(is_header_word, cells[:2]))
    return cells if is_header else None


def is_edge_header(first: Row, rest: list[Row]) -> bool:
    """Tell the header of an edge list or a matrix from its first row."""
    cells = first.cells[: first.width]
    row_names = [row.cells[0] for row in rest]
    if len(cells) > 1 and sorted(row_names) in (sorted(cells), sorted(cells[1:])):
        # Rows and columns of the same names, with or without a cell in the corner.
        values = [cell for row in rest for cell in row.cells[1:] if not is_gap(cell)]
        if all(map(is_number, values)) and len(set(row_names)) == len(rest) > 1:
            is_short = all(row.width == len(rest) + 1 for row in rest)
            if not is_number(cells[0]) or (is_short and len(cells) == len(rest)):
                return True
    if len(cells) > 2 and not cells[0]:  # pandas leaves the index's name blank
        return len(cells) > 3 or cells[1] == "0" or not any(map(is_number, cells))
    ends = {cell for row in rest for cell in row.cells[:2]}
    if cells == list(map(str, range(len(cells)))) and len(cells) > 1 and rest:
        # pandas numbers the columns of a frame without names.
        return not all(_is_numeric(rest, i) for i in (0, 1)) and ends.isdisjoint("01")
    # "user1" above "user2" is one more id.
    shapes = {re.sub(r"\d+", "0", cell) for cell in ends}
    named = [is_header_word(c) and re.sub(r"\d+", "0", c) not in shapes for c in cells]
    if named[0] and len(cells) > 3 and all(map(is_number, cells[1:])):
        return True  # a pivot table
    if any(map(is_number, cells[:2])) or not ends.isdisjoint(cells[:2]):
        return False
    for index, cell in enumerate(cells):
        if cell and not re.search(r"\d", cell[:2]) and _is_numeric(rest, index):
            return index < 2 or not is_gap(cell)
    return not any(map(is_number, cells)) and sum(named) >= min(2, len(cells))


def is_node_header(first: Row, rest: list[Row], report: Report) -> bool:
    """Tell a node table's header from a first node that has no link."""
    name, *cells = first.cells
    if is_number(name):
        return False
    if not name or is_header_word(name) or _is_numeric(rest, 0):
        return True
    numeric = [cell for i, cell in enumerate(cells, 1) if _is_numeric(rest, i)]
    if not all(is_number(cell) or is_gap(cell) for cell in numeric):
        return True
    columns = list(itertools.zip_longest(*(row.cells[1:] for row in rest)))
    recurs = any(cell in column for cell, column in zip(cells, columns, strict=False))
    # Columns may be numbered, or named by years.
    steps = [int(cell) for cell in cells if cell.isdecimal()]
    rises = len(steps) == len(cells) > 2 and steps == sorted(set(steps))
    is_header = rises or not (numeric or recurs)
    has_categories = any(len(set(column)) < len(column) for column in columns)
    if rises or (
        is_header and not has_categories and not any(map(is_header_word, cells))
    ):
        report._warn(
            f"Line {first.line} of the node table, {first.cells[:5]}, was read as its "
            "header. Pass node_header=True or node_header=False."
        )
    return is_header


def _is_numeric(rows: list[Row], index: int) -> bool:
    cells = [row.cells[index] for row in rows if index < row.width]
    cells = [cell for cell in cells if not is_gap(cell)]
    return bool(cells) and all(re.match(r"[-+.]?\d", cell) for cell in cells)
