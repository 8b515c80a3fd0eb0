"""The kernels and gradients, against enumeration, NumPy and finite differences."""

from copy import deepcopy
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp
from kernels.twins import dense
from numpy.testing import assert_allclose, assert_array_equal
from rbm.exact import Exact, state_numbers, states
from scipy import stats
from scipy.special import expit, log_softmax, logsumexp, softmax
from sklearn.preprocessing import normalize

from sklearn_linked import Graph, PairedRBM
from sklearn_linked._kernels.optimizer import BIAS_INPUT
from sklearn_linked._kernels.products import BLOCK_ROWS
from sklearn_linked._kernels.threads import kernel_threads
from sklearn_linked._propagation import operator, projection
from sklearn_linked._rbm import kernels
from sklearn_linked._rbm.kernels import NO_SAMPLING
from sklearn_linked._rbm.training import Trainer
from sklearn_linked._training.visible import VisibleUnits
from sklearn_linked._utils.sparse import to_canonical_csr

MODEL = Exact.random()
V, H = states(4), states(3)
ALL_PAIRS = np.array(list(product(V, V))).reshape(-1, 4)


def single(values):
    return np.ascontiguousarray(values, np.float32)


def mean_field(model, visible, a):
    """Return the hidden means of rows that form pairs two by two."""
    drive, shift, norm = visible @ model.W.T, model.b, np.linalg.norm(model.M, 2)
    weights = np.broadcast_to(a, len(drive) // 2)
    hidden = np.empty((len(drive), len(shift) + 1), np.float32)
    sums, offset = np.zeros_like(hidden[::BLOCK_ROWS]), single(0 * shift)
    inputs = map(single, (drive, shift, weights, model.M))
    kernels.mean_field(*inputs, norm, 1e-7, 40, offset, hidden, sums)
    return hidden[:, :-1]


def hidden_layer(means):
    return single(np.column_stack([means, np.full(len(means), BIAS_INPUT)]))


def reconstruct(hidden, kind, seed=NO_SAMPLING, importance=(1, 1, 1, 1), model=MODEL):
    """Return visible units and log partitions; a multinomial row has three words."""
    weights = single(np.column_stack([model.W.T, model.c / BIAS_INPUT]))
    n_gaussian = {"gaussian": 4, "mixed": 1}.get(kind, 0)
    visible, drive = np.empty((2, len(hidden), 4), np.float32)
    totals, log_partition = np.full((2, len(hidden)), 3, np.float32)
    kernels.reconstruct(
        *(hidden_layer(hidden), weights, np.int32([range(4)]), single([importance])),
        n_gaussian,
        *(kind == "bernoulli", totals, seed, visible, drive, log_partition),
    )
    assert_allclose(drive, visible @ weights, atol=1e-3)
    return visible, log_partition


def test_hidden_conditional_of_a_node_without_links():
    joint = MODEL.single()
    expected = joint @ H / joint.sum(axis=1, keepdims=True)
    assert_allclose(mean_field(MODEL, V, 0), expected, atol=1e-6)


def test_binary_visible_conditional_ignores_the_partner():
    joint = softmax(MODEL.log_joint(1.5))[:, :, 5, 2]
    visible, log_partition = reconstruct(H, "bernoulli")
    assert_allclose(visible, joint.T @ V / joint.sum(axis=0)[:, None], atol=1e-6)
    expected = logsumexp((H @ MODEL.W + MODEL.c) @ V.T, axis=1)
    assert_allclose(log_partition, expected, atol=1e-5)


def test_multinomial_conditional_over_every_three_word_text():
    texts = np.eye(4)[list(product(range(4), repeat=3))].sum(axis=1)
    scores = (H @ MODEL.W + MODEL.c) @ texts.T
    visible, log_partition = reconstruct(H, "multinomial")
    assert_allclose(visible, softmax(scores, axis=1) @ texts, atol=1e-5)
    assert_allclose(log_partition, logsumexp(scores, axis=1), atol=1e-5)


def test_gaussian_conditional_by_quadrature():
    grid = np.linspace(-15, 15, 601)
    density = np.exp((H @ MODEL.W + MODEL.c)[..., None] * grid) * stats.norm.pdf(grid)
    visible, log_partition = reconstruct(H, "gaussian")
    assert_allclose(visible, density @ grid / density.sum(axis=2), atol=1e-5)
    expected = np.log(np.trapezoid(density, grid)).sum(axis=1)
    assert_allclose(log_partition, expected, atol=1e-4)


def test_mixed_units_are_independent_and_a_drawn_unit_stands_for_several():
    logits = H @ MODEL.W + MODEL.c
    words = np.repeat(logits[:, 1:], [1, 3, 2], axis=1)
    shares = np.add.reduceat(softmax(words, axis=1), [0, 1, 4], axis=1)
    visible, log_partition = reconstruct(H, "mixed", importance=(2, 1, 3, 2))
    assert_allclose(visible, np.column_stack([2 * logits[:, 0], 3 * shares]), atol=1e-5)
    expected = logits[:, 0] ** 2 + 3 * logsumexp(words, axis=1)
    assert_allclose(log_partition, expected, atol=1e-4)


def test_binary_samples_have_the_conditionals_mean_and_covariance():
    chances = expit(H[5] @ MODEL.W + MODEL.c)
    samples, _ = reconstruct(np.tile(H[5], (20_000, 1)), "bernoulli", seed=1)
    assert_allclose(samples.mean(axis=0, dtype=float), chances, atol=0.02)
    assert_allclose(np.cov(samples.T), np.diag(chances * (1 - chances)), atol=0.02)


def test_hidden_samples_are_independent_and_centered():
    means, offset = np.tile([0.1, 0.5, 0.8], (40_000, 1)), np.array([0.25, 0.5, 0])
    trainer = trainer_of(attributes(10, 4), width=3)
    trainer.machine.offset[:] = offset
    phase = SimpleNamespace(hidden=hidden_layer(means - offset))
    samples = trainer._sample(phase)[:, :3] + offset
    expected = np.where(H, means[0], 1 - means[0]).prod(axis=1)
    assert_allclose(np.bincount(state_numbers(samples)) / 40_000, expected, atol=0.01)


@pytest.mark.parametrize("a", [0.3, 1, -2, 3])
def test_mean_field_is_a_stationary_point_of_the_exact_divergence(a):
    means = mean_field(MODEL, ALL_PAIRS, a).astype(float).reshape(16, 16, 2, 3)
    log_joint = MODEL.log_joint(a).transpose(0, 2, 1, 3)

    def divergence(logits):
        q = np.where(H, expit(logits[..., None, :]), expit(-logits[..., None, :])).prod(
            -1
        )
        q = q[:, :, 0, :, None] * q[:, :, 1, None, :]
        return (q * (np.log(q) - log_joint)).sum(axis=(2, 3))

    logits = np.log(means / (1 - means))
    for shift in 1e-4 * np.eye(6).reshape(6, 2, 3):
        slope = (divergence(logits + shift) - divergence(logits - shift)) / 2e-4
        assert np.abs(slope).max() < 1e-4


def test_mean_field_is_near_the_exact_posterior_and_nearer_than_ignoring_the_link():
    posterior = softmax(MODEL.log_joint(1), axis=(1, 3))
    expected = np.einsum("ahbg,hk->abk", posterior, H).reshape(-1, 3)
    error = np.abs(mean_field(MODEL, ALL_PAIRS, 1)[::2] - expected).max()
    assert error < 0.01
    assert np.abs(mean_field(MODEL, ALL_PAIRS, 0)[::2] - expected).max() > 10 * error


def test_damping_settles_a_coupling_on_which_plain_updates_swing():
    model = Exact(np.zeros((1, 4)), np.array([[-6.0]]), np.array([2.5]), np.zeros(4))
    means = mean_field(model, V[:2], 1)
    assert_allclose(means, expit(2.5 - 6 * means[::-1]), atol=1e-4)


def test_a_pairs_means_depend_on_no_other_pair():
    weights = np.random.default_rng(0).normal(size=256) * 3
    together = mean_field(MODEL, ALL_PAIRS, weights)
    for p in (0, 31, 32, 255):
        alone = mean_field(MODEL, ALL_PAIRS[2 * p : 2 * p + 2], weights[p])
        assert_allclose(alone, together[2 * p : 2 * p + 2], atol=1e-6)


def chain_frequencies(a, n_pairs=15_000):
    """Run the negative phase's chain; return the frequencies of (v1, h1, v2, h2)."""
    hidden, rng = np.zeros((2 * n_pairs, 3)), np.random.default_rng(0)
    for step in range(15):
        visible, _ = reconstruct(hidden, "bernoulli", seed=2 * step)
        hidden = rng.random(hidden.shape) < mean_field(MODEL, visible, a)
    numbers = state_numbers(np.hstack([visible, hidden]).reshape(n_pairs, -1))
    return np.bincount(numbers, minlength=128**2).reshape(16, 8, 16, 8) / n_pairs


def moments(joint):
    """Return the means and second moments of a pair's 14 units."""
    units = states(14)
    return units.T @ (units * joint.reshape(-1, 1))


def test_the_chain_without_links_samples_the_exact_distribution():
    found = chain_frequencies(0)
    assert_allclose(found.sum(axis=(2, 3)), MODEL.single(), atol=0.01)
    assert_allclose(moments(found), moments(softmax(MODEL.log_joint(0))), atol=0.015)


def test_the_paired_chain_has_nearly_the_exact_moments():
    found, expected = (
        moments(chain_frequencies(1)),
        moments(softmax(MODEL.log_joint(1))),
    )
    # Mean field drops the direct correlation of the two hidden layers.
    assert_allclose(found, expected, atol=0.03)
    assert np.abs(found - moments(softmax(MODEL.log_joint(0)))).max() > 0.06


def attributes(n_rows, n_terms, n_gaussian=0):
    rng = np.random.default_rng(0)
    words = rng.random((n_rows, n_terms)) < np.geomspace(0.5, 0.01, n_terms)
    columns = words, rng.normal(size=(n_rows, n_gaussian))
    return to_canonical_csr(sp.csr_array(np.hstack(columns).astype(np.float32)))


def trainer_of(X, visible="auto", width=6):
    units, start = VisibleUnits.fit(X, visible), np.zeros((X.shape[1], width))
    settings = {"alpha": 0, "persistent": False, "partner_share": 0}
    no_pairs, rng = sp.csr_array((X.shape[0],) * 2), np.random.default_rng(0)
    return Trainer.start(X, no_pairs, units, start, rng=rng, **settings)


@pytest.mark.parametrize("n_rows", [2, 300])
def test_every_block_draws_without_bias_and_puts_gaussians_first(n_rows):
    trainer, totals = trainer_of(attributes(200, 900, 3)), np.zeros(903)
    for _ in range(900):
        columns, importance = trainer.draw_units(n_rows)
        totals[columns[-1]] += importance[-1]
    assert len(np.unique(columns, axis=0)) == -(-n_rows // BLOCK_ROWS)
    assert (columns[:, :3] == [900, 901, 902]).all()
    assert np.median(np.abs(totals / 900 - 1)) < 0.02


@pytest.mark.parametrize(
    "n_terms, n_gaussian, visible, size",
    [(40, 0, "auto", 40), (900, 0, "bernoulli", 900), (900, 300, "auto", 812)],
)
def test_blocks_share_a_draw_where_their_own_would_repeat_it(
    n_terms, n_gaussian, visible, size
):
    columns, _ = trainer_of(attributes(50, n_terms, n_gaussian), visible).draw_units(
        512
    )
    assert columns.shape == (1, size)


def expected_step(machine, V, totals, strengths, draw):
    """Return the loss, and the gradients in W and c, in b, and in M."""
    W, partners = machine.weights.astype(float), np.arange(len(V)) ^ 1
    shift = machine.bias - (V @ W).mean(axis=0)[:-1]

    def infer(visible, a):
        pre_activations = visible @ W[:, :-1] + shift
        messages = (
            a.repeat(2)[:, None] * expit(pre_activations)[partners] @ machine.metric
        )
        centered = expit(pre_activations + messages) - machine.offset
        coupling = centered[::2].T * a @ centered[1::2]
        return np.column_stack([centered, np.full(len(V), BIAS_INPUT)]), coupling

    positive, data_coupling = infer(V, strengths)
    with np.errstate(divide="ignore"):
        counts = np.zeros((len(draw[0]), len(W)))
        np.put_along_axis(counts, *draw, axis=1)
        blocks = np.arange(len(V)) // BLOCK_ROWS % len(counts)
        logits = positive @ W.T + np.log(counts)[blocks]
    rebuilt = totals[:, None] * softmax(logits, axis=1)
    mean_strengths = np.sign(strengths) * np.abs(strengths[strengths != 0]).mean()
    negative, model_coupling = infer(rebuilt, mean_strengths)
    loss = totals @ logsumexp(logits, axis=1) - np.sum(V @ W * positive)
    return (
        loss / len(V),
        V.T @ positive - rebuilt.T @ negative,
        (positive - negative).mean(axis=0)[:-1],
        data_coupling - model_coupling,
    )


@pytest.mark.parametrize("n_terms", [30, 700])
def test_a_paired_step_follows_contrastive_divergence(n_terms):
    X, rng = attributes(300, n_terms), np.random.default_rng(1)
    strengths = rng.choice(np.float32([-1, 0, 0.5, 1.5]), 150)
    with kernel_threads(-1):
        trainer = trainer_of(X, "multinomial")
        machine = trainer.machine
        machine.weights[:, :-1] = rng.normal(size=(n_terms, 6)) / 2
        machine.metric[:] = np.eye(6)[::-1] / 2
        before, draw = deepcopy(machine), deepcopy(trainer).draw_units(300)
        batch, totals = trainer.units.encode(X, np.arange(300))
        found = trainer.step(batch, totals, strengths, 0.1)
    loss, weights, bias, metric = expected_step(
        before, dense(batch), totals, strengths, draw
    )

    def first_step(gradient, **over):
        return 0.1 * gradient / np.sqrt(np.mean(gradient**2, **over) + 1e-12)

    assert found == pytest.approx(loss, rel=1e-4)
    moved = machine.weights - before.weights
    assert_allclose(moved, first_step(weights, axis=1, keepdims=True), atol=1e-3)
    assert_allclose(machine.bias - before.bias, first_step(bias), atol=1e-3)
    # M then loses its part along the hidden units' mean.
    rest = np.eye(6) - np.outer(*[machine.offset / np.linalg.norm(machine.offset)] * 2)
    stepped = before.metric + first_step(metric + metric.T) / 10
    assert_allclose(machine.metric, rest @ stepped @ rest, atol=1e-4)
    assert_array_equal(machine.metric, machine.metric.T)


def test_a_hub_adds_work_in_proportion_to_its_links(monkeypatch):
    step, entries = Trainer.step, []

    def counting_step(self, batch, *arguments):
        entries.append(len(batch.indices))
        return step(self, batch, *arguments)

    def work(n):
        ends = np.random.default_rng(0).integers(n, size=(2, n))
        A = sp.coo_array((np.ones(n), ends), (n, n)).tolil()
        A[0] = 1
        entries.clear()
        PairedRBM(4, n_hops=1, refine=False, max_iter=1, random_state=0).fit(Graph(A))
        return sum(entries)

    monkeypatch.setattr(Trainer, "step", counting_step)
    assert work(4000) < 5.5 * work(1000)


@pytest.mark.parametrize("by_weight, share", [(False, 1 / 2), (True, 2 / 3)])
def test_a_walk_picks_partners_by_chance_and_leaves_loners_in_place(by_weight, share):
    pairs = Graph([[0, 2, -1, 0], [2, 0, 0, 0], [-1, 0, 0, 0], [0, 0, 0, 0]]).adjacency
    rows = np.repeat([0, 3], 2000)
    partners, weights = operator.walk(
        pairs, rows, np.random.default_rng(0), by_weight=by_weight
    )
    assert_allclose(np.bincount(partners) / 2000, [0, share, 1 - share, 1], atol=0.04)
    assert_array_equal(weights, pairs.toarray()[rows, partners])


def test_smoothing_equals_the_dense_polynomial(monkeypatch):
    monkeypatch.setattr(operator, "_MAX_SMOOTHED_ENTRIES", 1)  # two blocks of columns
    rng = np.random.default_rng(0)
    A = single(rng.normal(size=(60, 60)) * (rng.random((60, 60)) < 0.03))
    rows, columns = (np.abs(A).sum(axis=axis) + 1e-30 for axis in (1, 0))
    hop = A / np.sqrt(rows)[:, None] / np.sqrt(columns)
    values = single(rng.normal(size=(60, 40)))
    means = operator.neighbor_mean(values, to_canonical_csr(A[:20]))
    assert_allclose(means, (A / rows[:, None])[:20] @ values, atol=1e-5)
    found = operator.smooth(values, to_canonical_csr(A), [-0.3, 2], own_weight=0.5)
    expected = 0.5 * values - 0.3 * hop @ values + 2 * hop @ hop @ values
    assert_allclose(found, expected, atol=1e-5)


def test_the_contrast_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    inputs, directions = rng.normal(size=(2, 4, 6, 5)), rng.normal(size=(5, 3))

    def log_chance(directions):
        total = 0
        for here, there in zip(*inputs @ directions, strict=True):
            cosines = normalize(here) @ normalize(there).T
            total += np.trace(
                log_softmax(cosines / projection._CONTRAST_TEMPERATURE, 1)
            )
        return total

    shifts = 1e-6 * np.eye(15).reshape(15, 5, 3)
    rises = [log_chance(directions + s) - log_chance(directions - s) for s in shifts]
    found = projection.contrast_gradient(single(inputs), single(directions)).ravel()
    assert_allclose(found, np.array(rises) / 2e-6, atol=1e-4)
    assert np.abs(found).max() > 0.1
