"""The files of a run, and the care not to lose an earlier one."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from tfcgnn import safe_folders
from tfcgnn.errors import InputError
from tfcgnn.readers.files import read_json
from tfcgnn.storage import remove, remove_drafts, write_text

CONFIG = "config.json"
WEIGHTS = "weights.npz"
OPS = "model.npz"
CALIBRATION = "calibration.npz"
REFERENCES = "references.csv.gz"  # which no run writes
HISTORY = "history.csv"
METRICS = "metrics.json"
TEST_PREDICTIONS = "test_predictions.csv"
TEST_SITE_PREDICTIONS = "test_site_predictions.csv"
REPORT = "report.html"
OUT_OF_FOLD = {
    TEST_PREDICTIONS: "out_of_fold_predictions.csv",
    TEST_SITE_PREDICTIONS: "out_of_fold_site_predictions.csv",
}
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
    *(WEIGHTS, OPS, HISTORY, METRICS, TEST_PREDICTIONS, TEST_SITE_PREDICTIONS, SPLIT, SKIPPED),
    *(LEARNING_CURVES, PARITY, CONFUSION, REPORT, CALIBRATION, CONFIG),
)
_FOLDERS = (SERVING, CHECKPOINTS, TENSORBOARD)
_WARM_UP = "assets.extra/tf_serving_warmup_requests"
_RUNS_OWN = "assets.extra/tfcgnn_run"  # holds the version's number, so a copy is not the run's
_OF_AN_EXPORT = ("saved_model.pb", "fingerprint.pb", "variables/variables.*", _WARM_UP, _RUNS_OWN)


def is_run(folder: Path) -> bool:
    try:
        content = read_json(folder / CONFIG)
    except InputError:
        return False
    return isinstance(content, dict) and "format_version" in content


def fold_folders(out: Path) -> list[Path]:
    folders = [path for path in out.glob("fold-*") if path.name[5:].isdecimal()]
    folders.sort(key=lambda path: int(path.name[5:]))
    return [folder for folder in folders if is_run(safe_folders.whole(folder))]


def runs_in(out: Path) -> list[Path]:
    return [out] * is_run(out) + fold_folders(out)


def mark_as_the_runs(version: Path) -> None:
    write_text(version / _RUNS_OWN, version.name)


def _versions(folder: Path) -> list[Path]:
    return [path for path in (folder / SERVING).glob("*") if path.name.isdecimal()]


def _is_the_runs(version: Path) -> bool:
    if (version / _RUNS_OWN).is_file():
        return (version / _RUNS_OWN).read_bytes() == version.name.encode()
    return version.name == "1" and (version / _WARM_UP).exists()  # format 1 has no such mark


def files_of(run: Path) -> list[Path]:
    """What a run wrote. A user may keep other files beside them, in its folders too."""
    paths = [*run.glob(f"{CHECKPOINTS}/epoch-[0-9]*.npz"), *run.glob(f"{TENSORBOARD}/events.out.*")]
    for version in filter(_is_the_runs, _versions(run)):
        paths += [path for pattern in _OF_AN_EXPORT for path in version.glob(pattern)]
        paths += [empty for empty in version.glob("assets") if not any(empty.iterdir())]
    return paths + [run / name for name in _FILES if (run / name).is_file()]


@dataclasses.dataclass(frozen=True)
class Destination:
    """`--out`, and the run folders that this command is to write in it.

    A run that replaces another is staged: written aside, and moved in once it is complete.
    """

    out: Path
    folds: list[int] | None = None
    keeps_other_folds: bool = False
    overwrite: bool = False
    resume: bool = False
    is_staged: bool = False

    @property
    def folders(self) -> list[Path]:
        return [self.out] if self.folds is None else [self.out / f"fold-{i}" for i in self.folds]

    @property
    def _root(self) -> Path:
        """What is locked and replaced. Commands for single folds can run side by side."""
        return self.folders[0] if self.keeps_other_folds else self.out

    @property
    def working_folders(self) -> list[Path]:
        place = safe_folders.staging(self._root) if self.is_staged else self._root
        return [place / folder.relative_to(self._root) for folder in self.folders]

    def _earlier_runs(self) -> list[Path]:
        return [run for run in runs_in(self.out) if run not in self._other_folds()]

    def _other_folds(self) -> list[Path]:
        folds = fold_folders(self.out) if self.keeps_other_folds else []
        return [fold for fold in folds if fold not in self.folders]

    def _staged_runs(self) -> list[Path]:
        return runs_in(safe_folders.staging(self._root))

    @property
    def kept_runs(self) -> list[Path]:
        """The runs that this command goes on with or adds folds to."""
        own = self._staged_runs() if self.is_staged else self._earlier_runs()
        return own * self.resume + self._other_folds()

    @contextlib.contextmanager
    def claimed(self) -> Iterator[Self]:
        def rivals() -> list[Path]:
            return [self.out] if self.keeps_other_folds else list(self.out.glob("fold-*"))

        with safe_folders.locked(self._root, rivals):
            runs = self._staged_runs() if self.resume else self._earlier_runs() * self.overwrite
            claim = dataclasses.replace(self, is_staged=bool(runs))
            claim._check()
            yield claim

    def _check(self) -> None:
        earlier = self._earlier_runs()
        present = self._staged_runs() if self.is_staged else earlier
        in_the_way = [run for run in present if not (self.resume and run in self.working_folders)]
        if in_the_way and not self.overwrite:
            remedy = (
                "It has other folds than these: give the --folds that it was started with."
                if self.resume
                else "Choose another --out, or add --resume to go on or --overwrite to replace it."
            )
            raise InputError(f"{in_the_way[0]} already holds a run. {remedy}")
        for folder in {self.out, *self.folders} - set(earlier):
            ours = [METRICS] if fold_folders(folder) else []
            names = [name for name in (*_FILES, *_FOLDERS) if name not in ours]
            if clashes := [name for name in names if (folder / name).exists()]:
                raise InputError(
                    f"{folder} has a {clashes[0]} that a run would replace. Choose another --out."
                )

    def prepare(self) -> None:
        """Clears away what a stopped command left."""
        if not self.resume:
            remove(safe_folders.staging(self._root))
        for folder in self.working_folders:
            for place in (folder, folder / CHECKPOINTS, folder / SERVING):
                remove_drafts(place)

    def commit(self) -> None:
        """Puts a staged run, which is complete, in the place of the earlier one."""
        if not self.is_staged:
            return
        obsolete = [path for run in self._earlier_runs() for path in files_of(run)]
        for folder, working in zip(self.folders, self.working_folders, strict=True):
            _number_after_the_users(working, folder)
        within = [path for path in obsolete if path.is_relative_to(self._root)]
        summary = [self.out / name for name in (METRICS, *OUT_OF_FOLD.values())]
        summary *= not self.keeps_other_folds
        safe_folders.commit(self._root, within + summary)
        safe_folders.remove_files([path for path in obsolete if path not in within], self.out)


def _number_after_the_users(staged: Path, folder: Path) -> None:
    """TF Serving takes the highest version, which must be the new run's."""
    kept = [int(version.name) for version in _versions(folder) if not _is_the_runs(version)]
    for version in sorted(_versions(staged), key=lambda path: -int(path.name)) if kept else []:
        mark_as_the_runs(version.replace(version.with_name(str(int(version.name) + max(kept)))))


def run_to_resume(out: Path, fold: int | None) -> Path | None:
    """A run that was stopped while it was to replace another comes first."""
    roots = [out] if fold is None else [out / f"fold-{fold}"]
    places = [*map(safe_folders.staging, roots), safe_folders.whole(out)]
    return next((safe_folders.whole(run) for place in places for run in runs_in(place)), None)
