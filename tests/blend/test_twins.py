"""The parts of a link score against dense NumPy twins."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from blend.cases import town
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from sklearn_linked import DropoutMFAE, Graph
from sklearn_linked._blend import linear, refreshed_blends, validation
from sklearn_linked._blend.blend import Blend, with_closed_forms
from sklearn_linked._blend.cold import log_rate_of_unlinked
from sklearn_linked._blend.landmarks import fit_landmarks
from sklearn_linked._blend.order import Sequences
from sklearn_linked._blend.paths import Step
from sklearn_linked._blend.similarity import item_similarities
from sklearn_linked._blend.softmax import Choices, fit_softmax
from sklearn_linked._blend.terms import Query
from sklearn_linked._blend.walk import Frontier, advance
from sklearn_linked._blend.walker import Scales, Walker
from sklearn_linked._kernels.threads import kernel_threads
from sklearn_linked._scoring.spectrum import singular_vectors
from sklearn_linked._utils.sparse import to_canonical_csr
from sklearn_linked.datasets import make_linked_blobs

N = 30
ROWS = np.arange(N, dtype=np.int32)
exponents = st.sampled_from([0, 0.25, 1])
steps = st.builds(
    Step,
    st.just("links"),
    st.sampled_from(["out", "in"]),
    st.none(),
    st.just(N),
    exponents,
    exponents,
    st.integers(1, 3),
    n_starts=st.none(),
)


def random_links(seed):
    rng = np.random.default_rng(seed)
    A = (
        rng.integers(1, 5, (N, N))
        * (rng.random((N, N)) < 0.15)
        * ~np.eye(N, dtype=bool)
    )
    data = Graph(A, directed=True)._data
    return (
        np.log2(1 + A / np.median(A[A > 0])),
        data,
        Walker(data, Scales.fit(data, None)),
    )


def twin(confidence, path):
    values = np.eye(N)
    for step in path:
        matrix = confidence if step.direction == "out" else confidence.T
        values = (values / values.max(axis=1, keepdims=True).clip(1e-30)) ** step.power
        values = values * matrix.sum(axis=1).clip(1) ** -step.source_exponent @ matrix
        values *= matrix.sum(axis=0).clip(1) ** -step.target_exponent
        np.fill_diagonal(values, 0)
    return values


def dense(frontier, n_nodes=N):
    table = np.zeros((len(frontier.counts), n_nodes))
    for row, (nodes, values, count) in enumerate(zip(*frontier, strict=True)):
        table[row, nodes[:count]] = values[:count]
    return table


@given(st.lists(steps, min_size=1, max_size=3), st.integers(0, 9), st.integers(1, 2))
def test_a_path_term_matches_matrix_products(path, seed, n_jobs):
    confidence, data, _ = random_links(seed)
    values = twin(confidence, path)
    best = np.where(confidence > 0, 0, values).max(axis=1, keepdims=True)
    best = np.maximum(best, 1e-3 * values.max(axis=1, keepdims=True)).clip(1e-12)
    blend = Blend(Scales.fit(data, None)._asdict(), {"path": path}, {}, (0.0,), {})
    query = Query(blend.terms(None, data, data.relation()), ROWS)
    with kernel_threads(n_jobs):
        found = query.values("path", ROWS.repeat(N), np.tile(ROWS, N))
    assert_allclose(found.reshape(N, N), np.log1p(values / (0.1 * best)), atol=1e-4)


@pytest.mark.parametrize("width", [1, 4, 9])
def test_a_step_keeps_its_largest_values(width):
    confidence, _, walker = random_links(0)
    path = Step("links", "out", None, N), Step("links", "in", None, width)
    found, whole = dense(walker.follow(path, ROWS, {})), twin(confidence, path)
    is_kept = found > 0
    assert_allclose(found[is_kept], whole[is_kept], rtol=1e-5)
    assert (is_kept.sum(axis=1) == np.minimum(width, (whole > 0).sum(axis=1))).all()
    weakest_kept = np.where(is_kept, whole, np.inf).min(axis=1)
    assert (np.where(is_kept, 0, whole).max(axis=1) <= 1.04 * weakest_kept).all()


@pytest.mark.parametrize("first", [0, 13])
@pytest.mark.parametrize("density", [0.01, 0.5])
def test_a_step_that_scans_finds_the_positive_products(density, first):
    rng = np.random.default_rng(0)
    start = to_canonical_csr(rng.random((30, 30)) * (rng.random((30, 30)) < 0.3))
    weights = rng.normal(size=(30, 70)) * (rng.random((30, 70)) < density)
    weights[:, :first] = 0
    rows = np.arange(30, dtype=np.int32)
    frontier = advance(Frontier.at(rows), start, 30)
    matrix = to_canonical_csr(weights)
    found = advance(frontier, matrix, 70, skipped=rows, scan_from=first)
    expected = np.maximum(start @ weights, 0) * (1 - np.eye(30, 70))
    assert_allclose(found.to_csr(70).toarray(), expected, atol=1e-5)


def test_a_step_may_start_from_only_the_largest_values():
    rng = np.random.default_rng(0)
    # Distinct powers of 2 fall into distinct bins.
    values = 2.0 ** rng.permuted(np.tile(np.arange(N), (N, 1)), axis=1)
    frontier = advance(Frontier.at(ROWS), to_canonical_csr(values), N)
    assert_allclose(dense(frontier.narrowed(4)), values * (values >= 2.0 ** (N - 4)))
    assert_allclose(dense(frontier.narrowed(N + 1)), values)


def test_a_hub_passes_a_path_on_to_few_of_its_neighbors():
    n = 500
    star = sp.coo_array(
        (np.ones(n - 1), (np.zeros(n - 1, int), np.arange(1, n))), (n, n)
    )
    data = Graph(star)._data
    walker = Walker(data, Scales.fit(data, None)._replace(links_per_hub=20))
    found = walker.follow((Step("links", "out", None, n),) * 2, ROWS[1:], {})
    assert set(found.counts) <= {19, 20}


TASTES = np.arange(400)[:, None] % 8 == np.arange(64) % 8
LINKS = np.random.default_rng(0).random(TASTES.shape) < np.where(TASTES, 0.7, 0.02)


def solve_linear(links, is_one_set=False):
    rng = np.random.default_rng(0)
    return linear.solve_linear_autoencoder(to_canonical_csr(links), is_one_set, rng)


def test_a_draft_is_the_solution_without_the_rarest_targets():
    rare = np.eye(len(LINKS), 10, dtype=bool)
    links = to_canonical_csr(np.hstack([LINKS, rare]))
    draft = linear.solve_linear_autoencoder(links, False, None, is_draft=True)
    is_solved = abs(draft).sum(axis=0) > 0
    assert not is_solved[-10:].any()
    assert 0.95 <= links[:, is_solved].nnz / links.nnz < 0.97
    whole = solve_linear(links)[is_solved][:, is_solved].toarray()
    assert_allclose(draft[is_solved][:, is_solved].toarray(), whole, atol=0.01)


@pytest.mark.parametrize("max_held, is_kept", [(200, True), (20_000, False)])
def test_hubness_is_measured_again_unless_few_links_were_set_aside(max_held, is_kept):
    links = sp.random_array((1000, 800), density=0.01, rng=0).sign()
    graph = Graph.from_biadjacency(links)
    with patch.object(validation, "_MAX_HELD", max_held):
        blends = DropoutMFAE(8, random_state=0).fit(graph)._blends
    fitted = blends[0]["hubness"]
    exact = refreshed_blends(blends, graph._data, None)[0]["hubness"]
    assert np.array_equal(fitted, exact) != is_kept
    assert np.corrcoef(fitted, exact)[0, 1] > 0.8


@pytest.mark.parametrize("is_one_set", [False, True])
def test_each_column_is_a_ridge_regression_on_the_others(is_one_set):
    links = LINKS[:64] & ~np.eye(64, dtype=bool) if is_one_set else LINKS
    weights = solve_linear(links, is_one_set).toarray()
    if is_one_set:
        links = links + 2 * np.eye(64)
    scaled = links / links.sum(axis=1, keepdims=True) ** 0.25
    popularity = (scaled**2).sum(axis=0)
    spreads = np.sqrt(popularity + 4 * popularity.mean())
    for column in 0, 17:
        inputs = scaled / spreads
        inputs[:, column] = 0
        ridge = Ridge(fit_intercept=False).fit(inputs, scaled[:, column])
        assert_allclose(weights[:, column], ridge.coef_ / spreads, atol=1e-5)


def test_a_target_keeps_few_weights_unless_many_are_equal():
    rng = np.random.default_rng(0)
    bundle = (rng.random((3000, 1)) < 0.2).repeat(400, axis=1)
    links = np.hstack([bundle, rng.random((3000, 600)) < np.geomspace(0.3, 0.003, 600)])
    counts = np.bincount(solve_linear(links).indices)
    assert (counts[:400] >= 399).all()
    assert counts.min() >= 250
    assert np.median(counts[400:]) < 350


def test_only_a_bounded_number_of_targets_is_solved(monkeypatch):
    tail = sp.eye_array(400, 100_000)
    links = to_canonical_csr(sp.hstack([tail, sp.csr_array(LINKS)]))
    monkeypatch.setattr(linear, "_MAX_TARGETS", 64)
    assert solve_linear(links).indices.min() == 100_000
    assert not linear.is_worth_solving(to_canonical_csr(tail), False, use_paths=True)


def test_blocks_give_the_exact_weights_where_groups_share_no_source(monkeypatch):
    # Further vectors are noise here, and would leave it to chance whether groups mix.
    monkeypatch.setattr(linear, "_N_SINGULAR_VECTORS", 8)
    rng = np.random.default_rng(0)
    groups = [rng.random((20, 150)) < 0.7 for _ in range(8)]
    links = sp.block_diag(groups).toarray()[:, rng.permutation(1200)]
    scaled = links / links.sum(axis=1, keepdims=True) ** 0.25
    gram = scaled.T @ scaled
    penalty = gram.diagonal() + 4 * gram.diagonal().mean()
    inverse = np.linalg.inv(gram + np.diag(penalty))
    expected = np.eye(1200) - inverse / inverse.diagonal()
    assert not linear.is_worth_solving(to_canonical_csr(links), False, use_paths=True)
    # Each block takes the ridge from its own targets' mean.
    assert_allclose(solve_linear(links).toarray(), expected, atol=2e-4)
    assert expected.max() > 0.01


def test_the_softmax_recovers_the_weights_that_made_the_choices():
    rng, truth = np.random.default_rng(0), np.array([1.2, 0.3, -0.8])
    features = rng.normal(size=(3000, 8, 3)).astype(np.float32)
    offsets = rng.normal(size=(3000, 8)).astype(np.float32)
    offsets[:, 7] = -np.inf
    chosen = rng.multinomial(1, softmax(features @ truth + offsets, axis=1))
    choices = Choices(features, offsets, chosen.astype(np.float32))
    assert_allclose(fit_softmax([choices], np.zeros(3)), truth, atol=0.1)
    assert fit_softmax([choices], np.zeros(3), min_first=2.0)[0] == pytest.approx(2)


def test_singular_vectors_span_those_of_numpy():
    links = make_linked_blobs(300, 0, mean_degree=20, random_state=0)[0].adjacency
    roots = np.sqrt(links.sum(axis=1))
    scaled = links / roots / roots[:, None]
    found = singular_vectors(links, 4, np.random.default_rng(0))
    exact = np.linalg.svd(scaled.toarray())[2][:4]
    assert_allclose(found @ found.T, exact.T @ exact, atol=2e-3)


@pytest.mark.parametrize("density", [0.05, 0.6])
def test_singular_vectors_hold_the_leading_energy_at_any_density(density):
    links = sp.random_array((900, 400), density=density, rng=0, format="csr").sign()
    scaled = links.toarray() / np.sqrt(np.outer(links.sum(axis=1), links.sum(axis=0)))
    found = singular_vectors(links.astype("f4"), 40, np.random.default_rng(0))
    assert_allclose(found.T @ found, np.eye(40), atol=1e-3)
    energies = np.sum((scaled @ found) ** 2, axis=0)
    assert_allclose(energies, np.linalg.svdvals(scaled)[:40] ** 2, rtol=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_hubness_matches_matrix_products(seed):
    links = sp.random_array((40, N), density=0.1, rng=seed, format="csr").sign()
    data = Graph.from_biadjacency(links)._data
    blend = Blend({}, {"similar items": []}, {}, (0.0,), {}, hubness=np.zeros(0))
    walker = Walker(data, Scales.fit(data, None))
    blend = with_closed_forms(blend, walker, data.relation(), None)
    similar = sp.csr_array(blend.scales["stored_weights"], (40 + N, 40 + N))
    links = links.toarray()
    own = normalize(links * links.sum(axis=0).clip(1) ** -0.15, "max")
    values = own @ similar[40:, 40:]
    logs = np.log(values + 0.1 * values[links > 0].mean())
    logs -= logs[links > 0].mean()
    means = [(logs * links).sum(axis) / (links.sum(axis) + 5) for axis in (1, 0)]
    assert min(map(np.ptp, means)) > 0.1
    assert_allclose(blend.hubness, np.concatenate(means), atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_similarities_match_a_dense_count(seed):
    links = sp.random_array((40, N), density=0.1, rng=seed, format="csr").sign()
    data = Graph.from_biadjacency(links)._data
    found = item_similarities(Walker(data, Scales.fit(data, None)), data.relation())
    links = links.toarray()
    activity, popularity = links.sum(axis=1).clip(1), links.sum(axis=0).clip(1)
    shared = links.T * activity**-0.25 @ links * ~np.eye(N, dtype=bool)
    votes = normalize((shared * popularity**-0.4) ** 3, "l1")
    expected = votes / np.sqrt(votes.sum(axis=0) + 0.1)
    assert_allclose(found.toarray(), np.pad(expected + expected.T, (40, 0)), atol=1e-6)


def test_history_and_transitions_match_a_count_by_hand():
    rng = np.random.default_rng(0)
    rows = [(rng.integers(5), rng.integers(8), time) for time in range(40)]
    table = pd.DataFrame(rows, columns=["source", "target", "time"])
    graph_data = Graph.from_edgelist(table, bipartite=True)._data
    size, events = len(graph_data), graph_data.links.events
    history, transitions = np.zeros((2, size, size))
    for user in set(events.sources):
        items = events.targets[events.sources == user]
        for place, item in enumerate(items):
            history[user, item] += 0.7 ** (len(items) - 1 - place)
            for lag, later in enumerate(items[place + 1 : place + 7]):
                transitions[item, later] += 0.7**lag * (item != later)
    sequences = Sequences.of(graph_data, None)
    assert_allclose(sequences.history(0.7).toarray(), history, atol=1e-5)
    assert_allclose(sequences.transitions(0.7).toarray(), transitions, atol=1e-5)


def test_every_member_of_a_small_next_basket_is_counted():
    rows = [("ann", item, 0) for item in "ab"] + [("ann", item, 1) for item in "cde"]
    table = pd.DataFrame(rows, columns=["source", "target", "time"])
    graph_data = Graph.from_edgelist(table, bipartite=True)._data
    expected = np.zeros((6, 6))
    expected[1:3, 3:] = 1 / 3
    assert_allclose(Sequences.of(graph_data, None).transitions(0.7).toarray(), expected)


@pytest.mark.parametrize("spread", [0.5, 1.0, 1.5])
def test_the_rate_of_unlinked_targets_is_the_true_one(spread):
    rng = np.random.default_rng(0)
    rates = rng.lognormal(0, spread, 20_000)
    degrees = rng.poisson(rates)
    truth = rates[degrees == 0].mean() / (5 * degrees[degrees > 0].mean())
    assert log_rate_of_unlinked(degrees, 5) == pytest.approx(np.log(truth), abs=0.05)


def test_half_a_catalog_is_not_taken_to_be_new():
    degrees = np.repeat([0, 30], 1000)
    assert np.exp(log_rate_of_unlinked(degrees, 5)) == pytest.approx(0.12, abs=0.01)


def test_closeness_is_the_margin_in_squared_distance():
    places, links = town(200)
    graph_data = Graph(links, places)._data
    (landmarks,) = fit_landmarks(graph_data)
    with kernel_threads(1):
        closeness = landmarks.closeness(graph_data.features).toarray()
    scaled = places * landmarks.units["scale"]
    squares = cdist(scaled, scaled[landmarks.nodes], "sqeuclidean")
    limits = np.sort(squares)[:, [landmarks.n_nearest]]
    np.testing.assert_allclose(closeness, (limits - squares).clip(0) / 2, atol=1e-4)
