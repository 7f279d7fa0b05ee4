"""The structure formats. A new one needs a reader and a row in FORMATS."""

import dataclasses
import io
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pymatgen.core import IMolecule, IStructure

from tfcgnn.errors import InputError, InputWarning
from tfcgnn.graphs.crystals.bonds import MAX_SITES, too_many_sites
from tfcgnn.graphs.crystals.crystal import Crystal
from tfcgnn.readers import files
from tfcgnn.readers.structures import dicts, objects
from tfcgnn.readers.structures.cif import BLOCK_START, read_cif
from tfcgnn.readers.structures.objects import NotAStructureError as NotAStructureError
from tfcgnn.readers.tables.number_text import is_number

_FEWEST_LINE_ENDS = 7  # of a POSCAR
_ATOM_COUNT = re.compile(r"^[ \t]*\+?\d+[ \t]*$", re.MULTILINE)


def _check_poscar_counts(rows: list[list[str]]) -> None:
    """pymatgen silently drops the species and the positions that the counts do not cover."""
    names: list[str] = []
    counts: list[int] = []
    for index, words in enumerate(rows):  # noqa: B007 (it marks the end of the header)
        if words and all(word.isdecimal() for word in words):
            counts += map(int, words)
        elif counts:
            break
        else:
            names += words
    if not counts:
        return
    if sum(counts) > MAX_SITES:
        raise too_many_sites(sum(counts))
    if names and len(names) != len(counts):
        raise InputError(
            f"it has {len(names)} species but {len(counts)} counts. Give one for each."
        )
    selective = "".join(rows[index]).lower().startswith("s")
    following = rows[index + 1 + selective + sum(counts) :][:1]
    if following and len(following[0]) >= 3 and all(map(is_number, following[0][:3])):
        raise InputError(f"it has more positions than its {sum(counts)} atoms. Correct the counts.")


def _read_poscar(text: str) -> list[Crystal]:
    from pymatgen.io.vasp.inputs import Poscar  # it takes longer to load than all the rest

    lines = text.split("\n")
    lines[0] = "comment"  # pymatgen loses its place if this line is blank
    _check_poscar_counts([line.split("#")[0].split("!")[0].split() for line in lines[5:]])
    poscar = Poscar.from_str("\n".join(lines), read_velocities=False)
    if not poscar.true_names:
        raise InputError(
            "it has no species line, so its elements are unknown. "
            "Add their symbols on a line above the atom counts."
        )
    return [objects.from_structure(poscar.structure)]


def read_frames(text: str) -> list[Any]:
    import ase.io  # it takes a while to load, and most data sets never need it

    # ASE sets out to read as many atoms as a frame claims to have.
    if (count := max(map(int, _ATOM_COUNT.findall(text)), default=0)) > MAX_SITES:
        raise too_many_sites(count)
    # ASE takes a blank line between frames for the end of the file.
    text = re.sub(r"\n\s*\n(?=[ \t]*\d+[ \t]*\n)", "\n", text.strip()) + "\n"
    return list(ase.io.read(io.StringIO(text), index=":", format="extxyz"))


def _read_xyz(text: str) -> list[Crystal]:
    return [objects.from_atoms(atoms) for atoms in read_frames(text)]


def _read_aims(text: str) -> list[Crystal]:
    from ase.io.aims import parse_geometry_lines

    # The other lines hold constraints, which ASE would evaluate and apply.
    lines = re.findall(r"^[ \t]*(?:atom|atom_frac|lattice_vector)[ \t].*", text, re.MULTILINE)
    if not lines:
        raise NotAStructureError("it has no atom lines. Give an FHI-aims geometry file.")
    if len(lines) > MAX_SITES + 3:
        raise too_many_sites(len(lines) - 3)
    return [objects.from_atoms(parse_geometry_lines(lines))]


@dataclasses.dataclass(frozen=True)
class Format:
    name: str
    file_names: str  # a pattern for the name in lower case, without .gz
    read: Callable[[str], list[Crystal]]
    max_bytes: int = files.MAX_STRUCTURE_BYTES


CIF = Format("CIF", r".*\.m?cif", read_cif)
XYZ = Format("extended XYZ", r".*\.(ext)?xyz", _read_xyz, files.MAX_DATA_BYTES)
AIMS = Format("FHI-aims geometry", r".*\.in(\.next_step)?", _read_aims)
JSON = Format("a structure in JSON", r".*\.json", dicts.read_json)
POSCAR = Format("POSCAR", r".*\.vasp|.*(poscar|contcar).*(?<!\.csv)(?<!\.png)", _read_poscar)
FORMATS = (CIF, XYZ, AIMS, JSON, POSCAR)


def format_of(path: Path) -> Format | None:
    name = files.plain_name(path)
    return next((known for known in FORMATS if re.fullmatch(known.file_names, name)), None)


def structure_text(path: Path, known: Format) -> str:
    # Only comments and authors' names are ever not ASCII, so a wrong encoding does no harm.
    return files.decoded(files.read_bytes(path, known.max_bytes), errors="replace")


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_structure(cell: Any) -> bool:
    """Whether a table's cell is meant to hold a structure: as text, as a dict or as an object."""
    if isinstance(cell, str):
        return cell.count("\n") >= _FEWEST_LINE_ENDS or dicts.is_structure_text(cell)
    is_object = isinstance(cell, IStructure | IMolecule) or hasattr(cell, "get_chemical_symbols")
    return is_object or dicts.is_structure_dict(cell)


def crystals_in(source: Any) -> list[Crystal]:
    """Every crystal in a file, in CIF, POSCAR or JSON text, or in a pymatgen or ASE object."""
    if isinstance(source, Path):
        known = format_of(source)
        if known is None:
            raise InputError(
                "its name shows no structure format. Use .cif, .mcif, POSCAR, CONTCAR, .vasp, "
                ".xyz, .extxyz, .in or .json, with or without .gz."
            )
        return _parse(structure_text(source, known), known)
    if isinstance(source, str):
        is_cif = BLOCK_START.search(unix_lines(source)) and "_atom_site" in source.lower()
        return _parse(source, CIF if is_cif else JSON if source.lstrip()[:1] == "{" else POSCAR)
    with files.library_errors("a structure"):
        if isinstance(source, IStructure | IMolecule):
            return [objects.from_structure(source)]
        if isinstance(source, dict):
            return [dicts.from_dict(source)]
        if hasattr(source, "get_chemical_symbols"):
            return [objects.from_atoms(source)]
    raise InputError(
        f"a {type(source).__name__} is not a structure. Give a pymatgen Structure or ASE Atoms."
    )


def _parse(text: str, known: Format) -> list[Crystal]:
    if not text.strip():
        raise InputError("it is empty. Give a structure.")
    with files.library_errors(known.name), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        crystals = known.read(unix_lines(text))
    for warning in caught:  # the libraries' own warnings are about their APIs
        if warning.category is InputWarning:
            warnings.warn(warning.message, stacklevel=2)
    return crystals
