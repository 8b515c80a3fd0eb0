"""One call of `fit` or `partial_fit`, which trains the network and weighs the terms."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._blend import BlendState, Validation, fit_blends, refreshed_blends
from .._blend.fitting import needs_model
from .._graph import GraphData
from .._training.schedule import Schedule
from .inference import Network
from .model import WEIGHT_NAMES, Model
from .training import Minibatch, Trainer

# The links that were set aside rejoin training after this share of the epochs.
_VALIDATION_SHARE = 0.6
# A network that starts near its solution can be weighed sooner, and gains from that.
_MAX_EPOCHS_FROM_GOOD_START = 4
# While the terms are weighed, a network with more weights computes vectors on demand.
_MAX_STORED_ENTRIES = 2**24


def n_validation_epochs(n_epochs: int, loss: str, graph_data: GraphData) -> int:
    """Return for how many epochs links are set aside."""
    count = int(_VALIDATION_SHARE * n_epochs)
    # The ranking loss starts from singular vectors, but attributes' weights at random.
    if loss == "ranking" and graph_data.features is None:
        return min(count, _MAX_EPOCHS_FROM_GOOD_START)
    return count


@dataclass
class Run:
    """Trains the network on `graph_data`, an epoch at a time.

    With a `validation` split, the first `validation_epochs` leave its links out. The
    terms' weights are then fitted on those links, and training goes on with all links.
    If `may_stop` and the network adds nothing to the paths, one last epoch follows.

    An update has no split, and passes the fitted weights as `blends`. `state` holds
    the fitted attributes that training does not change.
    """

    graph_data: GraphData
    trainer: Trainer
    schedule: Schedule
    check_converging: Callable[..., None]
    state: dict[str, Any]
    validation: Validation | None = None
    validation_epochs: int = 0
    use_paths: bool = True
    may_stop: bool = False
    blends: BlendState | None = None

    def __post_init__(self) -> None:
        self.n_epochs = self.schedule.n_epochs
        self._keeps_hubness = (
            self.validation is not None and self.validation.is_negligible
        )
        # A callback that asks for the model early must not shift the trainer's draws.
        self._seed = int(self.trainer.rng.integers(2**31))

    def run_epoch(self, epoch: int) -> float:
        """Train for one epoch, and return its loss."""
        if self.validation is not None and epoch == self.validation_epochs:
            del self.trainer.examples  # frees memory for fitting the terms' weights
            self.blends, self.validation = self._fit_blends(self.validation), None
            self.trainer.learn_from(self.graph_data)
            if self.may_stop and not needs_model(self.blends):
                self.n_epochs = self.schedule.n_epochs = epoch + 1
        steps = self.trainer.steps(self.schedule, epoch)
        return self._take(steps) / len(self.schedule.rows)

    def _take(self, steps: Iterator[Minibatch]) -> float:
        return self.trainer.descent.take(steps, self.trainer.examples)

    def _fit_blends(self, validation: Validation) -> BlendState:
        model = self._current_model()
        network = Network(model, validation.rest)
        is_large = model.node_encoder.size > _MAX_STORED_ENTRIES
        scores = network if is_large else network.factors()
        rng = np.random.default_rng(self._seed)
        return fit_blends(
            scores,
            validation,
            self.use_paths,
            rng,
            use_linear=not model.is_plain,
            use_low_pass=not model.ranks,  # its network starts from the same vectors
        )

    def _current_model(self) -> Model:
        """Return the model as trained so far, unless it has diverged."""
        model = self.trainer.model
        weights = [getattr(model, name) for name in WEIGHT_NAMES]
        self.check_converging(model.biases, *weights)
        return model

    def fitted_state(self, is_final: bool) -> dict[str, Any]:
        """Return the estimator's fitted attributes; unless `is_final`, as copies."""
        model = self._current_model()
        blends = self.blends or self._fit_blends(self.validation)  # type: ignore[arg-type]
        rng = np.random.default_rng(self._seed)
        blends = refreshed_blends(
            blends, self.graph_data, rng, keeps_hubness=self._keeps_hubness
        )
        trained = {"_model": vars(model), "_history": self.trainer.descent.history}
        trained = trained if is_final else deepcopy(trained)
        return self.state | trained | {"_blends": blends}
