import bz2
import gzip
import lzma
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest
from graph_helpers import assert_same_graph, edge_rows, links_of
from hypothesis import given

from sklearn_linked import Graph
from sklearn_linked.io import read_graph

pytestmark = pytest.mark.filterwarnings("error")
CLEAN = "source,target,weight\nZoë,Ann Lee,0.5\nAnn Lee,007,1234.25\nNA,Zoë,2\n"
BODY = CLEAN.partition("\n")[2]
LINKS = {("Zoë", "Ann Lee"): 0.5, ("Ann Lee", "007"): 1234.25, ("Zoë", "NA"): 2}


SAME = {
    "clean": CLEAN,
    "no header": BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs, no header": BODY.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace("Ann Lee", '"Ann Lee"').replace(",", "  "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas, no header": BODY.replace(",", ";").replace(".", ","),
    "thousands points": BODY.translate({44: ";", 46: ","}).replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.25", '"1,234.25"'),
    "thousands spaces": CLEAN.replace("1234", "1\u00a0234"),
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "two files joined": CLEAN.replace("5\nNA", "5\n\ufeff" + CLEAN[:21] + "NA"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "comments": "# made, by, hand, today\n"
    + CLEAN.replace("5\n", "5\n% a, b, c, d, e\n"),
    "commented header": "#" + CLEAN,
    "header case": "SOURCE,Target,WEIGHT\n" + BODY,
    "quotes": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "spaces around cells": CLEAN.replace(",", " , ").replace("\n", " \n "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode(), 1),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("variant", SAME)
def test_variants_give_the_clean_result(write, variant):
    graph = read_graph(write(SAME[variant]))
    assert graph.names.tolist() == ["Zoë", "Ann Lee", "007", "NA"]
    assert links_of(graph) == LINKS


@pytest.mark.parametrize(
    "title", ["Friends\n", "Friends,,\n,,\n", "Friends, 2024\nby Ann\n\n", "a,b,c d\n"]
)
def test_a_title_is_skipped_with_a_warning(write, title):
    with pytest.warns(UserWarning, match="title line"):
        assert links_of(read_graph(write(title + CLEAN))) == LINKS


@pytest.mark.parametrize(
    "content, links",
    [
        ("1 2 0,5\n2 3 1,5\n", {(1, 2): 0.5, (2, 3): 1.5}),
        ("1 2\t3\n2 3\t4\n", {(1, 2): 3, (2, 3): 4}),
        (" 1  2\n 2\t3 \n", {(1, 2): 1, (2, 3): 1}),
        (" 1   2 \n2 \t3\n", {(1, 2): 1, (2, 3): 1}),
        ('"a  b" c\nc d\n', {("a  b", "c"): 1, ("c", "d"): 1}),
        ("p,q\n1,2\n", {(1, 2): 1}),
        ("1.234;5.678\n", {("1.234", "5.678"): 1}),
        ("user1,user2\nuser3,user4\n", {("user1", "user2"): 1, ("user3", "user4"): 1}),
        ("NA,1\n2,3\n", {("NA", "1"): 1, ("2", "3"): 1}),
        (
            "#ai,#ml\nx,#ai\n#ml,x\n",
            {("#ai", "#ml"): 1, ("#ai", "x"): 1, ("#ml", "x"): 1},
        ),
        (",0,1\n0,5,6\n1,6,7\n", {(5, 6): 1, (6, 7): 1}),
        ('"from","to"\n"1",5,6\n"2",6,7\n', {(5, 6): 1, (6, 7): 1}),
        ("Id,Source,Target,Type,Label,Weight\n0,5,6,Directed,,2\n", {(5, 6): 2}),
        ("% bip unweighted\n% 2 1 2\n1 1\n1 2\n", {(1, 1): 1, (1, 2): 1}),
        (
            "Doe, J\tRoe, A\nRoe, A\tPoe, E\n",
            {("Doe, J", "Roe, A"): 1, ("Roe, A", "Poe, E"): 1},
        ),
    ],
)
def test_layouts(write, content, links):
    assert links_of(read_graph(write(content))) == links


def test_options_settle_what_is_ambiguous(write):
    assert (
        links_of(read_graph(write(CLEAN.encode("cp1252")), encoding="cp1252")) == LINKS
    )
    assert links_of(read_graph(write(CLEAN.replace(",", "::")), sep="::")) == LINKS
    path = write("a;b;1,234\n")
    assert links_of(read_graph(path, decimal=".")) == {("a", "b"): 1234}
    assert read_graph(path, decimal=",").edges.weights == np.float32(1.234)
    path = write("a;b;1.234\n")
    with pytest.warns(UserWarning, match="'1.234' in column 2 .* decimal point"):
        assert read_graph(path).edges.weights == np.float32(1.234)
    assert links_of(read_graph(path, decimal=",")) == {("a", "b"): 1234}
    path = write("wer,wen\nann,bob\n")
    with pytest.warns(UserWarning, match="Line 1.*header=True"):
        assert len(read_graph(path)) == 4
    assert len(read_graph(path, header=False)) == 4
    assert len(read_graph(path, header=True)) == 2


def test_a_late_decimal_comma_changes_the_early_numbers(write):
    content = "1\t2\t1.000\n" + "2\t3\t1\n" * 1000 + "3\t4\t2,5\n"
    assert links_of(read_graph(write(content)))[1, 2] == 1000


@pytest.mark.parametrize(
    "odd", ["007", "NA", "1e5", "1.0", "+7", "-0", "1" * 19, "null"]
)
def test_one_odd_id_keeps_all_as_typed(write, odd):
    graph = read_graph(write(f"7,100000\n{odd},7\n"))
    assert graph.names.tolist() == ["7", "100000", odd]
    late = read_graph(write("7,100000\n" * 300 + f"{odd},7\n"))
    assert late.names.tolist() == ["7", "100000", odd]


def test_plain_integers_become_integers(write):
    graph = read_graph(write(f"{10**12},-3\n0,{'9' * 18}\n"))
    assert graph.names.tolist() == [-3, 0, 10**12, 10**18 - 1]


@pytest.mark.parametrize(
    "times",
    [
        [1407470400, 1376539200],
        [1407470400.5, 1376539200.25],
        [1407470400123456789, 1376539200123456789],
        [1999, 1987],
        list(range(5, 30_000, 1000)),
    ],
)
def test_a_timestamp_is_never_a_weight(write, times):
    content = "".join(f"{i} {i + 1} {time}\n" for i, time in enumerate(times))
    with pytest.warns(UserWarning, match="looks like times"):
        edges = read_graph(write(content)).edges
    assert set(edges.weights) == {1}
    assert edges.times.tolist() == sorted(times)
    assert read_graph(write(content), weight=2).edges.weights.max() > 1900


@pytest.mark.parametrize(
    "content",
    [
        "1,2,4,1407470400\n",
        "1,2,1407470400,4\n",
        "1,2,2024-01-31 10:00,4\n",
        "u,v,Timestamp,rating\n1,2,17,4\n",
    ],
)
def test_weights_and_times_are_told_apart(write, content):
    edges = read_graph(write(content)).edges
    assert edges.weights.tolist() == [4]
    assert edges.times is not None


@pytest.mark.parametrize(
    "content, cause",
    [
        ("", "empty"),
        ("# nothing\n\n", "empty"),
        ("source,target\n", "no links"),
        (",a,b\na,0,1\nb,1,0\nTotal,1,1\n", "line 4, says 'Total'.*row of totals"),
        ("1\n2\n", "one column in line 1"),
        (CLEAN.encode("cp1252"), 'line 2 is not valid UTF-8.*encoding="cp1252"'),
        ("1,2\n" * 300 + "3,4\0\0\n", "NUL character in line 301"),
        ("# a\n1,2\n\n2,3\n3", "line 5, is missing"),
        (",1,5\n1,2,5\n", "line 1, is missing"),
        ("1,2\n2,3\n3,4,5\n4,5\n", "3 cells in line 3, where the table has 2"),
        ("1,2\n2,3\n3,4,5,6,7\n4,5\n", "5 cells in line 3"),
        ("source,target,weight\n1,2,0,5\n2,3,1,5\n", "line 2.*decimal comma"),
        ('a,b\n"b\nb",c\nc,"d\nd,e\n', "quote opens in line 4"),
        ('from,to,weight\n"a\na",b,1\nb,c,x\n', "'x' in column 'weight', line 4"),
        ("1,2,1\n2,3,\n", "weight in column 2, line 2, is missing"),
        ("a;b;1,234\n", "'1,234' in column 2, line 1.*decimal="),
        ("# Nodes: 3 Edges: 10000000000\n1 2\n", "claims 10,000,000,000 links"),
        ("% sym unweighted\n% 3 3 3\n1 2\n", "claims 3 links.*truncated"),
        # The bytes become the test id, so they must not hold the clock.
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "truncated or corrupt"),
        ('{"nodes": [], "links": []}', "empty"),
        ('[{"from": 1, "to": 2}]', "JSON file"),
        ("nodedef>name VARCHAR\na\n", "GDF file"),
        ("*Vertices 2\n*Edges\n1 3\n", "Line 3.*no such vertex"),
        (b"\x80\x04K\x01.", "pickle file"),
    ],
)
def test_errors_name_the_file_and_the_cause(write, content, cause):
    with pytest.raises(ValueError, match=rf"edges\.csv: .*{cause}"):
        read_graph(write(content))


def test_bad_calls_name_the_cause(write, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.csv"):
        read_graph(tmp_path / "absent.csv")
    with pytest.raises(TypeError, match="'weights'"):
        read_graph(write(CLEAN), weights=2)
    with pytest.raises(ValueError, match="mmap_mode= does not apply.*write_graph"):
        read_graph(write(CLEAN), mmap_mode="r")
    with pytest.raises(ValueError, match="encoding='klingon'"):
        read_graph(write(CLEAN), encoding="klingon")


def test_a_zip_of_one_file(tmp_path):
    path = tmp_path / "edges.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("edges.csv", CLEAN)
    assert links_of(read_graph(path)) == LINKS
    with zipfile.ZipFile(tmp_path / "locked.zip", "w") as archive:
        archive.writestr("edges.csv", CLEAN)
        archive.filelist[0].flag_bits |= 1  # the mark of a password
    with pytest.raises(ValueError, match="password required"):
        read_graph(tmp_path / "locked.zip")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("more.csv", CLEAN)
    with pytest.raises(ValueError, match="holds 2 files"):
        read_graph(path)


NODES = (
    "Id;Label;height;zip;bio;other_id\n"
    '3;x;1,5;01234;"two\n# lines";007\n'
    "1;y;NA;20000;;008\n"
    " 2 ;x;2;30000;NA;009\n"
)


def test_a_node_table(write):
    graph = read_graph(write("1,2\n2,3\n"), write(NODES, "nodes.csv"))
    assert graph.names.tolist() == [3, 1, 2]
    assert graph.attribute_names.tolist() == ["height", "zip", "bio"]
    np.testing.assert_array_equal(graph.attributes["height"], [1.5, np.nan, 2])
    assert graph.attributes["zip"].tolist() == ["01234", "20000", "30000"]
    assert graph.attributes["bio"].tolist() == ["two\n# lines", "", "NA"]
    assert graph.node_data["Label"].tolist() == ["x", "y", "x"]
    assert graph.node_data["other_id"].tolist() == ["007", "008", "009"]


def test_one_odd_id_in_the_node_table_keeps_all_as_typed(write):
    graph = read_graph(write("7,8\n"), write("id\n8\n007\n7\n", "nodes.csv"))
    assert graph.names.tolist() == ["8", "007", "7"]
    assert links_of(graph) == {("8", "7"): 1}


def test_a_very_long_text_in_a_node_table(write):
    nodes = write(f"id,bio\n1,{'word ' * 50_000}end\n2,short\n", "nodes.csv")
    graph = read_graph(write("1,2\n"), nodes)
    assert graph.attributes["bio"].str.len().tolist() == [250_003, 5]


def test_a_node_table_alone_has_no_links(write):
    with pytest.warns(UserWarning, match="looks like a node table"):
        graph = read_graph(write(NODES))
    assert (len(graph), len(graph.edges)) == (3, 0)


def test_a_stray_word_among_numbers_is_pointed_out(write):
    nodes = "id,age\n" + "".join(f"{i},{i}\n" for i in range(20)) + "20,old\n"
    with pytest.warns(UserWarning, match=r"'old' .* line 22 of .*nodes\.csv"):
        read_graph(write("1,2\n"), write(nodes, "nodes.csv"))


def test_a_node_table_without_a_header_must_say_what_its_columns_are(write):
    edges, nodes = write("a b\nb a\n"), write("b 4\na 5\n", "nodes.txt")
    with pytest.raises(ValueError, match="no header"):
        read_graph(edges, nodes)
    assert read_graph(edges, nodes, labels=1).node_data["1"].tolist() == [4, 5]


@pytest.mark.parametrize("header", ["# id,age", "% id,age"])
def test_node_header_finds_a_header_that_starts_like_a_comment(write, header):
    files = write("from,to\na,b\n"), write(f"{header}\na,3\nb,4\n", "nodes.csv")
    graph = read_graph(*files, node_header=True)
    assert graph.attributes.to_dict("list") == {"age": [3, 4]}
    with pytest.raises(ValueError, match="node_header=True"):
        read_graph(*files, header=True)


def test_errors_in_a_node_table_name_that_file(write):
    with pytest.raises(ValueError, match=r"repeated in line 4 of .*nodes\.csv"):
        read_graph(write("1,2\n"), write("id,age\n1,5\n2,6\n1,7\n", "nodes.csv"))


def test_a_table_for_each_node_set(write):
    tables = write("id,age\n1,30\n", "users.csv"), write("id,price\n1,9\n", "items.csv")
    graph = read_graph(write("user,item\n1,1\n"), tables, bipartite=True)
    assert graph.attributes.to_dict("list") == {"age": [30, 0], "price": [0, 9]}


def test_parquet(tmp_path):
    edges = pd.DataFrame({"from": ["1"], "to": ["2"], "date": [pd.Timestamp("2024")]})
    nodes = pd.DataFrame({"id": ["2", "1"], "age": [3, 4], "label": ["x", "y"]})
    edges.to_parquet(tmp_path / "edges")
    nodes.to_parquet(tmp_path / "nodes")
    graph = read_graph(tmp_path / "edges", tmp_path / "nodes")
    assert_same_graph(graph, Graph.from_edgelist(edges, nodes))


CONTENT = "p2\t0\t1\tcat\np1\t1\t0\tdog\n"


@pytest.mark.parametrize("name", ["pets.cites", "pets.content"])
def test_cites_and_content_find_each_other(write, tmp_path, name):
    write("p1\tp2\np3\tp1\n", "pets.cites")
    write(CONTENT, "pets.content")
    with pytest.warns(UserWarning, match=r"missing from the node table.*\['p3'\]"):
        graph = read_graph(tmp_path / name)
    assert graph.names.tolist() == ["p2", "p1", "p3"]
    assert graph.attributes.toarray().tolist() == [[0, 1], [1, 0], [0, 0]]
    assert graph.node_data["labels"].tolist() == ["cat", "dog", None]


def test_truncated_content(write):
    write(CONTENT + "p3\t1", "pets.content")
    with pytest.raises(ValueError, match=r"pets\.content: .*few cells in line 3"):
        read_graph(write("p1\tp2\n", "pets.cites"))


@given(edge_rows())
def test_a_csv_written_by_pandas_reads_as_its_table(tmp_path_factory, drawn):
    warnings.simplefilter("ignore", UserWarning)
    table = pd.DataFrame(drawn[1], columns=["source", "target", "weight", "time"])
    for end in ("source", "target"):
        table[end] = [f'"{name!a}", x' for name in table[end]]
    path = tmp_path_factory.mktemp("csv") / "edges.csv"
    table.to_csv(path)
    assert_same_graph(read_graph(path), Graph.from_edgelist(table))
