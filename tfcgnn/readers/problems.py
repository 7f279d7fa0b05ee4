"""One report for all that is wrong with a data set."""

from collections.abc import Sequence

from tfcgnn.errors import InputError

_SHOWN = 100


def raise_if_any(problems: Sequence[str], remedy: str = "") -> None:
    if len(problems) == 1:
        raise InputError(problems[0])
    if problems:
        lines = [f"{len(problems)} problems:", *(f"  {problem}" for problem in problems[:_SHOWN])]
        if len(problems) > _SHOWN:
            lines.append(f"  and {len(problems) - _SHOWN} more.")
        raise InputError("\n".join([*lines, remedy]).rstrip())
