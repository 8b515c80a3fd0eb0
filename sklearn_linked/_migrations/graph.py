"""Older formats of a pickled graph, alone or inside a model."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .._graph.link_table import LinkTable
from .._graph.links import Links
from .._graph.times import are_dates
from .._utils.sparse import entry_rows, wrap_csr

State = dict[str, Any]


def upgrade_graph(state: State, version: int) -> State:
    """Return a graph's state in the present format."""
    if version < 2:
        events = events_from_format_1(wrap_csr(**state["adjacency"]), state["times"])
        state["links"] = {
            "matrices": [state["adjacency"]],
            "directed": False,
            "type_names": None,
            "source_masks": [None],
            "events": None if events is None else events._asdict(),
            "symmetrize": "max",
            "recency": None,
        }
    if version < 3:
        links = state["links"] | dict.fromkeys(["one_way", "time_zone", "known_until"])
        links["is_unweighted"] = False
        if links["recency"] is not None:
            links["events"] = _events_from_decayed_sums(links)._asdict()
            links["known_until"] = links["recency"]["now"]
            if links["symmetrize"] == "mutual":  # these events run one way only
                links["symmetrize"] = "max"
        state["links"] = links
    return state


def events_from_format_1(
    adjacency: sp.csr_array, times: np.ndarray | None
) -> LinkTable | None:
    """Read `times` that run parallel to the entries: each link becomes one event."""
    if times is None:
        return None
    entries = LinkTable(entry_rows(adjacency), adjacency.indices, adjacency.data, times)
    once = np.flatnonzero(entries.sources < entries.targets)
    return entries.take(once[np.argsort(times[once], kind="stable")])


def _events_from_decayed_sums(state: State) -> LinkTable:
    """Return events that give a format 2 model the sums it kept in their place.

    It kept each link's total weight, and its decayed weight under a few half-lives.
    One event for each of these numbers can match them all.
    """
    recency = state["recency"]

    def links_of(matrices: list[State]) -> Links:
        parts = tuple(wrap_csr(**matrix) for matrix in matrices)
        return Links(parts, state["directed"], state["type_names"])

    table = links_of(state["matrices"]).unordered_table()
    half_lives = np.array([np.inf, *recency["half_lives"]])
    decayed = [links_of(matrices).weights_at(table) for matrices in recency["matrices"]]
    sums = np.array([table.weights, *decayed], np.float64)

    # A link's latest event is as old as a lone event that decays alike.
    latest = np.zeros(table.n_rows)
    if decayed:
        shortest = half_lives.argmin()
        share = np.abs(sums[shortest] / sums[0]).clip(2.0**-60, 1)
        latest = -half_lives[shortest] * np.log2(share)
    steps = np.append(0, 2 * half_lives[1:])
    decays = np.exp2(-steps / half_lives[:, None])
    weights = np.linalg.solve(decays, sums * np.exp2(latest / half_lives[:, None]))

    events = LinkTable.concat([table] * len(steps))
    ages = (latest + steps[:, None]).ravel()
    if are_dates(recency["now"]):
        now = recency["now"].astype(f"{recency['now'].dtype.kind}8[us]")
        times = now - (ages * 1e6).astype("m8[us]")
    else:
        times = recency["now"] - ages
    events = events._replace(weights=weights.ravel().astype(np.float32), times=times)
    return events.take(np.argsort(times, kind="stable"))
