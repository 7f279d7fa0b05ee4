"""The errors and the warning that speak to the user rather than to a programmer."""

import threading
import warnings
from collections.abc import Sequence

_SHOWN = 100
# `catch_warnings` changes the whole process's filters, and threads that overlap in it leave them
# changed for good. Whatever reads input, or warns of it, holds this.
WARNING_FILTERS = threading.RLock()


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the remedy."""

    __init__ = Exception.__init__  # by which AutoGraph knows that it can raise this type again


class LostWorkerError(InputError):
    """The cluster has broken up, so that this process cannot even shut TensorFlow down."""


class InputWarning(UserWarning):
    """Input that can be used, but may not mean what the user thinks."""


def warn(message: str) -> None:
    with WARNING_FILTERS:
        warnings.warn(message, InputWarning, stacklevel=3)


def listed(names: Sequence[str], most: int) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def raise_if_any(problems: Sequence[str], remedy: str = "") -> None:
    """One report for all that is wrong with a data set."""
    if len(problems) == 1:
        raise InputError(problems[0])
    if problems:
        lines = [f"{len(problems)} problems:", *(f"  {problem}" for problem in problems[:_SHOWN])]
        if len(problems) > _SHOWN:
            lines.append(f"  and {len(problems) - _SHOWN} more.")
        raise InputError("\n".join([*lines, remedy]).rstrip())
