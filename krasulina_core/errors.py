"""The errors that are the user's to mend."""


class InputError(ValueError):
    """Bad input. The message names the key or argument, and the cause."""


class Halted(InputError):
    """The disk is full, or the workers are gone. What was saved is sound, and the run can be resumed."""
