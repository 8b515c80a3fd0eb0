"""A node's attributes as a few dense columns, however many it has."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import randomized_svd

from .._preprocessing.scaling import robust_moments, standardize
from .._training.statistics import inverse_document_frequency
from .._utils.sparse import row_counts, with_values
from .._utils.unit_rows import center_and_scale, unit_sparse_rows

WIDTH = 128
MAX_FIT_ROWS = 20_000
# Z-scores beyond this are compressed. It is large, as a target may follow a long tail.
LINEAR_RANGE = 8
# Rows with fewer sparse entries hold categories, and not text.
_MAX_TABLE_ENTRIES = 6
_MIN_COMMON_SHARE = 0.05


class Columns(NamedTuple):
    """Measurements are standardized, and sparse columns ("words") get TF-IDF weights.

    Up to `WIDTH` measurements are kept as they are. More of them count as words, which
    an SVD reduces to topics. If some values are outliers, `plain_scales` holds the
    scales of an uncompressed copy of the measurements. Models store this as a dict.
    """

    measured: np.ndarray
    centers: np.ndarray
    scales: np.ndarray
    word_weights: np.ndarray | None = None
    topics: np.ndarray | None = None
    topic_center: np.ndarray | None = None
    plain_scales: np.ndarray | None = None

    @classmethod
    def fit(cls, attributes: sp.csr_array, seed: int) -> "Columns":
        """Learn the scales and the SVD, without any target."""
        rng = np.random.RandomState(seed)
        if attributes.shape[0] > MAX_FIT_ROWS:
            rows = rng.permutation(attributes.shape[0])[:MAX_FIT_ROWS]
            attributes = attributes[rows]
        n_rows, n_columns = attributes.shape
        counts = np.bincount(attributes.indices, minlength=n_columns)
        is_dense = (counts > n_rows / 2) | (n_columns <= WIDTH)
        is_common = counts > _MIN_COMMON_SHARE * n_rows
        is_table = counts[~is_dense].sum() < _MAX_TABLE_ENTRIES * n_rows
        # In a table, common one-hot columns stay measurements, however many are rare.
        if is_table and is_common.sum() <= WIDTH:
            is_dense |= is_common
        is_signed = np.zeros(n_columns, bool)
        is_signed[attributes.indices[attributes.data < 0]] = True
        measured = np.flatnonzero(is_dense | is_signed)
        if len(measured) > WIDTH:  # hashed words have signs too
            measured = np.flatnonzero(is_dense)
        values = attributes[:, measured].toarray()
        centers, scales = np.reshape(list(map(robust_moments, values.T)), (-1, 2)).T
        columns = cls(measured, centers, scales)
        is_far = np.abs(values - centers) > LINEAR_RANGE * scales
        is_flag = np.isin(values, (0, 1)).all(axis=0)
        if is_far[:, ~is_flag].any():
            deviations = values.std(axis=0, dtype=float)
            columns = columns._replace(plain_scales=np.maximum(deviations, scales))
        if n_columns <= WIDTH:
            return columns

        weights = inverse_document_frequency(counts, n_rows).astype(np.float32)
        weights[measured] = 0
        columns = columns._replace(word_weights=weights)
        words = columns._words(attributes)
        axes = randomized_svd(words, WIDTH, n_iter=2, random_state=rng)[2]
        topics = np.ascontiguousarray(axes.T, np.float32)
        return columns._replace(topics=topics, topic_center=words.mean(axis=0) @ topics)

    def with_plain_flags(self, attributes: sp.csr_array) -> "Columns":
        """Leave binary columns unscaled, or rare ones would dominate distances."""
        others = attributes.indices[attributes.data != 1]
        is_flag = np.bincount(others, minlength=attributes.shape[1]) == 0
        return self._replace(scales=np.where(is_flag[self.measured], 1, self.scales))

    def blocks(self, attributes: sp.csr_array) -> dict[str, np.ndarray]:
        """Return the groups of columns that learners read. Only "words" is sparse."""
        blocks = {}
        if 0 < len(self.measured) <= WIDTH:
            blocks["measurements"] = self.measurements(attributes)
        if self.topics is not None:
            words = self._words(attributes)
            topics = words @ self.topics
            is_blank = ~topics.any(axis=1)
            center_and_scale(topics, self.topic_center)[is_blank] = 0  # type: ignore[arg-type]
            # Rows of length 1 no longer show how many words a node has.
            length = np.log1p(row_counts(words), dtype=np.float32)[:, None]
            blocks |= {"words": words, "topics": topics, "length": length}
        if self.plain_scales is not None:
            values = attributes[:, self.measured].toarray()
            scores = (values - self.centers) / self.plain_scales
            blocks["unclipped"] = scores.clip(-1e30, 1e30).astype(np.float32)
        return blocks

    def measurements(self, attributes: sp.csr_array) -> np.ndarray:
        """Return the measurements, standardized."""
        values = attributes[:, self.measured].toarray()
        return standardize(values, self.centers, self.scales, LINEAR_RANGE)

    def _words(self, attributes: sp.csr_array) -> sp.csr_array:
        """Return the TF-IDF rows; over `WIDTH` measurements are appended to them."""
        weights = self.word_weights[attributes.indices]  # type: ignore[index]
        words = unit_sparse_rows(with_values(attributes, attributes.data * weights))
        if len(self.measured) <= WIDTH:
            return words
        numbers = self.measurements(attributes) / len(self.measured) ** 0.5
        return sp.hstack([words, sp.csr_array(numbers)], format="csr")
