"""Time `read_graph` against pandas, and measure how loading events scales."""

import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv

from sklearn_linked import Graph
from sklearn_linked.io import read_graph

LAYOUTS = ("integers", "texts", "texts+dates", "texts+US dates", "wide nodes")
N_LINKS = 1_000_000
RUNS = range(3)  # the fastest counts
US_DATE = "%m/%d/%y %I:%M %p"


def cpu_seconds(function, *args, **options):
    start = time.process_time()
    function(*args, **options)
    return time.process_time() - start


def random_events(n_rows):
    """Return links in no order, among a tenth as many nodes, over ten years."""
    rng = np.random.default_rng(0)
    ids = rng.permutation(n_rows)[: n_rows // 10]
    table = pd.DataFrame({end: rng.choice(ids, n_rows) for end in ("source", "target")})
    table["weight"] = rng.integers(1, 6, n_rows)
    table["time"] = rng.integers(1_400_000_000, 1_700_000_000, n_rows)
    return table


def write_files(folder, layout, n_rows):
    """Write an edge list and, for "wide nodes", 2,000 nodes of 1,000 numbers."""
    paths = [folder / "edges.csv"]
    edges = random_events(20_000 if layout == "wide nodes" else n_rows)
    if layout == "wide nodes":
        ids = np.unique(edges[["source", "target"]])
        values = np.random.default_rng(0).random((len(ids), 1000))
        paths.append(folder / "nodes.csv")
        pd.DataFrame(values, pd.Index(ids, name="id")).add_prefix("x").to_csv(paths[1])
    if layout.startswith("texts"):
        for end in ("source", "target"):
            edges[end] = "user" + edges[end].astype(str)
    if layout.endswith("dates"):
        edges["time"] = pd.to_datetime(edges["time"], unit="s")
    spelling = US_DATE if "US" in layout else None
    edges.to_csv(paths[0], index=False, date_format=spelling)
    return paths


def read_with_pandas(paths, layout):
    """Read as a user would who knows the columns and the spelling of dates."""
    edges, *nodes = map(pd.read_csv, paths)
    if layout.endswith("dates"):
        spelling = US_DATE if "US" in layout else "ISO8601"
        edges["time"] = pd.to_datetime(edges["time"], format=spelling)
    return Graph.from_edgelist(edges, *nodes)


def reading_files():
    warnings.filterwarnings("ignore", "Dropped .* self loop")
    for layout in LAYOUTS:
        with tempfile.TemporaryDirectory() as folder:
            paths = write_files(Path(folder), layout, N_LINKS)
            baseline = min(cpu_seconds(read_with_pandas, paths, layout) for _ in RUNS)
            ours = min(cpu_seconds(read_graph, *paths) for _ in RUNS)
        yield layout, {"``read_graph``, s": ours, "Ratio to pandas": ours / baseline}


def read_and_factorize(path):
    """Do the least that any reader must: parse the file, and number its ids."""
    table = pyarrow.csv.read_csv(path)
    pd.factorize(pd.concat([table[end].to_pandas() for end in ("source", "target")]))


def two_million_links():
    warnings.filterwarnings("ignore", "Dropped .* self loop")
    edges = random_events(2 * N_LINKS).drop(columns="time")
    named = edges.assign(
        **{k: "user" + edges[k].astype(str) for k in edges.columns[:2]}
    )
    for layout, table in (("integers", edges), ("texts", named)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "edges.csv")
            table.to_csv(path, index=False)
            baseline = min(cpu_seconds(read_and_factorize, path) for _ in RUNS)
            ours = min(cpu_seconds(read_graph, path) for _ in RUNS)
        yield layout, {"``read_graph``, s": ours, "Ratio to pyarrow": ours / baseline}


def loading_events():
    """The worse of directed and typed, and plain. The peak includes the table."""
    warnings.filterwarnings("ignore", "Dropped .* self loop")
    for n_rows in N_LINKS, 10 * N_LINKS:
        tracemalloc.start()
        table = random_events(n_rows)
        table["kind"] = pd.Categorical.from_codes(table["weight"] % 2, ["call", "pay"])
        typed = cpu_seconds(Graph.from_edgelist, table, directed=True, link_type="kind")
        plain = cpu_seconds(Graph.from_edgelist, table.drop(columns="kind"))
        peak = tracemalloc.get_traced_memory()[1] / 1e9
        tracemalloc.stop()
        yield f"{n_rows:,}", {"Seconds": max(typed, plain), "Peak GB": peak}


TABLES = reading_files, two_million_links, loading_events
