"""Cluster a generated graph, tune the hidden size, and cross-validate on links."""

import numpy as np
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import Pipeline

from sklearn_linked import DropoutMFAE, EdgePairer, HeuristicLinkPredictor, PairedRBM
from sklearn_linked.datasets import make_linked_blobs
from sklearn_linked.metrics import clustering_accuracy, link_auc, precision_at_k

graph, y = make_linked_blobs(2000, n_classes=6, attribute_signal=0.2, random_state=0)
print(graph)
pipe = Pipeline(
    [
        ("pairs", EdgePairer()),
        ("rbm", PairedRBM(random_state=0)),
        ("kmeans", KMeans(6, n_init=10, random_state=0)),
    ]
)
grid = {"rbm__n_components": [8, 32, 128]}
search = GridSearchCV(pipe, grid, scoring=link_auc, cv=3).fit(graph.edges)
print("Tuned hidden size:", search.best_params_["rbm__n_components"])

best = search.best_estimator_
results = {
    "Clusters with links": best.predict(graph),
    "Clusters without links": clone(best[1:]).fit_predict(graph.attributes),
}
for title, clusters in results.items():
    accuracy = clustering_accuracy(y, clusters)
    nmi = normalized_mutual_info_score(y, clusters, average_method="max")
    sizes = np.bincount(clusters).tolist()
    print(f"{title}: sizes {sizes}, accuracy {accuracy:.2f}, NMI {nmi:.2f}")

scoring = {"auc": link_auc, "precision": precision_at_k}
for model in DropoutMFAE(random_state=0), HeuristicLinkPredictor():
    scores = cross_validate(model, graph.edges, cv=3, scoring=scoring)
    auc, precision = scores["test_auc"].mean(), scores["test_precision"].mean()
    print(
        f"Cross-validated link prediction, {type(model).__name__}: "
        f"AUC {auc:.2f}, precision at 10 {precision:.3f}"
    )
