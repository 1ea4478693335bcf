"""A user's data file as a matrix: CSV, TSV, NPY or NPZ, with samples as rows."""

from .options import FileOptions
from .reading import read_rows

__all__ = ["FileOptions", "read_rows"]
