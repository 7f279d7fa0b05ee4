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
_SIGNS_OF_SMILES = re.compile(r"(?:Cl|Br|[BCNOPSFIcnos]|\[[^\]]*+\]?|[\d()=#@\\/.%-]){3,}+")
_COUNTS_A_LINE_LATE = re.compile(r"[ \t]*\n(.*\n){3}.*V[23]000")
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


def resembles_smiles(text: str) -> bool:
    """Also one with a slip in it, such as a ring that is never closed."""
    return is_smiles(text) or bool(_SIGNS_OF_SMILES.fullmatch(text) and re.search(r"[\d(\[]", text))


def records_in(text: str) -> Iterator[tuple[int, str]]:
    """Those of an SD file, each with the number of its first line."""
    line = 1
    for record in _RECORD_END.split(formats.unix_lines(text)):
        is_late = bool(_COUNTS_A_LINE_LATE.match(record))  # as a first line may be blank by right
        if record.strip():
            yield line + is_late, record.partition("\n")[2] if is_late else record
        line += record.count("\n") + 1


def molecules_in(source: Any) -> list[Any]:
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs(), files.library_errors("a molecule"):
        if isinstance(source, Path):
            return _from_file(source)
        if isinstance(source, str):
            return [_from_block(source) if "\n" in source.strip() else _from_smiles(source.strip())]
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
            f"'{smiles[:60]}' is no SMILES and no file. Check its brackets, rings and letter case."
        )
    return _standard(mol)


def _from_block(block: str) -> Any:
    from rdkit import Chem

    if block.count(f"\n{formats.MOL_END}") > 1:
        raise InputError("it holds two molecules in one record. End each with $$$$.")
    if (mol := Chem.MolFromMolBlock(block, sanitize=False, removeHs=False)) is None:
        raise InputError(
            "it is no MOL block. It needs three lines of header, the counts, the atoms, the bonds "
            f"and '{formats.MOL_END}'."
        )
    return _standard(mol, is_placed=True)


def _from_atoms(atoms: Any) -> Any:
    if atoms.pbc.any() and atoms.cell.array.any():
        raise InputError("it is a crystal, as it has a periodic cell. Give a molecule.")
    charges = [value for name, value in atoms.info.items() if name.lower() == "charge"]
    return _from_places(atoms.numbers, atoms.positions, charges[0] if charges else 0)


def _from_places(numbers: Any, positions: Any, charge: Any) -> Any:
    from rdkit import Chem
    from rdkit.Chem import rdDetermineBonds

    _check_size(len(numbers))
    mol, conformer = Chem.RWMol(), Chem.Conformer(len(numbers))
    for number, position in zip(numbers, positions.tolist(), strict=True):
        atom = Chem.Atom(int(number))
        atom.SetNoImplicit(True)
        conformer.SetAtomPosition(mol.AddAtom(atom), position)
    mol.AddConformer(conformer)
    is_radical = len(numbers) > 1 and not charge and sum(map(int, numbers)) % 2 == 1
    try:
        if len(numbers) == 1:
            mol.GetAtomWithIdx(0).SetFormalCharge(int(charge))
        else:
            rdDetermineBonds.DetermineBonds(
                mol,
                charge=int(charge),
                allowChargedFragments=not is_radical,
                maxIterations=_MOST_TRIES,
            )
        if is_radical:
            _pair_electrons(mol)
            warn("it has an odd number of electrons. If it is an ion, give it such as charge=-1.")
    except (ValueError, RuntimeError, IndexError):
        raise InputError(
            f"no bonds fit these coordinates and a charge of {charge}. List the hydrogens too, put "
            "such as charge=-1 on the second line, or give the molecule as SDF or SMILES."
        ) from None
    if 6 in numbers and 1 not in numbers and len(numbers) > 2:
        warn("it has no hydrogens, and none are added to coordinates. If it lacks some, list them.")
    for centre, oxygen in mol.GetSubstructMatches(
        Chem.MolFromSmarts("[S,P;+]-[O-]"), uniquify=False
    ):
        if mol.GetAtomWithIdx(centre).GetFormalCharge() > 0:  # as SMILES and SDF write them
            mol.GetBondBetweenAtoms(centre, oxygen).SetBondType(Chem.BondType.DOUBLE)
            for index in (centre, oxygen):
                mol.GetAtomWithIdx(index).SetFormalCharge(0)
    return _standard(mol.GetMol(), is_placed=True)


def _pair_electrons(mol: Any) -> None:
    """RDKit leaves a radical with single bonds only. Bonds in rings come first, to be aromatic."""
    import networkx as nx
    from rdkit import Chem

    def free(atom: Any) -> int:
        return int(atom.GetNumRadicalElectrons())

    Chem.SanitizeMol(mol)
    while open_bonds := [
        b for b in mol.GetBonds() if free(b.GetBeginAtom()) and free(b.GetEndAtom())
    ]:
        network = nx.Graph()
        network.add_weighted_edges_from(
            (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), 2 + bond.IsInRing())
            for bond in open_bonds
        )
        for ends in nx.max_weight_matching(network, maxcardinality=True):
            bond = mol.GetBondBetweenAtoms(*ends)
            bond.SetBondType(Chem.BondType.values[int(bond.GetBondType()) + 1])
            for atom in map(mol.GetAtomWithIdx, ends):
                atom.SetNumRadicalElectrons(free(atom) - 1)
    if sum(map(free, mol.GetAtoms())) > 1:
        raise ValueError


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
