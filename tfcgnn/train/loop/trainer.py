"""The Keras model that `fit` drives: a network, its objective, and the steps on each replica."""

from collections.abc import Callable
from typing import Any

from tfcgnn.keras2 import tf, tfgnn, without_autograph
from tfcgnn.models.ensemble import members_of
from tfcgnn.train.tasks.objectives import Objective, RunningMeans

Share = tuple[tfgnn.GraphTensor, tf.Tensor, tf.Tensor]  # an element of a `Feed`


class Trainer(tf.keras.Model):
    """Each replica's loss is its part of the whole batch's mean, so their gradients add up."""

    def __init__(
        self, network: tf.keras.Model, objective: Objective, targets: int, xla: bool
    ) -> None:
        super().__init__(name="trainer")
        self.network = network
        self.means = RunningMeans(targets)
        self._objective = objective
        self._learn, self._assess = self._with_gradients, self._cells
        if xla:  # not the update, as XLA cannot compile its exchange between replicas
            compiled = tf.function(jit_compile=True, autograph=False, reduce_retracing=True)
            self._learn, self._assess = compiled(self._learn), compiled(self._assess)

    def _with_gradients(
        self, graph: tfgnn.GraphTensor, targets: tf.Tensor, filled: tf.Tensor
    ) -> tuple[tuple[tf.Tensor, tf.Tensor], list[tf.Tensor]]:
        with tf.GradientTape() as tape:
            cells = self._cells(graph, targets, training=True)
            # Their sum, so that each member learns as it would alone.
            loss = tf.reduce_sum(cells[0]) * len(members_of(self.network)) / filled
            if penalties := self.network.losses:  # of the regularisers in a user's own model
                loss += tf.nn.scale_regularization_loss(tf.add_n(penalties))
        gradients = tape.gradient(
            loss, self.network.trainable_weights, unconnected_gradients="zero"
        )
        return cells, [tf.convert_to_tensor(gradient) for gradient in gradients]

    def _cells(
        self, graph: tfgnn.GraphTensor, targets: tf.Tensor, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The mean of the members' losses, and the measure of their mean output."""
        outputs = [member(graph, training=training) for member in members_of(self.network)]
        losses = [self._objective(targets, output)[0] for output in outputs]
        _, measures = self._objective(targets, tf.add_n(outputs) / len(outputs))
        return tf.add_n(losses) / len(losses), measures

    @without_autograph
    def train_step(self, data: Share) -> None:
        cells, gradients = self._learn(*data)
        self.optimizer.apply_gradients(zip(gradients, self.network.trainable_weights, strict=True))
        self.means.update_state(data[1], *cells)

    @without_autograph
    def test_step(self, data: Share) -> None:
        self.means.update_state(data[1], *self._assess(*data[:2]))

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
