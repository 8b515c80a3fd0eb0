"""`EdgePairer` on links with a direction, a time or a type."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_linked import EdgePairer, Graph

EVENTS = pd.DataFrame(
    {"source": [0, 1, 0], "target": [1, 2, 1], "weight": [4, 2, 4], "time": [0, 10, 20]}
)
DATED = EVENTS.assign(time=pd.to_datetime(EVENTS["time"], unit="D"))
CALLS = np.array([[0, 5, 1], [0, 0, 0], [3, 0, 0]])
PAYMENTS = np.array([[0, 0, 0], [0, 0, -900], [0, 0, 0]])


def pair_weights(graph, **settings):
    """Return the pairs of three nodes as a matrix."""
    first, second, weights = next(EdgePairer(**settings).pairs(graph))
    pairs = np.zeros((3, 3))
    pairs[np.argmax(first, axis=1), np.argmax(second, axis=1)] = weights
    return pairs + pairs.T


def test_the_rule_applies_to_each_type():
    graph = Graph({"calls": CALLS, "payments": PAYMENTS}, np.eye(3), directed=True)
    logs = pair_weights(graph, weighting="log")
    assert logs[0, 1] / logs[0, 2] == pytest.approx(np.log(6) / np.log(4))
    assert -logs[1, 2] == pytest.approx(logs[0].sum())
    capped = np.sign(pair_weights(graph, max_pairs=1))
    assert_array_equal(capped, [[0, 1, 0], [1, 0, -1], [0, -1, 0]])


@pytest.mark.parametrize("payments", [0, 0.5, 3])
def test_a_type_counts_by_its_weight_whatever_its_unit(payments):
    graph = Graph({"calls": CALLS, "payments": PAYMENTS}, np.eye(3))
    pairs = pair_weights(graph, link_type_weights={"payments": payments})
    assert -pairs[1, 2] == pytest.approx(payments * pairs[0].sum())
    assert pairs[0, 1] / pairs[0, 2] == pytest.approx(5 / 3)


@pytest.mark.parametrize(
    "table, half_life, shown", [(EVENTS, 10, 10), (DATED, "10D", timedelta(days=10))]
)
@pytest.mark.parametrize(
    "weighting, expected", [("linear", [5, 1]), ("binary", [5 / 8, 1 / 2])]
)
def test_events_halve_with_age(table, half_life, shown, weighting, expected):
    nodes = pd.DataFrame(np.eye(3), columns=[*"abc"]).assign(id=range(3))
    graph = Graph.from_edgelist(table, nodes)
    assert EdgePairer(half_life=half_life).fit(graph).half_life_ == shown
    pairs = pair_weights(graph, half_life=half_life, weighting=weighting)
    assert_allclose(pairs[1, [0, 2]], expected)


@pytest.mark.parametrize("drifts", [False, True])
def test_auto_decays_only_where_partners_change_with_time(drifts):
    rng, times = np.random.default_rng(0), np.arange(3000)
    sources = rng.integers(50, size=3000)
    targets = 50 + (sources + rng.integers(3, size=3000) + drifts * times // 100) % 50
    graph = Graph.from_edgelist({"source": sources, "target": targets, "time": times})
    pairer = EdgePairer(half_life="auto").fit(graph)
    assert (pairer.half_life_ is not None) == drifts
    assert (pairer.transform(graph) is not graph) == drifts


@pytest.mark.parametrize(
    "graph, settings, message",
    [
        (Graph(CALLS), {"half_life": 3}, "needs times"),
        (Graph.from_edgelist(EVENTS), {"half_life": "7D"}, "plain numbers"),
        (Graph(CALLS), {"link_type_weights": {"calls": 1}}, "no link types"),
        (Graph({"calls": CALLS}), {"link_type_weights": {"cals": 1}}, "Unknown link"),
        (Graph({"calls": CALLS}), {"link_type_weights": {"calls": -1}}, "0 or more"),
        (Graph({"calls": CALLS}), {"link_type_weights": {"calls": 0}}, "every link"),
    ],
)
def test_bad_settings_name_the_way_out(graph, settings, message):
    with pytest.raises(ValueError, match=message):
        EdgePairer(**settings).fit(graph)
