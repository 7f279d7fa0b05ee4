"""A molecule as a graph with features. Stored models depend on every column, so none may change.

Each is a property of the molecule alone, and not of the order in which its atoms are written.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.ksets.plain import CONTACT, CONTACT_REACH, PlainGraph

_RINGS = np.arange(3, 10)  # the last stands for all larger ones too
_HYBRIDS = [2, 3, 4, 6, 7]  # RDKit's numbers for sp, sp2, sp3, sp3d and sp3d2
_CENTRES = {"R": 1, "S": 2, "r": 3, "s": 4}
_DOUBLE_BONDS = {"E": 1, "Z": 2}
# A cage's corner, as in adamantane, and a phosphate with two free oxygens.
_NO_REAL_CENTRES = {
    "[x3;$(*@[x2]@[x3])]": ("r", "s"),
    "[P;$(P(=O)[OX1-,OH])]": ("R", "S", "r", "s"),
}
_MOST_CIP_STEPS = 1_000_000
ATOM_FEATURES, BOND_FEATURES = 38, 11


def graph_of(mol: Any, with_distances: bool) -> PlainGraph:
    """An atom's label is its atomic number, and a bond's is RDKit's number for its type."""
    _label_stereochemistry(mol)
    rings = mol.GetRingInfo()
    atoms = np.array([_of_atom(mol.GetAtomWithIdx(i)) for i in range(mol.GetNumAtoms())])
    rows = [_of_bond(mol.GetBondWithIdx(i), rings) for i in range(mol.GetNumBonds())]
    bonds = np.array(rows, int).reshape(-1, 6)
    ends, (types, conjugated, ring, geometry) = bonds[:, :2], bonds[:, 2:].T
    numbers, degree, hydrogens, charge, radicals, hybrid, aromatic, centre, isotope = atoms.T

    in_ring = _one_hot(ring, _RINGS, is_open=True)
    ring_bonds = np.zeros((len(atoms), len(_RINGS)))
    np.add.at(ring_bonds, ends.ravel(), in_ring.repeat(2, axis=0))
    of_atoms = [
        *(_one_hot(degree, range(6), is_open=True), _one_hot(hydrogens, range(4), is_open=True)),
        *(hydrogens / 2, charge, charge != 0, radicals, _one_hot(hybrid, _HYBRIDS), aromatic),
        *(ring_bonds / 2, _one_hot(ring_bonds.sum(axis=1), range(2, 5), is_open=True)),
        *(_one_hot(centre, range(1, 5)), centre > 0, isotope > 0, numbers / 20, degree / 2),
    ]
    of_bonds = [conjugated, ring > 0, in_ring, _one_hot(geometry, range(1, 3))]
    graph = PlainGraph(len(atoms), ends, numbers, _joined(of_atoms), types, _joined(of_bonds))
    return _with_distances(graph, mol) if with_distances else graph


def scaffolds_of(mols: Sequence[Any]) -> list[str]:
    """The rings and what links them (Bemis and Murcko 1996), without stereochemistry."""
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    return [MurckoScaffoldSmiles(mol=mol) or "acyclic" for mol in mols]


def _label_stereochemistry(mol: Any) -> None:
    from rdkit import Chem

    with contextlib.suppress(RuntimeError):  # a cage too intricate to rank stays without labels
        Chem.AssignCIPLabels(mol, maxRecursiveIterations=_MOST_CIP_STEPS)
    # Coordinates give a hand to these too, though the molecule has no choice, or changes at will.
    for pattern, labels in _NO_REAL_CENTRES.items():
        for index, *_ in mol.GetSubstructMatches(_query(pattern), maxMatches=mol.GetNumAtoms()):
            if _cip(atom := mol.GetAtomWithIdx(index)) in labels:
                atom.ClearProp("_CIPCode")


@functools.cache
def _query(pattern: str) -> Any:
    from rdkit import Chem

    return Chem.MolFromSmarts(pattern)


def _cip(item: Any) -> str:
    return item.GetProp("_CIPCode") if item.HasProp("_CIPCode") else ""


def _of_atom(atom: Any) -> tuple[int, ...]:
    return (
        *(atom.GetAtomicNum(), atom.GetDegree(), atom.GetTotalNumHs(), atom.GetFormalCharge()),
        *(atom.GetNumRadicalElectrons(), int(atom.GetHybridization()), atom.GetIsAromatic()),
        *(_CENTRES.get(_cip(atom), 0), atom.GetIsotope()),
    )


def _of_bond(bond: Any, rings: Any) -> tuple[int, ...]:
    """Only a bond's smallest ring is the same whichever set of rings RDKit has picked."""
    return (
        *(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), int(bond.GetBondType())),
        *(bond.GetIsConjugated(), rings.MinBondRingSize(bond.GetIdx())),
        _DOUBLE_BONDS.get(_cip(bond), 0),
    )


def _one_hot(values: np.ndarray, known: Any, is_open: bool = False) -> np.ndarray:
    return (np.minimum(values, known[-1]) if is_open else values)[:, None] == np.asarray(known)


def _joined(columns: Sequence[np.ndarray]) -> np.ndarray:
    return np.column_stack(columns).astype(np.float32)


def _with_distances(graph: PlainGraph, mol: Any) -> PlainGraph:
    from scipy.spatial import KDTree

    is_placed = mol.GetNumConformers() and mol.GetConformer().Is3D()
    positions = mol.GetConformer().GetPositions() if is_placed else np.zeros((graph.size, 3))
    if not np.isfinite(positions).all() or len(np.unique(positions, axis=0)) < graph.size:
        raise InputError(
            "it has no coordinates in three dimensions, which --distances needs. "
            "Give such an SDF or XYZ file, or train without distances."
        )
    near = KDTree(positions).query_pairs(CONTACT_REACH, output_type="ndarray")
    near = near[~np.isin(near @ [graph.size, 1], np.sort(graph.edges) @ [graph.size, 1])]
    edges = np.concatenate([graph.edges, near])
    assert graph.edge_labels is not None and graph.edge_attributes is not None
    return dataclasses.replace(
        graph,
        edges=edges,
        edge_labels=np.append(graph.edge_labels, np.full(len(near), CONTACT)),
        edge_attributes=np.pad(graph.edge_attributes, [(0, len(near)), (0, 0)]),
        lengths=np.linalg.norm(positions[edges[:, 0]] - positions[edges[:, 1]], axis=1),
    )
