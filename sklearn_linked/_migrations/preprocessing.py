"""Older formats of `AttributeTransformer` and `EdgePairer`."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData

State = dict[str, Any]


def upgrade_attribute_transformer(state: State, version: int) -> State:
    """Return an `AttributeTransformer`'s state in the present format."""
    if version < 2 and "transformer_" in state:
        state |= {"column_kinds_": None, "_encodings": None}
    if version < 3 and "transformer_" in state:
        state |= {"_column_sides": None, "_term_owners": None}
        for encoding in state["_encodings"] or ():
            encoding["tail_scale"] = None
    return state


def term_owners_from(terms: list[str], encoded: GraphData) -> sp.csr_array:
    """Tell which nodes have each term, for an encoder stored without that record.

    This cannot be done at load, as it needs the graph that a later step has kept.
    """
    places = {term: place for place, term in enumerate(terms)}
    assert encoded.attribute_names is not None
    columns, owned = [], []
    for column, name in enumerate(encoded.attribute_names):
        starts = [0] + [at + 1 for at, letter in enumerate(name) if letter in " _"]
        found = [places[name[at:]] for at in starts if name[at:] in places]
        columns += [column] * len(found)
        owned += found
    shape = len(encoded.attribute_names), len(terms)
    column_terms = sp.csr_array((np.ones(len(owned)), (columns, owned)), shape=shape)
    return abs(encoded.features) @ column_terms > 0  # type: ignore[arg-type]


def upgrade_edge_pairer(state: State, version: int) -> State:
    """Return an `EdgePairer`'s state in the present format."""
    if version < 2:
        state.update(half_life=None, link_type_weights=None)
        if "n_features_in_" in state:
            state.update(half_life_=None, _half_life=None)
    return state
