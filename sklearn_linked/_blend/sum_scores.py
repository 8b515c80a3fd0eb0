"""Link scores that add up weighted terms."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._graph.overlay import OverlaidMatrix
from .._scoring import LinkScores
from .._scoring.scores import by_source
from .._utils.sparse import entry_rows
from .kernels import rescale
from .terms import BlockTerm, Columns, ModelTerm, NodeTerm, Pairs, PathTerm, Rows, Term

MODEL = "network"
ROWS_PER_BATCH = 256
# A term's weight has these parts: a constant, a slope in the source's degree, and an
# extra for targets without links.
CONSTANT, BY_SOURCE_DEGREE, IF_COLD = range(3)
Weights = Mapping[str, Sequence[float]]


class Contexts(NamedTuple):
    """What weights and shortlists depend on: degrees, and having no link."""

    source_degree: np.ndarray
    target_degree: np.ndarray
    is_cold: np.ndarray

    def table(self, pairs: Pairs) -> np.ndarray:
        """Return what each part of a weight multiplies, one row a part."""
        return np.array(
            [
                np.ones(len(pairs.targets), np.float32),
                self.source_degree[pairs.sources],
                self.is_cold[pairs.targets],
            ]
        )

    def by_source(self, weight: Sequence[float], rows: np.ndarray) -> np.ndarray:
        """Return the part of a weight that is set by these sources."""
        return weight[BY_SOURCE_DEGREE] * self.source_degree[rows]

    def by_target(self, weight: Sequence[float]) -> np.ndarray:
        """Return the rest of it, for every node as the target."""
        return weight[CONSTANT] + weight[IF_COLD] * self.is_cold


class SumScores(LinkScores):
    """The sum of each term times its weight.

    The weights of the model's term and of node terms must not vary with the source.
    With `repeat_weights`, the pairs in `known` take those instead.
    """

    def __init__(
        self,
        terms: dict[str, Term],
        contexts: Contexts,
        weights: Weights,
        known: sp.csr_array | OverlaidMatrix,
        repeat_weights: Weights | None = None,
        is_one_way: bool = True,
    ) -> None:
        super().__init__(known.shape[0])
        self._arguments = terms, contexts, weights, known, repeat_weights
        self._is_one_way = is_one_way
        self.terms, self.contexts, self.known = terms, contexts, known
        self._weights, self._repeat_weights = weights, repeat_weights
        self._paths = {
            name: term
            for name, term in terms.items()
            if isinstance(term, PathTerm) and name in weights
        }

    # Scoring pairs needs none of these arrays over all the nodes.
    @cached_property
    def _by_target(self) -> dict[str, np.ndarray]:
        contexts = Contexts(*map(np.asarray, self.contexts))
        return {name: contexts.by_target(w) for name, w in self._weights.items()}

    @cached_property
    def _biases(self) -> tuple[np.ndarray, np.ndarray]:
        """What the node terms add for each source, and for each target."""
        by_row, by_column = np.zeros((2, self.n_nodes), np.float32)
        for name, weight in self._weights.items():
            if isinstance(term := self.terms[name], NodeTerm):
                by_row += weight[CONSTANT] * np.asarray(term.as_source)
                by_column += self._by_target[name] * np.asarray(term.as_target)
        return by_row, by_column

    def shares(self, pairs: Pairs) -> dict[str, np.ndarray]:
        """Return what each term adds to each pair's score."""
        shares = self._shares(pairs, self._weights)
        if self._repeat_weights is None or not len(pairs.targets):
            return shares
        is_repeat = self.known[pairs.sources, pairs.targets] != 0
        repeats = self._shares(pairs, self._repeat_weights)
        return {
            name: np.where(is_repeat, repeats.get(name, 0), shares.get(name, 0))
            for name in shares | repeats
        }

    def _shares(self, pairs: Pairs, weights: Weights) -> dict[str, np.ndarray]:
        contexts = self.contexts.table(pairs)
        shares = {}
        for name, weight in weights.items():
            factors = sum(
                part * row for part, row in zip(weight, contexts, strict=True)
            )
            shares[name] = factors * self.terms[name].values(pairs)
        return shares

    def _pairs(self, sources: np.ndarray, targets: np.ndarray, out: np.ndarray) -> None:
        for rows, members, slots in by_source(sources, ROWS_PER_BATCH):
            pairs = Pairs(Rows(rows), slots, targets[members])
            out[members] = sum(self.shares(pairs).values())

    def _block(self, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
        if (columns[1:] > columns[:-1]).all():
            self.fill(Rows(rows), Columns(columns, self.n_nodes), out)
        else:
            distinct, places = np.unique(columns, return_inverse=True)
            out[:] = self._score_block(rows, distinct)[:, places]

    def fill(self, rows: Rows, columns: Columns, out: np.ndarray) -> None:
        """Write the scores of a block whose columns are distinct."""
        model = self.terms[MODEL]
        assert isinstance(model, ModelTerm)
        model.scores._block(rows.nodes, columns.nodes, out)
        scales = self._by_target[MODEL][columns.nodes]
        row_bias, column_bias = self._biases
        rescale(scales, column_bias[columns.nodes], row_bias[rows.nodes], out)
        for name, weight in self._weights.items():
            if isinstance(term := self.terms[name], BlockTerm):
                row_weights = self.contexts.by_source(weight, rows.nodes)
                term.add_to(rows, columns, row_weights, self._by_target[name], out)
        if self._repeat_weights is not None:
            known = self.known[rows.nodes]
            is_column = columns.slots[known.indices] >= 0
            pairs = Pairs(rows, entry_rows(known)[is_column], known.indices[is_column])
            scores = sum(self._shares(pairs, self._repeat_weights).values())
            out[pairs.slots, columns.slots[pairs.targets]] = scores
