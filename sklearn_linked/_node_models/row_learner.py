"""The default learner for a table of relational features.

A linear model and boosted trees are blended. Held-out rows choose the weights and the
number of trees, and then each learner is fitted on all rows.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesRegressor

from .._kernels.threads import thread_count
from .._utils.chunks import chunks
from .blend import blended, fit_blend, learner_shares
from .plain_models import PlainModel, fit_plain
from .tasks import Classes, Task

MAX_COLUMNS = 128
# Trees read fewer columns than the linear model, as weak ones only slow them down.
MAX_TREE_COLUMNS = 64
# Quantiles and the screening of columns read this many rows.
MAX_SAMPLE = 20_000
N_KNOTS = 33
N_LEVELS = 120
LINEAR_PENALTY = 30.0
# With fewer held-out rows outside the commonest target, the blend has equal weights.
MIN_ROWS_TO_WEIGH = 8
MIN_TOTAL_WEIGHT = 0.1
MIN_ROUNDS, MAX_ROUNDS = 40, 600
# Moving toward the median may change the mean prediction by at most this share.
MAX_SHIFT = 0.05
MIN_ROWS_PER_BIN, MAX_BINS = 200, 6
Scaling = list[dict[str, Any]]


def _fit_scaling(table: np.ndarray) -> Scaling:
    """Return each column's quantiles, their ranks around 0, its mean and its spread."""
    scaling = []
    for column in table[:: -(-len(table) // MAX_SAMPLE)].T:
        values = np.sort(column[~np.isnan(column)]).astype(float)
        values = values if len(values) else np.zeros(1)
        # Means of equal bins, so that no row's own value is stored.
        repeated = np.repeat(values, -(-N_KNOTS // len(values)))
        starts = np.arange(N_KNOTS) * len(repeated) // N_KNOTS
        means = np.add.reduceat(repeated, starts) / np.diff([*starts, len(repeated)])
        knots = np.unique(means.astype(np.float32))
        ends = [np.searchsorted(values, knots, side) for side in ("left", "right")]
        ranks = np.mean(ends, axis=0) / len(values) - 0.5
        moments = {"mean": values.mean(), "spread": 3 * values.std() or np.inf}
        scaling.append({"knots": knots, "ranks": ranks} | moments)
    return scaling


def _fit_ranges(scaling: Scaling, table: np.ndarray, y: np.ndarray) -> Scaling:
    """Add each column's range, and the share of `y`'s variance that it explains."""
    ranges = []
    for column, values in zip(scaling, table.T, strict=True):
        scaled = np.nan_to_num((values - column["mean"]) / column["spread"])
        # Rounded outward, so that no row's own value is stored.
        low, high = np.floor(10 * scaled.min()) / 10, np.ceil(10 * scaled.max()) / 10
        variances = scaled.var() * y.var()
        covariance = np.mean(scaled * (y - y.mean()))
        explained = covariance**2 / variances if variances else 0.0
        ranges.append(column | {"low": low, "high": high, "explained": explained})
    return ranges


def _scaled(scaling: Scaling, table: np.ndarray) -> np.ndarray:
    """Return standardized values, damped outside the training range.

    Coefficients of correlated columns cancel within that range, but may not outside it.
    So the excess is multiplied by the share of variance that the column alone explains.
    """
    names = "mean", "spread", "low", "high", "explained"
    mean, spread, low, high, explained = (
        np.array([column[name] for column in scaling]) for name in names
    )
    scaled = np.where(np.isnan(table), 0, (table - mean) / spread)
    clipped = np.clip(scaled, low, high)
    return clipped + explained * (scaled - clipped)


def _ranks(scaling: Scaling, table: np.ndarray) -> np.ndarray:
    """Return values between -0.5 and 0.5, and 0, the median, for missing ones."""
    ranks = np.empty(table.shape, np.float32, order="F")
    for index, column in enumerate(scaling):
        ranks[:, index] = np.interp(table[:, index], column["knots"], column["ranks"])
    ranks[np.isnan(table)] = 0
    return ranks


def _levels(ranks: np.ndarray) -> np.ndarray:
    """Round the ranks to a few distinct values, which trees bin quickly."""
    return np.round(ranks * N_LEVELS)


def _inputs(task: Task, scaling: Scaling, table: np.ndarray) -> dict[str, np.ndarray]:
    """Return the columns that each learner reads."""
    linear = ranks = _ranks(scaling, table)
    if not isinstance(task, Classes):
        # Ranks resist outliers, but a numeric target may be linear in a long tail.
        linear = np.hstack([ranks, _scaled(scaling, table)])
    levels = _levels(ranks[:, :MAX_TREE_COLUMNS])
    return {"linear": linear.astype(float), "trees": levels}


def screen(table: np.ndarray, targets: np.ndarray, seed: int) -> np.ndarray:
    """Return the most useful columns, the best first.

    Each small forest learns what the earlier ones missed, so that a column which adds
    something is not crowded out by many copies of the strongest one.
    """
    if table.shape[1] <= MAX_TREE_COLUMNS or len(table) == 1:
        return np.arange(table.shape[1])
    levels = _levels(_ranks(_fit_scaling(table), table))
    residuals = targets.astype(float).squeeze()
    importances = np.zeros(table.shape[1])
    n_trees = max(16, table.shape[1] // 20)  # ranking more columns takes more splits
    for step in range(3):
        forest = ExtraTreesRegressor(
            n_trees,
            min_samples_leaf=int(np.clip(len(table) // 200, 2, 25)),
            max_features=0.08,
            bootstrap=True,
            max_samples=min(len(table) // 2 + 1, 4000),
            n_jobs=thread_count(),
            random_state=seed + step,
        )
        forest.fit(levels, residuals)
        # On several threads, the order of the sum would not be reproducible.
        residuals -= forest.set_params(n_jobs=1).predict(levels)
        importances = np.maximum(importances, forest.feature_importances_)
    return np.argsort(-importances, kind="stable")[:MAX_COLUMNS]


class RowLearner(NamedTuple):
    """The fitted learners and their blend. Stored as a plain dict."""

    scaling: Scaling
    models: dict[str, PlainModel]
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
        magnitude: float,
        seed: int,
    ) -> "RowLearner":
        """Fit on class codes, or on standardized numbers.

        `magnitude` is the held-out targets' mean absolute value, scaled but uncentered.
        """
        scaling = _fit_scaling(table)
        if not isinstance(task, Classes):
            scaling = _fit_ranges(scaling, table, y)
        weights = weights / weights.mean()
        base_rate = task.base_rate(y, weights)
        is_held_out = _train_on_each_class(task, y, is_held_out)
        models, found = {}, []
        for name, X in _inputs(task, scaling, table).items():
            trial, final = _fit_twice(name, task, X, y, weights, is_held_out, seed)
            models[name] = final | {"base_rate": base_rate}
            trial["base_rate"] = base_rate
            found.append(task.evidence(trial, X[is_held_out]))

        evidence, y, weights = np.array(found), y[is_held_out], weights[is_held_out]
        blend, intercept = _blend(task, evidence, base_rate, y, weights)
        shares = learner_shares(models, evidence, blend)
        scores = dict(zip(models, base_rate + evidence, strict=True))
        scores["blend"] = blended(evidence, blend, intercept)
        losses = {name: float(task.loss(s, y, weights)) for name, s in scores.items()}
        curve = None
        if not isinstance(task, Classes):
            curve = _median_curve(scores["blend"][:, 0], y, weights, magnitude)
        return cls(scaling, models, blend, intercept, curve, shares, losses)

    def scores(self, task: Task, table: np.ndarray) -> np.ndarray:
        """Return the blended logits, or predictions."""
        scores = np.empty((len(table), task.n_outputs))
        for rows in chunks(len(table), MAX_SAMPLE):
            inputs = _inputs(task, self.scaling, table[rows]).items()
            evidence = [task.evidence(self.models[name], X) for name, X in inputs]
            scores[rows] = blended(np.array(evidence), self.weights, self.intercept)
        if self.median_curve is not None:
            scores += np.interp(scores, *self.median_curve)
        return scores


def _train_on_each_class(
    task: Task, y: np.ndarray, is_held_out: np.ndarray
) -> np.ndarray:
    """Return the validation mask, leaving at least one training row in each class."""
    is_held_out = is_held_out.copy()
    if isinstance(task, Classes):
        order = np.argsort(is_held_out, kind="stable")
        is_held_out[order[np.unique(y[order], return_index=True)[1]]] = False
    if is_held_out.all() or not is_held_out.any():
        raise ValueError(f"Got only {len(y)} row(s), which is too few to learn from.")
    return is_held_out


def _fit_twice(
    name: str,
    task: Task,
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    is_held_out: np.ndarray,
    seed: int,
) -> tuple[PlainModel, PlainModel]:
    """Return a learner fitted without the held-out rows, and one fitted with them."""

    def fit(rows: np.ndarray | slice, **options: np.ndarray) -> PlainModel:
        if (weights != 1).any():
            options["sample_weight"] = weights[rows]
        return fit_plain(model, X[rows], y[rows], **options)

    if name == "linear":
        model = task.linear(LINEAR_PENALTY * min(1, X.shape[1] / 128) ** 2)
        return fit(~is_held_out), fit(slice(None))
    # With more rows, grow larger trees at a higher learning rate.
    size = np.clip(len(y) / MAX_SAMPLE, 1, 16) ** 0.5
    model = task.trees(seed).set_params(
        learning_rate=0.06 * size**0.5,
        max_leaf_nodes=int(12 * size),
        min_samples_leaf=int(np.clip(len(y) // 25, 2, 30)),
        max_bins=255,
        max_iter=MAX_ROUNDS,
        n_iter_no_change=15,
        tol=1e-4,
    )
    validation = {"X_val": X, "y_val": y, "sample_weight_val": weights}
    trial = fit(~is_held_out, **{k: v[is_held_out] for k, v in validation.items()})
    model.set_params(max_iter=max(model.n_iter_, MIN_ROUNDS), early_stopping=False)
    return trial, fit(slice(None))


def _blend(
    task: Task,
    evidence: np.ndarray,
    base_rate: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the learners' weights, and the intercept.

    The validation rows may come from an unusual period, so no intercept is fitted on
    them. For classes, it is set so that the blend has the learners' mean probabilities.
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
    found: np.ndarray, y: np.ndarray, weights: np.ndarray, magnitude: float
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
    shares = np.linspace(0, min(1, MAX_SHIFT * magnitude / shift), 11)
    left = np.abs(errors - shares[:, None] * moves)
    share = shares[np.argmin((left @ weights) * np.sqrt(left**2 @ weights))]
    return np.array([knots, share * np.array(medians)])
