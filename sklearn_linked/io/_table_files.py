"""The one reader of tables, whether in text, in a workbook's sheet or in Parquet."""

import io
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._tables.options import Report
from .._tables.roles import is_header_word
from .._tables.table import Table, Values, named_columns
from .._utils.optional import import_optional
from ._files import File, damaged
from ._layout import HeaderTest, Layout, find_layout, without_totals
from ._text import (
    SAMPLE_ROWS,
    WHITESPACE,
    Row,
    find_separator,
    lines_of,
    mark_top_comments,
    split_rows,
)

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

# Parsers split on one character, so this stands in for a separator such as "::".
LONG_SEPARATOR = "\x1f"
# Such folders keep deleted rows in their Parquet files.
_LOGGED_FORMATS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata": "Iceberg"}


class TableFile(NamedTuple):
    """A table, with what else its file shows. Parquet has no layout."""

    table: Table
    layout: Layout | None = None
    sheets: tuple[str, ...] = ()


def read_table(
    file: File, is_header: HeaderTest, report: Report, sheets: tuple[str, ...] = ()
) -> TableFile:
    """Read a table; of a workbook, preferably a sheet with one of these names."""
    if file.path.is_dir() or file.content.startswith((b"PAR1", b"ARROW1")):
        return TableFile(_read_parquet(file))
    if "xl/workbook.xml" in file.members or file.content.startswith(b"\xd0\xcf\x11"):
        found = _read_sheet(file, is_header, report, sheets)
    elif len(file.members) > 1:
        raise ValueError(
            f"This archive holds {len(file.members)} files. Unpack it, and read one."
        )
    else:
        found = _read_text(file, is_header, report)
    return found._replace(table=without_totals(found.table, report))


def _read_parquet(file: File) -> Table:
    """Read a Parquet or Feather file, or a folder of Parquet files."""
    pyarrow = import_optional("pyarrow", "Reading Parquet")
    parquet = import_optional("pyarrow.parquet", "Reading Parquet")
    for marker, name in _LOGGED_FORMATS.items():
        if (file.path / marker).is_dir():
            raise ValueError(
                f"This folder is a {name} table, whose log says which rows count. Load "
                f"it with a library for {name}, and pass on the DataFrame."
            )
    try:
        if file.path.is_dir():
            dataset = parquet.ParquetDataset(file.path)
            schemas = [dataset.schema, *(f.physical_schema for f in dataset.fragments)]
            schema = pyarrow.unify_schemas(schemas, promote_options="permissive")
            table = parquet.read_table(file.path, schema=schema)
        elif file.content.startswith(b"PAR1"):
            table = parquet.read_table(pyarrow.BufferReader(file.content))
        else:
            table = pyarrow.ipc.open_file(file.content).read_all()
    except (pyarrow.ArrowException, OSError) as error:
        if not file.path.is_dir():
            raise damaged(error) from error
        raise ValueError(
            f"A folder must hold Parquet files of one table ({error}). Name one file."
        ) from error
    if not table.num_columns:
        raise ValueError("There is no table here: it is empty.")
    return from_arrow(table)


def from_arrow(table: "pa.Table") -> Table:
    """Convert Arrow's table, keeping integers exact despite their gaps."""
    pandas = import_optional("pandas", "Reading a table")
    frame = table.to_pandas(integer_object_nulls=True)
    for name, column in list(frame.items()):
        if column.dtype == object and pandas.api.types.infer_dtype(column) == "integer":
            frame[name] = pandas.array(column.tolist())
    if frame.index.name == "__null_dask_index__":
        frame.index.name = None
    return named_columns(frame, "table")  # type: ignore[return-value]


def _read_sheet(
    file: File, is_header: HeaderTest, report: Report, wanted: tuple[str, ...]
) -> TableFile:
    """Find the table by the cells' text, but keep each cell's own type."""
    engine = "openpyxl" if file.members else "xlrd"
    import_optional(engine, "Reading Excel")
    pandas = import_optional("pandas", "Reading Excel")
    try:
        with pandas.ExcelFile(io.BytesIO(file.content), engine=engine) as book:
            sheets = tuple(book.sheet_names)
            named = (name for name in sheets if name.strip().lower() in wanted)
            sheet = next(named, None) if file.sheet is None else file.sheet
            cells = pandas.read_excel(
                book, sheet or 0, header=None, dtype=object, na_filter=False
            )
    except ValueError:
        raise  # no such sheet
    except Exception as error:  # the engines fail in many ways on a damaged file
        raise damaged(f"{type(error).__name__}: {error}") from error
    if sheet is None and len(sheets) > 1:
        report._warn(
            f"Of the sheets {list(sheets)} in {file.path}, the first was read. Choose "
            'the links\' with sheet=, and call that of the nodes "nodes".'
        )
    grid = cells.loc[:, (cells != "").any()].to_numpy()  # it need not start in column A
    rows = [Row(i, [str(x).strip() for x in row]) for i, row in enumerate(grid, 1)]
    rows = [row for row in rows if row.width]
    layout = find_layout(rows[:SAMPLE_ROWS], ",", {}, is_header, report)
    lines = np.array([row.line for row in _data_rows(rows, layout, report)], dtype=int)
    columns = dict(zip(layout.names, grid[lines - 1].T, strict=False))
    table = Table(
        columns, lambda i: f"row {lines[i]}", True, file.decimal, file.dayfirst
    )
    return TableFile(table, layout, sheets)


def _read_text(file: File, is_header: HeaderTest, report: Report) -> TableFile:
    text, sep = file.text(), WHITESPACE if file.sep == r"\s+" else file.sep
    if re.match(r'"Source"."Target"."Type"|"Id"."Label"', text):
        # export_graph puts an apostrophe before what would be a formula.
        text = re.sub(r"""(?m)(^"|[,\t]")'('*[-=+@\t])""", r"\1\2", text)
    if hint := re.match(r'"?sep=(.)"?(?=\n)', text):  # Excel's way to name a separator
        text, sep = text[hint.end() :], sep or hint[1]
    if not text.endswith("\n") or text.endswith("\n\n"):
        text = text.rstrip("\n") + "\n"
    text = mark_top_comments(text)
    sep = sep or find_separator(text)
    if len(sep) > 1:
        text, sep = text.replace(sep, LONG_SEPARATOR), LONG_SEPARATOR
    comments: dict[int, str] = {}
    sample = itertools.islice(split_rows(lines_of(text), sep, comments), SAMPLE_ROWS)
    layout = find_layout(list(sample), sep, comments, is_header, report)

    lines: range | np.ndarray
    if (columns := _read_regular_text(text, layout)) is not None:
        lines = range(layout.first_line, layout.first_line + len(columns[0]))
    else:
        rows = _data_rows(split_rows(lines_of(text), sep, comments), layout, report)
        lines, columns = _to_columns(rows, len(layout.names))
    _warn_of_comments(comments, layout, report)
    named = dict(zip(layout.names, columns, strict=True))
    table = Table(
        named, lambda i: f"line {lines[i]}", True, file.decimal, file.dayfirst
    )
    if sep == ";" and file.decimal is None:
        _warn_of_points(file, layout, report)
    return TableFile(table, layout)


def _read_regular_text(text: str, layout: Layout) -> list[Values] | None:
    """Read with Arrow's quick parser, if every line below the header is a full row."""
    pyarrow = import_optional("pyarrow", "Reading a text table")
    compute = import_optional("pyarrow.compute", "Reading a text table")
    csv = import_optional("pyarrow.csv", "Reading a text table")
    start = sum(map(len, itertools.islice(lines_of(text), layout.first_line - 1)))
    body = text[start:].encode()
    if layout.sep == WHITESPACE:
        body = body.replace(b"\t", b" ")
        if b'"' not in body:
            while b"  " in body:
                body = body.replace(b"  ", b" ")
            body = body.replace(b" \n", b"\n").replace(b"\n ", b"\n").lstrip()
        elif b"  " in body or b" \n" in body or "\t" in text:
            return None
    if b'"' in body and (body.count(b'"') % 2 or re.search(rb' "(?![\n,;\t"])', body)):
        return None  # Arrow takes a quote after a space for part of the cell
    names = [str(i) for i in range(len(layout.names))]
    block_size = min(len(names) << 18, 1 << 30)  # wide tables need long blocks too
    as_text = dict.fromkeys(names, pyarrow.string())
    try:
        table = csv.read_csv(
            pyarrow.py_buffer(body),
            csv.ReadOptions(
                column_names=names, use_threads=False, block_size=block_size
            ),
            csv.ParseOptions(delimiter=layout.sep, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=as_text, check_utf8=False),
        )
    except ValueError:
        return None
    if b'"' in body and table.num_rows != body.count(b"\n"):
        return None  # rows and lines would count differently
    columns = [_as_values(column) for column in table.columns]
    if not isinstance(columns[0], np.ndarray):
        # Blank rows, comments and copies of the header show in the first cell.
        # A space and # sort before %, and letters and digits after it.
        first = table.column(0)
        is_plain = (compute.min(first).as_py() or "")[:1] > "%" and b"```" not in body
        if not is_plain or compute.index(first, str(layout.names[0])).as_py() >= 0:
            return None
    return columns


def _data_rows(rows: Iterable[Row], layout: Layout, report: Report) -> Iterator[Row]:
    """Yield the rows below the header, but not its copies in files that were joined."""
    width, n_repeats = len(layout.names), 0
    for row in rows:
        if row.line < layout.first_line:
            continue
        if row.cells == layout.header:
            n_repeats += 1
        elif len(row.cells) > width and row.width > width:
            raise ValueError(
                f"Found {len(row.cells)} cells in line {row.line}, where the table has "
                f"{width}. Put quotes around cells that hold the separator "
                f"{layout.sep!r}, such as a decimal comma, or name another with sep=. "
                'For an adjacency list, pass format="adjlist".'
            )
        else:
            yield row
    if n_repeats:
        is_sure = any(map(is_header_word, layout.names))
        say = report.notes.append if is_sure else report._warn
        say(f"Skipped {n_repeats:,} line(s) that repeat the header.")


def _to_columns(rows: Iterable[Row], width: int) -> tuple[np.ndarray, list[Values]]:
    """Return the rows' line numbers and their columns. Short rows get empty cells."""
    pyarrow = import_optional("pyarrow", "Reading a text table")
    lines, cells, padding = [], [], [""] * width
    for row in rows:
        lines.append(row.line)
        cells += (row.cells + padding)[:width]
    columns = [pyarrow.array(cells[i::width], pyarrow.string()) for i in range(width)]
    return np.array(lines), [_as_values(column) for column in columns]


def _as_values(texts: "pa.Array | pa.ChunkedArray") -> "np.ndarray | pd.Series":
    """Return integers if that loses nothing, unlike 7 for 007; otherwise the text."""
    pandas = import_optional("pandas", "Reading a text table")
    compute = import_optional("pyarrow.compute", "Reading a text table")
    try:
        texts[:SAMPLE_ROWS].cast("int64")  # failing on a whole column is slow
        integers = texts.cast("int64").to_numpy()
    except ValueError:
        return pandas.Series(pandas.arrays.ArrowExtensionArray(texts))
    with_zero = texts.filter(compute.less(texts, "1"))  # those that start with 0 or -
    is_plain = compute.equal(with_zero.cast("int64").cast("string"), with_zero)
    is_short = integers.min(initial=0) > -(10**18) and integers.max(initial=0) < 10**18
    if is_short and compute.all(is_plain, min_count=0).as_py():
        return integers
    return pandas.Series(pandas.arrays.ArrowExtensionArray(texts))


def _warn_of_comments(comments: dict[int, str], layout: Layout, report: Report) -> None:
    """Count the comments that have the shape of a row."""
    has_header = isinstance(layout.names[0], str)
    doubtful = []
    for line, comment in comments.items():
        cells = comment.replace(layout.sep, "\t").split("\t")
        first = cells[0].strip("#% ")
        is_above = has_header and line < layout.first_line
        is_row = len(cells) == len(layout.names) > 1 and first and not is_above
        if is_row and not is_header_word(first):
            doubtful.append(comment)
    if doubtful:
        report._warn(
            f"Skipped {len(doubtful):,} line(s) as comments, such as "
            f"{doubtful[0][:60]!r}. If one is a row, put its first cell in quotes."
        )


def _warn_of_points(file: File, layout: Layout, report: Report) -> None:
    """Semicolons often come with decimal commas, and then 1.234 is 1234."""
    columns = itertools.zip_longest(*(row.cells for row in layout.sample), fillvalue="")
    for name, cells in zip(layout.names, columns, strict=False):
        marked = [cell for cell in cells if "." in cell or "," in cell]
        are_grouped = (re.fullmatch(r"[-+]?[1-9]\d?\d?\.\d{3}", x) for x in marked)
        if marked and name not in (0, 1) and all(are_grouped):
            report._warn(
                f"{file.path}: {marked[0]!r} in column {name!r} was read with a "
                'decimal point. If the point parts thousands, pass decimal=","; if '
                'not, decimal=".".'
            )
