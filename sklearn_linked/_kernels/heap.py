"""Keeping the k best (score, node) entries in a heap whose root is the worst.

A heap starts full of (-inf, -1). Of two equal scores the lower node is the better.
"""

from typing import Any

from .jit import helper


@helper
def is_worse(score: Any, node: Any, other_score: Any, other_node: Any) -> Any:
    """Tell whether the first entry ranks after the second."""
    return (score < other_score) | ((score == other_score) & (node > other_node))


@helper
def replace_worst(scores: Any, nodes: Any, size: Any, score: Any, node: Any) -> None:
    """Put an entry in place of the root of the first `size` entries."""
    slot = 0
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        if child + 1 < size and is_worse(
            scores[child + 1], nodes[child + 1], scores[child], nodes[child]
        ):
            child += 1
        if not is_worse(scores[child], nodes[child], score, node):
            break
        scores[slot], nodes[slot] = scores[child], nodes[child]
        slot = child
    scores[slot], nodes[slot] = score, node


@helper
def sort_best_first(scores: Any, nodes: Any) -> None:
    """Turn a heap into a ranking."""
    for size in range(len(scores) - 1, 0, -1):
        score, node = scores[size], nodes[size]
        scores[size], nodes[size] = scores[0], nodes[0]
        replace_worst(scores, nodes, size, score, node)


@helper
def lower_bound(values: Any, start: Any, stop: Any, value: Any) -> Any:
    """Return the first place of the sorted `values[start:stop]` not below `value`."""
    low, high = start, stop
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def contains(values: Any, start: Any, stop: Any, value: Any) -> Any:
    """Tell whether the sorted `values[start:stop]` hold `value`."""
    place = lower_bound(values, start, stop, value)
    return place < stop and values[place] == value
