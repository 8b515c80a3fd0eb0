"""The column sampler, the schedule, column statistics and visible units."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from kernels.twins import dense, random_rows
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize, scale

from sklearn_linked._kernels.batches import take_batch
from sklearn_linked._propagation.operator import scaled
from sklearn_linked._training import statistics
from sklearn_linked._training.columns import ColumnSampler
from sklearn_linked._training.schedule import Schedule
from sklearn_linked._training.statistics import ColumnStatistics
from sklearn_linked._training.visible import VisibleUnits
from sklearn_linked._utils import sparse
from sklearn_linked._utils.unit_rows import unit_sparse_rows


@pytest.mark.parametrize("frequencies", [np.ones(50), 1 / np.arange(1, 51) ** 1.2])
def test_every_column_has_a_mean_weight_of_one(rng, frequencies):
    sampler, totals = (
        ColumnSampler(2 * np.arange(50), frequencies, 12, rng),
        np.zeros(100),
    )
    for _ in range(1000):
        np.add.at(totals, *sampler.draw(3))
    assert_allclose(totals / 3000, np.tile([1, 0], 50), atol=0.03)


def test_the_first_draw_is_unbiased_too(rng):
    frequencies, totals = np.array([30.0, 4, 3, 2, 2, 1]), np.zeros(6)
    for _ in range(2000):
        columns, weights = ColumnSampler(np.arange(6), frequencies, 3, rng).draw()
        totals[columns] += weights
    assert_allclose(totals / 2000, 1, atol=0.15)
    assert totals[0] == 2000  # too frequent to be left out


@given(st.lists(st.floats(1e-6, 1e6), min_size=1, max_size=30), st.integers(1, 35))
def test_a_draw_holds_that_many_distinct_columns(frequencies, size):
    count, rng = len(frequencies), np.random.default_rng(0)
    sampler = ColumnSampler(np.arange(count), np.array(frequencies), size, rng)
    for columns, weights in zip(*sampler.draw(5), strict=True):
        assert len(set(columns)) == len(columns) == min(size, count)
        assert (weights >= 1).all()


def test_several_draws_at_once_are_those_made_one_by_one():
    together, apart = (
        ColumnSampler(np.arange(50), np.arange(1, 51), 7, np.random.default_rng(0))
        for _ in range(2)
    )
    columns = np.vstack([together.draw(count)[0] for count in (4, 2)])
    assert_array_equal(columns, np.vstack([apart.draw()[0] for _ in range(6)]))
    assert len(np.unique(columns, axis=0)) == 6


def test_a_pass_visits_each_row_once_as_the_rate_falls(rng):
    schedule, rates = Schedule(np.arange(5, 55), 16, 3, 0.6), []
    for index in range(3):
        batches, pass_rates = zip(*schedule.batches(index, rng), strict=True)
        assert sorted(np.concatenate(batches)) == list(range(5, 55))
        assert max(map(len, batches)) <= 16
        rates += pass_rates
    assert_allclose(rates, np.linspace(0.6, 0, 12, endpoint=False))


def test_row_pieces_cover_every_row_once(rng, monkeypatch):
    monkeypatch.setattr(sparse, "ENTRIES_PER_PIECE", 25)
    pieces = list(sparse.row_pieces(random_rows(rng, 40, 30)))
    assert len(pieces) > 3
    assert_array_equal(np.concatenate([np.arange(40)[p] for p in pieces]), range(40))


def test_sums_and_scales_in_pieces_match_numpy(rng, monkeypatch):
    monkeypatch.setattr(sparse, "ENTRIES_PER_PIECE", 7)
    values = rng.normal(size=(40, 9)) * (rng.random((40, 9)) < 0.3)
    values[[0, 1, 20, 39]] = 0
    matrix, sizes = sparse.to_canonical_csr(values), np.abs(values)
    assert_allclose(sparse.strengths(matrix), sizes.sum(axis=1), rtol=1e-6)
    assert_allclose(sparse.column_strengths(matrix), sizes.sum(axis=0), rtol=1e-6)
    assert_allclose(unit_sparse_rows(matrix).toarray(), normalize(values), rtol=1e-6)
    rows, columns = rng.random(40), rng.random(9)
    expected = rows[:, None] * values * columns
    assert_allclose(scaled(matrix, rows, columns).toarray(), expected, rtol=1e-6)


def test_statistics_read_in_pieces_match_numpy(rng, monkeypatch):
    monkeypatch.setattr(statistics, "ENTRIES_PER_PIECE", 17)
    X = rng.choice([0, 0, 1, -2, 0.5], (40, 6)).astype(np.float32)
    found = ColumnStatistics.of(sp.csr_array(X))
    assert found.n_rows == 40
    assert_allclose(found[1:], np.sum([X != 0, X, X**2, X < 0, X == 0.5], axis=1))


def encoded(X, visible):
    matrix = sp.csr_array(X, dtype=np.float32)
    units = VisibleUnits.choose(ColumnStatistics.of(matrix), visible)
    batch, totals = units.encode(matrix, np.arange(len(X)))
    return dense(batch), totals


def test_binary_units_cut_values_at_one():
    assert_array_equal(encoded(np.array([[0, 0.5, 3]]), "bernoulli")[0], [[0, 0.5, 1]])


def test_multinomial_units_are_tfidf_scaled_to_each_rows_total(rng):
    counts = rng.poisson(0.4, (50, 20))
    counts[3] = 0
    found, totals = encoded(counts, "multinomial")
    shares = TfidfTransformer(norm="l1").fit_transform(counts).toarray()
    assert_allclose(found, shares * totals[:, None], rtol=1e-5)
    assert_array_equal(totals > 0, counts.any(axis=1))


def test_fractional_values_are_not_weighted_again(rng):
    X = random_rows(rng, 50, 20).toarray()
    found, totals = encoded(X, "multinomial")
    assert_allclose(found, normalize(X, "l1") * totals[:, None], rtol=1e-5)


def test_gaussian_units_are_standardized_zeros_and_constants_included(rng):
    X = rng.normal([1e3, 0, -5, 7], [10, 1e-3, 1, 0], (80, 4))
    X[::2, 2] = 0
    assert_allclose(encoded(X, "gaussian")[0], scale(X), atol=1e-4)


def test_sparse_gaussian_columns_stay_sparse(rng):
    X = random_rows(rng, 200, 30, 0.05).toarray()
    expected = X / np.sqrt(np.mean(X[X != 0] ** 2))
    assert_allclose(encoded(X, "gaussian")[0], expected, rtol=1e-5)


def test_auto_encodes_words_and_numbers_as_if_apart(rng):
    words, numbers = rng.poisson(0.4, (60, 10)), rng.normal(50, 9, (60, 2))
    order = rng.permutation(12)
    apart = np.hstack([encoded(words, "multinomial")[0], scale(numbers)])
    found, _ = encoded(np.hstack([words, numbers])[:, order], "auto")
    assert_allclose(found, apart[:, order], atol=1e-4)


def test_draws_do_not_depend_on_how_many_are_asked_for_at_once():
    frequencies = np.random.default_rng(0).random(500)

    def draws(counts):
        rng = np.random.default_rng(1)
        sampler = ColumnSampler(np.arange(500), frequencies, 20, rng)
        return np.vstack([sampler.draw(count)[0] for count in counts])

    assert_array_equal(draws([1] * 300), draws([7, 200, 93]))


def test_rows_with_too_many_entries_for_one_batch_are_refused():
    hub = sp.csr_array(np.ones((1, 100_000), np.float32))
    with pytest.raises(ValueError, match="Ask for fewer nodes"):
        take_batch(hub, np.zeros(45_000, np.int32))
