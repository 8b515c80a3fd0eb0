"""How attribute columns become a model's visible units."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import ndtr

from .._kernels.batches import Batch
from .._kernels.products import aligned_empty, sparse_product
from .._utils.sparse import column_strengths, row_pieces
from .kernels import encode_rows, encoded_starts
from .robust import (
    count_copies,
    has_heavy_tails,
    inlier_moments,
    inlier_size,
    interpolate_rows,
    sample_rows,
)
from .statistics import ColumnStatistics, node_pieces

# A column set on nearly every node is a measurement, not a word count.
_MEASUREMENT_DENSITY = 0.9
# So is one with values this many times the usual, and this share of the whole sum.
_OUTSIZED_VALUES = 5
_OUTSIZED_SHARE = 0.02
# Centering fills a column in, one batch at a time, so only dense columns get it.
_CENTERING_DENSITY = 0.25
# Standardized values are cut here, so that no single row decides a fit.
_MAX_SCORE = 5
_NORMAL_SCORES = np.linspace(-2.5, 2.5, 21)
# A row of one term is scaled to this total. Longer rows say more, and get a larger one:
# the total grows with the fourth root of the number of terms, to 10 at 36 terms.
_TERM_TOTAL = 10 / 36**0.25


def _outweighs_terms(stats: ColumnStatistics, is_term: np.ndarray) -> np.ndarray:
    """Find columns whose values are on another scale, and would drown the words."""
    is_term = is_term & (stats.n_set > 0)
    if not is_term.any():
        return is_term
    size = stats.total / np.maximum(stats.n_set, 1)
    is_large = size > _OUTSIZED_VALUES * np.median(size[is_term])
    return is_large & (stats.total > _OUTSIZED_SHARE * stats.total[is_term].sum())


class VisibleUnits(NamedTuple):
    """Each column's kind and scaling. Models store it as a plain dict.

    Gaussian columns are standardized. The others are either binary, or together one
    multinomial whose term-weighted values are scaled to a total of about 10 a row.
    `limits` holds each unit's largest magnitude. The units in `warped` are mapped
    from their `quantiles` to normal scores. With two node sets, `sides` may give each
    column's set, or -1; a zero in the other set's columns is then no value. A row's
    total is multiplied by its set's entry in `term_weights`, which starts with set -1.
    With `has_categories`, those were lowered so that the measurements count too.
    """

    is_gaussian: np.ndarray
    is_binary: bool
    scale: np.ndarray
    centered: np.ndarray
    center: np.ndarray
    limits: np.ndarray | None = None
    term_total: float = _TERM_TOTAL
    warped: np.ndarray | None = None
    quantiles: np.ndarray | None = None
    sides: np.ndarray | None = None
    term_weights: tuple[float, ...] = (1.0, 1.0, 1.0)
    has_categories: bool = False

    @classmethod
    def fit(
        cls, matrix: sp.csr_array, visible: str, ignored: np.ndarray | None = None
    ) -> "VisibleUnits":
        """Return `choose`'s units, rescaled to resist outliers and repeated columns.

        The `ignored` columns count as empty.
        """
        stats = ColumnStatistics.of(matrix)
        if ignored is not None:
            for sums in stats[1:]:
                sums[ignored] = 0
        units = cls.choose(stats, visible)
        if units.is_binary:
            return units
        sample = sample_rows(matrix)
        if units.is_gaussian.any():
            units = units._without_outliers(sample)
        # The copies of a column share the variance, or the mass, of one.
        copies = count_copies(sample, stats.n_set / stats.n_rows)
        return units.scaled(np.where(units.is_gaussian, copies**-0.5, 1 / copies))

    def _without_outliers(self, sample: sp.csr_array) -> "VisibleUnits":
        """Standardize by the inliers wherever outliers would double the spread."""
        scale, center = self.scale.astype(float), self.center.copy()
        means, spreads = inlier_moments(sample[:, self.centered].toarray())
        is_inflated = (spreads > 0) & (2 * spreads * scale[self.centered] < 1)
        center[self.centered[is_inflated]] = means[is_inflated]
        scale[self.centered[is_inflated]] = 1 / spreads[is_inflated]

        is_sparse = self.is_gaussian.copy()
        is_sparse[self.centered] = False
        size = inlier_size(sample.data[is_sparse[sample.indices]])
        if size:
            scale[is_sparse & (2 * size * scale < 1)] = 1 / size
        return self._replace(
            scale=np.minimum(scale, 1e38).astype(np.float32),
            center=center,
            limits=np.where(self.is_gaussian, _MAX_SCORE, np.inf).astype("f4"),
        )

    def scaled(self, factors: np.ndarray) -> "VisibleUnits":
        """Return these units with each column multiplied by its factor."""
        factors = factors.astype(np.float32)
        units = self._replace(scale=self.scale * factors)
        if self.limits is not None:
            # A term has no limit, and infinity times 0 is no number.
            units = units._replace(limits=self.limits * np.where(factors, factors, 1))
        if self.quantiles is not None:
            quantiles = self.quantiles * factors[self.warped, None]
            units = units._replace(quantiles=quantiles)
        return units

    def weighted(self, weights: np.ndarray, means: np.ndarray) -> "VisibleUnits":
        """Return the units times their weights, given their `means`.

        A row's terms are scaled to a total, which would undo a weight that all of them
        share. So that total shrinks by the typical weight of its node set's terms.
        """
        masses, typical = means * weights * ~self.is_gaussian, []
        for side in -1, 0, 1:
            own = masses
            if self.sides is not None and side >= 0:
                own = masses * np.isin(self.sides, (side, -1))
            typical.append(
                float(np.average(weights, weights=own)) if own.any() else 1.0
            )
        return self.scaled(weights)._replace(term_weights=tuple(typical))

    def with_normal_tails(self, matrix: sp.csr_array) -> "VisibleUnits":
        """Map heavy-tailed measurements to normal scores, by their rank."""
        values = sample_rows(matrix)[:, self.centered].toarray().astype(float)
        values = (values - self.center[self.centered]) * self.scale[self.centered]
        is_heavy = has_heavy_tails(values)
        if not is_heavy.any():
            return self
        quantiles = np.quantile(values[:, is_heavy], ndtr(_NORMAL_SCORES), axis=0)
        return self._replace(warped=self.centered[is_heavy], quantiles=quantiles.T)

    @classmethod
    def choose(cls, stats: ColumnStatistics, visible: str) -> "VisibleUnits":
        """Decide the units from a value of the `visible` parameter."""
        density, mean = stats.n_set / stats.n_rows, stats.total / stats.n_rows
        variance = stats.squares / stats.n_rows - mean**2
        is_gaussian = np.full(len(mean), visible == "gaussian")
        if visible == "auto":
            is_indicator = (stats.total == stats.n_set) & (stats.squares == stats.n_set)
            is_measurement = (density >= _MEASUREMENT_DENSITY) & ~is_indicator
            is_gaussian = is_measurement | (stats.n_negative > 0)
            is_gaussian |= _outweighs_terms(stats, ~is_gaussian) & ~is_indicator
        is_centered = is_gaussian & (density >= _CENTERING_DENSITY)
        is_sparse = is_gaussian & ~is_centered

        scale = np.ones(len(mean))
        if visible != "bernoulli":
            scale = stats.term_weights(~is_gaussian)
        varies = variance > 1e-13 * mean**2
        scale[is_centered] = np.where(varies, variance, np.inf)[is_centered] ** -0.5
        if stats.n_set[is_sparse].any():
            # A scale of its own would blow a rare column up, so these share one.
            scale[is_sparse] = (
                stats.n_set[is_sparse].sum() / stats.squares[is_sparse].sum()
            ) ** 0.5
        return cls(
            is_gaussian,
            visible == "bernoulli",
            np.minimum(scale, 1e38).astype(np.float32),
            np.flatnonzero(is_centered).astype(np.int32),
            (mean * is_centered).astype(np.float32),
        )

    @property
    def kind(self) -> str:
        """The name of the units."""
        if self.is_gaussian.any():
            return "gaussian" if self.is_gaussian.all() else "mixed"
        return "bernoulli" if self.is_binary else "multinomial"

    def grown(self, n_columns: int) -> "VisibleUnits":
        """Return these units with new term columns, weighted like the rarest."""
        extra = (0, n_columns - len(self.scale))
        return self._replace(
            is_gaussian=np.pad(self.is_gaussian, extra, mode="edge"),
            scale=np.pad(self.scale, extra, mode="maximum"),
            center=np.pad(self.center, extra),
            limits=None if self.limits is None else np.pad(self.limits, extra, "edge"),
            sides=None if self.sides is None else np.pad(self.sides, extra, "edge"),
        )

    def take(self, columns: np.ndarray) -> "VisibleUnits":
        """Return the units of these ascending columns."""
        return self._replace(
            is_gaussian=self.is_gaussian[columns],
            scale=self.scale[columns],
            centered=np.flatnonzero(np.isin(columns, self.centered)).astype(np.int32),
            center=self.center[columns],
            limits=None if self.limits is None else self.limits[columns],
            sides=None if self.sides is None else self.sides[columns],
        )

    def encode(
        self, matrix: sp.csr_array, rows: np.ndarray
    ) -> tuple[Batch, np.ndarray]:
        """Return these rows' visible units, and each row's multinomial total."""
        if matrix.shape[1] != len(self.scale):
            raise ValueError(f"Expected {len(self.scale)} columns; got {matrix.shape}.")
        rows = np.asarray(rows, np.int32)
        indptr, totals = np.zeros(len(rows) + 1, np.int32), np.empty(len(rows), "f4")
        sides = np.zeros(0, np.int32) if self.sides is None else self.sides
        encoded_starts(
            matrix.indptr, matrix.indices, rows, self.centered, sides, indptr
        )
        indices, data = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
        term_totals = np.array(self.term_weights, np.float32) * self.term_total
        encode_rows(
            *(matrix.indptr, matrix.indices, matrix.data, rows),
            self.is_gaussian, self.is_binary, self.scale, self.centered, self.center,
            sides, term_totals, indptr, indices, data, totals,
        )  # fmt: skip
        if self.limits is not None:
            self._shape_measurements(indices, data)
        if data.min(initial=0) < 0 and not self.is_gaussian[indices[data < 0]].all():
            raise ValueError(
                "Negative values in data for columns that the model reads as counts "
                "or binary values. They had none in fit: fit on data that has some, "
                'or with visible="gaussian".'
            )
        return Batch(indptr, indices, data, (len(rows), len(self.scale))), totals

    def _shape_measurements(self, indices: np.ndarray, data: np.ndarray) -> None:
        """Warp and cut the Gaussian entries in place."""
        assert self.limits is not None
        entries = np.flatnonzero(self.is_gaussian[indices])
        columns, values = indices[entries], data[entries]
        limits = self.limits[columns]
        if self.warped is not None and self.quantiles is not None:
            is_warped = np.isin(columns, self.warped, kind="table")
            places = np.searchsorted(self.warped, columns[is_warped])
            scores = interpolate_rows(
                values[is_warped], places, self.quantiles, _NORMAL_SCORES
            )
            # The limit shows by how much the column has been scaled down.
            values[is_warped] = scores * limits[is_warped] / _MAX_SCORE
        data[entries] = values.clip(-limits, limits)

    def matrix(self, matrix: sp.csr_array, rows: np.ndarray) -> sp.csr_array:
        """Return these rows' visible units as a SciPy matrix."""
        batch, _ = self.encode(matrix, rows)
        return sp.csr_array((batch.data, batch.indices, batch.indptr), batch.shape)

    def product(
        self,
        matrix: sp.csr_array,
        rows: np.ndarray,
        dense: np.ndarray,
        add_to: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return these rows' units times `dense`, added in place to `add_to`."""
        out = aligned_empty(len(rows), dense.shape[1]) if add_to is None else add_to
        for part in node_pieces(matrix, len(rows)):
            batch, _ = self.encode(matrix, rows[part])
            if add_to is None:
                sparse_product(batch, dense, out=out[part])
            else:
                sparse_product(batch, dense, add_to=out[part])
        return out

    def means(self, matrix: sp.csr_array) -> np.ndarray:
        """Return two rows: the mean of every unit, and its mean magnitude."""
        sums = np.zeros((2, matrix.shape[1]))
        for piece in row_pieces(matrix):
            batch, _ = self.encode(matrix, np.arange(piece.start, piece.stop))
            sums[0] += np.bincount(batch.indices, batch.data, sums.shape[1])
            sums[1] += column_strengths(batch)
        return sums / matrix.shape[0]
