"""Targets on links: their types, their orientation, and questions about new pairs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from database_helpers import Spy
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_linked import (
    Graph,
    LinkedClassifier,
    LinkedRegressor,
    NeighborFeatures,
    forget,
)

KINDS = [{}, {"directed": True}, {"bipartite": True}]


def typed_links(n_links=900):
    """Return distinct pairs in either order, and each source's favorite type."""
    rng = np.random.default_rng(0)
    pairs = rng.permutation(np.transpose(np.triu_indices(60, 1)))[:n_links]
    table = pd.DataFrame(rng.permuted(pairs, axis=1), columns=["source", "target"])
    is_a = rng.random(n_links) < rng.random(60)[table.source]
    table["kind"] = np.where(is_a, "a", "b")
    return table.assign(weight=rng.uniform(1, 2, n_links))


def edges_of(table, **options):
    link_type = "kind" if "kind" in table else None
    return Graph.from_edgelist(table, link_type=link_type, **options).edges


def spy_on(edges):
    return LinkedRegressor(Spy(), random_state=0).fit(edges, edges.weights)


def test_the_names_of_link_types_change_no_feature():
    table = typed_links()
    renamed = table.replace({"kind": {"a": "same_zip", "b": "user_id"}})
    found, expected = (spy_on(edges_of(t)).estimator_.table_ for t in (renamed, table))
    assert_array_equal(found, expected)


def test_users_and_films_of_one_node_set_may_have_any_names():
    rng = np.random.default_rng(0)
    users, films = np.divmod(rng.choice(150 * 100, 4000, replace=False), 100)
    tastes, names = rng.normal(size=(250, 2)), rng.permutation(250)
    stars = 20 + (tastes[users] * tastes[150 + films]).sum(axis=1)
    table = pd.DataFrame({"source": names[users], "target": names[150 + films]})
    edges = edges_of(table.assign(weight=stars))
    model = LinkedRegressor(random_state=0).fit(edges[:3200], edges.weights[:3200])
    assert model.score(edges[3200:], edges.weights[3200:]) > 0.88


def test_an_undirected_links_own_target_is_in_none_of_its_features():
    edges = edges_of(typed_links())
    y = edges.weights + 3 * (np.arange(len(edges)) == 5)
    changed = LinkedRegressor(Spy(), random_state=0).fit(edges, y).estimator_.table_
    assert_array_equal(changed[5], spy_on(edges).estimator_.table_[5])


def test_a_few_typed_pairs_get_the_answers_that_they_get_among_many():
    table = typed_links()
    model, many = spy_on(edges_of(table[:700])), edges_of(table[700:])
    answers = dict(zip(map(frozenset, many.pairs), model.predict(many), strict=True))
    few = edges_of(table[-6:])
    expected = [answers[frozenset(pair)] for pair in few.pairs]
    assert_allclose(model.predict(few), expected, rtol=1e-5)


@pytest.mark.parametrize("options", KINDS)
def test_a_single_typed_pair_has_the_features_that_it_had_in_fit(options):
    edges = edges_of(typed_links(), **options)
    model = spy_on(edges)
    for kind in "ab":
        row = np.argmax(edges.types == kind)
        pair = pd.DataFrame(edges.pairs[[row]], columns=["source", "target"])
        found = model.predict(edges_of(pair.assign(kind=kind), **options))
        assert_allclose(found, model.estimator_.table_[[row]], rtol=1e-4, atol=1e-6)


def test_training_links_are_not_mistaken_for_those_of_another_type():
    table = typed_links()
    model = spy_on(edges_of(table))
    questions = table.assign(kind=np.where(table.kind == "a", "b", "a"))
    many, one = edges_of(questions), edges_of(questions[:1])
    is_first = (np.sort(many.pairs) == np.sort(one.pairs)).all(axis=1)
    assert_allclose(model.predict(many[is_first]), model.predict(one), rtol=1e-5)


def test_forget_removes_the_types_with_the_links():
    table = typed_links()
    model = spy_on(edges_of(table))
    del model.estimator_.table_
    rest = table[(table.source != 7) & (table.target != 7)]
    model = pickle.loads(pickle.dumps(forget(model, [7])))
    assert_allclose(
        model.predict(edges_of(rest[:1]))[0, :8],
        spy_on(edges_of(rest)).predict(edges_of(rest[:1]))[0, :8],
    )


def test_pairs_of_an_unknown_type_or_of_none_are_refused():
    table = typed_links()
    model = spy_on(edges_of(table))
    for pairs in table.assign(kind="c"), table.drop(columns="kind"):
        with pytest.raises(ValueError, match=r"link types \['a', 'b'\]"):
            model.predict(edges_of(pairs[:5]))


@pytest.mark.parametrize("is_timed", [False, True])
@pytest.mark.parametrize("options", KINDS)
def test_a_type_that_is_the_target_is_in_no_feature_of_its_link(options, is_timed):
    table = typed_links().assign(time=range(900))
    table = table if is_timed else table.drop(columns="time")
    edges = edges_of(table, **options)
    step = NeighborFeatures().fit(edges, edges.types)
    table.loc[899, "kind"] = "a" if table.kind[899] == "b" else "b"
    changed = edges_of(table, **options)
    last = edges_of(table[899:], **options).pairs[0]
    before, after = (
        step.transform(X[(np.sort(X.pairs) == np.sort(last)).all(axis=1)])
        for X in (edges, changed)
    )
    assert_array_equal(after, before)
    # Earlier links' types are no secret.
    assert any("type=" in name for name in step.get_feature_names_out()) == is_timed


def test_the_types_of_new_pairs_are_predicted_from_the_known_ones():
    table = typed_links(1700)
    train = edges_of(table[:1400], directed=True)
    model = LinkedClassifier(random_state=0).fit(train, train.types)
    typed = edges_of(table[1400:], directed=True)
    assert 0.65 < model.score(typed, typed.types) < 0.85
    pairs = Graph.from_edgelist(typed.pairs, directed=True).edges
    answers = dict(zip(map(tuple, pairs.pairs), model.predict(pairs), strict=True))
    assert [answers[tuple(p)] for p in typed.pairs] == model.predict(typed).tolist()


def test_a_type_with_two_roles_tells_its_ends_apart_however_pairs_are_listed():
    rng = np.random.default_rng(0)
    names, levels = rng.permutation(600), rng.normal(size=600)
    users, films = np.divmod(rng.choice(300 * 300, 1500, replace=False), 300)
    nodes = pd.DataFrame({"id": names, "level": levels})
    table = pd.DataFrame({"source": names[users], "target": names[300 + films]})
    table = table.assign(kind="rates", weight=20 + levels[users] - levels[300 + films])
    model = LinkedRegressor(random_state=0)
    train, test = (edges_of(t, nodes=nodes) for t in (table[:1200], table[1200:]))
    assert model.fit(train, train.weights).score(test, test.weights) > 0.96

    def answers(pairs):
        edges = edges_of(pairs, nodes=nodes)
        found = dict(zip(map(frozenset, edges.pairs), spy.predict(edges), strict=True))
        return [found[frozenset(pair)] for pair in pairs.to_numpy()[:5, :2]]

    # The first pair's ends are new to the model, so only their listing tells.
    is_new = table.source.eq(table.source[0]) | table.target.eq(table.target[0])
    spy = spy_on(edges_of(table[:1200][~is_new[:1200]], nodes=nodes))
    asked = pd.concat([table[:1], table[1200:][~is_new[1200:]]])
    mixed = asked.copy()
    mixed.iloc[1:3, :2] = asked.iloc[1:3, [1, 0]].to_numpy()
    assert_allclose(answers(mixed), answers(asked[:5]), rtol=1e-5, atol=1e-6)
