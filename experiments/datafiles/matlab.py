"""Read a variable of a MATLAB file, through SciPy. Its shape is checked before its values are read.

SciPy takes an open file as well as a path, though its type stubs do not say so.
"""

import zlib
from typing import IO, NamedTuple

from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatReadError, matfile_version

from krasulina_core.arrays import Floats
from krasulina_core.errors import InputError

from .matrix import check_indices, check_matrix_shape, choose_array, kept_rows
from .table import PASS_AN_ARRAY, FileOptions, damage_refused, quoted

# What SciPy raises on a damaged or foreign file.
FORMAT_ERRORS = (MatReadError, ValueError, TypeError, LookupError, ArithmeticError, OSError, zlib.error)
HEADER_BYTES = 128
# SciPy's number for the format that MATLAB calls 7.3.
HDF5_VERSION = 2
# MATLAB's classes of numbers begin with these words.
NUMBER_CLASSES = ("double", "single", "int", "uint", "logical", "sparse")


class Variable(NamedTuple):
    """What a MAT file says of a variable, ahead of its values."""

    name: str
    shape: tuple[int, ...]
    matlab_class: str

    @property
    def holds_numbers(self) -> bool:
        return self.matlab_class.startswith(NUMBER_CLASSES)

    @property
    def is_matrix(self) -> bool:
        """MATLAB gives two axes to a scalar and a vector too."""
        return self.holds_numbers and len([side for side in self.shape if side > 1]) >= 2


def is_text(stream: IO[bytes]) -> bool:
    """Whether a .mat file is text, as from Octave or `save -ascii`. A binary header has a null byte."""
    header = stream.read(HEADER_BYTES)
    stream.seek(0)
    return b"\0" not in header and not header.startswith(b"MATLAB")


def read_mat(stream: IO[bytes], options: FileOptions) -> Floats:
    """Read the variable `data.array`, or else the only matrix."""
    with damage_refused("MAT", FORMAT_ERRORS):
        major_version, _ = matfile_version(stream)  # type: ignore[arg-type]
        if major_version == HDF5_VERSION:
            raise InputError(f"MAT files of version 7.3 are not read. Save it with -v7, or {PASS_AN_ARRAY}")
        variable = _choose_variable(stream, options.array)
        check_matrix_shape(variable.shape)
        loaded = loadmat(stream, variable_names=[variable.name], spmatrix=False)  # type: ignore[arg-type]
        matrix = loaded[variable.name]
        check_indices(matrix)
        return kept_rows(matrix, options)


def _choose_variable(stream: IO[bytes], wanted: str | None) -> Variable:
    try:
        variables = [Variable(*entry) for entry in whosmat(stream)]  # type: ignore[arg-type]
    except TypeError as error:
        raise InputError(
            "SciPy cannot list its variables: one is a string, a table or another object, or the file is damaged. "
            f"Save the matrix alone, or {PASS_AN_ARRAY}"
        ) from error
    if not variables:
        raise InputError("it holds no array")
    names = [variable.name for variable in variables]
    matrices = [variable.name for variable in variables if variable.is_matrix]
    chosen = variables[names.index(choose_array(names, matrices, wanted))]
    if not chosen.holds_numbers:
        raise InputError(
            f"{quoted(chosen.name)} is of class {chosen.matlab_class}. Save a matrix of numbers, or {PASS_AN_ARRAY}"
        )
    return chosen
