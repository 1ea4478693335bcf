"""Unfinished work on disk: one archive of arrays for each simulation or list of tasks."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from krasulina_core.errors import InputError

from ..store.files import read_arrays, write_arrays

Arrays = Mapping[str, NDArray[Any]]

# The least time between two saves of unfinished work.
INTERVAL_SECONDS = 3


class Checkpoint:
    """The file `name`.npz in `folder`, which may not exist yet.

    Besides the arrays it holds their names, and a label with the `owner`, which identifies the run. So a file that
    is damaged, or was copied from another run, is never resumed.
    """

    def __init__(self, folder: Path, name: str, owner: str) -> None:
        self._path = folder / f"{name}.npz"
        self._label = f"{owner} {name}"
        self._saved_at = time.monotonic()

    def load(self) -> Arrays | None:
        """The arrays that were saved last, or None if there is no file."""
        if not self._path.exists():
            return None
        try:
            return self._read_and_check()
        except InputError as error:
            raise InputError(f"a checkpoint cannot be used: {error}. Delete it to redo that part") from None

    def _read_and_check(self) -> Arrays:
        arrays = read_arrays(self._path)
        label = arrays.pop("label", None)
        names = arrays.pop("names", None)
        if str(label) != self._label:
            raise InputError(f"{self._path} belongs to another run")
        # Each array has a checksum, but damage to the archive's index can hide whole arrays.
        if names is None or set(np.ravel(names).tolist()) != set(arrays):
            raise InputError(f"{self._path} is damaged (some of its arrays are missing)")
        return arrays

    def save(self, arrays: Arrays) -> None:
        write_arrays(self._path, {"label": self._label, "names": list(arrays), **arrays})
        self._saved_at = time.monotonic()

    def save_if_due(self, make_arrays: Callable[[], Arrays]) -> None:
        """Save if INTERVAL_SECONDS have passed since the last save. Only then are the arrays made."""
        if time.monotonic() - self._saved_at >= INTERVAL_SECONDS:
            self.save(make_arrays())
