"""How well k-means finds known classes in features."""

from sklearn.cluster import KMeans

from sklearn_linked.metrics import clustering_accuracy


def kmeans(n_clusters=4):
    return KMeans(n_clusters, n_init=3, random_state=0)


def accuracy(features, y):
    return clustering_accuracy(y, kmeans(len(set(y))).fit_predict(features))
