"""A database's schema as text, and as a picture for notebooks."""

from html import escape

from .store import Store

_BOX_WIDTH, _LINE_HEIGHT, _GAP = 190, 18, 70
MAX_COLUMNS_SHOWN = 8


def _lines(store: Store, name: str, primary_key: str | None) -> list[str]:
    table = store.tables[name]
    lines = [] if primary_key is None else [f"{primary_key} (key)"]
    lines += [f"{column} -> {key.parent}" for column, key in table.keys.items()]
    lines += [] if table.time_column is None else [f"{table.time_column} (time)"]
    lines += list(table.columns)[:MAX_COLUMNS_SHOWN]
    if len(table.columns) > MAX_COLUMNS_SHOWN:
        lines.append(f"and {len(table.columns) - MAX_COLUMNS_SHOWN} more")
    return lines


def schema_text(store: Store, primary_keys: dict[str, str]) -> str:
    """Return one line a table."""
    lines = [
        f"  {name}: {table.n_rows:,} rows; "
        + ", ".join(_lines(store, name, primary_keys.get(name)))
        for name, table in store.tables.items()
    ]
    return "\n".join(["Database(", *lines, ")"])


def schema_svg(store: Store, primary_keys: dict[str, str]) -> str:
    """Return one box a table, with children to the right of their parents."""
    depths: dict[str, int] = {}
    for name in sorted(store.tables, key=lambda name: len(store.tables[name].keys)):
        parents = [key.parent for key in store.tables[name].keys.values()]
        depths[name] = 1 + max((depths.get(p, -1) for p in parents), default=-1)
    corners, bottoms, shapes = {}, dict.fromkeys(depths.values(), 2), []
    for name, table in store.tables.items():
        x, y = 2 + depths[name] * (_BOX_WIDTH + _GAP), bottoms[depths[name]]
        lines = _lines(store, name, primary_keys.get(name))
        height = (len(lines) + 1.5) * _LINE_HEIGHT
        corners[name] = x, y
        bottoms[depths[name]] += int(height) + _LINE_HEIGHT
        shapes.append(
            f'<rect x="{x}" y="{y}" width="{_BOX_WIDTH}" height="{height}" rx="4" '
            'fill="none" stroke="gray"/>'
        )
        for row, line in enumerate([f"{name} ({table.n_rows:,} rows)", *lines], 1):
            weight = "bold" if row == 1 else "normal"
            shapes.append(
                f'<text x="{x + 6}" y="{y + row * _LINE_HEIGHT}" '
                f'font-weight="{weight}">{escape(line)}</text>'
            )
    for name, table in store.tables.items():
        for row, key in enumerate(table.keys.values(), 2 + (name in primary_keys)):
            (x, y), (parent_x, parent_y) = corners[name], corners[key.parent]
            if key.parent != name:
                shapes.append(
                    f'<path d="M{x} {y + row * _LINE_HEIGHT - 4} L'
                    f'{parent_x + _BOX_WIDTH} {parent_y + 14}" stroke="steelblue"/>'
                )
    width = (max(depths.values()) + 1) * (_BOX_WIDTH + _GAP)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" font-size="12" '
        f'height="{max(bottoms.values())}" fill="currentColor">{"".join(shapes)}</svg>'
    )
