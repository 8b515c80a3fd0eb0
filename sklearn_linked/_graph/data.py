"""The checked contents of a whole graph, which views share and estimators read."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._utils.arrays import sorted_unique
from .attributes import column_sides, numeric_attributes, take_rows
from .links import Links
from .nodes import Nodes
from .relations import Relation


class AttributeSource(NamedTuple):
    """How a database's graph got its attributes; `encode` builds other columns."""

    nodes: Nodes
    names: np.ndarray | None
    encode: Callable[[list[str]], tuple[Any, np.ndarray | None]]


@dataclass(frozen=True, eq=False)
class GraphData:
    """Nodes, links and attributes by position. Derive others with `replace`.

    `pairing` holds an `EdgePairer`'s settings, not its pairs: a model works them out
    on the nodes it may see, so that pairs never leak across a split. `is_unlisted`
    marks nodes that no node table had, whose attributes are only placeholders. In an
    update, a graph that `replaces` gives its links' totals, not additions to them.
    A database's graph has a `source`, which is never stored.
    `cache` is for what follows from the data alone, never from a model.
    """

    nodes: Nodes
    links: Links
    attributes: Any = None
    attribute_names: np.ndarray | None = None
    node_data: dict[str, np.ndarray] = field(default_factory=dict)
    pairing: dict[str, Any] | None = None
    is_unlisted: np.ndarray | None = None
    replaces: bool = False
    source: AttributeSource | None = field(default=None, repr=False)
    cache: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        # Links between two sets always run the same way.
        if self.nodes.sides is not None and self.links.one_way is not None:
            object.__setattr__(self, "links", replace(self.links, one_way=None))

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def adjacency(self) -> sp.csr_array:
        """The links as one symmetric matrix, whatever their direction and type."""
        return self.links.matrix("both")

    def relation(self, link_type: int | None = None) -> Relation:
        """Return who may link to whom by links of one type, or of any."""
        key = "relation", link_type
        if key not in self.cache:
            self.cache[key] = Relation.of(self.nodes, self.links, link_type)
        return self.cache[key]

    def relations(self) -> list[Relation]:
        """Return the relation of each link type, and last that of links of any type."""
        codes = range(len(self.links.type_names or ()))
        return [self.relation(code) for code in (*codes, None)]

    @cached_property
    def features(self) -> sp.csr_array | None:
        """The attributes as float32 CSR; raises if they are not all numbers."""
        return numeric_attributes(self.attributes)

    @cached_property
    def attribute_sides(self) -> np.ndarray | None:
        """With two node sets, the set that each attribute column describes."""
        if self.nodes.sides is None or self.attributes is None:
            return None
        return column_sides(self.attributes, self.nodes.sets)

    def among(self, rows: np.ndarray) -> "GraphData":
        """Return the graph of these nodes alone."""
        if len(sorted_unique(rows)) < len(rows):
            raise ValueError(
                "The rows repeat a node, and a graph holds each node once. Select "
                "each row once, for example with np.unique(rows)."
            )
        return replace(
            self,
            nodes=self.nodes.take(rows),
            links=self.links.among(rows),
            attributes=take_rows(self.attributes, rows),
            node_data={key: column[rows] for key, column in self.node_data.items()},
            is_unlisted=None if self.is_unlisted is None else self.is_unlisted[rows],
        )

    def with_columns(self, width: int, names: np.ndarray | None) -> "GraphData":
        """Encode a database's graph in a model's columns; leave any other as it is."""
        source, own = self.source, self.attribute_names
        wanted = [] if names is None else names.tolist()
        # Other names show that some step has replaced the attributes.
        if source is None or source.names is not own or len(wanted) != width:
            return self
        if wanted == ([] if own is None else own.tolist()):
            return self
        if (key := ("columns", *wanted)) not in self.cache:
            attributes, found = source.encode(wanted)
            if not np.array_equal(found, names):  # type: ignore[arg-type]
                return self  # a column is gone, and the caller refuses that
            attributes = take_rows(attributes, source.nodes.match(self.nodes))
            self.cache[key] = replace(
                self, attributes=attributes, attribute_names=names
            )
        return self.cache[key]

    def with_other_side(self, rows: np.ndarray | None) -> "GraphData | None":
        """Return nodes of one set and then all of the other; None for other `rows`."""
        sides = self.nodes.sides
        if rows is None or sides is None or len(sorted_unique(sides[rows])) != 1:
            return None
        return self.among(np.append(rows, np.flatnonzero(sides != sides[rows[0]])))

    def for_model(self, *, with_attributes: bool = True) -> "GraphData":
        """Return what a model learns from and keeps: links, events and numbers."""
        return replace(
            self,
            attributes=self.features if with_attributes else None,
            attribute_names=self.attribute_names if with_attributes else None,
            node_data={},
            is_unlisted=None,
            replaces=False,
            source=None,
        )
