"""Numbers and missing values as people write them."""

import re
from typing import Any

LARGEST = 1e30  # float32 must hold it
_MISSING = frozenset(
    [
        "",
        "na",
        "n/a",
        "n.a.",
        "#n/a",
        "<na>",
        "nan",
        "-nan",
        "null",
        "none",
        "nil",
        "missing",
        "-",
        "--",
        "?",
        "\N{EN DASH}",
        "\N{EM DASH}",
    ]
)
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def _ascii(cell: str) -> str:
    return cell.replace("\N{MINUS SIGN}", "-")


def is_missing(cell: Any) -> bool:
    return isinstance(cell, str) and cell.lower() in _MISSING


def is_number(cell: Any) -> bool:
    return isinstance(cell, str) and len(cell) < 400 and bool(_NUMBER.fullmatch(_ascii(cell)))


def could_be_thousands(cell: str) -> bool:
    """Whether the number's point or comma might group digits, as in 1,234."""
    return bool(_THOUSANDS.fullmatch(_ascii(cell)))


def number(cell: str) -> float:
    return float(_ascii(cell).replace(",", "."))
