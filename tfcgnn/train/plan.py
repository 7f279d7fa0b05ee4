"""What is to be trained, and the checks of that which need no TensorFlow."""

import dataclasses
import functools
import hashlib
import json
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcgnn.data.dataset import Dataset
from tfcgnn.data.splits import Split
from tfcgnn.errors import InputError, InputWarning
from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.runs.config import RunConfig, Target
from tfcgnn.settings.fields import CGNNSettings, RuntimeSettings
from tfcgnn.settings.resolve import Settings, names_in
from tfcgnn.train.base_model import Origin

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
    dataset: Dataset
    asked: Settings[Any]
    radii: np.ndarray
    source: str
    folds: int | None
    origin: Origin | None

    @functools.cached_property
    def settings(self) -> Settings[Any]:
        model = self.asked.model
        if isinstance(model, CGNNSettings) and self.dataset.node_kind.labels == "vectors":
            model = dataclasses.replace(model, element_features=False)
        return dataclasses.replace(self.asked, model=model)

    @functools.cached_property
    def data(self) -> dict[str, Any]:
        """What was trained on. It is the same for raw data and for the same data prepared."""
        dataset = self.dataset
        return {
            "source": self.source,
            "rows": len(dataset.ids),
            "folds": self.folds,
            "graphs": _hashed(dataset.digests.tobytes()),
            "values": _hashed(dataset.values.tobytes(), json.dumps(dataset.classes).encode()),
            "fine_tune": self.origin and self.origin.name,
            "first_weights": self.origin and self.origin.digest,
        }

    @property
    def _is_extensive(self) -> bool:
        return isinstance(self.settings.model, CGNNSettings) and self.settings.model.extensive

    def identity(self, split: Split) -> bytes:
        """Equal on workers that are about to do the same."""
        facts = self.settings.as_dict() | self.data
        shared = {name: facts[name] for name in facts.keys() - set(LOCAL_FACTS)}
        rows = [repr(part.tolist()).encode() for part in split.parts().values()]
        return _hashed(json.dumps(shared, sort_keys=True).encode(), *rows).encode()

    def check(self, splits: Sequence[Split]) -> None:
        if self._is_extensive and any(self.dataset.classes):
            raise InputError("a class cannot be extensive. Leave --extensive out.")
        if self.origin:
            self.origin.check_data(self.dataset.node_kind)
        names = self.dataset.target_names
        bounds = {name + end for name in names for end in ("_lower", "_upper")}
        if self.settings.training.ensemble > 1 and (taken := sorted(bounds & set(names))):
            raise InputError(
                f"an interval's column will be called '{taken[0]}'. Rename that target."
            )
        for split in splits:
            columns = self.dataset.values[split.train].T
            for name, column in zip(self.dataset.target_names, columns, strict=True):
                if np.isnan(column).all():
                    raise InputError(f"no training row has a value for '{name}'. Leave it out.")
        self._warn_of_shared_graphs(splits[0])

    def _warn_of_shared_graphs(self, split: Split) -> None:
        ids, digests = self.dataset.ids, self.dataset.digests
        held_out = np.concatenate([split.val, split.test])
        shared = held_out[np.isin(digests[held_out], digests[split.train])]
        if len(shared):
            twin = split.train[(digests[split.train] == digests[shared[0]]).argmax()]
            warnings.warn(
                f"{len(shared)} of the validation and test rows have a graph identical to that of "
                f"a training row, such as '{ids[shared[0]]}' and '{ids[twin]}'. The model cannot "
                "tell such rows apart. If they are duplicates, the errors will look too small.",
                InputWarning,
                stacklevel=2,
            )

    def config(self, split: Split, vocabulary: Vocabulary, atom_counts: np.ndarray) -> RunConfig:
        """Adds to the settings what they take from the training rows."""
        dataset = self.dataset
        values = dataset.values[split.train]
        if self._is_extensive:
            values = values / atom_counts[:, None]
        means, scales = np.nanmean(values, axis=0), spreads(values)
        if any(dataset.classes) or not self.settings.training.scale_targets:
            means, scales = np.zeros_like(means), np.ones_like(scales)
        rows = zip(dataset.target_names, means, scales, dataset.classes, strict=True)
        targets = [Target(*row) for row in rows]
        if self.origin:
            vocabulary = self.origin.joined(vocabulary)
            if self.origin.has_outputs_for(targets, self.settings):
                targets = self.origin.config.targets
        return RunConfig(
            self.settings, targets, dataset.node_kind, vocabulary, self.radii, self.data
        )
