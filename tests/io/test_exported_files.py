"""Files as graph tools and spreadsheets export them."""

import json

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from graph_helpers import links_of

from sklearn_linked import Graph
from sklearn_linked.io import export_graph, read_graph

pytestmark = pytest.mark.filterwarnings("error")
PATH = {("a", "b"): 1, ("b", "c"): 1}


def as_json(nodes, pairs=("ab", "bc"), **more):
    links = [{"source": source, "target": target} for source, target in pairs]
    return json.dumps({"nodes": nodes, "edges": links} | more)


def gexf(edges, nodes='<node id="a"/><node id="b"/><node id="c"/>', columns=""):
    return (
        f"<gexf><graph>{columns}<nodes>{nodes}</nodes><edges>{edges}</edges></graph>"
        "</gexf>"
    )


def graphml(keys, node_data="", edge_data=""):
    nodes = "".join(f'<node id="{name}">{node_data}</node>' for name in "ab")
    return (
        f'<graphml>{keys}<graph edgedefault="undirected">{nodes}'
        f'<edge source="a" target="b">{edge_data}</edge></graph></graphml>'
    )


def workbook(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


@pytest.mark.parametrize("key", ["key", "Id", "node_id", "name", "login"])
def test_json_nodes_are_named_as_the_links_name_them(write, key):
    nodes = [{key: name, "age": age} for age, name in enumerate("abc")]
    graph = read_graph(write(as_json(nodes), "g.json"))
    assert links_of(graph) == PATH
    assert graph.attributes.to_dict("list") == {"age": [0, 1, 2]}


def test_json_ids_that_are_not_the_positions(write):
    nodes = [{"Id": number} for number in (2, 0, 1)]
    graph = read_graph(write(as_json(nodes, [(2, 0)]), "g.json"))
    assert links_of(graph) == {(2, 0): 1}


@pytest.mark.parametrize("level", ["data", "attributes", "properties"])
def test_json_values_one_level_down(write, level):
    data = {
        "nodes": [{"id": "a", level: {"age": 3}}, {"id": "b", level: {"age": 4}}],
        "edges": [{"source": "a", "target": "b", level: {"weight": 2.5}}],
    }
    graph = read_graph(write(json.dumps(data), "g.json"))
    assert links_of(graph) == {("a", "b"): 2.5}
    assert graph.attributes.to_dict("list") == {"age": [3, 4]}


def test_graphology_says_undirected_in_its_options(write):
    nodes = [{"key": "a"}, {"key": "b"}]
    text = as_json(nodes, ["ab", "ba"], options={"type": "undirected"})
    assert links_of(read_graph(write(text, "g.json"))) == {("a", "b"): 2}


@pytest.mark.parametrize(
    "drawing",
    [
        {"r": 255, "g": 0, "b": 0, "x": 1.5, "y": 2.5, "size": 10},
        {"color": "#ff0000", "shape": "dot", "size": 10},
        {"index": 0, "x": 1.5, "vx": 0.1, "vy": 0.2},
        {"viz": {"color": {"r": 255}}},
        {"graphics": {"x": 1.5, "fill": "#ff0000"}},
    ],
)
def test_a_drawing_is_no_attribute(drawing):
    drawn = nx.path_graph(3)
    for node in drawn:
        drawn.nodes[node].update(drawing, age=node)
    graph = Graph.from_networkx(drawn)
    assert graph.attributes.to_dict("list") == {"age": [0, 1, 2]}
    assert set(graph.node_data) >= set(drawing) - {"index"}


@pytest.mark.parametrize(
    "columns",
    [
        {"color": "#ff0000", "size": 38},
        {"r": 0.1, "g": 0.2, "b": 0.3},
        {"x": 0.1, "y": 0.2, "vx": 0.3, "vy": 0.4},
    ],
)
def test_a_products_color_or_a_particles_place_is_an_attribute(columns):
    things = nx.path_graph(3)
    for node in things:
        things.nodes[node].update(columns)
    assert list(Graph.from_networkx(things).attributes) == list(columns)


@pytest.mark.parametrize("pairs", [["ab", "bc"], [(0, 1), (1, 2)]])
@pytest.mark.parametrize("key, values", [("key", "CGC"), ("node_id", [2, 0, 1])])
def test_json_names_beside_a_key_that_the_links_do_not_use(write, pairs, key, values):
    nodes = [{"name": x, key: value} for x, value in zip("abc", values, strict=True)]
    text = as_json(nodes, pairs, options=[])
    assert links_of(read_graph(write(text, "g.json"))) == PATH


def test_the_starts_of_nodes_do_not_replace_the_dates_of_edges(tmp_path):
    dated = nx.Graph([("a", "b", {"year": 2020}), ("b", "c", {"year": 2022})])
    dated.add_node("b", start=1990)
    nx.write_gexf(dated, tmp_path / "g.gexf")
    assert links_of(read_graph(tmp_path / "g.gexf").before(2021)) == {("a", "b"): 1}


def test_gexf_keeps_the_type_that_networkx_writes(tmp_path):
    typed = nx.DiGraph([("a", "b", {"type": "pays"}), ("b", "c", {"type": "calls"})])
    nx.write_gexf(typed, tmp_path / "g.gexf")
    graph = read_graph(tmp_path / "g.gexf", link_type="type")
    assert set(graph.link_types) == {"pays", "calls"}


def test_gexf_weights_of_each_period(write):
    columns = (
        '<attributes class="edge" mode="dynamic">'
        '<attribute id="weight" title="Gewicht" type="float"/></attributes>'
    )
    edge = (
        '<edge source="b" target="c" start="1"/>'
        '<edge source="a" target="b" start="3"><attvalues>'
        '<attvalue for="weight" value="2" end="5"/>'
        '<attvalue for="weight" value="3" start="5"/></attvalues></edge>'
    )
    graph = read_graph(write(gexf(edge, columns=columns), "g.gexf"))
    for cutoff, weight in (2, None), (4, 2), (6, 5):
        assert links_of(graph.before(cutoff)).get(("a", "b")) == weight


@pytest.mark.parametrize(
    "content",
    [
        gexf(
            '<edge source="a" target="b"/><edge source="b" target="c"/>',
            '<node id="a" start="1"/><node id="b" start="2"/><node id="c" start="9"/>',
        ),
        '*Vertices 3\n1 "a" [1-*]\n2 "b" [2-*]\n3 "c" [9-*]\n*Edges\n1 2 1\n2 3 1\n',
    ],
)
def test_an_edge_is_no_older_than_its_nodes(write, content):
    graph = read_graph(write(content, "g"))
    assert links_of(graph) == PATH
    assert links_of(graph.before(5)) == {("a", "b"): 1}


def test_graphml_from_graph_tool(write):
    keys = (
        '<key id="v" for="node" attr.name="size" attr.type="vector_float"/>'
        '<key id="w" for="edge" attr.name="weight" attr.type="float"/>'
    )
    vector, weight = (
        '<data key="v">0x1p+0, 0x1p+1</data>',
        '<data key="w">0x1.4p+1</data>',
    )
    graph = read_graph(write(graphml(keys, vector, weight), "g.graphml"))
    assert links_of(graph) == {("a", "b"): 2.5}
    assert graph.attributes.tolist() == [[1, 2], [1, 2]]


def test_graphml_from_neo4j(write):
    keys = (
        '<key id="k" for="edge" attr.name="weight" attr.type="double"/>'
        '<key id="k" for="node" attr.name="town" attr.type="string"/>'
    )
    node = '<data key="k">Oslo</data><data key="job">cook</data>'
    text = graphml(keys, node, '<data key="k">4</data>')
    graph = read_graph(write(text, "g.graphml"))
    assert links_of(graph) == {("a", "b"): 4}
    assert graph.attributes.iloc[0].to_dict() == {"town": "Oslo", "job": "cook"}


@pytest.mark.parametrize("flag", ["directed 0\n", ""])
def test_gml_from_gephi(write, flag):
    nodes = "".join(f'node\n[\nid {i}\nlabel "{x}"\n]\n' for i, x in enumerate("abc"))
    edges = f"edge\n[\nsource 0\ntarget 1\n{flag}]\n"
    edges += "edge\n[\nsource 2\ntarget 1\ndirected 1\n]\n"
    path = write(f"graph\n[\nCreator Gephi\n{nodes}{edges}]\n", "g.gml")
    arcs = links_of(read_graph(path, directed=True))
    assert arcs == {("a", "b"): 1, ("b", "a"): 1, ("c", "b"): 1}


def test_pajek_comments_and_names_of_relations(write):
    text = (
        '# made by hand\n*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n*Arcs :1 "pays"\n'
        '*Arcs :2 "calls"\n*Arcs\n1: 1 2 1\n2: 2 3 1\n'
    )
    graph = read_graph(write(text, "g.net"), link_type="type")
    assert set(graph.link_types) == {"pays", "calls"}


@pytest.mark.parametrize("error", ["#N/A", "#REF!"])
def test_a_failed_lookup_is_no_node(write, tmp_path, error):
    rows = [["source", "target"], ["a", "b"], ["b", error]]
    text = write("\n".join(map(",".join, rows)))
    for path in text, workbook(tmp_path / "g.xlsx", rows):
        with pytest.raises(ValueError, match="id in column 'target'.* 3, is missing"):
            read_graph(path)


@pytest.mark.parametrize(
    "name, content, kind",
    [
        ("g.dot", "a -- b\nb -- c\n", "Graphviz"),
        ("g.tgf", "1 a\n2 b\n#\n1 2\n", "TGF"),
        ("g.nt", "<a> <knows> <b> .\n", "N-Triples"),
        ("g.csv.zst", b"\x28\xb5\x2f\xfdabc", "Zstandard"),
    ],
)
def test_other_formats_are_refused_by_name(write, name, content, kind):
    with pytest.raises(ValueError, match=kind):
        read_graph(write(content, name))


def test_a_row_that_is_merged_to_be_tall_counts_once(tmp_path):
    rows = [["source", "target"], ["a", "b"], [], ["b", "c"]]
    path = workbook(tmp_path / "g.xlsx", rows, merged=["A2:A3", "B2:B3"])
    assert links_of(read_graph(path)) == PATH


def test_titles_over_groups_of_columns(write, tmp_path):
    rows = [
        [None, "Visual Properties", None, "Other Columns"],
        ["Vertex", "Color", "Shape", "Age"],
        *([name, "red", "disk", 30] for name in "abc"),
    ]
    nodes = workbook(tmp_path / "nodes.xlsx", rows)
    with pytest.warns(UserWarning, match="title"):
        graph = read_graph(write("source,target\na,b\nb,c\n"), nodes=nodes)
    assert graph.names.tolist() == ["a", "b", "c"]
    assert list(graph.attributes) == ["Color", "Shape", "Age"]


@pytest.mark.parametrize(
    "first, second", [("Notes", "Relationships"), ("Connections", "Edges")]
)
def test_the_sheet_of_links_is_found(tmp_path, first, second):
    book = openpyxl.Workbook()
    book.active.title = first
    book.active.append(["About", "this file"])
    sheet = book.create_sheet(second)
    for row in ("from", "to"), ("a", "b"), ("b", "c"):
        sheet.append(row)
    book.save(tmp_path / "g.xlsx")
    assert links_of(read_graph(tmp_path / "g.xlsx")) == PATH


def test_an_end_in_the_index_of_a_parquet_file_is_the_source(tmp_path):
    paid = pd.DataFrame({"payer": ["a", "b"], "payee": ["b", "c"], "eur": [1, 1]})
    paid.set_index("payer").to_parquet(tmp_path / "e.parquet")
    graph = read_graph(tmp_path / "e.parquet", weight="eur", directed=True)
    assert links_of(graph) == PATH


@pytest.mark.parametrize(
    "suffix, corner, items, bipartite",
    [
        ("csv", "shop", ["tea", "jam"], True),
        ("csv", "user", ["tea", "jam"], None),
        ("csv", "shop", [11, 12], None),
        ("parquet", "shop", ["tea", "jam"], None),
    ],
)
def test_a_pivot_that_its_ids_make_square(tmp_path, suffix, corner, items, bipartite):
    ids = pd.Index([101, 102, 104], name=corner)
    path = tmp_path / f"m.{suffix}"
    getattr(pd.DataFrame([[5, 0], [0, 3], [0, 0]], ids, items), f"to_{suffix}")(path)
    graph = read_graph(path, format="matrix", header=True, bipartite=bipartite)
    assert list(map(str, graph.names)) == list(map(str, [*ids, *items]))
    assert sorted(graph.edges.weights) == [3, 5]


BUYS = pd.DataFrame({"source": [1, 2, 2], "target": [0, 0, 3], "type": "buys"})


@pytest.mark.parametrize("suffix", ["graphml", "gexf"])
def test_an_export_keeps_the_targets_of_a_type(tmp_path, suffix):
    path = tmp_path / f"g.{suffix}"
    export_graph(Graph.from_edgelist(BUYS, link_type="type"), path)
    assert set(links_of(read_graph(path, link_type="kind"))) == {(1, 0), (2, 0), (2, 3)}
    assert not getattr(nx, f"read_{suffix}")(path).is_directed()


@pytest.mark.parametrize("suffix", ["graphml", "gexf", "gml", "edgelist"])
def test_files_of_to_networkx_keep_the_targets_of_a_type(tmp_path, suffix):
    path = tmp_path / f"g.{suffix}"
    graph = Graph.from_edgelist(BUYS, [3, 0, 1, 2], link_type="type")
    getattr(nx, f"write_{suffix}")(graph.to_networkx(), path)
    assert set(links_of(read_graph(path, link_type="type"))) == {(1, 0), (2, 0), (2, 3)}


@pytest.mark.parametrize(
    "flag, n_directed", [("", 6), ("directed 0", 6), ("directed 1", 3)]
)
def test_gml_keeps_the_targets_of_a_type(write, flag, n_directed):
    nodes = "".join(f"node [ id {i} directed {i} ]\n" for i in range(4))
    edge = 'edge [ source {} target {} type "{}" ]\n'
    edges = "".join(edge.format(*row) for row in BUYS.to_numpy())
    path = write(
        f'# graph [\nCreator "graph [" graph [\n{nodes}{edges}{flag} ]', "g.gml"
    )
    graph = read_graph(path, link_type="type")
    assert set(links_of(graph)) == {(1, 0), (2, 0), (2, 3)}
    assert graph.attributes["directed"].tolist() == [0, 1, 2, 3]
    assert len(read_graph(path, directed=True).edges) == n_directed


@pytest.mark.parametrize("flag", [True, False])
def test_a_column_of_one_truth_value_is_no_text(write, flag):
    nodes = write(f"id,vip\na,{flag}\nb,{flag}\n", "nodes.csv")
    graph = read_graph(write("source,target\na,b\n"), nodes)
    assert graph.attributes["vip"].tolist() == [flag, flag]


def test_names_in_an_npz_file_count_the_nodes(tmp_path):
    path = tmp_path / "g.npz"
    np.savez(path, edge_index=[[0, 1], [1, 3]], node_names=list("abzc"))
    graph = read_graph(path)
    assert (graph.names.tolist(), links_of(graph)) == (list("abzc"), PATH)


def test_weights_named_w_are_no_adjacency(tmp_path):
    np.savez(tmp_path / "g.npz", source=[0, 1, 0], target=[1, 2, 2], w=[1.0, 2, 3])
    graph = read_graph(tmp_path / "g.npz", weight="w")
    assert links_of(graph) == {(0, 1): 1, (1, 2): 2, (0, 2): 3}


@pytest.mark.parametrize("weight", [None, False])
def test_a_matrix_keeps_empty_rows_and_columns_beside_a_node_table(write, weight):
    nodes = pd.DataFrame({"id": ["a", "b"], "age": [1, 2]})
    path = write(",a,b,c\na,0,1,0\nb,1,0,0\nc,0,0,0\n")
    with pytest.warns(UserWarning, match="missing from the node table"):
        graph = read_graph(path, nodes, weight=weight)
    assert (graph.names.tolist(), links_of(graph)) == (list("abc"), {("a", "b"): 1})
    path = write("user,x,y,z\na,0,1,0\nb,1,0,0\n")
    graph = read_graph(path, (nodes, None), format="matrix", weight=weight)
    assert sorted(graph.names) == list("abxyz")


def test_an_undirected_row_among_directed_ones_is_one_event(write):
    rows = "a,b,Undirected,1\nb,a,Undirected,2\nc,b,Undirected,3\nb,c,Directed,4\n"
    path = write("Source,Target,Type,time\n" + rows)
    graph = read_graph(path)
    assert graph.events.times.tolist() == [1, 2, 3, 4]
    assert links_of(graph) == {("a", "b"): 2, ("b", "c"): 2}
    assert len(read_graph(path, directed=True).events) == 7


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("item, bipartite", [(1, None), (7, None), (7, True)])
def test_two_sets_come_back_from_exported_tables(tmp_path, suffix, item, bipartite):
    graph = Graph.from_edgelist([(1, item, 5), (2, item, 3)], bipartite=True)
    paths = [tmp_path / f"{name}.{suffix}" for name in ("edges", "nodes")]
    paths = paths[: 1 if suffix == "xlsx" else 2]
    export_graph(graph, *paths)
    back = read_graph(*paths, bipartite=bipartite)
    assert (links_of(back), back.sides.tolist()) == (links_of(graph), [0, 0, 1])
    assert back.attributes is None


def test_a_bare_square_may_start_with_a_node_named_like_ids(tmp_path):
    (tmp_path / "m.csv").write_text("Customer,Shop,Bank\n0,5,7\n5,0,2\n7,2,0\n")
    assert read_graph(tmp_path / "m.csv").names.tolist() == ["Customer", "Shop", "Bank"]


def test_the_marks_of_two_sets_may_be_asked_for_as_an_attribute(tmp_path):
    (tmp_path / "links.csv").write_text("Source,Target\na,x\n")
    (tmp_path / "nodes.csv").write_text("Id,Label,bipartite\na,a,0\nx,x,1\n")
    paths = tmp_path / "links.csv", tmp_path / "nodes.csv"
    graph = read_graph(*paths, attributes=["bipartite"])
    assert graph.attributes["bipartite"].tolist() == [0, 1]
