"""The one error that is the user's to mend."""


class InputError(ValueError):
    """Bad input. The message names the key or argument, and the cause."""
