"""Arrays, tables and Python values as JSON plus plain arrays, never as pickles.

A value that JSON cannot hold becomes `{"kind": ..., ...}`. Stored files depend on
these kinds: add to them, but never change one.
"""

import datetime
import decimal
import sys
import uuid
import zoneinfo
from collections.abc import Callable
from typing import Any

import numpy as np

from .._graph.attributes import is_frame
from .._tables.table import as_column
from .._utils.optional import pd
from .._utils.time_zones import zone_name

Store = Callable[[np.ndarray], str]
Load = Callable[[str], np.ndarray]

_MICROSECOND = datetime.timedelta(microseconds=1)
_CONTAINERS = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
# For each kind: its type, and the functions to and from text.
_TEXT_TYPES: dict[str, tuple[type, Callable, Callable]] = {
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "date": (datetime.date, str, datetime.date.fromisoformat),
    "datetime": (datetime.datetime, str, datetime.datetime.fromisoformat),
    "time": (datetime.time, str, datetime.time.fromisoformat),
    "timedelta": (
        datetime.timedelta,
        lambda duration: str(duration // _MICROSECOND),
        lambda text: int(text) * _MICROSECOND,
    ),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "uuid": (uuid.UUID, str, uuid.UUID),
}


def encode(value: object, store: Store) -> object:
    """Return `value` for JSON, handing its numeric arrays to `store`."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, np.datetime64 | np.timedelta64):
        return {
            "kind": "moment",
            "ticks": int(value.view("i8")),
            "type": value.dtype.str,
        }
    if isinstance(value, np.generic):
        return encode(value.item(), store)
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "OT":
            return {"kind": "array", "member": store(value)}
        items = [encode(item, store) for item in value.flat]
        return {"kind": "objects", "items": items, "shape": value.shape}
    if type(value) is dict:
        items = [[encode(k, store), _encode_in(k, x, store)] for k, x in value.items()]
        return {"kind": "dict", "items": items}
    for kind, container in _CONTAINERS.items():
        if isinstance(value, container):
            return {"kind": kind, "items": [encode(item, store) for item in value]}
    if (
        isinstance(value, datetime.datetime)
        and (zone := value.tzinfo)
        and zone.utcoffset(None) is None
    ):
        # As text it would keep only the offset that its zone has on that day.
        moment = encode(value.astimezone(datetime.UTC), store)
        return {"kind": "zoned", "moment": moment, "zone": zone_name(zone)}
    for kind, (text_type, to_text, _) in _TEXT_TYPES.items():
        if type(value) is text_type:
            return {"kind": kind, "text": to_text(value)}
    return _encode_pandas(value, store)


def _encode_in(name: object, value: object, store: Store) -> object:
    """Encode the content of a table or a column, and name that in an error."""
    try:
        return encode(value, store)
    except ValueError as error:
        place = "" if name is None else f"In {name!r}: "
        raise ValueError(f"{place}{error}") from error


def _encode_pandas(value: object, store: Store) -> object:
    if sys.modules.get("pandas"):
        if value is pd.NA or value is pd.NaT:
            return {"kind": "NA" if value is pd.NA else "NaT"}
        if isinstance(value, pd.Timestamp):
            return {"kind": "Timestamp", "text": value.isoformat()}
    if not is_frame(value):
        raise ValueError(
            f"A {type(value).__name__} cannot be saved without pickle. Turn such "
            "names, attributes or node data into numbers or text."
        )
    index = _encode_index(value.index, store)
    if value.ndim == 1:
        column, name = _encode_column(value, store), encode(value.name, store)
        return {"kind": "Series", "column": column, "name": name, "index": index}
    columns = [_encode_column(column, store) for _, column in value.items()]
    names = _encode_index(value.columns, store)
    return {"kind": "DataFrame", "columns": columns, "names": names, "index": index}


def _encode_index(index: "pd.Index", store: Store) -> dict[str, object]:
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    return {
        "levels": [_encode_column(level.to_series(), store) for level in levels],
        "names": encode(list(index.names), store),
    }


def _encode_column(column: "pd.Series", store: Store) -> dict[str, object]:
    dtype = column.dtype
    parts: dict[str, object]
    if isinstance(dtype, np.dtype):
        parts = {"values": column.to_numpy()}
    elif isinstance(dtype, pd.CategoricalDtype):
        parts = {
            "values": column.cat.codes.to_numpy(),
            "categories": pd.Series(dtype.categories),
            "ordered": bool(dtype.ordered),
        }
    elif isinstance(dtype, pd.DatetimeTZDtype):
        parts = {
            "values": column.dt.tz_convert(None).to_numpy(),
            "zone": zone_name(dtype.tz),
        }
    elif isinstance(dtype, pd.PeriodDtype):
        parts = {"values": column.dt.start_time.to_numpy(), "type": str(dtype)}
    elif isinstance(dtype, pd.SparseDtype):
        parts = {
            "values": column.array.sp_values,
            "rows": column.array.sp_index.to_int_index().indices,
            "fill": dtype.fill_value,
            "length": len(column),
        }
    else:
        parts = {"values": column.to_numpy(dtype=object), "type": str(dtype)}
        try:
            pd.api.types.pandas_dtype(parts["type"])
        except (TypeError, NotImplementedError):  # its name does not bring it back
            del parts["type"]
    return {key: _encode_in(column.name, part, store) for key, part in parts.items()}


def decode(value: object, load: Load) -> Any:
    """Undo `encode`."""
    if not isinstance(value, dict):
        return value
    kind = value["kind"]
    if kind == "array":
        return load(value["member"])
    if kind == "moment":
        return np.int64(value["ticks"]).view(value["type"])
    if kind == "dict":
        return {decode(key, load): decode(item, load) for key, item in value["items"]}
    if kind == "zoned":
        moment = decode(value["moment"], load)
        return moment.astimezone(zoneinfo.ZoneInfo(value["zone"]))
    if kind in _TEXT_TYPES:
        return _TEXT_TYPES[kind][2](value["text"])
    if kind == "objects" or kind in _CONTAINERS:
        items = (decode(item, load) for item in value["items"])
        if kind == "objects":
            return as_column(items).reshape(value["shape"])
        return _CONTAINERS[kind](items)
    return _decode_pandas(value, load)


def _decode_pandas(value: dict, load: Load) -> object:
    kind = value["kind"]
    if kind in ("NA", "NaT"):
        return getattr(pd, kind)
    if kind == "Timestamp":
        return pd.Timestamp(value["text"])
    if kind == "Series":
        table = _decode_column(value["column"], load)
        table.name = decode(value["name"], load)
    else:
        columns = [_decode_column(column, load) for column in value["columns"]]
        table = pd.DataFrame(dict(enumerate(columns)))
        table.columns = _decode_index(value["names"], load)
    table.index = _decode_index(value["index"], load)
    return table


def _decode_index(value: dict, load: Load) -> "pd.Index":
    levels = [_decode_column(level, load) for level in value["levels"]]
    names = decode(value["names"], load)
    if len(levels) > 1:
        return pd.MultiIndex.from_arrays(levels, names=names)
    level = levels[0]
    return pd.Index(level, dtype=level.dtype, name=names[0], tupleize_cols=False)


def _decode_column(value: dict, load: Load) -> "pd.Series":
    parts = {key: decode(part, load) for key, part in value.items()}
    values = parts["values"]
    if "categories" in parts:
        dtype = pd.CategoricalDtype(parts["categories"], parts["ordered"])
        return pd.Series(pd.Categorical.from_codes(values, dtype=dtype))
    if "zone" in parts:
        return pd.Series(values).dt.tz_localize("UTC").dt.tz_convert(parts["zone"])
    if "rows" in parts:
        column = np.full(parts["length"], parts["fill"], dtype=values.dtype)
        column[parts["rows"]] = values
        return pd.Series(pd.arrays.SparseArray(column, fill_value=parts["fill"]))
    return pd.Series(values, dtype=parts.get("type", values.dtype))
