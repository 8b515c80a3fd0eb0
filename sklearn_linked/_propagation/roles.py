"""The step that tells senders from receivers in a directed graph."""

from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

from .._kernels.products import row_product
from .._utils.sparse import entry_rows, to_canonical_csr, with_values
from .._utils.unit_rows import center_and_scale
from .operator import neighbor_sum, normalized
from .step import Scope, Step, unfitted

_MAX_ROLES = 4


def link_flows(outgoing: sp.csr_array) -> sp.csr_array:
    """Return 1 for a link that only leaves a row's node, and -1 for its reverse."""
    present = with_values(outgoing, np.ones(outgoing.nnz, np.float32))
    return to_canonical_csr(present - present.T)


@dataclass
class Roles(Step):
    """Adds, in the last columns, how a node's targets differ from its sources.

    A node's flow is the mean over its links of [1, the neighbor's row], counted
    negatively for in-links. It is kept along the directions in which different links
    of one node agree, and weighted by the square of that agreement. So random
    directions add nothing, and pure senders and receivers lie far apart.
    """

    scores_links = False

    directions: np.ndarray = field(default_factory=unfitted)
    center: np.ndarray = field(default_factory=unfitted)

    @property
    def reach(self) -> int:
        """One hop."""
        return 1

    def fit(self, values: np.ndarray, scope: Scope, rng: np.random.Generator) -> None:
        """Learn the directions from rows of unit length."""
        shares = normalized(scope.neighborhood.links)
        signed = _signed_shares(scope, len(values))
        rows = np.column_stack([np.ones(len(values), np.float32), values])
        flows = neighbor_sum(rows, signed)

        # Leaving out each link's product with itself leaves out what chance would give.
        own_products = np.bincount(signed.indices, signed.data**2, len(values))
        rows *= np.sqrt(own_products, dtype=np.float32)[:, None]
        products = (flows.T @ flows - rows.T @ rows).astype(float)
        squares = np.bincount(entry_rows(shares), shares.data**2, len(values))
        n_products = np.sum(1 - squares, where=squares > 0)
        agreements, vectors = np.linalg.eigh(products / max(n_products, 1))

        count = min(_MAX_ROLES, max(values.shape[1] // 4, 1))
        weights = agreements[-count:].clip(0, 1) ** 2
        self.directions = (vectors[:, -count:] * weights).astype(np.float32, order="C")
        self.center = flows.mean(axis=0) @ self.directions

    def apply(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        """Return the wanted nodes' rows with their roles, at unit length."""
        projected = row_product(values, self.directions[1:]) + self.directions[0]
        roles = neighbor_sum(projected, _signed_shares(scope, len(values)))
        wanted = values[: len(roles)]
        wanted[:, -roles.shape[1] :] += roles - self.center
        return center_and_scale(wanted, 0)


def _signed_shares(scope: Scope, n_columns: int) -> sp.csr_array:
    """Return each link's share of its node's weight, times its flow."""
    near = scope.neighborhood
    n_wanted = near.sizes[0]
    shares = normalized(near.links[:n_wanted][:, :n_columns])
    if scope.flows is None or not shares.nnz:
        return with_values(shares, np.zeros(shares.nnz))
    ends = near.nodes[entry_rows(shares)], near.nodes[shares.indices]
    return with_values(shares, np.abs(shares.data) * scope.flows[ends])
