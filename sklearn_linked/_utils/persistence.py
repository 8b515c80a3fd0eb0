"""The format version that every pickled object carries.

A pickle holds only public classes, builtins and arrays, so private modules may move.
To change what an object stores, raise `FORMAT_VERSION` and add a step in `_migrations`.
"""

from typing import Any

FORMAT_VERSION = 3
_KEY = "_sklearn_linked_format"


def stamp_state(state: dict[str, Any]) -> dict[str, Any]:
    """Return `state` with the format version added."""
    return {**state, _KEY: FORMAT_VERSION}


def read_state(state: dict[str, Any], owner: object) -> tuple[dict[str, Any], int]:
    """Return `state` without its stamp, and its version, unless that is too new."""
    state = dict(state)
    version = state.pop(_KEY, FORMAT_VERSION)
    check_version(type(owner).__name__, version, FORMAT_VERSION)
    return state, version


def check_version(what: str, version: int, newest: int) -> None:
    """Refuse a format that is newer than the newest that this release reads."""
    if version > newest:
        raise ValueError(
            f"This {what} was stored in format version {version} by a newer release of "
            f"sklearn_linked; this release reads up to version {newest}. Upgrade "
            "sklearn_linked to open it."
        )


def renamed(state: dict[str, Any] | None, **new_names: str) -> dict[str, Any] | None:
    """Return `state` with the keys that `new_names` maps replaced."""
    if state is None:
        return None
    return {new_names.get(key, key): value for key, value in state.items()}
