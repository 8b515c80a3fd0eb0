"""What every step from an array and a graph to better features has in common."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from .._training.visible import VisibleUnits
from .neighborhood import Neighborhood


@dataclass
class Scope:
    """The part of a graph that the rows of an array stand for.

    Row i is the neighborhood's node i, and has row `attribute_rows[i]` of `attributes`.
    `is_blank` marks rows whose values say nothing. `flows` holds, for the whole graph,
    1 for a link that only leaves the row's node and -1 for one that only reaches it.
    `fitted_rows()` gives each node's position in the fitted graph, or -1.
    """

    neighborhood: Neighborhood
    is_blank: np.ndarray
    units: VisibleUnits | None = None
    attributes: sp.csr_array | None = None
    attribute_rows: np.ndarray | None = None
    flows: sp.csr_array | None = None
    sides: np.ndarray | None = None
    fitted_rows: Callable[[], np.ndarray] | None = None
    # While fitting, the hops leave their input here for later steps to learn from.
    unsmoothed: np.ndarray | None = None

    @classmethod
    def of(cls, links: sp.csr_array, depth: int) -> "Scope":
        """Return the scope of a whole graph without attributes."""
        return cls(Neighborhood.whole(links, depth), np.zeros(links.shape[0], bool))

    def described(self) -> tuple[VisibleUnits, sp.csr_array, np.ndarray]:
        """Return the units, the attributes and their rows, which must exist."""
        if self.units is None or self.attributes is None or self.attribute_rows is None:
            raise ValueError("This step needs a scope with attributes.")
        return self.units, self.attributes, self.attribute_rows

    def keeping(self, n_hops: int) -> "Scope":
        """Return this scope with all nodes within `n_hops` counted as wanted."""
        sizes = self.neighborhood.sizes[n_hops:]
        return replace(self, neighborhood=replace(self.neighborhood, sizes=sizes))


def unfitted() -> np.ndarray:
    """Return what a step's learned field holds before `fit`."""
    return np.empty(0, np.float32)


class Step:
    """A map from one row a node to another. Subclasses are dataclasses.

    Their fields hold the settings and all that `fit` learns, and are what a model
    stores: `apply` may read no constant. It may overwrite its input.
    """

    # Steps that draw clusters together blur single nodes, so link scores skip them.
    scores_links = True

    @property
    def reach(self) -> int:
        """How many hops away lie the rows that `apply` reads."""
        return 0

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Learn from the values of all nodes."""

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Return the wanted nodes' rows, from those of all nodes within reach."""
        raise NotImplementedError
