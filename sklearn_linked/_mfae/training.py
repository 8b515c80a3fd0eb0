"""Minibatch SGD for MF+AE, with dropout and negative sampling."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .._graph import GraphData
from .._graph.relations import Relation
from .._kernels.optimizer import DenseOptimizer, RowOptimizer
from .._training.columns import ColumnSampler
from .._training.schedule import Schedule, draw_seed
from .._utils.sparse import row_counts
from .model import WEIGHT_NAMES, Dropout, Model
from .objective import Examples, Objective, PenalizedObjective
from .ranking import RankingObjective

# The absent links' total weight against the present ones', in the balanced loss.
_ABSENT_RATIO = 2.0
_BIAS_RATE = 0.1
# The ranking loss draws popular items more often, and does not correct for it. Its
# cosines then learn taste, and leave popularity to the degree term.
_POPULARITY_EXPONENT = 0.5
# With two node sets, the second set's rows matter only for its embeddings, so they are
# trained in only one batch in this many.
_REVERSE_PERIOD = 3
# On a graph with more nodes, a row is updated more often in an epoch, so the weight
# decay of each step is lowered.
_FULL_DECAY_NODES = 1000
_DECAY_POWER = 0.7


class _NegativeSampling(NamedTuple):
    """The nodes of one relation, and how their absent links are drawn and weighted."""

    is_source: np.ndarray
    sampler: ColumnSampler
    weight: float


class Minibatch(NamedTuple):
    """A batch of nodes, the negative samples drawn for it, and its dropout's seed."""

    rows: np.ndarray
    columns: np.ndarray
    absent_weight: float
    rate: float
    seed: int


class Settings(NamedTuple):
    """What the estimator's parameters say about each step."""

    dropout: Dropout
    is_penalized: bool
    rho: float
    alpha: float


class Descent:
    """Takes gradient steps on a `Model`, in place. `history` resumes its optimizers."""

    def __init__(
        self, model: Model, settings: Settings, history: dict[str, np.ndarray]
    ) -> None:
        self.model, self.settings = model, settings
        self.optimizers = {}
        for name in WEIGHT_NAMES:
            length = model.output_length if name == "node_decoder" else 0
            weights = getattr(model, name)
            self.optimizers[name] = RowOptimizer(weights, history.get(name), length)
        self.bias_optimizer = DenseOptimizer(model.biases)

    @property
    def history(self) -> dict[str, np.ndarray]:
        """The optimizers' own arrays, by the name of their weights."""
        return {name: optimizer.history for name, optimizer in self.optimizers.items()}

    def take(self, steps: Iterable[Minibatch], examples: Examples) -> float:
        """Take the steps, and return their total loss."""
        dropout, is_penalized, rho, alpha = self.settings
        objective_class = PenalizedObjective if is_penalized else Objective
        if self.model.ranks:
            objective_class = RankingObjective
        objective, total = objective_class(self.model, examples, rho), 0.0
        for rows, columns, absent_weight, rate, seed in steps:
            loss, gradients, bias_errors = objective.gradients(
                rows, columns, absent_weight, dropout._replace(seed=seed)
            )
            for name, (batch, factors, drawn, dense) in gradients.items():
                self.optimizers[name].step(batch, factors, rate, alpha, drawn, dense)
            self.bias_optimizer.step(bias_errors, rate * _BIAS_RATE)
            total += loss
        return total


class Trainer:
    """Draws the steps of each epoch on a graph, for its `descent` to take."""

    def __init__(
        self,
        model: Model,
        graph_data: GraphData,
        settings: Settings,
        *,
        n_negatives: int | None,
        rng: np.random.Generator,
        history: dict[str, np.ndarray],
    ) -> None:
        self.model, self.rng = model, rng
        decay = min(_FULL_DECAY_NODES / len(graph_data), 1) ** _DECAY_POWER
        settings = settings._replace(alpha=settings.alpha * decay)
        self.descent = Descent(model, settings, history)
        self._n_negatives = n_negatives
        self.learn_from(graph_data)

    def learn_from(self, graph_data: GraphData) -> None:
        """Train on this graph from now on. It must have the same nodes."""
        self.examples = Examples.of(self.model, graph_data)
        relation = graph_data.relation()
        relations = [relation]
        if relation.is_bipartite and not self.model.ranks:
            relations.append(relation.reversed())
        self._negatives = [self._sampling(part) for part in relations]

    def _sampling(self, relation: Relation) -> _NegativeSampling:
        rows, columns = relation.sources, relation.targets
        degrees = row_counts(self.examples.inputs)
        if relation.is_bipartite and not self.model.is_plain:
            # A node without links may be new, so its absent links say nothing.
            columns = columns[degrees[columns] > 0]
        size = min(self._n_negatives or len(columns), len(columns))
        frequencies = np.ones(len(columns))
        if self.model.ranks:
            frequencies = degrees[columns].clip(1) ** _POPULARITY_EXPONENT
        sampler = ColumnSampler(columns, frequencies, size, self.rng)
        n_present = row_counts(self.examples.targets)[rows].sum()
        weight = _ABSENT_RATIO * max(n_present, 1) / max(len(rows) * len(columns), 1)
        if self.model.is_plain or self.model.ranks:
            weight = 1.0
        weight *= len(columns) / max(size, 1)
        return _NegativeSampling(relation.reversed().is_target, sampler, weight)

    def steps(self, schedule: Schedule, epoch: int) -> Iterator[Minibatch]:
        """Yield the steps of one pass over the scheduled nodes."""
        for index, (rows, rate) in enumerate(schedule.batches(epoch, self.rng)):
            has_both_sets = (
                self.model.is_plain or (index + epoch) % _REVERSE_PERIOD == 0
            )
            sides = self._negatives if has_both_sets else self._negatives[:1]
            for is_source, sampler, weight in sides:
                sources = rows[is_source[rows]]
                (columns,), _ = sampler.draw()
                if len(sources) and len(columns):
                    seed = draw_seed(self.rng)
                    yield Minibatch(sources, columns, weight, rate, seed)
