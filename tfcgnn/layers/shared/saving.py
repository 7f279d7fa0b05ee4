"""What Keras needs to load our models, and the one format in which it cannot save a user's."""

import dataclasses
import pkgutil
import traceback
from typing import Any

from tfcgnn.keras2 import tf, tfgnn

PACKAGE = "tfcgnn"


@dataclasses.dataclass(frozen=True)
class _NotYetImported:
    path: str

    def from_config(self, config: dict[str, Any]) -> Any:
        return pkgutil.resolve_name(self.path).from_config(config)


def register_unimported(*paths: str) -> None:
    """Lets Keras load each `module:Class`. Its import then puts the class itself in this place."""
    for path in paths:
        name = f"{PACKAGE}>{path.rpartition(':')[2]}"
        tf.keras.utils.get_custom_objects().setdefault(name, _NotYetImported(path))


def refuse_keras_file_with_graph_input() -> None:
    """For `get_config`, which Keras calls before it writes, but without saying what for.

    It would go on to fail on the input's spec, with a message about JSON.
    """
    for frame, _ in traceback.walk_stack(None):
        place = frame.f_globals.get("__name__", ""), frame.f_code.co_name
        if place == ("tf_keras.src.saving.saving_lib", "save_model"):
            inputs = tf.nest.flatten(getattr(frame.f_locals["model"], "inputs", None))
            if any(map(tfgnn.is_graph_tensor, inputs)):
                raise ValueError(
                    "Keras cannot put a Functional model with a GraphTensor input in a .keras "
                    "file, nor pickle or deep-copy it. Save it to a folder, as in "
                    "model.save('my_model'), and open that with tf.keras.models.load_model."
                )
