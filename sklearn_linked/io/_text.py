"""Splitting delimited text into rows, and finding the header among the first ones."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .._tables.options import Report
from .._tables.parsing import SPREADSHEET_ERRORS, is_gap, is_number
from .._tables.roles import id_column, is_header_word, named_pairs, numbered_pairs
from .._tables.table import SAMPLE_ROWS

WHITESPACE = " "
# A comment is # or % before a space or the line's end, as "#python" may be an id.
# Markdown's code fences count as comments too.
COMMENT = re.compile(r"\s*[#%]+( |[\s,;]*$)|```\w*\s*$")
ERROR_CELL = "|".join(map(re.escape, sorted(SPREADSHEET_ERRORS)))
# A spreadsheet evaluates such a cell, so export_graph puts an apostrophe before it.
NEEDS_APOSTROPHE = rf"'*(?:[-=+@\t]|{ERROR_CELL})"
_COLON_LINE = re.compile(r"([^\t,;|:]+?) *:(?:\s[^:]*)?|(\d+):[\d\s,]+")
_MAX_TITLE_LINES = 20
_QUOTE_ADVICE = (
    "put the cell in quotes and double those inside it, or load the table with "
    "pandas.read_csv(quoting=3), which takes quotes for plain text."
)


class Row(NamedTuple):
    """A record's first line, counted from 1, and its stripped cells."""

    line: int
    cells: list[str]
    is_quoted: bool = False  # whether the first cell was in quotes

    @property
    def width(self) -> int:
        """The number of cells up to the last that is filled."""
        width = len(self.cells)
        while width and not self.cells[width - 1]:
            width -= 1
        return width


def lines_of(text: str) -> Iterator[str]:
    """Yield the lines without splitting, and so copying, the whole text."""
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def cell_pattern(sep: str) -> str:
    """Return a pattern, for Python and Arrow, of a cell with its separator or line end.

    A cell is either fully quoted, or its first quote follows text, but no backslash.
    """
    ends = rf"\n{re.escape(sep)}"
    quoted = r' *"[^"]*(?:""[^"]*)*"\s*'
    plain = rf'[^"{ends}]*(?:[^"\\ {ends}] *"[^{ends}]*)?'
    return f"(?:(?:{quoted}|{plain})(?:[{ends}]|$))"


def split_rows(
    lines: Iterable[str], sep: str, comments: dict, joined: dict
) -> Iterator[Row]:
    """Yield the records that are not blank, and put comments by line in `comments`.

    `joined` gets the first and last line of each record that looks like several rows.
    """
    record: list[str] = []

    def feed() -> Iterator[str]:
        # An unclosed quote in the last line swallows the added line, and so is noticed.
        for number, line in enumerate(itertools.chain(lines, ["\n"]), 1):
            if not record and COMMENT.match(line):
                comments[number], line = line.strip(), ""
            if sep == WHITESPACE:
                line = line.replace("\t", " ").strip(" ")
            record.append(line)
            yield line

    reader = csv.reader(feed(), delimiter=sep, skipinitialspace=True)
    well_formed = re.compile(cell_pattern(sep) + "*+")
    limit = csv.field_size_limit(2**31 - 1)  # it is global, so it is put back
    try:
        for cells in reader:
            line, text = reader.line_num - len(record) + 1, "".join(record)
            if '"' in text and not well_formed.fullmatch(text):
                cells = _cells_as_typed(record, sep, len(cells), line)
            if len(record) > 1 and _look_like_rows(record, sep, len(cells)):
                joined[line] = reader.line_num
            if any(cells := list(map(str.strip, cells))):
                yield Row(line, cells, text[0] == '"')
            record.clear()
    finally:
        csv.field_size_limit(limit)


def _cells_as_typed(record: list[str], sep: str, n_cells: int, line: int) -> list[str]:
    """Split a line whose quotes are plain text, as in `"Heroes" (live)`, or refuse."""
    if '\\"' in record[0]:
        raise ValueError(
            f"A backslash escapes a quote in line {line}. Write such quotes doubled, "
            'or load the table with pandas.read_csv(escapechar="\\\\").'
        )
    cells = record[0].split(sep)
    is_quoted = any(re.fullmatch(r'\s*".*"\s*', cell) for cell in cells)
    if is_quoted or len(record) > 1 or len(cells) != n_cells:
        raise stray_quote(line)
    return cells


def _look_like_rows(record: list[str], sep: str, n_cells: int) -> bool:
    """Tell whether the first and the last line would each fill a row by itself."""
    bare = re.escape(sep) + "(?! )"  # in prose, a space follows
    n_found = min(len(re.findall(bare, line)) for line in (record[0], record[-1]))
    return n_found >= max(n_cells - 1, 1)


def stray_quote(line: int) -> ValueError:
    """Return the error for a quote that swallows what follows it."""
    return ValueError(
        f"A quote opens in line {line} and does not close where its cell ends. If the "
        f"file is not truncated, {_QUOTE_ADVICE}"
    )


def warn_of_joined(joined: dict, path: Path, report: Report) -> None:
    """Point out lines that two stray quotes may have made one row."""
    if joined:
        first, last = min(joined.items())
        report._warn(
            f"Lines {first} to {last} of {path} were read as one row, as quotes join "
            f"them. If they are several, {_QUOTE_ADVICE}"
        )


def unescape_export(text: str) -> tuple[str, bool]:
    """Remove the apostrophes of `export_graph`, and tell if every "#N/A" had one."""
    if not re.match(r'"Source"."Target"."Type"|"Id"."Label"', text):
        return text, False
    has_errors = re.search(rf'[\n,\t]"?(?:{ERROR_CELL})', text)
    unescaped = re.sub(rf"""([\n,\t]")'(?={NEEDS_APOSTROPHE})""", r"\1", text)
    return unescaped, not has_errors


def mark_top_comments(text: str) -> str:
    """Turn top lines such as `#Nodes` into comments, unless ids start so too."""
    top = re.match(r"(?:\s*[#%].*\n)*+", text)[0]  # type: ignore[index]
    below = itertools.islice(lines_of(text[len(top) :]), SAMPLE_ROWS)
    is_marked = (re.match(r"\s*[#%]", x) and not COMMENT.match(x) for x in below)
    if not top or top == text or any(is_marked):
        return text
    return re.sub(r"(?m)^([ \t]*[#%]++)(?! )", r"\1 ", top) + text[len(top) :]


def with_marked_header(rows: list[Row], comments: dict, sep: str) -> list[Row]:
    """Restore a header such as `% off,price` that was skipped as a comment."""
    first, *rest = rows
    above = next(csv.reader([comments.get(first.line - 1, "")], delimiter=sep))
    is_header = len(above) == len(first.cells) and not any(map(is_number, above))
    if not is_header or is_node_header(first, rest):
        return rows
    return [Row(first.line - 1, [cell.strip() for cell in above]), *rows]


def find_separator(lines: list[str]) -> str:
    """Return the separator that splits the most lines into equally many cells."""
    # csv.Sniffer gives up below a title, and splits "1 2 0,5" at its decimal comma.
    lines = [line for line in lines if line.strip() and not COMMENT.match(line)]
    if all(re.match(r"\d+::|[^\s,;|]+::[^\s,;|]+$", x) for x in lines[1:] or lines):
        return "::"  # MovieLens
    spaced = r"[^\s,;|]+\s+[^\s,;|]+(\s+[-+]?\d+(,\d+)?)+\s*$|\s*\d+ +\d+(\t|\s*$)"
    tabbed = r"[^\d\s] +\S.*\t|\t.*[^\d\s] +\S|\t\t|^\t"
    n_spaced = sum(" " in x and bool(re.match(spaced, x[:200])) for x in lines)
    has_tabs = any(re.search(tabbed, line[:200]) for line in lines)
    if n_spaced >= len(lines) / 2 and not has_tabs:
        return WHITESPACE
    unquoted = re.sub(r'"(?<![^\s,;|]")(?:[^"]|"")*+"', "x", "".join(lines)).split("\n")

    def agreement(sep: str) -> float:
        counts = Counter(line.count(sep) for line in unquoted if line.strip(sep + " "))
        n_lines, n_unsplit = counts.total(), counts.pop(0, 0)
        is_split = counts and 2 * n_unsplit <= n_lines
        return max(counts.values()) / n_lines if is_split else 0

    best = max("\t;|,", key=agreement)
    if agreement(best):
        return best
    # Below a lone "id" or "name", spaces belong to the names.
    is_one_column = " " not in lines[0].strip() and id_column(lines[:1])
    return "," if is_one_column else WHITESPACE


def colon_heads(lines: Iterable[str]) -> list[str]:
    """Return the nodes that lead lines such as `1: 2 3`, if all lines are like that."""
    lines = [line.strip() for line in lines if re.search(r"[\s,;:]", line.strip())]
    heads = [_COLON_LINE.fullmatch(line) for line in lines]
    names = [head[1] or head[2] for head in heads if head]
    # A head that never changes is a prefix of the ids, as in "Re: a".
    return names if all(heads) and len(set(names)) >= min(2, len(lines)) else []


def usual_rows(rows: list[Row]) -> list[Row]:
    """Return the rows that have the most common number of cells."""
    counts = Counter(len(row.cells) for row in rows)
    usual = max(counts, key=lambda n_cells: (counts[n_cells], n_cells))
    return [row for row in rows if len(row.cells) == usual]


def count_titles(rows: list[Row]) -> int:
    """Count the rows above a header of known words, or above the first full row."""
    usual = usual_rows(rows)
    width = Counter(row.width for row in usual).most_common(1)[0][0]
    seen = Counter(cell for cells in {(*r.cells[:2],) for r in rows} for cell in cells)
    n_titles = 0
    for index, row in enumerate(rows[: min(_MAX_TITLE_LINES, len(rows) - 1)]):
        filled = [cell for cell in row.cells if cell]
        if is_number(filled[0]) or seen[filled[0]] > 1:
            break  # the data have begun
        is_widest = index and all(_is_narrower(above, row) for above in rows[:index])
        is_named = all(map(is_header_word, filled[: 1 if is_widest else 2]))
        if is_named and len(filled) > 1 and row.width >= width - (not index):
            return index
        if not index and row.width == width == len(row.cells) == 2 and not row.cells[0]:
            break  # pandas saves a Series under ",name"
        fits = len(row.cells) == len(usual[0].cells) and len(filled) >= min(width, 2)
        if index == n_titles and not fits and re.search(r"[^\W\d_]", filled[0]):
            n_titles += 1
    return n_titles


def _is_narrower(above: Row, row: Row) -> bool:
    # Titles over groups of columns may reach as far, but leave many cells blank.
    n_above, n_filled = (sum(map(bool, x.cells)) for x in (above, row))
    return above.width < row.width or n_filled >= max(2 * n_above, 4)


def lacks_index_name(first: Row, rest: list[Row]) -> bool:
    """Tell whether a header has no cell above the names of the rows, as R writes it."""
    names = {cell for cell in first.cells if not is_number(cell)}
    are_wider = all(row.width == len(first.cells) + 1 for row in rest)
    are_named = all(row.is_quoted or row.cells[0] in names for row in rest)
    return bool(rest) and are_wider and are_named


def is_edge_header(first: Row, rest: list[Row]) -> bool:
    """Tell whether the first row of an edge list or a matrix is a header."""
    cells = first.cells[: first.width]
    if len(cells) > 2 and not cells[0]:  # pandas leaves the index's name blank
        return len(cells) > 3 or cells[1] == "0" or not any(map(is_number, cells))
    if [cell.lower() for cell in cells[:2]] == ["source", "target"]:
        return True  # even if a node has one of these names
    ends = {cell for row in rest for cell in row.cells[:2]}
    if cells == list(map(str, range(len(cells)))) and len(cells) > 1 and rest:
        # pandas numbers the columns of a frame without names.
        return not all(_is_numeric(rest, i) for i in (0, 1)) and ends.isdisjoint("01")
    if is_number(cells[0]) or cells[0] in ends:
        return False
    shapes = set(map(id_pattern, ends))
    # gene1 and GENE_A are typical column names, but BRCA1 and server-a are typical ids.
    pairs = numbered_pairs([c for c in cells if not re.fullmatch(r"[A-Z]+\d|.*-.", c)])
    numbered = {cell for pair in pairs for cell in pair}
    named = [
        (is_header_word(cell) or cell in numbered) and id_pattern(cell) not in shapes
        for cell in cells
    ]
    if len(cells) > 1 and is_number(cells[1]):  # only a matrix has such a header
        lists_rows = [row.cells[0] for row in rest] == cells[1:]
        is_wide = len(cells) > 3 and (named[0] or ends.issuperset(cells[1:]))
        return len(cells) > 2 and (lists_rows or is_wide)
    for index, cell in enumerate(cells):
        if cell and not re.search(r"\d", cell[:2]) and _is_numeric(rest, index):
            return index < 2 or not (is_gap(cell) or cells[1] in ends)
    # pandas calls a column of counts 0, and a pivot's columns may be years.
    has_values = any(is_number(cell) and cell != "0" for cell in cells)
    if has_values and not (named_pairs(cells) and len(cells[0]) > 1):
        return False
    return ends.isdisjoint(cells[:2]) and sum(named) >= min(2, len(cells))


def id_pattern(cell: str) -> str:
    """Mask an id's counter, so that user1 equals user2, and Team A equals Team B."""
    lettered = re.sub(r"(?<=[\W_])[A-Za-z]$|(?<=[a-z])[A-Z]$", "A", cell)
    return re.sub(r"\d+", "0", lettered)


def is_node_header(first: Row, rest: list[Row]) -> bool | None:
    """Tell whether a node table's first row is a header; return None if unsure."""
    name, *cells = first.cells
    if is_number(name):
        return False
    if not name or is_header_word(name) or _is_numeric(rest, 0):
        return True
    if numeric := [cell for i, cell in enumerate(cells, 1) if _is_numeric(rest, i)]:
        return not all(is_number(cell) or is_gap(cell) for cell in numeric)
    columns = list(itertools.zip_longest(*(row.cells[1:] for row in rest)))
    if any(cell in column for cell, column in zip(cells, columns, strict=False)):
        return False
    has_categories = any(len(set(column)) < len(column) for column in columns)
    return True if has_categories or any(map(is_header_word, cells)) else None


def _is_numeric(rows: list[Row], index: int) -> bool:
    cells = [row.cells[index] for row in rows if index < len(row.cells)]
    cells = [cell for cell in cells if not is_gap(cell)]
    return bool(cells) and all(re.match(r"[-+.]?\d", cell) for cell in cells)
