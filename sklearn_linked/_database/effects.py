"""One feature for many categories, words or ids: their effect on the target.

The effects are the weights of a ridge regression on the column's tokens, averaged over
the rows that a route leads to. A training row gets them from other rows: from earlier
ones, or else from the other folds.

A *cell* is a column's value in a row that a route leads to. Its *owner* is the index of
the query row from which the route started.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, cg

from .features import Embeddings, Feature
from .known_targets import MAX_TARGET_COLUMNS
from .planning import MAX_CHILD_VALUES, MIN_ROWS_PER_VALUE, N_LATEST, Planner
from .routes import Route, follow
from .rows import Query
from .tokens import distinct_texts, token_matrix

N_FOLDS = 4
MAX_ROWS = 100_000
MAX_CELLS = 300_000
MAX_CHARACTERS = 20_000_000
# A column is used only if its effects are this many standard errors above noise.
MIN_EVIDENCE = 2.0


class Effects(NamedTuple):
    """The features and their weights, and the weights for each of the rows' `folds`."""

    features: list[Feature]
    weights: Embeddings
    folds: np.ndarray
    fold_weights: list[Embeddings]

    @classmethod
    def fit(
        cls, query: Query, targets: np.ndarray, is_held_out: np.ndarray, seed: int
    ) -> "Effects":
        """Fit the columns that predict the targets. No fold sees the held-out rows."""
        if is_held_out.all():
            return cls([], {}, np.zeros(len(targets), int), [])
        folds, is_shown = _assign_folds(query, is_held_out, seed)
        is_shown = np.vstack([is_shown, np.ones(len(folds), bool)])
        features: list[Feature] = []
        found: list[Embeddings] = [{} for _ in is_shown]
        sample = np.random.RandomState(seed).permutation(len(folds))[:MAX_ROWS]
        for design in _designs(query.take(sample), seed):
            rows, name = sample[: design.shares.shape[0]], f"effects {len(features)}"
            outputs = targets[rows, :MAX_TARGET_COLUMNS].T.astype(float)
            vectors = np.zeros((len(found), len(design.tokens), len(outputs)))
            for index, y in enumerate(outputs):
                if penalty := _penalty(design.shares, y, query.rows[rows]):
                    features.append(design.feature(name, index))
                    vectors[:, :, index] = [
                        _ridge(design.shares[is_used], y[is_used], penalty)
                        for is_used in is_shown[:, rows]
                    ]
            entry = {"table": design.table, "ids": design.tokens}
            for weights, part in zip(found, vectors, strict=True):
                if vectors.any():
                    weights[name] = entry | {"vectors": part.copy()}
        return cls(features, found[-1], folds, found[:-1])


class _Design(NamedTuple):
    """A matrix of owners by the tokens of a `column`, or by the ids of a `table`."""

    route: Route
    shares: sp.csr_array
    tokens: np.ndarray
    column: str | None = None
    table: str | None = None

    def feature(self, name: str, index: int) -> Feature:
        """Return the mean effect over the rows that the route leads to."""
        feature: Feature = "id_effect", name, index
        if self.table is None:
            feature = "effect", name, index, self.column
        for step in reversed(self.route):
            if isinstance(step, str):
                feature = "parent", step, feature
            else:
                feature = "recent", step, N_LATEST, feature
        return feature


def _assign_folds(
    query: Query, is_held_out: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's fold, and for each fold the rows whose targets it may see."""
    times, levels = query.times, np.arange(N_FOLDS) / N_FOLDS
    starts = np.unique(np.quantile(times[~is_held_out], levels, method="higher"))
    if len(starts) > 2:
        # A token may matter for a day only, which random folds would overrate.
        starts = np.append(starts, times[is_held_out].min())
        folds = np.searchsorted(starts, times, side="right") - 1
        is_known = query.store.clock.after(times, query.horizon or 0) <= starts[:, None]
        return folds, is_known & (times < starts[:, None])
    # A row of the table that is asked about at several times stays in one fold.
    distinct, places = np.unique(query.rows, return_inverse=True)
    folds = np.random.RandomState(seed).permutation(len(distinct))[places] % N_FOLDS
    folds[is_held_out] = N_FOLDS
    return folds, (folds != np.arange(N_FOLDS + 1)[:, None]) & ~is_held_out


def _designs(query: Query, seed: int) -> Iterator[_Design]:
    """Yield the parents' common ids, and the columns with many common tokens."""
    planner = Planner(query, seed)
    for route, columns in planner.routes().items():
        owners, rows, table = follow(query, route, N_LATEST)
        if not len(rows):
            continue
        size = _n_within(owners, np.arange(len(rows)), MAX_CELLS)
        owners, rows = owners[:size], rows[:size]
        ends_at_parent = bool(route) and isinstance(route[-1], str)
        # Without times, `known_targets` already encodes the ids of a row's parents.
        if ends_at_parent and (len(route) > 1 or query.at is not None):
            shares = _means(owners, rows)
            common = np.flatnonzero(_n_asked(query, shares) >= MIN_ROWS_PER_VALUE)
            if len(common) > 1:
                ids = query.store.tables[table].names(common)
                yield _Design(route, shares[:, common], ids, table=table)
        holders = [rows, *planner.parent_groups(table, rows)] if columns else []
        for column in columns:
            texts, codes = distinct_texts(query.store, table, column, rows)
            shares, tokens = _common_tokens(query, owners, holders, texts, codes)
            if len(tokens) > MAX_CHILD_VALUES:
                yield _Design(route, shares, tokens, column)


def _common_tokens(
    query: Query,
    owners: np.ndarray,
    holders: list[np.ndarray],
    texts: list[str],
    codes: np.ndarray,
) -> tuple[sp.csr_array, np.ndarray]:
    """Return each owner's share of each token, and the tokens.

    A token may be personal, and is left out, if few owners reach it or if its cells
    have few distinct values in one of the `holders`.
    """
    lengths = np.array(list(map(len, texts)))
    size = _n_within(owners, np.cumsum(lengths[codes]), MAX_CHARACTERS)
    cells = _means(owners[:size], codes[:size])
    # A rare text may have common words, but a rare number has none.
    least = [MIN_ROWS_PER_VALUE if text.isdigit() else 1 for text in texts]
    read = np.flatnonzero(_n_asked(query, cells) >= least[: cells.shape[1]])
    matrix, tokens = token_matrix(texts[code] for code in read)
    shares = cells[:, read] @ matrix
    is_common = _n_asked(query, shares) >= MIN_ROWS_PER_VALUE
    for groups in holders if is_common.sum() > MAX_CHILD_VALUES else ():
        held = _means(groups[:size], codes[:size])[:, read] @ matrix
        is_common &= held.count_nonzero(axis=0) >= MIN_ROWS_PER_VALUE
    return shares[:, is_common], tokens[is_common]


def _n_within(owners: np.ndarray, totals: np.ndarray, limit: int) -> int:
    """Return how many cells to read: up to the owner at which `totals` pass `limit`."""
    last = min(int(np.searchsorted(totals, limit)), len(totals) - 1)
    return int(np.searchsorted(owners, owners[last], side="right"))


def _means(owners: np.ndarray, codes: np.ndarray) -> sp.csr_array:
    """Return the share of each code among each owner's cells."""
    return sp.csr_array((1 / np.bincount(owners)[owners], (owners, codes)))


def _n_asked(query: Query, shares: sp.csr_array) -> np.ndarray:
    """Count, for each column, the distinct rows that have a share of it."""
    return (_by_row(query.rows[: shares.shape[0]]) @ shares).count_nonzero(axis=0)


def _by_row(rows: np.ndarray) -> sp.csr_array:
    """Return the matrix that sums the entries of a row that occurs at many times."""
    places = np.unique(rows, return_inverse=True)[1]
    return sp.csr_array((np.ones(len(rows)), (places, np.arange(len(rows)))))


def _spreads(shares: sp.csr_array) -> np.ndarray:
    """Return each column's sum of squares around its mean."""
    return shares.power(2).sum(axis=0) - shares.sum(axis=0) ** 2 / shares.shape[0]


def _penalty(shares: sp.csr_array, y: np.ndarray, rows: np.ndarray) -> float | None:
    """Return the ridge penalty, or None if the tokens have no significant effect.

    The penalty is the noise variance divided by the variance of the effects. That is
    estimated as the covariance of the targets of different rows that share a token.
    """
    spreads = _spreads(shares)
    varies = spreads > 1e-9 * spreads.max()
    products = (_by_row(rows) * (y - y.mean())) @ shares[:, varies]
    own = products.power(2).sum(axis=0) / spreads[varies]
    agreed = products.sum(axis=0) ** 2 / spreads[varies] - own
    if agreed.sum() <= MIN_EVIDENCE * np.sqrt(2 * own @ own):
        return None
    return float(own.mean() * spreads.sum() / agreed.sum())


def _ridge(shares: sp.csr_array, y: np.ndarray, penalty: float) -> np.ndarray:
    """Return the weights of a ridge regression with an intercept.

    Tokens differ widely in frequency, and scikit-learn's solvers lack a preconditioner.
    """
    size = shares.shape[1]
    if not len(y):
        return np.zeros(size)

    def product(weights: np.ndarray) -> np.ndarray:
        scores = shares @ weights
        return (scores - scores.mean()) @ shares + penalty * weights

    system = LinearOperator((size, size), product, dtype=float)
    scaling = sp.diags_array(1 / (_spreads(shares) + penalty))
    return cg(system, (y - y.mean()) @ shares, rtol=0.01, maxiter=20, M=scaling)[0]
