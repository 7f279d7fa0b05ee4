"""Which element a CIF's site holds. Where that would be a guess, the file is refused."""

import re

from tfcgnn.errors import InputError
from tfcgnn.readers.structures.objects import ATOMIC_NUMBERS

_LETTERS = re.compile(r"[A-Za-z]*")
_TYPE_SYMBOL = re.compile(r"([A-Za-z]{1,2})(\d*\.?\d*[+-]+|[+-]\d*\.?\d*|0)?")
_GROUP = re.compile(r"O-H|[HD][23]O|NH|NO|CN|CO3(-|2-)|SO4|PO4")
_WATER_ATOMS = {"Ow": "O", "Hw": "H"}
# These begin labels such as CA1, HO2 and NE1, whose second letter need not belong to the element.
_ORGANIC = "CHNO"


def element_of(name: str, *, is_label: bool, formula: dict[str, float]) -> str:
    """The symbol for a type symbol such as `Fe3+`, or for a label such as `Fe1a`."""
    match = _LETTERS.match(name)
    letters = match[0] if match else ""
    symbol = letters.title()
    typed = not is_label and _TYPE_SYMBOL.fullmatch(name)
    if _GROUP.match(name):
        raise _refusal(name, "names a molecule or a group")
    if symbol in _WATER_ATOMS:
        return _WATER_ATOMS[symbol]
    if symbol not in ATOMIC_NUMBERS:
        raise _refusal(name, "is not an element")
    if not typed and len(letters) == 2 and letters.isupper() and letters[0] in _ORGANIC:
        possible = [reading for reading in (symbol, letters[0]) if reading in formula]
        if possible != [symbol]:
            raise _refusal(name, f"could mean {symbol} or {letters[0]}")
    return symbol


def _refusal(name: str, cause: str) -> InputError:
    return InputError(
        f"the site '{name[:40]}' {cause}. List its atoms one by one, "
        "each with its element in an _atom_site_type_symbol column."
    )
