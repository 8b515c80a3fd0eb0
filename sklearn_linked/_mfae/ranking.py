"""The ranking loss, in which each of a node's links competes with all its absent ones.

A logit is a cosine over a temperature. With free lengths, the softmax would fit the
training links just by making the vectors long.
"""

import numpy as np

from .._kernels.batches import Batch, take_batch
from .._utils.unit_rows import Rescaled
from .model import Dropout, Forward, Model
from .objective import Examples, Gradient, Objective, Outputs, encoder_inputs


class RankingObjective(Objective):
    """A sampled softmax. The rows of `node_decoder` must have the `output_length`."""

    def __init__(self, model: Model, examples: Examples, rho: float) -> None:
        super().__init__(model, examples, rho)
        # The views are summed before the loss, so it has one row a node.
        self.view_weights = self.view_weights[:1]

    def _outputs(
        self, linked: np.ndarray, drawn: np.ndarray, dropout: Dropout
    ) -> Outputs:
        outputs = super()._outputs(linked, drawn, dropout)
        if outputs.attributes is not None:  # they have changed the rows' lengths
            self._table = Rescaled.in_place(outputs.table, self.model.output_length)
        return outputs

    def _decode(
        self,
        forward: Forward,
        targets: Batch,
        outputs: Outputs,
        absent_weight: float,
        dropout: Dropout,
    ) -> tuple[np.ndarray, np.ndarray, dict[str, Gradient]]:
        model = self.model
        gain = np.float32(1 / (model.temperature * model.output_length))  # type: ignore[operator]
        hidden, units = model.summed_views(forward.hidden)
        summed = forward._replace(hidden=gain * hidden)
        losses, errors, gradients = super()._decode(
            summed, targets, outputs, absent_weight, dropout
        )
        errors = units.backward(gain * errors)
        errors = np.vstack([share * errors for share in model.view_shares])
        errors *= forward.hidden[:, : model.width] > 0
        for name, batch in encoder_inputs(forward).items():
            gradients[name] = Gradient(batch, errors)
        return losses, errors, gradients

    def _decoder_gradients(
        self, decoder: Gradient, outputs: Outputs, errors: np.ndarray
    ) -> dict[str, Gradient]:
        errors = self._table.backward(errors)
        no_links = take_batch(decoder.batch, np.zeros(0, np.int32))
        decoder = Gradient(no_links, errors[:0], outputs.nodes, errors)
        return super()._decoder_gradients(decoder, outputs, errors)
