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
INTERVAL_SECONDS = 3


class Checkpoint:
    """`owner` ties the file to one run, so that a file copied from another is never resumed."""

    def __init__(self, folder: Path, name: str, owner: str) -> None:
        self._path, self._label = folder / f"{name}.npz", f"{owner} {name}"
        self._saved_at = time.monotonic()

    def load(self) -> Arrays | None:
        if not self._path.exists():
            return None
        try:
            arrays = read_arrays(self._path)
            if str(arrays.pop("label", None)) != self._label:
                raise InputError(f"{self._path} belongs to another run")
            # Each array has a checksum, but damage to the archive's index can hide whole arrays.
            if np.ravel(arrays.pop("names", [None])).tolist() != list(arrays):
                raise InputError(f"{self._path} is damaged (some of its arrays are missing)")
        except InputError as error:
            raise InputError(f"a checkpoint cannot be used: {error}. Delete it to redo that part") from None
        return arrays

    def save(self, arrays: Arrays) -> None:
        write_arrays(self._path, {"label": self._label, "names": list(arrays), **arrays})
        self._saved_at = time.monotonic()

    def save_if_due(self, arrays: Callable[[], Arrays]) -> None:
        if time.monotonic() - self._saved_at >= INTERVAL_SECONDS:
            self.save(arrays())
