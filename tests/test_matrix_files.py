"""Sparse NPZ, MAT and Matrix Market files give exactly their matrix, and other formats a way to go on."""

import gzip
import io
import struct
import zipfile

import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal
from scipy import sparse

from krasulina_core.errors import InputError
from krasulina_experiments.datafiles import FileOptions, read_rows, table

ROWS = np.random.default_rng(0).normal(size=(9, 4)).clip(min=0)
BANNER = b"%%MatrixMarket matrix coordinate real general\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name, **keys):
        (tmp_path / name).write_bytes(content)
        return read_rows(tmp_path / name, FileOptions(**keys))

    return read


def saved(save, *arguments, **keywords):
    """Return the bytes that a function writes."""
    file = io.BytesIO()
    save(file, *arguments, **keywords)
    return file.getvalue()


def as_mat(**variables):
    return saved(scipy.io.savemat, variables)


FILES = {
    **{
        f"{form}.npz": saved(sparse.save_npz, sparse.coo_array(ROWS).asformat(form))
        for form in ("csr", "csc", "coo", "bsr", "dia")
    },
    "names of a sparse file.npz": saved(np.savez, data=ROWS, shape=ROWS.shape, format="table"),
    "dense.mtx": saved(scipy.io.mmwrite, ROWS, precision=17),
    "sparse.MTX": saved(scipy.io.mmwrite, sparse.coo_array(ROWS), comment="größe, 2", precision=17),
    "dense.mat": as_mat(labels=np.arange(9), X=ROWS, rate=50, title="run 3", setup={"gain": 2}),
    "sparse.mat": saved(scipy.io.savemat, {"X": sparse.csc_array(ROWS)}, do_compression=True),
    "version 4.mat": saved(scipy.io.savemat, {"X": ROWS}, format="4"),
    "text.mat": saved(np.savetxt, ROWS, header="name: X\ntype: matrix"),
    "table.mtx": saved(np.savetxt, ROWS),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_exactly_its_matrix(read, name):
    rows = read(FILES[name], name)
    assert_array_equal(rows, ROWS, strict=True)
    assert rows.flags.writeable
    assert rows.flags.c_contiguous
    assert_array_equal(read(gzip.compress(FILES[name]), f"{name}.gz", exclude=(1,)), ROWS[:, 1:])


@pytest.mark.parametrize("name", FILES)
def test_every_format_has_the_same_limit(read, name, monkeypatch):
    monkeypatch.setattr(table, "MAX_VALUES", ROWS.size - 1)
    with pytest.raises(InputError, match="limit"):
        read(FILES[name], name)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("x.npz", sparse.save_npz),
        ("x.mtx", scipy.io.mmwrite),
        ("x.mat", lambda file, matrix: scipy.io.savemat(file, {"X": matrix})),
    ],
)
def test_a_sparse_matrix_is_refused_before_it_is_made_dense(read, name, save):
    terabytes_if_dense = sparse.coo_array(([1.0], ([5], [7])), shape=(10**8, 10**4))
    with pytest.raises(InputError, match="100,000,000 rows of 10,000 columns pass the limit"):
        read(saved(save, terabytes_if_dense), name)


@pytest.mark.parametrize("name", ["csr.npz", "dense.mtx", "sparse.MTX", "sparse.mat", "version 4.mat"])
def test_a_cut_file_is_refused(read, name):
    # A cut inside the last number of a text cannot be seen.
    for length in range(20, len(FILES[name]) - 30, 7):
        with pytest.raises(InputError):
            read(FILES[name][:length], name)


def test_a_symmetric_pattern_is_filled_in_and_needs_no_last_line_break(read):
    content = b"%%MatrixMarket matrix coordinate pattern symmetric\r\n2 2 2\r\n2 1\r\n2 2 "
    assert_array_equal(read(content, "x.mtx"), [[0, 1], [1, 1]])


def test_one_of_several_variables_must_be_chosen(read):
    content = as_mat(train=ROWS, test=ROWS[:2])
    with pytest.raises(InputError, match=r"'train', 'test'.*data\.array"):
        read(content, "x.mat")
    assert_array_equal(read(content, "x.mat", array="test"), ROWS[:2])


def saved_thrice(save):
    file = io.BytesIO()
    for part in np.split(ROWS, 3):
        save(file, part)
    return file.getvalue()


def with_matlab_string(content):
    """Add to a MAT file the header of a `string`, which is of class 17 and has no shape."""
    header = struct.pack("=4I", 6, 8, 17, 0)
    return content + struct.pack("=2I", 14, len(header)) + header


def as_xlsx(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("xl/worksheets/sheet1.xml"), "<c><v>1.5</v></c>")


POINTS_OUTSIDE = {"format": "csr", "shape": (1, 2), "data": [1.0], "indices": [9], "indptr": [0, 1]}
ADVICE = r'\.npy, \.npz, \.mat and \.mtx.*run\("trajectories", \["data.k=2"\], data=X\)'
REFUSED = {
    "thrice.npy": (saved_thrice(np.save), "more bytes follow its array"),
    "thrice.npz": (saved_thrice(np.savez), "more bytes come before"),
    "thrice.mat": (
        saved_thrice(lambda file, X: scipy.io.savemat(file, {"X": X})),
        "several arrays named 'X'",
    ),
    "outside.npz": (saved(np.savez, **POINTS_OUTSIDE), "damaged"),
    "vectors.npz": (saved(np.savez, data=[1.0], indices=[0]), "none of its arrays.*data=X"),
    "complex.npz": (saved(sparse.save_npz, sparse.csr_array(ROWS * 1j)), "not real"),
    "complex.mat": (as_mat(X=ROWS * 1j), "not real"),
    "struct.mat": (as_mat(run={"X": ROWS}), "'run' is of class struct.*data=X"),
    "string.mat": (with_matlab_string(as_mat(X=ROWS)), "a string, a table.*data=X"),
    "hdf5.mat": (b"MATLAB 7.3".ljust(124) + b"\0\2IM", "-v7.*data=X"),
    "comma.mtx": (BANNER + b"% a, b\n2 2 2\n1 1 0.5\n2 2 1,5\n", "row 5 holds ','"),
    "fortran.mtx": (BANNER + b"2 2 1\n1 1 1.0D3\n", "row 3 holds 'D'"),
    "fraction.mtx": (BANNER.replace(b"real", b"integer") + b"2 2 1\n1 1 1.5\n", "no integer"),
    "nan.mtx": (BANNER + b"2 2 1\n2 1 nan\n", "row 2, column 1 is NaN"),
    "entries.mtx": (BANNER + b"2 2 9000000000\n", "limit"),
    "oblong.mtx": (BANNER.replace(b"general", b"symmetric") + b"3 2 1\n1 1 1\n", "symmetric"),
    "x.parquet": (b"PAR1\x15\x04\x15\0\0\0PAR1", ADVICE),
    "x.h5": (b"\x89HDF\r\n\x1a\n\0\0", ADVICE),
    "x.xlsx": (saved(as_xlsx), ADVICE),
    "gzip.csv": (gzip.compress(b"1,5\n2,3\n"), ADVICE),
    "raw.bin": (np.arange(12).tobytes(), ADVICE),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_its_cause(read, name):
    content, message = REFUSED[name]
    with pytest.raises(InputError, match=f"^data.path=.*{name}: .*{message}"):
        read(content, name)


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [("dia.npz", "array", "data"), ("dense.mtx", "skip_rows", 2), ("dense.mat", "header", True)],
)
def test_a_key_that_the_format_would_ignore_is_refused(read, name, key, value):
    with pytest.raises(InputError, match=f"data.{key} has no meaning"):
        read(FILES[name], name, **{key: value})
