"""Precision against the length of the recommended lists."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar

from .._kernels.threads import kernel_threads
from ..metrics._held_out import Trial
from ..metrics._ranks import Ranks, nodes_to_average
from ._drawing import axes_or_new, draw_curve, sample


class PrecisionAtKDisplay:
    """The share of recommendations that are held-out links, for each list length k.

    Make one with :meth:`from_estimator`. To compare models, draw them on one `ax`.

    Parameters
    ----------
    precisions : array-like of shape (max_k,)
        The precision at k = 1, 2, ..., `max_k`.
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
    >>> from sklearn_linked.plots import PrecisionAtKDisplay
    >>> first = PrecisionAtKDisplay([0.5, 0.4, 0.3], "one model").plot()
    >>> second = PrecisionAtKDisplay([0.3, 0.3, 0.2], "another").plot(first.ax_)
    >>> len(second.ax_.get_lines())
    2
    """

    def __init__(self, precisions: Any, name: str) -> None:
        self.precisions = np.asarray(precisions)
        self.name = name

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        held_out: Any,
        *,
        max_k: int = 20,
        max_nodes: int = 2000,
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw :func:`~sklearn_linked.metrics.precision_at_k` for every k at once.

        Parameters
        ----------
        estimator : fitted estimator
            A link predictor, or a pipeline or search that holds one.
        held_out : Edges
            Links kept from `fit`.
        max_k : int, default=20
            The longest list.
        max_nodes : int, default=2000
            If more nodes have a held-out link, average over a sample of this many.
            Models fitted on the same links get the same sample.
        name : str, default=None
            The curve's name; by default the link predictor's class.
        ax : matplotlib Axes, default=None
            Where to draw; by default a new figure.
        **kwargs
            Passed to matplotlib's ``plot``.

        Returns
        -------
        PrecisionAtKDisplay
            The display, drawn.

        Examples
        --------
        >>> from sklearn_linked import HeuristicLinkPredictor
        >>> from sklearn_linked.datasets import make_linked_blobs
        >>> from sklearn_linked.plots import PrecisionAtKDisplay
        >>> edges = make_linked_blobs(200, random_state=0)[0].edges
        >>> model = HeuristicLinkPredictor().fit(edges[100:])
        >>> PrecisionAtKDisplay.from_estimator(model, edges[:100]).precisions.shape
        (20,)
        """
        check_scalar(max_k, "max_k", Integral, min_val=1, max_val=100_000)
        check_scalar(max_nodes, "max_nodes", Integral, min_val=1)
        trial = Trial.of(estimator, held_out, allow_training=False)
        with kernel_threads(trial.predictor.n_jobs):
            precisions = _precisions(trial, max_k, max_nodes)
        name = type(trial.predictor).__name__ if name is None else name
        return cls(precisions, name).plot(ax, **kwargs)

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
        self.line_ = draw_curve(ax, self.precisions, self.name, kwargs)
        # Unlike set_ylim, this shows zero and still lets a later curve raise the top.
        ax.update_datalim([(1, 0)])
        self.line_.sticky_edges.y.append(0)
        ax.set(xlabel="Recommendations for each node, k", ylabel="Precision at k")
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _precisions(trial: Trial, max_k: int, max_nodes: int) -> np.ndarray:
    rows = sample(nodes_to_average(trial.held_out), max_nodes)
    ranks = Ranks.of_trial(trial, rows, include_known=False)
    return np.array([ranks.precision(k).mean() for k in range(1, max_k + 1)])
