"""From SMILES, MOL blocks, coordinates and objects to RDKit's `Mol`, without its hydrogens."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pymatgen.core import IMolecule

from tfcgnn.errors import InputError, warn
from tfcgnn.readers import files
from tfcgnn.readers.structures import formats

MAX_ATOMS = 5000
_LONGEST_SMILES = 20 * MAX_ATOMS
_MOST_TRIES = 10_000  # of bond orders for bare coordinates, whose number can grow exponentially
_RECORD_END = re.compile(r"^\$\$\$\$.*\n?", re.MULTILINE)
_CELL = re.compile(r"lattice *=|^\s*VEC1\s", re.IGNORECASE | re.MULTILINE)


def is_molecule(source: Any) -> bool:
    """Whether a file, an object or a text of several lines is meant as one."""
    if isinstance(source, Path):
        if (known := formats.format_of(source)) is not formats.XYZ:
            return known is formats.MOLFILE
        with contextlib.suppress(InputError):  # which is reported when it is read
            return not _CELL.search(formats.structure_text(source, known))
        return False
    if isinstance(source, str):
        return formats.MOL_END in source
    if hasattr(source, "get_chemical_symbols"):
        return not source.cell.array.any()
    return isinstance(source, IMolecule) or formats.is_mol(source)


def is_smiles(text: Any) -> bool:
    """By its syntax alone."""
    return isinstance(text, str) and bool(text) and _parsed(text) is not None


def records_in(text: str) -> Iterator[tuple[int, str]]:
    """Those of an SD file, each with the number of its first line."""
    line = 1
    for record in _RECORD_END.split(formats.unix_lines(text)):
        if record.strip():
            yield line, record
        line += record.count("\n") + 1


def molecules_in(source: Any) -> list[Any]:
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs(), files.library_errors("a molecule"):
        if isinstance(source, Path):
            return _from_file(source)
        if isinstance(source, str):
            return [_from_block(source) if "\n" in source else _from_smiles(source)]
        if formats.is_mol(source):
            return [_standard(Chem.Mol(source))]
        if isinstance(source, IMolecule):
            return [_from_places(source.atomic_numbers, source.cart_coords, source.charge)]
        if hasattr(source, "get_chemical_symbols"):
            return [_from_atoms(source)]
    raise InputError(f"a {type(source).__name__} is not a molecule. Give a SMILES or an RDKit Mol.")


def _from_file(path: Path) -> list[Any]:
    if (known := formats.format_of(path)) is formats.XYZ:
        text = formats.unix_lines(formats.structure_text(path, known))
        found = [*map(_from_atoms, formats.read_frames(text))]
    elif known is formats.MOLFILE:
        found = [
            _from_block(record) for _, record in records_in(formats.structure_text(path, known))
        ]
    else:
        raise InputError("its name shows no format of molecules. Use .sdf, .mol or .xyz.")
    if not found:
        raise InputError("it is empty. Give a molecule.")
    return found


def _parsed(smiles: str) -> Any:
    from rdkit import Chem, rdBase

    options: Any = Chem.SmilesParserParams()
    # RDKit would take what follows a space for a name, and drop what is not ASCII at either end.
    options.sanitize = options.removeHs = options.parseName = False
    is_plain = smiles.isascii() and smiles.isprintable() and len(smiles) <= _LONGEST_SMILES
    with rdBase.BlockLogs():
        return Chem.MolFromSmiles(smiles, options) if is_plain else None


def _from_smiles(smiles: str) -> Any:
    if (mol := _parsed(smiles)) is None:
        raise InputError(
            f"'{smiles[:60]}' is no SMILES. Check its brackets, ring numbers and letter case."
        )
    return _standard(mol)


def _from_block(block: str) -> Any:
    from rdkit import Chem

    if (mol := Chem.MolFromMolBlock(block, sanitize=False, removeHs=False)) is None:
        raise InputError(
            "it is no MOL block. It needs three lines of header, the counts, the atoms, the bonds "
            f"and '{formats.MOL_END}'."
        )
    return _standard(mol, is_placed=True)


def _from_atoms(atoms: Any) -> Any:
    if atoms.pbc.any() and atoms.cell.array.any():
        raise InputError("it is a crystal, as it has a periodic cell. Give a molecule.")
    return _from_places(atoms.numbers, atoms.positions, atoms.info.get("charge", 0))


def _from_places(numbers: Any, positions: Any, charge: Any) -> Any:
    from rdkit import Chem
    from rdkit.Chem import rdDetermineBonds

    _check_size(len(numbers))
    mol, conformer = Chem.RWMol(), Chem.Conformer(len(numbers))
    for _index, (number, position) in enumerate(zip(numbers, positions.tolist(), strict=True)):
        atom = Chem.Atom(int(number))
        atom.SetNoImplicit(True)
        conformer.SetAtomPosition(mol.AddAtom(atom), position)
    mol.AddConformer(conformer)
    try:
        if len(numbers) == 1:
            mol.GetAtomWithIdx(0).SetFormalCharge(int(charge))
        else:
            rdDetermineBonds.DetermineBonds(
                mol,
                charge=int(charge),
                allowChargedFragments=bool(charge) or sum(map(int, numbers)) % 2 == 0,
                maxIterations=_MOST_TRIES,
            )
    except (ValueError, RuntimeError, IndexError):
        raise InputError(
            f"no bonds fit these coordinates and a charge of {charge}. List the hydrogens too, put "
            "such as charge=-1 on the second line, or give the molecule as SDF or SMILES."
        ) from None
    if 6 in numbers and 1 not in numbers and len(numbers) > 2:
        warn("it has no hydrogens, and none are added to coordinates. If it lacks some, list them.")
    return _standard(mol.GetMol(), is_placed=True)


def _check_size(atoms: int) -> None:
    if not 0 < atoms <= MAX_ATOMS:
        raise InputError(f"it has {atoms:,} atoms. Give a molecule with 1 to {MAX_ATOMS:,}.")


def _standard(mol: Any, is_placed: bool = False) -> Any:
    """The same for every way of writing one molecule, but for the order of its atoms."""
    from rdkit import Chem

    _check_size(mol.GetNumAtoms())
    try:
        Chem.SanitizeMol(mol)
    except Chem.MolSanitizeException as error:
        raise InputError(
            f"RDKit refuses the molecule: {str(error).strip()}. Correct its charges or hydrogens."
        ) from None
    if is_placed and mol.GetConformer().Is3D():
        Chem.AssignStereochemistryFrom3D(mol)
    elif is_placed:
        Chem.DetectBondStereochemistry(mol)
    Chem.AssignStereochemistry(mol, cleanIt=True, force=True)
    return Chem.RemoveHs(mol) if mol.GetNumHeavyAtoms() < mol.GetNumAtoms() else mol
