"""The graph embeddings that speed.py times beside ours.

Needs `pip install 'torch<2.9' torch_geometric pecanpy`. PecanPy needs numpy<2, so it
may live in another environment: name that one's `pecanpy` command in PECANPY.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np


def graph_autoencoder(graph, seed):
    """Train PyTorch Geometric's GAE as its authors do: 32 and 16 units, 200 epochs."""
    import torch
    from torch_geometric.nn import GAE, GCNConv

    class Encoder(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.first = GCNConv(graph.shape[1], 32, cached=True)
            self.second = GCNConv(32, 16, cached=True)

        def forward(self, x, links):
            return self.second(self.first(x, links).relu(), links)

    torch.manual_seed(seed)
    x = torch.tensor(graph.attributes.toarray())
    links = torch.tensor(np.array(graph.adjacency.nonzero()), dtype=torch.long)
    model = GAE(Encoder())
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(200):
        optimizer.zero_grad()
        model.recon_loss(model.encode(x, links), links).backward()
        optimizer.step()
    return model.encode(x, links).detach().numpy()


def node2vec(graph, seed, n_threads):
    """Run PecanPy with its defaults, in its fastest mode for p = q = 1."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "links.edg"), Path(folder, "vectors.npz")
        np.savetxt(source, graph.edges.pairs, fmt="%d", delimiter="\t")
        options = {"input": source, "output": target, "mode": "FirstOrderUnweighted"}
        options |= {"workers": n_threads, "random_state": seed}
        command = [os.environ.get("PECANPY", "pecanpy")]
        command += [f"--{name}={value}" for name, value in options.items()]
        subprocess.run(command, check=True, capture_output=True)
        with np.load(target) as found:
            vectors = np.zeros((len(graph), found["data"].shape[1]), np.float32)
            vectors[found["IDs"].astype(int)] = found["data"]
    return vectors
