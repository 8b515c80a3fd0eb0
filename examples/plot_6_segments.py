"""
From a messy customer table to described segments
=================================================

One CSV file lists customers, with gaps, stray capitals, dates, prices and free text.
Another says who referred whom. We find the segments, and say what marks each.
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from sklearn_linked import AttributeTransformer, LinkedClustering
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.inspection import describe_clusters
from sklearn_linked.io import read_graph

# %%
# Write the files
# ---------------
# With files of your own, skip this step.
rng = np.random.default_rng(0)
referrals, kind = make_linked_blobs(450, 0, n_classes=3, mean_degree=5, random_state=0)
ids = np.array([f"C{number:03}" for number in range(450)])
wishes = ["student discount app", "family delivery weekend", "invoice bulk support"]
plans = [["free", "Free "], ["family", "FAMILY", "free"], ["business", "Business", ""]]
age = rng.normal(np.array([23, 41, 52])[kind], 6).round()
spend = rng.lognormal(np.log([90, 700, 4000])[kind], 0.5)
days = rng.exponential(np.array([200, 900, 1500])[kind]).round()
customers = {
    "id": ids,
    "age": np.where(rng.random(450) < 0.02, -9999, age),
    "spend": np.where(rng.random(450) < 0.1, "n/a", [f"${x:,.2f}" for x in spend]),
    "joined": pd.Timestamp("2025-01-01") - pd.to_timedelta(days, unit="D"),
    "plan": [rng.choice(plans[k]) for k in kind],
    "note": [f"Asked us about the {rng.choice(wishes[k].split())}" for k in kind],
}
temporary = tempfile.TemporaryDirectory()
folder = Path(temporary.name)
pd.DataFrame(customers).to_csv(folder / "customers.csv", index=False)
links = pd.DataFrame(ids[referrals.edges.pairs], columns=["source", "target"])
links.to_csv(folder / "referrals.csv", index=False)

# %%
# Find and describe the segments
# ------------------------------
graph = read_graph(folder / "referrals.csv", nodes=folder / "customers.csv")
pipe = make_pipeline(AttributeTransformer(), LinkedClustering(random_state=0))
segments = pipe.fit_predict(graph)

print(pipe[0].column_kinds_)
for segment, row in describe_clusters(graph, segments).iterrows():
    print(f"\nSegment {segment}: {row['size']} customers, such as", *row["typical"])
    print("    high:", row["high"])
    print("    low:", row["low"])

# %%
# Why this many?
# --------------
temporary.cleanup()
scores = pd.Series(pipe[-1].scores_)
scores.plot.bar(rot=0, xlabel="Number of segments", ylabel="Score")
plt.show()
