"""However the rows are split into updates, a model holds what one fit would."""

import warnings
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from database_helpers import shop
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from serving_helpers import MODELS, build, fitted, graph_of, mfae, rbm, tables
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

import sklearn_linked as sl

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

KINDS = {
    "undirected": {},
    "summed": {"symmetrize": "sum"},
    "mutual": {"symmetrize": "mutual"},
    "directed": {"directed": True},
    "two sets": {"bipartite": True},
    "typed": {"link_type": "kind"},
}
ROWS = st.tuples(
    st.sampled_from("abcd"),
    st.sampled_from("abcd"),
    st.integers(1, 3),
    st.integers(0, 3),
    st.sampled_from(["call", "mail"]),
).filter(lambda row: row[0] != row[1])
COLUMNS = ["source", "target", "weight", "time", "kind"]


def held(model):
    """Return the weights, events and attributes in a model, by node name."""
    last = model[-1] if hasattr(model, "steps") else model
    last = last if hasattr(last, "_known_graph") else model[-2]
    graph = sl.Graph._of(last._known_graph())

    def rows(view, *columns):
        is_ordered = graph.directed or graph.sides is not None
        pairs = [tuple(pair if is_ordered else sorted(pair)) for pair in view.pairs]
        types = [None] * len(view) if view.types is None else view.types
        return Counter(zip(pairs, types, view.weights, *columns, strict=True))

    events = rows(graph.events, graph.events.times) if hasattr(graph, "events") else {}
    attributes = {}
    if graph.attributes is not None:
        values = graph.attributes.toarray().tolist()
        attributes = dict(zip(graph.names, values, strict=True))
    return rows(graph.edges), events, attributes


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("kind", KINDS)
@given(st.lists(st.lists(ROWS, min_size=1, max_size=5), min_size=2, max_size=4))
def test_any_batches_leave_the_same_links_as_one_fit(kind, timed, batches):
    def graph(rows):
        options = {"time": "time" if timed else False, "link_type": False}
        table = pd.DataFrame(rows, columns=COLUMNS)
        return sl.Graph.from_edgelist(table, **options | KINDS[kind])

    first = [("a", "b", 1, 1, "call"), ("c", "d", 1, 1, "mail"), *batches[0]]
    model = sl.HeuristicLinkPredictor(half_life=None).fit(graph(first))
    for batch in batches[1:]:
        sl.partial_fit(model, graph(batch))
    rows = first + [row for batch in batches[1:] for row in batch]
    assert held(model) == held(sl.HeuristicLinkPredictor().fit(graph(rows)))


@pytest.mark.parametrize("kind", ["attributes", "rich"])
@pytest.mark.parametrize("name", MODELS)
def test_every_estimator_keeps_late_and_repeated_rows(name, kind):
    edges, nodes = tables(kind)
    model = fitted(name, kind)
    late, repeated = edges.sample(30, random_state=0), edges[-5:]
    changed = nodes.assign(a=0.0, b=0.0, c=np.arange(len(nodes)) % 2)
    for batch in late, repeated, repeated:
        sl.partial_fit(model, build(kind, batch, changed))
    whole = build(kind, pd.concat([edges, late, repeated, repeated]), changed)
    links, events, attributes = held(sl.NeighborFeatures().fit(whole))
    assert held(model) == (links, events, {} if name == "filter" else attributes)


def test_an_event_at_the_latest_time_counts():
    def graph(rows):
        table = pd.DataFrame(rows, columns=["source", "target", "time"])
        return sl.Graph.from_edgelist(table)

    model = sl.HeuristicLinkPredictor("recency", half_life=2)
    model.fit(graph([("a", "b", 1), ("a", "c", 2), ("c", "d", 9)]))
    later = graph([("a", "b", 9)])
    assert_allclose(model.score_pairs([("a", "b")], graph=later), 1.0625)
    assert_allclose(sl.partial_fit(model, later).score_pairs([("a", "b")]), 1.0625)


def test_rows_without_a_time_count_as_the_newest():
    table = pd.DataFrame({"source": ["a", "c"], "target": ["b", "d"], "time": [1, 9]})
    model = sl.HeuristicLinkPredictor("recency", half_life=2)
    sl.partial_fit(
        model.fit(sl.Graph.from_edgelist(table)), sl.Graph.from_edgelist([("a", "b")])
    )
    assert_allclose(model.score_pairs([("a", "b")]), 1.0625)


@pytest.mark.parametrize("kind", ["links", "rich", "two sets"])
def test_the_whole_graph_can_be_sent_again(kind):
    model, graph = fitted("filter", kind), graph_of(kind)
    before = held(model)
    scores = model.score_candidates(["n1"])
    assert_allclose(model.score_candidates(["n1"], graph=graph), scores, atol=1e-5)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        sl.partial_fit(model, graph, replace=True)
        # A view of some nodes is cut from a graph that holds their whole history.
        sl.partial_fit(model, graph[:20])
    assert held(model) == before
    with pytest.warns(UserWarning, match="replace=True"):
        sl.partial_fit(model, graph)
    assert held(model) != before


@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_later_layer_counts_each_row_once(is_frozen):
    edges, nodes = tables("attributes")
    graph = graph_of("attributes")
    first = rbm(output="graph")
    first = FrozenEstimator(first.fit(graph)) if is_frozen else first
    model = make_pipeline(first, mfae()).fit(graph)
    for _ in range(2):
        sl.partial_fit(model, build("attributes", edges[:9], nodes))
    whole = build("attributes", pd.concat([edges, edges[:9], edges[:9]]), nodes)
    assert held(model)[0] == held(sl.NeighborFeatures().fit(whole))[0]


def test_a_model_of_rows_says_to_fit_again():
    db = shop()
    X, y = db.targets("customers", "orders", horizon="30D")
    model = sl.LinkedClassifier(random_state=0).fit(X, y == 0)
    with pytest.raises(ValueError, match="fitted on rows.*call fit"):
        sl.partial_fit(model, db.rows("customers"))
