"""MF+AE's kernels and gradients against a float64 twin of the loss, and its start."""

import numpy as np
import pytest
from kernels.twins import dense, normals, random_rows, stream, uniform
from numpy.testing import assert_allclose
from scipy.special import expit

from sklearn_linked import DropoutMFAE, Graph
from sklearn_linked._kernels.batches import take_batch
from sklearn_linked._kernels.optimizer import BIAS_INPUT
from sklearn_linked._mfae.kernels import activate, decode
from sklearn_linked._mfae.model import WEIGHT_NAMES, Dropout, Model
from sklearn_linked._mfae.objective import Examples, Objective, PenalizedObjective
from sklearn_linked._mfae.ranking import RankingObjective
from sklearn_linked._training.columns import ColumnSampler
from sklearn_linked.datasets import make_linked_blobs

N, WIDTH, RHO = 12, 3, 0.7
ROWS, ALL = np.array([3, 0, 7, 11, 4], np.int32), np.arange(N, dtype=np.int32)
NAMES = (*WEIGHT_NAMES, "biases")


def cross_entropy(logits, present, absent):
    return present * np.logaddexp(0, -logits) + absent * np.logaddexp(0, logits)


@pytest.mark.parametrize("dropout", [0, 0.25])
def test_activate(dropout):
    rng = np.random.default_rng(0)
    pre_activations, biases = normals(rng, 2, 70, 9), normals(rng, 2, 9)
    keys, found = rng.permutation(70).astype(np.int32), np.empty((140, 11), np.float32)
    activate(pre_activations.reshape(140, 9), biases, keys, dropout, 4, found)
    streams = stream(stream(4, [[0], [1]]), keys)
    is_on = uniform(streams[..., None], np.arange(9)) >= dropout
    expected = np.maximum(pre_activations + biases[:, None], 0) * is_on / (1 - dropout)
    assert_allclose(found[:, :9], expected.reshape(140, 9), atol=1e-6)
    assert_allclose(found[:, 9:], BIAS_INPUT * np.eye(2).repeat(70, axis=0))


def test_decode():
    rng = np.random.default_rng(0)
    hidden, outputs = normals(rng, 131, 6).clip(0), normals(rng, 90, 6)
    links, weights = random_rows(rng, 131, 90), rng.random(131, np.float32)
    drawn, slots = rng.permutation(90)[:70], np.full(90, -1, np.int32)
    slots[drawn] = np.arange(70)
    found = [np.empty(shape, "f4") for shape in (links.nnz, (131, 70), (131, 4), 131)]
    decode(
        *(hidden, links.indptr, links.indices, links.data, outputs),
        *(drawn.astype(np.int32), slots, weights, 0.3, 2.0, False, *found),
    )
    logits, present = (
        hidden.astype(float) @ outputs.T,
        weights[:, None] * links.toarray(),
    )
    absent = 0.3 * weights[:, None] * (present == 0) * (slots >= 0)
    errors = present * expit(-logits) - absent * expit(logits)
    expected = (
        errors[links.nonzero()],
        (-absent * expit(logits))[:, drawn],
        (2 * errors @ outputs * (hidden > 0))[:, :4],
        cross_entropy(logits, present, absent).sum(axis=1),
    )
    for part, twin in zip(found, expected, strict=True):
        assert_allclose(part, twin, rtol=1e-4, atol=1e-4)


def make_objective(has_attributes=False, is_weighted=False, **settings):
    """Return the objective of a model with large random weights, and its graph."""
    rng = np.random.default_rng(0)
    links = random_rows(rng, N, N)
    attributes = np.column_stack([rng.poisson(0.7, (N, 4)), rng.normal(size=N)])
    graph = Graph(
        links if is_weighted else links > 0, attributes if has_attributes else None
    )
    fitted = DropoutMFAE(WIDTH, max_iter=1, **settings).fit(graph)
    model = Model(**fitted._model)
    for name in NAMES:
        getattr(model, name)[:] = 0.5 * normals(rng, *getattr(model, name).shape)
    return Objective(model, Examples.of(model, graph._data), RHO), graph


def gradients(objective, columns, absent_weight, dropout=Dropout()):  # noqa: B008
    """Return the loss of `ROWS` and its gradients, as dense arrays by name."""
    loss, parts, bias_errors = objective.gradients(
        ROWS, columns, absent_weight, dropout
    )
    found = {"biases": -bias_errors}
    for name, (batch, factors, rows, extra) in parts.items():
        found[name] = -dense(batch).T.astype(float) @ factors[: batch.shape[0]]
        if rows is not None:
            found[name][rows] -= extra
    return loss, found


def twin_loss(weights, views, inputs, attributes, targets, absent_weight, masks=1):
    """Return the loss of `ROWS`, whose links the autoencoder reads as `inputs`."""
    W1, W2, V1, V2, biases = (weights[name] for name in NAMES)
    outputs, total = W2 + attributes @ V2, 0
    for k, view in enumerate(views):
        field = (inputs @ W1 if view == "ae" else W1[ROWS]) + biases[k]
        field = field + (attributes[ROWS] @ V1 if k == 0 else 0)
        hidden = np.maximum(field, 0) * (masks if np.isscalar(masks) else masks[k])
        logits = hidden @ outputs[:, :WIDTH].T + BIAS_INPUT * outputs[:, WIDTH + k]
        losses = cross_entropy(
            logits, targets[ROWS], absent_weight * (targets[ROWS] == 0)
        )
        total += (RHO if k else 1) * losses.sum()
    return total


def assert_matches_twin(model, loss, found, *data, twin_loss=twin_loss):
    weights = {name: getattr(model, name).astype(float) for name in NAMES}
    assert loss == pytest.approx(twin_loss(weights, model.views, *data), rel=1e-5)
    for name, values in weights.items():
        slopes = np.zeros(values.shape)
        for place in np.ndindex(values.shape):
            shift = np.zeros(values.shape)
            shift[place] = 1e-6
            up, down = (
                twin_loss({**weights, name: values + step}, model.views, *data)
                for step in (shift, -shift)
            )
            slopes[place] = (up - down) / 2e-6
        if values.size:
            assert np.abs(slopes).max() > 0.01
            assert_allclose(found[name], slopes, rtol=1e-4, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("views", ["both", "mf", "ae"])
def test_the_plain_loss_is_the_authors_cross_entropy(views):
    objective, graph = make_objective(views=views, loss="plain")
    A, (loss, found) = graph.adjacency.toarray(), gradients(objective, ALL, 1.0)
    assert_matches_twin(objective.model, loss, found, A[ROWS], np.zeros((N, 0)), A, 1.0)


@pytest.mark.parametrize("views", ["both", "mf", "ae"])
def test_gradients_with_weights_and_attributes(views):
    objective, graph = make_objective(True, True, views=views)
    attributes = dense(objective.model.attribute_inputs(graph._data.features, ALL))
    data = dense(objective.inputs)[ROWS], attributes, objective.targets.toarray(), 0.3
    assert_matches_twin(objective.model, *gradients(objective, ALL, 0.3), *data)


def unit_rows(rows):
    return rows / np.sqrt((rows**2).sum(axis=1, keepdims=True) + 1e-12)


def twin_ranking_loss(weights, views, inputs, attributes, targets, columns, model):
    """Return the softmax loss of `ROWS`, where each of `columns` stands for two."""
    W1, W2, V1, V2, biases = (weights[name] for name in NAMES)
    outputs = W2 / model.output_length  # the optimizer keeps these rows' length
    if V2.size:
        outputs = unit_rows(W2 + attributes @ V2)
    hidden = 0
    for k, view in enumerate(views):
        field = (inputs @ W1 if view == "ae" else W1[ROWS]) + biases[k]
        field = field + (attributes[ROWS] @ V1 if k == 0 else 0)
        hidden = hidden + (RHO if k else 1) * np.maximum(field, 0)
    logits = unit_rows(hidden) @ outputs[:, :WIDTH].T
    logits += BIAS_INPUT * outputs[:, WIDTH:].sum(axis=1)
    odds = np.exp(logits / model.temperature)
    absent = 2 * (odds * (targets[ROWS] == 0))[:, columns].sum(axis=1, keepdims=True)
    return -np.sum(targets[ROWS] * np.log(odds / (odds + absent)))


@pytest.mark.parametrize("views", ["both", "mf", "ae"])
@pytest.mark.parametrize("has_attributes", [False, True])
def test_the_ranking_loss_is_a_softmax_over_cosines(views, has_attributes):
    other, graph = make_objective(
        has_attributes, True, views=views, loss="ranking", rho=RHO
    )
    model, columns = other.model, ALL[1:].copy()
    model.temperature = 0.5  # the twin's slopes are too steep to measure at a low one
    model.biases += 0.8  # a cosine has no slope with fewer than two units on
    model.node_decoder[:] = model.output_length * unit_rows(model.node_decoder)
    objective = RankingObjective(model, Examples.of(model, graph._data), RHO)
    attributes = np.zeros((N, 0))
    if has_attributes:
        attributes = dense(model.attribute_inputs(graph._data.features, ALL))
    inputs, targets = dense(objective.inputs)[ROWS], objective.targets.toarray()
    assert_matches_twin(
        model,
        *gradients(objective, columns, 2.0),
        *(inputs, attributes, targets, columns, model),
        twin_loss=twin_ranking_loss,
    )


def test_gradients_under_dropout():
    (objective, _), dropout = make_objective(), Dropout(0.3, 0.4, seed=1)
    links = take_batch(objective.inputs, ROWS)
    forward = objective.model.forward(links, None, ROWS, ROWS, dropout)
    inputs = dense(forward.node_inputs)[: len(ROWS)]
    assert 0 < np.count_nonzero(inputs) < len(links.data)
    masks = (forward.hidden[:, :WIDTH] > 0).reshape(2, len(ROWS), WIDTH) / 0.6
    data = inputs, np.zeros((N, 0)), objective.targets.toarray(), 0.3, masks
    assert_matches_twin(
        objective.model, *gradients(objective, ALL, 0.3, dropout), *data
    )


@pytest.mark.parametrize("has_attributes", [False, True])
def test_the_sampled_gradient_averages_to_the_exact_one(has_attributes):
    objective, _ = make_objective(has_attributes, True)
    exact_loss, exact = gradients(objective, ALL, 0.3)
    sampler, draws = ColumnSampler(ALL, np.ones(N), 5, np.random.default_rng(0)), []
    for _ in range(144):
        (columns,), (importance,) = sampler.draw()
        draws.append(gradients(objective, columns, 0.3 * importance[0]))
    assert np.mean([loss for loss, _ in draws]) == pytest.approx(exact_loss, rel=0.01)
    for name, expected in exact.items():
        errors = np.array([found[name] - expected for _, found in draws])
        assert np.abs(errors.mean(axis=0)).max() < 0.05 * np.abs(errors).max()


def test_skipping_links_leaves_their_gradient_right_on_average():
    objective, _ = make_objective(True, True)
    exact_loss, exact = gradients(objective, ALL, 0)
    objective.skipped_share = 0.6
    draws = [gradients(objective, ALL, 0, Dropout(seed=8 * s)) for s in range(1000)]
    assert np.mean([loss for loss, _ in draws]) == pytest.approx(exact_loss, rel=0.03)
    for name, expected in exact.items():
        errors = np.array([found[name] - expected for _, found in draws])
        assert np.abs(errors.mean(axis=0)).max() < 0.05 * np.abs(errors).max()


def penalized(objective, graph):
    examples = Examples.of(objective.model, graph._data)
    return PenalizedObjective(objective.model, examples, RHO)


@pytest.mark.parametrize(
    "views, dropout",
    [("both", Dropout(0, 0.4)), ("both", Dropout(0.5, 0)), ("mf", Dropout(0.5, 0))],
    ids=str,
)
def test_the_penalty_is_the_mean_cost_of_dropout(views, dropout):
    objective, graph = make_objective(views=views)
    # Second order holds for small logits, and while no ReLU changes its state.
    objective.model.node_decoder *= 0.5
    objective.model.node_encoder *= 0.8 if dropout.inputs else 0.5
    objective.model.biases[:] = [3, -3, 3] if dropout.inputs else [0.5, -1, 0.5]
    clean = gradients(objective, ALL, 0.3)[0]
    draws = [
        objective.gradients(ROWS, ALL, 0.3, dropout._replace(seed=8 * seed))[0]
        for seed in range(8000)
    ]
    error = np.std(draws) / len(draws) ** 0.5
    penalty = gradients(penalized(objective, graph), ALL, 0.3, dropout)[0] - clean
    if views == "mf" and dropout.inputs:  # a node's identity is never dropped
        assert penalty == pytest.approx(0, abs=1e-4)
    else:
        assert penalty > 3.5 * error
        assert np.mean(draws) - clean == pytest.approx(penalty, abs=3 * error)


@pytest.mark.parametrize("views", ["both", "mf", "ae"])
@pytest.mark.parametrize("has_attributes", [False, True])
def test_the_penalized_gradient_matches_finite_differences(views, has_attributes):
    objective = penalized(*make_objective(has_attributes, True, views=views))
    arguments = ALL[::2].copy(), 0.3, Dropout(0.5, 0.4)
    for name, slopes in gradients(objective, *arguments)[1].items():
        values, expected = getattr(objective.model, name), np.zeros(slopes.shape)
        for place in np.ndindex(values.shape):
            kept = values[place]
            for sign in (1, -1):
                values[place] = kept + sign * 5e-4
                expected[place] += (
                    sign * objective.gradients(ROWS, *arguments)[0] / 1e-3
                )
            values[place] = kept
        assert np.abs(expected).max() > 0.2
        assert_allclose(slopes, expected, rtol=0.01, atol=0.03, err_msg=name)


def test_without_dropout_the_two_modes_agree():
    objective, graph = make_objective(True, True)
    loss, expected = gradients(objective, ALL, 0.3)
    same_loss, found = gradients(penalized(objective, graph), ALL, 0.3)
    assert same_loss == pytest.approx(loss, rel=1e-5)
    for name, slopes in expected.items():
        assert_allclose(found[name], slopes, atol=1e-4)


@pytest.mark.parametrize("two_sets", [False, True])
def test_a_smoothed_start_needs_few_passes(two_sets, monkeypatch):
    graph, _ = make_linked_blobs(4000, 0, mean_degree=30, random_state=0)
    if two_sets:
        graph = Graph.from_biadjacency(graph.adjacency[:2000, 2000:])
    model = DropoutMFAE(16, max_iter=2, batch_size=64, random_state=0)
    model.set_params(n_negatives=4, use_paths=False, loss="balanced")
    edges = graph.edges
    # The closed form needs no passes, and would hide how the network starts.
    monkeypatch.setattr("sklearn_linked._blend.linear._MAX_TARGETS", 0)
    sizes = dict.fromkeys([True, False], len(graph))
    monkeypatch.setattr("sklearn_linked._blend.linear._BLOCK_SIZE", sizes)
    random_start = model.fit(edges[500:]).score(edges[:500])
    monkeypatch.setattr("sklearn_linked._mfae.model._MAX_NODES_FOR_RANDOM_START", 0)
    assert model.fit(edges[500:]).score(edges[:500]) > max(0.7, random_start + 0.1)
