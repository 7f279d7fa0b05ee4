"""What a user asks of training, and the plan that follows from it, without TensorFlow."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tfcgnn.data import splits
from tfcgnn.data.dataset import DataSet
from tfcgnn.data.labels import Roles, labels_of
from tfcgnn.errors import InputError
from tfcgnn.models.family import FAMILIES
from tfcgnn.models.recipe import GraphRecipe
from tfcgnn.readers.config_file import changes_from
from tfcgnn.readers.layouts.tabular import TableOptions
from tfcgnn.runs.config import RunConfig
from tfcgnn.runs.folder import SKIPPED, SPLIT, Destination, run_to_resume, runs_in
from tfcgnn.settings.presets import MODEL_SETTINGS, for_fine_tuning
from tfcgnn.settings.resolve import Settings, preset_named
from tfcgnn.train.base_model import BaseModel
from tfcgnn.train.plan import STORED_ROLES, Plan

if TYPE_CHECKING:
    from tfcgnn.train.own_model import OwnModel

_MAX_FOLDS = 10_000


@dataclasses.dataclass(frozen=True)
class Job:
    """The arguments of `fit`, which are the flags of tfcgnn-train."""

    data: Any
    out: Path
    settings: Mapping[str, Any]  # those that were given, the preset among them
    example: bool = False
    roles: Roles = dataclasses.field(default_factory=Roles)
    config: Path | None = None
    fine_tune: str | None = None
    split: Path | Mapping[str, Any] | None = None
    folds: int | None = None
    fold: int | None = None
    skip_invalid: bool = False
    resume: bool = False
    overwrite: bool = False
    options: TableOptions = dataclasses.field(default_factory=TableOptions)
    model: "OwnModel | None" = None
    is_kept: bool = True  # or the folder is temporary, and needs no plots and no export
    has_test_rows: bool = True
    # These come from the run that is resumed.
    earlier_settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    earlier_split: Path | None = None

    def as_resumed(self) -> Self:
        """With --resume, fills in what was left out from the run that is to go on."""
        if self.resume and self.overwrite:
            raise InputError("give either --resume or --overwrite.")
        if not (self.resume and (run := run_to_resume(self.out, self.fold))):
            return self
        config = RunConfig.read(run)
        if config.own_model != (self.model is not None):
            raise InputError(
                f"{self.out} was trained with a model of your own. Resume it with tfcgnn.fit and "
                "the same model=."
                if config.own_model
                else f"{self.out} was trained with a preset's model. Leave model= out."
            )
        folds, split = self.folds, None
        if not (folds or self.split):
            is_one_of_folds = run != self.out or self.fold is not None
            folds = config.data.get("folds") if is_one_of_folds else None
            split = run / SPLIT if not folds and (run / SPLIT).exists() else None
        stored = {name: config.data.get(name) or getattr(Roles, name) for name in STORED_ROLES}
        stored["target"] = config.target_names
        return dataclasses.replace(
            self,
            roles=Roles(**{name: getattr(self.roles, name) or stored[name] for name in stored}),
            fine_tune=self.fine_tune or config.data.get("fine_tune"),
            skip_invalid=self.skip_invalid or (run / SKIPPED).exists(),
            folds=folds,
            earlier_settings=config.settings.as_dict(),
            earlier_split=split,
        )

    def destination(self) -> Destination:
        folds, fold = self.folds, self.fold
        destination = Destination(self.out, overwrite=self.overwrite, resume=self.resume)
        if folds is None:
            if fold is not None:
                raise InputError("--fold needs --folds, the number of folds.")
            return destination
        if self.split:
            raise InputError("give either --split or --folds.")
        if not 2 <= folds <= _MAX_FOLDS:
            raise InputError(f"--folds must be from 2 to {_MAX_FOLDS:,}.")
        if fold is None:
            return dataclasses.replace(destination, folds=list(range(folds)))
        if not 0 <= fold < folds:
            raise InputError(f"--fold counts from 0, so it must be from 0 to {folds - 1}.")
        return dataclasses.replace(destination, folds=[fold], keeps_other_folds=True)

    def base_model(self) -> BaseModel | None:
        if not self.fine_tune:
            return None
        if self.model:
            raise InputError("give either fine_tune= or model=, which may be trained already.")
        base = BaseModel.read(self.fine_tune)
        if base.stored.folder.resolve() in [run.resolve() for run in runs_in(self.out)]:
            raise InputError(f"{self.fine_tune} is the model to fine-tune. Choose another --out.")
        return base

    def settings_for(self, data: DataSet, base: BaseModel | None) -> Settings[Any]:
        """Those given override the config file, and both what is inherited, if of its preset."""
        inherited = dict(self.earlier_settings or (base.settings if base else {}))
        if data.prepared and not inherited:
            inherited = data.prepared.settings.of_preset_and_graphs()
        if self.model and not inherited:
            inherited = self.model.graph_settings()
        start = inherited.get("preset", data.default_preset)
        changes = changes_from(self.config, self.settings, start)
        preset = preset_named(changes.get("preset", start))
        asked = (inherited if preset == start else {}) | changes | {"preset": preset}
        if base:
            asked = for_fine_tuning(preset, len(data)) | asked
        if self.model and not data.prepared:
            asked.setdefault("quotient", self.model.honours_multiplicity)
        family = FAMILIES[MODEL_SETTINGS[preset].FAMILY]
        return family.settings_for(asked, data.node_kind, len(data))

    def plan(
        self,
        data: DataSet,
        settings: Settings[Any],
        base: BaseModel | None,
        say: Callable[[str], None],
    ) -> Plan:
        """Builds the graphs. Whatever can be checked before that long part is."""
        if base:
            base.check_settings(settings)
        elif settings.training.freeze_body:
            raise InputError("--freeze-body needs --fine-tune, the model whose body to keep.")
        recipe = GraphRecipe(settings, node_kind=data.node_kind)
        if stored := data.prepared or (base.config if base else None):
            recipe = dataclasses.replace(recipe, radii=stored.radii)
        if data.prepared:
            _check_graph_settings(data.name, data.prepared.settings, settings)
        if self.split:
            if self.roles.group_by and not self.resume:
                raise InputError("give either --split or --group-by.")
            splits.read_split(self.split, len(data))
        labels = labels_of(data, recipe, self.roles, self.skip_invalid)
        targets = labels.names + labels.site_names
        say(f"Read {len(data):,} rows of {data.node_kind.noun}s, to learn {', '.join(targets)}.")
        if labels.skipped:
            say(f"Left out {len(labels.skipped):,} faulty rows, which {SKIPPED} lists.")
        if unlabelled := len(data) - labels.usable.sum() - len(labels.skipped):
            say(f"Left out {unlabelled:,} rows without a value.")
        plan = Plan(data, recipe, labels, self.folds, base, self.model)
        plan.check()
        return plan

    def splits_of(self, plan: Plan, say: Callable[[str], None]) -> list[splits.Split]:
        return [split.only(plan.labels.usable) for split in self._splits(plan, say)]

    def _splits(self, plan: Plan, say: Callable[[str], None]) -> list[splits.Split]:
        labels, rows = plan.labels, len(plan.data)
        if given := self.split or self.earlier_split:
            return [splits.read_split(given, rows)]
        strata = np.nan_to_num(labels.values[:, 0], nan=-1) if any(labels.classes) else None
        rule = splits.Rule(plan.settings.training.seed, strata, plan.groups)
        if self.folds is not None:
            every_fold = splits.fold_splits(rows, self.folds, rule)
            return every_fold if self.fold is None else [every_fold[self.fold]]
        if not self.has_test_rows:
            return [splits.validation_split(labels.usable, rule)]
        if (own := Path(plan.data.name) / SPLIT).is_file():
            say(f"The split is random. To use the data's own, add --split {own}")
        return [splits.random_split(labels.usable, rule)]


def _check_graph_settings(name: str, prepared: Settings[Any], wanted: Settings[Any]) -> None:
    theirs, ours = prepared.of_graphs(), wanted.of_graphs()
    if theirs == ours:
        return
    difference = f"for {prepared.preset}, not {wanted.preset}"
    if theirs.keys() == ours.keys():
        setting = next(setting for setting in ours if theirs[setting] != ours[setting])
        difference = f"with {setting} = {theirs[setting]}, not {ours[setting]}"
    raise InputError(
        f"{name} was prepared {difference}. Use the same, or run tfcgnn-prepare again."
    )
