"""Readable names for features, such as "orders.amount.sum(28D)"."""

from typing import NamedTuple

from .features import ALL_TIME, TARGET_KINDS, Feature
from .history import Path
from .store import Store


class Description(NamedTuple):
    """A feature's name, and the table and column (or None) whose values it reads."""

    name: str
    table: str
    column: str | None = None


def describe(store: Store, table: str, feature: Feature) -> Description:
    """Describe a feature of a table's rows."""
    kind, key = feature[:2]
    if kind in TARGET_KINDS:
        return _describe_target(store, table, feature)
    if kind == "parent":
        inner = describe(store, store.tables[table].keys[key].parent, feature[2])
        return inner._replace(name=f"{key}.{inner.name}")
    if kind == "recent":
        inner = describe(store, key[-1][0], feature[3])
        step = "last" if feature[2] == 1 else f"mean_of_last({feature[2]})"
        return inner._replace(name=f"{path_name(store, key)}.{step}.{inner.name}")
    if kind == "children":
        return _describe_aggregate(store, *feature[1:])
    if kind == "repeats":
        window = _window_name(store, feature[2])
        return Description(f"same({key[0]}, {key[1]}).count({window})", table)
    if kind == "calendar":
        return Description(f"{key}()", table)
    if kind == "embedding":
        return Description(f"embedding({feature[2]})", table)
    if kind == "age":
        name = key or store.tables[table].time_column
        return Description(f"{name}.age", table, key)
    if kind == "equals":
        value = feature[2] if isinstance(feature[2], str) else int(feature[2])
        return Description(f"{key}={value}", table, key)
    if kind == "contains":
        return Description(f"{key}.contains({feature[2]})", table, key)
    return Description(key if kind == "number" else f"{key}.{kind}", table, key)


def _describe_aggregate(
    store: Store, path: Path, statistic: str, length: float, value: Feature
) -> Description:
    table, prefix, window = (
        path[-1][0],
        path_name(store, path),
        _window_name(store, length),
    )
    if statistic in ("recency", "tenure"):
        return Description(f"{prefix}.{statistic}", table)
    if value[0] in ("row", "new time"):
        noun = "count" if value[0] == "row" else "count_times"
        return Description(f"{prefix}.{noun}({window})", table)
    inner = (
        Description("gap", table)
        if value == ("gap",)
        else describe(store, table, value)
    )
    return inner._replace(name=f"{prefix}.{inner.name}.{statistic}({window})")


def path_name(store: Store, path: Path) -> str:
    """Name a path by its tables, with the key where a table points twice to another."""
    steps = []
    for table, column in path:
        keys = store.tables[table].keys
        n_alike = sum(key.parent == keys[column].parent for key in keys.values())
        steps.append(table if n_alike == 1 else f"{table}[{column}]")
    return ".".join(steps)


def _window_name(store: Store, length: float) -> str:
    return "all" if length == ALL_TIME else store.clock.label(length)


def _route_name(store: Store, route: tuple) -> str:
    if len(route) == 2:
        return f"{path_name(store, route[0])}.{route[1]}"
    return route[0] if route else "self"


def _describe_target(store: Store, table: str, feature: Feature) -> Description:
    target = f"target{feature[-1] or ''}"
    if feature[0] == "known":
        route, known_route = (_route_name(store, route) for route in feature[1:3])
        role = "" if known_route in (route, "self") else f".as({known_route})"
        name = f"{route}{role}.{target}.{feature[3]}"
    elif feature[0] == "reverse":
        name = f"reverse.{target}"
    else:
        first, second = list(store.tables[table].keys)[:2]
        output = feature[1].replace("first ", f"{first}.")
        name = f"{target}.{output.replace('second ', f'{second}.')}"
    return Description(name, table, "(known targets)")
