"""The visible units that each block of a batch reconstructs."""

from typing import NamedTuple

import numpy as np

from .._kernels.products import BLOCK_ROWS
from .._training.columns import ColumnSampler
from .._training.visible import VisibleUnits

# Blocks that draw apart cover more terms between them, so each needs fewer.
_TERMS_PER_BATCH = 2048
_MIN_TERMS = 256
_MAX_TERMS = 512
_MAX_GAUSSIANS = 2048
MAX_DRAWN = _MAX_TERMS + _MAX_GAUSSIANS


def gradient_rows(n_rows: int, n_visible: int) -> int:
    """Bound the rows of gradient that a batch's blocks write between them."""
    return -(-n_rows // BLOCK_ROWS) * min(n_visible, 2 * _MIN_TERMS)


class Draw(NamedTuple):
    """A row of `columns` for each block, or one for all; Gaussian columns come first.

    Each column stands for `importance` units.
    """

    columns: np.ndarray
    importance: np.ndarray
    n_gaussian: int


class UnitSampler:
    """Draws visible units by their mean `magnitude`. Binary ones are all taken."""

    def __init__(
        self, units: VisibleUnits, magnitude: np.ndarray, rng: np.random.Generator
    ) -> None:
        self._is_binary, self._rng = units.is_binary, rng
        self._frequencies = magnitude + 1e-3 * magnitude.mean() + 1e-12
        self._terms = np.flatnonzero(~units.is_gaussian)
        gaussians = np.flatnonzero(units.is_gaussian)
        self._n_gaussian = min(len(gaussians), _MAX_GAUSSIANS)
        self._gaussian_sampler = self._sampler(gaussians, _MAX_GAUSSIANS)
        self._term_samplers: dict[int, ColumnSampler] = {}

    def _sampler(self, columns: np.ndarray, size: int) -> ColumnSampler:
        return ColumnSampler(columns, self._frequencies[columns], size, self._rng)

    def draw(self, n_rows: int) -> Draw:
        """Return the units for a batch of this many rows."""
        count = -(-n_rows // BLOCK_ROWS)
        size = min(max(_TERMS_PER_BATCH // count, _MIN_TERMS), _MAX_TERMS)
        if self._is_binary or len(self._terms) <= size:
            count, size = 1, len(self._terms)
        elif self._n_gaussian > _MIN_TERMS:  # each block would repeat them all
            count, size = 1, _MAX_TERMS
        if size not in self._term_samplers:
            self._term_samplers[size] = self._sampler(self._terms, size)
        drawn = self._term_samplers[size].draw(count)
        if not self._n_gaussian:
            return Draw(*drawn, 0)
        parts = zip(self._gaussian_sampler.draw(count), drawn, strict=True)
        columns, importance = map(np.hstack, parts)
        return Draw(columns, importance, self._n_gaussian)
