"""The error that a user mends outside the config."""

from krasulina_core.errors import InputError


class Halted(InputError):
    """The disk is full, or the workers are gone. What was saved is sound, and the run can be resumed."""
