"""Fitting and asking a supervised model on a database's rows, or on a graph's links."""

import numpy as np

from .._database import Rows
from .._database.encoder import RowEncoder
from .._database.gaps import describe_values
from .._database.known_targets import VALIDATION_FOLD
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
    sample = np.sort(np.random.RandomState(seed).permutation(len(y))[:MAX_SAMPLE])
    table = encoder.transform(query.take(sample))
    columns = screen(table, targets[sample], seed)
    encoder = encoder.select(columns)
    table = table[:, columns] if len(sample) == len(y) else encoder.transform(query)
    encoder.state |= describe_values(encoder.features, table)
    known = encoder.state["known"]
    if known is not None and query.at is None:
        return encoder, table, known["folds"] == VALIDATION_FOLD
    order = np.lexsort([np.random.RandomState(seed).permutation(len(y)), query.times])
    n_latest = min(int(np.ceil(VALIDATION_SHARE * len(y))), MAX_VALIDATION_ROWS)
    # Rows of one time share their surroundings. If some trained and others validated,
    # memorizing would pay, and boosting would not stop.
    is_latest = query.times >= query.times[order[-n_latest]]
    if is_latest.mean() > 0.5:
        is_latest = np.isin(np.arange(len(y)), order[-n_latest:])
    return encoder, table, is_latest
