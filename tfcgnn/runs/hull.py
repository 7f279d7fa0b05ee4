"""How far a predicted formation energy lies above the convex hull of reference energies."""

import collections
import functools
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pymatgen.core import Composition, Element

from tfcgnn.errors import InputError, listed, warn
from tfcgnn.graphs.crystals.crystal import CrystalGraph
from tfcgnn.graphs.crystals.elements import symbol
from tfcgnn.readers.files import DEFAULT_ENCODING
from tfcgnn.readers.node_kind import NodeKind
from tfcgnn.readers.structures.formats import format_of
from tfcgnn.readers.tables.references import (
    Formula,
    formula_of,
    is_formation_energy,
    read_references,
)
from tfcgnn.runs.folder import REFERENCES
from tfcgnn.runs.stored import StoredModel
from tfcgnn.settings.fields import CGNNSettings

MAX_ELEMENTS = 9  # the cost of a hull grows faster than exponentially with them
_SAME_SCALE = 0.01  # eV/atom, as a median. Releases with the same corrections are 0.004 apart.
_FEWEST_TO_COMPARE = 3
_DIAGRAMS_KEPT = 2048

References = dict[Formula, tuple[float, str]]
System = tuple[str, ...]


class Hull:
    """Its `columns` are asked for a part of the inputs at a time."""

    def __init__(self, target: str, references: References) -> None:
        self.target, self._references = target, references
        self._by_system: dict[System, list[Formula]] = collections.defaultdict(list)
        for formula in references:
            self._by_system[_system(formula)].append(formula)
        self._thin: dict[str, str] = {}
        self._too_many: list[str] = []
        self.diagram = functools.lru_cache(_DIAGRAMS_KEPT)(self._diagram)
        self._entries = functools.cache(self._entries_of)

    @classmethod
    def for_model(cls, model: StoredModel, table: Any, encoding: str = DEFAULT_ENCODING) -> Self:
        """`table` is a DataFrame, a file, or True for the references that come with the model."""
        config = model.config
        targets = [one for one in config.targets if is_formation_energy(one.name)]
        is_cgnn = isinstance(config.settings.model, CGNNSettings)
        if len(targets) != 1 or targets[0].classes or not is_cgnn or config.node_kind != NodeKind():
            raise InputError(
                "--hull needs a CGNN with one target that is the formation energy per atom, and is "
                f"named so. This model has {listed(config.target_names, 5) or 'none'}."
            )
        if config.settings.model.extensive:
            raise InputError("--hull needs energies per atom, and this model's are per cell.")
        target = targets[0].name
        own = model.references and read_references(model.references, DEFAULT_ENCODING, target)
        if table is True:
            if not own:
                raise InputError(
                    "no reference energies come with this model, and those of another would be on "
                    "another scale. Use the model materials_2, or give --hull a table of formulas "
                    f"and formation energies, or put one beside its weights as {REFERENCES}."
                )
            return cls(target, own)
        table = table if isinstance(table, pd.DataFrame) else Path(table)
        if isinstance(table, Path) and (table.is_dir() or format_of(table)):
            raise InputError(f"{table} is no table of energies. Put --hull after the inputs.")
        given = read_references(table, encoding, target)
        _compare_scales(given, own or {}, table if isinstance(table, Path) else "the references")
        return cls(target, given)

    def columns(self, ids: Sequence[str], graphs: Sequence[Any], energies: Any) -> pd.DataFrame:
        rows = [*map(self.placed, ids, map(_formula_in, graphs), energies)]
        return pd.DataFrame(rows, columns=["e_above_hull", "decomposes_to"]).astype(
            {"e_above_hull": np.float32}
        )

    def warn(self) -> None:
        """Once all the inputs have been placed."""
        if self._too_many:
            warn(
                f"a hull is built for at most {MAX_ELEMENTS} elements, so there is none for "
                f"{listed(self._too_many, 3)}."
            )
        if self._thin:
            shown = [f"{name} ({cause})" for name, cause in self._thin.items()]
            warn(
                f"the references are thin for {listed(shown, 3)}. A competing phase that they lack "
                "makes e_above_hull too low. For a fuller table, use --hull TABLE."
            )

    def placed(self, name: str, formula: Formula, energy: float) -> tuple[float, str]:
        if len(system := _system(formula)) > MAX_ELEMENTS:
            self._too_many.append(name)
            return np.nan, ""
        if lack := self._lack(system):
            self._thin[name] = lack
        phases, floor = self.diagram(system).get_decomp_and_hull_energy_per_atom(
            Composition(dict(formula))
        )
        ranked = sorted(phases, key=lambda phase: (-round(phases[phase], 6), phase.name))
        return float(energy - floor), " + ".join(phase.name for phase in ranked)

    def _lack(self, system: System) -> str | None:
        """Many metals do not mix, and beside a nonmetal their alloys seldom compete."""
        is_alloy = all(map(_is_metal, system))
        for pair in itertools.combinations(system, 2):
            if pair not in self._by_system and (is_alloy or not all(map(_is_metal, pair))):
                return f"no {'-'.join(pair)} compound"
        larger = [part for part in _parts(system) if len(part) > 2]
        return (
            "only binary compounds"
            if larger and not any(map(self._by_system.get, larger))
            else None
        )

    def _diagram(self, system: System) -> Any:
        from pymatgen.analysis.phase_diagram import PhaseDiagram  # slow to load

        return PhaseDiagram([entry for part in _parts(system) for entry in self._entries(part)])

    def _entries_of(self, system: System) -> list[Any]:
        """Those of just these elements that can be on a hull. An element is at 0 by definition."""
        from pymatgen.analysis.phase_diagram import PDEntry

        if len(system) == 1:
            return [PDEntry({system[0]: 1}, 0.0, system[0])]
        return [
            PDEntry(dict(formula), *self._references[formula])
            for formula in self._by_system.get(system, [])
            if self._references[formula][0] < 0
        ]


@functools.cache
def _is_metal(name: str) -> bool:
    return bool(Element(name).is_metal)


def _system(formula: Formula) -> System:
    return tuple(name for name, _ in formula)


def _parts(system: System) -> Iterator[System]:
    for size in range(1, len(system) + 1):
        yield from itertools.combinations(system, size)


def _formula_in(graph: CrystalGraph) -> Formula:
    sites = graph.sites
    totals = np.bincount(sites.atomic_numbers, sites.occupancies * graph.multiplicity[sites.owners])
    return formula_of({symbol(number): float(totals[number]) for number in totals.nonzero()[0]})


def _compare_scales(given: References, own: References, origin: Any) -> None:
    common = [formula for formula in given if formula in own and len(formula) > 1]
    if len(common) < _FEWEST_TO_COMPARE:
        warn(
            f"{origin}: nothing shows whether these energies are on the scale that the model "
            "learned. With another functional or other corrections, e_above_hull is wrong."
        )
    elif (gap := np.median([abs(given[one][0] - own[one][0]) for one in common])) > _SAME_SCALE:
        warn(
            f"{origin}: these energies are on another scale than the model's: a median of "
            f"{gap:.3f} eV/atom apart on {len(common):,} formulas. e_above_hull is off by as much. "
            "Fine-tune the model on these energies, or leave the table out."
        )
