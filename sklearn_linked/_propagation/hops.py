"""The steps that normalize rows and smooth them over the links."""

from dataclasses import dataclass, field, replace

import numpy as np

from .._utils.sparse import with_values
from .._utils.unit_rows import center_and_scale
from .operator import smooth
from .step import Scope, Step, unfitted

_HOP_DECAY = 0.9
_STEEPENING = 0.25
_MAX_HOMOPHILY = 0.4
# Where links join unlike nodes, a node is set against its neighbors and joins theirs.
HETEROPHILOUS_HOP_WEIGHTS = -0.3, 0.3


def decaying(n_hops: int, homophily: float = 0.0) -> list[float]:
    """Return the weights of hops 1 to `n_hops`, where linked nodes are alike.

    The more that they agree already, the less noise is left for far hops to remove.
    """
    decay = _HOP_DECAY - min(max(homophily, 0), _MAX_HOMOPHILY) * _STEEPENING
    return [decay**hop for hop in range(1, n_hops + 1)]


@dataclass
class UnitRows(Step):
    """Centers the columns, then scales each row to length 1."""

    skips_blank_rows: bool = False
    center: np.ndarray = field(default_factory=unfitted)

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Learn the center."""
        if self.skips_blank_rows and 0 < scope.is_blank.sum() < len(values):
            mean = values.mean(axis=0, dtype=float, where=~scope.is_blank[:, None])
        else:
            mean = values.mean(axis=0, dtype=float)
        self.center = mean.astype(np.float32)

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Normalize in place."""
        return center_and_scale(values, self.center)


@dataclass
class CenterSets(Step):
    """Centers each of two node sets, which would otherwise differ more than any groups.

    Rows keep their lengths, so a set whose attributes are noise adds little.
    """

    centers: np.ndarray = field(default_factory=unfitted)

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Learn a center for each set."""
        self.centers = np.zeros((2, values.shape[1]), np.float32)
        for side in 0, 1:
            is_member = (scope.sides == side) & ~scope.is_blank
            if is_member.any():
                self.centers[side] = values[is_member].mean(axis=0, dtype=float)

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Center in place. Plain rows belong to the first set."""
        values -= self.centers[0 if scope.sides is None else scope.sides[: len(values)]]
        return values


@dataclass
class Hops(Step):
    """Adds each hop's centered values, under symmetric normalization, by `weights`."""

    weights: list[float]

    @property
    def reach(self) -> int:
        """One hop for each weight."""
        return len(self.weights)

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Keep the input for later steps."""
        scope.unsmoothed = values

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Return new rows. A blank node takes all from its neighbors."""
        values[scope.is_blank[: len(values)]] = 0
        return smooth(
            values, scope.neighborhood, self.weights, normalization="symmetric"
        )


@dataclass
class MeanHops(Step):
    """Takes a weighted mean over the hops, so that probabilities stay probabilities."""

    weights: list[float]

    @property
    def reach(self) -> int:
        """One hop for each weight."""
        return len(self.weights)

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Return new rows."""
        signed = scope.neighborhood
        magnitudes = with_values(signed.links, np.abs(signed.links.data))
        unsigned = replace(signed, links=magnitudes)
        ones = np.ones((len(values), 1), np.float32)
        mass = smooth(ones, unsigned, self.weights, normalization="symmetric")
        # Center at 0.5, so that a negative weight maps p to 1 - p.
        total = smooth(values - 0.5, signed, self.weights, normalization="symmetric")
        return 0.5 + total / mass
