"""The trained model that a fine-tuned run starts from, and what the run inherits from it."""

import dataclasses
import hashlib
import itertools
from typing import Any, Self

from tfcgnn.errors import InputError
from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.runs.config import RunConfig, Target
from tfcgnn.runs.stored import StoredModel, find_model
from tfcgnn.settings.resolve import Settings

_MAY_CHANGE = ("extensive",)


@dataclasses.dataclass(frozen=True)
class BaseModel:
    name: str  # as the user gave it
    stored: StoredModel

    @classmethod
    def read(cls, name: str) -> Self:
        folder = find_model(name)
        if RunConfig.read(folder).own_model:
            raise InputError(
                f"{name} is a model of your own, which is stored for prediction only. "
                "Pass the Keras model, with its weights, to tfcgnn.fit as model=."
            )
        return cls(name, StoredModel.read(folder))

    @property
    def config(self) -> RunConfig:
        return self.stored.config

    @property
    def digest(self) -> str:
        return hashlib.blake2b(self.stored.weights, digest_size=16).hexdigest()

    @property
    def settings(self) -> dict[str, Any]:
        """Those of the graphs and the model. How to train is up to the new run."""
        stored = self.config.settings
        return _architecture(stored) | {"ensemble": stored.training.ensemble}

    def check_settings(self, settings: Settings[Any]) -> None:
        theirs, ours = _architecture(self.config.settings), _architecture(settings)
        for name, value in theirs.items():
            if ours.get(name) != value and name not in _MAY_CHANGE:
                raise InputError(
                    f"{self.name} has {name} = {value}, which fine-tuning cannot change to "
                    f"{ours.get(name)}. Leave that setting out."
                )

    def check_data(self, node_kind: NodeKind) -> None:
        theirs, ours = str(self.config.node_kind), str(node_kind)
        if theirs == ours and getattr(self.config.settings.model, "edge_features", False):
            theirs, ours = self.config.node_kind.edges, node_kind.edges
        if theirs != ours:
            raise InputError(
                f"{self.name} takes {theirs}, not {ours}. "
                "Fine-tune another model, or train from nothing."
            )

    def joined(self, new: Vocabulary) -> Vocabulary:
        """The attributes keep the scaling that the weights were learned with."""
        old = self.config.vocabulary
        labels, *types = (
            sorted({*first, *second})
            for first, second in itertools.zip_longest(
                [old.labels, *old.types], [new.labels, *new.types], fillvalue=()
            )
        )
        return dataclasses.replace(old, labels=labels, types=types)

    def has_outputs_for(self, targets: list[Target], settings: Settings[Any]) -> bool:
        if getattr(settings.model, "additive", False):  # its sum must take the new labels in
            return False

        def meaning(targets: list[Target]) -> list[Any]:
            return [(target.name, target.classes, target.is_log) for target in targets]

        same_model = settings.model == self.config.settings.model
        return same_model and meaning(targets) == meaning(self.config.targets)


def _architecture(settings: Settings[Any]) -> dict[str, Any]:
    return settings.of_preset_and_graphs() | dataclasses.asdict(settings.model)
