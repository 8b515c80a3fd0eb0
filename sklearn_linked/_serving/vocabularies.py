"""Erasing the words and categories that only forgotten nodes had.

Their columns stay, so that every weight keeps its place, but lose their names.
"""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .._base.snapshots import snapshot
from .._graph import GraphData
from .._graph.erasure import Erasure
from .._preprocessing.attribute_transformer import AttributeTransformer
from .._views import Graph
from .steps import kept_graph

# A vocabulary's terms, and the function that gives one of them another spelling.
Vocabulary = tuple[list[Any], Callable[[str, str], None]]


def erase_own_words(twins: list[Any], before: GraphData, erasure: Erasure) -> None:
    """Rename such terms in the last encoder, and in the steps that read its columns."""
    keeper = next(at for at, twin in enumerate(twins) if kept_graph(twin) is not None)
    encoders = [t for t in twins[:keeper] if isinstance(t, AttributeTransformer)]
    names, features = before.attribute_names, before.features
    if not encoders or names is None or features is None:
        return
    rows = erasure.kept_rows(before.nodes)
    is_own = np.zeros(len(names), bool)
    is_own[features.indices] = True
    is_own[features[rows].indices] = False
    if not is_own.any():
        return
    renamed = _rename_terms(encoders[-1], names, is_own)
    for twin in twins[twins.index(encoders[-1]) + 1 :]:
        _rename_columns(twin, names, renamed)


def _rename_terms(
    encoder: AttributeTransformer, names: np.ndarray, is_own: np.ndarray
) -> np.ndarray:
    parts = {key: getattr(encoder, key) for key in ("transformer_", "_encodings")}
    parts = deepcopy(parts)
    encoder._adopt(parts)
    own_names = names[is_own].tolist()
    endings = {name[at:] for name in own_names for at in range(len(name))}
    for terms, respell in _vocabularies(parts):
        for place, term in enumerate(terms):
            if not isinstance(term, str) or term not in endings:
                continue
            blank = f"<forgotten {place}>"
            respell(term, blank)
            # The same term may be common in another column, or end a longer one.
            changed = np.asarray(encoder.get_feature_names_out(), object) != names
            if (changed & ~is_own).any():
                respell(blank, term)
    return np.asarray(encoder.get_feature_names_out(), object)


def _vocabularies(holder: Any) -> Iterator[Vocabulary]:
    """Find the vocabularies of vectorizers and one-hot encoders, at any depth."""
    if isinstance(holder, BaseEstimator):
        holder = vars(holder)
    if isinstance(holder, list | tuple):
        for item in holder:
            yield from _vocabularies(item)
    if not isinstance(holder, dict):
        return
    for key, value in holder.items():
        if key == "vocabulary_" and "feature_names_" not in holder:
            yield sorted(value, key=value.get), partial(_respell_key, value)
        elif key == "categories_":
            for categories in value:
                if categories.dtype == object:
                    yield list(categories), partial(_respell_item, categories)
        elif key == "categories" and "kind" in holder:
            yield list(value), partial(_respell_item, value)
        else:
            yield from _vocabularies(value)


def _respell_key(vocabulary: dict[str, int], old: str, new: str) -> None:
    vocabulary[new] = vocabulary.pop(old)


def _respell_item(categories: Any, old: str, new: str) -> None:
    categories[list(categories).index(old)] = new


def _rename_columns(step: Any, old: np.ndarray, new: np.ndarray) -> None:
    if np.array_equal(getattr(step, "feature_names_in_", ()), old):
        step.feature_names_in_ = new
    graph = getattr(step, "_graph", None)
    if graph is not None and np.array_equal(graph._data.attribute_names, old):
        step._graph = Graph._of(replace(graph._data, attribute_names=new))
    if getattr(step, "rbm_", None) is not None:
        step.rbm_ = snapshot(step.rbm_)
        _rename_columns(step.rbm_, old, new)
