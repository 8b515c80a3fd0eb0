"""A cell as tokens: its category, its words, or the hour and weekday of its time."""

import re
from collections.abc import Iterable

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from .clock import DAY, HOUR
from .store import Store

_MAX_CATEGORY_LENGTH = 80


def words_in(text: str) -> set[str]:
    """Return a text's distinct words, in lower case."""
    return set(re.findall(r"[^\W\d]\w+", text.lower()))


def token_matrix(texts: Iterable[str]) -> tuple[sp.csr_array, np.ndarray]:
    """Return a row of unit norm for each text, and the columns' tokens.

    A text's tokens are its words and, if it is short, itself.
    """
    places: dict[str, int] = {}
    indices, indptr = [], [0]
    for text in texts:
        tokens = words_in(text) - ENGLISH_STOP_WORDS
        if 0 < len(text) <= _MAX_CATEGORY_LENGTH:
            tokens.add(text.lower())
        # Sorted, so that the order of a sum does not depend on hashing.
        indices += [places.setdefault(token, len(places)) for token in sorted(tokens)]
        indptr.append(len(indices))
    sizes = np.diff(indptr)
    values = np.repeat(sizes, sizes) ** -0.5
    matrix = sp.csr_array((values, indices, indptr), (len(sizes), len(places)))
    return matrix, np.array(list(places), object)


def distinct_texts(
    store: Store, table: str, column: str | None, rows: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """Return the texts of some cells, and each cell's place among them.

    Without a column, the cells are the rows' times. A gap is the empty text.
    """
    if column is None:
        times = store.times(table)[rows]
        is_dated = np.isfinite(times)
        hours = (np.where(is_dated, times, 0) % (7 * DAY) / HOUR).astype(int)
        texts = [f"day{day} hour{hour}" for day in range(7) for hour in range(24)]
        return [*texts, ""], np.where(is_dated, hours, len(texts))
    cells = store.tables[table].columns[column]
    if cells.kind == "number":
        numbers, places = np.unique(cells.numbers[rows], return_inverse=True)
        return ["" if np.isnan(x) else f"{x:.17g}" for x in numbers], places
    codes, _, texts = cells.categories
    distinct, places = distinct_codes(codes[rows], len(texts))
    return [texts[code] for code in distinct], places


def distinct_codes(codes: np.ndarray, n_codes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the codes to work on, and each given one's place among them."""
    if len(codes) > n_codes:  # working on all is then quicker than sorting
        return np.arange(n_codes), codes
    return np.unique(codes, return_inverse=True)
