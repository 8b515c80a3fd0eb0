"""Kernels that describe the graph around a pair. The work for a hub is bounded."""

from typing import Any

import numpy as np

from .._kernels import scratch
from .._kernels.heap import contains
from .._kernels.jit import (
    Indices,
    OutMatrix,
    OutVector,
    Part,
    helper,
    interleaved,
    parallel_kernel,
    share,
)

# Triangles are counted among at most this many nodes.
FEW_NEIGHBORS = 24
# The links that a search for a shortest path may follow.
SEARCH_BUDGET = 4000


@helper
def _degree(indptr: Any, node: Any) -> Any:
    return indptr[node + 1] - indptr[node]


@helper
def _linked_share(indptr: Any, indices: Any, nodes: Any) -> Any:
    """Return the share of the pairs among `nodes` that are linked."""
    count = 0
    for slot in range(len(nodes)):
        start, stop = indptr[nodes[slot]], indptr[nodes[slot] + 1]
        for other in range(slot):
            count += contains(indices, start, stop, nodes[other])
    return 2 * count / max(len(nodes) * (len(nodes) - 1), 1)


@parallel_kernel
def clustering(
    part: Part,
    indptr: Indices,
    indices: Indices,
    sample_indptr: Indices,
    sample_indices: Indices,
    out: OutVector,
) -> None:
    """Write the clustering coefficient of each row of sampled neighbors."""
    for row in share(part, len(out)):
        neighbors = sample_indices[sample_indptr[row] : sample_indptr[row + 1]]
        out[row] = _linked_share(indptr, indices, neighbors)


@parallel_kernel
def common_neighbors(
    part: Part,
    indptr: Indices,
    indices: Indices,
    sample_indptr: Indices,
    sample_indices: Indices,
    first: Indices,
    second: Indices,
    out: OutMatrix,
) -> None:
    """Write four statistics of each pair's shared neighbors.

    They are the count, Adamic-Adar, resource allocation, and the density of links among
    them. The neighbors of `first` are sampled, so it should have the smaller degree.
    """
    shared = scratch.empty(part, FEW_NEIGHBORS, np.int32)
    for pair in share(part, len(first)):
        i, j = first[pair], second[pair]
        neighbors = sample_indices[sample_indptr[i] : sample_indptr[i + 1]]
        count, adamic_adar, allocation = 0, 0.0, 0.0
        for node in neighbors:
            if contains(indices, indptr[j], indptr[j + 1], node):
                shared[count % FEW_NEIGHBORS] = node
                count += 1
                adamic_adar += 1 / np.log(max(_degree(indptr, node), 2))
                allocation += 1 / _degree(indptr, node)
        scale = _degree(indptr, i) / max(len(neighbors), 1)
        out[pair, 0] = scale * count
        out[pair, 1] = scale * adamic_adar
        out[pair, 2] = scale * allocation
        out[pair, 3] = _linked_share(indptr, indices, shared[:count])


@helper
def _search(
    indptr: Any, indices: Any, i: Any, j: Any, owner: Any, queues: Any, ends: Any
) -> Any:
    """Search breadth first from both ends, the cheaper one next, until they meet."""
    queues[0, 0], queues[1, 0] = i, j
    owner[i], owner[j] = 1, 2
    heads, tails, costs = ends[0], ends[1], ends[2]
    heads[:], tails[:] = 0, 1
    costs[0], costs[1] = _degree(indptr, i), _degree(indptr, j)
    distance, budget, has_met = 1, SEARCH_BUDGET, i == j
    while not has_met and 0 < min(costs[0], costs[1]) <= budget:
        end = int(costs[1] < costs[0])
        budget -= costs[end]
        frontier = queues[end, heads[end] : tails[end]]
        heads[end], costs[end] = tails[end], 0
        for node in frontier:
            for neighbor in indices[indptr[node] : indptr[node + 1]]:
                has_met |= owner[neighbor] == 2 - end
                if owner[neighbor] == 0:
                    owner[neighbor] = 1 + end
                    queues[end, tails[end]] = neighbor
                    tails[end] += 1
                    costs[end] += _degree(indptr, neighbor)
            if has_met:
                break
        distance += not has_met
    for end in range(2):
        for node in queues[end, : tails[end]]:
            owner[node] = 0
    return distance


@parallel_kernel
def distances(
    part: Part,
    indptr: Indices,
    indices: Indices,
    first: Indices,
    second: Indices,
    out: OutVector,
) -> None:
    """Write connected pairs' distances; a search cut short gives a lower bound."""
    owner = scratch.zeros(part, len(indptr) - 1, np.int8)
    ends = scratch.empty(part, (3, 2), np.int64)
    queues = scratch.empty(part, (2, SEARCH_BUDGET + 1), np.int32)
    for pair in interleaved(part, len(first)):
        out[pair] = _search(
            indptr, indices, first[pair], second[pair], owner, queues, ends
        )
