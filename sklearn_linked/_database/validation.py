"""From a user's tables and keys to a `Store`, or to an error that names the column."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._graph.attributes import is_frame, to_pandas
from .._graph.nodes import Nodes, as_names
from .._tables.parsing import parse_dates
from .._tables.table import as_column
from .._tables.values import FEW_CATEGORIES
from .._utils.optional import import_optional
from .._utils.warnings import warn
from .clock import DAY, UNDATED, Clock, as_floats, read_times
from .periods import are_planned, period_ends
from .store import DANGLING, NO_PARENT, Column, ForeignKey, Store, Table
from .time_columns import is_outcome


def check_frames(tables: Mapping[str, Any]) -> dict[str, Any]:
    """Return our own pandas copy of each table. A named index becomes a column."""
    import_optional("pandas", "Database")
    if not isinstance(tables, Mapping) or not tables:
        raise ValueError('tables must be a dict such as {"customers": customers}.')
    frames = {}
    for name, given in tables.items():
        frame = to_pandas(given)
        if not isinstance(name, str) or not is_frame(frame) or frame.ndim != 2:
            raise TypeError(
                f"Table {name!r} must have text for a name, and be a pandas, polars or "
                f"Arrow table (the last two need pyarrow); got {type(given).__name__}."
            )
        levels = [n for n in frame.index.names if n is not None and n not in frame]
        frame = frame.reset_index(levels) if levels else frame
        frame = frame.reset_index(drop=True).rename(columns=str).copy()
        if frame.columns.has_duplicates:
            repeated = frame.columns[frame.columns.duplicated()][0]
            raise ValueError(
                f"Table {name!r} has two columns {repeated!r}. Rename one."
            )
        frames[name] = frame
    return frames


def split_column(path: str, tables: Mapping[str, Any]) -> tuple[str, str]:
    """Split "table.column", either of which may hold dots."""
    owners = [name for name in tables if str(path).startswith(f"{name}.")]
    if not owners:
        raise ValueError(
            f'{path!r} must be "table.column", with a table among {list(tables)}.'
        )
    owner = max(owners, key=len)
    return owner, path[len(owner) + 1 :]


def build_store(
    frames: dict[str, Any],
    primary_keys: dict[str, str],
    foreign_keys: dict[str, str],
    times: dict[str, str],
    *,
    quiet: bool = False,
) -> Store:
    """Check the keys and times, and turn them into positions and floats."""
    ids = {
        name: _read_ids(_column(frames, name, column, "primary_keys"), name)
        for name, column in primary_keys.items()
    }
    keys: dict[str, dict[str, ForeignKey]] = {name: {} for name in frames}
    for path, parent in foreign_keys.items():
        name, column = split_column(path, frames)
        values = _column(frames, name, column, "foreign_keys")
        if not isinstance(parent, str) or parent not in ids:
            raise ValueError(
                f"The foreign key {path} points to {parent!r}, which is not a table "
                f"with a primary key. primary_keys has {list(ids)}."
            )
        keys[name][column] = ForeignKey(parent, _locate(values, path, ids[parent]))
        if not quiet:
            may_be_later = parent in times or not len(ids[parent])
            is_hidden = parent in times and name not in times
            _report_dangling(values, path, keys[name][column], may_be_later, is_hidden)
    moments, clock = _read_time_columns(frames, times)
    for name in () if quiet else filter(keys.get, moments):
        if n_undated := np.count_nonzero(moments[name] == UNDATED):
            warn(
                f"{name}.{times[name]} is missing in {n_undated:,} row(s), which are "
                "therefore visible at every time. If they are recent, drop them."
            )

    dated = np.concatenate([[], *moments.values()])
    span = dated[dated > UNDATED].min(initial=np.inf), dated.max(initial=UNDATED)
    tables = {}
    for name, frame in frames.items():
        special = {primary_keys.get(name), times.get(name), *keys[name]}
        columns = {
            column: _read_column(name, frame[column], clock.zone, *span)
            for column in frame
            if column not in special
        }
        timing = times.get(name), moments.get(name)
        tables[name] = Table(len(frame), columns, ids.get(name), keys[name], *timing)
    return Store(tables, clock)


def _read_column(
    table: str, values: Any, zone: str | None, start: float, end: float
) -> Column:
    """Read months as dates, unless the data's span shows them to be plans or codes."""
    path, ends = f"{table}.{values.name}", period_ends(values)
    if ends is values or values.dtype.name.startswith("period"):
        return Column(path, ends, zone)
    text, dates = Column(path, values, zone, ends), Column(path, ends, zone, values)
    if text.kind != "text" or is_outcome(values.name):
        return dates
    months = as_floats(parse_dates(as_column(ends.dropna().unique())).values)
    are_codes = len(months) <= FEW_CATEGORIES and not (months >= start).any()
    return text if are_codes or are_planned(months, start, end) else dates


def _column(frames: dict[str, Any], name: str, column: str, argument: str) -> Any:
    if name not in frames:
        raise ValueError(
            f"{argument} names the table {name!r}, but the tables are {list(frames)}."
        )
    if not isinstance(column, str) or column not in frames[name]:
        raise ValueError(
            f"{argument} names {column!r}, which is not a column of table {name!r}. "
            f"Use one of {list(frames[name])}."
        )
    return frames[name][column]


def _factorize(values: Any, path: str) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's code, or -1 for a null, and the distinct ids."""
    try:
        codes, distinct = values.factorize()
    except TypeError as error:
        raise ValueError(f"{path} holds values that cannot be ids: {error}.") from error
    distinct = np.asarray(distinct)
    if distinct.dtype.kind == "f":
        largest_exact = 2.0 ** (np.finfo(distinct.dtype).nmant + 1)
        if (np.abs(distinct) >= largest_exact).any():
            raise ValueError(
                f"{path} holds floats too large to keep their digits. Read the ids as "
                'integers or text; the dtype "Int64" allows gaps.'
            )
        if not (distinct % 1).any():
            distinct = distinct.astype(np.int64)
    return codes, as_names(distinct)


def _read_ids(values: Any, name: str) -> Nodes:
    path = f"{name}.{values.name}"
    codes, distinct = _factorize(values, path)
    if (codes < 0).any():
        raise ValueError(
            f"The primary key {path} is missing in {(codes < 0).sum():,} row(s). Fill "
            "it in, or drop those rows."
        )
    if len(distinct) < len(codes):
        repeated = distinct[[np.bincount(codes).argmax()]].tolist()[0]
        raise ValueError(
            f"The primary key {path} repeats {repeated!r}. Drop the duplicate rows, or "
            "leave the table out of primary_keys if nothing points to it."
        )
    return Nodes(distinct)


def _locate(values: Any, path: str, parent_ids: Nodes) -> np.ndarray:
    codes, distinct = _factorize(values, path)
    found = parent_ids.find(distinct)
    found[found < 0] = DANGLING
    return np.append(found, NO_PARENT).astype(np.int32)[codes]


def _report_dangling(
    values: Any, path: str, key: ForeignKey, may_be_later: bool, is_hidden: bool
) -> None:
    rows = np.flatnonzero(key.positions == DANGLING)
    if not len(rows):
        return
    examples = values.iloc[rows].drop_duplicates().head(3).tolist()
    if not may_be_later and not (key.positions >= 0).any():
        raise ValueError(
            f"No value of the foreign key {path}, such as {examples}, is an id of "
            f"table {key.parent!r}. Check the column, the table and the ids' types."
        )
    effect = "Those rows get no link to it."
    if is_hidden:
        effect = (
            "Those rows take their time from it, so no feature or target counts them. "
            "To keep them, set those values to null."
        )
    warn(
        f"{len(rows):,} dangling value(s) of {path}, such as {examples}, are not in "
        f"table {key.parent!r}. {effect}"
    )


def _read_time_columns(
    frames: dict[str, Any], times: dict[str, str]
) -> tuple[dict[str, np.ndarray], Clock]:
    moments, clocks, empty, clock = {}, {}, {}, Clock()
    for name, column in times.items():
        path = f"{name}.{column}"
        values = period_ends(_column(frames, name, column, "times"))
        found, clock = read_times(values, path, None)
        moments[name] = np.where(np.isnan(found), UNDATED, found)
        if not np.isnan(found).all():
            clocks[path] = clock
        elif clock.zone is not None:
            empty[path] = clock
    if all(clock.zone for clock in clocks.values()):
        clocks |= empty
    first = next(iter(clocks), "")
    for path, clock in clocks.items():
        if str(clock) != str(clocks[first]):
            raise ValueError(
                f"The time column {first} holds {clocks[first]}, but {path} holds "
                f"{clock}. Convert one, as with pandas.to_datetime or tz_localize."
            )
    clock, distinct = clocks.get(first, clock), set(clocks.values())
    if len(distinct) < 2:
        return moments, clock
    # One zone may have several names, so compare what the clocks show.
    weeks = np.arange(0, 60 * 365, 7) * DAY
    if len({tuple(c.as_given(weeks).tz_localize(None).asi8) for c in distinct}) > 1:
        return moments, clock._replace(has_other_zones=True)
    return moments, next((c for c in distinct if c.zone == "UTC"), clock)
