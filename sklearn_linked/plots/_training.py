"""The loss of each training pass."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._scoring.nested import Nested
from ._drawing import axes_or_new, draw_curve


class TrainingCurveDisplay:
    """A model's training loss after each pass over the nodes.

    Make one with :meth:`from_estimator`. The loss shows whether training settled. It
    cannot rank models: score those on held-out links or labels.

    Parameters
    ----------
    losses : array-like of shape (n_passes,)
        The loss of each pass.
    name : str
        The curve's name in the legend.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The curve.
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from sklearn_linked.plots import TrainingCurveDisplay
    >>> TrainingCurveDisplay([3.0, 2.2, 2.0], "first try").plot().ax_.get_xlabel()
    'Pass'
    """

    def __init__(self, losses: Any, name: str) -> None:
        self.losses = np.asarray(losses)
        self.name = name

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, name: str | None = None, ax: Any = None, **kwargs: Any
    ) -> Self:
        """Draw a fitted model's `loss_curve_`.

        Parameters
        ----------
        estimator : fitted estimator
            A :class:`~sklearn_linked.PairedRBM` or
            :class:`~sklearn_linked.DropoutMFAE`, or a pipeline, search or stack that
            holds one. Of several, the last is used.
        name : str, default=None
            The curve's name; by default the model's class.
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.
        **kwargs
            Passed to matplotlib's ``plot``.

        Returns
        -------
        TrainingCurveDisplay
            The display, drawn.

        Examples
        --------
        >>> from sklearn_linked import DropoutMFAE
        >>> from sklearn_linked.datasets import make_linked_blobs
        >>> from sklearn_linked.plots import TrainingCurveDisplay
        >>> graph, _ = make_linked_blobs(200, random_state=0)
        >>> model = DropoutMFAE(16, max_iter=12, random_state=0).fit(graph)
        >>> TrainingCurveDisplay.from_estimator(model).losses.shape
        (12,)
        """
        model: Any = Nested.inside(estimator).predictor
        check_is_fitted(model)
        model = getattr(model, "estimator_", model)
        if not hasattr(model, "loss_curve_"):
            raise TypeError(
                f"{type(model).__name__} is not trained in passes, so it has no "
                "training curve. PairedRBM and DropoutMFAE have one."
            )
        name = type(model).__name__ if name is None else name
        return cls(model.loss_curve_, name).plot(ax, **kwargs)

    def plot(self, ax: Any = None, **kwargs: Any) -> Self:
        """Draw the curve.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.
        **kwargs
            Passed to matplotlib's ``plot``.

        Returns
        -------
        self : object
            This display.
        """
        ax = axes_or_new(ax)
        self.line_ = draw_curve(ax, self.losses, self.name, kwargs)
        ax.set(xlabel="Pass", ylabel="Training loss")
        self.ax_, self.figure_ = ax, ax.figure
        return self
