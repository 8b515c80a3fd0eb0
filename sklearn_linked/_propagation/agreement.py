"""Each column's agreement across links, estimated by empirical Bayes.

A rare word gives little evidence of its own, so agreements get a prior that is fitted
to many columns. It keeps rare words in a clean vocabulary, and doubts them where most
words are noise. Attribute matrices are often several sources side by side, so adjacent
columns that differ clearly from the rest get a prior of their own.
"""

import numpy as np

AGREEMENTS = np.append(0, np.geomspace(1e-4, 1, 20))
# The log likelihood must gain this much over "all columns are noise".
MIN_EVIDENCE = 15
_EM_ITERATIONS = 50
_MAX_EM_COLUMNS = 2000
# A few noise columns among many good ones must be able to show as such.
_MIN_NOISE_PRIOR = 0.02
# In standard deviations. Columns in random order stay far below it.
_MIN_CHANGE_SCORE = 6
_MAX_SPLIT_DEPTH = 6


def agreement_posteriors(
    ratios: np.ndarray, counts: np.ndarray, freedom: float
) -> tuple[np.ndarray, float]:
    """Return each column's chance of each of `AGREEMENTS`, and the evidence for any.

    A column's ratio is a chi-squared variable over its degrees of `freedom`, times
    1 + agreement * count.
    """
    expected = 1 + np.outer(counts, AGREEMENTS)
    log_likelihoods = -freedom / 2 * (np.log(expected) + ratios[:, None] / expected)
    peaks = log_likelihoods.max(axis=1)
    likelihoods = np.exp(log_likelihoods - peaks[:, None])
    return _by_block(likelihoods, peaks - log_likelihoods[:, 0], 0)


def _by_block(
    likelihoods: np.ndarray, offsets: np.ndarray, depth: int
) -> tuple[np.ndarray, float]:
    """Find blocks of columns by binary segmentation, and apply each one's prior.

    `offsets` turn the logs of the scaled `likelihoods` into log ratios to noise.
    """
    posteriors = likelihoods * _fit_prior(likelihoods)
    marginals = posteriors.sum(axis=1)
    posteriors /= marginals[:, None]
    start = _change_point(posteriors @ np.sqrt(AGREEMENTS))
    if start is not None and depth < _MAX_SPLIT_DEPTH:
        first = _by_block(likelihoods[:start], offsets[:start], depth + 1)
        second = _by_block(likelihoods[start:], offsets[start:], depth + 1)
        return np.vstack([first[0], second[0]]), first[1] + second[1]
    evidence = float(np.sum(np.log(marginals) + offsets))
    if depth and evidence < MIN_EVIDENCE:
        # Each noise column would keep a small weight, and many of them add up.
        posteriors[:] = AGREEMENTS == 0
        evidence = 0.0
    return posteriors, evidence


def _fit_prior(likelihoods: np.ndarray) -> np.ndarray:
    """Return the most likely share of each agreement, by expectation maximization."""
    sample = likelihoods[:: max(len(likelihoods) // _MAX_EM_COLUMNS, 1)]
    # Tiny agreements look just like none, so the start decides: even odds of noise.
    prior = np.where(AGREEMENTS == 0, 0.5, 0.5 / (len(AGREEMENTS) - 1))
    for _ in range(_EM_ITERATIONS):
        prior *= (1 / (sample @ prior)) @ sample / len(sample)
    prior[0] = max(prior[0], _MIN_NOISE_PRIOR)
    return prior + 1e-9


def _change_point(values: np.ndarray) -> int | None:
    """Return where the values' mean changes, by cumulative sums, or None."""
    deviations = values - values.mean()
    sums = np.cumsum(deviations)[:-1]
    squares = np.cumsum(deviations**2)
    variances = squares[:-1] * (1 - squares[:-1] / (squares[-1] + 1e-30))
    scores = np.abs(sums) / np.sqrt(variances + 1e-30)
    if scores.max(initial=0) < _MIN_CHANGE_SCORE:
        return None
    return int(scores.argmax()) + 1
