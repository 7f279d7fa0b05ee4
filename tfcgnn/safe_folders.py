"""A folder that only one command writes at a time, and whose files are replaced all or none.

New content is made in `staging(folder)`. One rename commits it, and from then on `whole(folder)`
leads readers to it, until all of its files have taken their places beside the user's own.
"""

import contextlib
import json
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import filelock

from tfcgnn.errors import InputError
from tfcgnn.storage import DRAFT, atomic, remove, remove_drafts, write_json

_LOCK, _STAGING, _COMMITTED, _OBSOLETE = ".lock", ".replacement", ".committed", ".obsolete.json"
_PATIENCE = 0.5  # seconds; another command may only be looking at the lock


@contextlib.contextmanager
def locked(folder: Path, rivals: Callable[[], Iterable[Path]] = list) -> Iterator[None]:
    """Refuses if a live command holds the folder or a rival one. A killed one holds nothing."""
    places = (folder, *folder.absolute().parents)
    if not (existing := next(path for path in places if path.exists())).is_dir():
        raise InputError(f"{existing} is a file. Give a folder as --out.")
    created = [path for path in places if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with _held(folder):
            for rival in rivals():
                if (rival / _LOCK).exists():
                    with _held(rival):
                        pass
            _complete(folder)
            remove_drafts(folder)
            yield
    finally:
        for path in created:
            with contextlib.suppress(OSError):
                path.rmdir()


@contextlib.contextmanager
def _held(folder: Path) -> Iterator[None]:
    try:
        with filelock.FileLock(folder / _LOCK, timeout=_PATIENCE):
            try:
                yield
            finally:
                with contextlib.suppress(OSError):
                    (folder / _LOCK).unlink()
    except filelock.Timeout:
        raise InputError(
            f"another command is writing to {folder}. Wait for it, or choose another --out."
        ) from None


def staging(folder: Path) -> Path:
    return folder / _STAGING


def whole(folder: Path) -> Path:
    """Where to read `folder`, which a killed command may have left half replaced."""
    places = (folder / _COMMITTED, folder.parent / _COMMITTED / folder.name)
    return next((place for place in places if place.is_dir()), folder)


def commit(folder: Path, obsolete: Iterable[Path]) -> None:
    """Puts the staged files in place of the `obsolete` ones. The folder must be locked."""
    write_json(staging(folder) / _OBSOLETE, [path.relative_to(folder).parts for path in obsolete])
    staging(folder).replace(folder / _COMMITTED)
    _complete(folder)


def _complete(folder: Path) -> None:
    """Can be repeated, wherever it was stopped."""
    if not (committed := folder / _COMMITTED).is_dir():
        return
    listed = [folder.joinpath(*parts) for parts in json.loads((committed / _OBSOLETE).read_text())]
    remove_files(
        [path for path in listed if path.parent.resolve().is_relative_to(folder.resolve())], folder
    )
    for path in sorted(committed.rglob("*")):
        place = folder / path.relative_to(committed)
        if path.is_dir():
            place.mkdir(exist_ok=True)
            remove_drafts(place)
        elif path.name != _OBSOLETE:
            with atomic(place) as draft:
                shutil.copyfile(path, draft)
    remove(committed.replace(folder / f"{DRAFT}{_COMMITTED}"))


def remove_files(paths: Iterable[Path], within: Path) -> None:
    """Also the folders below `within` that this leaves empty."""
    for path in paths:
        remove(path)
        for parent in path.relative_to(within).parents[:-1]:
            with contextlib.suppress(OSError):
                (within / parent).rmdir()
