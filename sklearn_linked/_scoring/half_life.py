"""Choosing how fast events lose their weight, by predicting the latest events."""

import datetime
from numbers import Real

import numpy as np

from .._graph import GraphData
from .._graph.link_table import LinkTable
from .._graph.split import split_links
from .._graph.times import Duration, ages, check_half_life, decay
from .._utils.sklearn import Interval

HALF_LIFE_CONSTRAINT = [
    str,
    datetime.timedelta,
    np.timedelta64,
    Interval(Real, 0, None, closed="neither"),
    None,
]
_HELD_SHARE = 0.1
_MAX_HELD = 20_000
_MIN_HELD = 20
# The candidate half-lives are these quantiles of the events' ages.
_AGE_QUANTILES = 2.0 ** -np.arange(1, 9)
# A half-life must beat no decay by this many standard errors.
_SIGNIFICANCE = 2
_MIXTURE_STEPS = 20


def resolve_half_life(
    half_life: Duration | None, graph_data: GraphData, *, by_pair: bool = True
) -> float | None:
    """Return a `half_life` parameter in the graph's unit of time, or None for no decay.

    "auto" chooses the half-life under which the earlier events best predict the
    targets of the latest. The predictors are a target's decayed popularity and, if
    `by_pair`, its decayed events with the same source.
    """
    events = graph_data.links.events
    is_auto = isinstance(half_life, str) and half_life == "auto"
    if half_life is None or (is_auto and events is None):
        return None
    if events is None:
        raise ValueError(
            f"half_life={half_life!r} needs times, and the graph has none. Build it "
            'with from_edgelist(time=...), or use half_life="auto" or None.'
        )
    if not is_auto:
        return check_half_life(half_life, events.times)  # type: ignore[arg-type]
    if events.n_rows * _HELD_SHARE < _MIN_HELD:
        return None
    rng = np.random.default_rng(0)
    rest, held = next(split_links(graph_data.links, _HELD_SHARE, rng, most=_MAX_HELD))
    if rest.events is None or not rest.events.n_rows:
        return None
    relation = graph_data.relation()
    forecast = _Forecast(
        relation.examples(rest.events), relation.examples(held), len(graph_data)
    )
    return forecast.best_half_life(rest.now, len(relation.targets), by_pair)  # type: ignore[arg-type]


class _Forecast:
    """The likelihood of the `future` events' targets, given the `past` events."""

    def __init__(self, past: LinkTable, future: LinkTable, n_nodes: int) -> None:
        self.past, self.future, self.n_nodes = past, future, n_nodes
        past_keys, future_keys = (
            table._replace(types=None).keys(directed=True) for table in (past, future)
        )
        self.pairs, self.future_pairs = np.unique(future_keys, return_inverse=True)
        slots = np.searchsorted(self.pairs, past_keys).clip(max=len(self.pairs) - 1)
        self.repeats = np.flatnonzero(self.pairs[slots] == past_keys)
        self.repeated_pairs = slots[self.repeats]

    def best_half_life(
        self, now: np.ndarray, n_targets: int, by_pair: bool
    ) -> float | None:
        """Return the most likely half-life, if it clearly beats no decay at all."""
        past_ages = ages(self.past.times, now)  # type: ignore[arg-type]
        candidates = np.unique(np.quantile(past_ages, _AGE_QUANTILES))
        candidates = candidates[candidates > 0]
        if not len(candidates):  # most events share the latest moment
            candidates = np.unique(past_ages)[1:2]
        if not len(candidates):
            return None
        baseline = self._log_probabilities(np.ones(len(past_ages)), n_targets, by_pair)
        gains = [
            self._log_probabilities(decay(past_ages, life), n_targets, by_pair)
            - baseline
            for life in candidates
        ]
        best = int(np.argmax(np.sum(gains, axis=1)))
        # A pair's events are correlated, so the standard error is clustered by pair.
        # Clustering by target would dismiss the rise of one new item as noise.
        residuals = gains[best] - gains[best].mean()
        standard_error = np.linalg.norm(np.bincount(self.future_pairs, residuals))
        is_significant = gains[best].sum() > _SIGNIFICANCE * standard_error
        return float(candidates[best]) if is_significant else None

    def _log_probabilities(
        self, weights: np.ndarray, n_targets: int, by_pair: bool
    ) -> np.ndarray:
        """Return each future target's log probability under a fitted mixture."""
        past, future = self.past, self.future
        received = np.bincount(past.targets, weights, self.n_nodes)
        popularity = received[future.targets] / received.sum()
        chances = [np.full(future.n_rows, 1 / n_targets), popularity]
        if by_pair:
            sent = np.bincount(past.sources, weights, self.n_nodes)[future.sources]
            together = np.bincount(
                self.repeated_pairs, weights[self.repeats], len(self.pairs)
            )
            repeating = together[self.future_pairs] / np.where(sent > 0, sent, 1)
            chances.append(np.where(sent > 0, repeating, popularity))
        table = np.column_stack(chances)
        mix = np.full(len(chances), 1 / len(chances))
        for _ in range(_MIXTURE_STEPS):  # expectation-maximization
            mix *= (table / (table @ mix)[:, None]).mean(axis=0)
        return np.log(table @ mix)
