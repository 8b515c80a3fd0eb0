"""One call of `fit` or `partial_fit`: its data, its epochs and the state it leaves."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import scipy.sparse as sp

from .._graph import GraphData
from .._propagation.pairs import TypeWeights
from .._training.schedule import Schedule
from .encoder import Encoder
from .features import FeatureMap
from .inputs import LinkReader
from .link_scores import LinkFit, LinkUpdate
from .readout import Readout
from .training import Machine


class TrainingData(NamedTuple):
    """A graph, with the visible data and the pairs that `reader` makes of it."""

    graph_data: GraphData
    reader: LinkReader
    type_weights: TypeWeights | None
    visible: sp.csr_array
    pairs: sp.csr_array


class EpochTrainer(Protocol):
    """What runs the epochs, here or on a cluster."""

    machine: Machine

    def run_epoch(
        self,
        visible: sp.csr_array,
        pairs: sp.csr_array | None,
        schedule: Schedule,
        index: int,
    ) -> float:
        """Visit every scheduled node once, and return the mean loss."""

    def export(self) -> tuple[Encoder, np.ndarray, dict[str, Any]]:
        """Return copies of W, b and M, of c, and of what resuming needs besides."""


@dataclass
class Run:
    """The first `n_plain` epochs train an ordinary RBM, and the others meet partners.

    The readout's steps are fitted from `readout_seed`, or kept if that is None.
    `state` is what the estimator will hold in any case.
    """

    data: TrainingData
    trainer: EpochTrainer
    schedule: Schedule
    readout: Readout
    readout_seed: int | None
    check_weights: Callable[..., None]
    state: dict[str, Any]
    link_fit: LinkFit | LinkUpdate | None
    n_plain: int = 0
    # The fitted nodes' features, where fitting the steps has left them.
    features: np.ndarray | None = field(default=None, init=False)

    @property
    def n_epochs(self) -> int:
        """The number of epochs."""
        return self.schedule.n_epochs

    def run_epoch(self, epoch: int) -> float:
        """Train for one epoch, and return its loss."""
        is_paired = self.data.pairs.nnz > 0 and epoch >= self.n_plain
        pairs = self.data.pairs if is_paired else None
        return self.trainer.run_epoch(self.data.visible, pairs, self.schedule, epoch)

    def fitted_state(self, is_final: bool) -> dict[str, Any]:
        """Return the estimator's fitted attributes, as copies."""
        machine, data = self.trainer.machine, self.data
        self.check_weights(machine.weights[:, :-1], machine.bias)
        encoder, visible_bias, progress = self.trainer.export()
        readout = deepcopy(self.readout)
        feature_map = FeatureMap(encoder, data.reader, readout, data.graph_data)
        if self.readout_seed is not None:
            rng = np.random.default_rng(self.readout_seed)
            features = feature_map.fit_steps(
                data.graph_data, data.visible, data.pairs, rng
            )
            self.features = features if is_final else None
        links = {} if self.link_fit is None else self.link_fit.state()
        return {
            "components_": encoder.weights.T,
            "metric_": encoder.metric,
            "intercept_hidden_": encoder.bias,
            "intercept_visible_": visible_bias,
            "visible_": encoder.units.kind,
            "n_hops_": readout.n_hops,
            "hop_weights_": np.array(readout.hop_weights),
            "link_agreement_": readout.homophily,
            "link_embedding_weight_": readout.link_share,
            "link_type_weights_": data.type_weights,
            "_units": encoder.units._asdict(),
            "_reader": asdict(data.reader),
            "_readout": readout.to_state(),
            "_mean_field": {
                "tolerance": encoder.tolerance,
                "max_sweeps": encoder.max_sweeps,
            },
            "_progress": progress,
            **links,
            **self.state,
        }
