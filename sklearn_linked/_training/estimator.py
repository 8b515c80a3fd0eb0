"""What `PairedRBM` and `DropoutMFAE` share as scikit-learn estimators."""

from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.callback import CallbackSupportMixin

from .._base import LinkedEstimator, OutputMixin
from .._graph import GraphData
from .._utils.limits import check_memory
from .._utils.sklearn import Interval, StrOptions
from .._utils.sparse import row_counts
from .epochs import divergence
from .schedule import Schedule

# No sound fit comes near this, and products of such weights still fit in float32.
_MAX_WEIGHT = 1e3
_MAX_RATE = 1
_MIN_BATCH, _USUAL_BATCH = 16, 256
# Batches shrink or grow to keep the steps of a pass between these numbers.
_MIN_BATCHES, _MAX_BATCHES = 8, 128
_MIN_EPOCHS = 4


class PartialFitSchedule(NamedTuple):
    """The shares of `fit`'s passes and learning rate that `partial_fit` takes."""

    passes: float
    fewest_epochs: int
    rate: float


class TrainedModel(
    OutputMixin,
    CallbackSupportMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    LinkedEstimator,
):
    """A model with a hidden layer, trained in passes over the nodes."""

    _parameter_constraints: dict[str, list] = {
        "n_components": [Interval(Integral, 1, None, closed="left")],
        "max_iter": [Interval(Integral, 1, None, closed="left"), StrOptions({"auto"})],
        "batch_size": [
            Interval(Integral, 1, None, closed="left"),
            StrOptions({"auto"}),
        ],
        "learning_rate": [Interval(Real, 0, None, closed="neither")],
        "alpha": [Interval(Real, 0, None, closed="left")],
        "n_jobs": [Integral, None],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
    }
    # max_iter="auto" makes this many passes over a graph of up to this many nodes.
    _usual_epochs: int
    _usual_nodes: int
    _max_batch = _USUAL_BATCH
    _refresh: PartialFitSchedule

    n_components: int
    max_iter: int | str
    batch_size: int | str
    learning_rate: float
    verbose: int
    loss_curve_: list[float]

    def _n_epochs(self, n_nodes: int) -> int:
        if not isinstance(self.max_iter, str):
            return int(self.max_iter)
        # A pass over more nodes holds more updates, so fewer passes are needed.
        passes = self._usual_epochs * (self._usual_nodes / n_nodes) ** 0.4
        return round(np.clip(passes, _MIN_EPOCHS, self._usual_epochs))

    def _schedule(self, rows: np.ndarray, n_epochs: int, rate: float) -> Schedule:
        if not isinstance(self.learning_rate, str) and self.learning_rate > _MAX_RATE:
            raise ValueError(
                f"{type(self).__name__} diverges at a learning_rate of "
                f"{self.learning_rate}: a step moves each weight about that far. Lower "
                f"the learning_rate to {_MAX_RATE} or, better, far less."
            )
        return Schedule(rows, self._batch_size(len(rows)), n_epochs, rate)

    def _refresh_schedule(
        self, rows: np.ndarray, n_nodes: int, rate: float
    ) -> Schedule:
        n_epochs, refresh = self._n_epochs(n_nodes), self._refresh
        if self.max_iter == "auto":
            n_epochs = max(round(refresh.passes * n_epochs), refresh.fewest_epochs)
        return self._schedule(rows, n_epochs, refresh.rate * rate)

    def _batch_size(self, n_rows: int) -> int:
        size = self.batch_size
        if isinstance(size, str):
            size = np.clip(_USUAL_BATCH, n_rows // _MAX_BATCHES, n_rows // _MIN_BATCHES)
            size = np.clip(size, _MIN_BATCH, self._max_batch)
        return min(int(size), max(n_rows, 1))

    def _check_memory(self, n_vectors: int, n_nodes: int, n_drawn: int) -> None:
        """Refuse a fit whose hidden vectors and batches cannot fit in memory."""
        size = self._batch_size(n_nodes)
        check_memory(
            4.0 * self.n_components * n_vectors + 8.0 * size * n_drawn,
            f"A fit with n_components={self.n_components} and "
            f"batch_size={self.batch_size!r}",
            "Lower them, or drop rare attributes.",
        )

    def _check_same_width(self) -> None:
        if self.n_components != self._n_features_out:
            raise ValueError(
                f"partial_fit cannot change n_components from {self._n_features_out} "
                f"to {self.n_components}. Call fit to start afresh."
            )

    def _check_converging(self, *weights: Any) -> None:
        """Refuse weights that are not finite or have grown without bound."""
        if not all(
            np.min(part, initial=0) > -_MAX_WEIGHT
            and np.max(part, initial=0) < _MAX_WEIGHT
            for part in weights
        ):
            raise divergence(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def rows_to_refresh(
    known: GraphData, merged: GraphData, rng: np.random.Generator
) -> np.ndarray:
    """Return the nodes that `partial_fit` visits in a pass, some of them repeatedly.

    New nodes have the most to learn. Unchanged nodes are mixed in, one for each that
    changed, so that the model does not forget them.
    """
    n_known = len(known)
    if merged is known:
        return np.arange(n_known)
    new = np.arange(n_known, len(merged))
    change = merged.adjacency[:n_known]
    old = known.adjacency.copy()
    old.resize(change.shape)
    is_changed = row_counts(change != old) > 0
    if known.features is not None and merged.features is not known.features:
        is_changed |= row_counts(merged.features[:n_known] != known.features) > 0  # type: ignore[index]
    changed = np.flatnonzero(is_changed)
    if not len(new) and not len(changed):  # only a direction, a type or a time is new
        return np.arange(n_known)
    others = rng.permutation(np.flatnonzero(~is_changed))[: len(new) + len(changed)]
    return np.concatenate([new, new, new, changed, others])
