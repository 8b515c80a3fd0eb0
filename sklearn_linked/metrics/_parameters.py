"""The parameters that several metrics share: their checks and their description."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from .._utils.sklearn import StrOptions, validate_params

_Metric = TypeVar("_Metric", bound=Callable[..., Any])

_CONSTRAINTS: dict[str, list] = {
    "nodes": [StrOptions({"all", "warm", "cold"})],
    "include_known": ["boolean"],
    "negatives": [StrOptions({"uniform", "degree"})],
    "random_state": ["random_state"],
}
_DESCRIPTIONS = {
    "model": """fitted estimator
    A link predictor, or a pipeline or search that holds one.""",
    "held_out": """Edges or Events
    Links kept from `fit`, matched to the model's nodes by name. New nodes bring their
    attributes, never these links. Training links among them are left out with a
    warning. If there are no others, a ranking metric refuses, and a metric of pairs
    warns and gives a training score.""",
    "y": """None
    Ignored.""",
    "k": """int, default=10
    The length of each list.""",
    "nodes": """{"all", "warm", "cold"}, default="all"
    Average over all nodes with a held-out link, or only over those with ("warm") or
    without ("cold") a training link.""",
    "include_known": """bool, default=False
    Whether training links compete too, and count if they are held out again.""",
    "negatives": """{"uniform", "degree"}, default="uniform"
    How non-links are drawn. Uniform ones reward a model for knowing degrees alone;
    "degree" draws ends with the training degrees of the held-out ends. No link of the
    model's graph or of the whole held-out graph is drawn.""",
    "random_state": """int, RandomState instance or None, default=0
    Seeds the non-links, so that every model meets the same ones.""",
    "link_type": """str, default=None
    The type of link to score; by default a link of any type counts.""",
}


def link_metric(metric: _Metric) -> _Metric:
    """Check a metric's options, and add the section Parameters to its docstring."""
    names = inspect.signature(metric).parameters
    entries = [f"{name} : {_DESCRIPTIONS[name]}" for name in names]
    section = "\n".join(["Parameters", "----------", *entries, "", "Returns\n"])
    metric.__doc__ = (inspect.getdoc(metric) or "").replace("Returns\n", section)
    constraints = {name: _CONSTRAINTS[name] for name in names if name in _CONSTRAINTS}
    return validate_params(constraints)(metric)
