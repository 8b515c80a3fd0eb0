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
# Each candidate is the age of the event that has this share of the events after it.
_EVENT_SHARES = 2.0 ** -np.arange(1, 9)
# Decay must beat none by this many standard errors.
_SIGNIFICANCE = 2
_MIXTURE_STEPS = 20


def resolve_half_life(
    half_life: Duration | None, graph_data: GraphData, *, by_pair: bool = True
) -> float | None:
    """Return a `half_life` parameter in the graph's unit of time, or None for no decay.

    "auto" predicts the target of each of the latest events from the earlier ones: by
    its recent popularity and, if `by_pair`, by its recent events with the source.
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
    # Times too coarse to split by give a random split without events.
    rng = np.random.default_rng(0)
    rest, held = next(split_links(graph_data.links, _HELD_SHARE, rng, most=_MAX_HELD))
    if rest.events is None:
        return None
    relation = graph_data.relation()
    forecast = _Forecast(
        relation.examples(rest.events), relation.examples(held), len(graph_data)
    )
    return forecast.best_half_life(rest.now, len(relation.targets), by_pair)  # type: ignore[arg-type]


class _Forecast:
    """Earlier events, and the later ones that they should make likely."""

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
        """Return the half-life of the greatest likelihood, if it clearly beats none."""
        past_ages = ages(self.past.times, now)  # type: ignore[arg-type]
        candidates = np.unique(np.quantile(past_ages, _EVENT_SHARES))
        candidates = candidates[candidates > 0]
        if not len(candidates):
            return None
        timeless = self._log_chances(np.ones(len(past_ages)), n_targets, by_pair)
        gains = [
            self._log_chances(decay(past_ages, life), n_targets, by_pair) - timeless
            for life in candidates
        ]
        best = int(np.argmax(np.sum(gains, axis=1)))
        # The events of one pair come in bursts, so the error is over pairs. Over
        # targets, it would take the rise of one new item for chance.
        residuals = gains[best] - gains[best].mean()
        noise = np.linalg.norm(np.bincount(self.future_pairs, residuals))
        is_clear = gains[best].sum() > _SIGNIFICANCE * noise
        return float(candidates[best]) if is_clear else None

    def _log_chances(
        self, weights: np.ndarray, n_targets: int, by_pair: bool
    ) -> np.ndarray:
        """Return each later target's log chance under the best mix of predictors."""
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
