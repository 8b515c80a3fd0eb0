"""Fitting one learner on each fold, to score every labeled node out of fold."""

from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone

from .plain_models import PlainModel, fit_plain, raw_outputs
from .tasks import Classes, Task

# A model for each fold, with the "base_rate" of its training rows. It is None if those
# rows all have the same target.
FoldModels = list[PlainModel | None]

MAX_LABELS_FOR_FOUR_FOLDS = 3000
# The search starts at the strongest penalty. The earlier learners' evidence leaks a
# little of the other folds' targets, which a weak penalty could exploit on noisy data.
PENALTIES = 100.0, 10.0, 1.0, 0.1, 0.01, 0.001
MIN_TUNING_ROWS = 1000
# A smaller gain in the log-likelihood of all held-out rows is not worth more fitting.
MIN_GAIN = 1.0


class Folds(NamedTuple):
    """The labeled rows' targets and weights, and a mask for each held-out fold."""

    task: Task
    y: np.ndarray
    weights: np.ndarray
    held_out: list[np.ndarray]

    @classmethod
    def stratified(
        cls, task: Task, y: np.ndarray, weights: np.ndarray, rng: np.random.RandomState
    ) -> "Folds":
        """Assign folds in turn along the sorted targets, which stratifies them."""
        n_folds = min(len(y), 3 if len(y) > MAX_LABELS_FOR_FOUR_FOLDS else 4)
        folds = np.empty(len(y), int)
        folds[np.lexsort([rng.permutation(len(y)), y])] = np.arange(len(y)) % n_folds
        return cls(task, y, weights, [folds == fold for fold in range(n_folds)])

    def fit(self, model: BaseEstimator, X: np.ndarray) -> FoldModels:
        """Fit a clone of `model` without each fold in turn."""
        return [self._fit_without(rows, clone(model), X) for rows in self.held_out]

    def fit_tuned_linear(self, X: np.ndarray) -> FoldModels:
        """Weaken a linear model's penalty for as long as held-out folds gain by it."""
        n_needed = -(-MIN_TUNING_ROWS * len(self.held_out) // len(self.y))
        trial = self._replace(held_out=self.held_out[:n_needed])
        rows = np.any(trial.held_out, axis=0)
        base_rate = self.task.base_rate(self.y, self.weights)
        best_loss, best_penalty, best_models = np.inf, PENALTIES[0], []
        for penalty in PENALTIES:
            models = trial.fit(self.task.linear(penalty), X)
            scores = base_rate + trial.out_of_fold(models, X)[rows]
            loss = self.task.deviance(scores, self.y[rows], self.weights[rows])[0]
            gain = best_loss - loss
            if gain > 0:
                best_loss, best_penalty, best_models = loss, penalty, models
            if gain < MIN_GAIN:
                break
        rest = self._replace(held_out=self.held_out[n_needed:])
        return best_models + rest.fit(self.task.linear(best_penalty), X)

    def fit_trees(self, trees: BaseEstimator, X: np.ndarray) -> FoldModels:
        """Fit boosted trees on quantile bins that are found once for all folds.

        With sample weights, the trees' own binning takes far longer than their fit.
        """
        edges = [_bin_edges(column, trees.max_bins) for column in X.T]
        bins = np.empty(X.shape, np.uint8)
        for index, column_edges in enumerate(edges):
            bins[:, index] = np.searchsorted(column_edges, X[:, index])
        trees.set_params(tol=max(MIN_GAIN / len(self.y), 1e-3))
        return [model and unbinned(model, edges) for model in self.fit(trees, bins)]

    def fit_self_trained(self, X: np.ndarray, unlabeled: np.ndarray) -> FoldModels:
        """Label the `unlabeled` rows by each fold's linear model; learn from all."""
        models = self.fit(self.task.linear(1.0), X)
        for rows, model in zip(self.held_out, models, strict=True):
            if model is not None:
                guesses = model["classes"][raw_outputs(model, unlabeled).argmax(axis=1)]
                all_y = np.append(self.y[~rows], guesses)
                # Pseudo-labels add no information, so the penalty grows with them.
                student = self.task.linear(len(all_y) / np.count_nonzero(~rows))
                model |= fit_plain(student, np.vstack([X[~rows], unlabeled]), all_y)
        return models

    def out_of_fold(self, models: FoldModels, X: np.ndarray) -> np.ndarray:
        """Return each row's evidence from the model that did not see it."""
        evidence = np.zeros((len(self.y), self.task.n_outputs))
        for rows, model in zip(self.held_out, models, strict=True):
            evidence[rows] = mean_evidence(self.task, [model], X[rows])
        return evidence

    def _fit_without(
        self, held_out: np.ndarray, model: BaseEstimator, X: np.ndarray
    ) -> PlainModel | None:
        y, weights = self.y[~held_out], self.weights[~held_out]
        if len(np.unique(y)) < 2:
            return None
        options = {"sample_weight": weights}
        if getattr(model, "early_stopping", False):
            validation = held_out
            if isinstance(self.task, Classes):
                validation = held_out & np.isin(self.y, y)
            options["X_val"], options["y_val"] = X[validation], self.y[validation]
            options["sample_weight_val"] = self.weights[validation]
        arrays = fit_plain(model, X[~held_out], y, **options)
        return arrays | {"base_rate": self.task.base_rate(y, weights)}


def mean_evidence(task: Task, models: FoldModels, X: np.ndarray) -> np.ndarray:
    """Return the evidence for new rows: the mean over the folds' models."""
    found = [task.evidence(model, X) for model in models if model is not None]
    return np.mean(found, axis=0) if found else np.zeros((X.shape[0], task.n_outputs))


def unbinned(trees: PlainModel, edges: list[np.ndarray]) -> PlainModel:
    """Turn trees that were fitted on bins into trees that read the values."""
    thresholds = trees["thresholds"].copy()
    for node in np.flatnonzero(trees["columns"] >= 0):
        thresholds[node] = edges[trees["columns"][node]][int(thresholds[node])]
    return trees | {"thresholds": thresholds}


def _bin_edges(column: np.ndarray, n_bins: int) -> np.ndarray:
    """Return edges that lie midway between values that occur."""
    values, counts = np.unique(column, return_counts=True)
    cuts = np.arange(len(values) - 1)
    if len(values) > n_bins:
        ranks = np.arange(1, n_bins) * len(column) / n_bins
        cuts = np.unique(np.searchsorted(counts.cumsum(), ranks).clip(max=cuts[-1]))
    return (values[cuts] + values[cuts + 1]) / 2
