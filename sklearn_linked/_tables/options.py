"""What a user says about a graph's tables, and the report of what was assumed."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from .._graph.adjacency import check_direction
from .._utils.warnings import warn

# A column's name or position. False turns a guess off.
Column: TypeAlias = Hashable
Columns: TypeAlias = Column | Iterable[Column]


@dataclass(repr=False)
class Report:
    """How a graph was read; see `Graph.report`."""

    format: str | None = None
    columns: dict[str, Columns] = field(default_factory=dict)
    unused: list[Column] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Choices made by column position. Messages end with them, as a likely cause.
    _guesses: str = ""

    def _warn(self, message: str) -> None:
        self.notes.append(message)
        warn(message + self._guesses)

    def __repr__(self) -> str:
        facts = {"format": self.format, **self.columns, "unused": self.unused}
        lines = [
            f"{role}: {abbreviated(value) if isinstance(value, list) else value}"
            for role, value in facts.items()
            if value not in (None, [])
        ]
        return "\n".join(lines + self.notes)


@dataclass(frozen=True)
class Options:
    """The options of `Graph.from_edgelist`; None leaves a choice open."""

    source: Column = None
    target: Column = None
    weight: Column = None
    time: Column = None
    link_type: Columns = None
    node_id: Column = None
    attributes: Columns = None
    labels: Columns = None
    bipartite: bool | None = None
    directed: bool = False
    symmetrize: str = "max"
    report: Report = field(default_factory=Report)

    def __post_init__(self) -> None:
        check_direction(self.directed, self.symmetrize, self.bipartite)


def abbreviated(names: list) -> str:
    """Format a list for a message, showing at most ten items."""
    more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
    return f"{names[:10]}{more}"
