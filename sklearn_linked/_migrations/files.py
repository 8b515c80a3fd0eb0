"""Older formats of the files that `write_graph` saves."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._utils.optional import import_optional
from .._utils.time_zones import offset_name
from .graph import events_from_format_1

Manifest = dict[str, Any]


def upgrade_manifest(
    manifest: Manifest,
    load_timed_adjacency: Callable[[dict, object], tuple[sp.csr_array, np.ndarray]],
) -> Manifest:
    """Return a file's manifest in the present format."""
    if manifest["version"] < 2:
        events = None
        if manifest["times"] is not None:
            parts = load_timed_adjacency(manifest["adjacency"], manifest["times"])
            columns = events_from_format_1(*parts)._asdict()  # type: ignore[union-attr]
            events = {"kind": "dict", "items": list(columns.items())}
        manifest |= {
            "matrices": [manifest["adjacency"]],
            "directed": False,
            "link_types": None,
            "source_masks": {"kind": "dict", "items": []},
            "events": events,
            "symmetrize": "max",
        }
    if manifest["version"] < 3:
        manifest |= dict.fromkeys(["one_way", "time_zone", "known_until"])
        manifest["is_unweighted"] = False
        _rename_zones(manifest["attribute_table"])
    return manifest


def _rename_zones(part: object) -> None:
    if isinstance(part, dict) and "zone" in part:
        part["zone"] = _zone_from_text(part["zone"])
    elif isinstance(part, dict | list):
        for item in part.values() if isinstance(part, dict) else part:
            _rename_zones(item)


def _zone_from_text(text: str) -> str:
    """Name the zone that was saved as `str(zone)`. The times themselves are in UTC."""
    if offset := re.fullmatch(r"tzoffset\(.*, (-?\d+)\)", text):
        return offset_name(int(offset[1]))
    if offset := re.fullmatch(r"pytz\.FixedOffset\((-?\d+)\)", text):
        return offset_name(60 * int(offset[1]))
    name = re.sub(r"^tzfile\('(.*zoneinfo/)?(.*)'\)$", r"\2", text)
    pandas = import_optional("pandas", "Reading a graph that holds a table")
    try:
        pandas.Timestamp(0, tz=name)
    except (LookupError, ValueError, OSError):  # only the label of an offset was saved
        return "UTC"
    return name
