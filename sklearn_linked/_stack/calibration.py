"""Turning a classifier's output into probabilities at the real rate of links."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.isotonic import isotonic_regression

from .features import LARGE_LOG_ODDS, PairFeatures

_MIN_PROBABILITY = 1e-15
# Beyond the log odds of any probability that is clipped to `_MIN_PROBABILITY`.
_MAX_LOG_ODDS = 40.0
_LINKS_PER_BIN = 30
_MAX_BINS = 30
# The curve always rises, so that calibration ties no pairs.
_MIN_SLOPE = 0.01


class Examples(NamedTuple):
    """Some pairs' features, their labels (1 for a link), and their sample weights.

    `halves` assigns each pair to one of two folds, by its nodes alone.
    """

    table: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    halves: np.ndarray

    @classmethod
    def of(
        cls,
        features: PairFeatures,
        first: np.ndarray,
        second: np.ndarray,
        labels: np.ndarray,
    ) -> "Examples":
        """Describe these pairs, each with a weight of 1."""
        table, halves = features.table(first, second), (first + second) % 2
        return cls(table, labels.astype(np.int64), np.ones(len(table)), halves)

    @classmethod
    def concat(cls, parts: "list[Examples]") -> "Examples":
        """Return the rows of all parts; without any, two placeholder rows."""
        if not parts:
            return cls(np.zeros((2, 1)), np.arange(2), np.ones(2), np.arange(2))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def half(self, number: int) -> "Examples":
        """Return the rows of one half."""
        return Examples(*(column[self.halves == number] for column in self))


class CalibratedClassifier(NamedTuple):
    """A fitted classifier, and a curve from its `raw` log odds to `calibrated` ones."""

    classifier: Any
    raw: np.ndarray
    calibrated: np.ndarray

    def __call__(self, table: np.ndarray) -> np.ndarray:
        """Return the probabilities of a link."""
        raw = _log_odds(self.classifier, table)
        log_odds = np.interp(raw, self.raw, self.calibrated)
        # Large log odds are compressed, so that float32 keeps the pairs apart.
        excess = np.maximum(log_odds - LARGE_LOG_ODDS, 0)
        return expit(log_odds - excess + np.log1p(excess))


def prior_corrected(
    fit: Callable[[Examples], Any], examples: Examples, rate: float
) -> CalibratedClassifier:
    """Fit a classifier, and shift its odds from the examples' rate of links."""
    raw = np.array([-_MAX_LOG_ODDS, _MAX_LOG_ODDS])
    shift = logit(rate) - logit(examples.labels.mean())
    return CalibratedClassifier(fit(examples), raw, raw + shift)


def calibrated(
    fit: Callable[[Examples], Any], examples: Examples, population: Examples
) -> CalibratedClassifier:
    """Fit a classifier, and an isotonic curve for it on the `population`.

    A classifier is too sure of the links that it learned from, so each half of the
    population is scored by a copy that learned from the other half.
    """
    halves = [population.half(number) for number in (0, 1)]
    training = [examples.half(number) for number in (1, 0)]
    counts = [np.bincount(part.labels, minlength=2) for part in halves + training]
    if np.min(counts) < _LINKS_PER_BIN:
        rate = (population.labels.sum() + 1) / (population.weights.sum() + 2)
        return prior_corrected(fit, examples, rate)
    raw = [
        _log_odds(fit(other), half.table)
        for other, half in zip(training, halves, strict=True)
    ]
    curve = _isotonic_curve(np.concatenate(raw), Examples.concat(halves))
    return CalibratedClassifier(fit(examples), *curve)


def _isotonic_curve(raw: np.ndarray, sample: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean raw log odds in bins of equally many links, and the true ones."""
    of_links = raw[sample.labels == 1]
    n_bins = min(len(of_links) // _LINKS_PER_BIN, _MAX_BINS)
    edges = np.quantile(of_links, np.arange(1, n_bins) / n_bins, method="lower")
    bins = np.unique(np.searchsorted(edges, raw, "right"), return_inverse=True)[1]
    sizes = np.bincount(bins, sample.weights)
    rates = (np.bincount(bins, sample.labels) + 0.5) / (sizes + 1)
    centers = logit(np.bincount(bins, sample.weights * expit(raw)) / sizes)
    values = logit(isotonic_regression(rates, sample_weight=sizes))
    values += _MIN_SLOPE * (centers - centers.mean())
    # Below the bins, the odds fall as the classifier's do. Above, they barely rise.
    lowest = values[0] - (_MAX_LOG_ODDS + centers[0])
    highest = values[-1] + _MIN_SLOPE * (_MAX_LOG_ODDS - centers[-1])
    knots = np.r_[-_MAX_LOG_ODDS, centers, _MAX_LOG_ODDS]
    return knots, np.r_[lowest, values, highest]


def _log_odds(classifier: Any, table: np.ndarray) -> np.ndarray:
    chances = classifier.predict_proba(table)[:, 1].astype(np.float64)
    if not np.isfinite(chances).all():
        raise ValueError(
            "The classifier's probabilities are not finite. Use another, or the "
            "default."
        )
    return logit(chances.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY))
