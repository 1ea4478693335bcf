"""Writing files so that each is whole or absent, and reading them back with damage detected.

A file that cannot be written raises `Halted`, since the run can be resumed once there is room. A file that cannot be
read raises `InputError`.
"""

import json
import math
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from krasulina_core.errors import Halted, InputError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file, which takes the place of `path` only once it is all on disk."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise Halted(f"cannot write {path}: {error.strerror or error}") from error


def write_text(path: Path, text: str) -> None:
    """Write UTF-8. What it cannot encode, such as a stray byte from a file's name, is written as an escape."""
    with replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def as_json_values(value: Any) -> Any:
    """A copy made of plain JSON values. NaN and infinity, which JSON lacks, become None."""
    plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(plain, Mapping):
        return {str(key): as_json_values(entry) for key, entry in plain.items()}
    if isinstance(plain, list | tuple):
        return [as_json_values(entry) for entry in plain]
    if isinstance(plain, float) and not math.isfinite(plain):
        return None
    return plain


def write_json(path: Path, value: Any) -> None:
    """Write strict JSON, which any parser can read."""
    text = json.dumps(as_json_values(value), indent=1, ensure_ascii=False, allow_nan=False)
    write_text(path, text + "\n")


def read_json(path: Path) -> dict[str, Any]:
    """The JSON object in a file."""
    try:
        value = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if not isinstance(value, dict):
        raise InputError(f"{path} is damaged: it holds no JSON object")
    return value


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write named arrays as an .npz file."""
    with replacing(path) as file:
        np.savez(file, **arrays)


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """The arrays in an .npz file, by name, once all their checksums are found to be right."""
    try:
        with zipfile.ZipFile(path) as archive:
            damaged_member = archive.testzip()
        if damaged_member is not None:
            raise ValueError(f"the checksum of {damaged_member} is wrong")
        with np.load(path) as arrays:
            return dict(arrays)
    except Exception as error:  # zipfile and NumPy raise many kinds
        raise InputError(f"{path} is missing or damaged ({error})") from None
