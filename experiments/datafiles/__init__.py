"""A user's data file as a matrix: CSV, TSV, NPY or NPZ, perhaps compressed, with samples as rows."""

from .options import FileOptions
from .reading import read_rows

__all__ = ["FileOptions", "read_rows"]
