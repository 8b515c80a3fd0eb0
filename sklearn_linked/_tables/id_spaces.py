"""Keeping ids of different kinds of node apart, such as user 17 and item 17."""

import itertools
import re
from dataclasses import replace

import numpy as np

from .._graph.link_table import MAX_LINK_TYPES
from .ids import factorize, read_ids
from .options import Column, Options
from .roles import are_users_and_items, given_columns
from .table import Table

SEVERAL_TABLES = "For tables that each have their own ids, use sklearn_linked.Database."
# Fewer ids than this can form a range by chance.
_MIN_IDS = 10


def id_space(name: Column) -> str:
    """Return the kind of node in a header of Neo4j such as `:END_ID(Film)`, or ""."""
    return "".join(re.findall(r"[:_]ID\((.*)\)$", str(name)))


def settle_node_sets(
    table: Table, ends: tuple[Column, Column], is_one_table: bool, options: Options
) -> Options:
    """Choose two node sets if the user left it open and the header calls for them."""
    if options.bipartite is not None:
        return options
    spaces = [id_space(end) for end in ends]
    is_recbole = are_users_and_items(*ends) and str(ends[0]).endswith(":token")
    if is_recbole or (all(spaces) and spaces[0] != spaces[1]):
        return replace(options, bipartite=True)
    if not are_users_and_items(*ends):
        return options
    users, items = (set(map(str, read_ids(table, end).distinct)) for end in ends)
    needs_one_set = options.directed or options.link_type or is_one_table
    if needs_one_set or options.symmetrize == "mutual" or users.isdisjoint(items):
        options.report._warn(
            f"{ends[0]!r} and {ends[1]!r} were read as one node set, where equal ids "
            "are one node. Pass bipartite=True for two sets, or bipartite=False."
        )
        return options
    options.report._warn(
        f"{ends[0]!r} and {ends[1]!r} share ids, and were read as two node sets to "
        "keep them apart. Pass bipartite=True, or bipartite=False for one set."
    )
    return replace(options, bipartite=True)


def refuse_merged_tables(
    table: Table, ends: list[np.ndarray], names: np.ndarray, options: Options
) -> None:
    """Refuse link types whose ends are the row numbers of different tables."""
    column = given_columns(list(table.columns), options, ("link_type",)).get(
        "link_type"
    )
    if column is None or names.dtype == object:
        return
    codes, types = factorize(table.columns[column])
    if len(types) > MAX_LINK_TYPES:
        return  # they are refused later
    sources, targets = (
        {kind: names[end[codes == code]] for code, kind in enumerate(types.tolist())}
        for end in ends
    )
    if options.bipartite:
        suspects = {
            f"targets of {one!r} and of {two!r}": (targets[one], targets[two])
            for one, two in itertools.combinations(targets, 2)
        }
    else:
        suspects = {
            f"sources and the targets of {kind!r}": (sources[kind], targets[kind])
            for kind in sources
            # In a tree or in citations, ids rise along every link, or fall.
            if 0 < np.mean(sources[kind] < targets[kind]) < 1
        }
    for what, pair in suspects.items():
        short, long = sorted(map(np.unique, pair), key=np.max)
        if _are_two_ranges(short, long):
            way_out = (
                "list them in nodes=" if options.bipartite else "pass bipartite=False"
            )
            raise ValueError(
                f"The {what} look like the rows of two tables, with ids up to "
                f"{short[-1]} and {long[-1]}, and equal ids would become one node. "
                f"{SEVERAL_TABLES} If equal ids are one node, {way_out}."
            )


def _are_two_ranges(short: np.ndarray, long: np.ndarray) -> bool:
    """Tell whether both count up from about 0, and one stops well before the other."""
    end = short[-1]
    n_beyond = np.count_nonzero(long > end)
    is_filled = short[0] >= 0 and len(short) > max(end / 2, 2)
    starts_alike = 2 * np.count_nonzero(long <= end) / (end + 1) > len(long) / long[-1]
    return bool(
        is_filled and starts_alike and n_beyond >= max(_MIN_IDS, len(long) / 10)
    )
