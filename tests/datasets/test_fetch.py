"""The fetchers, against a server on loopback."""

import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import real_data
import scipy.sparse as sp
from graph_helpers import assert_same_graph, links_of
from numpy.testing import assert_array_equal
from real_data import load

from sklearn_linked import datasets
from sklearn_linked.datasets import _downloads, _sources, fetch_cora

NAME_AT = {f"/{file.commit}/{file.path}": name for name, file in _sources.FILES.items()}
FILES = {
    "cora.edge": b"#Nodes\t3\n#Edges\t3\n0\t1\n1\t0\n2\t1\n",
    "cora.node": b"#Nodes\t3\n#Attributes\t4\n0\t2\n2\t0\n",
    "cora.label": b"2\n1\n2\n",
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = NAME_AT[self.path]
        self.server.requests.append(name)
        if len(self.server.requests) <= self.server.n_dropped:
            return  # the connection closes without an answer
        if name not in self.server.files:
            self.send_error(404)
            return
        content = self.server.files[name]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        is_cut = len(self.server.requests) <= self.server.n_truncated
        self.wfile.write(content[:5] if is_cut else content)

    def log_message(self, *arguments):
        """Keep the test output quiet."""


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.n_truncated = dict(FILES), [], 0
        server.n_dropped = 0
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(_downloads, "BASE_URL", url)
        monkeypatch.setattr(_downloads, "_RETRY_SECONDS", 0)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def cache(monkeypatch, tmp_path):
    """The cache folder, with the small files standing in for Cora."""
    for name, content in FILES.items():
        digest = hashlib.sha256(content).hexdigest()
        remote = _sources.FILES[name]._replace(sha256=digest)
        monkeypatch.setitem(_sources.FILES, name, remote)
    return tmp_path / "sklearn_linked"


def test_files_are_downloaded_once(server, cache):
    bunch = fetch_cora()
    assert links_of(bunch.graph) == {(0, 1): 1, (1, 2): 1}
    assert bunch.graph.shape == (3, 4)
    assert bunch.target.tolist() == [1, 0, 1]
    assert "McCallum" in bunch.DESCR
    graph, y = fetch_cora(download_if_missing=False, return_X_y=True)
    assert_same_graph(graph, bunch.graph)
    assert y.tolist() == [1, 0, 1]
    assert server.requests == list(FILES)


def test_data_home_moves_the_cache(cache, tmp_path):
    fetch_cora(data_home=tmp_path / "other")
    assert {path.name for path in (tmp_path / "other").glob("*/*")} == set(FILES)
    assert not cache.exists()


def test_a_truncated_download_is_retried_and_never_cached(server, cache):
    server.n_truncated = 5
    with pytest.raises(OSError, match=r"cora\.edge .*Incomplete"):
        fetch_cora()
    assert not list(cache.glob("*"))
    assert len(fetch_cora().graph) == 3


def test_a_dropped_connection_is_retried(server, cache):
    server.n_dropped = 2
    assert len(fetch_cora().graph) == 3
    assert server.requests.count("cora.edge") == 3


def test_a_silent_server_is_given_up_on(server, cache, monkeypatch):
    server.shutdown()  # it still accepts connections
    monkeypatch.setattr(_downloads, "_TIMEOUT_SECONDS", 0.05)
    with pytest.raises(OSError, match="timed out"):
        fetch_cora()


def test_downloads_get_the_mode_of_any_new_file(cache, tmp_path):
    fetch_cora()
    (tmp_path / "plain").touch()
    assert os.stat(cache / "cora.edge").st_mode == os.stat(tmp_path / "plain").st_mode


def test_changed_content_is_refused(server, cache):
    server.files["cora.label"] = b"1\n1\n2\n"
    with pytest.raises(OSError, match=r"cora\.label .*checksum.*differs"):
        fetch_cora()
    assert not list(cache.glob("cora.label*"))


def test_a_missing_file_is_reported(server, cache):
    server.files.clear()
    with pytest.raises(OSError, match="404"):
        fetch_cora()


def test_offline(server, cache):
    server.shutdown()
    server.server_close()
    with pytest.raises(OSError, match=r"offline, save the file as .*cora\.edge"):
        fetch_cora()


def test_no_download_if_it_is_forbidden(server, cache):
    with pytest.raises(OSError, match="missing, and download_if_missing is False"):
        fetch_cora(download_if_missing=False)
    assert server.requests == []


def test_a_damaged_cache_is_replaced(cache):
    fetch_cora()
    (cache / "cora.label").write_text("1\n1\n1\n")
    with pytest.raises(OSError, match="damaged"):
        fetch_cora(download_if_missing=False)
    with pytest.warns(UserWarning, match="re-downloading"):
        assert fetch_cora().target.tolist() == [1, 0, 1]


def test_an_intact_cache_needs_no_server(server, cache):
    fetch_cora()
    server.files.clear()
    assert len(fetch_cora().graph) == 3
    assert server.requests == list(FILES)


@pytest.fixture
def reference(server, data_dir):
    """Serve the real files, and give a reader of their independent conversions."""
    for folder in (data_dir / "upstream", data_dir / "upstream_more"):
        for name in _sources.FILES:
            if (folder / name).exists():
                server.files[name] = (folder / name).read_bytes()

    return real_data.arrays_of


def assert_same_matrix(left, right):
    assert left.shape == right.shape
    assert (sp.csr_array(left) != right).nnz == 0


def assert_same_labels(bunch, expected):
    assert_same_matrix(bunch.graph.attributes, expected["attr"])
    assert_array_equal(bunch.target, expected["labels"])
    for mask in ("train_mask", "val_mask", "test_mask"):
        assert_array_equal(bunch[mask], expected[mask], strict=True)


@pytest.mark.parametrize(
    "name", ["blogcatalog", "flickr", "cora", "citeseer", "facebook"]
)
def test_the_real_files_give_the_benchmark_graphs(reference, name):
    graph, y = getattr(datasets, f"fetch_{name}")(return_X_y=True)
    expected, labels = load(name)
    assert (graph.adjacency != expected.adjacency).nnz == 0
    assert (graph.attributes != expected.attributes).nnz == 0
    assert y is None if labels is None else y.tolist() == labels.tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name, file", [("lastfm", "lastfm_2k"), ("gowalla", "gowalla")]
)
def test_users_and_items_come_in_the_published_split(reference, name, file):
    bunch = getattr(datasets, f"fetch_{name}")()
    expected = reference(f"users_items/{file}")
    shape = tuple(np.bincount(bunch.graph.sides))
    for part in ("train", "test"):
        links = sp.csr_array((bunch[part].weights, tuple(bunch[part].pairs.T)), shape)
        assert_same_matrix(links, expected[part])
    assert "Credit" in bunch.DESCR


def test_the_benchmarks_download_the_same_data_without_a_folder(
    reference, monkeypatch, tmp_path
):
    def loaded():
        events = real_data.load_events("collegemsg").events
        types, words, classes = real_data.load_typed("acm")
        workers, masks = real_data.load_labeled("tolokers")
        return [
            load("cora")[0].attributes.sum(),
            len(load("wiki_vote", folder="directed")[0].edges),
            [len(part) for part in real_data.load_users_and_items("lastfm_2k")],
            len(events),
            (sorted(part.nnz for part in types.values()), words.nnz, classes.sum()),
            (len(workers.edges), masks["labels"].sum(), masks["val_mask"].shape),
        ]

    expected = loaded()
    monkeypatch.setattr(real_data, "DATA", tmp_path / "absent")
    assert loaded() == expected
    assert real_data.available("graphs", ["cora", "pubmed"]) == ["cora"]
    with pytest.raises(real_data.MissingDataError, match="SKLEARN_LINKED_TEST_DATA"):
        load("pubmed")


def test_votes_keep_their_direction_and_ids(reference):
    graph, y = datasets.fetch_wiki_vote(return_X_y=True)
    assert graph.directed
    assert y is None
    assert_same_matrix(graph.adjacency, reference("directed/wiki_vote")["adj"])
    voter, candidate = graph.positions([30, 1412])
    assert graph.adjacency[voter, candidate] == 1


def test_messages_are_dated_events(reference):
    graph, expected = datasets.fetch_college_msg().graph, reference("events/collegemsg")
    assert graph.directed
    ends = np.column_stack([expected["source"], expected["target"]])
    assert_array_equal(graph.events.pairs, graph.names[ends])
    assert_array_equal(graph.events.times, expected["time"].astype("datetime64[s]"))
    assert graph.before("2004-04-17").events.pairs.tolist() == [[1, 2], [3, 4]]


@pytest.mark.filterwarnings("error")
def test_papers_have_two_types_of_link(reference):
    bunch, expected = datasets.fetch_acm(), reference("link_types/acm")
    assert bunch.graph.link_types == ["author", "subject"]
    assert_same_matrix(bunch.graph.adjacency_by_type["author"], expected["adj_pap"])
    assert_same_matrix(bunch.graph.adjacency_by_type["subject"], expected["adj_plp"])
    assert_same_labels(bunch, expected)


@pytest.mark.filterwarnings("error")
def test_workers_have_labels_and_ten_splits(reference):
    bunch, expected = datasets.fetch_tolokers(), reference("labelled/tolokers")
    assert_same_matrix(bunch.graph.adjacency, expected["adj"])
    assert_same_labels(bunch, expected)
