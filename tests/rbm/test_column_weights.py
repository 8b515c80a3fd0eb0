"""Which columns count, given what surrounds each node."""

import numpy as np
import scipy.sparse as sp

from sklearn_linked._kernels.threads import kernel_threads
from sklearn_linked._propagation.column_weights import (
    ColumnSample,
    learn_column_weights,
)
from sklearn_linked._training.visible import VisibleUnits
from sklearn_linked._utils.sparse import to_canonical_csr


def test_a_weak_direction_of_the_contexts_tells_words_from_noise():
    rng = np.random.default_rng(0)
    groups, is_real = np.arange(2000) % 2, rng.random(400) < 0.5
    fits = groups[:, None] == np.arange(400) % 2
    rates = np.where(is_real, 0.06 * fits, 0.03)
    words = to_canonical_csr(sp.csr_array(rng.random(rates.shape) < rates, dtype="f4"))
    # Three strong directions have nothing to do with the words.
    contexts = np.column_stack([5 * rng.normal(size=(2000, 3)), 2 * groups - 1])
    with kernel_threads(1):
        units = VisibleUnits.fit(words, "auto")
        sample = ColumnSample.of(units, words, np.arange(2000))
        parts = [contexts.astype(np.float32)]
        earlier = np.full(400, 1e-30)  # so the other words say nothing
        weights = learn_column_weights([sample], parts, units.is_gaussian, earlier)
    assert weights[is_real].mean() > 2 * weights[~is_real].mean()
