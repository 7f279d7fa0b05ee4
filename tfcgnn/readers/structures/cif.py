"""Crystals from CIF and mCIF text.

gemmi parses the text and knows the space groups. No library's assembly of a crystal is used: they
guess elements from labels, and drop or double sites without a word.
"""

import collections
import contextlib
import dataclasses
import itertools
import math
import re

import numpy as np

from tfcgnn.errors import InputError
from tfcgnn.graphs.crystals.bonds import MAX_OCCUPANCY
from tfcgnn.graphs.crystals.crystal import Crystal
from tfcgnn.graphs.error_lists import each
from tfcgnn.readers import files
from tfcgnn.readers.structures import checks, cif_sites, cif_symmetry, space_groups
from tfcgnn.readers.structures.cif_elements import Content
from tfcgnn.readers.structures.cif_sites import ListedSites
from tfcgnn.readers.structures.cif_syntax import Block, Tags, blocks_of, first
from tfcgnn.readers.structures.objects import check_count, left_out, sites_of, warn
from tfcgnn.readers.structures.space_groups import Setting

MAX_SITES_IN_A_FILE = 2_000_000
_SAME_COORDINATES = 0.01

Sharing = tuple[int, ...]  # the listed sites that have a copy at one position


@dataclasses.dataclass(frozen=True)
class _Reading:
    """The crystal that some sites and operations give, and what speaks against it."""

    crystal: Crystal
    mismatch: checks.Mismatch
    listed: ListedSites
    occupants: list[list[int]]

    def objections(self) -> tuple[int, ...]:
        counts = collections.Counter(site for sharing in self.occupants for site in sharing)
        stated = (re.search(r"\d{1,9}", text) for text in self.listed.multiplicities)
        return (
            len({*self.mismatch.short, *self.mismatch.surplus} - {"H"}) + bool(self.mismatch.units),
            checks.too_close(self.crystal) is not None,
            sum(int(given[0]) != counts[site] for site, given in enumerate(stated) if given),
        )


def read_cif(text: str) -> list[Crystal]:
    blocks = [block for block in blocks_of(text) if _lists_sites(block)]
    if not blocks:
        raise InputError("it has no data block with atom sites. Check that it is a complete CIF.")
    # Databases add blocks whose only site is a row of question marks.
    blocks = [b for b in blocks if b.fault or cif_sites.coordinate_tags(b.tags)] or blocks[:1]
    crystals, faults, total = [], [], 0
    for block in blocks:
        place = f"block '{block.name[:60]}'"
        try:
            with files.library_errors("CIF"):
                crystal, doubts = _crystal(block)
        except InputError as error:
            faults.append((place, error))
            continue
        if (total := total + len(crystal.sites)) > MAX_SITES_IN_A_FILE:
            raise InputError(
                f"its cells have more than {MAX_SITES_IN_A_FILE:,} sites in all. "
                "Split it into smaller files."
            )
        crystals.append(crystal)
        for doubt in doubts:
            warn(f"{place}: {doubt}" if len(blocks) > 1 else doubt)
    if not crystals:
        raise faults[0][1]
    for place, fault in faults:
        warn(f"{place} is left out, and not counted: {fault}")
    return crystals


def _lists_sites(block: Block) -> bool:
    return any(tag.startswith("_atom_site_") for tag in block.tags)


def _crystal(block: Block) -> tuple[Crystal, list[str]]:
    if block.fault:
        raise InputError(block.fault)
    if any(tag.startswith(("_cell_modulation", "_cell_wave_vector")) for tag in block.tags):
        raise InputError("it is a modulated structure. Give a periodic approximant.")
    cell = _Cell(block.tags)
    listed = cif_sites.listed_sites(block.tags, cell.formula)
    operations = cif_symmetry.listed_operations(block.tags)
    if operations is None:
        reading, doubts = cell.by_name(listed)
    else:
        reading, doubts = cell.by_operations(listed, operations)

    if unplaced := reading.listed.unplaced:
        names = ", ".join(label[:20] for label in unplaced[:5])
        doubts.append(left_out(f"it gives no positions for the sites {names}"))
    has_hydrogen = 1 in reading.crystal.sites.atomic_numbers
    is_settled = "H" in reading.mismatch.short or (has_hydrogen and bool(cell.formula))
    if listed.imply_hydrogen and not is_settled:
        doubts.append(left_out("it gives no positions for its hydrogen"))
    return reading.crystal, [*doubts, *reading.mismatch.messages()]


def _formula_units(tags: Tags, formula: checks.Formula) -> float | None:
    try:
        z = abs(cif_sites.number(first(tags, "_cell_formula_units_z") or "?", "Z"))
    except InputError:
        return None
    if z == 1:
        return z
    # pymatgen gives the whole cell's formula, and the Z of its reduced, structural formula.
    reduced = checks.formula_of(first(tags, "_chemical_formula_structural"))
    return 1 if math.isclose(z * sum(reduced.values()), sum(formula.values()), rel_tol=0.01) else z


class _Cell:
    """What a block says of its cell, by which the ways to fill it are judged."""

    def __init__(self, tags: Tags) -> None:
        self._tags = tags
        self._lattice = cif_sites.lattice_of(tags)
        self.formula = checks.formula_of(first(tags, "_chemical_formula_sum"))
        self._z = _formula_units(tags, self.formula)

    def by_name(self, listed: ListedSites) -> tuple[_Reading, list[str]]:
        settings = space_groups.settings_of(self._tags, self._lattice)
        if len(settings) == 1:
            reading = self._read(listed, settings[0].operations)
            if space_groups.is_left_blank(self._tags) and not (self.formula and self._z):
                return reading, ["its space group is left blank, so it is read in P1. Name it."]
            return reading, []
        outcomes = each(lambda setting: self._read(listed, setting.operations), settings)
        named = zip(settings, outcomes, strict=True)
        readings = {setting.name: one for setting, one in named if isinstance(one, _Reading)}
        if not readings:
            raise outcomes[0]
        objections = {name: reading.objections() for name, reading in readings.items()}
        best = [name for name in readings if objections[name] == min(objections.values())]
        # In the wrong setting, sites miss their special positions and so have more copies.
        taken = min(best, key=lambda name: len(readings[name].occupants))
        doubt = (
            f"it lists no symmetry operations, and nothing in it decides between the settings "
            f"{' and '.join(best)}. It is read in {taken}: name the right one in the file."
        )
        return readings[taken], [doubt] * (len(best) > 1)

    def by_operations(
        self, listed: ListedSites, operations: np.ndarray
    ) -> tuple[_Reading, list[str]]:
        reading = self._read(listed, operations)
        if len(operations) > 1 and (
            space_groups.misfit(operations, self._lattice) > space_groups.LOOSE_FIT
        ):
            return reading, ["its cell does not have the shape of its symmetry. Check them both."]
        is_confirmed = self.formula and self._z and not reading.mismatch.units
        if not is_confirmed and (named := self._larger_group(reading, len(operations))):
            return reading, [
                f"it lists only {len(operations)} of the {len(named.operations)} symmetry "
                f"operations of {named.name}, and only those are applied. List all, or none."
            ]
        return reading, []

    def _larger_group(self, reading: _Reading, count: int) -> Setting | None:
        """The group that the file names, if in any of its settings it would add atoms."""
        with contextlib.suppress(InputError):
            settings = space_groups.settings_of(self._tags, self._lattice)
            if all(
                len(setting.operations) > count
                and len(self._fill(reading.listed, setting.operations).occupants)
                > len(reading.occupants)
                for setting in settings
            ):
                return settings[0]
        return None

    def _read(self, listed: ListedSites, operations: np.ndarray) -> _Reading:
        """ICSD writes a bare dot for zero, and others write three for an atom with no position."""
        if len(listed.dotted) in (0, len(listed.labels)):
            return self._fill(listed, operations)
        dotted = {symbol for row in listed.dotted for symbol, _ in listed.contents[row]}
        with contextlib.suppress(InputError):
            reading = self._fill(listed, operations)
            is_doubtful = dotted & {*reading.mismatch.short, *reading.mismatch.surplus}
            if not self.formula:
                is_doubtful = dotted & {"H", "D"}
            if not is_doubtful and not checks.too_close(reading.crystal):
                return reading
        return self._fill(listed.without_dotted(), operations)

    def _fill(self, listed: ListedSites, operations: np.ndarray) -> _Reading:
        lengths = np.linalg.norm(self._lattice, axis=1)
        positions, occupants = cif_symmetry.expand(listed.coordinates, operations, lengths)
        check_count(len(positions))
        contents = _contents(listed, list(dict.fromkeys(map(tuple, occupants))))
        sites = sites_of(contents[tuple(sharing)] for sharing in occupants)
        mismatch = checks.mismatch(sites, self.formula, self._z)
        return _Reading(Crystal(self._lattice, positions, sites), mismatch, listed, occupants)


def _contents(listed: ListedSites, groups: list[Sharing]) -> dict[Sharing, Content]:
    """What each group of coinciding sites holds. A site that copies another is counted once."""

    def pairs(sites: Sharing) -> Content:
        return tuple([pair for site in sites for pair in listed.contents[site]])

    def total(sites: Sharing) -> float:
        return sum(share for site in sites for _, share in listed.contents[site])

    def originals(sites: Sharing) -> Sharing:
        earliest = {listed.contents[site]: site for site in reversed(sites)}
        # Equal sites at equal coordinates can be two ions of an element, if there is room.
        twins = listed.coordinates[[earliest[listed.contents[site]] for site in sites]]
        is_twin = np.abs(listed.coordinates[list(sites)] - twins).max(axis=1) < _SAME_COORDINATES
        kept = tuple(itertools.compress(sites, is_twin))
        return kept if total(kept) <= MAX_OCCUPANCY else tuple(sorted(earliest.values()))

    # Where nothing overflows, equal sites that coincide are the parts of a disordered molecule.
    held = {sites: pairs(sites) for sites in groups}
    if all(sum(share for _, share in own) <= MAX_OCCUPANCY for own in set(held.values())):
        return held
    counted = {sites: originals(sites) for sites in groups}
    for sites in counted.values():
        if total(sites) > MAX_OCCUPANCY:
            names = " and ".join(f"'{listed.labels[site][:20]}'" for site in sites[:3])
            cause = f"sites {names} overlap, with" if len(sites) > 1 else f"site {names} has"
            raise InputError(
                f"{cause} a total occupancy of {total(sites):g}. "
                "Remove the surplus, so that no position holds more than 1."
            )
    return {sites: pairs(kept) for sites, kept in counted.items()}
