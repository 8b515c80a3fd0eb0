"""The default learner: a few linear models and trees, blended by cross-validation."""

from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from .binning import bin_edges, binned
from .blend import blended, fit_blend
from .cross_fitting import FoldModel, Folds, mean_evidence
from .node_features import Blocks
from .tasks import Task

_LABELS_PER_OUTPUT_FOR_TREES = 30
_TOPICS_FOR_TREES = 8
# Columns that only matter together get lost among the neighbors' many features.
_OWN_TREES = {
    "max_features": 1.0,
    "max_leaf_nodes": 24,
    "l2_regularization": 0,
    "max_bins": 255,
}
_ROWS_PER_CHUNK = 10_000
# A block of this many columns or more has as much say in a linear model as any other.
_FULL_BLOCK = 16
# A row's target is among its neighbors' features. With wide blocks, a learner could
# locate a row, memorize that target, and fool the cross-validation. So the learners
# that see targets get the wide blocks only through the other learners' evidence.
_TARGET_BLOCKS = "targets", "products"
_WIDE_BLOCKS = "words", "embedding", "smoothed topics", "topics"


class Ensemble(NamedTuple):
    """Each learner's models, one a fold, and their blend. Stored as a plain dict."""

    scaling: dict[str, tuple[np.ndarray, float]]
    edges: dict[str, list[np.ndarray]]
    models: dict[str, list[FoldModel]]
    weights: np.ndarray
    intercept: np.ndarray
    shares: dict[str, float]
    losses: dict[str, float]

    @classmethod
    def fit(
        cls, blocks: Blocks, folds: Folds, unlabeled: Blocks | None, seed: int
    ) -> "Ensemble":
        """Fit on the labeled rows' `blocks`; self-train on `unlabeled`, if given."""
        task = folds.task
        scaling = {name: _scaling(blocks[name]) for name in blocks if name != "words"}
        models: dict[str, list[FoldModel]] = {}
        evidence: dict[str, np.ndarray] = {}
        edges: dict[str, list[np.ndarray]] = {}
        for learner in _learners(blocks, folds, unlabeled):
            X = _table(learner, blocks, scaling, evidence)
            if learner == "embedding":
                models[learner] = folds.fit(task.linear(1.0), X)
            elif learner == "self_training":
                others = _table(learner, unlabeled or {}, scaling, evidence)
                models[learner] = folds.fit_self_trained(X, others)
            elif learner in ("own_trees", "trees"):
                trees = task.trees(seed)
                if learner == "own_trees":
                    trees.set_params(**_OWN_TREES)
                edges[learner] = bin_edges(X, trees.max_bins)
                X = binned(X, edges[learner])
                models[learner] = folds.fit(trees, X)
            else:
                models[learner] = folds.fit_tuned_linear(X)
            evidence[learner] = folds.out_of_fold(models[learner], X)

        stacked = np.array(list(evidence.values()))
        weights, intercept = fit_blend(task, stacked, folds.y, folds.weights)
        says = weights * np.sqrt(np.mean(stacked**2, axis=(1, 2)))
        shares = dict(zip(models, (says / (says.sum() or 1)).tolist(), strict=True))
        losses = {name: _loss(folds, one[None]) for name, one in evidence.items()}
        losses["blend"] = _loss(folds, stacked)
        return cls(scaling, edges, models, weights, intercept, shares, losses)

    def scores(self, task: Task, blocks: Blocks) -> np.ndarray:
        """Return the blended logits, or predictions, of any rows."""
        n_rows = next(iter(blocks.values())).shape[0]
        chunks = (
            {name: values[rows] for name, values in blocks.items()}
            for rows in gen_batches(n_rows, _ROWS_PER_CHUNK)
        )
        return np.vstack([self._chunk_scores(task, chunk) for chunk in chunks])

    def _chunk_scores(self, task: Task, blocks: Blocks) -> np.ndarray:
        # In double precision, a row's score does not depend on the rows beside it.
        evidence: dict[str, np.ndarray] = {}
        for learner, models in self.models.items():
            X = _table(learner, blocks, self.scaling, evidence, np.float64)
            if learner in self.edges:
                X = binned(X, self.edges[learner])
            evidence[learner] = mean_evidence(task, models, X)
        return blended(np.array(list(evidence.values())), self.weights, self.intercept)


def _learners(blocks: Blocks, folds: Folds, unlabeled: Blocks | None) -> list[str]:
    """Name the learners that this much data can support; the trees read the others."""
    has_links = "embedding" in blocks
    n_outputs = max(folds.task.n_outputs, 2)
    has_many = len(folds.y) >= _LABELS_PER_OUTPUT_FOR_TREES * n_outputs
    is_used = {
        "embedding": has_links,
        "self_training": unlabeled is not None,
        "words": "words" in blocks and (has_many or not has_links),
        "unclipped": "unclipped" in blocks,
        "linear": True,
        "neighbors": has_links,
        "own_trees": has_many and "measurements" in blocks,
        "trees": has_many,
    }
    return [learner for learner in is_used if is_used[learner]]


def _table(
    learner: str,
    blocks: Blocks,
    scaling: dict[str, tuple[np.ndarray, float]],
    evidence: dict[str, np.ndarray],
    dtype: type = np.float32,
) -> np.ndarray:
    """Return the columns that a learner reads."""
    if learner == "words":
        return blocks["words"]
    if learner == "own_trees":
        return blocks["measurements"]
    if learner == "trees":
        return _tree_table(blocks, evidence)
    clipped = [name for name in scaling if name != "unclipped"]
    names = [name for name in clipped if not name.startswith(_TARGET_BLOCKS)]
    if learner == "unclipped":
        names = [learner]
    elif learner == "neighbors":
        names = [name for name in clipped if not name.startswith(_WIDE_BLOCKS)]
    elif learner == "embedding":
        names = [name for name in ("embedding", "smoothed topics") if name in blocks]
    elif learner == "self_training":
        names = ["smoothed topics" if "smoothed topics" in blocks else "embedding"]
    widths = [blocks[name].shape[1] for name in names]
    table: np.ndarray = np.hstack([blocks[name] for name in names], dtype=dtype)
    table -= np.concatenate([scaling[name][0] for name in names])
    table *= np.repeat([scaling[name][1] for name in names], widths)
    if learner == "neighbors":
        return np.hstack([table, *_evidence_columns(evidence)], dtype=dtype)
    return table


def _tree_table(blocks: Blocks, evidence: dict[str, np.ndarray]) -> np.ndarray:
    """Trees are slow on wide tables, so they get those through the linear evidence."""
    parts = []
    for name, values in blocks.items():
        if name.startswith("topics"):
            parts.append(values[:, :_TOPICS_FOR_TREES])
        elif name not in (*_WIDE_BLOCKS, "products", "unclipped"):
            parts.append(values)
    return np.hstack([*parts, *_evidence_columns(evidence)], dtype=np.float32)


def _evidence_columns(evidence: dict[str, np.ndarray]) -> list[np.ndarray]:
    """Return the earlier learners' evidence; of two classes, one says it all."""
    return [part[:, 1:] if part.shape[1] == 2 else part for part in evidence.values()]


def _scaling(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Return a block's center, and the factor that gives its rows a fair length."""
    variances = values.var(axis=0, dtype=float)
    n_varying = np.count_nonzero(variances > 1e-12)
    length = min(n_varying / _FULL_BLOCK, 1)
    factor = np.sqrt(length / variances.sum()) if n_varying else 0.0
    return values.mean(axis=0, dtype=float), float(factor)


def _loss(folds: Folds, evidence: np.ndarray) -> float:
    """Return the out-of-fold loss of these learners, at their best weights."""
    blend = fit_blend(folds.task, evidence, folds.y, folds.weights)
    return float(folds.task.loss(blended(evidence, *blend), folds.y, folds.weights))
