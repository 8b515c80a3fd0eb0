"""The parts under every link predictor: scores, negatives and held-out links."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from link_helpers import build, event_table
from links.cases import brute_top_k, random_adjacency, random_biadjacency
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare

from sklearn_linked import Graph
from sklearn_linked._graph.negatives import draw_negatives, sample_negatives
from sklearn_linked._graph.relations import Relation
from sklearn_linked._graph.split import split_links, split_sessions
from sklearn_linked._kernels.threads import kernel_threads
from sklearn_linked._scoring.kernels import (
    count_above_and_tied,
    rank_listed,
    row_products,
)
from sklearn_linked._scoring.scores import TransposedScores, empty_ranking
from sklearn_linked.base import FactorScores

N = 600  # several tiles, the last of them partial


def terms(*, whole_numbers):
    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=shape) for shape in [(N, 7), (N, 7), N, N]]
    left, right, column_bias, row_bias = (
        map(np.round, arrays) if whole_numbers else arrays
    )
    table = left @ right.T + column_bias + row_bias[:, None]
    return (left, right, column_bias, row_bias), table


def test_blocks_and_pairs_match_numpy():
    arguments, table = terms(whole_numbers=False)
    link_scores = FactorScores(*arguments)
    rows, columns = np.random.default_rng(1).integers(N, size=(2, 300))
    assert_allclose(
        link_scores._score_block(rows, columns), table[rows][:, columns], atol=1e-5
    )
    pairs = link_scores._score_pairs(rows, columns)
    assert_allclose(pairs, table[rows, columns], atol=1e-5)
    everyone = np.arange(N)
    relation = Relation(N, everyone, everyone)
    links = link_scores._score_links(rows, columns, relation)
    assert_allclose(links, (table + table.T)[rows, columns] / 2, atol=1e-5)
    assert_array_equal(links, link_scores._score_links(columns, rows, relation))


@pytest.mark.parametrize("k", [1, 10, N + 3])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_top_k_matches_a_stable_sort(k, n_jobs):
    arguments, table = terms(whole_numbers=True)
    rng = np.random.default_rng(1)
    rows, columns = rng.permutation(N), rng.integers(N, size=N)
    excluded = rng.random((N, N)) < 0.2
    with kernel_threads(n_jobs):
        found = FactorScores(*arguments)._rank(rows, columns, k, sp.csr_array(excluded))
    is_allowed = ~excluded & np.isin(np.arange(N), columns)
    assert_array_equal(found, brute_top_k(table[rows], is_allowed, k))


def test_rounding_does_not_depend_on_the_thread_count():
    link_scores, nodes = FactorScores(*terms(whole_numbers=False)[0]), np.arange(N)
    results = []
    for n_jobs in (1, 2):
        with kernel_threads(n_jobs):
            best = link_scores._rank(nodes, nodes, 5, sp.csr_array((N, N)))
            results.append(np.hstack([*best, link_scores._score_block(nodes, nodes)]))
    assert_array_equal(*results)


def test_count_above_and_tied_matches_numpy():
    block = np.random.default_rng(0).integers(5, size=(9, 70)).astype(np.float32)
    thresholds = block[:, 0].copy()
    n_above, n_tied = np.empty((2, 9), np.int32)
    count_above_and_tied(
        block, np.arange(9, dtype=np.int32), thresholds, n_above, n_tied
    )
    assert_array_equal(n_above, (block > block[:, :1]).sum(axis=1))
    assert_array_equal(n_tied, (block == block[:, :1]).sum(axis=1))


@pytest.mark.parametrize("position", [-1, 3])
def test_positions_are_checked_before_a_kernel_sees_them(position):
    link_scores = FactorScores(np.ones((3, 2)), np.ones((3, 2)))
    for method in (link_scores._score_pairs, link_scores._score_block):
        with pytest.raises(IndexError, match="out of range"):
            method([0], [position])


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_factors_that_cannot_give_finite_scores_are_refused(value):
    vectors = np.array([[1, value], [0, 1]])
    with pytest.raises(ValueError, match="not finite"):
        FactorScores(vectors, vectors)


@pytest.mark.parametrize("k", [1, 10, N + 3])
def test_transposed_scores_rank_the_sources_of_each_target(k):
    arguments, table = terms(whole_numbers=True)
    rng = np.random.default_rng(1)
    rows, excluded = rng.integers(N, size=50), rng.random((50, N)) < 0.2
    turned = TransposedScores(FactorScores(*arguments))
    found = turned._rank(rows, np.arange(N), k, sp.csr_array(excluded))
    assert_array_equal(found, brute_top_k(table.T[rows], ~excluded, k))


def test_ties_go_to_the_lower_node_in_whatever_order_they_are_listed():
    rng = np.random.default_rng(0)
    table, excluded = rng.integers(3, size=(5, 200)), rng.random((5, 200)) < 0.2
    nodes = rng.permuted(np.tile(np.arange(200, dtype=np.int32), (5, 1)), axis=1)
    scores = np.take_along_axis(table, nodes, 1).astype(np.float32)
    best = empty_ranking(5, 7)
    for half in slice(100), slice(100, None):
        listed = nodes[:, half].copy(), scores[:, half].copy()
        rank_listed(*listed, *best, sp.csr_array(excluded))
    assert_array_equal(best, brute_top_k(table, ~excluded, 7))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_row_products_match_numpy(n_jobs):
    rng = np.random.default_rng(0)
    left, right = rng.integers(-1, 2, (2, 9, 6)).astype(np.float32)
    rows, others = rng.integers(9, size=(2, 101), dtype=np.int32)
    with kernel_threads(n_jobs):
        found = row_products(sp.csr_array(left), sp.csr_array(right), rows, others)
    assert_array_equal(found, (left @ right.T)[rows, others])


@pytest.mark.parametrize("shared", [False, True])
def test_drawn_targets_are_marked_if_they_are_no_negatives(shared):
    known, sources = random_adjacency(12, 0.3), np.arange(12)
    rng = np.random.default_rng(0)
    drawn, is_negative = draw_negatives(
        known, sources, sources[:6], rng, 40, shared=shared
    )
    is_free = known.toarray() + np.eye(12) == 0
    assert_array_equal(is_negative, np.take_along_axis(is_free, drawn, 1))
    assert set(drawn.ravel()) == set(range(6))
    assert (drawn == drawn[0]).all() == shared


def sample(graph, count, seed=0, shares=None):
    graph_data, rng = graph._data, np.random.RandomState(seed)
    relation = graph_data.relation()
    both = None if shares is None else (shares, shares)
    return sample_negatives(relation, graph.adjacency, count, rng, both)[:2]


@pytest.mark.parametrize("density", [0.05, 0.8])
@pytest.mark.parametrize("two_sets", [False, True])
def test_draws_are_distinct_non_links_and_uniform(density, two_sets):
    graph = Graph(random_adjacency(20, density))
    is_free = np.triu(graph.adjacency.toarray() == 0, 1)
    if two_sets:
        graph = Graph.from_biadjacency(random_biadjacency(density=density))
        is_free = (graph.adjacency.toarray() == 0) & (
            graph.sides[:, None] < graph.sides
        )
    counts = np.zeros(is_free.shape)
    for seed in range(150):
        first, second = sample(graph, 15, seed)
        assert len(set(zip(first, second, strict=True))) == 15
        counts[first, second] += 1
    assert not counts[~is_free].any()
    assert chisquare(counts[is_free]).pvalue > 0.001


@pytest.mark.parametrize("n_nodes", [30, 3000])
def test_shares_set_how_often_a_node_is_drawn(n_nodes):
    shares = np.arange(n_nodes) % 3.0
    ends = sample(Graph(sp.csr_array((n_nodes, n_nodes))), 3000, shares=shares)
    found = np.bincount(np.ravel(ends) % 3) / 6000
    assert found == pytest.approx([0, 1 / 3, 2 / 3], abs=0.03)


def test_a_dense_graph_gives_what_it_has():
    adjacency = 1 - np.eye(6)
    adjacency[1, 4] = adjacency[4, 1] = 0
    assert np.ravel(sample(Graph(adjacency), 5)).tolist() == [1, 4]


def test_a_huge_graph_is_sampled_sparsely():
    first, second = sample(Graph(sp.eye_array(500_000, k=1)), 1000)
    assert len(first) == 1000
    assert (second - first > 1).all()


@pytest.mark.parametrize("density", [0.05, 0.8])
def test_the_reverse_of_a_directed_link_is_a_fair_negative(density):
    adjacency = np.random.default_rng(0).random((15, 15)) < density
    graph = Graph(adjacency, directed=True)
    counts = np.zeros((15, 15))
    for seed in range(150):
        counts[sample(graph, 15, seed)] += 1
    is_free = ~adjacency & ~np.eye(15, dtype=bool)
    assert not counts[~is_free].any()
    assert chisquare(counts[is_free]).pvalue > 0.001


@given(
    directed=st.booleans(),
    typed=st.booleans(),
    seed=st.integers(0, 99),
    timed=st.booleans(),
)
def test_a_split_loses_nothing_and_sets_the_latest_aside(directed, typed, seed, timed):
    links = build(
        event_table(12, 90, seed), directed=directed, typed=typed, timed=timed
    )._data.links
    rest, held = next(split_links(links, 0.2, np.random.default_rng(0)))
    if timed:
        assert_array_equal(np.append(rest.events.times, held.times), links.events.times)
    else:
        keys = np.append(links.keys(rest.table), links.keys(held))
        assert_array_equal(np.sort(keys), np.sort(links.keys(links.table)))
    assert held.n_rows == pytest.approx(0.2 * (90 if timed else len(links)), abs=2)


def split_visits(rows):
    table = pd.DataFrame(rows, columns=["source", "target", "time"])
    graph_data = Graph.from_edgelist(table, bipartite=True)._data
    return split_sessions(graph_data.links, graph_data.relation(), 0.1, 1000)


def test_sessions_give_up_their_last_events_and_lasting_users_do_not():
    visits = split_visits([(time // 5, time % 7, time) for time in range(500)])
    assert_array_equal(visits.held.times, np.arange(254, 500, 5))
    assert split_visits([(time % 5, time % 7, time) for time in range(500)]) is None


def test_visits_of_one_event_are_held_out_too():
    rows = [(time, time % 7, time) for time in range(499)] + [(480, 0, 499)]
    assert_array_equal(
        split_visits(rows).held.times, np.setdiff1d(range(449, 500), 480)
    )
