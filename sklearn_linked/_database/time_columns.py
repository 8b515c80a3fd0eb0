"""Finding the columns that hold times, and telling their kinds apart by name."""

import re
from collections.abc import Iterator

import numpy as np

from .._propagation.directions import sampled
from .._tables.parsing import is_date, parse_dates
from .._tables.table import as_column, words
from .._tables.values import compact_dates, holds
from .clock import DAY, SECOND, Clock, as_floats
from .periods import are_planned, cell_ends, month_starts
from .rows import Query
from .store import Column

# Fewer unexpected dates than this are taken to be typing errors.
MIN_DATES = 5
# Planned dates, such as a departure, differ from leaked ones only by their name.
_SCHEDULE_NAME = re.compile(
    r"date|day|time|.*\b(depart|arriv|due|deadline|start|begin|expir|schedul|plan).*"
)
# The name of a date that is filled in afterward, unless it also has a word of a plan.
_PAST_TENSE = re.compile(r"\b(\w{2,}ed|paid|repaid|sent|done|sold|left|won|lost)\b")
_PLAN_WORD = re.compile(
    r"\b(due|planned|scheduled|expected|estimated|promised|requested|booked|agreed)\b"
)
_ENDING_NAME = re.compile(
    r"\b(cancel|churn|clos|deactivat|delet|end\b|refund|resol|return|terminat)"
)
_START_NAME = re.compile(r"\b(creat|join|regist|sign)")
_ROUTINE_NAME = re.compile(r"\b(updat|modif|ship|dispatch|deliver|verif|confirm)")
# A bare "time" or "day" would take in screen_time and spend_per_day.
_TIME_NAME = re.compile(r".*\b(date|timestamp|ts|at)|last\b.* (time|day)")
# Larger numbers within the data's period are times. Smaller ones may be quantities.
MIN_UNIX_TIME = 1e8
# With a shorter history, the accepted range would exclude real later times.
_MIN_HISTORY = 365 * DAY


def is_scheduled(name: str) -> bool:
    """Tell whether a date is named like one in a schedule."""
    return bool(_SCHEDULE_NAME.fullmatch(" ".join(words(name))))


def is_in_past_tense(name: str) -> bool:
    """Tell whether a date is named like something that has happened."""
    return bool(_PAST_TENSE.search(" ".join(words(name))))


def is_start(name: str) -> bool:
    """Tell whether a date is named like the one on which its row appeared."""
    return bool(_START_NAME.search(" ".join(words(name))))


def is_outcome(name: str) -> bool:
    """Tell whether a date is named like a result, and not like a routine step."""
    text = " ".join(words(name))
    is_routine = is_start(name) or _ROUTINE_NAME.search(text)
    has_happened = is_in_past_tense(name) and not is_routine
    return has_happened or bool(_ENDING_NAME.search(text))


def is_planned(name: str) -> bool:
    """Tell whether a date's name says that it was known beforehand."""
    has_plan_word = bool(_PLAN_WORD.search(" ".join(words(name))))
    return has_plan_word or (is_scheduled(name) and not is_in_past_tense(name))


def earlier_rows(query: Query, table: str) -> np.ndarray:
    """Return a sample of a table's rows that exist before the query's last time."""
    return sampled(query.store.visible(table, query.times.max()))


def time_columns(
    query: Query, table: str, rows: np.ndarray
) -> Iterator[tuple[Column, np.ndarray]]:
    """Yield each column in which these rows hold times, and those times as floats."""
    clock = query.store.clock
    start, end = query.store.start(query.table), query.store.end(query.table)
    for name, column in query.columns(table).items() if len(rows) else ():
        times = None
        if column.kind == "date" and clock.has_dates:
            times = column.numbers[rows]
        elif column.kind == "text" and clock.has_dates:
            times = _dates_among_words(column, rows, start)
        elif column.kind == "number":
            until = query.times.max()
            # The bound ignores the data's end, so that later rows change nothing.
            stop = start + 5 * max(until - start, _MIN_HISTORY * clock.has_dates)
            times = _numbers_as_times(column.numbers[rows], name, clock, start, stop)
        if times is None:
            continue
        is_month = clock.has_dates and _are_months(column, rows, times)
        if not (is_month and are_planned(times, start, end) and not is_outcome(name)):
            yield column, times


def _are_months(column: Column, rows: np.ndarray, times: np.ndarray) -> bool:
    """Tell whether `times` were read from months, such as "07/2027" or 202707."""
    if column.kind == "number":
        return bool(np.nanmax(column.numbers[rows]) < 1000_00_00)
    return month_starts(times) is not times


def _numbers_as_times(
    numbers: np.ndarray, name: str, clock: Clock, start: float, stop: float
) -> np.ndarray | None:
    """Read Unix times or 20241231, if most then lie between `start` and `stop`."""
    # "Never" may be 0 or 99991231, so each distinct value counts once.
    distinct, places = np.unique(numbers, return_inverse=True)
    is_given = distinct > 0
    if not is_given.any():
        return None
    median, readings = np.median(distinct[is_given]), []
    if not clock.has_dates:
        if median > MIN_UNIX_TIME or _TIME_NAME.fullmatch(" ".join(words(name))):
            readings = [distinct]
    elif median > MIN_UNIX_TIME:
        readings = [distinct * SECOND / 1000**power for power in range(4)]
    elif 1900_00_00 < median < 2100_00_00:
        readings = [as_floats(compact_dates(distinct, n_digits=8))]
    elif 1900_00 < median < 2100_00:
        readings = [as_floats(compact_dates(distinct, n_digits=6))]
    for times in readings:
        if np.mean((start <= times[is_given]) & (times[is_given] <= stop)) > 1 / 2:
            return times[places]
    return None


def _dates_among_words(
    column: Column, rows: np.ndarray, start: float
) -> np.ndarray | None:
    """Read a column that says "active" or "never" where it has no date."""
    codes, _, texts = column.categories
    used, places = np.unique(codes[rows], return_inverse=True)
    given = as_column(texts[code] for code in used)
    cells = cell_ends(given)
    if not holds(cells, is_date):
        return None
    times = as_floats(parse_dates(cells).values)
    # Versions and codes, such as 1.2.10 or 2001/01, only look like early dates.
    may_be_codes = len(cells) < MIN_DATES or cells is not given
    return None if may_be_codes and not (times >= start).any() else times[places]
