"""Which short paths from a node count as evidence for a link."""

from collections.abc import Sequence
from typing import NamedTuple

from .._graph.links import Direction, Links
from .._graph.relations import Relation

LINEAR, SIMILAR = "linear network", "similar items"
# How many nodes a path keeps after a step. Narrow steps are quicker, and less noisy.
_WIDE = 1000
_MEDIUM = 300
_NARROW = 100
# An event's weight is multiplied by this for each later basket of its source.
ORDER_DECAY = 0.6
# The second layer of each pair has only the nodes without links.
WORD_LAYERS = "attributes", "unlinked"
MEASUREMENT_LAYERS = "measurements", "unlinked measurements"
_ATTRIBUTE_LAYERS = WORD_LAYERS + MEASUREMENT_LAYERS


class Step(NamedTuple):
    """One product of a path with a matrix, after which `width` nodes are kept.

    The `layer` is one of these matrices:

    - "links", or their "recent" (decayed) weights;
    - "attributes", to which "out" leads, or only those of the "unlinked" nodes;
    - the same for "measurements", which lead to the nearest landmarks;
    - the "stored" weights between targets: the linear autoencoder's, or similarities;
    - the "history" or the "transitions" of the events, which lose weight by `decay`.

    Unless `power` is 0, values are first divided by their largest and raised to it.
    They are also divided by a power of the degree of the node that they leave and of
    the node that they reach. With `n_starts`, only that many of the largest move on.
    """

    layer: str
    direction: Direction
    link_type: int | None
    width: int
    target_exponent: float = 0.25
    source_exponent: float = 0.0
    power: int = 1
    decay: float = 1.0
    n_starts: int | None = None

    @property
    def leaves_nodes(self) -> bool:
        """Whether the step starts at nodes, and not at attributes."""
        return self.layer not in _ATTRIBUTE_LAYERS or self.direction == "out"

    @property
    def reaches_nodes(self) -> bool:
        """Whether the step ends at nodes, and not at attributes."""
        return self.layer not in _ATTRIBUTE_LAYERS or self.direction != "out"


class Path(NamedTuple):
    """A term's steps, and the prior of its weight."""

    steps: tuple[Step, ...]
    prior: float = 0.0


def collaborative_paths(
    relation: Relation, stored: str | None = None, may_walk_far: bool = False
) -> dict[str, Path]:
    """Return the paths through the links of peers: sources with links in common.

    `stored` names the weights between targets, if any: `LINEAR` or `SIMILAR`.
    """
    code = relation.link_type
    is_directed = relation.directed and not relation.is_bipartite
    paths: dict[str, Path] = {}
    if stored != SIMILAR:  # beside the similarities, walks add nothing
        paths["walk"] = _walk(code)
    if stored == SIMILAR or (stored == LINEAR and is_directed):
        paths[f"{stored}, twice"] = _stored_weights_twice(code)
    elif may_walk_far:
        paths["long walk"] = _long_walk(code)
    to_peers, last = (_own(code), _peers(code)), _last(code)
    if relation.is_bipartite:  # there, the degree has a weight of its own
        last = last._replace(target_exponent=0.0)
    nearest = last._replace(power=4, n_starts=_NARROW)
    paths["nearest peers"] = Path((*to_peers, nearest), 0.3)
    if relation.is_bipartite or stored != LINEAR:  # in one set, `LINEAR` does this
        paths["peers"] = Path((*to_peers, last))
    return paths


def context_paths(
    links: Links,
    relation: Relation,
    attribute_layers: Sequence[str],
    *,
    is_timed: bool = False,
    is_ordered: bool = False,
) -> dict[str, Path]:
    """Return the paths over common neighbors, direction, order, attributes, types."""
    code = relation.link_type
    paths: dict[str, Path] = {}
    if not relation.is_bipartite:
        allocation = _last(code)._replace(source_exponent=0.5, target_exponent=0.0)
        paths["resource allocation"] = Path((_own(code), allocation), 0.5)
        paths["shared links"] = Path((_own(code), _peers(code)))
    if relation.directed and not relation.is_bipartite:
        paths |= _directed_paths(code)
    if is_timed and relation.directed:
        paths["recent reciprocity"] = Path((_last(code, "in", "recent"),))
    if is_ordered:
        paths |= _order_paths(code, attribute_layers)
    for layer in attribute_layers:
        paths |= _attribute_paths(relation, layer)
    for other, name in enumerate(links.type_names or ()):
        if other != code and links.n_types > 1:
            typed = _paths_through(other, code)
            if is_ordered and code is not None:  # what was just viewed is bought next
                typed["latest links"] = Path((_latest(other),), 0.5)
            paths |= {f"{name}: {kind}": path for kind, path in typed.items()}
    return paths


def _own(code: int | None, direction: Direction = "out") -> Step:
    return Step("links", direction, code, _WIDE, target_exponent=0.5)


def _peers(code: int | None, direction: Direction = "in") -> Step:
    return Step("links", direction, code, _MEDIUM, target_exponent=0.5)


def _last(code: int | None, direction: Direction = "out", layer: str = "links") -> Step:
    return Step(layer, direction, code, _WIDE)


def _latest(code: int | None) -> Step:
    return Step("history", "out", code, _NARROW, target_exponent=0.0, decay=ORDER_DECAY)


def _walk(code: int | None) -> Path:
    last = _last(code)._replace(source_exponent=0.5, target_exponent=0.5)
    return Path((_own(code), _peers(code), last), 0.5)


def _directed_paths(code: int | None) -> dict[str, Path]:
    incoming = _own(code, "in")
    return {
        "reciprocity": Path((incoming._replace(target_exponent=0.0),), 1.0),
        "shared senders": Path((incoming, _last(code))),
    }


def _long_walk(code: int | None) -> Path:
    """Return five steps. A negative weight on it sharpens the short one."""
    onward = _last(code)._replace(width=_NARROW, target_exponent=0.75)
    back = _peers(code)._replace(target_exponent=0.75)
    return Path((_own(code), _peers(code), onward, back, _last(code)))


def similarity_steps(code: int | None, width: int) -> tuple[Step, ...]:
    """Return two steps from a target to others. Active sources count less."""
    step = Step("links", "in", code, _WIDE, power=0)
    return step, step._replace(direction="out", width=width, target_exponent=0.4)


def stored_weights_path(code: int | None) -> Path:
    """Return the output of the linear autoencoder, or else of the similarities."""
    own = _own(code)._replace(target_exponent=0.15)
    return Path((own, Step("stored", "out", code, _WIDE, target_exponent=0.0)), 0.5)


def _stored_weights_twice(code: int | None) -> Path:
    """Return a second step over the stored weights, from the first one's best."""
    own, stored = stored_weights_path(code).steps
    again = stored._replace(width=_MEDIUM, n_starts=_NARROW)
    return Path((own, stored, again), 0.3)


def hubness_steps(code: int | None) -> tuple[Step, ...]:
    """Return the path over the stored weights, narrow enough for every source."""
    own, stored = stored_weights_path(code).steps
    return own, stored._replace(width=_MEDIUM)


def _order_paths(code: int | None, attribute_layers: Sequence[str]) -> dict[str, Path]:
    """Return what follows, and what resembles, the source's latest events."""
    latest = _latest(code)
    last = latest._replace(decay=0.05)
    after = Step("transitions", "out", code, _WIDE, 0.25, 0.5, decay=ORDER_DECAY)
    around = after._replace(direction="both")
    again = around._replace(n_starts=_NARROW)
    paths = {
        "follows the last": Path((last, after), 0.4),
        "next to the latest": Path((latest, around), 0.2),
        "near the latest": Path((latest, around, again), 0.2),
    }
    for layer in attribute_layers:
        paths[f"{layer} of the latest"] = Path((latest, *_to_alike(layer)), 0.2)
    return paths


def _to_alike(layer: str) -> tuple[Step, Step]:
    """Return the steps to a node's main attributes, and on to the nodes with those."""
    described = Step(layer, "out", None, _NARROW // 2, target_exponent=0.0)
    return described, described._replace(direction="in", width=_WIDE)


def _attribute_paths(relation: Relation, layer: str) -> dict[str, Path]:
    code, (described, alike) = relation.link_type, _to_alike(layer)
    similar, like, unlinked = "similar", "like", WORD_LAYERS[1]
    if layer in MEASUREMENT_LAYERS:
        similar, like, unlinked = "nearby", "near", MEASUREMENT_LAYERS[1]
    of_peers = described, alike._replace(width=_NARROW), _last(code)._replace(power=2)
    paths = {
        f"{layer} of links": Path((_own(code), described, alike), 0.3),
        f"links of {similar} nodes": Path(of_peers, 0.3),
    }
    if not relation.is_bipartite:
        paths[f"similar {layer}"] = Path((described, alike), 0.3)
    else:
        # Few targets are unlinked, so a path to them can keep more attributes.
        to_new = described._replace(width=_MEDIUM), alike._replace(layer=unlinked)
        own = _own(code)._replace(target_exponent=0.0)
        paths[f"new, {like} its links"] = Path((own, *to_new), 0.3)
    return paths


def _paths_through(other: int, code: int | None) -> dict[str, Path]:
    """Return the paths that join links of another type to those asked about."""
    own, peers, last = _own(other, "both"), _peers(other, "both"), _last(other, "both")
    paths = {"two steps": Path((own, peers))}
    if code is None:
        return paths
    return paths | {
        "link": Path((_last(other),)),
        "neighbors' links": Path((own, _last(code))),
        "peers' links": Path((own, peers, _last(code))),
        "neighbors of links": Path((_own(code), last)),
        "peers of links": Path((_own(code), peers, last)),
    }
