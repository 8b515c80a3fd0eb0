"""The only module that imports private parts of scikit-learn, or minds its version."""

from sklearn.base import _fit_context as fit_context
from sklearn.linear_model import LogisticRegression
from sklearn.utils._indexing import _get_column_indices as column_indices
from sklearn.utils._param_validation import HasMethods, Interval, StrOptions
from sklearn.utils._param_validation import validate_params as _validate_params
from sklearn.utils._set_output import _get_output_config as get_output_config
from sklearn.utils.validation import _check_feature_names_in as check_feature_names_in
from sklearn.utils.validation import _check_method_params as params_of_rows
from sklearn.utils.validation import _check_sample_weight as check_sample_weight

__all__ = [
    "HasMethods",
    "Interval",
    "StrOptions",
    "check_feature_names_in",
    "check_sample_weight",
    "column_indices",
    "fit_context",
    "get_output_config",
    "logistic_regression",
    "params_of_rows",
    "validate_params",
]


def validate_params(constraints: dict[str, list]):  # type: ignore[no-untyped-def]
    """Decorate a public function so that its arguments are checked."""
    return _validate_params(constraints, prefer_skip_nested_validation=True)


def logistic_regression(alpha: float) -> LogisticRegression:
    """Return one with this L2 penalty, which is `1 / C` before scikit-learn 1.10."""
    model = LogisticRegression()
    if "alpha" in model.get_params():
        return model.set_params(alpha=alpha)
    return model.set_params(C=1 / alpha)
