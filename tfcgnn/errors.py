"""The one error and the one warning that speak to the user rather than to a programmer."""


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the remedy."""


class InputWarning(UserWarning):
    """Input that can be used, but may not mean what the user thinks."""
