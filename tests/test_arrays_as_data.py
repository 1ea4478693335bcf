"""An array from Python gives a copy of exactly its numbers, or a refusal that names the cause."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from krasulina_core.errors import InputError
from krasulina_experiments.datafiles import rows_of_array

ROWS = np.array([[1.0, 0.0, 7.0], [0.0, 1.0, 2.0], [4.0, 1.0, 0.0], [3.0, 0.0, 5.0]])
FRAME = pd.DataFrame(ROWS, columns=["a", "b", "c"])

FORMS = {
    "float64": lambda: ROWS.copy(),
    "columns first": lambda: np.asfortranarray(ROWS),
    "uint8": lambda: ROWS.astype(np.uint8),
    "big-endian": lambda: ROWS.astype(">f4"),
    "long double": lambda: ROWS.astype(np.longdouble),
    "read-only": lambda: np.broadcast_to(ROWS, ROWS.shape),
    "lists": lambda: ROWS.tolist(),
    "nothing masked": lambda: np.ma.masked_less(ROWS, 0),
    "frame": lambda: FRAME.copy(),
    "mixed frame": lambda: FRAME.astype({"a": "Int64", "b": bool}),
    "sparse array": lambda: sparse.csc_array(ROWS),
    "sparse matrix": lambda: sparse.lil_matrix(ROWS.astype(int)),
    "numpy.matrix": lambda: ROWS.copy().view(np.matrix),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_a_copy_of_its_numbers(form):
    array = FORMS[form]()
    rows = rows_of_array(array)
    assert type(rows) is np.ndarray
    assert rows.flags.c_contiguous
    assert_array_equal(rows, ROWS, strict=True)
    rows -= 1  # as centring does
    assert_array_equal(rows_of_array(array), ROWS)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        ([[1, 2], [np.inf, 3]], "row 2, column 1 is infinite"),
        (sparse.csr_array([[0, np.nan]]), "row 1, column 2 is NaN"),
        (FRAME.astype("Int64").mask(FRAME == 2), r"row 2, column 3 \('c'\) is NaN"),
        (FRAME.assign(kind="cat"), "column 'kind' holds .* not real"),
        (FRAME.assign(day=pd.Timestamp("2024-01-01")), "column 'day' holds .* not real"),
        (np.ma.masked_equal(ROWS, 1), "3 of its entries are masked"),
        (list(np.ma.masked_equal(ROWS, 1)), "3 of its entries are masked"),
        (ROWS * 1j, "not real"),
        (sparse.csr_array(ROWS * 1j), "not real"),
        ([["1", "2"]], "not real"),
        ([[1, None]], "not real"),
        ([[1, 2], [3]], "cannot make a matrix"),
        ("samples.csv", "of type str"),
        (ROWS[0], r"shape \(3,\)"),
        (ROWS[:0], r"shape \(0, 3\)"),
        (FRAME[[]], r"shape \(4, 0\)"),
        # Each of these is small in memory, and terabytes as a dense copy.
        (sparse.coo_array((10**8, 10**5)), "limit"),
        (np.broadcast_to(1.0, (10**8, 10**5)), "limit"),
    ],
)
def test_a_refusal_names_its_cause(array, message):
    with pytest.raises(InputError, match=f"^data: .*{message}") as refusal:
        rows_of_array(array)
    assert "data.exclude" not in str(refusal.value)
