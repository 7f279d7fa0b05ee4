"""Lists in which an InputError stands in for each item that failed, so that the rest can go on."""

from collections.abc import Callable, Sequence
from typing import Any

from tfcgnn.errors import InputError


def attempt(function: Callable[[Any], Any], item: Any) -> Any:
    try:
        return function(item)
    except InputError as error:
        return error


def each(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    return [attempt(function, item) for item in items]


def of_the_sound(function: Callable[[list[Any]], list[Any]], items: Sequence[Any]) -> list[Any]:
    """Calls `function` once, with all that are no errors. The errors keep their places."""
    results = iter(function([item for item in items if not isinstance(item, InputError)]))
    return [item if isinstance(item, InputError) else next(results) for item in items]
