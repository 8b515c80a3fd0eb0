"""The terms of a fitted graph's scores, extended to a few new nodes.

Known nodes keep their vectors and degrees. Paths run over the new links too.
"""

import numpy as np

from .._graph.overlay import Appended, Overlay, known_links
from .._graph.relations import Relation
from .._propagation.operator import neighbor_sum
from .._scoring import FactorScores
from .._scoring.factors import OverlaidFactors
from .._utils.sparse import entry_rows, with_values
from .blend import Blend, BlendState
from .known import KnownLinks
from .paths import Step
from .sum_scores import SumScores
from .walk import Additions
from .walker import Walker


class OverlaidWalker(Walker):
    """Shares a fitted walker's matrices, and adds the entries of new nodes."""

    def __init__(self, fitted: Walker, overlay: Overlay) -> None:
        vars(self).update(vars(fitted))
        self._overlay = overlay
        self._local = Walker(overlay.local, self.scales._replace(stored_weights=None))
        self._entries: dict[tuple, tuple[np.ndarray, ...]] = {}

    def additions(self, step: Step) -> Additions:
        """Return the entries and scales that the new nodes bring to a step."""
        key = self._local._layer_key(step)
        if key not in self._entries:
            self._entries[key] = self._new_entries(step)
        source_scales, target_scales = self._local.degree_scales(step)
        new = self._overlay.new_rows
        rows, indptr, indices, data = self._entries[key]
        return Additions(
            *(rows, indptr, indices, data),
            source_scales[new if step.leaves_nodes else new[:0]],
            target_scales[new if step.reaches_nodes else new[:0]],
        )

    def _new_entries(self, step: Step) -> tuple[np.ndarray, ...]:
        matrix, members = self._local.layer(step).matrix, self._overlay.members
        rows, columns = entry_rows(matrix), matrix.indices
        is_new = np.zeros(matrix.nnz, bool)
        if step.leaves_nodes:
            is_new |= rows >= len(self._overlay.touched)
            rows = members[rows]
        if step.reaches_nodes:
            is_new |= columns >= len(self._overlay.touched)
            columns = members[columns]
        distinct, starts = np.unique(rows[is_new], return_index=True)
        indptr = np.append(starts, np.count_nonzero(is_new)).astype(np.int32)
        return distinct, indptr, columns[is_new], matrix.data[is_new]


def overlaid_blend(
    state: BlendState,
    fitted: SumScores,
    new: FactorScores,
    overlay: Overlay,
    relation: Relation,
    known: KnownLinks | None = None,
) -> SumScores:
    """Return a relation's scores, given the fitted ones and the `new` factors."""
    blend = Blend(**state[relation.index])
    old = fitted.terms
    assert isinstance(old.model, FactorScores)
    # Every link of a new node is in the local graph, so its own counts are right there.
    empty = np.zeros(0, np.float32)
    bare = blend._replace(vectors=None, hubness=empty, is_in_tail=empty)
    local = bare.terms(new, overlay.local, relation, old.units)
    walker = OverlaidWalker(old.walker, overlay)
    nodes, counts = {}, {}
    for name, (as_source, as_target) in old.nodes.items():
        nodes[name] = (
            overlay.appended(as_source, local.nodes[name][0]),
            overlay.appended(as_target, local.nodes[name][1]),
        )
    for name, (events, scales) in old.counts.items():
        counts[name] = (
            overlay.matrix(events, local.counts[name][0]),
            overlay.appended(scales, local.counts[name][1]),
        )
    terms = old._replace(
        model=OverlaidFactors(old.model, new),
        walker=walker,
        nodes=nodes,
        counts=counts,
        known=known_links(overlay, relation),
        source_degree=overlay.appended(old.source_degree, local.source_degree),
    )
    if isinstance(old.low_pass, FactorScores):
        low_pass = _low_pass(blend, old.low_pass, walker, overlay, relation)
        terms = terms._replace(low_pass=low_pass)
    return blend.scores(terms, known)


def _low_pass(
    blend: Blend,
    fitted: FactorScores,
    walker: OverlaidWalker,
    overlay: Overlay,
    relation: Relation,
) -> OverlaidFactors:
    """Extend the low-pass term to new sources. For new targets it is 0."""
    step = Step("links", "out", relation.link_type, 0)
    local = walker._local.layer(step)
    totals = Appended(walker.layer(step).column_totals, np.zeros(len(overlay.new_rows)))
    totals = totals[overlay.members] + local.column_totals
    scales = np.maximum(totals, 1) ** blend.low_pass_exponent
    scales *= blend.low_pass_scale * blend.offset
    links = with_values(local.matrix, local.matrix.data / scales[local.matrix.indices])
    left = neighbor_sum(blend.vectors, overlay.links_to_known(links))
    return OverlaidFactors(fitted, FactorScores(left, np.zeros_like(left)))
