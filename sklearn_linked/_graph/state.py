"""A graph's contents as builtins and arrays, which is how pickles and files hold it."""

from typing import Any

import scipy.sparse as sp

from .._utils.sparse import read_only, wrap_csr
from .data import GraphData
from .link_table import LinkTable
from .links import Links
from .nodes import Nodes

State = dict[str, Any]


def to_state(data: GraphData) -> State:
    """Return the contents, without caches."""
    is_sparse = sp.issparse(data.attributes)
    return {
        "names": data.nodes.names,
        "sides": data.nodes.sides,
        "links": _links_state(data.links),
        "attributes": _csr_state(data.attributes) if is_sparse else data.attributes,
        "attribute_names": data.attribute_names,
        "node_data": data.node_data,
        "pairing": data.pairing,
        "is_unlisted": data.is_unlisted,
    }


def from_state(state: State) -> GraphData:
    """Undo `to_state`."""
    attributes = state["attributes"]
    return GraphData(
        Nodes(read_only(state["names"]), state["sides"]),
        _links_from_state(state["links"]),
        wrap_csr(**attributes) if isinstance(attributes, dict) else attributes,
        state["attribute_names"],
        state["node_data"],
        state["pairing"],
        state["is_unlisted"],
    )


def _links_state(links: Links) -> State:
    return {
        "matrices": list(map(_csr_state, links.matrices)),
        "directed": links.directed,
        "type_names": links.type_names,
        "source_masks": [links.source_masks.get(c) for c in range(links.n_types)],
        "events": None if links.events is None else links.events._asdict(),
        "symmetrize": links.symmetrize,
        "one_way": links.one_way and list(map(_csr_state, links.one_way)),
        "time_zone": links.time_zone,
        "known_until": links.known_until,
        "is_unweighted": links.is_unweighted,
    }


def _links_from_state(state: State) -> Links:
    masks = enumerate(state["source_masks"])
    return Links(
        _matrices(state["matrices"]),
        state["directed"],
        state["type_names"],
        {code: mask for code, mask in masks if mask is not None},
        None if state["events"] is None else LinkTable(**state["events"]),
        state["symmetrize"],
        state["one_way"] and _matrices(state["one_way"]),
        state["time_zone"],
        state["known_until"],
        state["is_unweighted"],
    )


def _matrices(states: list[State]) -> tuple[sp.csr_array, ...]:
    return tuple(wrap_csr(**state) for state in states)


def _csr_state(matrix: sp.csr_array) -> State:
    return {key: getattr(matrix, key) for key in ("data", "indices", "indptr", "shape")}
