"""How far the links follow each attribute column, learned without labels.

A node's context is a unit vector that sums up its surroundings, and owes nothing to its
own attributes. A column's agreement is the mean cosine between the contexts of the
nodes that share it. That is zero for noise, however well the noise clusters.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._kernels.products import dense_product, sparse_product
from .._training.visible import VisibleUnits
from .._utils.chunks import chunks
from .._utils.sparse import strengths, wrap_csr
from .._utils.unit_rows import center_and_scale, row_lengths
from .agreement import AGREEMENTS, agreement_posteriors
from .directions import principal_directions

_COMMON_TERM_SHARE = 0.02
# A column counts in full from this share of the typical agreement up.
_FULL_WEIGHT_AGREEMENT = 0.5
_MIN_CONTEXT_LENGTH = 0.01
_LEADING_DIRECTIONS = 4
_POWER_ITERATIONS = 4
# Below this median weight, most columns seem to be noise.
_MOSTLY_NOISE = 0.5
# Whitening adds this share of the largest variance to each. Below the minimum, a
# variance is rounding noise.
_RIDGE, _MIN_VARIANCE = 0.05, 1e-6


class ColumnSample(NamedTuple):
    """The visible units of some linked `nodes` of one set, by row and by column."""

    nodes: np.ndarray
    rows: sp.csr_array
    columns: sp.csr_array
    squares: sp.csr_array
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(
        cls, units: VisibleUnits, visible: sp.csr_array, nodes: np.ndarray
    ) -> "ColumnSample":
        """Measure these nodes' rows."""
        rows = _independent_columns(units, visible, nodes)
        columns = rows.T.tocsr()
        squares = wrap_csr(
            columns.data**2, columns.indices, columns.indptr, columns.shape
        )
        shares = np.full(len(nodes), 1 / len(nodes))
        means, mean_squares = columns @ shares, squares @ shares
        variances = mean_squares - means**2
        variances[variances < 1e-5 * mean_squares] = 0
        return cls(nodes, rows, columns, squares, means, variances)

    def contexts(self, parts: list[np.ndarray]) -> np.ndarray:
        """Put the nodes' rows of the parts side by side, centered and of length 1."""
        joined = np.hstack([center_and_scale(part[self.nodes], 0) for part in parts])
        joined -= joined.mean(axis=0)
        # Around a single hub, all that varies is a faint echo of a node's own row.
        joined[row_lengths(joined) < _MIN_CONTEXT_LENGTH] = 0
        center_and_scale(joined, 0)
        return joined - joined.mean(axis=0)

    def effective_counts(self) -> np.ndarray:
        """Return with how many other nodes a node shares each column, in effect."""
        n_nodes = len(self.nodes)
        magnitudes = strengths(self.columns)
        mean_squares = self.variances + self.means**2 + 1e-100
        counts = (
            magnitudes**2 / (n_nodes * mean_squares) * self.variances / mean_squares
        )
        return np.maximum(counts - 1, 0)

    def explained(
        self, contexts: np.ndarray, weights: np.ndarray | None, whitens: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each column's sum of contexts, and the contexts' principal variances.

        Given earlier `weights`, a context also holds what the node's other columns say
        of it, which tells far more where the links are weak. Whitening it, as in
        Hotelling's test, lets weak directions count as much as strong ones.
        """
        sums = sparse_product(self.columns, contexts)
        if weights is not None:
            loadings = sums * (weights**2).astype(np.float32)[:, None]
            loadings = loadings @ principal_directions(
                loadings, 4 * _LEADING_DIRECTIONS
            )
            loadings /= np.linalg.norm(loadings, axis=0) ** 0.5 + 1e-20
            scores = sparse_product(self.rows, loadings)
            scores -= scores.mean(axis=0)
            lengths = np.linalg.norm(scores, axis=1)
            scales = 1 / np.maximum(lengths, np.median(lengths) + 1e-20)
            # Where all of a node set's columns are noise, none vouches for another.
            scales *= weights[self.variances > 0].max(initial=0)
            scores *= scales[:, None]
            scores -= scores.mean(axis=0)
            own_products = self.squares @ scales - self.means * (self.columns @ scales)
            others = sparse_product(self.columns, scores)
            others -= own_products[:, None] * loadings
            sums, contexts = np.hstack([sums, others]), np.hstack([contexts, scores])
        covariance = (contexts.T @ contexts).astype(float) / len(contexts)
        variances, axes = np.linalg.eigh(covariance)
        variances[variances < _MIN_VARIANCE] = 0
        if not (whitens and variances.any()):
            return sums, variances
        scales = (variances + _RIDGE * variances[-1]) ** -0.5
        whitening = (axes * scales).astype(np.float32)
        return dense_product(sums, whitening), variances * scales**2

    def reliability(self, parts: list[np.ndarray], weights: np.ndarray) -> float:
        """Return how well the columns confirm each other along their main directions.

        This is Cronbach's alpha, from 0 to 1. The directions come from every second
        node, by power iterations from the contexts, and are measured on the others.
        """
        if not self.variances.any():
            return 0.0
        # No single column may rule the directions.
        cap = np.quantile(self.variances[self.variances > 0], 0.9)
        scales = weights * np.sqrt(cap / np.maximum(self.variances, cap))
        scales = scales.astype(np.float32)[:, None]
        is_learned = (np.arange(len(self.nodes)) % 2 == 0).astype(np.float32)
        shares = is_learned / is_learned.sum()
        means = self.columns @ shares
        own_products = (self.squares @ shares - means**2)[:, None]

        def covariances(scores: np.ndarray) -> np.ndarray:
            centered = (scores - shares @ scores) * shares[:, None]
            return sparse_product(self.columns, centered)

        loadings = covariances(self.contexts(parts)) * scales
        for _ in range(_POWER_ITERATIONS):
            loadings = loadings @ principal_directions(
                loadings, 2 * _LEADING_DIRECTIONS
            )
            loadings *= scales / (np.linalg.norm(loadings, axis=0) + 1e-20)
            scores = sparse_product(self.rows, loadings)
            loadings = (covariances(scores) - own_products * loadings) * scales
        loadings = (
            loadings @ principal_directions(loadings, _LEADING_DIRECTIONS) * scales
        )
        together = sparse_product(self.rows, loadings)[1::2].var(axis=0).sum()
        others = (1 - is_learned) / (len(is_learned) // 2)
        variances = self.squares @ others - (self.columns @ others) ** 2
        apart = np.sum(variances @ loadings**2)
        return float(1 - apart / together) if together > max(apart, 0) else 0.0


def _independent_columns(
    units: VisibleUnits, visible: sp.csr_array, nodes: np.ndarray
) -> sp.csr_array:
    """Return these nodes' units, with common terms freed of the scaling of rows.

    That scaling depends on the other terms, and would lend their agreement to noise.
    """
    rows = units.matrix(visible, nodes)
    counts = np.bincount(rows.indices, minlength=rows.shape[1])
    is_common = ~units.is_gaussian & (counts > _COMMON_TERM_SHARE * len(nodes))
    if not is_common.any():
        return rows
    unscaled = units._replace(is_gaussian=np.ones(len(counts), bool), limits=None)
    totals = np.ones(len(nodes), np.float32) @ rows
    # In pieces, so that the sample is not held twice.
    for part in chunks(len(nodes), max(len(nodes) // 8, 1)):
        plain = unscaled.matrix(visible, nodes[part])
        values = rows.data[rows.indptr[part.start] : rows.indptr[part.stop]]
        np.sqrt(plain.data, out=values, where=is_common[plain.indices])
    new_totals = np.ones(len(nodes), np.float32) @ rows + 1e-30
    rows.data *= np.where(is_common, totals / new_totals, 1)[rows.indices]
    return rows


def balancing_weights(
    variances: np.ndarray, is_gaussian: np.ndarray, n_nodes: int
) -> np.ndarray:
    """Return weights under which noise is as strong in measurements as in terms.

    Otherwise either kind can hide all structure of the other. The strength is that of
    the first principal component, if the columns were independent.
    """
    strength = np.empty(len(variances))
    for columns in is_gaussian, ~is_gaussian:
        total = variances[columns].sum()
        typical = variances[columns] @ variances[columns] / (total + 1e-30)
        strength[columns] = np.sqrt(typical) + np.sqrt(total / n_nodes)
    return strength.min() / strength if strength.all() else np.ones(len(variances))


def learn_column_weights(
    samples: list[ColumnSample],
    parts: list[np.ndarray],
    is_gaussian: np.ndarray,
    earlier: np.ndarray | None = None,
) -> np.ndarray | None:
    """Return a weight of at most 1 for each column; None if all seem to be noise."""
    found = [_test_columns(samples, parts, is_gaussian, earlier, whitens=False)]
    # Whitening can find a few real columns among much noise. Elsewhere it would favor
    # the words of small topics, or find agreement in random links.
    if earlier is not None and np.median(earlier) < _MOSTLY_NOISE:
        found.append(_test_columns(samples, parts, is_gaussian, earlier, whitens=True))
    return max(found, key=lambda result: result[1])[0]


def _test_columns(
    samples: list[ColumnSample],
    parts: list[np.ndarray],
    is_gaussian: np.ndarray,
    earlier: np.ndarray | None,
    whitens: bool,
) -> tuple[np.ndarray | None, float]:
    """Return the columns' weights, and the evidence that any column agrees.

    For noise, what the contexts explain of a column is chance times a chi-squared
    variable. It grows by the column's agreement times its number of nodes.
    """
    explained, chance, counts = np.zeros((3, len(is_gaussian)))
    freedom = np.inf
    for sample in samples:
        sums, variances = sample.explained(sample.contexts(parts), earlier, whitens)
        if variances.any():
            explained += (sample.variances > 0) * np.einsum("ij,ij->i", sums, sums)
            chance += len(sample.nodes) * sample.variances * variances.sum()
            counts += sample.effective_counts()
            freedom = min(freedom, variances.sum() ** 2 / np.sum(variances**2))
    if not counts.any():
        return None, 0.0
    ratios = np.divide(explained, chance, np.ones_like(chance), where=chance > 0)

    posteriors, evidence = np.empty((len(counts), len(AGREEMENTS))), 0.0
    # One set's good columns say nothing for the other's, nor do words for measurements.
    owners = np.argmax([sample.variances for sample in samples], axis=0)
    kinds = 2 * owners + is_gaussian
    for columns in kinds == np.unique(kinds)[:, None]:
        posteriors[columns], gain = agreement_posteriors(
            ratios[columns], counts[columns], freedom
        )
        evidence += gain
    if not evidence:
        return None, 0.0
    # The typical agreement is that of the columns that hold most of the signal.
    agreements = posteriors @ AGREEMENTS
    typical = np.average(agreements, weights=counts * agreements)
    grid_weights = np.minimum(AGREEMENTS / typical / _FULL_WEIGHT_AGREEMENT, 1)
    weights = posteriors @ np.sqrt(grid_weights)
    return np.maximum(weights / weights.max(), 1e-6), evidence
