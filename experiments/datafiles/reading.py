"""The choice of a reader, and what holds for every format."""

import logging
from pathlib import Path

import numpy as np

from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError

from .binary import read_binary
from .options import FileOptions
from .text import read_text
from .unpacking import unpacked

TEXT_KEYS = ("header", "skip_rows", "separator", "decimal", "encoding")
UNUSED_KEYS = {".npy": (*TEXT_KEYS, "array"), ".npz": TEXT_KEYS}
FEWEST_COUNTED_ROWS = 10

logger = logging.getLogger(__name__)


def read_rows(path: Path, options: FileOptions) -> Floats:
    """The samples as the rows of a new, writable, C-contiguous float64 matrix with finite entries."""
    try:
        rows = _read(path, options)
    except InputError as error:
        raise InputError(f"data.path={path}: {error}") from error
    except OSError as error:
        raise InputError(f"data.path={path}: {error.strerror or error}") from error
    if len(rows) >= FEWEST_COUNTED_ROWS and (np.diff(rows[:, 0]) == 1).all():
        logger.warning("The first column read from %s counts the rows. data.exclude leaves it out.", path)
    return rows


def _read(path: Path, options: FileOptions) -> Floats:
    if not path.is_file():
        raise InputError("it is not a file" if path.exists() else "there is no such file")
    with unpacked(path) as (stream, suffix):
        for key in UNUSED_KEYS.get(suffix, ("array",)):
            if getattr(options, key) != getattr(FileOptions(), key):
                raise InputError(f"data.{key} has no meaning for this kind of file")
        return read_binary(stream, suffix, options) if suffix in UNUSED_KEYS else read_text(stream, options)
