"""A user's Keras model as the network of a run."""

from typing import Any, Self

from tfcgnn.errors import InputError
from tfcgnn.graph_schema.features import with_encoded_examples
from tfcgnn.keras2 import tf
from tfcgnn.models.extended import is_plain_network
from tfcgnn.models.own import InTargetUnits, embeddings_in, mark_before_training
from tfcgnn.runs.config import RunConfig
from tfcgnn.runs.traced import traced_file
from tfcgnn.serving.agreement import check_on_full_graphs
from tfcgnn.settings.resolve import settings_of_mark

_GIVE_A_FUNCTION = "Give model= a function that makes it, such as lambda: MyModel(...)."


class OwnModel:
    """Within `with`, an instance is borrowed: it gets its own weights back at the end."""

    def __init__(self, given: Any) -> None:
        if not callable(given) or (isinstance(given, tf.Module) and not hasattr(given, "fit")):
            raise InputError("model= must be a tf.keras.Model, or a function that makes one.")
        self._given = given
        self.instance = given if isinstance(given, tf.keras.Model) else None
        self._weights: list[Any] | None = None
        self._recipes = (
            [(layer, layer.recipe) for layer in embeddings_in(given)] if self.instance else []
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._weights is not None:
            self._given.set_weights(self._weights)
        for layer, recipe in self._recipes:
            layer.recipe = recipe

    @property
    def honours_multiplicity(self) -> bool:
        return self.instance is not None and is_plain_network(self.instance)

    def graph_settings(self) -> dict[str, Any]:
        mark = mark_before_training(self.instance) if self.instance else None
        known = settings_of_mark(mark).of_preset_and_graphs() if mark else {}
        return {name: value for name, value in known.items() if name != "quotient"}

    def ops(self, config: RunConfig) -> tuple[tf.keras.Model, bytes]:
        """One member on one device, and its ops. A model that cannot be served is refused."""
        member = self.member(config, "model")
        check_on_full_graphs(
            lambda graph: member(with_encoded_examples(graph, config.features)), config.recipe
        )
        return member, traced_file(member, config)

    def member(self, config: RunConfig, name: str) -> tf.keras.Model:
        """The first has the instance's weights. Any others start anew."""
        is_first = not name.startswith("member_") or name == "member_0"
        if self.instance is None:
            inner = self._given()
            if not isinstance(inner, tf.keras.Model):
                raise InputError(f"model= made {type(inner).__name__}, not a tf.keras.Model.")
        else:  # a strategy needs variables that were made in its scope
            inner = self._given if is_first and not tf.distribute.has_strategy() else self._copy()
        member = InTargetUnits(inner, config.target_names, *config.scaling, name=name)
        member(with_encoded_examples(config.recipe.tensor([]), config.features))
        if self.instance is not None and is_first:
            self._weights = self._weights or self._given.get_weights()
            inner.set_weights(self._weights)
        return member

    def _copy(self) -> tf.keras.Model:
        classes = {type(layer).__name__: type(layer) for layer in self._given._flatten_layers()}
        try:
            with tf.keras.utils.custom_object_scope(classes):
                return type(self._given).from_config(self._given.get_config())
        except Exception as error:  # a user's own `get_config` may raise anything
            cause = str(error).strip().splitlines()[0][:120]
            raise InputError(f"the model cannot be copied ({cause}). {_GIVE_A_FUNCTION}") from error
