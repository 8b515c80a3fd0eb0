"""The loop over epochs, which reports to callbacks and lets Ctrl-C through."""

import time
from typing import Any, Protocol

import numpy as np

from .._base import input_features
from .._utils.callbacks import callback_metadata
from .._utils.progress import status_line
from .._views import GraphLike

# A fit that takes longer shows its progress in a terminal.
_QUIET_SECONDS = 3


class TrainingRun(Protocol):
    """One call of `fit` or `partial_fit`, an epoch at a time."""

    @property
    def n_epochs(self) -> int:
        """The number of epochs, which a run may lower as it goes."""

    def run_epoch(self, epoch: int) -> float:
        """Train for one epoch, and return its loss."""

    def fitted_state(self, is_final: bool) -> dict[str, Any]:
        """Return the estimator's fitted attributes; unless `is_final`, as copies."""


def run_epochs(
    estimator: Any,
    run: TrainingRun,
    X: GraphLike,
    y: Any,
    *,
    resumes: bool,
    params: dict[str, Any] | None = None,
) -> None:
    """Run the epochs under the estimator's callbacks, then hand it the fitted state.

    The estimator is untouched until the end, so a failure or Ctrl-C loses nothing.
    """
    metadata = callback_metadata(estimator, params or {})
    losses = list(estimator.loss_curve_) if resumes else []
    features = {} if resumes else input_features(X)

    def state(is_final: bool = False) -> dict[str, Any]:
        progress = {"loss_curve_": list(losses), "n_iter_": len(losses)}
        return {**run.fitted_state(is_final), **features, **progress, "_cache": {}}

    report = {"estimator": estimator, "X": X, "y": y}
    context = estimator._init_callback_context(max_subtasks=run.n_epochs)
    context.call_on_fit_task_begin(**report, metadata=metadata.begin)
    started = time.monotonic()
    with status_line() as show:
        for epoch in range(run.n_epochs):
            task = context.subcontext(task_name="pass")
            task.call_on_fit_task_begin(**report, metadata=metadata.begin)
            with np.errstate(over="ignore", invalid="ignore"):
                losses.append(run.run_epoch(epoch))
            if not np.isfinite(losses[-1]):
                raise divergence(estimator)
            done = f"pass {epoch + 1}/{run.n_epochs}"
            progress = f"[{type(estimator).__name__}] {done}, loss {losses[-1]:.4f}"
            if estimator.verbose:
                print(progress)
            elif time.monotonic() - started > _QUIET_SECONDS:
                show(progress)
            if task.call_on_fit_task_end(
                **report, metadata=metadata.end, reconstruction_attributes=state
            ):
                break
            if epoch + 1 >= run.n_epochs:
                break
    estimator._adopt(state(is_final=True))
    context.call_on_fit_task_end(
        **report, metadata=metadata.end, reconstruction_attributes={}
    )


def divergence(estimator: Any) -> ValueError:
    """Return the error for a fit whose weights have grown without bound."""
    return ValueError(
        f"{type(estimator).__name__} diverged at "
        f"learning_rate={estimator.learning_rate}. Lower the learning_rate."
    )
