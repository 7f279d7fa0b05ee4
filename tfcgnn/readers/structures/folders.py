"""The structure files of a folder, and which of them an id means."""

import collections
import os
import re
from pathlib import Path

from tfcgnn.errors import InputError
from tfcgnn.readers.structures.formats import format_of

_EXTENSION = re.compile(
    r"(\.(m?cif|vasp|poscar|(ext)?xyz|in|pwi|json))?(\.(gz|bz2|xz))?$", re.IGNORECASE
)
_BY_PRODUCT_EXTENSION = re.compile(
    r"(\.(pwo|out|xml|data|lmp|lammps|mol|sdf))?(\.(gz|bz2|xz))?$", re.IGNORECASE
)
_COMPRESSION = re.compile(r"\.(gz|bz2|xz)$", re.IGNORECASE)
_NUMBERED = re.compile(r"(.+)#(\d{1,9})")
_FLOAT = re.compile(r"[0-9]+\.[0-9]+([eE]\+?[0-9]+)?")  # as np.savetxt and pandas write whole ids
_EXACT_FLOATS = 2**53


def stem(name: str) -> str:
    """Without the extension of its format: POSCAR.out is no output of pw.x, and keeps its own."""
    is_by_product = (known := format_of(name)) and known.is_by_product
    return (_BY_PRODUCT_EXTENSION if is_by_product else _EXTENSION).sub("", name, count=1)


def structure_files(folder: Path) -> list[Path]:
    """Those in the folder and in the folders directly inside it, with 2.cif before 10.cif."""
    paths = (folder / name for name in _relative_names(folder))
    return sorted(filter(format_of, paths), key=_natural_order)


def passed_over(folder: Path) -> list[Path]:
    """The files that `structure_files` leaves out, as their names show no structure format."""
    paths = (folder / name for name in _relative_names(folder))
    return sorted((path for path in paths if not format_of(path)), key=_natural_order)


def _natural_order(path: Path) -> list[int | str]:
    parts = re.split(r"([0-9]+)", str(path))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _relative_names(folder: Path) -> list[str]:
    inner = ["", *(f"{name}/" for name in visible_in(folder)[0])]
    return [prefix + name for prefix in inner for name in visible_in(folder / prefix)[1]]


def visible_in(folder: Path) -> list[list[str]]:
    """The names of its folders and of its files. A glob takes seconds on a large data set."""
    _, *names = next(os.walk(folder), ("", [], []))
    return [sorted(name for name in some if not name.startswith(".")) for some in names]


class FileIndex:
    """Finds a file by its name or relative path, with or without its extension."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Exact spellings first, so that a looser one is only used when it is needed; and then the
        # same again for the by-products of calculations.
        self._by_strictness: list[dict[str, list[Path]]] = [
            collections.defaultdict(list) for _ in range(6)
        ]
        for relative in _relative_names(folder):
            if not (known := format_of(path := folder / relative)):
                continue
            exact = {relative, _COMPRESSION.sub("", relative), stem(relative)}
            loose = {path.name, stem(path.name), relative.split("/")[0]}
            folded = {name.casefold() for name in exact | loose}
            for level, names in enumerate((exact, loose, folded), 3 * known.is_by_product):
                for name in names:
                    self._by_strictness[level][name].append(path)

    def matches(self, identifier: str) -> list[Path]:
        name = identifier.replace("\\", "/").removeprefix("./")
        spellings = zip(self._by_strictness, [name, name, name.casefold()] * 2, strict=True)
        found = next((index[key] for index, key in spellings if key in index), [])
        if not found and _FLOAT.fullmatch(name) and (number := float(name)).is_integer():
            return self.matches(str(int(number))) if number < _EXACT_FLOATS else []
        return found

    def find(self, identifier: str) -> tuple[Path | InputError, int | None]:
        """The file, or why there is none; and the N of an id that ends in #N."""
        found, index = self.matches(identifier), None
        if not found and (numbered := _NUMBERED.fullmatch(identifier)):
            found, index = self.matches(numbered[1]), int(numbered[2])
        if len(found) == 1:
            return found[0], index
        if found:
            return InputError(
                f"the id '{identifier}' fits both {found[0]} and {found[1]}. Give the file's name."
            ), None
        if format_of(path := self._folder / identifier):
            return path, None  # a path that leads elsewhere
        return InputError(
            f"there is no structure file for the id '{identifier[:80]}' in {self._folder}. "
            "Add the file, or correct the id."
        ), None
