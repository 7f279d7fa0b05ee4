"""Several models of one architecture, as one."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from tfcgnn.keras2 import tf, tfgnn
from tfcgnn.layers.shared.base import Layer, from_plain, serializable, to_plain
from tfcgnn.models.base import BuiltAtOnce
from tfcgnn.models.calibration import conformal_factor


@serializable
class Intervals(Layer):
    """Half an interval's width: factor x (the members' standard deviation + floor).

    This is split conformal prediction. The floor is there because members can agree by chance.
    """

    def __init__(self, outputs: int, name: str, **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs | {"dtype": "float32"})
        self.outputs = outputs
        unknown = tf.keras.initializers.Constant(np.nan)
        with tf.name_scope(name):
            self.factor = self.add_weight("factor", [outputs], None, unknown, trainable=False)
            self.floor = self.add_weight("floor", [outputs], None, unknown, trainable=False)

    def call(self, members: tf.Tensor) -> tf.Tensor:
        return self.factor * (tf.math.reduce_std(members, axis=0) + self.floor)

    def calibrate(self, members: np.ndarray, errors: np.ndarray, coverage: float) -> None:
        """`members` is `[members, rows, outputs]`, on rows that they were not trained on."""
        spreads = members.std(axis=0)
        floors = np.median(spreads, axis=0) / 2 + np.finfo(np.float32).tiny
        scores = errors / (spreads + floors)
        self.factor.assign([conformal_factor(column, coverage) for column in scores.T])
        self.floor.assign(floors)


@serializable
class Ensemble(BuiltAtOnce):
    """Gives the mean of its members' outputs, which for classes are logits."""

    def __init__(
        self, members: Sequence[tf.keras.Model], name: str = "ensemble", outputs: int | None = None
    ) -> None:
        super().__init__(name=name)
        self.members = list(members)
        self.intervals = Intervals(
            members[0].regression.units if outputs is None else outputs, name="intervals"
        )
        self.built = True
        if spec := members[0].save_spec():
            self._set_save_spec(*spec[0])  # or `save` would need a call first

    def call(self, graph: tfgnn.GraphTensor) -> tf.Tensor:
        return tf.reduce_mean([member(graph) for member in self.members], axis=0)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "members": to_plain(self.members),
            "outputs": self.intervals.outputs,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(from_plain(config["members"]), config["name"], config.get("outputs"))


def members_of(model: tf.keras.Model) -> list[tf.keras.Model]:
    return list(model.members) if isinstance(model, Ensemble) else [model]
