"""What a family of models provides. Nothing here loads TensorFlow.

Everything else in the package reaches a family through this contract alone, so `register` is all
that a new one needs.
"""

import abc
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.settings.presets import add_presets, for_size
from tfcgnn.settings.resolve import Settings, resolve

if TYPE_CHECKING:
    from tfcgnn.keras2 import tf, tfgnn
    from tfcgnn.models.recipe import GraphRecipe

# From the tensors of a request to the `structures` signature, to their full graphs.
InGraphBuilder = Callable[[Mapping[str, "tf.Tensor"]], "tfgnn.GraphTensor"]


class Family(abc.ABC):
    """Settings, a graph builder, a schema and a model that belong together.

    The methods that need TensorFlow import it themselves, so that input is checked before that.

    Attributes:
        settings: A frozen pydantic dataclass. Its `FAMILY` is the family's name, and its
            `OF_GRAPHS` names the fields that decide the graphs.
        presets: What each preset changes from the defaults.
    """

    settings: ClassVar[Any]
    presets: ClassVar[Mapping[str, dict[str, Any]]]

    @abc.abstractmethod
    def graphs(self, items: Sequence[Any], recipe: "GraphRecipe") -> list[Any]:
        """For each crystal, molecule or network, its graph, or the InputError that says why not.

        A graph is a dataclass of arrays, with `labels` and `node_of_site` among its attributes.
        """

    @abc.abstractmethod
    def tensor(self, graphs: Sequence[Any], recipe: "GraphRecipe") -> "tfgnn.GraphTensor":
        """One component for each graph. Without any graph, it gives the schema."""

    @abc.abstractmethod
    def network(
        self, settings: Settings[Any], vocabulary: Vocabulary, **arguments: Any
    ) -> "tf.keras.Model":
        """A `Network` with its weights. The arguments are `outputs`, `mean`, `scale` and `name`."""

    def vocabulary(self, chunks: Iterable["tfgnn.GraphTensor"]) -> Vocabulary:
        from tfcgnn.graph_schema.vocabulary import vocabulary_of

        return vocabulary_of(chunks)

    def refusal(self, recipe: "GraphRecipe", first_source: Any) -> str | None:
        """Why no row of a data set can be used, if that is plain before any is built."""
        return None

    def settings_for(
        self, asked: Mapping[str, Any], node_kind: NodeKind, rows: int
    ) -> Settings[Any]:
        """A run's settings, from a preset and the user's changes, for a data set of that size."""
        return resolve(for_size(resolve(asked).preset, rows) | dict(asked))

    def in_graph_builder(self, recipe: "GraphRecipe") -> InGraphBuilder | None:
        return None


FAMILIES: dict[str, Family] = {}


def register(family: Family) -> None:
    add_presets(family.settings, family.presets)
    FAMILIES[family.settings.FAMILY] = family
