import gzip
import io
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from graph_helpers import links_of

from sklearn_linked.io import read_graph

pytestmark = pytest.mark.filterwarnings("error")
A = sp.csr_array(np.array([[0, 2, 0], [2, 0, 1], [0, 1, 0]], dtype=float))
X = np.array([[1.0, 0.0], [0.0, 2.0], [3.0, 0.0]])
Y = np.array([1, 0, 1])
LINKS = {(0, 1): 2, (1, 2): 1}
BANNER = "%%MatrixMarket matrix coordinate real general\n"


def csr_parts(prefix, matrix):
    keys = ("data", "indices", "indptr", "shape")
    return {prefix + key: getattr(sp.csr_array(matrix), key) for key in keys}


def savez(path, arrays):
    np.savez(path, **arrays)


@pytest.mark.parametrize(
    "save, name, variables",
    [
        (savez, "g.npz", csr_parts("adj_", A) | csr_parts("attr_", X) | {"labels": Y}),
        (savez, "g.npz", csr_parts("adj_matrix.", A) | {"attr_matrix": X, "y": Y}),
        (savez, "g.npz", {"adjacency": A.toarray(), "features": X, "label": Y}),
        (
            savez,
            "g.npz",
            {"edges": [[0, 1], [1, 2], [2, 1]], "weights": [2, 1, 1], "x": X, "y": Y},
        ),
        (
            savez,
            "g.npz",
            {
                "edge_index": [[0, 1, 2], [1, 2, 1]],
                "edge_weight": [2, 1, 1],
                "x": X,
                "y": Y,
            },
        ),
        (scipy.io.savemat, "g.mat", {"W": A, "fea": X, "gnd": Y.astype(float)}),
        (scipy.io.savemat, "g.mat", {"Network": A, "Attributes": X, "Label": Y}),
        (scipy.io.savemat, "g.mat", {"Problem": {"links": A, "X": X, "class": Y}}),
    ],
)
def test_files_of_matrices(tmp_path, save, name, variables):
    save(tmp_path / name, variables)
    graph = read_graph(tmp_path / name)
    assert links_of(graph) == LINKS
    assert graph.attributes.toarray().tolist() == X.tolist()
    assert {key: column.tolist() for key, column in graph.node_data.items()} == {
        "labels": Y.tolist()
    }


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_scipys_own_npz(tmp_path, layout):
    sp.save_npz(tmp_path / "g.npz", A.asformat(layout))
    assert links_of(read_graph(tmp_path / "g.npz")) == LINKS


def test_names_in_an_npz(tmp_path):
    names = {"node_names": ["a", "b", "c"], "attr_names": ["p", "q"]}
    savez(
        tmp_path / "g.npz",
        names | {"adj": A.toarray(), "x": X, "y": Y, "class_names": ["no", "yes"]},
    )
    graph = read_graph(tmp_path / "g.npz")
    assert graph.names.tolist() == ["a", "b", "c"]
    assert graph.attribute_names.tolist() == ["p", "q"]
    assert graph.node_data["label_names"].tolist() == ["yes", "no", "yes"]


def test_unknown_variables_are_reported_and_can_be_chosen(tmp_path):
    path = tmp_path / "g.mat"
    scipy.io.savemat(path, {"A": A, "local_info": X})
    with pytest.warns(UserWarning, match=r"\['local_info'\] were not used"):
        assert read_graph(path).attributes is None
    assert read_graph(path, attributes="local_info").shape == (3, 2)
    scipy.io.savemat(path, {"PAP": A, "PLP": A})
    with pytest.raises(ValueError, match="Cannot tell which.*PAP.*PLP"):
        read_graph(path)


class Announce:
    """Prints if it is ever unpickled."""

    def __reduce__(self):
        return print, ("unpickled",)


def test_nothing_is_unpickled(tmp_path, capsys):
    path, objects = tmp_path / "g.npz", np.array([Announce()] * 3)
    savez(path, {"adj": A.toarray(), "notes": objects})
    with pytest.warns(UserWarning, match="notes.npy holds pickled objects"):
        assert links_of(read_graph(path)) == LINKS
    savez(path, {"adj": objects})
    with pytest.raises(ValueError, match="adj.npy holds pickled objects"):
        read_graph(path)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"adj_shape": (10**10, 10**10)}, "more than the limit"),
        ({"adj_indices": [1, 0, 7, 1]}, "Index 7 .* out of range"),
        ({"adj_data": [1, np.nan, 1, 1]}, "NaN"),
        ({"x": X[:2]}, "2 rows but the adjacency has 3"),
        ({"labels": Y[:2]}, "labels have the shape"),
    ],
)
def test_bad_npz(tmp_path, change, cause):
    savez(tmp_path / "g.npz", csr_parts("adj_", A) | change)
    with pytest.raises(ValueError, match=rf"g\.npz: .*{cause}"):
        read_graph(tmp_path / "g.npz")


def test_an_array_that_claims_more_than_it_holds(tmp_path):
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**10, 2)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(tmp_path / "g.npz", "w") as archive:
        archive.writestr("edges.npy", header.getvalue())
    with pytest.raises(ValueError, match=r"claims the shape \(10000000000, 2\)"):
        read_graph(tmp_path / "g.npz")


def test_matrix_market(tmp_path):
    path = tmp_path / "g.mtx.gz"
    text = BANNER + "% note\n3 3 2\n1 2 2\n3 2 1"
    path.write_bytes(gzip.compress(text.replace("\n", "\r").encode("utf-16")))
    assert links_of(read_graph(path)) == LINKS
    assert len(read_graph(path, bipartite=True)) == 6
    path.write_text(BANNER + "1 2 1\n1 2 4\n")
    assert read_graph(path).sides.tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    "body, cause",
    [
        ("", "nothing after the header"),
        ("10000000000 10000000000 1\n1 2 1\n", "more than the limit"),
        ("3 3 10000000000\n1 2 1\n", "more than the limit"),
        ("3 3 1000000000\n1 2 1\n", "claims 1,000,000,000 entries"),
        ("3 3 2\n1 2 1\n", "Truncated"),
        ("3 3 1\n1 9 1\n", "Line 3"),
        ("3 3 1\n1 2 0,5\n", "',' in line 3"),
    ],
)
def test_bad_matrix_market(tmp_path, body, cause):
    (tmp_path / "g.mtx").write_text(BANNER + body)
    with pytest.raises(ValueError, match=rf"g\.mtx: .*{cause}"):
        read_graph(tmp_path / "g.mtx")


def marked_up():
    graph = nx.Graph()
    graph.add_nodes_from(
        [("007", {"age": 3, "club": "x"}), ("b", {"age": 4, "club": "y"})]
    )
    graph.add_edge("007", "b", weight=2.5, time=9)
    return graph


@pytest.mark.parametrize("write", [nx.write_graphml, nx.write_gml])
def test_graphml_and_gml(tmp_path, write):
    write(marked_up(), tmp_path / "no_extension")
    graph = read_graph(tmp_path / "no_extension")
    assert links_of(graph) == {("007", "b"): 2.5}
    assert graph.edges.times.tolist() == [9]
    assert graph.attributes.to_dict("list") == {"age": [3, 4]}
    assert graph.node_data["club"].tolist() == ["x", "y"]


def test_classic_gml_repeats_edges_and_keeps_classes_in_value(tmp_path):
    (tmp_path / "g.gml").write_text(
        'Creator "x"\ngraph\n[\nnode [ id 5 value 1 ] node [ id 6 value 0 ]\n'
        "edge [ source 5 target 6 ] edge [ source 6 target 5 ] ]"
    )
    graph = read_graph(tmp_path / "g.gml")
    assert links_of(graph) == {(5, 6): 2}
    assert graph.attributes is None
    assert graph.node_data["value"].tolist() == [1, 0]


WRITERS = {
    "g.npz": lambda path: sp.save_npz(path, A),
    "g.mat": lambda path: scipy.io.savemat(path, {"A": A}),
    "g.graphml": lambda path: nx.write_graphml(marked_up(), path),
    "g.gml": lambda path: nx.write_gml(marked_up(), path),
    "g.parquet": lambda path: pd.DataFrame({"u": [1], "v": [2]}).to_parquet(path),
}


@pytest.mark.parametrize("share", [0, 0.01, 0.3, 0.6, 0.95])
@pytest.mark.parametrize("name", WRITERS)
def test_truncated_files_are_named(tmp_path, name, share):
    path = tmp_path / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"{name}: .*(empty|truncated)"):
        read_graph(path)


@pytest.mark.parametrize("ends", [("from", "to"), ("src", "dst")])
def test_json_with_other_words_for_the_ends(write, ends):
    text = '{"nodes": [{"id": 1}, {"id": 2}], "edges": [{"%s": 2, "%s": 1}]}'
    graph = read_graph(write(text % ends, "g.json"), directed=True)
    assert links_of(graph) == {(2, 1): 1}


def test_json_without_ends_is_not_called_corrupt(write):
    with pytest.raises(ValueError, match='needs "source" and "target".*left'):
        read_graph(write('{"nodes": [], "edges": [{"left": 1}]}', "g.json"))
