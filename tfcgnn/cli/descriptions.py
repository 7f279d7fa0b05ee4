"""Crystals, molecules and data sets in words."""

import collections
import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfcgnn.data.inspection import Inspection
from tfcgnn.graphs.crystals.crystal import BondedSites, Sites, site_names
from tfcgnn.graphs.crystals.elements import symbol


def contents(sites: Sites) -> str:
    """Such as `Na4 Cl4`, with the elements in the order of the file."""
    amounts: dict[int, float] = collections.defaultdict(float)
    for number, occupancy in zip(sites.atomic_numbers.tolist(), sites.occupancies, strict=True):
        amounts[number] += occupancy
    return " ".join(f"{symbol(number)}{round(amount, 3):g}" for number, amount in amounts.items())


def crystal(name: str, bonded: BondedSites) -> str:
    names, reduced = site_names(bonded.sites), bonded.quotient()
    bonds_of: list[list[int]] = [[] for _ in names]
    for bond, receiver in enumerate(bonded.receivers.tolist()):
        bonds_of[receiver].append(bond)
    lines = [
        f"{name}: {contents(bonded.sites)}",
        f"  sites: {len(names)} ({len(reduced.sites)} distinct), bonds: {len(bonded.senders)}",
    ]
    for site, bonds in enumerate(bonds_of):
        start = f"  {site:>4} {names[site]:<2} <- "
        groups = []
        for geometry, senders in _shells(bonded, bonds).items():
            kinds = collections.Counter(names[sender] for sender in senders)
            counted = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
            groups.append(f"{counted}{geometry} (sites {' '.join(map(str, sorted(senders)))})")
        lines.append(start + (f"\n{' ' * len(start)}".join(groups) or "no neighbours"))
    return "\n".join(lines)


def _shells(bonded: BondedSites, bonds: list[int]) -> dict[str, list[int]]:
    """The bonds' senders: by distance and weight where they fade, and otherwise all together."""
    shells = collections.defaultdict(list)
    for bond in bonds:
        geometry = ""
        if bonded.weights is not None and bonded.vectors is not None:
            distance = math.hypot(*bonded.vectors[bond])
            geometry = f" at {distance:.2f} angstrom, weight {bonded.weights[bond]:.2f}"
        shells[geometry].append(int(bonded.senders[bond]))
    return shells


def molecule(name: str, mol: Any) -> str:
    from rdkit import Chem
    from rdkit.Chem.rdMolDescriptors import CalcMolFormula

    lines = [
        f"{name}: {CalcMolFormula(mol)}",
        f"  read as {Chem.MolToSmiles(mol)}",
    ]
    for atom in mol.GetAtoms():
        bonds = [
            f"{bond.GetOtherAtomIdx(atom.GetIdx())} ({str(bond.GetBondType()).lower()})"
            for bond in atom.GetBonds()
        ]
        own = atom.GetSmarts(allHsExplicit=True, isomericSmiles=False).strip("[]")
        lines.append(f"  {atom.GetIdx():>4} {own:<4} - {', '.join(bonds) or 'no neighbours'}")
    return "\n".join(lines)


def _of_molecules(mols: Sequence[Any]) -> list[str]:
    from rdkit import Chem

    holders = collections.Counter(
        name for mol in mols for name in sorted({atom.GetSymbol() for atom in mol.GetAtoms()})
    )
    elements = ", ".join(f"{name}:{count}" for name, count in holders.most_common())
    sizes = [mol.GetNumAtoms() for mol in mols]
    return [
        f"elements ({len(holders)}), with the molecules that hold each: {elements}",
        f"atoms, without hydrogens: {min(sizes)} to {max(sizes)}, median {np.median(sizes):g}",
        f"salts and mixtures: {sum(len(Chem.GetMolFrags(mol)) > 1 for mol in mols):,}",
    ]


def summary(name: str, found: Inspection) -> str:
    lines = [f"{found.count:,} {found.node_kind.noun}{'s' * (found.count != 1)} in {name}"]
    facts = []
    if found.crystals:
        facts = _of_crystals([bonded for _, bonded in found.crystals])
    elif found.molecules:
        facts = _of_molecules([mol for _, mol in found.molecules])
    elif found.sizes:
        sizes = found.sizes
        facts = [
            f"{found.node_kind}; {found.node_kind.edges}",
            f"nodes: {min(sizes)} to {max(sizes)}, median {np.median(sizes):g}",
        ]
    lines += [
        textwrap.fill(fact, 100, initial_indent="  ", subsequent_indent="    ") for fact in facts
    ]
    return "\n".join([*lines, *(target(*column) for column in found.columns.items())])


def _of_crystals(crystals: Sequence[BondedSites]) -> list[str]:
    holders = collections.Counter(
        number for bonded in crystals for number in set(bonded.sites.atomic_numbers.tolist())
    )
    elements = ", ".join(f"{symbol(number)}:{count}" for number, count in holders.most_common())
    sizes = np.array([len(bonded.sites) for bonded in crystals])
    alone = sizes - [len(np.unique(bonded.receivers)) for bonded in crystals]
    bonds = sum(len(bonded.senders) for bonded in crystals)
    weights = [bonded.weights.sum() for bonded in crystals if bonded.weights is not None]
    weighing = f", of total weight {sum(weights) / sizes.sum():.1f}" if weights else ""
    return [
        f"elements ({len(holders)}), with the crystals that hold each: {elements}",
        f"sites per cell: {sizes.min()} to {sizes.max()}, median {np.median(sizes):g}",
        f"neighbours per site: {bonds / sizes.sum():.1f} on average{weighing}",
        f"atoms without neighbours: {alone.sum():,}, in {np.count_nonzero(alone):,} crystals",
    ]


def target(name: str, values: np.ndarray) -> str:
    known = values[~np.isnan(values)]
    if not len(known):
        return f"  {name}: no usable values"
    return (
        f"  {name}: {known.min():.4g} to {known.max():.4g}, median {np.median(known):.4g}, "
        f"mean {known.mean():.4g}, standard deviation {known.std():.4g}, "
        f"{len(values) - len(known):,} empty"
    )
