"""The cells of a sheet in an Excel workbook, as Excel shows them."""

import io
import zipfile
from typing import Any

from .._tables.options import Report
from .._utils.optional import import_optional, pd
from ._files import File, damaged


def read_cells(
    file: File, wanted: tuple[str, ...], report: Report
) -> tuple["pd.DataFrame", tuple[str, ...]]:
    """Return the cells of a sheet, preferably a `wanted` one, and all sheets' names."""
    engine = "openpyxl" if file.members else "xlrd"
    import_optional(engine, "Reading Excel")
    # Only their slower modes let the engines see merged cells.
    mode = {"formatting_info": True}
    if file.members:
        mode = {"read_only": not _has_merged_cells(file)}
    try:
        stream = io.BytesIO(file.content)
        with pd.ExcelFile(stream, engine, engine_kwargs=mode) as book:
            sheets = tuple(book.sheet_names)
            named = (x for name in wanted for x in sheets if x.strip().lower() == name)
            sheet = next(named, None) if file.sheet is None else file.sheet
            as_typed = {"header": None, "dtype": object, "na_filter": False}
            cells = pd.read_excel(book, sheet or 0, **as_typed)
            cells[cells.isna()] = ""  # errors such as #N/A
            name = sheet if isinstance(sheet, str) else sheets[sheet or 0]
            has_content = (cells != "").any(axis=1)  # merging adds no rows
            # A range across several columns is a title, and not a repeated value.
            for top, bottom, left, right in _merged_ranges(book.book[name]):
                if right - left == 1 and top < len(cells) and left < cells.shape[1]:
                    cells.iloc[top:bottom, left] = cells.iloc[top, left]
            cells.loc[~has_content] = ""
        if file.members and ((cells != "").sum() == 1).any():
            _refuse_uncalculated(file, name, cells)
    except (ValueError, ImportError):  # no such sheet, or no pandas
        raise
    except Exception as error:  # the engines fail in many ways on a damaged file
        raise damaged(f"{type(error).__name__}: {error}") from error
    if sheet is None and len(sheets) > 1:
        report._warn(
            f"Of the sheets {list(sheets)} in {file.path}, the first was read. Choose "
            'the links\' with sheet=, and call that of the nodes "nodes".'
        )
    return cells, sheets


def _has_merged_cells(file: File) -> bool:
    with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
        return any(b"mergeCell " in archive.read(name) for name in file.members)


def _merged_ranges(sheet: Any) -> list[tuple[int, int, int, int]]:
    """Return the start and stop of each range's rows, and then of its columns."""
    merged = getattr(sheet, "merged_cells", [])
    if isinstance(merged, list):  # as xlrd has them
        return merged
    return [(x.min_row - 1, x.max_row, x.min_col - 1, x.max_col) for x in merged]


def _refuse_uncalculated(file: File, sheet: str, cells: "pd.DataFrame") -> None:
    """Refuse formulas without stored results, whose column would seem empty."""
    options = {"header": None, "engine_kwargs": {"data_only": False}}
    typed = pd.read_excel(io.BytesIO(file.content), sheet, **options)
    for place, column in cells.items():
        filled = column[column != ""]
        if len(filled) == 1 < typed[place].count():
            raise ValueError(
                f"The formulas in column {filled.item()!r} have no stored results. "
                "Open the workbook in Excel and save it, or delete the column."
            )
