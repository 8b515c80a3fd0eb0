"""
What to watch next
==================

On a timed graph, :class:`~sklearn_linked.DropoutMFAE` learns which item follows which.
Each viewer's last event is held out, and the model is compared with one that ignores
time, and with popularity.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_linked import DropoutMFAE, Graph, HeuristicLinkPredictor
from sklearn_linked.metrics import hit_rate_at_k

# Generated viewers mostly go on to the next of 200 episodes, and at times jump.
N_VIEWERS, N_DAYS = 600, 8
rng = np.random.default_rng(0)
shape = N_VIEWERS, N_DAYS
strides = np.where(rng.random(shape) < 0.25, rng.integers(200, size=shape), 1)
strides[:, 0] = rng.integers(200, size=N_VIEWERS)
viewers, days = np.indices(shape)
log = pd.DataFrame(
    {
        "source": viewers.ravel(),
        "target": strides.cumsum(axis=1).ravel() % 200,
        "time": days.ravel(),
    }
)
events = Graph.from_edgelist(log, bipartite=True).events
is_last = events.times == N_DAYS - 1
train, test = events[~is_last], events[is_last]

models = {
    "DropoutMFAE": DropoutMFAE(32, random_state=0),
    "Without time and order": DropoutMFAE(32, half_life=None, random_state=0),
    "Popularity": HeuristicLinkPredictor("popularity"),
}
lengths = [1, 2, 5, 10]
hit_rates = {}
for name, model in models.items():
    model.fit(train)
    hit_rates[name] = [hit_rate_at_k(model, test, k=k) for k in lengths]
table = pd.DataFrame(hit_rates, index=lengths)
table.plot(marker="o", xlabel="Length of the list", ylabel="Hit rate", xticks=lengths)
plt.show()

# %%
# A guest's clicks are a session. The same two episodes in another order give another
# list.
for episodes in [30, 120], [120, 30]:
    clicks = pd.DataFrame({"source": -1, "target": episodes, "time": [8, 9]})
    session = Graph.from_edgelist(clicks, bipartite=True)
    print(episodes, models["DropoutMFAE"].recommend([-1], 3, graph=session)[0][0])
