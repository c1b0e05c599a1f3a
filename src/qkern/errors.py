"""The one exception that qkern raises on purpose."""


class InputError(ValueError):
    """The data, a setting or a file cannot be used. The message names the cause."""
