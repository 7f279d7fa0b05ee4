"""The errors and the warning that speak to the user rather than to a programmer."""


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the remedy."""


class LostWorkerError(InputError):
    """The cluster has broken up, so that this process cannot even shut TensorFlow down."""


class InputWarning(UserWarning):
    """Input that can be used, but may not mean what the user thinks."""
