"""The errors that the user can mend. The command reports them with exit code 2; any other error is a crash."""


class InputError(ValueError):
    """Bad input. The message names the key or argument, and the cause."""


class FaultyCode(InputError):
    """A user's code is wrong, on whichever problem that is seen. So the search stops, and skips nothing."""


class Halted(InputError):
    """A run cannot go on, because the disk is full, memory ran out or the workers are gone.

    What was saved is sound, and the run can be resumed.
    """
