"""What is to be trained, and the checks of that which need no TensorFlow."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcgnn.data.dataset import DataSet, Graphs
from tfcgnn.data.labels import Labels
from tfcgnn.data.splits import Split
from tfcgnn.errors import InputError, warn
from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.runs.config import RunConfig, Target
from tfcgnn.settings.fields import RuntimeSettings
from tfcgnn.settings.resolve import Settings, names_in
from tfcgnn.train.base_model import BaseModel

if TYPE_CHECKING:
    from tfcgnn.train.own_model import OwnModel

# What may differ between the workers of a run, and between its starts.
LOCAL_FACTS = ("source", "fine_tune", *names_in(RuntimeSettings))


def _hashed(*parts: bytes) -> str:
    return hashlib.blake2b(b"".join(parts), digest_size=16).hexdigest()


def spreads(values: np.ndarray) -> np.ndarray:
    """The standard deviation of each column, or 1 for a constant one."""
    deviations = np.nanstd(values, axis=0)
    return np.where(deviations > 1e-12 * np.nanmax(np.abs(values), axis=0), deviations, 1.0)


@dataclasses.dataclass(frozen=True)
class Plan:
    data: DataSet
    recipe: GraphRecipe
    labels: Labels
    folds: int | None
    base: BaseModel | None
    own_model: "OwnModel | None"

    @property
    def settings(self) -> Settings[Any]:
        return self.recipe.settings

    @property
    def graphs(self) -> Graphs:
        return self.data.graphs(self.recipe)

    @functools.cached_property
    def facts(self) -> dict[str, Any]:
        """What was trained on. It is the same for raw data and for the same data prepared."""
        labels = self.labels
        return {
            "source": self.data.name,
            "rows": len(self.data),
            "folds": self.folds,
            "graphs": _hashed(self.graphs.digests.tobytes()),
            "values": _hashed(labels.values.tobytes(), json.dumps(labels.classes).encode()),
            "fine_tune": self.base and self.base.name,
            "first_weights": self.base and self.base.digest,
        }

    @property
    def _is_extensive(self) -> bool:
        return getattr(self.settings.model, "extensive", False)

    def identity(self, split: Split) -> bytes:
        """Equal on workers that are about to do the same."""
        facts = self.settings.as_dict() | self.facts
        shared = {name: facts[name] for name in facts.keys() - set(LOCAL_FACTS)}
        rows = [repr(part.tolist()).encode() for part in split.parts().values()]
        return _hashed(json.dumps(shared, sort_keys=True).encode(), *rows).encode()

    def check(self, splits: Sequence[Split]) -> None:
        if self._is_extensive and any(self.labels.classes):
            raise InputError("a class cannot be extensive. Leave --extensive out.")
        if self._is_extensive and self.own_model:
            raise InputError("extensive is up to your model's own pooling. Leave it out.")
        if self.base:
            self.base.check_data(self.data.node_kind)
        names = self.labels.names
        bounds = {name + end for name in names for end in ("_lower", "_upper")}
        if self.settings.training.ensemble > 1 and (taken := sorted(bounds & set(names))):
            raise InputError(
                f"an interval's column will be called '{taken[0]}'. Rename that target."
            )
        for split in splits:
            columns = self.labels.values[split.train].T
            for name, column in zip(self.labels.names, columns, strict=True):
                if np.isnan(column).all():
                    raise InputError(f"no training row has a value for '{name}'. Leave it out.")
        self._warn_of_shared_graphs(splits[0])

    def _warn_of_shared_graphs(self, split: Split) -> None:
        ids, digests = self.data.ids, self.graphs.digests
        held_out = np.concatenate([split.val, np.setdiff1d(split.test, split.val)])
        shared = held_out[np.isin(digests[held_out], digests[split.train])]
        if len(shared):
            twin = split.train[(digests[split.train] == digests[shared[0]]).argmax()]
            warn(
                f"{len(shared)} of the validation and test rows have a graph identical to that of "
                f"a training row, such as '{ids[shared[0]]}' and '{ids[twin]}'. The model cannot "
                "tell such rows apart. If they are duplicates, the errors will look too small.",
            )

    def config(self, split: Split, vocabulary: Vocabulary, atom_counts: np.ndarray) -> RunConfig:
        """Adds to the settings what they take from the training rows."""
        labels = self.labels
        values = labels.values[split.train]
        if self._is_extensive:
            values = values / atom_counts[:, None]
        means, scales = np.nanmean(values, axis=0), spreads(values)
        if any(labels.classes) or not self.settings.training.scale_targets:
            means, scales = np.zeros_like(means), np.ones_like(scales)
        rows = zip(labels.names, means, scales, labels.classes, strict=True)
        targets = [Target(*row) for row in rows]
        if self.base:
            vocabulary = self.base.joined(vocabulary)
            if self.base.has_outputs_for(targets, self.settings):
                targets = self.base.config.targets
        return RunConfig(
            self.settings,
            targets,
            self.data.node_kind,
            vocabulary,
            self.recipe.radii,
            self.facts,
            self.own_model is not None,
        )
