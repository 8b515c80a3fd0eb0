"""Random numbers and float32 functions, written so that loops over them vectorize."""

from typing import Any

import numpy as np

from .jit import helper

ZERO: Any = np.float32(0)
HALF: Any = np.float32(0.5)
ONE: Any = np.float32(1)


@helper
def stream(seed: Any, counter: Any) -> Any:
    """Hash a seed and a counter (SplitMix64), so draws don't depend on threads."""
    z = np.uint64(seed) + (np.uint64(counter) + np.uint64(1)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@helper
def uniform(seed: Any, counter: Any) -> Any:
    """Return draw number `counter` of a stream, in [0, 1)."""
    bits = np.int32(stream(seed, counter) >> np.uint64(40))
    return np.float32(bits) * np.float32(2.0**-24)


@helper
def exp(x: Any) -> Any:
    """Return e**x, clipped to e**±40 so that products never turn subnormal."""
    x = np.float32(-40) if x < np.float32(-40) else x
    x = np.float32(40) if x > np.float32(40) else x
    # NaN stays in `r`, but must not reach the cast to an integer, which is undefined.
    number = x if x == x else np.float32(0)
    octaves = np.floor(number * np.float32(1.4426950408889634) + HALF)
    r = x - octaves * np.float32(0.6931471805599453)
    series = np.float32(1 / 120) + r * np.float32(1 / 720)
    series = np.float32(1 / 6) + r * (np.float32(1 / 24) + r * series)
    series = ONE + r * (ONE + r * (HALF + r * series))
    return series * np.int32((np.int32(octaves) + 127) << 23).view(np.float32)


@helper
def sigmoid(x: Any) -> Any:
    """Return the logistic function of x."""
    return ONE / (ONE + exp(-x))


@helper
def log1p(x: Any) -> Any:
    """Return log(1 + x) for x from 0 to 1, by the series of 2 artanh(x / (2 + x))."""
    s = x / (np.float32(2) + x)
    t = s * s
    series = np.float32(2 / 9) + t * (np.float32(2 / 11) + t * np.float32(2 / 13))
    series = np.float32(2 / 5) + t * (np.float32(2 / 7) + t * series)
    return s * (np.float32(2) + t * (np.float32(2 / 3) + t * series))


@helper
def logistic_row(row: np.ndarray) -> float:
    """Turn logits into probabilities in place; return the sum of their softplus."""
    total = 0.0
    for start in range(0, len(row), 64):  # one logarithm serves 64 factors up to 2
        part, product, excess = row[start : start + 64], ONE, ZERO
        for j in range(len(part)):
            logit = part[j]
            tail = exp(-abs(logit))
            product *= ONE + tail
            excess += HALF * (logit + abs(logit))  # a branch here would not vectorize
            part[j] = (ONE if logit > 0 else tail) / (ONE + tail)
        total += excess + np.log(product)
    return total


@helper
def block_count(n_rows: int, block_size: int) -> int:
    """Return how many blocks cover `n_rows` rows."""
    return (n_rows + block_size - 1) // block_size
