"""Readable names for features, such as "orders.amount.sum(28D)"."""

from .features import ALL_TIME, Feature
from .history import Path
from .store import Store

# The names of the features that read no other feature, given the rest of their tuple.
_TEMPLATES = {
    "number": "{0}",
    "missing": "{0}.missing",
    "contains": "{0}.contains({1})",
    "calendar": "{0}()",
    "embedding": "embedding({1})",
    "gap": "gap",
}


def describe(store: Store, table: str, feature: Feature) -> tuple[str, str, str | None]:
    """Return a feature's name, and the table and column (or None) that it reads."""
    column = None
    match feature:
        case "parent", key, inner:
            parent = store.tables[table].keys[key].parent
            name, table, column = describe(store, parent, inner)
            name = f"{key}.{name}"
        case "recent", path, n, inner:
            name, table, column = describe(store, path[-1][0], inner)
            step = "last" if n == 1 else f"mean_of_last({n})"
            name = f"{_path_name(store, path)}.{step}.{name}"
        case "children", path, statistic, length, inner:
            table, window = path[-1][0], _window_name(store, length)
            if statistic in ("recency", "tenure"):
                name = statistic
            elif inner[0] in ("row", "new time"):
                name = f"{'count' if inner[0] == 'row' else 'count_times'}({window})"
            else:
                name, table, column = describe(store, table, inner)
                name = f"{name}.{statistic}({window})"
            name = f"{_path_name(store, path)}.{name}"
        case "repeats", keys, order, length:
            name = f"{order}({', '.join(keys)}).count({_window_name(store, length)})"
            column = keys[1] if keys[1] in store.tables[table].columns else None
        case "relative", own, usual:
            name, _, column = describe(store, table, own)
            name = f"{name}.relative_to({describe(store, table, usual)[0]})"
        case "distinct", path, n, column:
            table = path[-1][0]
            name = f"{_path_name(store, path)}.{column}.distinct_in_last({n})"
            column = column if column in store.tables[table].columns else None
        case "pending", path, column:
            table = path[-1][0]
            name = f"{_path_name(store, path)}.{column}.count_pending"
        case "once", _, inner:
            name, _, column = describe(store, table, inner)
        case "within", column, category, value:
            name = f"{column}[{category}={value}]"
        case "between", column, start:
            name = (
                f"{column}.since({start or store.tables[table].time_column or 'time'})"
            )
        case "id_effect", _, index:
            name = f"effect{index or ''}"
        case "effect", _, index, column:
            name = f"{column or store.tables[table].time_column}.effect{index or ''}"
        case "age", column:
            name = f"{column or store.tables[table].time_column}.age"
        case "equals", column, value:
            name = f"{column}={value if isinstance(value, str) else int(value)}"
        case "known", *_:
            name, column = _target_name(store, table, feature), "(known targets)"
        case _:
            name = _TEMPLATES[feature[0]].format(*feature[1:])
            if feature[0] in ("number", "missing", "contains"):
                column = feature[1]
    return name, table, column


def _path_name(store: Store, path: Path) -> str:
    """Name a path by its tables, with the key where a table points twice to another."""
    steps = []
    for table, column in path:
        keys = store.tables[table].keys
        n_alike = sum(key.parent == keys[column].parent for key in keys.values())
        steps.append(table if n_alike == 1 else f"{table}[{column}]")
    return ".".join(steps)


def _window_name(store: Store, length: float) -> str:
    return "all" if length == ALL_TIME else store.clock.label(length)


def _target_name(store: Store, table: str, feature: Feature) -> str:
    _, method, index, *routes, output = feature
    target = f"target{index or ''}"
    if method == "reverse":
        return f"reverse.{target}"
    if not routes:
        return f"{target}.{output.format(*store.tables[table].keys)}"
    route, known_route = (
        f"{_path_name(store, r[0])}.{r[1]}" if len(r) == 2 else r[0] if r else "self"
        for r in routes
    )
    role = "" if known_route in (route, "self") else f".as({known_route})"
    return f"{route}{role}.{target}.{output}"
