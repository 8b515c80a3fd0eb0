"""The one reader of tables, whether in text, in a workbook's sheet or in Parquet."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._tables.options import Report
from .._tables.parsing import is_number, plain_texts
from .._tables.roles import is_header_word, is_row_number
from .._tables.table import SAMPLE_ROWS, UNNAMED_INDEX, Table, Values
from .._utils.optional import LazyModule, pa, pc, pd
from . import _text
from ._files import File
from ._parquet import read_parquet
from ._text import WHITESPACE, Row, lines_of, split_rows
from ._workbooks import read_cells

csv = LazyModule("pyarrow.csv", "Reading a table")
# Parsers split on one character, so this stands in for a separator such as "::".
LONG_SEPARATOR = "\x1f"
TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum):?|(?-i:All)")

HeaderTest = Callable[[Row, list[Row]], bool]


class Layout(NamedTuple):
    """A table's column names, its first rows of data, and what else its file shows."""

    names: list
    sample: list[Row]
    header: list[str] | None = None
    sep: str = ","
    comments: str = ""
    sheets: tuple[str, ...] = ()


def read_table(
    file: File,
    report: Report,
    sheets: tuple[str, ...] = (),
    guess: HeaderTest = _text.is_edge_header,
) -> tuple[Table, Layout]:
    """Read a table, preferring `sheets`. Without `header=`, `guess` detects one."""
    is_header = guess if file.header is None else lambda first, rest: bool(file.header)
    if file.path.is_dir() or file.content.startswith((b"PAR1", b"ARROW1")):
        return read_parquet(file), Layout([], [])
    if "xl/workbook.xml" in file.members or file.content.startswith(b"\xd0\xcf\x11"):
        table, layout = _read_sheet(file, is_header, report, sheets)
    elif (n_files := len(file.members)) > 1:
        raise ValueError(
            f"This archive holds {n_files} files. Unpack it, and read one."
        )
    else:
        table, layout = _read_text(file, is_header, report)
    _refuse_totals(table)
    return table, layout


def _refuse_totals(table: Table) -> None:
    """Refuse a last row of numbers with a label such as "Total"."""
    first_columns = itertools.islice(table.columns.items(), 10)
    last = {name: str(x[-1]).strip() for name, x in first_columns if len(x) > 1}
    cells = [x for key, x in last.items() if not (is_row_number(key) and is_number(x))]
    filled = list(filter(None, cells))
    texts = [cell for cell in filled if not is_number(cell)]
    if not (len(texts) == 1 < len(cells) and TOTAL.fullmatch(texts[0])):
        return
    # In a row that starts with a number, "All" or a label in the last cell is data.
    if not (is_number(filled[0]) and texts[0] in ("All", filled[-1])):
        raise ValueError(
            f"The last row, {table.place(len(table) - 1)}, says {texts[0]!r}, so it "
            "looks like a row of totals. Delete it, or move it up if it holds data."
        )


def _read_sheet(
    file: File, is_header: HeaderTest, report: Report, wanted: tuple[str, ...]
) -> tuple[Table, Layout]:
    """Find the table by the cells' text, but keep each cell's own type."""
    cells, sheets = read_cells(file, wanted, report)
    grid = cells.loc[:, (cells != "").any()].to_numpy()  # it need not start in column A
    rows = [Row(i, [str(x).strip() for x in row]) for i, row in enumerate(grid, 1)]
    rows = [row for row in rows if row.width]
    layout = _find_layout(rows[:SAMPLE_ROWS], is_header, report)._replace(sheets=sheets)
    lines = np.array([row.line for row in _data_rows(rows, layout, report)], dtype=int)
    columns = dict(zip(layout.names, grid[lines - 1].T, strict=False))
    table = file.table(columns, lambda i: f"row {lines[i]}")
    # Cells with real errors are blank by now. In an export, the others are names.
    is_export = layout.names[:2] in (["Source", "Target"], ["Id", "Label"])
    return replace(table, errors_are_ids=is_export), layout


def _read_text(
    file: File, is_header: HeaderTest, report: Report
) -> tuple[Table, Layout]:
    text, sep = file.text(), WHITESPACE if file.sep == r"\s+" else file.sep
    text, errors_are_ids = _text.unescape_export(text)
    if hint := re.match(r'"?sep=(.)"?(?=\n)', text):  # Excel's way to name a separator
        text, sep = text[hint.end() :], sep or hint[1]
    if not text.endswith("\n") or text.endswith("\n\n"):
        text = text.rstrip("\n") + "\n"
    text = _text.mark_top_comments(text)
    sep = sep or _text.find_separator([*itertools.islice(lines_of(text), SAMPLE_ROWS)])
    if len(sep) > 1:
        text, sep = text.replace(sep, LONG_SEPARATOR), LONG_SEPARATOR
    comments: dict[int, str] = {}
    joined: dict[int, int] = {}
    split = partial(split_rows, sep=sep, comments=comments, joined=joined)
    rows = list(itertools.islice(split(lines_of(text)), SAMPLE_ROWS))
    if file.header and rows and sep != WHITESPACE:
        rows = _text.with_marked_header(rows, comments, sep)
    layout = _find_layout(rows, is_header, report)._replace(sep=sep)
    start = layout.sample[0].line if layout.sample else 0
    above = [comment for line, comment in comments.items() if line < start]
    if above and layout.header is None:  # as in SNAP's "# FromNodeId ToNodeId"
        last = above[-1].lstrip("#% \t").split(None if sep == WHITESPACE else sep)
        names = list(dict.fromkeys(name.strip(' "') or UNNAMED_INDEX for name in last))
        ends = [name for name in names if name != UNNAMED_INDEX][:2]
        if len(names) == len(layout.names) and all(map(is_header_word, ends)):
            layout = layout._replace(names=names)
    if start and (columns := _read_with_arrow(text, start, layout)):
        lines = range(start, start + len(columns[0]))
    else:
        body = _data_rows(split(lines_of(text)), layout, report)
        lines, columns = _to_columns(body, len(layout.names))  # type: ignore[assignment]
    top = rows[0].line if isinstance(layout.names[0], str) else 0
    below = [text for line, text in comments.items() if line > top]
    _warn_of_comments(below, layout, report)
    _text.warn_of_joined(joined, file.path, report)
    if sep == ";" and file.decimal is None:
        _warn_of_points(layout, report)
    named = dict(zip(layout.names, columns, strict=True))
    table = file.table(named, lambda i: f"line {lines[i]}")
    table = replace(table, errors_are_ids=errors_are_ids)
    return table, layout._replace(comments="\n".join(above))


def _find_layout(rows: list[Row], is_header: HeaderTest, report: Report) -> Layout:
    """Find the header and the start of the data among a file's first rows."""
    if not rows:
        raise ValueError("The file is empty, apart from comments and blank lines.")
    if n_titles := _text.count_titles(rows):
        report._warn(
            f"Skipped {n_titles} title line(s) above the table, starting with line "
            f"{rows[0].line}: {' '.join(rows[0].cells).strip()[:60]!r}."
        )
    first, *rest = rows = rows[n_titles:]
    if _text.lacks_index_name(first, rest):
        cells = ["", *first.cells]
    elif is_header(first, [row for row in rest if row.cells != first.cells] or rest):
        cells = first.cells[: max(row.width for row in rows)]
    else:
        width = max(row.width for row in [first, *_text.usual_rows(rows)])
        return Layout(list(range(width)), rows)
    names = [cell or f"Unnamed: {i}" for i, cell in enumerate(plain_texts(cells))]
    if not cells[0] and names[0] in names[1:]:  # saved twice with its index
        names[names.index(names[0], 1)] += ".1"
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"The header has {count} columns {name!r}. Rename them.")
    return Layout(names, rest, first.cells)


def _read_with_arrow(text: str, start: int, layout: Layout) -> list[Values] | None:
    """Read with Arrow's quick parser, if every line from `start` on is a full row."""
    body = text[sum(map(len, itertools.islice(lines_of(text), start - 1))) :].encode()
    has_quotes = b'"' in body
    if layout.sep == WHITESPACE and not has_quotes:
        body = body.replace(b"\t", b" ")
        while b"  " in body:
            body = body.replace(b"  ", b" ")
        body = body.replace(b" \n", b"\n").replace(b"\n ", b"\n").lstrip()
    elif has_quotes:
        if re.search(rb' "(?![\n,;\t"])', body):
            return None  # Arrow takes a quote after a space for part of the cell
        well_formed = f"^{_text.cell_pattern(layout.sep)}*$"
        whole = pa.scalar(body, pa.large_binary())
        if not pc.match_substring_regex(whole, well_formed).as_py():
            return None  # and it drops stray quotes
    names = [str(i) for i in range(len(layout.names))]
    size = min(len(names) << 18, 1 << 30)  # wide tables need long blocks too
    as_text = dict.fromkeys(names, pa.string())
    try:
        table = csv.read_csv(
            pa.py_buffer(body),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=size),
            csv.ParseOptions(delimiter=layout.sep, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=as_text, check_utf8=False),
        )
    except ValueError:
        return None
    if has_quotes and table.num_rows != body.count(b"\n"):
        return None  # rows and lines would count differently
    # Blank rows, comments and repeated headers need the slow parser. The first two show
    # in the smallest first cell, as "", a space and # sort before %, and ids after it.
    is_plain = pc.min(table[0]).as_py()[:1] > "%" and b"`" not in body[-99:]
    if is_plain and pc.index(table[0], (layout.header or [""])[0]).as_py() < 0:
        return list(_as_values(table.columns))
    return None


def _data_rows(rows: Iterable[Row], layout: Layout, report: Report) -> Iterator[Row]:
    """Yield the rows below the header, but not its copies in files that were joined."""
    width, n_repeats = len(layout.names), 0
    for row in rows:
        if not layout.sample or row.line < layout.sample[0].line:
            continue
        if len(row.cells) > width and row.width > width:
            raise ValueError(
                f"Found {len(row.cells)} cells in line {row.line}, where the table has "
                f"{width}. Put quotes around cells that hold the separator "
                f"{layout.sep!r}, such as a decimal comma, or name another with sep=. "
                'For an adjacency list, pass format="adjlist".'
            )
        is_short = len(row.cells) < width and layout.sep == "\t"
        if is_short and "\t" in "".join(row.cells):
            raise _text.stray_quote(row.line)
        if row.cells == layout.header:
            n_repeats += 1
        else:
            yield row
    if n_repeats and not any(map(is_header_word, layout.names)):
        report._warn(f"Skipped {n_repeats:,} line(s) that repeat the header.")


def _to_columns(rows: Iterable[Row], width: int) -> tuple[np.ndarray, list[Values]]:
    """Return the rows' line numbers and their columns. Short rows get empty cells."""
    lines, cells, padding = [], [], [""] * width
    for row in rows:
        lines.append(row.line)
        cells += (row.cells + padding)[:width]
    columns = [pa.array(cells[i::width], pa.string()) for i in range(width)]
    return np.array(lines), list(_as_values(columns))


def _as_values(columns: list) -> Iterator[Values]:
    """Yield integers if that loses nothing, unlike 7 for 007; otherwise the text."""
    for texts in columns:
        try:
            for part in texts[:1], texts[:SAMPLE_ROWS], texts:  # failing late is slow
                integers = part.cast("int64").to_numpy()
            with_zero = texts.filter(pc.less(texts, "1"))  # led by 0 or -
            is_plain = with_zero.cast("int64").cast("string").equals(with_zero)
            is_plain &= -(10**18) < integers.min() <= integers.max() < 10**18
        except ValueError:
            is_plain = False
        yield integers if is_plain else pd.arrays.ArrowExtensionArray(texts)


def _warn_of_comments(comments: list[str], layout: Layout, report: Report) -> None:
    """Warn of skipped comments that have as many cells as a row."""
    rows = [re.split(f"[\t{re.escape(layout.sep)}]", text) for text in comments]
    firsts = [row[0].strip("#% ") for row in rows if len(row) == len(layout.names) > 1]
    if doubtful := [cell for cell in firsts if cell and not is_header_word(cell)]:
        report._warn(
            f"Skipped {len(doubtful):,} line(s) as comments, such as that with "
            f"{doubtful[0][:60]!r}. If one is a row, put its first cell in quotes."
        )


def _warn_of_points(layout: Layout, report: Report) -> None:
    """Warn of 1.234, which often means 1234 in a file with semicolons."""
    columns = itertools.zip_longest(*(row.cells for row in layout.sample), fillvalue="")
    for name, cells in zip(layout.names, columns, strict=False):
        marked = [cell for cell in cells if "." in cell or "," in cell]
        are_grouped = (re.fullmatch(r"[-+]?[1-9]\d?\d?\.\d{3}", x) for x in marked)
        if marked and name not in (0, 1) and all(are_grouped):
            report._warn(
                f"{marked[0]!r} in column {name!r} was read with a decimal point. If "
                'the point parts thousands, pass decimal=","; if not, decimal=".".'
            )
