"""Curves of a model: precision against list length, and loss against epoch."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from .._scoring.held_out import HeldOut
from .._scoring.nested import Nested
from ..metrics._ranks import Ranks
from ._drawing import axes_or_new, draw_legend, matplotlib_module, sample

MAX_MARKERS = 50


class CurveDisplay:
    """Draws values against 1, 2, 3, ..., and lists every named line in the legend."""

    name: str
    _values_attribute: str
    _axis_labels: dict[str, str]
    _shows_zero = False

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
        ax, values = axes_or_new(ax), getattr(self, self._values_attribute)
        marker = "." if len(values) <= MAX_MARKERS else ""
        style = {"label": str(self.name), "marker": marker}
        (self.line_,) = ax.plot(np.arange(1, len(values) + 1), values, **style | kwargs)
        locator = matplotlib_module("ticker").MaxNLocator
        ax.xaxis.set_major_locator(locator("auto", integer=True, min_n_ticks=1))
        ax.set(**self._axis_labels)
        if self._shows_zero:
            # Unlike set_ylim, this still lets a later curve raise the top.
            ax.update_datalim([(1, 0)])
            self.line_.sticky_edges.y.append(0)
        # matplotlib calls a line without a label "_child0", "_child1" and so on.
        unnamed = "_child", "_nolegend_"
        lines = [one for one in ax.lines if not one.get_label().startswith(unnamed)]
        draw_legend(ax, lines, [line.get_label() for line in lines])
        self.ax_, self.figure_ = ax, ax.figure
        return self


class PrecisionAtKDisplay(CurveDisplay):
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

    _values_attribute = "precisions"
    _axis_labels = {
        "xlabel": "Recommendations for each node, k",
        "ylabel": "Precision at k",
    }
    _shows_zero = True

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
        matched = HeldOut(estimator, held_out, allow_training=False)
        ranks = Ranks(matched, sample(matched.nodes(), max_nodes))
        precisions = [ranks.precision(k).mean() for k in range(1, max_k + 1)]
        name = type(matched.predictor).__name__ if name is None else name
        return cls(precisions, name).plot(ax, **kwargs)


class TrainingCurveDisplay(CurveDisplay):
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

    _values_attribute = "losses"
    _axis_labels = {"xlabel": "Pass", "ylabel": "Training loss"}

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
        model = Nested.inside(getattr(model, "estimator_", model)).predictor
        if not hasattr(model, "loss_curve_"):
            raise TypeError(
                f"{type(model).__name__} is not trained in passes, so it has no "
                "training curve. PairedRBM and DropoutMFAE have one."
            )
        name = type(model).__name__ if name is None else name
        return cls(model.loss_curve_, name).plot(ax, **kwargs)
