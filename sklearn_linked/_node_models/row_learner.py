"""The default learner for a table of relational features.

A linear model, randomized trees and boosted trees are blended. The latest rows choose
the weights and the number of trees, and then each learner is fitted on all rows.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import gen_batches

from .._kernels.jit import Matrix, OutMatrix, kernel
from .blend import blended, fit_blend
from .plain_models import PlainModel, as_arrays, raw_outputs
from .tasks import Classes, Task

MAX_COLUMNS = 128
MAX_SCREENING_ROWS = 20_000
MAX_ROWS_PER_TREE = 20_000
N_KNOTS = 33
N_LEVELS = 120
LINEAR_PENALTY = 30.0
# Moving toward the median may change the mean prediction by at most this share.
MAX_SHIFT = 0.05
MIN_ROWS_PER_BIN, MAX_BINS = 200, 6
_BOOSTING = {
    "learning_rate": 0.06,
    "max_leaf_nodes": 12,
    "max_features": 0.3,
    "max_bins": 255,
    "min_samples_leaf": 30,
    "l2_regularization": 5,
    "n_iter_no_change": 15,
    "tol": 1e-4,
}
MIN_ROWS_TO_WEIGH = 8
MIN_TOTAL_WEIGHT = 0.1
MIN_ROUNDS, MAX_ROUNDS = 40, 600
_ROWS_PER_CHUNK = 20_000


class Scaling(NamedTuple):
    """Each column's quantiles, their ranks around 0, and its mean and deviation."""

    knots: np.ndarray
    knot_ranks: np.ndarray
    means: np.ndarray
    deviations: np.ndarray

    @classmethod
    def fit(cls, table: np.ndarray) -> "Scaling":
        """Learn from a sample of the rows."""
        table = table[:: -(-len(table) // MAX_SCREENING_ROWS)]
        knots = np.zeros((table.shape[1], N_KNOTS), np.float32)
        ranks, moments = np.zeros_like(knots), np.zeros((2, table.shape[1]))
        for index, column in enumerate(table.T):
            values = np.sort(column[~np.isnan(column)])
            if len(values):
                # Means of equal bins, so that no row's own value is stored.
                repeated = np.repeat(values, -(-N_KNOTS // len(values)))
                bins = np.array_split(repeated, N_KNOTS)
                knots[index] = [part.mean(dtype=float) for part in bins]
                ends = [
                    np.searchsorted(values, knots[index], s) for s in ("left", "right")
                ]
                ranks[index] = np.mean(ends, axis=0) / len(values) - 0.5
                moments[:, index] = values.mean(dtype=float), values.std(dtype=float)
        return cls(knots, ranks, moments[0], np.where(moments[1], moments[1], np.inf))

    def ranks(self, table: np.ndarray) -> np.ndarray:
        """Return values between -0.5 and 0.5, and NaN in gaps."""
        found = np.empty(table.shape, np.float32)
        _interpolate(np.ascontiguousarray(table), self.knots, self.knot_ranks, found)
        return found

    def inputs(self, table: np.ndarray) -> dict[str, np.ndarray]:
        """Return the columns that each learner reads."""
        ranks = self.ranks(table)
        is_gap = np.isnan(ranks)
        # Ranks tame outliers, but a number may follow a column far into its tail.
        plain = np.where(is_gap, 0, (table - self.means) / self.deviations / 3)
        linear = np.where(is_gap, 0, ranks)
        trees = np.where(is_gap, np.float32(-0.6), ranks)
        # Trees bin few distinct values quickly, even with sample weights.
        levels = np.round(trees * N_LEVELS)
        return {
            "linear": linear,
            "unclipped": np.hstack([linear, plain], dtype=np.float32),
            "forest": trees,
            "trees": levels,
        }


@kernel
def _interpolate(table: Matrix, knots: Matrix, ranks: Matrix, out: OutMatrix) -> None:
    last = knots.shape[1] - 1
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            value = table[row, column]
            above = 0
            for knot in range(last + 1):
                above += knots[column, knot] <= value
            if np.isnan(value):
                out[row, column] = np.nan
            elif above == 0 or above > last:
                out[row, column] = ranks[column, min(above, last)]
            else:
                low, high = knots[column, above - 1], knots[column, above]
                step = ranks[column, above] - ranks[column, above - 1]
                share = (np.float64(value) - low) / (np.float64(high) - low)
                out[row, column] = ranks[column, above - 1] + step * share


def screen(table: np.ndarray, targets: np.ndarray, seed: int) -> np.ndarray:
    """Return the most useful columns, in their order.

    Each small forest learns what the earlier ones missed, so that a column which adds
    something is not crowded out by many copies of the strongest one.
    """
    if table.shape[1] <= MAX_COLUMNS:
        return np.arange(table.shape[1])
    ranks = np.nan_to_num(Scaling.fit(table).ranks(table), nan=-0.6)
    ranks, residuals = np.asfortranarray(ranks), targets.astype(float)
    importances = np.zeros(table.shape[1])
    for step in range(3):
        forest = ExtraTreesRegressor(
            16,
            min_samples_leaf=int(np.clip(len(table) // 200, 2, 25)),
            max_features=0.08,
            bootstrap=True,
            max_samples=min(len(table) // 2 + 1, 4000),
            random_state=seed + step,
        )
        forest.fit(ranks, residuals[:, 0] if targets.shape[1] == 1 else residuals)
        residuals -= forest.predict(ranks).reshape(residuals.shape)
        importances = np.maximum(importances, forest.feature_importances_)
    return np.sort(np.argsort(-importances, kind="stable")[:MAX_COLUMNS])


class RowLearner(NamedTuple):
    """The fitted learners and their blend. Stored as a plain dict."""

    scaling: dict[str, np.ndarray]
    models: dict[str, PlainModel]
    base_rate: np.ndarray
    weights: np.ndarray
    intercept: np.ndarray
    median_curve: np.ndarray | None
    shares: dict[str, float]
    losses: dict[str, float]

    @classmethod
    def fit(
        cls,
        task: Task,
        table: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        is_held_out: np.ndarray,
        size: float,
        seed: int,
    ) -> "RowLearner":
        """Fit on class codes, or on standardized numbers.

        `size` is the held-out numbers' mean magnitude before centering.
        """
        scaling = Scaling.fit(table)
        inputs = scaling.inputs(table)
        names = [
            "linear" if isinstance(task, Classes) else "unclipped",
            "forest",
            "trees",
        ]
        weights = weights / weights.mean()
        base_rate = task.base_rate(y, weights)
        is_held_out = _spare_each_class(task, y, is_held_out)
        fitter = _Fitter(task, y, weights, seed)
        models, found = {}, []
        for name in names:
            X = inputs[name]
            trial = fitter.fit(name, X, ~is_held_out, is_held_out)
            plain = as_arrays(trial)
            found.append(_evidence(task, name, plain, base_rate, X[is_held_out]))
            n_rounds = getattr(trial, "n_iter_", 0)
            final = fitter.fit(name, X, slice(None), n_rounds=n_rounds)
            models[name] = as_arrays(final)

        evidence, y, weights = np.array(found), y[is_held_out], weights[is_held_out]
        blend, intercept = _blend(task, evidence, base_rate, y, weights)
        says = blend * np.sqrt(np.mean(evidence**2, axis=(1, 2)))
        shares = dict(zip(names, (says / (says.sum() or 1)).tolist(), strict=True))
        scores = dict(zip(names, base_rate + evidence, strict=True))
        scores["blend"] = blended(evidence, blend, intercept)
        curve = None
        if not isinstance(task, Classes):
            curve = _median_curve(scores["blend"][:, 0], y, weights, size)
        losses = {name: float(task.loss(s, y, weights)) for name, s in scores.items()}
        return cls(
            scaling._asdict(),
            models,
            base_rate,
            blend,
            intercept,
            curve,
            shares,
            losses,
        )

    def scores(self, task: Task, table: np.ndarray) -> np.ndarray:
        """Return the blended logits, or predictions."""
        scores = np.tile(self.intercept, (len(table), 1))
        for rows in gen_batches(len(table), _ROWS_PER_CHUNK) if len(table) else ():
            inputs = Scaling(**self.scaling).inputs(table[rows])
            for (name, model), weight in zip(
                self.models.items(), self.weights, strict=True
            ):
                if weight:
                    X = inputs[name]
                    scores[rows] += weight * _evidence(
                        task, name, model, self.base_rate, X
                    )
        if self.median_curve is not None:
            scores += np.interp(scores, *self.median_curve)
        return scores


def _spare_each_class(task: Task, y: np.ndarray, is_held_out: np.ndarray) -> np.ndarray:
    """Return the validation rows, such that each class is left to learn from."""
    is_held_out = is_held_out.copy()
    if isinstance(task, Classes):
        order = np.argsort(is_held_out, kind="stable")
        is_held_out[order[np.unique(y[order], return_index=True)[1]]] = False
    if is_held_out.all() or not is_held_out.any():
        raise ValueError(f"Got only {len(y)} row(s), which is too few to learn from.")
    return is_held_out


class _Fitter(NamedTuple):
    task: Task
    y: np.ndarray
    weights: np.ndarray
    seed: int

    def fit(
        self,
        name: str,
        X: np.ndarray,
        rows: np.ndarray | slice,
        watched: np.ndarray | None = None,
        n_rounds: int = 0,
    ) -> Any:
        """Fit one learner on `rows`: a trial if some other rows are `watched`."""
        task, y, weights = self.task, self.y[rows], self.weights[rows]
        options = {} if (self.weights == 1).all() else {"sample_weight": weights}
        if name in ("linear", "unclipped"):
            model = task.linear(LINEAR_PENALTY * min(1, X.shape[1] / MAX_COLUMNS) ** 2)
        elif name == "forest":
            n_drawn = min(len(y), MAX_ROWS_PER_TREE, max(len(y) // 3, 4000))
            model = ExtraTreesRegressor(
                60 if watched is None else 25,
                min_samples_leaf=int(np.clip(len(y) // 100, 2, 10)),
                max_features=0.25,
                bootstrap=True,
                max_samples=n_drawn,
                random_state=self.seed,
            )
            y = task.as_columns(y)
            y = y[:, 0] if y.shape[1] == 1 else y
        else:
            model = task.trees(self.seed).set_params(**_BOOSTING)
            # Many rows afford larger trees, and need fewer and longer steps.
            size = np.clip(len(self.y) / 20_000, 1, 16) ** 0.5
            model.set_params(
                max_leaf_nodes=int(size * model.max_leaf_nodes),
                learning_rate=size**0.5 * model.learning_rate,
                min_samples_leaf=int(np.clip(len(y) // 20, 2, model.min_samples_leaf)),
                max_iter=max(n_rounds, MIN_ROUNDS) if watched is None else MAX_ROUNDS,
                early_stopping=watched is not None,
            )
            if watched is not None:
                options |= {"X_val": X[watched], "y_val": self.y[watched]}
                options["sample_weight_val"] = self.weights[watched]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            return model.fit(X[rows].astype(_dtype(name), copy=False), y, **options)


def _dtype(name: str) -> type:
    # In double precision, a row's score does not depend on the rows beside it.
    return np.float32 if name == "forest" else np.float64


def _evidence(
    task: Task, name: str, model: PlainModel, base_rate: np.ndarray, X: np.ndarray
) -> np.ndarray:
    outputs = raw_outputs(model, X)
    if not isinstance(task, Classes):
        return outputs - base_rate
    if name == "forest":
        shares = np.hstack([1 - outputs, outputs]) if task.n_outputs == 2 else outputs
        # No leaf is large enough to rule a class out.
        outputs = np.log(np.maximum(shares, 0) + 0.01 * np.exp(base_rate))
    evidence = outputs - base_rate
    return evidence - evidence.mean(axis=1, keepdims=True)


def _blend(
    task: Task,
    evidence: np.ndarray,
    base_rate: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the learners' weights, and the intercept.

    The validation rows may come from an unusual period, so their level is not copied.
    For classes, the intercept keeps the learners' own mean probabilities.
    """
    means = np.average(evidence, axis=1, weights=weights)
    has_classes = isinstance(task, Classes)
    blend = np.full(len(evidence), 1 / len(evidence))
    if len(y) - np.unique(y, return_counts=True)[1].max() >= MIN_ROWS_TO_WEIGH:
        terms = evidence if has_classes else evidence - means[:, None]
        blend = fit_blend(task, terms, y, weights)[0]
    # A signal too weak to show in the validation rows may still rank other rows.
    blend += max(MIN_TOTAL_WEIGHT - blend.sum(), 0) / len(blend)
    if not has_classes:
        return blend, base_rate
    wanted = weights @ softmax(base_rate + evidence, axis=2).mean(axis=0)
    intercept = base_rate
    for _ in range(20):
        found = weights @ softmax(blended(evidence, blend, intercept), axis=1)
        intercept = intercept + np.log(wanted / found)
    return blend, intercept


def _median_curve(
    found: np.ndarray, y: np.ndarray, weights: np.ndarray, size: float
) -> np.ndarray:
    """Return some predicted values, and how far to move each toward the median.

    Most rows of a skewed target lie below its mean. The move goes on for as long as
    the absolute error falls faster than the root of the squared error rises.
    """
    n_bins = min(len(y) // MIN_ROWS_PER_BIN, MAX_BINS)
    if not n_bins:
        return np.zeros((2, 1))
    errors = y - found - np.average(y - found, weights=weights)
    knots, medians = [], []
    for rows in np.array_split(np.argsort(found, kind="stable"), n_bins):
        rows = rows[np.argsort(errors[rows], kind="stable")]
        totals = np.cumsum(weights[rows])
        knots.append(np.median(found[rows]))
        medians.append(errors[rows[np.searchsorted(totals, totals[-1] / 2)]])
    moves = np.interp(found, knots, medians)
    shift = max(abs(np.average(moves, weights=weights)), 1e-12)
    shares = np.linspace(0, min(1, MAX_SHIFT * size / shift), 11)
    left = np.abs(errors - shares[:, None] * moves)
    share = shares[np.argmin((left @ weights) * np.sqrt(left**2 @ weights))]
    return np.array([knots, share * np.array(medians)])
