"""Values for the gaps in a table of features, since most estimators take none."""

import numpy as np

from .features import Feature


def gap_values(features: list[Feature], table: np.ndarray) -> np.ndarray:
    """Return the longest recency for a recency, and otherwise the median.

    Sums and counts have no gaps, unless a row lacks the parent that they belong to.
    """
    found = np.zeros(len(features), np.float32)
    for index, (feature, column) in enumerate(zip(features, table.T, strict=True)):
        while feature[0] in ("parent", "recent"):
            feature = feature[-1]
        statistic = feature[2] if feature[0] == "children" else None
        values = column[~np.isnan(column)]
        if len(values) and statistic not in ("sum", "tenure"):
            found[index] = values.max() if statistic == "recency" else np.median(values)
    return found


def describe_values(
    features: list[Feature], table: np.ndarray
) -> dict[str, np.ndarray]:
    """Return `gap_values`, and the typical row that explanations compare with."""
    typical = np.full(len(features), np.nan, np.float32)
    is_mostly_given = np.isnan(table).mean(axis=0) <= 0.5
    typical[is_mostly_given] = np.nanmedian(table[:, is_mostly_given], axis=0)
    return {"gap_values": gap_values(features, table), "typical": typical}


def without_gaps(table: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the table with each column's gaps filled."""
    return np.where(np.isnan(table), values, table)
