"""A flag that holds for a stretch of code, in one thread."""

import contextlib
import contextvars
from collections.abc import Iterator


class Switch:
    """True within `with switch():`."""

    def __init__(self) -> None:
        self._is_on = contextvars.ContextVar("is_on", default=False)

    def __bool__(self) -> bool:
        return self._is_on.get()

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        token = self._is_on.set(True)
        try:
            yield
        finally:
            self._is_on.reset(token)
