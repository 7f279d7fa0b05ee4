"""What speaks against a crystal: its file's own formula, and atoms that are too close."""

import collections
import re
import statistics
from collections.abc import Iterator
from typing import NamedTuple

import gemmi
import numpy as np
from scipy.spatial import cKDTree

from tfcgnn.graphs.crystals.crystal import Crystal, Sites
from tfcgnn.graphs.crystals.elements import HEAVIEST
from tfcgnn.readers.structures.objects import ATOMIC_NUMBERS, SYMBOLS, left_out

# Half the sum of two covalent radii, kept within these bounds (angstrom), is shorter than any bond.
_TOO_CLOSE = (0.55, 1.2)
_MOSTLY_FILLED = 0.6  # emptier sites can be alternatives, and as close as they like
_SITES_FOR_A_TREE, _NEAREST, _SITES_AT_ONCE = 160, 6, 1024
_MARGIN = 1.1
_HALF_RADII = np.array([gemmi.Element(z).covalent_r / 2 for z in range(HEAVIEST + 1)])
_SUM = np.ones(3, np.float32)  # a product is quicker than a sum, on so few numbers
# Formulas are rounded, or analysed apart from the structure: a tenth off is common.
_SLACK, _LEAST_SLACK, _MOST_SLACK = 0.1, 0.05, 0.9

_AMOUNT = r"(\d+\.?\d*|\.\d+)?"
_TERM = re.compile(rf"([A-Z][a-z]?){_AMOUNT}")
_BRACKET = re.compile(rf"[(\[]([^()\[\]]*)[)\]]{_AMOUNT}")
_CHARGE_OR_UNCERTAINTY = re.compile(r" \d*[+-]\d*|(?<=\d)\(\d+\)")
_LONGEST_FORMULA = 1000

Formula = dict[str, float]


def terms_of(text: str) -> list[tuple[str, float]]:
    """The elements and amounts of a plain formula, in order. Any other text has none."""
    terms = [(symbol, float(amount or 1)) for symbol, amount in _TERM.findall(text)]
    is_formula = not _TERM.sub("", text).strip(" \t\n,")
    return terms if is_formula and all(symbol in ATOMIC_NUMBERS for symbol, _ in terms) else []


def formula_of(text: str | None) -> Formula:
    """Empty for one that cannot be relied on, such as `Fe1-x O`."""

    def multiplied(bracket: re.Match[str]) -> str:
        factor = float(bracket[2] or 1)
        return " ".join(f"{name}{n * factor:f}" for name, n in terms_of(bracket[1])) or "?"

    if not text or len(text) > _LONGEST_FORMULA:
        return {}
    text = _CHARGE_OR_UNCERTAINTY.sub("", text)
    if text.isupper() and " " in text:
        text = text.title()
    amounts: Formula = collections.defaultdict(float)
    for symbol, amount in terms_of(_BRACKET.sub(multiplied, _BRACKET.sub(multiplied, text))):
        amounts[symbol] += amount
    return {symbol: amount for symbol, amount in amounts.items() if 0 < amount < 1e9}


class Mismatch(NamedTuple):
    """How a cell differs from its formula."""

    short: list[str]
    surplus: list[str]
    units: str | None = None

    def messages(self) -> Iterator[str]:
        def names(symbols: list[str]) -> str:
            return ", ".join("hydrogen" if symbol == "H" else symbol for symbol in symbols)

        if self.short:
            yield left_out(
                f"it gives no positions for some or all of the {names(self.short)} in its formula"
            )
        if self.surplus:
            yield (
                f"its cell has too much {', '.join(self.surplus)} for its formula. "
                "Check those sites' elements and occupancies, and the space group."
            )
        if self.units:
            yield f"its cell has {self.units}. Check the space group and its setting."


def mismatch(sites: Sites, formula: Formula, z: float | None = None) -> Mismatch:
    """`z` is the number of formula units that the cell is said to have."""
    stated: Formula = collections.defaultdict(float)
    for symbol, amount in formula.items():
        stated[SYMBOLS[ATOMIC_NUMBERS[symbol]]] += amount  # without isotopes
    totals = np.bincount(sites.atomic_numbers, sites.occupancies)
    found = {SYMBOLS[number]: float(totals[number]) for number in totals.nonzero()[0].tolist()}
    common = [symbol for symbol in stated if symbol in found]
    if not common:
        return Mismatch(list(stated), list(found) if stated else [])
    # Hydrogen and traces do not set the scale: one is often left out, and the others are rounded.
    main = [s for s in common if s != "H" and stated[s] >= 1] or [
        max(common, key=found.__getitem__)
    ]
    ratios = [found[symbol] / stated[symbol] for symbol in main]
    agreeing = [ratio for ratio in ratios if z and abs(ratio - z) <= _SLACK * z]
    units = z if z and any(abs(r - z) < 1e-3 * z for r in ratios) else None
    units = units or statistics.median_high(agreeing or ratios)

    short, surplus = [], []
    for symbol in stated | found:
        excess = found.get(symbol, 0) / units - stated[symbol]
        if excess < -(slack := min(max(_SLACK * stated[symbol], _LEAST_SLACK), _MOST_SLACK)):
            short.append(symbol)
        elif excess > slack:
            surplus.append(symbol)
    if not z or agreeing:
        return Mismatch(short, surplus)
    return Mismatch(short, surplus, f"{units:.4g} formula units, but its Z is {z:g}")


def _near_pairs(crystal: Crystal) -> Iterator[tuple[np.ndarray, ...]]:
    if (count := len(crystal.sites)) <= _SITES_FOR_A_TREE:
        # Roughly, in float32. Most cells have no such pair, and this is all that they cost.
        wrapped = crystal.frac_coords - np.rint(crystal.frac_coords)
        fractions = wrapped.T.astype(np.float32, order="C")
        steps = (fractions[:, :, None] - fractions[:, None]).reshape(3, -1)
        steps -= np.rint(steps)
        steps = crystal.lattice.T.astype(np.float32).dot(steps)
        steps *= steps
        near = (_SUM.dot(steps) < _TOO_CLOSE[1] ** 2 * _MARGIN).nonzero()[0]
        if len(near) > count:
            one, other = np.divmod(near, count)
            yield one[one < other], other[one < other]
        return
    lengths = np.linalg.norm(crystal.lattice, axis=1)
    filled = (crystal.sites.total(1.0) > _MOSTLY_FILLED).nonzero()[0]
    points = crystal.frac_coords[filled] % 1.0 * lengths % lengths
    if not np.isfinite(points).all():
        return  # such a cell is refused later, with its own message
    tree = cKDTree(points, boxsize=lengths)
    for start in range(0, len(points), _SITES_AT_ONCE):
        some = points[start : start + _SITES_AT_ONCE]
        _, nearest = tree.query(some, _NEAREST, distance_upper_bound=2 * _TOO_CLOSE[1])
        own = np.arange(start, start + len(some))[:, None]
        rows, columns = ((nearest != own) & (nearest < len(points))).nonzero()
        yield filled[rows + start], filled[nearest[rows, columns]]


@np.errstate(all="ignore")
def too_close(crystal: Crystal) -> str | None:
    """A message about the first atoms found that no real crystal has so close together."""
    sites, fractions = crystal.sites, crystal.frac_coords
    for one, other in _near_pairs(crystal):
        steps = fractions.take(one, 0) - fractions.take(other, 0)
        steps = (steps - np.rint(steps)).dot(crystal.lattice)
        squares = (steps * steps).dot(_SUM)
        if not len(near := (squares < _TOO_CLOSE[1] ** 2).nonzero()[0]):
            continue
        pairs = np.array([one[near], other[near]])
        are_filled = (sites.total(1.0)[pairs] > _MOSTLY_FILLED).all(axis=0)
        pairs, distances = pairs[:, are_filled], np.sqrt(squares[near[are_filled]])
        numbers = sites.atomic_numbers[sites.owners.searchsorted(pairs)]
        if (close := distances < _HALF_RADII[numbers].sum(axis=0).clip(*_TOO_CLOSE)).any():
            worst = np.where(close, distances, np.inf).argmin()
            names = [f"{pairs[end, worst]} ({SYMBOLS[numbers[end, worst]]})" for end in (0, 1)]
            return (
                f"sites {names[0]} and {names[1]} are too close to be real: "
                f"{distances[worst]:.2f} angstrom apart. "
                "Check the coordinates, the occupancies and the cell's units."
            )
    return None
