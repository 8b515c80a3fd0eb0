import datetime
import io
import json
import os
import tracemalloc
import uuid
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from dateutil import tz
from graph_helpers import assert_same_graph, graphs, links_of
from hypothesis import given

from sklearn_linked import Database, Graph
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.io import _saved, _write, read_graph, write_graph

STORED = Path(__file__).parents[1] / "stored" / "format_1"
PATH = Graph([[0, 1, 0], [1, 0, 2], [0, 2, 0]], sp.eye_array(3))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "graph.csv"  # the extension must not matter


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(graphs())
def test_round_trip(tmp_path_factory, graph):
    path = tmp_path_factory.mktemp("saved") / "graph"
    write_graph(graph, path)
    assert_same_graph(read_graph(path), graph)
    assert links_of(read_graph(path, mmap_mode="r")) == links_of(graph)


def varied_graph():
    """The graph in the stored sample `table.graph`."""
    moments = pd.to_datetime(["2024-01-01", None, "2024-07-01"])
    table = pd.DataFrame(
        {
            "count": np.int8([1, 2, 3]),
            "text": ["a\0", None, "\U0001f600"],
            "kind": pd.Categorical(["y", None, "x"], ["y", "x"], ordered=True),
            "maybe": pd.array([2**60 + 1, None, 3], dtype="Int64"),
            "when": moments,
            "zoned": moments.tz_localize("Europe/Paris"),
            "sparse": pd.arrays.SparseArray([0, 0, 1.5], fill_value=0.0),
            "mixed": [[1, "a"], {"k": (b"x", None)}, datetime.date(2024, 1, 1)],
        },
        index=pd.MultiIndex.from_tuples(
            [(1, "a"), (1, "b"), (2, "a")], names=["n", None]
        ),
    )
    return Graph(PATH.adjacency, table, names=[(0, "a"), 2**70, uuid.UUID(int=1)])


def two_set_graph():
    """The graph in the stored sample `two_sets.graph`."""
    days = np.array(["2024-02-01", "2024-01-01"], dtype="M8[D]")
    edges = {"user": [7, 8], "item": [7, 7], "rating": [4, -1], "date": days}
    return Graph.from_edgelist(
        edges, {"id": [8, 7], "label": ["x", "y"]}, bipartite=True
    )


@pytest.mark.parametrize(
    "graph",
    [
        varied_graph(),
        two_set_graph(),
        Graph(PATH.adjacency, pd.Series(["a", "b", "c"], name="bio")),
        Graph(np.zeros((0, 0))),
    ],
    ids=["table", "two sets", "column", "empty"],
)
def test_everything_is_kept(path, graph):
    write_graph(graph, path)
    assert_same_graph(read_graph(path), graph)


def test_files_of_format_1_still_open():
    assert_same_graph(read_graph(STORED / "two_sets.graph"), two_set_graph())
    for mmap_mode in (None, "r"):
        assert links_of(read_graph(STORED / "sparse.graph", mmap_mode=mmap_mode)) == {
            (0, 1): 1,
            (1, 2): 2,
        }
    assert_same_graph(read_graph(STORED / "sparse.graph"), PATH)
    stored, expected = read_graph(STORED / "table.graph"), varied_graph()
    assert stored.names.tolist() == expected.names.tolist()
    # Default types of text and dates differ between releases of pandas.
    assert stored.attributes.to_csv() == expected.attributes.to_csv()


def event_graph(**options):
    """The graphs in the stored samples of format 2."""
    events = {
        "source": list("abaaac"),
        "target": list("baxbyx"),
        "weight": [1, 2, 3, 4, 5, 6.5],
        "time": np.array([5, 1, 3, 2, 4, 4], dtype="M8[D]"),
        "kind": ["call", "call", "buy", "call", "buy", "buy"],
    }
    return Graph.from_edgelist(events, link_type="kind", **options)


KINDS = {"directed": {"directed": True}, "summed": {"symmetrize": "sum"}}


@pytest.mark.parametrize("mmap_mode", [None, "r"])
@pytest.mark.parametrize("kind", KINDS)
def test_direction_types_and_events_are_kept(path, kind, mmap_mode):
    graph = event_graph(**KINDS[kind])
    write_graph(graph, path)
    for file in (path, Path(__file__).parent / "format_2" / f"{kind}.graph"):
        back = read_graph(file, mmap_mode=mmap_mode)
        assert_same_graph(back, graph)
        for part in ("pairs", "weights", "times", "types"):
            assert (getattr(back.events, part) == getattr(graph.events, part)).all()
        assert_same_graph(back.before("1970-01-05"), graph.before("1970-01-05"))


@pytest.mark.parametrize(
    "matrix, part, values, cause",
    [
        ("events", "sources", np.int32([1, 0, 0, 0, 9, 0]), "out of range"),
        ("events", "targets", np.int32([1, 0, 0, 0, 0, 0]), "loop"),
        ("events", "types", np.int8([0, 0, 0, 0, 0, 2]), "out of range"),
        ("events", "types", np.int8([0, 0, 0, 0, 0, 0]), "no event"),
        ("events", "times", np.arange(6)[::-1], "time order"),
        ("events", "times", np.arange(5), "do not fit"),
        ("events", "weights", np.float32([np.nan] * 6), "weight"),
        ("source_masks", 1, np.ones(5, bool), "one set"),
        ("source_masks", 1, np.ones(4, bool), "do not fit"),
    ],
)
def test_unsafe_events_are_refused(path, matrix, part, values, cause):
    write_graph(event_graph(), path)
    rewrite(path, matrix, part, values)
    with pytest.raises(ValueError, match=f"corrupt.*{cause}"):
        read_graph(path)


def test_a_view_saves_only_what_is_in_view(path):
    write_graph(PATH[[2, 1]], path)
    assert_same_graph(read_graph(path), PATH.subgraph([2, 1]))
    write_graph(PATH.edges[:1], path)
    assert links_of(read_graph(path)) == links_of(PATH.edges[:1])


def test_a_failed_write_leaves_the_old_file_and_no_litter(path, monkeypatch):
    write_graph(PATH, path)
    with pytest.raises(ValueError, match="complex cannot be saved without pickle"):
        write_graph(Graph([[0]], names=[1j]), path)

    def fail(descriptor):
        raise OSError("disk full")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="disk full"):
        write_graph(two_set_graph(), path)
    assert_same_graph(read_graph(path), PATH)
    assert list(path.parent.iterdir()) == [path]


def test_bad_calls_name_the_cause(path):
    with pytest.raises(TypeError, match="takes a Graph first"):
        write_graph(path, PATH)
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        write_graph(PATH, path / "inside")


def test_a_newer_format_is_refused(path, monkeypatch):
    monkeypatch.setattr(_write, "FILE_FORMAT_VERSION", 4)
    write_graph(PATH, path)
    with pytest.raises(ValueError, match="version 4 by a newer release.*Upgrade"):
        read_graph(path)


@pytest.mark.parametrize("is_dense", [False, True])
def test_mapping_leaves_the_matrices_on_disk(path, monkeypatch, is_dense):
    monkeypatch.setattr(_saved, "_CHUNK", 5000)
    values = np.random.default_rng(0).random((2000, 2000), dtype=np.float32) + 1
    links = make_linked_blobs(2000, 0, mean_degree=50, random_state=0)[0].adjacency
    write_graph(Graph(links, values if is_dense else sp.csr_array(values)), path)
    # A process's first call imports modules, which would count.
    read_graph(path, mmap_mode="r")
    tracemalloc.start()
    graph = read_graph(path, mmap_mode="r")
    features = graph._data.features
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 3
    for matrix in (graph.adjacency, graph.attributes, features):
        for part in (matrix.data, matrix.indices, matrix.indptr):
            assert isinstance(part, np.memmap)
            assert Path(part.filename) == path
            assert part.flags.aligned
    assert (graph.adjacency != links).nnz == 0
    np.testing.assert_array_equal(graph[:5].attributes.toarray(), values[:5])


def rewrite(path, matrix, part, values):
    """Replace one array of a saved graph, keeping the archive itself valid."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members[_write.MANIFEST])
    if matrix == "events":
        target = dict(manifest["events"]["items"])[part]["member"]
    elif matrix == "source_masks":
        target = dict(manifest["source_masks"]["items"])[part]["member"]
    else:
        target = (manifest | {"adjacency": manifest["matrices"][0]})[matrix][part]
    with path.open("wb") as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_write.MANIFEST, members.pop(_write.MANIFEST))
        for name, content in members.items():
            array = values if name == target else np.load(io.BytesIO(content))
            _write.write_array(archive, file.tell(), name, array)


@pytest.mark.parametrize("mmap_mode", [None, "r"])
@pytest.mark.parametrize("chunk", [1, 2, 100])
@pytest.mark.parametrize(
    "matrix, part, values, cause",
    [
        ("adjacency", "indices", np.int32([1, 0, 3, 1]), "out of range"),
        ("adjacency", "indices", np.int32([1, 2, 0, 1]), "unsorted"),
        ("adjacency", "indices", np.int32([0, 0, 2, 1]), "loop"),
        ("adjacency", "indices", np.int64([1, 0, 2, 1]), "do not fit"),
        ("adjacency", "indptr", np.int32([0, 3, 1, 4]), "overlap"),
        ("adjacency", "indptr", np.int32([0, 1, 3, 9]), "do not fit"),
        ("adjacency", "data", np.float32([1, 1, 2, 3]), "not symmetric"),
        ("attribute_matrix", "data", np.float32([1, 1, np.nan]), "not finite"),
        ("attribute_matrix", "indices", np.int32([0, 1, -1]), "out of range"),
    ],
)
def test_unsafe_arrays_are_refused(
    path, monkeypatch, mmap_mode, chunk, matrix, part, values, cause
):
    monkeypatch.setattr(_saved, "_CHUNK", chunk)
    write_graph(PATH, path)
    rewrite(path, matrix, part, values)
    with pytest.raises(ValueError, match=rf"graph\.csv: .*corrupt.*{cause}"):
        read_graph(path, mmap_mode=mmap_mode)


@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_damage_anywhere_is_refused_or_harmless(path, mmap_mode):
    write_graph(PATH, path)
    content = path.read_bytes()
    messages = []
    for at in range(0, len(content), 7):
        flipped = content[:at] + bytes([content[at] ^ 0x41]) + content[at + 1 :]
        for number, damaged in enumerate((content[:at], flipped)):
            copy = path.with_name(f"{at}-{number}.graph")
            copy.write_bytes(damaged)
            try:
                assert_same_graph(read_graph(copy, mmap_mode=mmap_mode), PATH)
            except ValueError as error:
                messages.append(str(error))
    assert len(messages) > len(content) / 7
    assert all(".graph: " in message for message in messages)


def zoned_table():
    """The attributes in the stored sample `zones.graph`."""
    zones = {
        "utc": tz.tzutc(),
        "paris": tz.gettz("Europe/Paris"),
        "offset": tz.tzoffset("IST", 19800),
        "named": datetime.timezone(datetime.timedelta(hours=-3), "Office"),
    }
    noon = pd.to_datetime(["2024-01-01 12:00", "2024-07-01 12:00"])
    return pd.DataFrame({name: noon.tz_localize(zone) for name, zone in zones.items()})


def test_time_zones_of_any_library_are_kept(path):
    table = zoned_table()
    write_graph(Graph([[0, 1], [1, 0]], table), path)
    assert read_graph(path).attributes.to_csv() == table.to_csv()
    # Of a named offset, format 2 kept only the name and the moments.
    stored = read_graph(Path(__file__).parent / "format_2" / "zones.graph").attributes
    table["named"] = table["named"].dt.tz_convert("UTC")
    assert stored.to_csv() == table.to_csv()


def test_the_zone_of_the_events_is_kept(path):
    times = pd.date_range("2025-03-01 10:00", periods=2, freq="h", tz="Asia/Tokyo")
    write_graph(Graph.from_edgelist({"u": [1, 2], "v": [2, 3], "time": times}), path)
    assert len(read_graph(path).before("2025-03-01 10:30").events) == 1


@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_each_direction_keeps_its_sum_for_later_updates(path, mmap_mode):
    write_graph(Graph.from_edgelist([(1, 2, 5), (2, 1, 3), (2, 3, 1)]), path)
    (sums,) = read_graph(path, mmap_mode=mmap_mode)._data.links.one_way
    assert sums.toarray().tolist() == [[0, 5, 0], [3, 0, 1], [0, 0, 0]]


def test_a_column_that_cannot_be_saved_is_named(path):
    table = pd.DataFrame({"id": [1], "took": [pd.DateOffset(months=1)]})
    with pytest.raises(ValueError, match="'calls'.*'took'.*DateOffset cannot be saved"):
        write_graph(Database({"calls": table}), path)
