"""The default learner: a few linear models and trees, blended by cross-validation."""

from typing import NamedTuple

import numpy as np

from .._utils.chunks import chunks
from .._utils.sparse import row_counts
from .blend import blended, fit_blend, learner_shares
from .cross_fitting import FoldModels, Folds, mean_evidence
from .features import Blocks, take
from .tasks import Classes, Task

# Each block's center, and the factor that scales it.
Scaling = dict[str, tuple[np.ndarray, float]]

MIN_LABELS_PER_OUTPUT_FOR_TREES = 30
N_TOPICS_FOR_TREES = 8
# These trees read only a node's own columns, so that they find their interactions.
OWN_TREES = {
    "max_features": 1.0,
    "max_leaf_nodes": 24,
    "l2_regularization": 0,
    "max_bins": 255,
}
ROWS_PER_CHUNK = 10_000
# Blocks of this many columns or more are scaled to equal variance; narrower get less.
FULL_BLOCK = 16
# A row's target is among its neighbors' features. With wide blocks, a learner could
# locate a row, memorize that target, and fool the cross-validation. So the learners
# that see targets get the wide blocks only through the other learners' evidence.
TARGET_BLOCKS = "targets", "products"
SPARSE_BLOCKS = "words", "links"
WIDE_BLOCKS = *SPARSE_BLOCKS, "embedding", "smoothed topics", "topics"
# These may hold outliers, so each has a learner of its own.
UNCLIPPED_BLOCKS = "unclipped", "totals"
# The neighbors' means of these may hardly differ between nodes, yet all rise with time.
# Scaled up to the same variance, a small rise would outweigh every real difference.
DRIFTING_BLOCKS = "degrees", "history"


class Ensemble(NamedTuple):
    """Each learner's models, one a fold, and their blend. Stored as a plain dict.

    `fallback` blends all but the last learner, "links". It serves the nodes that have
    none of the neighbors for which that learner has a coefficient.
    """

    scaling: Scaling
    models: dict[str, FoldModels]
    weights: np.ndarray
    intercept: np.ndarray
    shares: dict[str, float]
    losses: dict[str, float]
    fallback: tuple[np.ndarray, np.ndarray] | None = None

    @classmethod
    def fit(
        cls, blocks: Blocks, folds: Folds, unlabeled: Blocks | None, seed: int
    ) -> "Ensemble":
        """Fit on the labeled rows' `blocks`; self-train on `unlabeled`, if given."""
        task = folds.task
        scaling = _scalings(blocks)
        models: dict[str, FoldModels] = {}
        evidence: Blocks = {}
        for learner in _learners(blocks, folds, unlabeled):
            X = _table(learner, blocks, scaling, evidence)
            if learner == "embedding":
                models[learner] = folds.fit(task.linear(1.0), X)
            elif learner == "self_training":
                others = _table(learner, unlabeled or {}, scaling, evidence)
                models[learner] = folds.fit_self_trained(X, others)
            elif learner.endswith("trees"):
                settings = OWN_TREES if learner == "own_trees" else {}
                trees = task.trees(seed).set_params(**settings)
                models[learner] = folds.fit_trees(trees, X)
            else:
                models[learner] = folds.fit_tuned_linear(X)
            evidence[learner] = folds.out_of_fold(models[learner], X)

        stacked = np.array(list(evidence.values()))
        weights, intercept = fit_blend(task, stacked, folds.y, folds.weights)
        shares = learner_shares(models, stacked, weights)
        losses = {name: _loss(folds, one[None]) for name, one in evidence.items()}
        losses["blend"] = _loss(folds, stacked)
        fallback = None
        if "links" in models:
            fallback = fit_blend(task, stacked[:-1], folds.y, folds.weights)
        return cls(scaling, models, weights, intercept, shares, losses, fallback)

    def scores(self, task: Task, blocks: Blocks) -> np.ndarray:
        """Return the blended logits, or predictions, of any rows."""
        n_rows = next(iter(blocks.values())).shape[0]
        scores = np.empty((n_rows, task.n_outputs))
        for rows in chunks(n_rows, ROWS_PER_CHUNK):
            chunk, evidence = take(blocks, rows), Blocks()
            for learner, models in self.models.items():
                # In double precision, a row's score does not depend on its chunk.
                X = _table(learner, chunk, self.scaling, evidence, np.float64)
                evidence[learner] = mean_evidence(task, models, X)
            stacked = np.array(list(evidence.values()))
            scores[rows] = blended(stacked, self.weights, self.intercept)
            if self.fallback is not None:
                is_unknown = row_counts(chunk["links"]) == 0
                scores[rows][is_unknown] = blended(
                    stacked[:-1, is_unknown], *self.fallback
                )
        return scores

    def with_link_columns(self, kept: np.ndarray) -> "Ensemble":
        """Keep only these columns' coefficients in the "links" learner."""
        if "links" not in self.models:
            return self
        models: FoldModels = [
            model | {"coefficients": model["coefficients"][kept]}
            for model in filter(None, self.models["links"])
        ]
        return self._replace(models=self.models | {"links": models})


def _learners(blocks: Blocks, folds: Folds, unlabeled: Blocks | None) -> list[str]:
    """Name the learners that this much data can support, in the order of fitting."""
    has_links = "embedding" in blocks
    n_outputs = max(folds.task.n_outputs, 2)
    has_many = len(folds.y) >= MIN_LABELS_PER_OUTPUT_FOR_TREES * n_outputs
    is_used = {
        "embedding": has_links,
        "self_training": unlabeled is not None,
        "words": "words" in blocks and (has_many or not has_links),
        # "neighbors" reads the evidence of all earlier learners. It must precede the
        # linear ones, which share its columns: their evidence would leak its targets.
        "neighbors": has_links,
        "totals": "totals" in blocks and not isinstance(folds.task, Classes),
        "unclipped": "unclipped" in blocks,
        "linear": True,
        "own_trees": has_many and "measurements" in blocks,
        "trees": has_many,
        # Last, so that the fallback blend can do without it.
        "links": has_links and has_many and blocks["links"].shape[1] > 0,
    }
    return [learner for learner in is_used if is_used[learner]]


def _table(
    learner: str,
    blocks: Blocks,
    scaling: Scaling,
    evidence: Blocks,
    dtype: type = np.float32,
) -> np.ndarray:
    """Return the columns that a learner reads, given the earlier learners' evidence."""
    if learner in SPARSE_BLOCKS:
        return blocks[learner]
    if learner == "own_trees":
        return blocks["measurements"]
    # With two classes, the first column is only the negative of the second.
    earlier = [one[:, 1:] if one.shape[1] == 2 else one for one in evidence.values()]
    if learner == "trees":
        # Trees are slow on wide blocks, so they read other learners' evidence instead.
        parts = [
            values[:, :N_TOPICS_FOR_TREES] if name.startswith("topics") else values
            for name, values in blocks.items()
            if name.startswith("topics")
            or name not in (*WIDE_BLOCKS, "products", *UNCLIPPED_BLOCKS)
        ]
        return np.hstack([*parts, *earlier], dtype=np.float32)

    clipped = [name for name in scaling if name not in UNCLIPPED_BLOCKS]
    smoothed = ["smoothed topics"] if "topics" in blocks else []
    names = {
        "embedding": ["embedding", *smoothed],
        "self_training": smoothed or ["embedding"],
        "unclipped": ["unclipped"],
        "totals": ["totals"],
        "linear": [name for name in clipped if not name.startswith(TARGET_BLOCKS)],
        "neighbors": [name for name in clipped if not name.startswith(WIDE_BLOCKS)],
    }[learner]
    widths = [blocks[name].shape[1] for name in names]
    table: np.ndarray = np.hstack([blocks[name] for name in names], dtype=dtype)
    table -= np.concatenate([scaling[name][0] for name in names])
    table *= np.repeat([scaling[name][1] for name in names], widths)
    if learner == "neighbors":
        return np.hstack([table, *earlier], dtype=dtype)
    return table


def _scalings(blocks: Blocks) -> Scaling:
    """Return each dense block's scaling.

    The neighbors' means of a drifting block, named like "degrees, kind 0, hop 1", are
    magnified no more than that block is.
    """
    dense = (name for name in blocks if name not in SPARSE_BLOCKS)
    scaling = {name: _scaling(blocks[name]) for name in dense}
    for name, (center, factor) in scaling.items():
        own = name.partition(",")[0]
        if own in DRIFTING_BLOCKS and (own_factor := scaling[own][1]):
            scaling[name] = center, min(factor, own_factor)
    return scaling


def _scaling(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Return a block's center, and the factor that scales its total variance."""
    variances = values.var(axis=0, dtype=float)
    n_varying = np.count_nonzero(variances > 1e-12)
    length = min(n_varying / FULL_BLOCK, 1)
    factor = np.sqrt(length / variances.sum()) if n_varying else 0.0
    return values.mean(axis=0, dtype=float), float(factor)


def _loss(folds: Folds, evidence: np.ndarray) -> float:
    """Return the out-of-fold loss of these learners, at their best weights."""
    blend = fit_blend(folds.task, evidence, folds.y, folds.weights)
    return float(folds.task.loss(blended(evidence, *blend), folds.y, folds.weights))
