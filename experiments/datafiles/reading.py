"""Open a data file, unpack it if it is compressed, and hand it to the reader for its format.

The readers' messages say "it" for the file, and `read_rows` puts the file's path in front of them.
"""

import bz2
import gzip
import logging
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

import numpy as np

from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError

from .binary import read_npy, read_npz
from .matlab import is_text, read_mat
from .matrix_market import has_banner, read_matrix_market
from .table import FileOptions, damage_refused, quoted
from .text import read_text

DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# What the decompressors and zipfile raise on a damaged or encrypted file.
UNPACKING_ERRORS = (OSError, EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
MOST_FILES_LISTED = 3

# In a shorter file, a first column that rises by 1 in each row may be real data.
FEWEST_COUNTED_ROWS = 10

logger = logging.getLogger(__name__)


class Format(NamedTuple):
    """A kind of file: its reader, and the keys that the reader heeds besides `data.exclude`."""

    read: Callable[[IO[bytes], FileOptions], Floats]
    keys: tuple[str, ...] = ()


TEXT = Format(read_text, keys=("header", "skip_rows", "separator", "decimal", "encoding"))
FORMAT_BY_SUFFIX = {
    ".npy": Format(read_npy),
    ".npz": Format(read_npz, keys=("array",)),
    ".mat": Format(read_mat, keys=("array",)),
    ".mtx": Format(read_matrix_market),
}


class Content(NamedTuple):
    """What a file holds once it is unpacked."""

    stream: IO[bytes]
    suffix: str  # in lower case: ".npy" for x.NPY.gz


def read_rows(path: Path, options: FileOptions) -> Floats:
    """Read the samples as the rows of a new, writable, C-contiguous float64 matrix with finite entries."""
    try:
        rows = _read(path, options)
    except InputError as error:
        raise InputError(f"data.path={path}: {error}") from error
    except OSError as error:
        raise InputError(f"data.path={path}: {error.strerror or error}") from error
    if _first_column_counts_rows(rows):
        logger.warning("The first column read from %s counts the rows. data.exclude leaves it out.", path)
    return rows


def _read(path: Path, options: FileOptions) -> Floats:
    if not path.is_file():
        raise InputError("it is not a file" if path.exists() else "there is no such file")
    with _unpacked(path) as content:
        file_format = _format_of(content)
        _refuse_keys_of_other_formats(options, file_format)
        return file_format.read(content.stream, options)


def _format_of(content: Content) -> Format:
    """The format that the file's ending names. Two endings are also given to plain tables of text."""
    if content.suffix == ".mat" and is_text(content.stream):
        return TEXT
    if content.suffix == ".mtx" and not has_banner(content.stream):
        logger.warning("The .mtx file has no Matrix Market banner, so it is read as a plain table.")
        return TEXT
    return FORMAT_BY_SUFFIX.get(content.suffix, TEXT)


def _refuse_keys_of_other_formats(options: FileOptions, file_format: Format) -> None:
    """Refuse a key that the user has set, and that this format's reader would ignore."""
    heeded = ("exclude", *file_format.keys)
    defaults = FileOptions()
    for key in vars(options):
        if key not in heeded and getattr(options, key) != getattr(defaults, key):
            raise InputError(f"data.{key} has no meaning for this kind of file")


def _first_column_counts_rows(rows: Floats) -> bool:
    return len(rows) >= FEWEST_COUNTED_ROWS and bool((np.diff(rows[:, 0]) == 1).all())


@contextmanager
def _unpacked(path: Path) -> Iterator[Content]:
    """Open a file, through gzip, bzip2, xz or zip if its name says so. Nothing is unpacked to disk."""
    suffix = _suffix_of(path.name)
    if suffix in (".tar", ".tgz") or _suffix_of(path.stem) == ".tar":
        raise InputError("it is a tar archive; unpack it, and name the file that holds the samples")

    with path.open("rb") as file, ExitStack() as opened:
        if suffix != ".zip" and suffix not in DECOMPRESSORS:
            yield Content(file, suffix)
            return
        # Most damage shows only while the caller reads, so the `yield` is inside this `with`.
        with damage_refused(suffix[1:], UNPACKING_ERRORS):
            if suffix == ".zip":
                archive = opened.enter_context(zipfile.ZipFile(file))
                inner_name = _only_file_in(archive)
                stream = opened.enter_context(archive.open(inner_name))
            else:
                inner_name = path.stem
                stream = opened.enter_context(DECOMPRESSORS[suffix](file))
            yield Content(stream, _suffix_of(inner_name))


def _suffix_of(name: str) -> str:
    return PurePath(name).suffix.lower()


def _only_file_in(archive: zipfile.ZipFile) -> str:
    """Return the name of the one file that the user put in a zip archive, or refuse the archive."""
    names = [name for name in archive.namelist() if _is_users_file(name)]
    if len(names) == 1:
        return names[0]
    held = f"{len(names)} files"
    if names:
        listed = ", ".join(map(quoted, names[:MOST_FILES_LISTED]))
        held += f" ({listed})"
    raise InputError(f"it holds {held}, and a zip file is read only if it holds one")


def _is_users_file(name: str) -> bool:
    """Whether an archive's entry is neither a folder nor one of the files that macOS adds."""
    return not name.endswith(("/", ".DS_Store")) and not name.startswith("__MACOSX/")
