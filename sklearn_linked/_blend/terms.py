"""The terms of a link score, and their values from a few source nodes."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph.overlay import OverlaidMatrix
from .._scoring import LinkScores
from .._scoring.queries import known_rows, with_own_nodes
from .kernels import append_path, gather_frontier
from .paths import Step
from .walk import Frontier
from .walker import Walker

MODEL, LOW_PASS, DEGREE, NO_LINKS = "network", "low pass", "degree", "no links"
HUBNESS = "hubness"
# A term's weight has four parts: a constant, a slope in the source's degree, an extra
# for targets without links, and a slope in the source's hubness.
N_PARTS = 4
CONSTANT, BY_SOURCE_DEGREE, IF_COLD, BY_SOURCE_HUBNESS = range(N_PARTS)
UNIT_WEIGHT = tuple(float(part == CONSTANT) for part in range(N_PARTS))
Weights = Mapping[str, Sequence[float]]
# For so few pairs, a search is quicker than a zeroed array over all the nodes.
_FEW_PAIRS = 32


class Terms(NamedTuple):
    """The evidence for the links of one relation. The dicts go by the terms' names.

    - `paths` give the logarithm of a path's weight, relative to `offset` times that of
      the source's best new candidate.
    - `nodes` hold what each node adds as a source, and as a target.
    - `counts` hold a matrix of each pair's events, and a scale for each of its rows.

    `source_degree` is the centered log degree. `units` are the scales of the node terms
    that were measured on the whole graph. Arrays over the nodes may be `Appended`.
    """

    model: LinkScores
    low_pass: LinkScores | None
    walker: Walker
    paths: dict[str, tuple[Step, ...]]
    offset: float
    nodes: dict[str, tuple[Any, Any]]
    counts: dict[str, tuple[Any, Any]]
    known: sp.csr_array | OverlaidMatrix
    source_degree: Any
    units: dict[str, float]

    @property
    def is_cold(self) -> Any:
        """1 for each node that has received no link, and otherwise 0."""
        return self.nodes[NO_LINKS][1]

    def covariates(self, rows: np.ndarray) -> dict[int, np.ndarray]:
        """Return what each slope of a weight multiplies, for these sources."""
        covariates = {BY_SOURCE_DEGREE: self.source_degree[rows]}
        if HUBNESS in self.nodes:
            covariates[BY_SOURCE_HUBNESS] = self.nodes[HUBNESS][1][rows]
        return covariates

    def source_weights(self, weight: Sequence[float], rows: np.ndarray) -> np.ndarray:
        """Return a term's weight for these sources, if the target has links."""
        shifts = [weight[part] * of for part, of in self.covariates(rows).items()]
        return weight[CONSTANT] + np.sum(shifts, axis=0)


class Query:
    """The terms from a few source `rows`, whose paths are followed only once.

    Pairs are given as ascending `slots` in `rows`, and int32 `targets`.
    """

    def __init__(self, terms: Terms, rows: np.ndarray) -> None:
        self.terms, self.rows = terms, np.ascontiguousarray(rows, np.int32)
        self._frontiers: dict[tuple, Frontier] = {}

    @cached_property
    def known(self) -> sp.csr_array:
        """The rows' known links."""
        return known_rows(self.terms.known, self.rows)

    @cached_property
    def known_and_self(self) -> sp.csr_array:
        """What each row's list excludes: its known links, and the node itself."""
        return with_own_nodes(self.known, self.rows)

    def values(self, name: str, slots: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return one term for each pair."""
        terms, sources = self.terms, self.rows[slots]
        if not len(sources):
            return np.zeros(0, np.float32)
        if name in terms.paths:
            frontier = self.paths({name: UNIT_WEIGHT})
            return values_at(frontier, slots, targets, terms.known.shape[1])
        if name in terms.nodes:
            as_source, as_target = terms.nodes[name]
            return as_source[sources] + as_target[targets]
        if name in terms.counts:
            events, scales = terms.counts[name]
            return np.log1p(events[sources, targets] * scales[sources])
        if name == LOW_PASS and terms.low_pass is not None:
            return np.log1p(terms.low_pass._score_pairs(sources, targets).clip(0))
        return terms.model._score_pairs(sources, targets)

    def shares(
        self, weights: Weights, slots: np.ndarray, targets: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Return each term for each pair, times its weight."""
        shares, is_cold = {}, self.terms.is_cold[targets]
        for name, weight in weights.items():
            factors = self.terms.source_weights(weight, self.rows)[slots]
            factors += weight[IF_COLD] * is_cold
            shares[name] = factors * self.values(name, slots, targets)
        return shares

    def paths(self, weights: Weights) -> Frontier:
        """Return the weighted path terms side by side, so nodes may repeat."""
        terms = self.terms
        paths = {name: terms.paths[name] for name in weights if name in terms.paths}
        width = sum(steps[-1].width for steps in paths.values())
        joined = Frontier.empty(len(self.rows), width)
        for name, steps in paths.items():
            cold_weight = weights[name][IF_COLD]
            append_path(
                *terms.walker.follow(steps, self.rows, self._frontiers),
                self.known.indptr,
                self.known.indices,
                terms.offset,
                terms.source_weights(weights[name], self.rows),
                cold_weight,
                np.asarray(terms.is_cold if cold_weight else [], np.float32),
                *joined,
            )
        return joined


def values_at(
    frontier: Frontier, slots: np.ndarray, targets: np.ndarray, n_nodes: int
) -> np.ndarray:
    """Return a frontier's value for each pair of an ascending row and a node."""
    indptr = np.searchsorted(slots, np.arange(len(frontier.counts) + 1))
    targets = np.ascontiguousarray(targets, np.int32)
    dense = np.zeros(n_nodes if len(targets) > _FEW_PAIRS else 0, np.float32)
    out = np.zeros(len(targets), np.float32)
    gather_frontier(*frontier, indptr.astype(np.int32), targets, dense, out)
    return out
