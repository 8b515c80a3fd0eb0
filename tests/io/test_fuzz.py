"""Whatever is done to a file, our parsers give a graph or a ValueError."""

import datetime
import json
import random
import re

import networkx as nx
import numpy as np
import pytest

from sklearn_linked.io import read_database, read_graph

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
N_MUTATIONS = 50
GRAPH = nx.Graph([("a", "b", {"weight": 2.5}), ("b", "c", {"weight": 1})])
nx.set_node_attributes(GRAPH, 3, "age")
TABLE = 'id,joined,x,bio\na,31/1/24,"1,5",hi\nb,1/2/24,,"two\nlines"\nc,,3,\n'
SAMPLES = {
    "g.csv": "from,to,weight,date\na,b,1.5,2024-01-31 10:00Z\nb,c,2,2024-02-01\n",
    "g.txt": "% sym positive\n% 2 3 3\n1 2 5 1407470400\n2 3 1 1407470500\n",
    "matrix.csv": ",a,b,c\na,0,1,2\nb,1,0,0\nc,2,0,0\n",
    "nodes.csv": TABLE,
    "table.csv": TABLE,
    "g.sif": "a pp b c\nb pd c\nz\n",
    "g.adjlist": "a b c # note\nb c\n",
    "g.edgelist": "a b {'weight': 2}\nb c {}\n",
    "g.net": '*Vertices 3\n1 "a"\n*Arcs :1 "x"\n1 2 3 [1-2]\n*Matrix\n0 1 0\n',
    "g.mtx": "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 2\n3 2 1\n",
    "g.graphml": "\n".join(nx.generate_graphml(GRAPH)),
    "g.gexf": "\n".join(nx.generate_gexf(GRAPH))
    .replace(str(datetime.date.today()), "")
    .replace("<edge ", '<edge start="1" '),
    "g.gml": "\n".join(nx.generate_gml(GRAPH)),
    "g.json": json.dumps(nx.node_link_data(GRAPH, edges="links")),
}
PIECES = [*"\"'\n,;\t #%*[]{}:<>-0\u00b2", "", "-1", "1e999", "nan", "null", "[]", "{}"]
PIECES += ["9" * 30, "true", "Total", "source", "::", "2024-13-45"]


def mutated(text, rng):
    """Replace, copy or delete a few words, marks or lines."""
    parts = re.findall(
        rng.choice([r"\w+|\W", r"\w+|\W", r".*\n?", r'"\w*"|\w+|\W']), text
    )
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(parts))
        parts[at] = rng.choice([rng.choice(PIECES), rng.choice(parts), parts[at] * 2])
    return "".join(parts)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gives_a_graph_or_an_error(write, name):
    rng, messages = random.Random(name), []
    for _ in range(N_MUTATIONS):
        path = write(mutated(SAMPLES[name], rng), name)
        try:
            if name == "table.csv":
                keys = {"primary_keys": {"table": "id"}, "times": {"table": "joined"}}
                assert list(read_database(path.parent, **keys).tables) == ["table"]
                continue
            files = [write("a,b\n"), path] if name == "nodes.csv" else [path]
            assert np.isfinite(read_graph(*files).edges.weights).all()
        except ValueError as error:
            messages.append(str(error))
    assert 0 < len(messages) < N_MUTATIONS
    assert all(str(path.parent) in text or "table" in text.lower() for text in messages)
