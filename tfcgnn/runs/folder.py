"""The files of a run, and the care not to lose an earlier one."""

import dataclasses
from pathlib import Path
from typing import Any

from tfcgnn.errors import InputError
from tfcgnn.readers.files import read_json
from tfcgnn.runs.config import CONFIG_FILE, WEIGHTS_FILE
from tfcgnn.storage import DRAFT, remove

HISTORY = "history.csv"
METRICS = "metrics.json"
TEST_PREDICTIONS = "test_predictions.csv"
SPLIT = "split.json"
SKIPPED = "skipped.csv"
LEARNING_CURVES = "learning_curves.png"
PARITY = "parity.png"
CONFUSION = "confusion_matrix.png"
SERVING = "serving"
CHECKPOINTS = "checkpoints"
TENSORBOARD = "tensorboard"
# The config goes last: while it is there, the rest is known to be ours.
_FILES = (
    *(WEIGHTS_FILE, HISTORY, METRICS, TEST_PREDICTIONS, SPLIT, SKIPPED),
    *(LEARNING_CURVES, PARITY, CONFUSION, SERVING, CHECKPOINTS, TENSORBOARD, CONFIG_FILE),
)


def _stored_config(folder: Path) -> dict[str, Any] | None:
    try:
        content = read_json(folder / CONFIG_FILE)
    except InputError:
        return None
    return content if isinstance(content, dict) and "format_version" in content else None


def fold_folders(out: Path) -> list[Path]:
    return sorted(
        folder
        for folder in out.glob("fold-*")
        if folder.name[5:].isdecimal() and _stored_config(folder)
    )


def runs_in(out: Path) -> list[Path]:
    return [out] * bool(_stored_config(out)) + fold_folders(out)


@dataclasses.dataclass(frozen=True)
class Destination:
    """`--out`, and the run folders that this command is to write in it."""

    out: Path
    folds: list[int] | None = None
    keeps_other_folds: bool = False
    overwrite: bool = False
    resume: bool = False

    @property
    def folders(self) -> list[Path]:
        return [self.out] if self.folds is None else [self.out / f"fold-{i}" for i in self.folds]

    def _earlier_runs(self) -> list[Path]:
        runs = runs_in(self.out)
        kept = set(fold_folders(self.out)) - set(self.folders) if self.keeps_other_folds else set()
        return [run for run in runs if run not in kept]

    @property
    def kept_runs(self) -> list[Path]:
        """The runs that this command goes on with or adds folds to."""
        runs = runs_in(self.out)
        return [run for run in runs if self.resume or run not in self._earlier_runs()]

    def check(self) -> None:
        existing = next(path for path in (self.out, *self.out.absolute().parents) if path.exists())
        if not existing.is_dir():
            raise InputError(f"{existing} is a file. Give a folder as --out.")
        earlier = self._earlier_runs()
        in_the_way = [run for run in earlier if not (self.resume and run in self.folders)]
        if in_the_way and not self.overwrite:
            remedy = (
                "It has other folds than these: give the --folds that it was started with."
                if self.resume
                else "Choose another --out, or add --resume to go on or --overwrite to replace it."
            )
            raise InputError(f"{in_the_way[0]} already holds a run. {remedy}")
        for folder in {self.out, *self.folders} - set(earlier):
            ours = [METRICS] if fold_folders(folder) else []
            if clashes := [
                name for name in _FILES if name not in ours and (folder / name).exists()
            ]:
                raise InputError(
                    f"{folder} has a {clashes[0]} that a run would replace. Choose another --out."
                )

    def prepare(self) -> None:
        self.check()  # again, as reading the data takes a while
        for folder in self.folders:  # what a killed run was writing
            for place in (folder, folder / CHECKPOINTS, folder / SERVING):
                for draft in place.glob(f"{DRAFT}*"):
                    remove(draft)
        earlier = [] if self.resume else self._earlier_runs()
        for folder in earlier:
            for name in _FILES:
                remove(folder / name)
            if folder != self.out and not any(folder.iterdir()):
                folder.rmdir()
        if earlier:
            remove(self.out / METRICS)
        self.out.mkdir(parents=True, exist_ok=True)
