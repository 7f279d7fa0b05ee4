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
from tfcgnn.graphs.crystals.crystal import Crystal
from tfcgnn.readers import files
from tfcgnn.readers.structures import checks, dicts, espresso, lammps, objects, vasp
from tfcgnn.readers.structures.cif import read_cif
from tfcgnn.readers.structures.objects import NotAStructureError as NotAStructureError

MOL_END = "M  END"
_FEWEST_LINE_ENDS = 7  # of a POSCAR
_ATOM_COUNT = re.compile(r"^[ \t]*\+?\d+[ \t]*$", re.MULTILINE)
_MANY_COLUMNS = re.compile(r":[RISL]:\s*\+?[\d_]{5}")
# QM9's files end in a line each of frequencies, SMILES and InChIs.
_QM9_ENDING = re.compile(r"^[-\d.\t ]++\n.*+\nInChI=.*", re.MULTILINE)
_CIF_SITES = re.compile(r"(?<!\S)_atom_site[_.]", re.IGNORECASE)
_XYZ_START = re.compile(r"\s*+\d++[ \t]*+\n.*lattice *=", re.IGNORECASE)


def read_frames(text: str) -> list[Any]:
    import ase.io  # it takes a while to load, and most data sets never need it

    # ASE sets out to read as many atoms as a frame claims to have.
    objects.check_count(max(map(int, _ATOM_COUNT.findall(text)), default=0))
    if _MANY_COLUMNS.search(text):
        raise InputError("its Properties claim 10,000 columns or more. Correct them.")
    text = _QM9_ENDING.sub("", text).replace("*^", "e")  # QM9 has exponents in that form
    # ASE takes a blank line between frames for the end of the file.
    text = (
        re.sub(r"(?<=\S)[ \t]*+\n(?:[ \t]*+\n)++(?=[ \t]*\d+[ \t]*\n)", "\n", text.strip()) + "\n"
    )
    return list(ase.io.read(io.StringIO(text), index=":", format="extxyz"))


def _read_xyz(text: str) -> list[Crystal]:
    return [objects.from_atoms(atoms) for atoms in read_frames(text)]


def _refuse_molecule(_: str) -> list[Crystal]:
    raise NotAStructureError(str(objects.no_cell()))


def _read_input(text: str) -> list[Crystal]:
    """pw.x and FHI-aims share the extension."""
    if espresso.SYSTEM.search(text):
        return espresso.read_input(text)
    from ase.io.aims import parse_geometry_lines

    # The other lines hold constraints, which ASE would evaluate and apply.
    lines = re.findall(r"^[ \t]*(?:atom|atom_frac|lattice_vector)[ \t].*", text, re.MULTILINE)
    if not lines:
        raise NotAStructureError("it has no atom lines. Give an FHI-aims geometry or a pw.x input.")
    objects.check_count(len(lines) - 3)
    return [objects.from_atoms(parse_geometry_lines(lines))]


@dataclasses.dataclass(frozen=True)
class Format:
    name: str
    file_names: str  # a pattern for the name in lower case, without .gz
    read: Callable[[str], list[Crystal]]
    max_bytes: int = files.MAX_STRUCTURE_BYTES
    # One that lies beside the structure file of a calculation, so that an id means it last.
    is_by_product: bool = False


_OTHER_DATA = "csv|tsv|txt|dat|xlsx?|parquet|zip|tar|tgz|pkl|pickle|np[yz]|db|jsonl|ya?ml|py|h5|pt"
CIF = Format("CIF", r".*\.m?cif", read_cif)
XYZ = Format("extended XYZ", r".*\.(ext)?xyz", _read_xyz, files.MAX_DATA_BYTES)
INPUT = Format("FHI-aims or pw.x input", r".*\.(in(\.next_step)?|pwi)", _read_input)
JSON = Format("a structure in JSON", r".*\.json", dicts.read_json)
POSCAR = Format("POSCAR", r".*\.vasp|.*(poscar|contcar).*(?<!\.csv)(?<!\.png)", vasp.read_poscar)
MOLFILE = Format("MOL or SDF", r".*\.(mol|sdf)", _refuse_molecule, files.MAX_DATA_BYTES, True)
FORMATS = (
    *(CIF, XYZ, INPUT, JSON, MOLFILE, POSCAR),
    Format("vasprun.xml", r".*vasprun.*\.xml.*", vasp.read_vasprun, files.MAX_DATA_BYTES, True),
    Format("pw.x output", r".*\.(out|pwo)", espresso.read_output, files.MAX_DATA_BYTES, True),
    Format(
        "LAMMPS data",
        rf".*\.(data|lmp|lammps)|data\.(?!({_OTHER_DATA})$)[^.]+",
        lammps.read_data,
        is_by_product=True,
    ),
)
_BY_NAME = re.compile("|".join(f"(?P<f{i}>{one.file_names})" for i, one in enumerate(FORMATS)))


def format_of(path: Path | str) -> Format | None:
    match = _BY_NAME.fullmatch(files.plain_name(path))
    return FORMATS[int(match.lastgroup[1:])] if match and match.lastgroup else None


def format_of_text(text: str) -> Format:
    if text.lstrip().startswith("{"):
        return JSON
    if _CIF_SITES.search(text):
        return CIF
    return XYZ if _XYZ_START.match(text) else INPUT if espresso.SYSTEM.search(text) else POSCAR


def structure_text(path: Path, known: Format) -> str:
    # Only comments and authors' names are ever not ASCII, so a wrong encoding does no harm.
    return files.decoded(files.read_bytes(path, known.max_bytes), errors="replace")


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_mol(item: Any) -> bool:
    """Whether it is RDKit's, without loading that."""
    return hasattr(item, "GetRingInfo")


def is_structure(cell: Any) -> bool:
    """Whether a table's cell is meant to hold a structure: as text, as a dict or as an object."""
    if isinstance(cell, str):
        is_long = cell.count("\n") >= _FEWEST_LINE_ENDS or MOL_END in cell
        return is_long or dicts.is_structure_text(cell) or bool(_XYZ_START.match(cell))
    is_object = isinstance(cell, IStructure | IMolecule) or hasattr(cell, "get_chemical_symbols")
    return is_object or is_mol(cell) or dicts.is_structure_dict(cell)


def crystals_in(source: Any) -> list[Crystal]:
    """Every crystal in a file, a text, a dict, or a pymatgen or ASE object. Doubts are warnings."""
    crystals = _read(source)
    for index, crystal in enumerate(crystals):
        if doubt := checks.too_close(crystal):
            objects.warn(f"structure #{index}: {doubt}" if len(crystals) > 1 else doubt)
    return crystals


def _read(source: Any) -> list[Crystal]:
    if isinstance(source, Path):
        known = format_of(source)
        if known is None:
            raise InputError(
                "its name shows no structure format. Use .cif, .mcif, POSCAR, CONTCAR, .vasp, "
                "vasprun.xml, .xyz, .extxyz, .in, .out, .data or .json, with or without .gz."
            )
        return _parse(structure_text(source, known), known)
    if isinstance(source, str):
        return _parse(source, format_of_text(unix_lines(source)))
    with files.library_errors("a structure"):
        if isinstance(source, IStructure | IMolecule):
            return [objects.from_structure(source)]
        if isinstance(source, dict):
            return [dicts.from_dict(source)]
        if hasattr(source, "get_chemical_symbols"):
            return [objects.from_atoms(source)]
    if is_mol(source):
        raise objects.no_cell()
    raise InputError(
        f"a {type(source).__name__} is not a structure. Give a pymatgen Structure or ASE Atoms."
    )


def _parse(text: str, known: Format) -> list[Crystal]:
    if not text.strip():
        error = NotAStructureError if known.is_by_product else InputError  # such as a job's log
        raise error("it is empty. Give a structure.")
    with files.library_errors(known.name), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        crystals = known.read(unix_lines(text))
    for warning in caught:  # the libraries' own warnings are about their APIs
        if warning.category is InputWarning:
            warnings.warn(warning.message, stacklevel=2)
    return crystals
