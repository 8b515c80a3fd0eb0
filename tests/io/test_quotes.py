"""Quotes that break the rules of CSV give the right cells, or a message."""

import csv

import pandas as pd
import pytest
from graph_helpers import links_of

from sklearn_linked.io import _table_files, read_database, read_graph

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=[0, 300], ids=["early", "late"])
def above(request):
    """A header, and links that may fill the sample from which the layout is judged."""
    return "source,target\n" + "a,b\n" * (1 + request.param)


@pytest.mark.parametrize("sep", ["\t", ",", "|", "::"])
@pytest.mark.parametrize("title", ['"Heroes" (live)', '"Al"x', '12" or 7"', 'a "b" c'])
def test_quotes_around_part_of_a_cell_are_kept(write, above, sep, title):
    content = f"{above}7,{title}\n".replace(",", sep)
    assert ("7", title) in links_of(read_graph(write(content)))


@pytest.mark.parametrize("sep", ["\t", ",", "|"])
@pytest.mark.parametrize(
    "rows", ['ann,"Heroes\nbob,x\n\ncy,Blue Monday 12"\n', 'ann,"\nbob,x\n\ncy,"\n']
)
def test_rows_between_stray_quotes_are_pointed_out(write, above, sep, rows):
    path, line = write(f"{above}{rows}di,y\n".replace(",", sep)), above.count("\n") + 1
    with pytest.warns(UserWarning, match=f"Lines {line} to {line + 3} .*quoting=3"):
        read_graph(path)


def test_stray_quotes_name_their_table(write, tmp_path):
    write('id\ttitle\tn\n1\tA\t1\n2\t"Heroes\t1\n3\t12"\t1\n', "songs.tsv")
    with pytest.warns(UserWarning, match=r"Lines 3 to 4 of .*songs\.tsv"):
        read_database(tmp_path)


def test_stray_quotes_in_an_adjacency_list_are_pointed_out(write):
    with pytest.warns(UserWarning, match="Lines 1 to 2"):
        read_graph(write('a\t"Heroes\nb\t12"\n', "g.adjlist"))


def test_stray_quotes_that_join_two_cells_are_refused(write, tmp_path):
    write('id\ttitle\tsize\n1\tA\t7\n2\t"Heroes\t12"\n', "songs.tsv")
    with pytest.raises(ValueError, match="quote opens in line 3.*quoting=3"):
        read_database(tmp_path)


@pytest.mark.parametrize("row", ['"ann","The "Best" Of"', 'ann,"a, b" c', 'ann,"b'])
def test_quotes_that_fit_no_reading_are_refused(write, above, row):
    line = above.count("\n") + 1
    with pytest.raises(ValueError, match=f"quote opens in line {line} .*double"):
        read_graph(write(f"{above}{row}\n"))


@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
@pytest.mark.parametrize("title", ['The "Best" Of', '12"', '"A", B', '"Heroes"'])
def test_quotes_after_backslashes_are_refused(write, above, quoting, title):
    style = {"doublequote": False, "escapechar": "\\", "quoting": quoting}
    row = pd.DataFrame([["ann", title]]).to_csv(index=False, header=False, **style)
    with pytest.raises(ValueError, match="backslash.*escapechar="):
        read_graph(write(above + row))


@pytest.mark.parametrize("sep", ["\t", ","])
@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
@pytest.mark.parametrize(
    "text", ["C:\\a\\", 'a\\"b', '"Heroes" (live)', "1 Elm St\nBath, UK", "a\tb,c\nd"]
)
def test_well_formed_cells_are_read(tmp_path, sep, quoting, text):
    notes = pd.DataFrame({"id": [1, 2], "text": [text, "x"]})
    notes.to_csv(tmp_path / "notes.csv", sep=sep, quoting=quoting, index=False)
    assert read_database(tmp_path).tables["notes"]["text"].tolist() == [text, "x"]


def test_spaces_around_quotes_and_json_in_a_cell(write):
    assert links_of(read_graph(write('from,to\n "a, b" , "c" \n'))) == {
        ("a, b", "c"): 1
    }
    cell = '{"a": "\\"b\\""}'
    assert ("x", cell) in links_of(read_graph(write(f"from\tto\nx\t{cell}\n")))


def test_well_formed_quotes_take_the_quick_parser(write, monkeypatch):
    monkeypatch.delattr(_table_files, "_to_columns")
    graph = read_graph(write('from,to\n"a,b","c""d"\n"Zoë",12"x"\n'))
    assert graph.names.tolist() == ["a,b", 'c"d', "Zoë", '12"x"']
