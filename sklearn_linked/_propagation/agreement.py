"""Each column's agreement across links, estimated by empirical Bayes.

A rare word gives little evidence of its own, so agreements get a prior that is fitted
to many columns. It keeps rare words in a clean vocabulary, and doubts them where most
words are noise. Attribute matrices are often several sources side by side, so adjacent
columns that differ clearly from the rest get a prior of their own. Where the columns
show no clear differences, they share one agreement, or chance would set their weights.
"""

import numpy as np

AGREEMENTS = np.append(0, np.geomspace(1e-4, 1, 20))
# The log likelihood must gain this much over "all columns are noise".
MIN_EVIDENCE = 15
_EM_ITERATIONS = 50
_MAX_EM_COLUMNS = 2000
# A few noise columns among many good ones must be able to show as such.
_MIN_NOISE_PRIOR = 0.02
# With less evidence, a prior cannot tell weak columns from noise.
_AMPLE_EVIDENCE_PER_COLUMN = 1.5
# The chi-squared model is rough, so even equally good columns seem to differ, by up to
# this share of the evidence.
_SPURIOUS_SHARE = 0.25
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
    posteriors, log_likelihood = _apply_prior(likelihoods, _fit_prior(likelihoods))
    start = _change_point(posteriors @ np.sqrt(AGREEMENTS))
    if start is not None and depth < _MAX_SPLIT_DEPTH:
        first = _by_block(likelihoods[:start], offsets[:start], depth + 1)
        second = _by_block(likelihoods[start:], offsets[start:], depth + 1)
        return np.vstack([first[0], second[0]]), first[1] + second[1]

    shared, shared_log_likelihood = _apply_prior(likelihoods, _one_point(likelihoods))
    evidence = max(log_likelihood, shared_log_likelihood) + float(offsets.sum())
    if evidence < MIN_EVIDENCE:
        # Each noise column would keep a small weight, and many of them add up.
        posteriors[:] = AGREEMENTS == 0
        return posteriors, 0.0
    is_weak = evidence < _AMPLE_EVIDENCE_PER_COLUMN * len(likelihoods)
    gain = log_likelihood - shared_log_likelihood
    if is_weak and gain < MIN_EVIDENCE + _SPURIOUS_SHARE * evidence:
        return shared, evidence
    return posteriors, evidence


def _apply_prior(
    likelihoods: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the posteriors, and the log likelihood of all the columns."""
    joint = likelihoods * (prior + 1e-9)
    marginals = joint.sum(axis=1, keepdims=True)
    return joint / marginals, float(np.log(marginals).sum())


def _one_point(likelihoods: np.ndarray) -> np.ndarray:
    """Return the best prior under which all but a few columns have one agreement."""
    priors = (1 - _MIN_NOISE_PRIOR) * np.eye(len(AGREEMENTS))
    priors[:, 0] += _MIN_NOISE_PRIOR
    return priors[np.log(likelihoods @ priors.T + 1e-9).sum(axis=0).argmax()]


def _fit_prior(likelihoods: np.ndarray) -> np.ndarray:
    """Return the most likely share of each agreement, by expectation maximization."""
    sample = likelihoods[:: max(len(likelihoods) // _MAX_EM_COLUMNS, 1)]
    sample = np.asfortranarray(sample)  # BLAS is quicker on a few long columns
    # Tiny agreements look just like none, so the start decides: even odds of noise.
    prior = np.where(AGREEMENTS == 0, 0.5, 0.5 / (len(AGREEMENTS) - 1))
    for _ in range(_EM_ITERATIONS):
        prior *= (1 / (sample @ prior)) @ sample / len(sample)
    prior[0] = max(prior[0], _MIN_NOISE_PRIOR)
    return prior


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
