"""A data set in a zip file. It is unpacked only while it is read, and then held in memory."""

import dataclasses
import io
import os
import shutil
import stat
import tempfile
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

from tfcgnn.errors import InputError, InputWarning
from tfcgnn.readers import files
from tfcgnn.readers.collection import Collection, Entry

MAX_ZIP_BYTES = 4096 * files.MEBIBYTE
MAX_ZIP_FILES = 1_000_000

# Path itself has subclasses only from Python 3.12 on.
if TYPE_CHECKING:
    _LocalPath = Path
else:
    _LocalPath = type(Path())


class Member(_LocalPath):
    """A path such as data.zip/a.cif, which carries its content to whichever process reads it."""

    content: bytes | None = None  # a path that is derived from it, such as its parent, has none

    def open(self, *arguments: Any, **options: Any) -> Any:
        if self.content is None:
            return super().open(*arguments, **options)
        return io.BytesIO(self.content)

    def stat(self, **options: Any) -> os.stat_result:
        if self.content is None:
            return super().stat(**options)
        return os.stat_result((stat.S_IFREG, 0, 0, 1, 0, 0, len(self.content), 0, 0, 0))

    def __reduce__(self) -> tuple[Any, ...]:
        return Member, (str(self),), {"content": self.content}


def read_zip(path: Path, read_folder: Callable[[Path], Collection]) -> Collection:
    """What `read_folder` makes of its content, with every place named as one within `path`."""
    with tempfile.TemporaryDirectory(prefix="tfcgnn-") as scratch:
        folder = Path(scratch, "content")

        def renamed(text: object) -> str:
            return str(text).replace(str(folder), str(path))

        with files.located(path), files.library_errors("a zip file"):
            unpacked = _unpack(path, folder)
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                collection = read_folder(folder)
        except InputError as error:
            raise InputError(renamed(error)) from None
        members: dict[Path, Member] = {}

        def moved(entry: Entry) -> Entry:
            source = entry.source
            if isinstance(source, InputError):
                source = InputError(renamed(source))
            elif isinstance(source, Path) and source in unpacked:
                if source not in members:
                    members[source] = Member(renamed(source))
                    members[source].content = source.read_bytes()
                source = members[source]
            elif isinstance(source, Path):
                source = InputError(f"the zip has no file '{entry.id}'. Add it, or correct the id.")
            return dataclasses.replace(entry, origin=renamed(entry.origin), source=source)

        entries = [moved(entry) for entry in collection.entries]
    for warning in caught:
        if warning.category is InputWarning:
            warnings.warn(renamed(warning.message), InputWarning, stacklevel=2)
    table = collection.table
    table = dataclasses.replace(
        table, origin=renamed(table.origin), places=[*map(renamed, table.places)]
    )
    return dataclasses.replace(collection, entries=entries, table=table)


def _unpack(path: Path, folder: Path) -> set[Path]:
    """Writes plain files only, so a link becomes the text of its target."""
    folder.mkdir()
    unpacked, folders = set(), {folder}
    with zipfile.ZipFile(path) as archive:
        if len(archive.infolist()) > MAX_ZIP_FILES:
            raise InputError(f"it holds more than {MAX_ZIP_FILES:,} files. Unpack it first.")
        files.check_archive(archive, MAX_ZIP_BYTES)
        for member in archive.infolist():
            name = PureWindowsPath(member.filename)  # which knows both slashes, and drives
            if member.filename.endswith(("/", "\\")) or "__MACOSX" in name.parts:
                continue
            if name.anchor or ".." in name.parts:
                raise InputError(
                    f"the name '{member.filename[:80]}' leads out of it. "
                    "Zip the data again from within its folder."
                )
            target = folder.joinpath(*name.parts)
            try:
                if target.parent not in folders:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    folders.add(target.parent)
                with archive.open(member) as stored, target.open("xb") as file:
                    shutil.copyfileobj(stored, file)
            except OSError as error:
                raise InputError(
                    f"'{member.filename[:80]}' cannot be unpacked in {tempfile.gettempdir()} "
                    f"({error.strerror}). Unpack the zip yourself."
                ) from None
            unpacked.add(target)
    return unpacked
