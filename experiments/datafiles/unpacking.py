"""A file's bytes, through gzip, bzip2, xz or zip if its name says so. Nothing is unpacked to disk."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, Any

from krasulina_core.errors import InputError

from .columns import quoted

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# What those modules raise on a damaged or encrypted file.
DAMAGE = (OSError, EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[IO[bytes], str]]:
    """The stream, and the suffix of what it holds: `.npy` for x.npy.gz."""
    packing = path.suffix.lower()
    if packing == ".tgz" or ".tar" in (packing, PurePath(path.stem).suffix.lower()):
        raise InputError("it is a tar archive; unpack it, and name the file that holds the samples")
    with path.open("rb") as file, ExitStack() as opened:
        if packing not in (*OPENERS, ".zip"):
            yield file, packing
            return
        try:
            if packing == ".zip":
                archive = opened.enter_context(zipfile.ZipFile(file))
                stream = archive.open(name := _only_file(archive))
            else:
                stream, name = OPENERS[packing](file), path.stem
            yield opened.enter_context(stream), PurePath(name).suffix.lower()
        except DAMAGE as error:
            raise InputError(f"it is damaged, or no {packing[1:]} file ({error})") from error


def _only_file(archive: zipfile.ZipFile) -> str:
    # macOS adds files of its own to the archives that it makes.
    names = [name for name in archive.namelist() if not name.endswith(("/", ".DS_Store"))]
    names = [name for name in names if not name.startswith("__MACOSX/")]
    if len(names) != 1:
        listed = f" ({', '.join(map(quoted, names[:3]))})" if names else ""
        raise InputError(f"it holds {len(names)} files{listed}, and a zip file is read only if it holds one")
    return names[0]
