"""Users' tables as named columns, whichever library they come from."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._graph.attributes import is_default_index, is_frame, to_pandas
from .._utils.optional import pd
from .options import Column, Columns, abbreviated

Values: TypeAlias = "np.ndarray | pd.Series"
TableLike: TypeAlias = "pd.DataFrame | Mapping | Iterable"

SAMPLE_ROWS = 200  # the first rows, from which types and layouts are inferred
UNNAMED_INDEX = "Unnamed: 0"  # as pandas calls it in a file
# The type that RecBole or Neo4j adds to a column's name, or Neo4j's space of ids.
_DECLARED_TYPE = re.compile(
    r":(token|string|float|double|int|long|boolean|date(time)?)(_seq|\[\])?$"
    r"|(?<=[:_]ID)\(.*\)$"
)


@dataclass(frozen=True)
class Table:
    """Columns by name; without a header, by position.

    `place(row)` describes a row in errors, such as "line 7". `from_text` says that the
    cells come from a text file or a sheet, so text may stand for numbers and dates.
    `index` holds the levels of a DataFrame's index, unless it is the default one.
    `errors_are_ids` says that text such as "#N/A" is a name, and not a failed formula.
    """

    columns: dict[Column, Values]
    place: Callable[[int], str]
    from_text: bool = False
    decimal: str | None = None
    dayfirst: bool | None = None
    index: dict[Column, Values] = field(default_factory=dict)
    errors_are_ids: bool = False

    def __len__(self) -> int:
        return len(next(iter((self.columns or self.index).values()), ()))

    @property
    def has_header(self) -> bool:
        """Whether the columns have names."""
        return any(isinstance(name, str) for name in self.columns)

    def with_columns(self, columns: dict[Column, Values]) -> "Table":
        """Return the same rows with other columns, and without the index."""
        return replace(self, columns=columns, index={})

    def in_file(self, path: object) -> "Table":
        """Return this table, with errors that name the file as well as the row."""
        return replace(self, place=lambda row: f"{self.place(row)} of {path}")

    def refuse(
        self,
        name: Column,
        is_bad: ArrayLike,
        codes: np.ndarray | slice,
        problem: str,
        role: str = "",
    ) -> None:
        """Raise for the first row of a column in which `is_bad[codes]` is true.

        The error shows the cell, or else calls it by its `role`.
        """
        if np.any(is_bad):
            row = int(np.argmax(np.asarray(is_bad)[codes]))
            column = self.columns[name]
            cell = str(getattr(column, "iloc", column)[row]).strip()
            what = f"The {role}" if role else repr(cell)
            if self.from_text and role and row == len(self) - 1:
                problem += " This last row may hold totals or a note, or be cut short."
            raise ValueError(f"{what} in column {name!r}, {self.place(row)}, {problem}")


def row_of(what: str) -> Callable[[int], str]:
    """Return the `place` of a table that is in memory."""
    return lambda row: f"row {row} of the {what}"


def is_exact_in_float(integers: ArrayLike) -> bool:
    """Tell whether float64 holds these integers without rounding them."""
    return bool((np.abs(np.asarray(integers, dtype=float)) < 2**53).all())


def as_column(values: Iterable) -> np.ndarray:
    """Return a 1-D array, without NumPy's coercion of mixed values to one type."""
    if not isinstance(values, np.ndarray) or values.ndim != 1:
        cells = (None if value is np.ma.masked else value for value in values)
        return np.fromiter(cells, dtype=object)
    if not np.ma.is_masked(values):
        return np.asarray(values)
    kind = values.dtype.kind
    if kind in "iu" and is_exact_in_float(np.ma.compressed(values)):
        values, kind = values.astype(np.float64), "f"
    column = np.array(values, dtype=values.dtype if kind in "fMm" else object)
    column[np.ma.getmaskarray(values)] = None  # NaN or NaT, where the type has them
    return column


def as_list(column: np.ndarray) -> list:
    """Return a column's values; `tolist` would turn nanoseconds into integers."""
    return list(column) if column.dtype.kind in "Mm" else column.tolist()


def named_columns(given: TableLike, what: str) -> Table | None:
    """Return a DataFrame, a mapping or records with named fields; else None."""
    given, index = to_pandas(given), {}
    if isinstance(given, Table):
        return given
    first = given[0] if isinstance(given, list) and given else None
    if is_frame(given) and given.ndim == 2:
        if given.columns.has_duplicates:
            repeated = given.columns[given.columns.duplicated()][0]
            raise ValueError(f"The {what} have two columns {repeated!r}. Rename one.")
        columns, index = dict(given.items()), _index_columns(given)
    elif isinstance(given, Mapping):
        columns = {k: v if is_frame(v) else as_column(v) for k, v in given.items()}
    elif isinstance(given, np.ndarray) and given.dtype.names:
        columns = {name: as_column(given[name]) for name in given.dtype.names}
    elif isinstance(first, Mapping) and all(isinstance(r, Mapping) for r in given):
        keys = dict.fromkeys(name for row in given for name in row)
        columns = {name: as_column(row.get(name) for row in given) for name in keys}
    elif (names := _fields(first)) and all(_fields(row) == names for row in given):
        cells = zip(*given, strict=True)
        columns = dict(zip(names, map(as_column, cells), strict=True))
    else:
        return None
    if len({len(column) for column in columns.values()}) > 1:
        raise ValueError(f"The columns of the {what} differ in length.")
    return Table(columns, row_of(what), index=index)


def _fields(row: object) -> tuple | None:
    """Return the names in a named tuple or a NumPy record."""
    return (
        row.dtype.names if isinstance(row, np.void) else getattr(row, "_fields", None)
    )


def _index_columns(frame: "pd.DataFrame") -> dict[Column, Values]:
    index = frame.index
    is_unnamed = index.names in ([None], ["__null_dask_index__"])
    names = [UNNAMED_INDEX] if is_unnamed else index.names
    return {
        name: index.get_level_values(level).to_series()
        for level, name in enumerate(names)
        if name is not None and name not in frame and not is_default_index(index)
    }


def find_column(names: list, wanted: Columns, option: str) -> Column:
    """Return the column that an option means: by name, in any case, or by position."""
    if not isinstance(wanted, bool):
        if wanted in names:
            return names[names.index(wanted)]
        if isinstance(wanted, int | np.integer) and -len(names) <= wanted < len(names):
            return names[wanted]
        alike = [name for name in names if words(str(name)) == words(str(wanted))]
        if len(alike) == 1 and isinstance(wanted, str) and words(wanted):
            return alike[0]
    raise ValueError(
        f"{option}={wanted!r} is not among the columns {abbreviated(names)}."
    )


def find_columns(names: list, wanted: Columns, option: str) -> list | None:
    """Return the columns that an option lists, or None if it was not given."""
    if wanted is None:
        return None
    if isinstance(wanted, str) or not isinstance(wanted, Iterable):
        wanted = [wanted]
    return [find_column(names, one, option) for one in wanted]


@lru_cache(maxsize=1 << 14)  # the same names are split many times
def words(name: object) -> tuple[str, ...]:
    """Split a column's name, so that `FromNodeId` and `from_node_id` are alike."""
    if not isinstance(name, str):
        return ()
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _DECLARED_TYPE.sub("", name))
    return tuple(re.findall(r"[^\W\d_]+|\d+", spaced.lower()))
