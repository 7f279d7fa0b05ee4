"""Which elements a CIF's site holds. Where that would be a guess, the file is refused."""

import re
from collections.abc import Collection, Iterable

from tfcgnn.errors import InputError
from tfcgnn.readers.structures.objects import ATOMIC_NUMBERS

_LETTERS = re.compile(r"[A-Za-z]*")
_TYPE_SYMBOL = re.compile(r"([A-Za-z]{1,2})(\d*+\.?\d*+[+-]+|[+-]\d*+\.?\d*|0)?")
_SHARE = re.compile(r"\s*(\d++\.?\d*+|\.\d+)(?:\(\d+\))?\s*([A-Z]\w*)\s*")
# One atom that stands for itself and its hydrogen. As a label, H2O can also be a hydrogen on O2.
_WITH_HYDROGEN = re.compile(r"(O-?[HD]|Oh|(?i:wat))|(N-?[HD])")
_WATER_TYPE = re.compile(r"[HD][23]O")
_GROUP = re.compile(r"[HD][23]O|NO|CN|CO3(-|2-)|SO4|PO4|(Ph|Py|Bu|C[gpt])(?![a-z])")
_TWO_ELEMENTS = re.compile(r"([A-Z][a-z]?)\d*+(?: ?[/,] ?| \+ )([A-Z][a-z]?)(?![a-z])")
# These begin labels such as CA1, HO2 and NE1, whose second letter need not belong to the element.
_ORGANIC = frozenset("CHNO")
_LIGHT = _ORGANIC | {"D"}  # whose labels often go on with the name of a neighbour
_LONGEST_NAME = 400

Content = tuple[tuple[str, float], ...]  # elements, each with its share of the site


class Elements:
    """Reads the names of one block's sites, with the help of its formula."""

    def __init__(self, formula: Collection[str], names: Iterable[str]) -> None:
        self._formula = {*formula, *("HD" if {"H", "D", "T"} & set(formula) else "")}
        self._beginnings = {name[:2] for name in names}
        self._known: dict[tuple[str, bool], Content] = {}
        self.imply_hydrogen = False

    def content(self, name: str, *, is_label: bool) -> Content:
        """For a type symbol such as `Fe3+` or `0.7Mo + 0.3W`, or a label such as `Fe1a`."""
        if (key := (name, is_label)) not in self._known:
            name = name[:_LONGEST_NAME]
            shares = [share for part in name.split("+") if (share := _SHARE.fullmatch(part))]
            if not is_label and len(shares) == name.count("+") + 1:
                self._known[key] = tuple((self._element(s[2], False), float(s[1])) for s in shares)
            else:
                self._known[key] = ((self._element(name, is_label), 1.0),)
        return self._known[key]

    def _element(self, name: str, is_label: bool) -> str:
        hydride = _WITH_HYDROGEN.match(name)
        if hydride or (not is_label and _WATER_TYPE.match(name)):
            self.imply_hydrogen = True
            return "N" if hydride and hydride[2] else "O"
        if _GROUP.match(name):
            raise _refusal(name, "names a molecule or a group")
        if (both := _TWO_ELEMENTS.match(name)) and ATOMIC_NUMBERS.keys() >= set(both.groups()):
            raise _refusal(name, "names several elements without their shares")
        letters = match[0] if (match := _LETTERS.match(name)) else ""
        is_plain_type = not is_label and _TYPE_SYMBOL.fullmatch(name)
        if is_plain_type and letters.title() in ATOMIC_NUMBERS:
            symbol = letters.title()
        else:
            symbol = self._leading_element(name, letters)
        if symbol == "T" and "T" not in self._formula:
            raise _refusal(
                name, "names a kind of site, not an element (nor is tritium in the formula)"
            )
        return symbol

    def _leading_element(self, name: str, letters: str) -> str:
        two, one = letters[:2].title(), letters[:1].upper()
        readings = [symbol for symbol in dict.fromkeys((two, one)) if symbol in ATOMIC_NUMBERS]
        in_formula = [symbol for symbol in readings if symbol in self._formula]
        if letters[:2] == two and two in readings:  # spelt as an element is, as in Ba1 or BaA
            if in_formula == [one] and one in "HO":  # Ho1 and Os1, for a hydrogen and an oxygen
                return one
            if two in in_formula or not letters[2:3].islower():
                return two
        elif len(in_formula) == 1 and (two in in_formula or len(letters) < 3 or one in _LIGHT):
            return in_formula[0]
        elif len(in_formula) == 2:
            # Some site must hold the rarer element: this one, unless another is spelt as it is.
            return one if two in self._beginnings else two
        elif len(readings) == 2 and one in _ORGANIC and letters[:2].isupper():
            raise _refusal(name, f"could mean {two} or {one}")
        elif two in readings and len(letters) < 3:
            return two
        elif readings == [one] and one in "HO" and len(letters) < 3:
            return one
        raise _refusal(name, "is not an element")


def _refusal(name: str, cause: str) -> InputError:
    return InputError(
        f"the site '{name[:40]}' {cause}. List its atoms one by one, "
        "each with its element in an _atom_site_type_symbol column."
    )
