"""Files that follow their format's specification, in its less common corners."""

import json
import warnings

import dask.dataframe as dd
import igraph
import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from graph_helpers import links_of

from sklearn_linked import Graph
from sklearn_linked.io import read_graph

pytestmark = pytest.mark.filterwarnings("error")
RATINGS = {(1, 2): 1, (2, 1): 1, (2, 3): 1}


def graphml(keys, body):
    return f'<graphml>{keys}<graph edgedefault="undirected">{body}</graph></graphml>'


def gexf(body):
    return f'<gexf xmlns="http://gexf.net/1.3"><graph>{body}</graph></gexf>'


def node_link(nodes, links):
    links = [{"source": source, "target": target} for source, target in links]
    return json.dumps({"nodes": nodes, "links": links})


KEYED = '<edge id="e" source="a" target="b"><data key="k">1</data></edge>'
CYTOSCAPE = {
    "nodes": [
        {"data": {"id": id_, "SUID": int(id_), "name": name, "shared_name": name}}
        for id_, name in (("61", "a"), ("62", "b"))
    ],
    "edges": [{"data": {"id": "7", "source": "61", "target": "62", "name": "a (p) b"}}],
}
# The file's name and content, its links, and the number of its nodes.
CASES = {
    "numbered columns": (
        "g.csv",
        ",u1,u2,u3\ns1,1,0,1\ns2,0,1,1\n",
        {("s1", "u1"): 1, ("s1", "u3"): 1, ("s2", "u2"): 1, ("s2", "u3"): 1},
        5,
    ),
    "two numbered columns": (
        "g.csv",
        ",v1,v2\ns,1,2\n",
        {("s", "v1"): 1, ("s", "v2"): 2},
        3,
    ),
    "pandas' header": ("g.csv", "0,1,2\na,b,5\n", {("a", "b"): 5}, 2),
    "pandas' header and index": ("g.csv", ",0,1,2\n0,5,6,3\n", {(5, 6): 3}, 2),
    "RecBole": (
        "g.inter",
        "user_id:token\titem_id:token\n1\t2\n2\t1\n2\t3\n",
        RATINGS,
        5,
    ),
    "RecBole, swapped": (
        "g.inter",
        "item_id:token\tuser_id:token\trating:float\ttimestamp:float\n2\t1\t4\t9\n",
        {(1, 2): 4},
        2,
    ),
    "Neo4j": ("g.csv", ":START_ID(P),:END_ID(F)\n1,2\n2,1\n2,3\n", RATINGS, 5),
    "Neo4j, one space": ("g.csv", ":START_ID(P),:END_ID(P)\na,b\n", {("a", "b"): 1}, 2),
    "MovieLens": ("ratings.dat", "1::1::4::900000000\n", {(1, 1): 4}, 2),
    "cyjs": ("g.cyjs", json.dumps({"elements": CYTOSCAPE}), {("a", "b"): 1}, 2),
    "default for all": (
        "g.graphml",
        graphml(
            '<key id="weight" for="all" attr.type="int"><default>4</default></key>',
            '<edge source="a" target="b"/>',
        ),
        {("a", "b"): 4},
        2,
    ),
    "edges inside a node": (
        "g.gexf",
        gexf(
            '<nodes><node id="p"><nodes><node id="a"/><node id="b"/></nodes>'
            '<edges><edge source="a" target="b" weight="2"/></edges></node></nodes>'
        ),
        {("a", "b"): 2},
        3,
    ),
    "ids as text": (
        "g.json",
        node_link([{"id": 1}, {"id": 2}], ["12"]),
        {(1, 2): 1},
        2,
    ),
    "by position": (
        "g.json",
        node_link([{"id": 1}, {"id": 2}], [(0, 1)]),
        {(1, 2): 1},
        2,
    ),
    "by name": (
        "g.json",
        node_link([{"name": "a"}, {"name": "b"}], ["ab"]),
        {("a", "b"): 1},
        2,
    ),
    "comments": (
        "g.adjlist",
        "a C# # both\nC# b ## too\n# c d\n",
        {("a", "C#"): 1, ("C#", "b"): 1},
        3,
    ),
    "SIF's repeats": ("g.sif", "a pp b\na pp b b\n", {("a", "b"): 1}, 2),
    "SIF's quotes": (
        "g.sif",
        '"a pp b\nb pp 5"\n',
        {('"a', "b"): 1, ("b", '5"'): 1},
        3,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_links_and_nodes(write, case):
    name, content, links, n_nodes = CASES[case]
    graph = read_graph(write(content, name))
    assert (links_of(graph), len(graph)) == (links, n_nodes)
    assert graph.attributes is None


@pytest.mark.parametrize("sep", ",;\t")
def test_a_first_row_that_may_be_pandas_header_is_pointed_out(write, sep):
    path = write(pd.DataFrame([(0, 2), (1, 2)]).to_csv(index=False, sep=sep))
    with pytest.warns(UserWarning, match="column numbers that pandas.*header=True"):
        read_graph(path)
    assert links_of(read_graph(path, header=True)) == {(0, 2): 1, (1, 2): 1}


@pytest.mark.parametrize("cell", ["1,234", "1.234,5", "1 234", "$5", "\u22122e3"])
@pytest.mark.parametrize("decimal", [None, ",", "."])
def test_a_number_has_one_value_in_edges_and_nodes(write, cell, decimal):
    def outcome(read):
        try:
            return float(read())
        except ValueError as error:
            return str(error).rpartition(", ")[2][-30:]

    edges = write(f"from;to;weight\na;b;{cell}\n")
    plain, nodes = write("from;to\na;b\n", "p"), write(f"id;x\na;{cell}\nb;1\n", "n")
    weight = outcome(lambda: read_graph(edges, decimal=decimal).edges.weights[0])
    value = outcome(lambda: read_graph(plain, nodes, decimal=decimal).attributes.x[0])
    if isinstance(weight, str):
        assert isinstance(value, str)
    else:
        assert weight == pytest.approx(value)


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_typed_cell_keeps_its_value(tmp_path, decimal):
    book = openpyxl.Workbook()
    for row in (["from", "to", "weight"], ["a", "b", 1.234], ["a", "c", "2,5"]):
        book.active.append(row)
    book.save(tmp_path / "g.xlsx")
    graph = read_graph(tmp_path / "g.xlsx", decimal=decimal)
    assert links_of(graph) == {("a", "b"): np.float32(1.234), ("a", "c"): 2.5}


@pytest.mark.parametrize(
    "days", [(20241231, 20250101), (45657, 45658), (202412310000, 202501010000)]
)
def test_dates_written_as_numbers(write, days):
    warnings.filterwarnings("ignore", ".*Excel's dates")
    graph = read_graph(write("u,v,date\n1,2,{}\n2,3,{}\n".format(*days)))
    assert graph.edges.times.astype("M8[D]").astype(str).tolist() == [
        "2024-12-31",
        "2025-01-01",
    ]


def test_a_clock_that_passes_twenty_million_stays_a_clock(write):
    times = list(range(20_240_000, 20_250_000, 337))
    content = "u,v,time\n" + "".join(f"0,1,{time}\n" for time in times)
    assert read_graph(write(content)).events.times.tolist() == times


@pytest.mark.parametrize("last", ["Total,,3", ",Sum,3", "TOTAL,5,3"])
def test_a_row_of_totals_is_no_link(write, last):
    with pytest.raises(ValueError, match="line 4.*row of totals"):
        read_graph(write(f"from,to,weight\n1,2,1\n2,3,2\n{last}\n"))
    moved_up = write("from,to,weight\nTotal,5,3\n1,2,1\n")
    assert links_of(read_graph(moved_up)) == {("Total", "5"): 3, ("1", "2"): 1}


def test_the_margins_of_a_crosstab_are_no_nodes(write):
    table = pd.crosstab(["a", "a", "b"], ["x", "y", "y"], margins=True)
    table = table.rename_axis(None)
    with pytest.raises(ValueError, match="'All'.*row of totals"):
        read_graph(write(table.to_csv()))
    with pytest.raises(ValueError, match="column 'All' looks like totals"):
        read_graph(write(table[:-1].to_csv()))
    graph = read_graph(write(table.iloc[:-1, :-1].to_csv()))
    assert links_of(graph) == {("a", "x"): 1, ("a", "y"): 1, ("b", "y"): 1}


def test_parquet_folders(tmp_path):
    frame = pd.DataFrame({"source": [1, 2], "target": [2, 3], "weight": [5, 7]})
    dd.from_pandas(frame, 2).to_parquet(tmp_path / "edges")
    nodes = pd.DataFrame({"id": [3, 2, 1], "age": [4, 5, 6]})
    dd.from_pandas(nodes, 2).to_parquet(tmp_path / "nodes")
    nodes[:1][["id"]].to_parquet(tmp_path / "nodes" / "part.0.parquet")
    nodes[1:].to_parquet(tmp_path / "nodes" / "part.1.parquet")
    graph = read_graph(tmp_path / "edges", tmp_path / "nodes")
    assert links_of(graph) == {(2, 1): 5, (3, 2): 7}
    assert graph.attributes.fillna(0).to_dict("list") == {"age": [0, 5, 6]}
    frame[:1][["source", "target"]].to_parquet(tmp_path / "edges" / "part.0.parquet")
    with pytest.raises(ValueError, match="weight in column 'weight', row 0.*missing"):
        read_graph(tmp_path / "edges")
    (tmp_path / "edges" / "_delta_log").mkdir()
    with pytest.raises(ValueError, match="Delta table"):
        read_graph(tmp_path / "edges")


def test_the_index_that_dask_writes_is_no_attribute(write, tmp_path):
    nodes = pd.DataFrame({"id": [2, 1], "age": [4, 5]})
    dd.from_pandas(nodes, 2).to_parquet(tmp_path / "nodes")
    graph = read_graph(write("1,2\n"), tmp_path / "nodes")
    assert (list(graph.attributes), graph.node_data) == (["age"], {})


def test_graphml_keys(write):
    keys = (
        '<key id="k" for="edge" attr.name="key" attr.type="int"/>'
        '<key id="town" for="node"><default/></key>'
    )
    body = '<node id="a"/><node id="b"><data key="town">York</data></node>' + KEYED * 2
    graph = read_graph(write(graphml(keys, body)), weight=False)
    assert links_of(graph) == {("a", "b"): 2}
    assert graph.attributes["town"].tolist() == ["", "York"]


def test_gexf_times_and_kinds(write):
    edges = (
        '<edges><edge source="a" target="b" kind="call" timestamp="7"/>'
        '<edge source="a" target="b" kind="mail" weight="2"><spells><spell end="3"/>'
        '<spell start="9"/></spells></edge>'
        '<edge source="b" target="c" kind="call" timestamps="&lt;[4, 8]&gt;"/></edges>'
    )
    graph = read_graph(write(gexf(edges)), link_type="kind")
    assert graph.events.times.tolist() == [4, 4, 7, 8, 9]
    assert graph.events.types.tolist() == ["mail", "call", "call", "call", "mail"]
    assert graph.adjacency_by_type["mail"][0, 1] == 2


def test_gexf_types(write):
    values = {"short": "1", "byte": "2", "char": "x", "bigdecimal": "0.5"}
    values["listdouble"] = "[1.5, 2]"
    columns = "".join(f'<attribute id="{k}" title="{k}" type="{k}"/>' for k in values)
    cells = "".join(f'<attvalue for="{k}" value="{v}"/>' for k, v in values.items())
    body = (
        f'<attributes class="node">{columns}</attributes>'
        f'<nodes><node id="a"><attvalues>{cells}</attvalues></node></nodes>'
    )
    row = read_graph(write(gexf(body))).attributes.iloc[0]
    assert row.tolist() == [1, 2, "x", 0.5, [1.5, 2]]


PROJECT = (
    '*Network n\n*Vertices 2\n1 "a"\n2 "b" [1-*]\n*Edges\n1 2 4 [5-7,9]\n'
    "*Partition team\n*Vertices 2\n2\n1\n*Vector age\n*Vertices 2\n30\n40.5\n"
)


def test_a_pajek_project(write):
    graph = read_graph(write(PROJECT, "g.paj"))
    assert links_of(graph) == {("a", "b"): 4}
    assert graph.events.times.tolist() == [5, 9]
    assert graph.node_data["team"].tolist() == [2, 1]
    assert graph.attributes.to_dict("list") == {"age": [30, 40.5]}
    with pytest.raises(ValueError, match="Line 15.*second network"):
        read_graph(write(PROJECT * 2, "g.paj"))


def test_the_bookkeeping_of_igraph_is_no_attribute(tmp_path):
    converted = igraph.Graph([(0, 1)]).to_networkx()
    assert Graph.from_networkx(converted).attributes is None
    nx.write_graphml(converted, tmp_path / "g.graphml")
    assert read_graph(tmp_path / "g.graphml").attributes is None


def test_node_tables_of_neo4j_and_cytoscape(write):
    edges = write(":START_ID(P),:END_ID(F)\n1,1\n")
    films = write("title,name,fid:ID(F),year:int,:LABEL\nx,Up,1,2009,Film\n", "n.csv")
    graph = read_graph(edges, films)
    assert (graph.names.tolist(), graph.sides.tolist()) == ([1, 1], [1, 0])
    nodes = "SUID,age,name,selected,shared name\n61,3,b,false,b\n62,4,a,true,a\n"
    graph = read_graph(write("from,to\na,b\n"), write(nodes, "n.csv"))
    assert graph.names.tolist() == ["b", "a"]
    assert (graph.attributes.to_dict("list"), graph.node_data) == ({"age": [3, 4]}, {})


def test_a_huge_rectangle_is_refused_at_once(write):
    content = "%%MatrixMarket matrix coordinate real general\n300000000 300000001 1\n"
    with pytest.raises(ValueError, match="more than the limit"):
        read_graph(write(content + "1 1 1\n"))


@pytest.mark.parametrize(
    "content",
    [
        '"","V1","V2","V3"\n"1",1,2,5\n"2",2,3,6\n',
        "_c0,_c1,_c2\n1,2,5\n2,3,6\n",
        "col1,col2,col3,col4\n1,2,0,0\n2,3,0,1\n",
    ],
)
def test_an_edge_list_with_made_up_column_names_is_no_matrix(write, content):
    assert links_of(read_graph(write(content), weight=False)) == {(1, 2): 1, (2, 3): 1}


@pytest.mark.parametrize(
    "content, cause",
    [
        ("u,v,w\na,b,1\nGesamt,,1\n", "line 3.*may hold totals"),
        ("u,v,w\na,b,50%\nb,c,0.2\n", "'50%' in column 'w', line 2"),
        ("u,v,date\na,b,31122024\n", "may hold dates"),
        ("u,v,time\na,b,45657.25\n", "as Excel counts them"),
        ('from,to\na,"b\nc,d\ne,"f\n', "quote opens in line 2"),
        (node_link([{"town": "x"}], ["ab"]), "the id that the edges use"),
        (graphml("", "<hyperedge/>"), "hyperedges"),
        ("SUID,interaction,name,selected\n70,pp,a (pp) b,false\n", "Cytoscape"),
    ],
)
def test_what_cannot_be_read_safely_names_its_cause(write, content, cause):
    with pytest.raises((ValueError, UserWarning), match=cause):
        read_graph(write(content))


def test_numbers_that_json_holds_as_text_are_numbers(write):
    nodes = [{"id": 1, "age": "31.5", "zip": "007"}, {"id": 2, "age": 4, "zip": "12"}]
    table = read_graph(write(node_link(nodes, [(1, 2)]))).attributes
    assert table.to_dict("list") == {"age": [31.5, 4], "zip": ["007", "12"]}


def test_node_columns_that_are_named_like_dates(write):
    nodes = write(
        "id,birth_date,created\n1,19991231,45657.5\n2,20000101,45658\n", "n.csv"
    )
    with pytest.warns(UserWarning, match="'created' .* may hold dates"):
        table = read_graph(write("1,2\n"), nodes).attributes
    assert table["birth_date"].diff()[1] == pd.Timedelta(days=1)


@pytest.mark.parametrize(
    "price, value", [("$4,000", 4000), ("£1,234", 1234), ("$2,5", 2.5)]
)
def test_a_currency_sign_settles_the_decimal_mark(write, price, value):
    graph = read_graph(write(f"from;to;amount\na;b;{price}\nb;c;{price[0]}90\n"))
    assert links_of(graph) == {("a", "b"): value, ("b", "c"): 90}


@pytest.mark.parametrize("name", ['Ann "A" Lee', '"Al" Lee', 'Lee "A"', 'a 5" disk'])
def test_quotes_inside_a_pajek_name(tmp_path, name):
    graph = nx.Graph([(name, "b")])
    graph.nodes[name]["town"] = "New York"
    nx.write_pajek(graph, tmp_path / "g.net")
    assert read_graph(tmp_path / "g.net").names.tolist() == [name, "b"]


@pytest.mark.parametrize("label", ['l "a [1] b"', 'l "[1]"', "label [1]", "l a[1]"])
def test_brackets_in_a_pajek_label_are_no_time(write, label):
    path = write(f'*Vertices 3\n*Arcs\n1 2 1 {label} [5-6] c "Red"\n2 3 1 [7, 9]\n')
    assert read_graph(path).edges.times.tolist() == [5, 7]
