"""What each paper's model adds to the default, summed up from the stored ablations."""

import numpy as np
import results


def rows_of(table):
    return results.read()[table]["rows"]


def variant_gains(table, variant):
    """Return the default's lead over a variant, in a table with a row for each."""
    rows = rows_of(table)
    names = [name for name in rows["Default"] if name != "Mean"]
    return [rows["Default"][name][0] - rows[variant][name][0] for name in names]


def network_gains():
    rows = results.joined(["recommendations", "recommendations_without_network"])
    return [
        cells["DropoutMFAE"][0] - cells["without its network"][0]
        for cells in rows.values()
    ]


def paper_contributions():
    comparisons = {
        "Segments, NMI, by training the RBM": variant_gains(
            "cluster_ablations", "Untrained"
        ),
        "Segments, NMI, by training it on pairs": variant_gains(
            "cluster_ablations", "RBM trained on single nodes"
        ),
        "Labels and numbers, by PairedRBM's features": variant_gains(
            "label_ablations", "No PairedRBM"
        ),
        "Recommendations, Recall@20, by DropoutMFAE's network": network_gains(),
    }
    for title, gains in comparisons.items():
        cells = {"Mean gain": np.mean(gains), "Least": min(gains), "Most": max(gains)}
        cells = {column: results.figures(gain) for column, gain in cells.items()}
        yield title, cells | {"Data sets": len(gains)}


TABLES = (paper_contributions,)
