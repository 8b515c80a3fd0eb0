"""What the displays share: axes, sampling, and text that is drawn as typed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._utils.optional import import_optional

# Without these, matplotlib reads the text between two dollar signs as a formula.
AS_TYPED = {"parse_math": False, "usetex": False}


def matplotlib_module(name: str) -> Any:
    """Import a part of matplotlib, or name the extra that provides it."""
    return import_optional(f"matplotlib.{name}", "Plotting")


def axes_or_new(ax: Any) -> Any:
    """Return `ax`, or the axes of a new figure."""
    if ax is None:
        return matplotlib_module("pyplot").subplots(layout="constrained")[1]
    if not isinstance(ax, matplotlib_module("axes").Axes):
        raise TypeError(f"ax must be one matplotlib Axes; got a {type(ax).__name__}.")
    return ax


def sample(values: np.ndarray, size: int) -> np.ndarray:
    """Return at most `size` of the values, in order and the same ones every time."""
    if len(values) <= size:
        return values
    chosen = np.random.default_rng(0).choice(len(values), size, replace=False)
    return values[np.sort(chosen)]


def draw_legend(ax: Any, handles: Sequence, names: Sequence, **options: Any) -> None:
    """Draw a legend whose names appear as typed."""
    # The names go in afterwards, as a legend drops those with a leading underscore.
    legend = ax.legend(handles, ["name"] * len(handles), **options)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=str(name), **AS_TYPED)
