"""The columns of a database's tables, encoded as the attributes of a graph."""

from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction import FeatureHasher

from .._graph.data import AttributeSource
from .._graph.nodes import Nodes
from .._tables.roles import is_code
from .._utils.optional import import_optional
from .._utils.sparse import to_canonical_csr
from .._utils.warnings import warn
from .clock import DAY
from .companions import coded_columns, companions_of
from .hindsight import later_columns
from .rows import Query
from .store import Store
from .tokens import distinct_texts, token_matrix

MAX_CATEGORIES = 64
N_HASHES = 4096


def encode_attributes(
    store: Store, members: dict[str, np.ndarray], nodes: Nodes, at: float
) -> tuple[Any, AttributeSource]:
    """Return the attributes at `at`, and a source that can encode them for a model.

    `members` holds the rows of each table that the `nodes` stand for.
    """
    later: dict[str, np.ndarray] = {}
    for table, rows in members.items():
        later |= _later_dates(store, table, rows, at)
    encode = partial(_attributes, store, members, later, at)
    attributes, names = encode(None)
    return attributes, AttributeSource(nodes, names, encode)


def _later_dates(
    store: Store, table: str, rows: np.ndarray, at: float
) -> dict[str, np.ndarray]:
    """Return the columns with dates after `at`, or after their row was first seen.

    A date of birth precedes both times, and so stays. If `at` is given, a column
    that is filled in with such a date is returned too, with that date's times.
    """
    now = np.full(len(rows), at)
    query = Query(store, table, rows, now if at < np.inf else None)
    first = _first_seen(store, table)[rows].clip(max=at)
    later = later_columns(query, table, rows, now, first)
    for path, times in list(later.items()) if at < np.inf else ():
        date, columns = (
            path.removeprefix(f"{table}."),
            coded_columns(query, table, rows),
        )
        later |= dict.fromkeys(companions_of(table, date, times, columns, later), times)
    return later


def _first_seen(store: Store, table: str, above: tuple[str, ...] = ()) -> np.ndarray:
    """Return each row's own time, or else that of the first dated row below it."""
    times = store.times(table)
    first = np.full(len(times), np.inf)
    is_done = table in above or np.isfinite(times).all()
    for child, column in () if is_done else store.children(table):
        parents = store.tables[child].keys[column].positions
        seen = _first_seen(store, child, (*above, table))
        np.minimum.at(first, parents[parents >= 0], seen[parents >= 0])
    return np.where(np.isfinite(times), times, first)


def _attributes(
    store: Store,
    members: dict[str, np.ndarray],
    later: dict[str, np.ndarray],
    at: float,
    fitted: list[str] | None,
) -> tuple[Any, np.ndarray | None]:
    """Encode each table in its own block of columns, as named in `fitted` if given."""
    # Prefixes depend on the schema alone, so that names are the same at any time.
    columns = [name for table in members for name in store.tables[table].columns]
    is_shared = len(set(columns)) < len(columns)
    blocks, names = [], []
    for table, rows in members.items():
        prefix = f"{table}."
        wanted = None if fitted is None else {n.removeprefix(prefix): n for n in fitted}
        block, own = _encoded(store, table, rows, later, at, wanted)
        blocks.append(block)
        names += [wanted[n] if wanted else prefix * is_shared + n for n in own]
    matrix = sp.csr_array(sp.block_diag(blocks))
    if fitted is not None and sorted(names) == sorted(fitted):
        places = {name: place for place, name in enumerate(fitted)}
        indices = np.array([places[name] for name in names], int)[matrix.indices]
        shape = matrix.shape[0], len(fitted)
        matrix = sp.csr_array((matrix.data, indices, matrix.indptr), shape)
        names = fitted
    if not names:
        return None, None
    matrix = to_canonical_csr(matrix)
    if len(names) < N_HASHES:
        pandas = import_optional("pandas", "Database")
        matrix = pandas.DataFrame(matrix.toarray(), columns=names)
    return matrix, np.array(names, object)


def _encoded(
    store: Store,
    table: str,
    rows: np.ndarray,
    later: dict[str, np.ndarray],
    at: float,
    wanted: Collection[str] | None,
) -> tuple[sp.csr_array, list[str]]:
    """Return columns as numbers, so that every model of graphs can read them."""
    found: dict[str, np.ndarray] = {}
    hashed = {}
    for name, column in store.tables[table].columns.items():
        is_later = column.path in later
        is_text = column.kind == "text" or (column.kind == "number" and is_code(name))
        if wanted is None and (column.kind == "other" or is_later):
            continue
        if wanted is not None and column.is_empty:  # it has no kind of its own
            is_text = name not in wanted
        elif column.kind == "other":
            continue
        # A fitted model may need such a column. It gets one constant for all rows.
        shown = rows[~(later[column.path] >= at)] if is_later else rows
        own = {}
        if is_text:
            texts, codes = distinct_texts(store, table, name, shown)
            counts = np.bincount(codes, minlength=len(texts))
            code_of = {
                f"{name}={text}": code for code, text in enumerate(texts) if text
            }
            if wanted is None:
                is_hashed = int(np.count_nonzero(counts)) > MAX_CATEGORIES
                flags = sorted(flag for flag in code_of if counts[code_of[flag]] > 1)
            else:
                is_hashed = f"{name}#0" in wanted
                flags = [flag for flag in wanted if flag.startswith(f"{name}=")]
            if not is_hashed:
                own = {flag: codes == code_of.get(flag, -1) for flag in flags}
            elif is_later:
                hashed[name] = sp.csr_array((len(rows), N_HASHES))
            else:
                hashed[name] = _hashed_tokens(texts, counts)[codes]
        elif wanted is None or name in wanted:
            values = column.numbers[shown] / (DAY if column.kind == "date" else 1)
            if not np.isnan(values).all():
                own[name] = np.where(np.isnan(values), np.nanmedian(values), values)
            elif wanted is not None:
                warn(f"{column.path} has no value in this graph, so it counts as 0.")
                found[name] = np.zeros(len(rows))
        for key, values in own.items():
            found[key] = np.full(len(rows), np.median(values)) if is_later else values
    dense = np.reshape(list(found.values()), (len(found), len(rows))).T
    names = [*found, *(f"{name}#{i}" for name in hashed for i in range(N_HASHES))]
    return sp.hstack([sp.csr_array(dense), *hashed.values()], dtype=np.float32), names


def _hashed_tokens(texts: list[str], counts: np.ndarray) -> sp.csr_array:
    """Hash the words and categories that occur in two or more rows."""
    matrix, tokens = token_matrix(texts)
    is_shared = counts @ matrix.sign() > 1
    hasher = FeatureHasher(N_HASHES, input_type="string", alternate_sign=False)
    columns = hasher.transform([[token] for token in tokens] + [[]])[:-1]
    return (matrix[:, is_shared] @ sp.csr_array(columns)[is_shared]).sign()
