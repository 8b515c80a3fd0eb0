from contextlib import nullcontext

import numpy as np
import pytest

from sklearn_linked._kernels import jit
from sklearn_linked._kernels.threads import kernel_threads


@pytest.fixture(autouse=True)
def _threads():
    with kernel_threads(-1):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def in_parts(monkeypatch):
    """Return what cuts kernels into this many parts, whatever the machine's cores."""
    monkeypatch.setattr(jit, "kernel_turn", lambda count: nullcontext())
    return lambda count: monkeypatch.setattr(jit, "threads_for_call", lambda: count)
