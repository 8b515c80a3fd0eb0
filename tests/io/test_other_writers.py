"""Random graphs that pandas, networkx, igraph and we write come back whole."""

import csv
import json
import warnings

import igraph
import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from graph_helpers import links_of

from sklearn_linked import Graph
from sklearn_linked.io import export_graph, read_graph

pytestmark = pytest.mark.filterwarnings("error")
PLAIN = ["NA", "007", "1e5", "null", "x", "y_2", "1.10", "True", "12", "-3"]
AWKWARD = ["Zoë", "a b", "c,d", "e;f", "=1+1", "@g", "<h&>", "O'Neil", "'=i", *PLAIN]


def random_graph(seed, pool):
    rng = np.random.default_rng(seed)
    names = rng.choice(pool if seed % 3 else 10**6, 8, replace=False).tolist()
    graph = nx.DiGraph() if seed % 2 else nx.Graph()
    graph.add_nodes_from((name, {"age": rng.random()}) for name in names)
    for _ in range(14):
        first, second = rng.choice(7, 2, replace=False)  # the last node stays isolated
        weight = float(rng.choice([1, 2.5, -4, 2**-17, 1234]))
        graph.add_edge(names[first], names[second], weight=weight)
    return graph


def edges(graph):
    return nx.to_pandas_edgelist(graph)


def matrix(graph):
    return nx.to_pandas_adjacency(graph)


def in_igraph(graph):
    copy = igraph.Graph.from_networkx(graph, vertex_attr_hashable="name")
    copy.vs["name"] = list(map(str, graph))
    return copy


def node_link(graph, path):
    path.write_text(json.dumps(nx.node_link_data(graph, edges="links")))


def adjacency_json(graph, path):
    path.write_text(json.dumps(nx.adjacency_data(graph)))


def cytoscape_json(graph, path):
    path.write_text(json.dumps(nx.cytoscape_data(graph)))


def sif(graph, path):
    table = edges(graph).assign(weight="pp")[["source", "weight", "target"]]
    table.to_csv(path, sep="\t", header=False, index=False)


def parquet_folder(graph, path):
    table = edges(graph)
    path.mkdir()
    (path / "_SUCCESS").touch()
    for part in (0, 1):
        table[part::2].to_parquet(path / f"part-{part}.parquet", index=False)


def arrays(graph):
    return {"adj": nx.to_numpy_array(graph), "node_names": list(map(str, graph))}


# Each writer, and what its file keeps beyond the links.
WRITERS = {
    "pandas.csv": (lambda g, p: edges(g).to_csv(p), "names weights"),
    "pandas.tsv.gz": (
        lambda g, p: edges(g).to_csv(p, sep="\t", index=False),
        "names weights",
    ),
    "german.csv": (
        lambda g, p: edges(g).to_csv(p, sep=";", decimal=","),
        "names weights",
    ),
    "pandas.xlsx": (lambda g, p: edges(g).to_excel(p), "weights"),
    "pandas.parquet": (lambda g, p: edges(g).to_parquet(p), "names weights"),
    "folder": (parquet_folder, "names weights"),
    "pandas.sif": (sif, "names"),
    "matrix.csv": (lambda g, p: matrix(g).to_csv(p), "names weights nodes"),
    "matrix.xlsx": (lambda g, p: matrix(g).to_excel(p), "weights nodes"),
    "matrix.parquet": (lambda g, p: matrix(g).to_parquet(p), "names weights nodes"),
    "nx.graphml": (nx.write_graphml, "names weights nodes ages"),
    "nx.gexf": (nx.write_gexf, "names weights nodes ages"),
    "nx.gml": (nx.write_gml, "names weights nodes ages"),
    "nx.json": (node_link, "names weights nodes ages"),
    "adjacency.json": (adjacency_json, "names weights nodes ages"),
    "nx.cyjs": (cytoscape_json, "names weights nodes ages"),
    "pandas.feather": (lambda g, p: edges(g).to_feather(p), "names weights"),
    "igraph.graphmlz": (
        lambda g, p: in_igraph(g).write_graphmlz(str(p)),
        "names weights nodes ages",
    ),
    "nx.net": (nx.write_pajek, "names weights nodes"),
    "nx.adjacency": (nx.write_adjlist, "nodes"),
    "nx.edgelist": (nx.write_edgelist, "weights"),
    "nx.txt": (nx.write_weighted_edgelist, "weights"),
    "igraph.graphml": (
        lambda g, p: in_igraph(g).write_graphml(str(p)),
        "names weights nodes ages",
    ),
    "igraph.gml": (
        lambda g, p: in_igraph(g).write_gml(str(p)),
        "names weights nodes ages",
    ),
    "igraph.net": (
        lambda g, p: in_igraph(g).write_pajek(str(p)),
        "names weights nodes",
    ),
    "igraph.ncol": (lambda g, p: in_igraph(g).write_ncol(str(p)), "weights"),
    "numpy.npz": (lambda g, p: np.savez(p, **arrays(g)), "names weights nodes"),
    "scipy.mat": (lambda g, p: scipy.io.savemat(p, arrays(g)), "names weights nodes"),
}


@pytest.mark.parametrize("seed", [1, 6])  # directed with names, undirected with numbers
@pytest.mark.parametrize("name", WRITERS)
def test_round_trip(tmp_path, name, seed):
    write, kept = WRITERS[name]
    source = random_graph(seed, AWKWARD if "names" in kept else PLAIN)
    with warnings.catch_warnings(action="ignore"):
        write(source, tmp_path / name)
    graph = read_graph(tmp_path / name, directed=source.is_directed())
    back = graph.to_networkx()
    if "nodes" in kept:
        assert set(back) == set(source)
    if "ages" in kept:
        assert dict(back.nodes("age")) == pytest.approx(dict(source.nodes("age")))
    assert back.number_of_edges() == source.number_of_edges()
    for first, second, weight in source.edges(data="weight"):
        assert back[first][second]["weight"] == (weight if "weights" in kept else 1)


WITH_GAPS = ["nx.graphml", "nx.gexf", "nx.gml", "nx.json", "adjacency.json", "nx.cyjs"]
WITH_GAPS += ["igraph.graphml", "igraph.gml"]
WITHOUT_NODES = [
    "pandas.csv",
    "pandas.xlsx",
    "folder",
    "nx.net",
    "nx.edgelist",
    "nx.txt",
]


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("name", WITH_GAPS + WITHOUT_NODES)
def test_parallel_links_and_missing_values(tmp_path, name, seed):
    write, kept = WRITERS[name]
    simple = random_graph(seed, AWKWARD if "names" in kept else PLAIN)
    source = (nx.MultiDiGraph if seed % 2 else nx.MultiGraph)(simple)
    source.add_edges_from(simple.edges, weight=8.0)
    del source.nodes[next(iter(source))]["age"]
    with warnings.catch_warnings(action="ignore"):
        write(source, tmp_path / name)
    graph = read_graph(tmp_path / name, directed=source.is_directed())
    expected = nx.to_numpy_array(source, nodelist=graph.names.tolist())
    np.testing.assert_allclose(graph.adjacency.toarray(), expected, rtol=1e-6)
    if name in WITH_GAPS:
        ages = [age for _, age in source.nodes("age", default=np.nan)]
        np.testing.assert_allclose(graph.attributes["age"], ages)


@pytest.mark.parametrize("write", [nx.write_graphml, nx.write_gexf])
def test_defaults(tmp_path, write):
    source = nx.Graph(node_default={"age": 9}, edge_default={"cost": 4})
    source.add_nodes_from([("a", {"age": 1}), "b", "c"])
    source.add_edges_from([("a", "b", {"cost": 2}), ("b", "c")])
    write(source, tmp_path / "g")
    graph = read_graph(tmp_path / "g", weight="cost")
    assert links_of(graph) == {("a", "b"): 2, ("b", "c"): 4}
    assert graph.attributes["age"].tolist() == [1, 9, 9]


REFUSED = {
    "g.g6": (nx.write_graph6, "graph6"),
    "g.s6": (nx.write_sparse6, "sparse6"),
    "g.adjlist": (nx.write_multiline_adjlist, "node and its neighbors"),
    "g.dot": (lambda g, p: in_igraph(g).write_dot(str(p)), "Graphviz"),
    "g.lgl": (lambda g, p: in_igraph(g).write_lgl(str(p)), "LGL"),
    "g.gw": (lambda g, p: in_igraph(g).write_leda(str(p)), "LEDA"),
    "g.max": (lambda g, p: in_igraph(g).write_dimacs(str(p), 0, 1, "weight"), "DIMACS"),
    "g.pickle": (lambda g, p: edges(g).to_pickle(p), "pickle"),
    "g.html": (lambda g, p: edges(g).to_html(p), "HTML"),
    "g.xml": (lambda g, p: edges(g).to_xml(p, parser="etree"), "XML"),
    "g.json": (lambda g, p: edges(g).to_json(p), "JSON"),
    "g.dta": (lambda g, p: edges(g).to_stata(p, version=118), "Stata"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_their_other_formats_are_refused_by_name(tmp_path, name):
    write, cause = REFUSED[name]
    with warnings.catch_warnings(action="ignore"):
        write(random_graph(0, PLAIN), tmp_path / name)
    with pytest.raises(ValueError, match=cause):
        read_graph(tmp_path / name)


@pytest.mark.parametrize("seed", range(4))
def test_matrices_without_names(tmp_path, seed):
    source = random_graph(seed, PLAIN)
    expected = nx.to_numpy_array(source)
    scipy.io.mmwrite(tmp_path / "g.mtx", sp.coo_array(expected))
    np.savetxt(tmp_path / "numpy.txt", expected)
    pd.DataFrame(expected).to_csv(tmp_path / "pandas.csv", index=False)
    in_igraph(source).write_adjacency(str(tmp_path / "igraph.txt"), attribute="weight")
    for path in tmp_path.iterdir():
        graph = read_graph(path, directed=source.is_directed())
        np.testing.assert_array_equal(graph.adjacency.toarray(), expected, path.name)


@pytest.mark.parametrize("seed", [2, 3])
@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "xlsx", "graphml", "gexf"])
def test_exported_results_come_back(tmp_path, suffix, seed):
    source = random_graph(seed, AWKWARD)
    for number, data in enumerate(source.edges.values()):
        data.update(
            time=np.datetime64("2024-01-01T10:00") + np.timedelta64(number, "m"),
            kind="xy"[number % 2],
        )
    options = {"directed": source.is_directed(), "link_type": "kind"}
    graph = Graph.from_networkx(source, **options)
    files = [tmp_path / f"edges.{suffix}", tmp_path / f"nodes.{suffix}"]
    files = files[: 2 if suffix in ("csv", "tsv", "parquet") else 1]
    results = {"cluster": np.arange(8) % 3}
    export_graph(
        graph, *files, node_data=results, edge_data={"score": graph.edges.weights}
    )
    back = read_graph(*files, weight="score", **options)
    assert back.names.tolist() == graph.names.tolist()
    assert back.node_data["cluster"].tolist() == results["cluster"].tolist()
    assert back.attributes["age"].tolist() == pytest.approx(graph.attributes["age"])
    assert (back.edges.times == graph.edges.times).all()
    for kind, weights in graph.adjacency_by_type.items():
        assert (back.adjacency_by_type[kind] != weights).nnz == 0
    if suffix == "graphml":
        in_igraph = igraph.Graph.Read_GraphML(str(files[0]))
        assert in_igraph.vs["cluster"] == results["cluster"].tolist()


def test_a_name_is_never_a_formula(tmp_path):
    graph = Graph.from_edgelist([("=1+1", "#N/A", -2), ("@x", "=1+1", 1)])
    export_graph(graph, tmp_path / "g.xlsx", node_data={"=2": ["+1+1"] * 3})
    book = openpyxl.load_workbook(tmp_path / "g.xlsx")
    assert {cell.data_type for row in book["nodes"] for cell in row} == {"s"}
    assert book["nodes"]["A2"].value == "=1+1"
    graph = Graph.from_edgelist([("=1+1", "#1", -2), ("@x", "=1+1", 1)])
    export_graph(graph, tmp_path / "g.csv")
    rows = list(csv.reader((tmp_path / "g.csv").read_text().splitlines()))
    assert ["'=1+1", "#1", "Undirected", "-2.0"] in rows
    assert links_of(read_graph(tmp_path / "g.csv")) == links_of(graph)


def exported_and_read(graph, folder, suffix):
    files = [folder / f"edges.{suffix}", folder / f"nodes.{suffix}"]
    files = files[: 1 if suffix == "xlsx" else 2]
    export_graph(graph, *files)
    return read_graph(*files)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
@pytest.mark.parametrize(
    "name", ["#N/A", "#REF!", "'#N/A", "Source", "Target", "Id", "2024-01-31"]
)
def test_awkward_names_come_back_from_an_export(tmp_path, suffix, name):
    rows = [(name, "a", 2), (name, "b", 1), ("c", name, 3)]
    graph = Graph.from_edgelist(rows, source=0, target=1)
    back = exported_and_read(graph, tmp_path, suffix)
    assert back.names.tolist() == graph.names.tolist()
    assert links_of(back) == links_of(graph)


@pytest.mark.parametrize("error", ["#N/A", '"#N/A"'])
def test_a_failed_lookup_that_is_added_to_an_export_is_no_node(tmp_path, error):
    path = tmp_path / "g.csv"
    export_graph(Graph.from_edgelist([("a", "b")]), path)
    path.write_text(f'{path.read_text()}"a",{error},"Undirected",1\n')
    with pytest.raises(ValueError, match="'Target', line 3, is missing"):
        read_graph(path)


@pytest.mark.parametrize("suffix", ["graphml", "gexf"])
def test_two_sets_with_the_same_ids_stay_apart(tmp_path, suffix):
    graph = Graph.from_edgelist([(1, 1, 5), (2, 1, 3)], bipartite=True)
    export_graph(graph, tmp_path / f"g.{suffix}")
    back = read_graph(tmp_path / f"g.{suffix}")
    assert (links_of(back), back.sides.tolist()) == (links_of(graph), [0, 0, 1])


@pytest.mark.parametrize(
    "name, options, cause",
    [
        ("g.png", {}, "ends in one of"),
        ("g.csv", {"node_data": {"cluster": [0, 1]}}, "Pass nodes="),
        ("g.gexf", {"node_data": {"cluster": [0]}}, "2 values"),
        ("g.gexf", {"node_data": {"bio": ["\x01", ""]}}, "XML cannot hold"),
    ],
)
def test_a_bad_export_writes_nothing(tmp_path, name, options, cause):
    with pytest.raises(ValueError, match=cause):
        export_graph(Graph.from_edgelist([(1, 2)]), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def square(rows, columns):
    """A path over three nodes, as R's write.csv spells it."""
    cells = zip(rows, ["0,2,0", "2,0,3", "0,3,0"], strict=True)
    return f'"",{columns}\n' + "".join(f'"{row}",{x}\n' for row, x in cells)


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        (["Ann Lee", "Zoë O'Neil", "Cy"], "Ann.Lee,Zoë.O.Neil,Cy"),
        (["3M", "NA", "(b)"], "X3M,NA.,X.b."),
        ([10, 20, 30], "X10,X20,X30"),
    ],
)
def test_r_respells_the_columns_of_a_square_matrix(write, rows, columns):
    path = write(square(rows, columns))
    graph = read_graph(path)
    assert graph.names.tolist() == rows
    assert graph.adjacency.toarray().tolist() == [[0, 2, 0], [2, 0, 3], [0, 3, 0]]
    assert read_graph(path, bipartite=True).names[3:].tolist() == columns.split(",")


@pytest.mark.parametrize("columns", ["V1,V2,V3", "X1,X2,X3"])
def test_columns_that_r_only_counts_are_a_node_set_of_their_own(write, columns):
    graph = read_graph(write(square([1, 2, 3], columns)), format="matrix")
    assert graph.names[3:].tolist() == columns.split(",")


def test_names_that_r_spells_alike_are_not_guessed(write):
    with pytest.warns(UserWarning, match="alike but not the same"):
        read_graph(write(square(["a b", "a-b", "c d"], "a.b,a.b.1,c.d")))


def test_r_s_short_edge_list_is_no_matrix(write):
    path = write('"","X1","X2"\n"1",5,6\n"2",6,7\n')
    assert links_of(read_graph(path)) == {(5, 6): 1, (6, 7): 1}


@pytest.mark.parametrize("zone", ["GMT+2", "UTC+2", "GMT+02:00", "UTC+0200", "+02:00"])
@pytest.mark.parametrize("day", ["2024-01-31", "31/01/2024", "Jan 31 2024"])
def test_an_offset_after_gmt_has_its_usual_sign(write, day, zone):
    graph = read_graph(write(f"source,target,time\na,b,{day} 10:00:00 {zone}\n"))
    assert graph.events.times[0] == np.datetime64("2024-01-31T08:00")
    assert len(graph.before("2024-01-31 09:59").edges) == 0
    assert len(graph.before("2024-01-31 10:01").edges) == 1


def test_a_frame_saved_twice_with_its_index(tmp_path):
    pd.DataFrame({"source": [5, 6], "target": [6, 7]}).to_csv(tmp_path / "g.csv")
    pd.read_csv(tmp_path / "g.csv").to_csv(tmp_path / "g.csv")
    assert links_of(read_graph(tmp_path / "g.csv")) == {(5, 6): 1, (6, 7): 1}


def test_periods_are_times(tmp_path):
    months = pd.period_range("2024-01", periods=2, freq="M")
    links = pd.DataFrame({"source": [5, 6], "target": [6, 7], "date": months})
    links.to_parquet(tmp_path / "g.parquet")
    assert list(read_graph(tmp_path / "g.parquet").events.times) == list(
        months.start_time
    )


def test_a_saved_series_is_a_node_table(write, tmp_path):
    pd.Series([3, 4], index=["a", "b"], name="age").to_csv(tmp_path / "n.csv")
    graph = read_graph(write("source,target\na,b\n"), tmp_path / "n.csv")
    assert list(graph.attribute_names) == ["age"]
