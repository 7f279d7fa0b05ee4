"""The Keras model that `fit` drives: a network, its objective, and the steps on each replica."""

from collections.abc import Callable, Sequence
from typing import Any

from tfcgnn.data.feed import Share
from tfcgnn.graph_schema import names
from tfcgnn.graph_schema.segments import owners
from tfcgnn.keras2 import tf, without_autograph
from tfcgnn.models.ensemble import members_of
from tfcgnn.train.tasks.objectives import Objective, RunningMeans

Cells = tuple[tf.Tensor, tf.Tensor, tf.Tensor]  # each cell's weight, loss and measure


class Trainer(tf.keras.Model):
    """Each replica's loss is its part of the whole batch's mean, so their gradients add up.

    The mean over the sites' labels counts as much as that over the graphs'.
    """

    def __init__(
        self, network: tf.keras.Model, objectives: Sequence[Objective], targets: int, xla: bool
    ) -> None:
        super().__init__(name="trainer")
        self.network = network
        self.means = RunningMeans(targets)
        self._objectives = tuple(objectives)  # of the graphs and, if they have targets, the sites
        self._learn, self._assess = self._with_gradients, self._cells
        if xla:  # not the update, as XLA cannot compile its exchange between replicas
            compiled = tf.function(jit_compile=True, autograph=False, reduce_retracing=True)
            self._learn, self._assess = compiled(self._learn), compiled(self._assess)

    def _with_gradients(self, share: Share) -> tuple[list[Cells], list[tf.Tensor]]:
        with tf.GradientTape() as tape:
            cells = self._cells(share, training=True)
            sums = tf.stack([tf.reduce_sum(weights * losses) for weights, losses, _ in cells])
            means = tf.math.divide_no_nan(sums, share.totals[: len(cells)])
            # Their sum, so that each member learns as it would alone.
            loss = tf.reduce_sum(means) * len(members_of(self.network))
            if penalties := self.network.losses:  # of the regularisers in a user's own model
                loss += tf.nn.scale_regularization_loss(tf.add_n(penalties))
        gradients = tape.gradient(
            loss, self.network.trainable_weights, unconnected_gradients="zero"
        )
        return cells, [tf.convert_to_tensor(gradient) for gradient in gradients]

    def _cells(self, share: Share, training: bool = False) -> list[Cells]:
        graph, members = share.graph, members_of(self.network)
        if len(self._objectives) == 1:
            outputs = [member(graph, training=training) for member in members]
            return [(share.weights, *_judged(self._objectives[0], share.targets, outputs))]
        both = [member(graph, training=training, whole=True) for member in members]
        labels = graph.node_sets[names.of_sites(graph.node_sets)][names.SITE_LABELS]
        node_of = owners(labels.row_lengths(), tf.shape(labels.values)[0], tf.int64)
        values, weights = tf.split(labels.values, 2, axis=1)
        on_sites = [tf.gather(one.nodes, node_of) for one in both]
        return [
            (
                share.weights,
                *_judged(self._objectives[0], share.targets, [one.graphs for one in both]),
            ),
            (weights, *_judged(self._objectives[1], values, on_sites)),
        ]

    @without_autograph
    def train_step(self, data: Share) -> None:
        cells, gradients = self._learn(data)
        self.optimizer.apply_gradients(zip(gradients, self.network.trainable_weights, strict=True))
        self.means.update_state(*cells)

    @without_autograph
    def test_step(self, data: Share) -> None:
        self.means.update_state(*self._assess(data))

    def make_train_function(self, force: bool = False) -> Callable[[Any], dict[str, tf.Tensor]]:
        self.train_function: Any = self.train_function or self._repeated(self.train_step)
        return self.train_function

    def make_test_function(self, force: bool = False) -> Callable[[Any], dict[str, tf.Tensor]]:
        self.test_function: Any = self.test_function or self._repeated(self.test_step)
        return self.test_function

    def _repeated(self, step: Callable[[Share], None]) -> Any:
        """Keras's own loop traces the step twice, and joins the replicas' metrics at every step."""

        @tf.function(autograph=False)
        @without_autograph
        def run(iterator: Any) -> dict[str, tf.Tensor]:
            def body(done: tf.Tensor) -> tuple[tf.Tensor]:
                self.distribute_strategy.run(step, (next(iterator),))
                return (done + 1,)

            steps = tf.convert_to_tensor(self.steps_per_execution)
            tf.while_loop(lambda done: done < steps, body, (tf.zeros_like(steps),))
            return self.means.result()

        return run


def _judged(
    objective: Objective, targets: tf.Tensor, outputs: Sequence[tf.Tensor]
) -> tuple[tf.Tensor, tf.Tensor]:
    """The mean of the members' losses, and the measure of their mean output."""
    losses = [objective(targets, output)[0] for output in outputs]
    _, measures = objective(targets, tf.add_n(outputs) / len(outputs))
    return tf.add_n(losses) / len(losses), measures
