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
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This {type(owner).__name__} was stored in format version {version} by a "
            f"newer release of sklearn_linked; this release reads up to version "
            f"{FORMAT_VERSION}. Upgrade sklearn_linked to open it."
        )
    return state, version


def renamed(state: dict[str, Any] | None, **new_names: str) -> dict[str, Any] | None:
    """Return `state` with the keys that `new_names` maps replaced."""
    if state is None:
        return None
    return {new_names.get(key, key): value for key, value in state.items()}
