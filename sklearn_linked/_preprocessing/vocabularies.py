"""Erasing the words and categories that only forgotten nodes had.

An encoder records which nodes have each of its terms. An erased term's column stays,
so that every weight keeps its place, but loses its name.
"""

import itertools
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import CountVectorizer

from .._graph.nodes import Nodes
from .cells import as_text
from .table import Table, columns_of

# "nodes" holds hashed names, and "matrix" has a row for each and a column a term.
TermOwners = dict[str, Any]


def hashed_names(nodes: Nodes) -> np.ndarray:
    """Return a number for each node, so that an encoder need not keep names."""
    sides = np.zeros(len(nodes), int) if nodes.sides is None else nodes.sides
    # 3.0 and 3 are one node.
    names = (
        int(x) if isinstance(x, float) and x.is_integer() else x
        for x in nodes.names.tolist()
    )
    pairs = zip(sides.tolist(), names, strict=True)
    texts = (f"{side}:{name}".encode(errors="replace") for side, name in pairs)
    digests = b"".join(blake2b(text, digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, np.int64)


def terms_of(fitted: Any) -> list[str]:
    """Return the words and categories that fitted encoders know, each once."""
    terms = {str(term) for _, terms in _vocabularies(fitted) for term in terms}
    return sorted(terms - {"", "nan", "None"})


def find_term_owners(fitted: Any, table: Table, nodes: Nodes) -> TermOwners | None:
    """Record which nodes have each term, in any column; None without terms."""
    terms = terms_of(fitted)
    if not terms or sp.issparse(table):
        return None
    matrix = _term_matrix(fitted, table, terms)
    return {"nodes": hashed_names(nodes), "terms": terms, "matrix": matrix}


def updated_owners(
    owners: TermOwners, fitted: Any, table: Table, nodes: Nodes
) -> TermOwners:
    """Return the record after these nodes got the rows of `table`.

    A term that no node has any more stays with its last owners, and goes with them.
    """
    if not (owners["terms"] and len(nodes)) or sp.issparse(table):
        return owners
    names, matrix = hashed_names(nodes), owners["matrix"]
    is_replaced = np.isin(owners["nodes"], names)
    parts = [matrix[~is_replaced], _term_matrix(fitted, table, owners["terms"])]
    is_vacated = sum(part.sum(axis=0) for part in parts) == 0
    former = sp.csr_array(matrix[is_replaced].multiply(is_vacated))
    rows = np.flatnonzero(former.sum(axis=1))
    kept = owners["nodes"][~is_replaced], names, owners["nodes"][is_replaced][rows]
    matrix = sp.vstack([*parts, former[rows]], format="csr")
    return owners | {"nodes": np.concatenate(kept), "matrix": matrix}


def _term_matrix(fitted: Any, table: Table, terms: list[str]) -> sp.csr_array:
    owners, vocabularies = zip(*_vocabularies(fitted), strict=True)
    analyzers = [x.build_analyzer() for x in owners if isinstance(x, CountVectorizer)]

    def terms_in(cell: Any) -> set[str]:
        if isinstance(cell, dict):
            pairs = [f"{key}={value}" for key, value in cell.items()]
            return {*pairs, *map(str, cell)}
        items = list(map(str, cell)) if isinstance(cell, list | tuple) else []
        text = " ".join(items) if items else cell
        if not isinstance(text, str):
            return set()
        return {text, as_text(text), *items}.union(*(f(text) for f in analyzers))

    known = itertools.chain.from_iterable(vocabularies)
    has_floats = any(isinstance(term, float | np.floating) for term in known)
    if table.ndim == 1:
        table = table[:, None] if isinstance(table, np.ndarray) else table.to_frame()
    counter = CountVectorizer(analyzer=terms_in, vocabulary=terms, dtype=np.int8)
    matrix = sp.csr_array((len(table), len(terms)), dtype=bool)
    for _, cells, _ in columns_of(table):
        if cells.dtype.kind in "Oiu" or (cells.dtype.kind == "f" and has_floats):
            texts = [c if np.iterable(c) else str(c) for c in cells.tolist()]
            matrix += sp.csr_array(counter.transform(texts), dtype=bool)
    return matrix


def without_nodes(owners: TermOwners, nodes: Nodes) -> tuple[TermOwners, set[str]]:
    """Return the record without these nodes, and the terms that only they had."""
    is_kept = ~np.isin(owners["nodes"], hashed_names(nodes))
    matrix, terms = owners["matrix"], np.array(owners["terms"], object)
    rest = matrix[np.flatnonzero(is_kept)]
    is_erased = (matrix.sum(axis=0) > 0) & (rest.sum(axis=0) == 0)
    kept = {
        "nodes": owners["nodes"][is_kept],
        "terms": terms[~is_erased].tolist(),
        "matrix": rest[:, np.flatnonzero(~is_erased)],
    }
    return kept, set(terms[is_erased])


def erase_terms(fitted: Any, erased: set[str]) -> None:
    """Give these terms a blank name, in place, in every vocabulary."""
    for _, terms in _vocabularies(fitted):
        if isinstance(terms, dict):
            for term in erased & terms.keys():
                place = terms.pop(term)
                terms[f"<forgotten {place}>"] = place
        else:
            for place, term in enumerate(terms):
                if isinstance(term, str) and term in erased:
                    terms[place] = f"<forgotten {place}>"
                elif str(term) in erased and place:  # numbers must stay in order
                    terms[place] = min(terms[place - 1] + 1, term)
                elif str(term) in erased:
                    terms[0] = max(terms[1] - 1, term) if len(terms) > 1 else 0


def _vocabularies(holder: Any) -> Iterator[tuple[Any, Any]]:
    """Yield each dict or list of terms at any depth, with the object that holds it."""
    if isinstance(holder, list | tuple):
        for item in holder:
            yield from _vocabularies(item)
    state = vars(holder) if isinstance(holder, BaseEstimator) else holder
    if not isinstance(state, dict):
        return
    for key, value in state.items():
        if key in ("vocabulary_", "feature_names_"):
            yield holder, value
        elif key == "categories_":
            yield from ((holder, part) for part in value if part.dtype.kind in "Oiuf")
        elif key == "categories" and "kind" in state:
            yield holder, value
        else:
            yield from _vocabularies(value)
