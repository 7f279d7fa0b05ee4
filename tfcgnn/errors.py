"""The errors and the warning that speak to the user rather than to a programmer."""

from collections.abc import Sequence

_SHOWN = 100


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the remedy."""


class LostWorkerError(InputError):
    """The cluster has broken up, so that this process cannot even shut TensorFlow down."""


class InputWarning(UserWarning):
    """Input that can be used, but may not mean what the user thinks."""


def raise_if_any(problems: Sequence[str], remedy: str = "") -> None:
    """One report for all that is wrong with a data set."""
    if len(problems) == 1:
        raise InputError(problems[0])
    if problems:
        lines = [f"{len(problems)} problems:", *(f"  {problem}" for problem in problems[:_SHOWN])]
        if len(problems) > _SHOWN:
            lines.append(f"  and {len(problems) - _SHOWN} more.")
        raise InputError("\n".join([*lines, remedy]).rstrip())
