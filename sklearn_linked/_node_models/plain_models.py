"""scikit-learn's linear models and trees as plain arrays, and predicting from those.

One release of scikit-learn may not open another's pickles, so the learners that we
choose ourselves are stored in this form.
"""

import warnings
from typing import Any

import numpy as np
from scipy.linalg import LinAlgWarning
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning

from .._kernels.jit import (
    DoubleVector,
    IndexMatrix,
    Indices,
    Matrix,
    OutDoubleMatrix,
    Part,
    Vector,
    parallel_kernel,
    share,
)

PlainModel = dict[str, np.ndarray]

_LEAF = -1
_ROWS_PER_BLOCK = 256


def fit_plain(
    model: Any, X: np.ndarray, y: np.ndarray, **options: np.ndarray
) -> PlainModel:
    """Fit a scikit-learn model in place, and return it as arrays."""
    # A poor fit gets little weight in the blend, and users cannot act on a warning.
    with warnings.catch_warnings(), config_context(skip_parameter_validation=True):
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", LinAlgWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return as_arrays(model.fit(X, y, **options))


def as_arrays(model: Any) -> PlainModel:
    """Convert a fitted linear model or gradient-boosted model."""
    if hasattr(model, "coef_"):
        arrays = {
            "coefficients": np.atleast_2d(model.coef_).T.astype(np.float64),
            "intercept": np.atleast_1d(model.intercept_).astype(np.float64),
        }
    else:
        trees = [
            _boosted_tree(predictor.nodes, output)
            for predictors in model._predictors
            for output, predictor in enumerate(predictors)
        ]
        arrays = _joined(trees, np.ravel(model._baseline_prediction))
    if hasattr(model, "classes_"):
        arrays["classes"] = model.classes_
    return arrays


def raw_outputs(model: PlainModel, X: Any) -> np.ndarray:
    """Return predictions, or one logit for each of the model's "classes".

    `X` has no gaps. Only a linear model takes it sparse.
    """
    if "coefficients" in model:
        outputs = X @ model["coefficients"] + model["intercept"]
    else:
        if X.shape[1] <= model["columns"].max():
            raise ValueError("The table has fewer columns than the trees read.")
        outputs = np.tile(model["intercept"], (len(X), 1))
        names = "roots", "outputs", "columns", "thresholds", "children", "values"
        table = np.ascontiguousarray(X, np.float32)
        arguments = [table, *(model[name] for name in names), outputs]
        _add_leaves(*arguments)
    if len(model.get("classes", ())) == 2:
        return np.hstack([np.zeros_like(outputs), outputs])
    return outputs


def _boosted_tree(nodes: np.ndarray, output: int) -> PlainModel:
    return {
        "outputs": np.array([output]),
        "columns": np.where(nodes["is_leaf"], _LEAF, nodes["feature_idx"]),
        "thresholds": nodes["num_threshold"],
        "children": np.column_stack([nodes["left"], nodes["right"]]),
        "values": nodes["value"],
    }


def _joined(trees: list[PlainModel], intercept: np.ndarray) -> PlainModel:
    """Put the trees' nodes end to end. Children count from their own tree's root."""
    dtypes = {"thresholds": np.float64, "values": np.float32}
    arrays = {}
    for name in trees[0]:
        joined = np.concatenate([tree[name] for tree in trees])
        arrays[name] = np.ascontiguousarray(joined, dtypes.get(name, np.int32))
    sizes = [len(tree["columns"]) for tree in trees]
    roots = (np.cumsum(sizes) - sizes).astype(np.int32)
    return arrays | {"roots": roots, "intercept": intercept.astype(np.float64)}


@parallel_kernel
def _add_leaves(
    part: Part,
    table: Matrix,
    roots: Indices,
    outputs: Indices,
    columns: Indices,
    thresholds: DoubleVector,
    children: IndexMatrix,
    values: Vector,
    out: OutDoubleMatrix,
) -> None:
    # A tree stays in the cache while a block of rows passes through it.
    for block in share(part, -(-len(table) // _ROWS_PER_BLOCK)):
        start = block * _ROWS_PER_BLOCK
        for tree in range(len(roots)):
            for row in range(start, min(start + _ROWS_PER_BLOCK, len(table))):
                node = roots[tree]
                while columns[node] != _LEAF:
                    goes_right = table[row, columns[node]] > thresholds[node]
                    node = roots[tree] + children[node, int(goes_right)]
                out[row, outputs[tree]] += values[node]
