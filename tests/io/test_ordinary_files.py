"""Files that are easily misread give the right graph, or advice that leads to it."""

import io
import re
import tarfile
import unicodedata
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.io
from graph_helpers import links_of

from sklearn_linked import Graph
from sklearn_linked.io import read_database, read_graph

pytestmark = pytest.mark.filterwarnings("error")
STAR = {("a", "b"): 1, ("a", "c"): 1}
TRIANGLE = {(1, 2): 1, (2, 3): 1, (1, 3): 1}
PATH = {(1, 2): 1, (2, 3): 1, (3, 4): 1}


def graphml(body, keys="", direction="undirected"):
    return (
        f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{keys}'
        f'<graph edgedefault="{direction}">{body}</graph></graphml>'
    )


WEIGHT_KEY = '<key id="weight" for="edge" attr.type="double"/>'
WEIGHED = '<edge source="a" target="b"><data key="weight">{}</data></edge>'
NESTED = graphml(
    '<node id="a"><graph><node id="b"><graph><node id="z"/></graph></node>'
    '<node id="c"/><edge source="b" target="c"/></graph></node>'
)
MIXED = {
    "g.graphml": graphml(
        '<edge source="a" target="b" directed="true"/><edge source="b" target="c"/>'
    ),
    "g.gexf": '<gexf xmlns="http://gexf.net/1.2"><graph><nodes><node id="a"/>'
    '<node id="b"/><node id="c"/></nodes><edges><edge source="a" target="b" '
    'type="directed"/><edge source="b" target="c"/></edges></graph></gexf>',
    "g.net": '% note\n*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n'
    "*Arcs\n1 2\n*Edges\n2 3 1 c Red\n",
    "g.csv": "Source,Target,Type\na,b,Directed\nb,c,Undirected\n",
}
KONECT = "% sym positive\n1 2\n2 1\n1 2\n"
GEPHI = "Source,Target,Type\n1,2,Undirected\n2,1,Undirected\n1,2,Undirected\n"
READ_SILENTLY = {
    "named matrix": (",a,b,c\na,0,1,1\nb,1,0,0\nc,1,0,0\n", STAR),
    "columns in another order": ("who;c;a;b\na;1;;1\nb;;1;\nc;;1;\n", STAR),
    "matrix with tabs": ("\ta\tb\tc\na\t0\t1\t1\nb\t1\t0\t0\nc\t1\t0\t0\n", STAR),
    "R's write.table": ('"a" "b" "c"\n"a" 0 1 1\n"b" 1 0 0\n"c" 1 0 0\n', STAR),
    "matrix without row names": ("a,b,c\n0,1,1\n1,0,0\n1,0,0\n", STAR),
    "numbered matrix": (",1,2,3\n1,0,1,1\n2,1,0,1\n3,1,1,0\n", TRIANGLE),
    "matrix with thousands": (',a,b\na,0,"1,234.5"\nb,0,0\n', {("a", "b"): 1234.5}),
    "bare matrix": ("0 1 1\n1 0 0\n1 0 0\n", {(0, 1): 1, (0, 2): 1}),
    "two sets": (",x,y\na,5,0\nb,0,3\n", {("a", "x"): 5, ("b", "y"): 3}),
    "pivot": ("user,1,2,3\n1,5,,\n2,,,3\n", {(1, 1): 5, (2, 3): 3}),
    "float ids": ("source,target\n1,2.0\n2,3.0\n3,1.0\n", TRIANGLE),
    "float ids, joined": ("source,target\n1,2\n2.0,3\n3,1.0\n", TRIANGLE),
    "R's round ids": ("from,to\n1e+05,7\n", {(7, 100_000): 1}),
    "Excel's exponents": ("from,to\n1E+00,2\n1.003E+03,1\n", {(1, 2): 1, (1, 1003): 1}),
    "versions": (
        "from,to\n1.0,1.10\n2.0,1.1\n",
        {("1.0", "1.10"): 1, ("2.0", "1.1"): 1},
    ),
    "marked ids": (
        "source,target\nplay,##ing\n##ing,##s\n",
        {("play", "##ing"): 1, ("##ing", "##s"): 1},
    ),
    "truth values": ("u,v,w\na,b,True\na,c,TRUE\n", STAR),
    "joined files": ("source,target\n1,2\n2,3\nsource,target\n3,4\n", PATH),
    "Neo4j": (":START_ID,weight,:END_ID,:TYPE\n1,4,2,KNOWS\n", {(1, 2): 4}),
    "dates first": ("2024-01-01,10,11\n2024-01-02,11,12\n", {(10, 11): 1, (11, 12): 1}),
    "KONECT": (KONECT, {(1, 2): 3}),
    "KONECT without a weight": (
        "% sym positive\n1 2\n2 3 1999\n",
        {(1, 2): 1, (2, 3): 1999},
    ),
    "Gephi": (GEPHI, {(1, 2): 3}),
    "networkx": ("a b {'weight': 3}\nb c {}\n", {("a", "b"): 3, ("b", "c"): 1}),
    "GML": (
        'graph [ node [ id 1 age NaN x "1e5 NaN" ] node [ id 2 age 3 x "" ]\n'
        "edge [ source 1 target 2 weight 1e-05 ] ]",
        {(1, 2): np.float32(1e-5)},
    ),
    "GraphML key": (graphml(WEIGHED.format(3), WEIGHT_KEY), {("a", "b"): 3}),
    "nested GraphML": (NESTED, {("b", "c"): 1}),
    "Pajek lists": (
        "% x\n*Network n\n*Vertices 4\n*Edgeslist\n2 1 3\n*Edges\n3 4\n",
        PATH,
    ),
    "Pajek's two modes": ("*Vertices 3 1\n*Edges\n1 3 2\n", {(1, 3): 2}),
    "Pajek's matrix": ("*Vertices 3 1\n*Matrix\n0 2\n", {(1, 3): 2}),
    "D3": (
        '{"nodes": [{"name": "a"}, {"name": "b"}], '
        '"links": [{"source": 1, "target": 0, "value": 4}]}',
        {("a", "b"): 4},
    ),
}


@pytest.mark.parametrize("case", READ_SILENTLY)
def test_the_right_links(write, case):
    content, links = READ_SILENTLY[case]
    assert links_of(read_graph(write(content))) == links


def test_what_else_these_files_hold(write):
    def read(case):
        return read_graph(write(READ_SILENTLY[case][0]))

    assert read("named matrix").names.tolist() == ["a", "b", "c"]
    assert read("pivot").sides.tolist() == [0, 0, 1, 1, 1]
    assert read("Pajek's two modes").sides.tolist() == [0, 1, 1]
    assert sorted(read("nested GraphML").names) == ["a", "b", "c", "z"]
    assert str(read("dates first").edges.times[1]).startswith("2024-01-02")
    np.testing.assert_array_equal(read("GML").attributes["age"], [np.nan, 3])
    assert read("GML").attributes["x"][0] == "1e5 NaN"
    edges = read_graph(write("% asym positive\n1 2 1999 7\n")).edges
    assert (edges.weights[0], edges.times[0]) == (1999, 7)


@pytest.mark.parametrize("content", [KONECT, GEPHI])
def test_links_declared_undirected_run_both_ways(write, content):
    assert links_of(read_graph(write(content), symmetrize="mutual")) == {(1, 2): 3}
    assert links_of(read_graph(write(content), directed=True)) == {(1, 2): 3, (2, 1): 3}


@pytest.mark.parametrize("name", MIXED)
def test_mixed_directions(write, name):
    path = write(MIXED[name], name)
    assert links_of(read_graph(path)) == {("a", "b"): 1, ("b", "c"): 1}
    assert set(links_of(read_graph(path, directed=True))) == {
        ("a", "b"),
        ("b", "c"),
        ("c", "b"),
    }


def test_sif(write):
    path = write("a\tpp\tb\tc d\nz\na\tpd\tb\n", "g.sif")
    graph = read_graph(path, link_type="interaction", directed=True)
    assert graph.names.tolist() == ["a", "b", "c d", "z"]
    assert graph.adjacency_by_type["pp"].toarray()[0].tolist() == [0, 1, 1, 0]
    assert graph.adjacency_by_type["pd"].toarray()[0].tolist() == [0, 1, 0, 0]


SECONDS = "1 2 900000\n2 3 100000\n3 4 1200000\n"
AIRLINES = "2B,410,AER,2965,KZN,2990\n2B,410,ASF,2966,KZN,2990\n"
ROUTES = {("AER", "KZN"): 1, ("KZN", "ASF"): 1}
# The file, what its message says, the options that it names, and the links then.
ADVICE = [
    (AIRLINES, "column 0 to 1", {"source": 2, "target": 4, "weight": False}, ROUTES),
    (SECONDS, "looks like times", {"time": 2}, PATH),
    (
        "1 1 5 881250949\n2 1 3 881250950\n",
        "self loop",
        {"bipartite": True},
        {(1, 1): 5, (2, 1): 3},
    ),
    (
        "source,target,type\na,b,call\na,b,payment\n",
        "2 kinds",
        {"link_type": "type"},
        {("a", "b"): 1},
    ),
    (
        "source,target,type\na,b,call\na,b,payment\n",
        "2 kinds",
        {"link_type": False},
        {("a", "b"): 2},
    ),
    (":START_ID,role,:END_ID\na,Neo,b\na,Tom,c\n", "'role'", {"weight": False}, STAR),
    ("from,to,travel_time\na,b,3\na,c,5\n", "durations", {"time": False}, STAR),
    ("from,to,date\na,b,1/2/24\na,c,2/1/24\n", "month first", {"dayfirst": True}, STAR),
    (
        "1385982020 1 2\n1385982040 3 2\n1385982040 3 4\n",
        "may hold times",
        {"time": 0},
        PATH,
    ),
    ("4 3\n1 2\n2 3\n3 4\n", "may count", {"header": True}, PATH),
    ("1\t2\n2\t1\t3\n3\t4\n4\t3\n", "3 cells", {"format": "adjlist"}, PATH),
    ("who,u1,u2,u3\na,4,0,0\n", "as a matrix", {"format": "matrix"}, {("a", "u1"): 4}),
    (
        "who,x,y,z\na,0,1,0\nb,2,0,0\n",
        "as a matrix",
        {"format": "matrix"},
        {("a", "y"): 1, ("b", "x"): 2},
    ),
    (
        graphml(WEIGHED.format("NaN"), WEIGHT_KEY),
        "is missing",
        {"weight": False},
        {("a", "b"): 1},
    ),
    ("from,to,w\na,b,1\na,c,x\n", "not a number", {"weight": False}, STAR),
    ("wer,wen\na,b\na,c\n", "nowhere else", {"header": True}, STAR),
    ("p,,q\n1,x,2\n", "as in a matrix", {"source": 0, "target": 2}, {(1, 2): 1}),
    ("a->b\na->c\n", "one column", {"sep": "->"}, STAR),
    (
        "from,to\né,b\n".encode("cp1252"),
        "UTF-8",
        {"encoding": "cp1252"},
        {("é", "b"): 1},
    ),
]


@pytest.mark.parametrize("content, cause, options, links", ADVICE)
def test_the_advice_of_a_message_works(write, content, cause, options, links):
    with pytest.raises((ValueError, UserWarning), match=cause) as caught:
        read_graph(write(content))
    assert all(f"{option}=" in str(caught.value) for option in options)
    assert links_of(read_graph(write(content), **options)) == links


@pytest.mark.parametrize(
    "content", ["source,target\nplay,x\n% Arabica,play\n", "% Arabica,play\nplay,x\n"]
)
def test_comments_that_may_be_rows_are_counted(write, content):
    with pytest.warns(UserWarning, match="Skipped 1 line.*Arabica.*quotes"):
        read_graph(write(content))
    assert len(read_graph(write(content.replace("% Arabica", '"% Arabica"')))) == 3


def test_many_unused_columns_are_counted(write):
    content = "source,target," + ",".join("abcdefghijk") + "\n1,2" + ",3" * 11
    with pytest.warns(UserWarning, match="'j'] and 1 more"):
        read_graph(write(content))


@pytest.mark.parametrize(
    "content", ["z,40,1\na,30,0\nb,31,1\nc,32,0\n", "z,x,p\na,x,q\nb,y,q\nc,y,p\n"]
)
def test_a_first_node_without_links_is_no_header(write, content):
    files = write("a,b\nb,c\nc,a\n"), write(content, "nodes.csv")
    with pytest.raises(ValueError, match="no header.*labels=.*node_header=True"):
        read_graph(*files)
    assert read_graph(*files, labels=[]).names.tolist() == ["z", "a", "b", "c"]
    assert len(read_graph(*files, node_header=True)) == 3


def test_node_columns_get_their_types(write):
    nodes = "id,joined,label,age_group\n1,1/15/24,0,x\n2,,,y\n3,2/1/24,1,x\n"
    files = write("1,2\n"), write(nodes, "nodes.csv")
    with pytest.warns(UserWarning, match=r"\['age_group'\].*attributes= or in labels="):
        graph = read_graph(*files)
    assert graph.attributes["joined"].dt.day.fillna(0).tolist() == [15, 0, 1]
    np.testing.assert_array_equal(graph.node_data["label"], [0, np.nan, 1])
    assert read_graph(*files, attributes=["age_group"]).shape == (3, 1)
    assert read_graph(*files, labels="age_group").shape == (3, 1)


@pytest.mark.parametrize("first", ["5", ""])
def test_a_late_code_keeps_its_column_as_text(write, first):
    nodes = f"id,zip,age\n0,{first},6\n" + "".join(f"{i},5,6\n" for i in range(1, 300))
    nodes += "300,007,6\n"
    table = read_graph(write("1,2\n"), write(nodes, "nodes.csv")).attributes
    assert table.iloc[-1].tolist() == ["007", 6]


@pytest.mark.parametrize(
    "spelled, moment",
    [
        ("1/15/2024 1:00 PM", "2024-01-15T13:00"),
        ("2024-01-02 1:00 PM", "2024-01-02T13:00"),
        ("1/15/24", "2024-01-15"),
        ("15.01.2024 00:30:10", "2024-01-15T00:30:10"),
        ("2024-01-15 10:00:00 UTC", "2024-01-15T10:00"),
        ("2024/01/02 10:00", "2024-01-02T10:00"),
        ("15-Jan-24", "2024-01-15"),
        ('"Mon, 15 Jan 2024 10:00:00 +0100"', "2024-01-15T09:00"),
        ('"January 15, 2024"', "2024-01-15"),
    ],
)
def test_spellings_of_dates(write, spelled, moment):
    graph = read_graph(write(f"source,target,date\na,b,{spelled}\n"))
    assert graph.edges.times[0] == np.datetime64(moment)


def test_a_blank_line_rounds_no_time(write):
    times = [1407470400123456789, 1407470400123456790]
    path = write("source,target,time\n1,2,{}\n\n2,3,{}\n".format(*times))
    assert read_graph(path).edges.times.tolist() == times


def test_matlab_counts_from_one(tmp_path):
    path, edges = tmp_path / "g.mat", np.array([[1.0, 2], [2, 3], [1, 3]])
    scipy.io.savemat(path, {"edges": edges, "X": np.diag([1.0, 2, 3, 4])})
    with pytest.warns(UserWarning, match="counted from 1"):
        graph = read_graph(path)
    assert graph[graph.positions([1, 3])].attributes.sum(axis=1).tolist() == [1, 3]
    assert links_of(graph) == TRIANGLE


def test_direction_types_and_times_in_files_of_arrays(tmp_path):
    path = tmp_path / "g.npz"
    np.savez(path, source=[1, 2], target=[2, 1], time=[9, 7], kind=["x", "y"])
    edges = read_graph(path, directed=True, link_type="kind").edges
    assert (edges.pairs.tolist(), edges.types.tolist()) == (
        [[2, 1], [1, 2]],
        ["y", "x"],
    )
    np.savez(path, PAP=np.eye(3, k=1), PLP=np.eye(3, k=-2))
    with pytest.raises(ValueError, match=re.escape("link_type=['PAP', 'PLP']")):
        read_graph(path)
    graph = read_graph(path, link_type=["PAP", "PLP"], directed=True)
    assert set(links_of(graph)) == {(0, 1), (1, 2), (2, 0)}


def test_a_citation_runs_to_the_cited_paper(write):
    write("old\t1\t0\tx\nnew\t0\t1\ty\n", "g.content")
    graph = read_graph(write("old\tnew\n", "g.cites"), directed=True)
    assert links_of(graph) == {("new", "old"): 1}


@pytest.mark.parametrize(
    "content, options, cause",
    [
        (
            "u,v,kind\na,b,x\nb,c,\n",
            {"link_type": "kind"},
            "type .* line 3, is missing. Fill it in",
        ),
        ("u,v,time\na,b,1\nb,c,\n", {}, "line 3, is missing.*time=False"),
        ("% bip unweighted\n1 1\n", {"directed": True}, "exclude each other"),
        (",x,y\na,5,0\nb,0,3\n", {"directed": True}, "exclude each other"),
        ("*Vertices 3 1\n*Edges\n1 3\n", {"directed": True}, "exclude each other"),
    ],
)
def test_bad_direction_time_or_type(write, content, options, cause):
    with pytest.raises(ValueError, match=cause):
        read_graph(write(content), **options)


def test_formats_that_are_refused_by_name(write):
    with pytest.raises(ValueError, match='METIS.*format="edgelist"'):
        read_graph(write("3 2\n2\n1 3\n2\n", "g.graph"))
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:bz2") as archive:
        archive.add(write(KONECT), "out.g")
    with pytest.raises(ValueError, match="tar archive"):
        read_graph(write(content.getvalue(), "g.tar.bz2"))


def test_a_workbook_with_a_title_and_a_sheet_of_nodes(tmp_path):
    path = tmp_path / "g.xlsx"
    edges = pd.DataFrame({"From": ["007"], "To": [8], "Date": [pd.Timestamp("2024")]})
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"id": [8, "007"], "age": [1.5, 2]}).to_excel(
            book, sheet_name="Nodes", index=False
        )
        edges.to_excel(book, sheet_name="Calls", index=False, startrow=2, startcol=1)
        book.sheets["Calls"]["A1"] = "Our calls"
    with pytest.warns(UserWarning, match="title"):
        graph = read_graph(path, sheet="Calls")
    assert links_of(graph) == {("8", "007"): 1}
    assert graph.attributes["age"].tolist() == [1.5, 2]
    assert graph.edges.times[0] == np.datetime64("2024")


def test_the_index_of_a_parquet_file_is_a_column(tmp_path):
    frame = pd.DataFrame({"source": [1, 2], "target": [2, 3], "weight": [5, 7]})
    for index in ("source", ["source", "target"]):
        frame.set_index(index).to_parquet(tmp_path / "g.parquet")
        assert links_of(read_graph(tmp_path / "g.parquet")) == {(1, 2): 5, (2, 3): 7}


def test_the_report_shows_what_was_assumed(write):
    edges = write("Calls\nFrom,To,Count,note\na,b,1,x\na,b,2,y\nb,b,1,z\n")
    with warnings.catch_warnings(action="ignore"):
        graph = read_graph(edges, write("name,age,class\na,1,x\nb,2,y\n", "nodes.csv"))
    assert graph.report.columns == {
        "source": "From",
        "target": "To",
        "weight": "Count",
        "node_id": "name",
        "attributes": ["age"],
        "labels": ["class"],
    }
    assert graph.report.unused == ["note"]
    for fact in ("format: edgelist", "1 title line", "1 self loop", "2 rows made 1"):
        assert fact in str(graph.report)
    assert Graph([[0]]).report is None


@pytest.mark.parametrize(
    "edges, nodes, cause",
    [
        ("from,to\nCy,a\n\uff23\uff59,b\n", None, "Unicode form"),
        ("from,to\n\uff11,2\n1,3\n", None, "Unicode form"),
        ("from,to\nO'Neil,a\nO\u2019Neil,b\n", None, "punctuation"),
        ("a,b\n", "id,born\na,20111\nb,36286\n", "may hold dates"),
        ("from,to\n1,2\n1,\\N\n", None, "missing id"),
        ("from,to\nAnn,a\nANN,b\n", None, "'Ann' and 'ANN'"),
        (",A,B\na,0,1\nb,1,0\n", None, "two node sets.*bipartite=False"),
        ("a,b\n", "Who,What,\nid,age,height\na,1,5\nb,2,6\n", "1 title line"),
    ],
)
def test_traces_of_editing_by_hand_are_pointed_out(write, edges, nodes, cause):
    with pytest.warns(UserWarning, match=cause):
        read_graph(write(edges), nodes and write(nodes, "nodes.csv"))


@pytest.mark.parametrize(
    "text", ["gene1,gene2\na,b\na,c\n", "#,source,target\n1,a,b\n2,a,c\n"]
)
def test_numbered_ends_and_a_column_called_hash_are_a_header(write, text):
    assert links_of(read_graph(write(text))) == STAR


def test_a_first_row_that_looks_like_a_comment_is_reported(write):
    with pytest.warns(UserWarning, match="1001"):
        read_graph(write("source,target\n# 1001,b\na,b\n"))


def test_a_point_before_three_digits_of_euros_is_ambiguous(write):
    path = write("source,target,amount\na,b,1.200 €\na,c,950 €\n")
    with pytest.raises(ValueError, match="decimal="):
        read_graph(path)
    assert links_of(read_graph(path, decimal=","))["a", "b"] == 1200


@pytest.mark.parametrize("cell", ["54.20 EUR", "USD 54.20", "54,20\xa0EUR", "₹54.20"])
def test_an_amount_may_name_its_currency(cell, tmp_path):
    path = tmp_path / "links.tsv"
    path.write_text(f"source\ttarget\tweight\na\tb\t{cell}\n", encoding="utf-8")
    assert links_of(read_graph(path)) == {("a", "b"): pytest.approx(54.2)}


@pytest.mark.parametrize("cells", [("$5", "€5"), ("5 USD", "5 EUR")])
def test_two_currencies_in_one_column_are_refused(cells, tmp_path):
    path = tmp_path / "links.csv"
    text = "source,target,weight\na,b,{}\na,c,{}\n".format(*cells)
    path.write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match="not a number like the others"):
        read_graph(path)


def test_formulas_without_results_are_refused(tmp_path):
    links = pd.DataFrame({"source": "a", "target": ["b", "c"], "weight": None})
    links.to_excel(tmp_path / "blank.xlsx", index=False)
    assert links_of(read_graph(tmp_path / "blank.xlsx")) == STAR
    links.assign(weight="=2*3").to_excel(tmp_path / "formulas.xlsx", index=False)
    with pytest.raises(ValueError, match="formulas in column 'weight'"):
        read_graph(tmp_path / "formulas.xlsx")


def test_two_currencies_in_a_node_column_are_text(write):
    nodes = write("id,price\na,10 USD\nb,12 EUR\nc,$5\n", "nodes.csv")
    graph = read_graph(write("source,target\na,b\na,c\n"), nodes)
    assert graph.attributes["price"].tolist() == ["10 USD", "12 EUR", "$5"]


def test_a_blank_among_flags_is_a_gap(write):
    nodes = write("id,vip\na,True\nb,\nc,False\n", "nodes.csv")
    graph = read_graph(write("source,target\na,b\na,c\n"), nodes)
    assert graph.attributes["vip"].fillna(-1).tolist() == [1, -1, 0]


def test_numbered_genes_in_the_first_line_are_a_link(write):
    with pytest.warns(UserWarning, match="If it is a header"):
        graph = read_graph(write("BRCA1,BRCA2\nTP53,MDM2\nMDM2,ATM\n"))
    assert ("BRCA1", "BRCA2") in links_of(graph)


@pytest.mark.parametrize("gap", ["NULL", "NA"])
def test_a_gap_among_integer_ids_is_reported(write, gap):
    with pytest.warns(UserWarning, match=f"'{gap}' was read as a node"):
        read_graph(write(f"source,target\n1,{gap}\n2,1\n3,{gap}\n"))


def test_a_comment_with_a_comma_is_no_header(tmp_path):
    (tmp_path / "notes.csv").write_text("# Exported Jan 5, 2025\ncid,note\na,x\nb,y\n")
    assert list(read_database(tmp_path).tables["notes"]) == ["cid", "note"]


def test_levels_are_no_row_numbers(tmp_path):
    (tmp_path / "items.csv").write_text("id,level_1,level_2\n1,10,101\n2,20,201\n")
    assert list(read_database(tmp_path).tables["items"]) == ["id", "level_1", "level_2"]


def test_a_folder_of_csv_parts_is_refused(tmp_path):
    (tmp_path / "orders.csv").mkdir()
    (tmp_path / "orders.csv" / "part-0000.csv").write_text("id,x\n1,2\n")
    with pytest.raises(ValueError, match="must hold Parquet files"):
        read_database(tmp_path)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("first, size", [(1, 2), (0, 3), (1, 6)])
def test_a_crosstab_of_equal_numbers_may_be_two_sets(tmp_path, suffix, first, size):
    users = pd.Series(range(first, first + size), name="user")
    items = pd.Series(np.roll(users, 1), name="item")
    table = pd.crosstab(users, items, users + 1, aggfunc="sum")
    path = tmp_path / f"g.{suffix}"
    getattr(table, "to_" + suffix.replace("xlsx", "excel"))(path)
    with pytest.raises(ValueError, match="'user'.*bipartite=True.*bipartite=False"):
        read_graph(path)
    graph = read_graph(path, bipartite=True)
    assert links_of(graph) == {(u, i): u + 1 for u, i in zip(users, items, strict=True)}
    assert len(graph) == 2 * size
    assert len(read_graph(path, bipartite=False)) == size
    assert len(read_graph(path, directed=True)) == size


@pytest.mark.parametrize(
    "corner, last", [("user", "1,1,0"), ("node_id", "0,0,0"), ("from", "0,0,0")]
)
def test_a_symmetric_matrix_or_one_of_nodes_is_one_set(write, corner, last):
    path = write(f"{corner},1,2,3\n1,0,1,1\n2,1,0,1\n3,{last}\n")
    assert links_of(read_graph(path)) == TRIANGLE


@pytest.mark.parametrize("stem", ["Team ", "Node ", "user_", "Room"])
def test_a_first_row_of_lettered_ids_is_a_link(write, stem):
    pairs = [(stem + one, stem + two) for one, two in ("AB", "CD", "BD")]
    graph = read_graph(write("".join(f"{one},{two}\n" for one, two in pairs)))
    assert links_of(graph) == dict.fromkeys(pairs, 1)


@pytest.mark.parametrize("stem", ["protein_", "p53_", "Team ", "Node ", "Room"])
def test_lettered_ids_that_never_recur_may_be_a_header(write, stem):
    pairs = [(stem + one, stem + two) for one, two in ("AB", "XY", "YZ")]
    path = write("".join(f"{one},{two}\n" for one, two in pairs))
    with pytest.warns(UserWarning, match="header=True"):
        assert links_of(read_graph(path)) == dict.fromkeys(pairs, 1)
    assert links_of(read_graph(path, header=True)) == dict.fromkeys(pairs[1:], 1)


@pytest.mark.parametrize(
    "header, link", [("Team A,Team B", "Team Red,Lions"), ("user_a,user_b", "user_1,x")]
)
def test_a_lettered_header_above_other_ids_is_a_header(write, header, link):
    assert read_graph(write(f"{header}\n{link}\n")).names.tolist() == link.split(",")


@pytest.mark.parametrize("ends", [("source", "target"), ("u", "v"), ("gene1", "gene2")])
def test_the_counts_of_a_groupby_are_weights(write, ends):
    rows = pd.DataFrame([("a", "b"), ("a", "b"), ("b", "c")], columns=ends)
    counts = rows.groupby(list(ends)).size().reset_index()
    links = {("a", "b"): 2, ("b", "c"): 1}
    assert links_of(Graph.from_edgelist(counts)) == links
    for index in (False, True):
        assert links_of(read_graph(write(counts.to_csv(index=index)))) == links


@pytest.mark.parametrize("cells", [["x", "y"], ["1", "y"], [1, None]])
def test_a_last_column_named_0_without_counts_is_unused(write, cells):
    links = pd.DataFrame({"source": "a", "target": ["b", "c"], 0: cells})
    with pytest.warns(UserWarning, match=r"\[0\] were not used"):
        assert links_of(Graph.from_edgelist(links)) == STAR
    with pytest.warns(UserWarning, match=r"\['0'\] were not used"):
        assert links_of(read_graph(write(links.to_csv(index=False)))) == STAR


def test_numbers_in_the_first_row_above_text_ids(write):
    pivot = write("source,target,2023,2024\na,b,1,2\n")
    assert links_of(read_graph(pivot, weight="2024")) == {("a", "b"): 2}
    assert links_of(read_graph(write("u,v,3\na,b,1\n")))["u", "v"] == 3
    path = write("caller,callee,0\na,b,2\n")
    with pytest.raises(UserWarning, match="header=True"):
        read_graph(path)
    assert links_of(read_graph(path, header=True)) == {("a", "b"): 2}


@pytest.mark.parametrize("layout", ["%m/%d/%y", "%d.%m.%y %H:%M", "%d-%b-%y"])
def test_a_year_of_two_digits_is_not_far_ahead(write, layout):
    year = pd.Timestamp.now().year
    days = [pd.Timestamp(year + ahead, 1, 22) for ahead in (-70, -40, 0, 5)]
    nodes = "id,day\n" + "".join(f"{i},{day:{layout}}\n" for i, day in enumerate(days))
    graph = read_graph(write("1,2\n"), write(nodes + "4,22 Jan 2155\n", "nodes.csv"))
    assert graph.attributes["day"].tolist() == [*days, pd.Timestamp("2155-01-22")]


MOMENTS = [np.datetime64("2024-01-13T22:30"), np.datetime64("2024-01-14T09:00")]


@pytest.mark.parametrize(
    "content",
    [
        "source,target,date,time\na,b,2024-01-13,22:30\na,c,2024-01-14,9:00\n",
        "Time;Date;from;to\n22:30:00;13.01.24;a;b\n09:00:00;14.01.24;a;c\n",
        "u,v,date,time\na,b,20240113,22:30\na,c,20240114,09:00:00.000\n",
        "call_date,call_time,p,q\n1/13/2024,10:30 PM,a,b\n1/14/2024,9:00 AM,a,c\n",
        "a b 2024-01-13 22:30:00\na c 2024-01-14 09:00:00\n",
        "2024-01-13,22:30,a,b,1\n2024-01-14,09:00,a,c,1\n",
    ],
)
def test_a_date_and_a_time_of_day_are_combined(write, content):
    graph = read_graph(write(content))
    assert links_of(graph) == STAR
    assert list(graph.edges.times) == MOMENTS


def test_typed_dates_and_times_of_day_are_combined(tmp_path):
    moments = pd.DatetimeIndex(MOMENTS)
    links = pd.DataFrame({"u": "a", "v": [*"bc"], "date": moments.date})
    links["time"] = moments.time
    assert list(Graph.from_edgelist(links).edges.times) == MOMENTS
    links.to_excel(tmp_path / "a.xlsx", index=False)
    links.to_parquet(tmp_path / "b.parquet")
    links.to_csv(tmp_path / "c.csv")
    for path in tmp_path.iterdir():
        assert list(read_graph(path, time="time").edges.times) == MOMENTS
        name = path.stem
        db = read_database(tmp_path, tables=[name], times={name: "time"})
        assert db.tables[name]["time"].tolist() == moments.tolist()


@pytest.mark.parametrize(
    "cells, cause",
    [
        ("2024-01-14,25:61", "'25:61' in column 'time', line 3, is not a time of day"),
        ("2024-01-14,", "time in column 'time', line 3, is missing"),
        ("2024-01-14 08:00,01:30", "'22:30' in column 'time', line 2"),
    ],
)
def test_a_time_of_day_that_does_not_fit_is_refused(write, cells, cause):
    path = write(f"u,v,date,time\na,b,2024-01-13,22:30\na,c,{cells}\n")
    with (
        pytest.warns(UserWarning, match="were not used"),
        pytest.raises(ValueError, match=cause),
    ):
        read_graph(path)


ZOE = "Zo\u00eb Lee"
SPELLINGS = ["Zo\u00eb\xa0Lee\xa0", "Zoe\u0308 Lee", ZOE + "\u200b", "\u202f" + ZOE]


@pytest.mark.parametrize("typed", SPELLINGS)
def test_names_that_look_the_same_are_one_node(write, typed):
    edges = write(f"from,to,kind\n{typed},a,{typed}\n{ZOE},b,{ZOE}\n")
    listed = pd.DataFrame({"id": [typed, "a", "b"]})
    for nodes in (write(listed.to_csv(index=False), "n.csv"), listed, None):
        graph = read_graph(edges, nodes, link_type="kind")
        assert links_of(graph) == {(ZOE, "a"): 1, (ZOE, "b"): 1}
        assert list(graph.adjacency_by_type) == [ZOE]
    matrix = write(f",{typed},a\n{ZOE},0,1\na,1,0\n")
    assert read_graph(matrix).names.tolist() == [ZOE, "a"]
    sif = write(f"{typed}\tpp\ta\n{ZOE}\tpp\tb\n", "g.sif")
    assert read_graph(sif).names.tolist() == [ZOE, "a", "b"]


@pytest.mark.parametrize("typed", SPELLINGS)
def test_keys_and_categories_that_look_the_same_are_equal(write, tmp_path, typed):
    write(f"id,age\n{ZOE},3\n", "people.csv")
    write(f"who,note\n{typed},{typed}\n", "calls.csv")
    keys = {"primary_keys": {"people": "id"}, "foreign_keys": {"calls.who": "people"}}
    assert read_database(tmp_path, **keys).tables["calls"].iloc[0].tolist() == [ZOE] * 2


@pytest.mark.parametrize("header", ["u,v,order_date,order_time\n", ""])
@pytest.mark.parametrize(
    "day, times",
    [
        ("2024-01-13", ["10:00-11:00", "12:00-13:00"]),
        ("2024-01-13", ["10:30", ""]),
        ("2024-01-13", ["10:30", "TBD"]),
        ("2024-01-13", ["10:30 EST", "09:00 EST"]),
        ("2024-01-13", ["10:30+01:00", "09:00"]),
        ("2024-01-13", ["12:10", "45:30"]),
        ("2024-01-13", ["12:10", "13:30 AM"]),
        ("2024-01-13 10:30", ["10:30", "10:30"]),
        ("2024-01-13T00:00:00+01:00", ["10:30", "09:00"]),
    ],
)
def test_only_plain_dates_and_times_of_day_are_combined(write, header, day, times):
    path = write(f"{header}a,b,{day},{times[0]}\na,c,{day},{times[1]}\n")
    with pytest.warns(UserWarning, match="were not used"):
        graph = read_graph(path)
    assert list(graph.edges.times) == [pd.Timestamp(day).to_datetime64()] * 2


@pytest.mark.parametrize("zone", ["UTC", "Europe/Paris"])
def test_typed_dates_with_a_zone_are_not_combined(zone):
    days = pd.to_datetime(["2024-01-13", "2024-01-14"]).tz_localize(zone)
    links = pd.DataFrame({"u": "a", "v": [*"bc"], "order_date": days})
    with pytest.warns(UserWarning, match="'order_time'.* were not used"):
        graph = Graph.from_edgelist(links.assign(order_time="10:30"))
    assert list(graph.edges.times) == list(days.tz_convert(None))


def test_only_names_beyond_ascii_are_normalized(write, monkeypatch):
    normalize, seen = unicodedata.normalize, set()

    def recorded(form, text):
        if form == "NFC":
            seen.add(text)
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", recorded)
    graph = read_graph(write("source,target\nZoe\u0308,ann\nann,bob\n"))
    assert set(graph.names) == {"Zo\xeb", "ann", "bob"}
    assert not any(map(str.isascii, seen))


@pytest.mark.parametrize("other", ["7", "guest"])
@pytest.mark.parametrize(
    "cell", ["1.23457E+15", "1,23457E+11", "1.2E+08", "1.23457e+06", f"{2**60:.18e}"]
)
def test_rounded_ids_are_refused(write, cell, other):
    path = write(f"source;target\n{other};8\n{cell};8\n")
    with pytest.raises(ValueError, match="was rounded.*Excel"):
        read_graph(path)
    with pytest.raises(ValueError, match="was rounded.*Excel"):
        read_database(path.parent, primary_keys={"edges": "source"})


@pytest.mark.parametrize("cell", ["1e+05", "1.2e+07", f"{12345:.18e}", "1.23457E+05"])
def test_exact_exponents_are_ids(write, cell):
    assert links_of(read_graph(write(f"from,to\n7,{cell}\n"))) == {(7, float(cell)): 1}


@pytest.mark.parametrize("options", [{}, {"source": "user_id"}, {"target": "friendId"}])
@pytest.mark.parametrize(
    "order", ["id user_id friendId", "user_id id friendId", "user_id note id friendId"]
)
def test_a_bare_id_beside_two_named_ids_is_no_end(write, order, options):
    warnings.filterwarnings("ignore", ".*'note'.* were not used")
    ends = {"user_id": [1, 2, 3], "friendId": [2, 3, 4]}
    links = pd.DataFrame({"id": [7, 8, 9], "note": "x", **ends})[order.split()]
    assert links_of(read_graph(write(links.to_csv(index=False)), **options)) == PATH
    assert links_of(Graph.from_edgelist(links, **options)) == PATH


def test_a_bare_id_beside_one_named_id_is_an_end(write):
    path = write("id,parent_id,weight\n1,2,1\n2,3,1\n3,4,1\n")
    assert links_of(read_graph(path)) == PATH


@pytest.mark.parametrize(
    "content",
    [
        "id,audience\n1,Adults\n2,All\n",
        "id,audience,price\n1,Adults,5\n2,All,7\n",
        "index,audience\n0,Adults\n1,All\n",
        "id,brand\n1,Shell\n2,Total\n",
    ],
)
def test_a_numbered_last_row_is_no_total(write, content):
    assert len(read_database(write(content).parent).tables["edges"]) == 2


@pytest.mark.parametrize(
    "content",
    [",town,n\n0,a,1\n1,b,2\n2,All,3\n", "year,town,n\n1,a,1\n1,b,2\n1,Total,3\n"],
)
def test_totals_after_a_number_are_refused(write, content):
    with pytest.raises(ValueError, match="row of totals"):
        read_database(write(content).parent)


@pytest.mark.parametrize(
    "content, cause",
    [
        ('{"source":"a","target":"b"}\n{"source":"b","target":"c"}\n', "JSON Lines"),
        ('["a","b"]\n["b","c"]\n', "JSON Lines"),
        ('{"nodes":["a","b"],"edges":[["a","b"]]}', "node must be an object"),
        ('{"nodes":[{"id":"a"}],"edges":[["a","b"]]}', "node must be an object"),
        ('{"nodes":{"a":{}},"edges":[]}', "node must be an object"),
    ],
)
def test_intact_json_is_not_called_corrupt(write, content, cause):
    with pytest.raises(ValueError, match=f"{cause}.*Graph.from_edgelist") as caught:
        read_graph(write(content, "g.json"))
    assert "fresh copy" not in str(caught.value)


def test_a_merged_cell_counts_in_all_its_rows(tmp_path):
    links = pd.DataFrame({"source": "a", "target": ["b", "c"], "weight": 1})
    links.groupby(["source", "target"]).sum().to_excel(tmp_path / "g.xlsx")
    assert links_of(read_graph(tmp_path / "g.xlsx")) == STAR
    table = read_database(tmp_path, tables=["g"]).tables["g"]
    assert table.to_dict("list") == links.to_dict("list")


@pytest.mark.parametrize(
    "content",
    [
        "1: 2 3\n2: 1 3\n3: 1 2\n",
        "1: 2, 3\n2: 1, 3\n3: 1, 2\n",
        "# friends\n1 :\t2 3\n2 :\t1 3\n3 :\t1 2\n",
        "1:2,3\n2:1,3\n3:1,2\n",
        "1: 2 3\n2: 3\n3:\n",
        "1: 2 3\n2: 1 3\n3\n",
    ],
)
def test_an_adjacency_list_with_colons(write, content):
    assert links_of(read_graph(write(content, "g.adjlist"))) == TRIANGLE
    with pytest.raises(ValueError, match='format="adjlist"'):
        read_graph(write(content, "g.txt"))


def test_names_and_brackets_after_a_colon(write):
    path = write("Ann Lee: Bo Li\nBo Li: Cy\n", "g.adjlist")
    assert read_graph(path).names.tolist() == ["Ann Lee", "Bo Li", "Cy"]
    with pytest.raises(ValueError, match="Line 1 must hold a node and its neighbors"):
        read_graph(write("1: [2, 3]\n2: [1]\n", "g.adjlist"))


@pytest.mark.parametrize(
    "names", [("GO:1", "GO:2", "x"), ("1:5", "2:5", "3:5"), ("Re: a", "Re: b", "x")]
)
@pytest.mark.parametrize("name", ["g.csv", "g.adjlist"])
def test_ids_may_hold_colons(write, names, name):
    a, b, c = names
    path = write(f"{a},{c}\n{b},{c}\n", name)
    assert set(read_graph(path, header=False).names) == set(names)


def test_one_title_with_a_colon_makes_no_adjacency_list(write):
    rows = "user|item\nann|Up\nbob|Alien: Covenant\ncy|Heat\n"
    assert "Alien: Covenant" in read_graph(write(rows), bipartite=True).names


def test_an_edge_list_that_looks_like_a_list_with_colons(write):
    rows = "Alien: 3,ann\nRocky: II,ann\n"
    assert len(read_graph(write(rows), format="edgelist")) == 3
    assert len(read_graph(write("source,target\n" + rows))) == 3
    assert links_of(read_graph(write("1: 2\n2: 3\n3: 4\n"), sep=":")) == PATH


@pytest.mark.parametrize("word", ["source", "target"])
def test_a_node_may_be_named_like_a_column(write, word):
    path = write(f"source,target\n{word},code\n")
    assert links_of(read_graph(path)) == {(word, "code"): 1}


def test_column_names_that_recur_as_ids_may_be_a_header(write):
    path = write("from,to\nfrom,here\nto,there\n")
    with pytest.warns(UserWarning, match="names of columns.*header=True"):
        assert len(read_graph(path).edges) == 3
    assert len(read_graph(path, header=True).edges) == 2
