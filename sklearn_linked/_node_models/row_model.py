"""Choosing the features and validation rows of a database's rows or a graph's links."""

import numpy as np

from .._database import Rows
from .._database.effects import Effects
from .._database.encoder import RowEncoder, State
from .._database.gaps import describe_values
from .._database.known_targets import VALIDATION_FOLD
from .._database.rows import Query
from .._views import Edges
from .row_learner import MAX_SAMPLE, screen

VALIDATION_SHARE = 0.2
MAX_VALIDATION_ROWS = 20_000


def fit_row_features(
    X: Rows | Edges, y: np.ndarray, targets: np.ndarray, seed: int, transductive: bool
) -> tuple[RowEncoder, np.ndarray, np.ndarray]:
    """Choose features on a sample, and return their encoder and their table.

    The third result is a mask of the rows to validate on: the latest, or random ones.
    """
    encoder, query = RowEncoder.fit(X, seed, y, targets, transductive)
    is_held_out = _validation_rows(query, encoder.state["known"], seed)
    effects = Effects.fit(query, targets, is_held_out, seed)
    encoder = encoder.with_effects(query, effects)
    sample = np.sort(np.random.RandomState(seed).permutation(len(y))[:MAX_SAMPLE])
    table = encoder.training_table(query, sample, effects)
    columns = screen(table, targets[sample], seed)
    encoder, table = encoder.select(columns), table[:, columns]
    if len(sample) < len(y):
        table = encoder.training_table(query, np.arange(len(y)), effects)
    encoder.state |= describe_values(encoder.features, table)
    return encoder, table, is_held_out


def _validation_rows(query: Query, known: State | None, seed: int) -> np.ndarray:
    if known is not None and query.at is None:
        return known["folds"] == VALIDATION_FOLD
    n_rows = len(query.rows)
    order = np.lexsort([np.random.RandomState(seed).permutation(n_rows), query.times])
    n_latest = min(int(np.ceil(VALIDATION_SHARE * n_rows)), MAX_VALIDATION_ROWS)
    # Rows of one time have similar features and targets. If they were split between
    # training and validation, overfitting would score well and boosting would not stop.
    is_latest = query.times >= query.times[order[-n_latest]]
    if is_latest.mean() > 0.5:
        is_latest = np.isin(np.arange(n_rows), order[-n_latest:])
    return is_latest
