"""Size limits, checked before anything large is allocated."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

# Kernels index with 32-bit integers.
MAX_NODES = 500_000_000
MAX_COLUMNS = 500_000_000
MAX_NONZEROS = 2**31 - 1
# Where versions 2 and 1 of control groups keep the limit, by the controller's name.
_LIMIT_FILES = {
    "": ("sys/fs/cgroup", "memory.max"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
}


def check_limit(count: int, limit: int, what: str) -> None:
    """Refuse more than `limit` of `what`."""
    if count > limit:
        raise ValueError(
            f"{count:,} {what} are more than the limit of {limit:,}. If ids were used "
            "as positions, build the graph with Graph.from_edgelist instead."
        )


def _physical_memory() -> float:
    try:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError, OSError):
        return float("inf")


def container_memory(root: Path = Path("/")) -> float:
    """Return the tightest memory limit on this process's Linux control groups."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return float("inf")
    limits = [float("inf")]
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if controllers not in _LIMIT_FILES:
            continue
        mount, name = _LIMIT_FILES[controllers]
        group = PurePosixPath(path.lstrip("/"))
        # A parent's limit binds too, and a container sees its own group as the top one.
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                limits.append(int((root / mount / folder / name).read_text()))
    return min(limits)


@cache
def machine_memory() -> float:
    """Return the bytes that this process may use, or infinity if nothing says."""
    return min(_physical_memory(), container_memory())


def check_memory(n_bytes: float, what: str, advice: str) -> None:
    """Refuse work that needs more memory than the machine or container has."""
    available = machine_memory()
    if n_bytes > available:
        raise ValueError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB of memory, and this machine "
            f"or container has {available / 1e9:,.1f} GB. {advice}"
        )
