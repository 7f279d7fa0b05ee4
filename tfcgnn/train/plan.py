"""What is to be trained, and the checks of that which need no TensorFlow."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcgnn.data.dataset import DataSet, Graphs
from tfcgnn.data.groups import BY_STRUCTURE, cell_keys, composition_keys, groups_of
from tfcgnn.data.labels import Labels
from tfcgnn.data.splits import Split
from tfcgnn.errors import InputError, warn
from tfcgnn.graphs.vocabulary import Vocabulary
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.runs.config import NOVELTY, RunConfig, Target
from tfcgnn.settings.fields import RuntimeSettings
from tfcgnn.settings.resolve import Settings, names_in
from tfcgnn.train.base_model import BaseModel

if TYPE_CHECKING:
    from tfcgnn.data.compositions import Compositions
    from tfcgnn.data.sources import GraphSource
    from tfcgnn.train.own_model import OwnModel

FULL_GRAPHS = "full_graphs"
STORED_ROLES = ("log_target", "site_target", "features", "weights", "group_by")
# What may differ between the workers of a run, and between its starts.
LOCAL_FACTS = ("source", "fine_tune", *names_in(RuntimeSettings))
_FEWEST_ZEROS, _SHARE_OF_ZEROS = 3, 0.01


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

    @property
    def model_name(self) -> str:
        return "your model" if self.own_model else self.settings.preset

    @functools.cached_property
    def encoded_features(self) -> np.ndarray | None:
        """This and the next two load TensorFlow."""
        from tfcgnn.graph_schema.features import encoded

        labels = self.labels
        return encoded(labels.features, labels.feature_values).numpy() if labels.features else None

    @functools.cached_property
    def source(self) -> "GraphSource":
        from tfcgnn.data.sources import GraphSource

        return GraphSource(self.graphs.by_row, self.recipe, self.encoded_features)

    @functools.cached_property
    def compositions(self) -> "Compositions":
        from tfcgnn.data.compositions import compositions_of

        rows, has_elements = np.flatnonzero(self.labels.usable), self.data.node_kind == NodeKind()
        return compositions_of(self.source.chunks(rows), rows, len(self.data), has_elements)

    @functools.cached_property
    def groups(self) -> np.ndarray | None:
        """Rows of one structure, which features let repeat, are of one group too."""
        by, keys = self.labels.roles.group_by, []
        if by in BY_STRUCTURE:
            assert by and self.compositions.amounts is not None
            keys.append(composition_keys(self.compositions.amounts, by))
        elif by:
            keys.append(cell_keys(self.data.cells.columns[by]))
        if self.labels.features:
            keys.append(self.graphs.digests.tolist())
        usable = self.labels.usable
        apart = [
            [one if usable[row] else (None, row) for row, one in enumerate(own)] for own in keys
        ]
        return groups_of(*apart) if keys else None

    @functools.cached_property
    def facts(self) -> dict[str, Any]:
        """What was trained on. It is the same for raw data and for the same data prepared."""
        labels = self.labels
        return {
            "source": self.data.name,
            "rows": len(self.data),
            "folds": self.folds,
            "graphs" if self.settings.graph.quotient else FULL_GRAPHS: _hashed(
                self.graphs.digests.tobytes()
            ),
            "values": _hashed(labels.values.tobytes(), json.dumps(labels.classes).encode()),
            "fine_tune": self.base and self.base.name,
            "first_weights": self.base and self.base.digest,
            **{name: getattr(labels.roles, name) or None for name in STORED_ROLES},
            "other_columns": self._other_columns(),
        }

    def _other_columns(self) -> str | None:
        labels, by = self.labels, self.labels.roles.group_by
        parts = [repr(values.tolist()).encode() for values in labels.feature_values.values()]
        parts += [labels.weights.tobytes()] * bool(labels.roles.weights)
        parts += [labels.sites.values.astype(np.float32).tobytes()] if labels.sites else []
        parts += (
            [repr(self.data.cells.columns[by]).encode()] if by and by not in BY_STRUCTURE else []
        )
        return _hashed(*parts) if parts else None

    @property
    def is_extensive(self) -> bool:
        return getattr(self.settings.model, "extensive", False)

    def identity(self, split: Split) -> bytes:
        """Equal on workers that are about to do the same."""
        facts = self.settings.as_dict() | self.facts
        shared = {name: facts[name] for name in facts.keys() - set(LOCAL_FACTS)}
        rows = [repr(part.tolist()).encode() for part in split.parts().values()]
        return _hashed(json.dumps(shared, sort_keys=True).encode(), *rows).encode()

    def check(self) -> None:
        roles = self.labels.roles
        if self.is_extensive and roles.log_target:
            raise InputError("a logarithm cannot be extensive. Give a value per atom instead.")
        if self.own_model and roles.site_target:
            raise InputError("site targets need a preset's model. Leave model= out.")
        if roles.group_by in BY_STRUCTURE and self.data.node_kind != NodeKind():
            raise InputError(f"{self.data.node_kind} have no {roles.group_by}. Group by a column.")
        if self.is_extensive and any(self.labels.classes):
            raise InputError("a class cannot be extensive. Leave --extensive out.")
        if self.is_extensive and self.own_model:
            raise InputError("extensive is up to your model's own pooling. Leave it out.")
        if self.base:
            self.base.check_data(self.data.node_kind)
        names, training = self.labels.names, self.settings.training
        if self.own_model and training.intervals:
            raise InputError("intervals= needs a preset's model. For your own, use ensemble=.")
        added = {name + end for name in names for end in ("_lower", "_upper")}
        if (training.ensemble > 1 or training.intervals) and (taken := added & set(names)):
            raise InputError(
                f"an interval's column will be called '{min(taken)}'. Rename that target."
            )
        if training.intervals and NOVELTY in (*names, *roles.site_target, *roles.features):
            raise InputError(f"--intervals adds a column '{NOVELTY}'. Rename yours.")

    def check_splits(self, splits: Sequence[Split]) -> None:
        labels = self.labels
        for split in splits:
            if not all(labels.weights[rows].any() for rows in (split.train, split.val)):
                raise InputError("all training or all validation rows weigh 0. Check --weights.")
            columns = [*labels.counted(split.train).T, *labels.counted_on_sites(split.train).T]
            for name, column in zip(labels.names + labels.site_names, columns, strict=True):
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
        values = labels.counted(split.train)
        if self.is_extensive:
            values = values / atom_counts[:, None]
        targets = [
            Target(
                name,
                *self._scaling(column, bool(classes)),
                classes,
                is_log := name in labels.roles.log_target,
                not (classes or is_log) and self._has_floor(column),
            )
            for name, column, classes in zip(labels.names, values.T, labels.classes, strict=True)
        ]
        columns = zip(labels.site_names, labels.counted_on_sites(split.train).T, strict=True)
        site_targets = [Target(name, *self._scaling(column, False), []) for name, column in columns]
        if self.base:
            vocabulary = self.base.joined(vocabulary)
            if self.base.has_outputs_for(targets, self.settings):
                targets = [
                    dataclasses.replace(ours, mean=theirs.mean, scale=theirs.scale)
                    for ours, theirs in zip(targets, self.base.config.targets, strict=True)
                ]
        return RunConfig(
            self.settings,
            targets,
            self.data.node_kind,
            vocabulary,
            self.recipe.radii,
            self.facts,
            self.own_model is not None,
            site_targets,
            labels.features,
        )

    def _has_floor(self, values: np.ndarray) -> bool:
        known = values[~np.isnan(values)]
        piles_up = (known == 0).sum() >= max(_FEWEST_ZEROS, _SHARE_OF_ZEROS * len(known))
        return bool(self.settings.training.floor_at_zero and piles_up and known.min() == 0)

    def _scaling(self, values: np.ndarray, has_classes: bool) -> tuple[float, float]:
        if has_classes or not self.settings.training.scale_targets:
            return 0.0, 1.0
        return float(np.nanmean(values)), float(spreads(values))
