"""From a table's rows to a graph's links: their weights, times and types."""

from dataclasses import replace

import numpy as np

from .._graph.adjacency import check_type_names
from .._graph.link_table import MAX_LINK_TYPES, LinkTable
from .._graph.links import Links
from .._graph.nodes import is_missing
from .._utils.sparse import to_float32
from .ids import distinct_cells, factorize
from .options import Column, Options, abbreviated
from .parsing import is_number, plain_texts
from .roles import (
    TIMES,
    given_columns,
    is_row_number,
    named_like,
    time_column,
    weight_column,
)
from .table import Table, words
from .values import (
    date_column,
    holds,
    is_empty,
    looks_like_times,
    read_numbers,
    read_times,
    time_zone,
)


def read_links(
    table: Table,
    free: list[Column],
    ends: list[np.ndarray],
    n_nodes: int,
    options: Options,
    is_undirected: np.ndarray | bool = False,
) -> Links:
    """Link the positions in `ends`, taking what else there is from `free` columns.

    `is_undirected` marks the rows that their file declares to have no direction.
    """
    roles = _choose_columns(table, free, options)
    options.report.columns |= roles
    weights = np.ones(len(table), np.float32)
    if "weight" in roles:
        given = read_numbers(table, roles["weight"], ", or pass weight=False")
        _refuse_gaps(given, table, roles["weight"], "weight")
        weights = to_float32(given, "weights")
        if np.count_nonzero(weights) < np.count_nonzero(given):
            raise ValueError("Some of the weights vanish in float32. Rescale them.")
    times, zone = None, None
    if "time" in roles:
        given = read_times(table, roles["time"], options.report, ", or pass time=False")
        _refuse_gaps(given, table, roles["time"], "time")
        times = given.copy()  # it outlives the caller's table
        zone = time_zone(table, roles["time"]) if times.dtype.kind == "M" else None
    types, type_names = None, None
    if "link_type" in roles and len(table):
        types, type_names = _read_types(table, roles["link_type"])
    rows = LinkTable(ends[0], ends[1], weights, times, types)
    if options.report.format == "matrix":  # a zero only names its row and its column
        rows = rows.take(table.columns["weight"] != 0)

    is_link = rows.sources != rows.targets
    warn_of_self_loops(rows.n_rows - int(is_link.sum()), options)
    is_mirrored = is_link & is_undirected
    if len(table) and np.all(is_undirected) and not options.directed:
        options = replace(options, symmetrize="sum")  # a-b and b-a are one link twice
    elif is_mirrored.any() and options.symmetrize != "sum":
        if times is not None and not options.directed and options.symmetrize == "max":
            rows, is_mirrored = _along_directed_rows(rows, is_mirrored)
        mirrored = rows.take(is_mirrored).flipped(np.array(True))
        rows = LinkTable.concat([rows, mirrored])
        is_link = rows.sources != rows.targets
    if not is_link.all():
        rows = rows.take(is_link)
    if n_zero := rows.n_zero_totals():
        options.report._warn(
            f"{n_zero:,} pair(s) have a total weight of zero, which means no link. "
            "To count every row as a link, pass weight=False."
        )
    links = Links.from_rows(
        rows,
        n_nodes,
        directed=options.directed,
        type_names=type_names,
        symmetrize=options.symmetrize,
        time_zone=zone,
    )
    if len(links) < rows.n_rows:
        merged = "" if links.directed else f", and directions by {links.symmetrize!r}"
        options.report.notes.append(
            f"{rows.n_rows:,} rows made {len(links):,} links. Repeats were merged by "
            f"their sum{merged}."
        )
    has_weights = "weight" in roles and table.columns[roles["weight"]].dtype.kind != "b"
    return replace(links, is_unweighted=not has_weights)


def _along_directed_rows(
    rows: LinkTable, is_undirected: np.ndarray
) -> tuple[LinkTable, np.ndarray]:
    """Turn undirected rows the way that their link runs, so each can be one event.

    Also mark those whose link runs both ways, which must count in both sums.
    """
    keys, order = rows.keys(False), np.argsort(is_undirected, kind="stable")
    distinct, firsts = np.unique(keys[order], return_index=True)
    leaders = order[firsts][np.searchsorted(distinct, keys)]
    is_against = rows.sources != rows.sources[leaders]
    is_two_way = np.isin(keys, keys[is_against & ~is_undirected])
    return rows.flipped(is_against & is_undirected), is_undirected & is_two_way


def _refuse_gaps(values: np.ndarray, table: Table, name: Column, role: str) -> None:
    problem = f"is missing or infinite. Fill it in, drop the row, or pass {role}=False."
    table.refuse(name, ~np.isfinite(values), slice(None), problem, role)


def _choose_columns(table: Table, free: list, options: Options) -> dict[str, Column]:
    """Return the weight, time and type columns: those given, or else inferred."""
    roles = given_columns(list(table.columns), options, ("weight", "time", "link_type"))
    taken = [*roles.values(), options.report.columns.get("direction")]
    # A date and its time of day count as one column, under the name of the latter.
    timed = [roles.get("time")] if options.time is not None else free
    taken += [date_column(table, name) for name in timed if name is not None]
    free = [name for name in free if name not in taken]
    free = [name for name in free if not is_empty(table.columns[name])]
    guesses: dict[str, Column] = {}
    if table.has_header:
        guesses = {"weight": weight_column(table, free), "time": time_column(free)}
    elif options.weight is None or options.time is None:
        time = next((name for name in free if looks_like_times(table, name)), None)
        others = [name for name in free if name != time][:1]
        weight = next((n for n in others if holds(table.columns[n], is_number)), None)
        guesses = {"weight": weight, "time": time}
    guessed = {
        role: name
        for role, name in guesses.items()
        if name is not None and getattr(options, role) is None
    }
    _explain_guesses(table, guessed, options)
    options.report.unused += [name for name in free if name not in guessed.values()]
    _warn_of_unused(table, [n for n in free if n not in guesses.values()], options)
    return roles | guessed


def _explain_guesses(table: Table, guessed: dict, options: Options) -> None:
    """Record columns chosen by position, and warn if their role is doubtful."""
    for role, name in guessed.items():
        if not table.has_header:
            options.report._guesses += f" Column {name} was taken for the {role}s."
        if not holds(table.columns[name], is_number):
            continue
        is_alone = len(guessed) == 1 and options.weight is options.time is None
        if table.has_header:
            is_plain = role == "weight" or named_like([name], TIMES)
            if not (is_plain or looks_like_times(table, name)):
                options.report._warn(
                    f"Column {name!r} was taken for the links' times, but may hold "
                    f"durations. Pass time={name!r} or time=False."
                )
        elif is_alone and (
            role == "time" or np.median(read_numbers(table, name)) >= 1e4
        ):
            options.report._warn(
                f"Column {name} looks like times, but may be weights. Say which it is "
                f"with time={name} or weight={name}."
            )


def _warn_of_unused(table: Table, unused: list, options: Options) -> None:
    others = []
    for name in unused:
        if words(name)[-1:] in (("type",), ("label",), ("kind",), ("interaction",)):
            n_types = len(set(map(str, distinct_cells(table, name).distinct)))
            if 1 < n_types <= MAX_LINK_TYPES and options.link_type is None:
                options.report._warn(
                    f"Column {name!r} was not used, so its {n_types} kinds of link are "
                    f"merged. Pass link_type={name!r} to keep them apart, or "
                    "link_type=False."
                )
        elif not is_row_number(name) and words(name) != ("id",):
            others.append(name)
    if others and options.weight is None:
        options.report._warn(
            f"The column(s) {abbreviated(others)} were not used. Name one with "
            "weight=, time= or link_type=, or pass weight=False."
        )


def _read_types(table: Table, name: Column) -> tuple[np.ndarray, tuple]:
    """Number the values of a column."""
    codes, distinct = factorize(table.columns[name])
    values = distinct.tolist()
    values = [plain_texts([v])[0] if isinstance(v, str) else v for v in values]
    is_blank = np.array([is_missing(value) or value == "" for value in values], bool)
    problem = "is missing. Fill it in or drop the row."
    table.refuse(name, is_blank, codes, problem, "link type")
    names = tuple(dict.fromkeys(values))
    check_type_names(names)
    return np.array([names.index(value) for value in values], np.int8)[codes], names


def warn_of_self_loops(count: int, options: Options) -> None:
    """Say how many self loops were left out, if any."""
    hint = " If the two ends are different kinds of node, pass bipartite=True."
    if count:
        options.report._warn(
            f"Dropped {count:,} self loop(s); their nodes are kept."
            + (hint if options.bipartite is None and not options.directed else "")
        )
