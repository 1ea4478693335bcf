"""A user's data file gives exactly its numbers, or a refusal that names the cause; and its rank is found."""

import bz2
import gzip
import io
import lzma
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from krasulina_core.data.dataset import DataSet
from krasulina_core.errors import InputError
from krasulina_experiments.datafiles import FileOptions, read_rows, table

ROWS = np.random.default_rng(0).normal(size=(12, 3)) * [1, 1e-5, 3000]
TABLE = pd.DataFrame(ROWS, columns=["a", "größe", "c"])
NAMED = TABLE.to_csv(index=False)
BARE = TABLE.to_csv(index=False, header=False)
SPACED = BARE.replace(",", "   ")


@pytest.fixture
def read(tmp_path):
    """Write text or bytes to a file, and read it with some keys. With None, read the file that is there."""

    def read(content, name="mes données.csv", **keys):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_rows(path, FileOptions(**keys))

    return read


def as_r_writes(row_names, separator=" "):
    """Return the text of R's write.table, whose header has no cell for the rows' names."""
    lines = [['"a"', '"b"', '"c"']]
    lines += [[f'"{name}"', *map(str, row)] for name, row in zip(row_names, ROWS.tolist(), strict=True)]
    return "".join(separator.join(cells) + "\n" for cells in lines)


SAME_AS_CLEAN = {
    "header": NAMED,
    "no header": BARE,
    "BOM": "\ufeff" + BARE,
    "CRLF": NAMED.replace("\n", "\r\n"),
    "CR": NAMED.replace("\n", "\r"),
    "no last newline": BARE.strip(),
    "empty rows": "\n" + NAMED.replace("\n", "\n\n,,\n  \n"),
    "title": "Run 3, site B\n2024\n\n" + NAMED,
    "title with numbers": "Run,3,2024\n" + NAMED,
    "title with spaces": "Run 3 of 2024\n" + NAMED.replace(",", "\t "),
    "padded title": "Measurements,,\n" + NAMED,
    "title and no header": "Measurements of 2024\n" + BARE,
    "units": "a,b,c\nmm,kg,s\n" + BARE,
    "units with a blank": "a,b,c\n,kg,s\n" + BARE,
    "title above an index": "Run 3, site B, June, dry\n" + TABLE.to_csv(),
    "spaces after separators": NAMED.replace(",", ", "),
    "separator at the end": NAMED.replace("\n", ",\n"),
    "quotes": TABLE.to_csv(index=False, quoting=1),
    "tabs": NAMED.replace(",", "\t"),
    "semicolons": NAMED.replace(",", ";"),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "decimal commas and no header": TABLE.to_csv(index=False, header=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "aligned": "  " + SPACED.replace("\n", " \n  "),
    "savetxt": "# run 3\n# a b c\n" + SPACED,
    "index": TABLE.to_csv(),
    "index of dates": TABLE.set_axis(pd.date_range("2024-01-01", periods=len(ROWS))).to_csv(),
    "index saved twice": TABLE.reset_index(names="Unnamed: 0").to_csv(),
    "index and numbered header": pd.DataFrame(ROWS).to_csv(),
    "numbered header": pd.DataFrame(ROWS).to_csv(index=False),
    "R": TABLE.set_axis(range(1, len(ROWS) + 1)).to_csv(sep=" ", index_label=False),
    "R with named rows": as_r_writes(f"plot {n}" for n in range(12)),
    "R with names and no quotes": as_r_writes("abcdefghijkl", separator="\t").replace('"', ""),
    "R with a subset of numbered rows": as_r_writes(range(3, 39, 3)),
    "R with names like comments": as_r_writes(f"#{n}" for n in range(12)),
    "R and a comment below": as_r_writes("abcdefghijkl") + '# n = 12\n# from "site B", 2024\n',
    "R and a comment of numbers": as_r_writes("abcdefghijkl") + "# 12 3 2024\n",
    "comment under the header of an index": TABLE.to_csv().replace("\n", "\n# in metres\n", 1),
    "comment below": NAMED + "# 12 rows\n",
    "comments below an empty line": BARE + "\n# checked, 3, 2024\n\n  # mean,1,2\n#\n",
    "more comments than rows": NAMED.replace(",", ";") + "# version 1,5 of 2,5\n" * 30,
    "comment with an open quote": NAMED.replace("\n", '\n# a, "b\n').replace('# a, "b\n', "", 1),
    "a sample put aside": NAMED + "#1.5,2.5,3.5\n",
    "index and a comment below": TABLE.to_csv() + "# end,,,\n",
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_a_form_gives_exactly_the_clean_rows(read, form):
    rows = read(SAME_AS_CLEAN[form])
    assert_array_equal(rows, ROWS, strict=True)
    assert rows.flags.writeable
    assert rows.flags.c_contiguous


@pytest.mark.parametrize(
    ("content", "message", "keys", "expected"),
    [
        ("0,1\n0.5,2\n", "data.header", {"header": False}, [[0, 1], [0.5, 2]]),
        ("0,1,2\n7,3,4\n", "data.header", {"header": True}, [[7, 3, 4]]),
        ("410,385\n0.5,0.25\n", "data.header", {"header": True}, [[0.5, 0.25]]),
        ("2019,2020,2021\n2500,1700,1900\n", "data.header", {"header": True}, [[2500, 1700, 1900]]),
        (
            "400.5,407.1\n" + "0.5,0.2\n0.1,0.3\n" * 2,
            "data.header",
            {"header": True},
            [[0.5, 0.2], [0.1, 0.3]] * 2,
        ),
        (
            "a b\n7 1 5\n4 2 3\n",
            r"skip_rows=1.*exclude=\[1\]",
            {"skip_rows": 1, "exclude": (1,)},
            [[1, 5], [2, 3]],
        ),
        ("a,b\n-,kg\n1,5\n", "data.skip_rows=2", {"skip_rows": 2}, [[1, 5]]),
        ("a,b,3\n1,5,2\n", "data.header", {"header": True}, [[1, 5, 2]]),
        ("Run 3, site B\n1,5,2\n", "data.skip_rows=1", {"skip_rows": 1}, [[1, 5, 2]]),
        ("a\tb\n1,234\t5\n", "row 2, column 1.*data.decimal", {"decimal": "comma"}, [[1.234, 5]]),
        ("a;b\n1.234;999\n", "row 2, column 1.*data.decimal", {"decimal": "."}, [[1.234, 999]]),
        ("1:5\n2:3\n", "data.separator", {"separator": ":"}, [[1, 5], [2, 3]]),
        ("é,b\n1,5\n".encode("cp1252"), "data.encoding", {"encoding": "cp1252"}, [[1, 5]]),
        ("a,b\n1,5\n".encode("utf-16"), "data.encoding", {"encoding": "utf-16"}, [[1, 5]]),
        (
            "a,kind,c\n1,cat,5\n",
            r"row 2, column 2 \('kind'\).*exclude=\[2\]",
            {"exclude": ("kind",)},
            [[1, 5]],
        ),
        ("cat,1,5\ndog,2,3\n", r"row 1, column 1.*exclude=\[1\]", {"exclude": (1,)}, [[1, 5], [2, 3]]),
        (",a,b\n0,1,\n1,2,3\n", r"row 2, column 3 \('b'\) is empty", {"exclude": (3,)}, [[1], [2]]),
    ],
)
def test_the_key_that_a_message_names_settles_it(read, content, message, keys, expected):
    with pytest.raises(InputError, match=message):
        read(content)
    assert_array_equal(read(content, **keys), expected)


def spectra(columns, spreads):
    return np.random.default_rng(1).normal(size=(40, columns)) * spreads


@pytest.mark.parametrize(
    ("header", "samples"),
    [
        ([610.0, 611.5, 614.0, 615.5, 619.0], spectra(5, [1, 1, 900, 1, 1])),
        ([1720.5, 1650.0, 1602.5, 1455.0], spectra(4, [900, 1, 900, 1])),
        ([7301.0, 5114.0, 9020.0, 6457.0], spectra(4, [1, 1, 1, 9000])),
        # Counts that are as large as the wavelengths in every column.
        (1e7 / np.arange(20_000, 19_000, -50), 500 + spectra(20, 100)),
    ],
)
def test_a_header_of_numbers_over_noisy_columns_is_asked_about(read, header, samples):
    text = pd.DataFrame(samples, columns=header).to_csv(index=False)
    with pytest.raises(InputError, match=r"data\.header"):
        read(text)
    assert_array_equal(read(text, header=True), samples)


@pytest.mark.parametrize(
    "samples",
    [
        np.sort(spectra(20, 1), axis=1),
        np.vstack([[0.1, 0.3, 0.4, 0.9], spectra(4, 1)]),
        np.vstack([[0.1, 0.3, 0.4, 900], spectra(4, 1)]),
    ],
    ids=["all rows rise", "the first rises by chance", "it has an outlier too"],
)
def test_a_first_sample_that_rises_is_no_header(read, samples):
    assert_array_equal(read(pd.DataFrame(samples).to_csv(index=False, header=False)), samples)


def test_a_label_or_a_quoted_line_that_begins_like_a_comment_is_kept(read, caplog):
    text = 'id,a,b\nx,1,5\n"y\n# z",2,3\n#7,4,4\n# the end\n'
    assert_array_equal(read(text, exclude=("id",)), [[1, 5], [2, 3], [4, 4]])
    assert "Row 5" in caplog.text


def text_with_one_bad_line(line, *, row, header):
    """Return 360 samples, of which number `row` is replaced by `line`, and that line's number in the text."""
    lines = (BARE * 30).splitlines()
    lines[row - 1] = line
    line_number = row + header.count("\n")
    return header + "\n".join(lines), line_number


# Row 300 lies beyond the lines from which the layout is judged.
@pytest.mark.parametrize("cell", ["", "nan", "-inf", "1e999", "NA", "#DIV/0!", "1_0", '"1,234.5"', '"1,234"'])
@pytest.mark.parametrize("row", [1, 2, 300])
@pytest.mark.parametrize("header", ["", "a,b,c\n"])
def test_a_bad_cell_is_named_wherever_it_is(read, cell, row, header):
    text, line_number = text_with_one_bad_line(f"{cell},0.5,0.25", row=row, header=header)
    with pytest.raises(InputError, match=rf"row {line_number}, column 1\b"):
        read(text)


@pytest.mark.parametrize(
    "line", ["0.5", "0.5,2.5", "0.5,2.5,1.5,7.5", "NA,NA,NA", "NA,,", "0.5,,", "x,y,0.5"]
)
@pytest.mark.parametrize("row", [1, 2, 300])
@pytest.mark.parametrize("header", ["", "a,b,c\n"])
def test_a_bad_row_is_named_and_never_dropped(read, line, row, header):
    text, line_number = text_with_one_bad_line(line, row=row, header=header)
    with pytest.raises(InputError, match=rf"row {line_number}\b"):
        read(text)


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (None, {}, "no such file"),
        ("\n\n", {}, "it is empty"),
        ("a,b\n", {}, "no rows"),
        ("Run 3\n\nx1;x2;x3\n;;\n", {}, "no rows"),
        ("0,1\n", {"header": True}, "no rows"),
        ("a,b\ncat,dog\n", {}, "no numbers"),
        (BARE + "#####,1,2\n", {}, "row 13, column 1"),
        (BARE + "\n# name: Y\n" + BARE, {}, "row 14.*another table"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 0.5\n", {}, r"ends in \.mtx"),
        ("# name: X\n# type: sparse matrix\n1 1 0.5\n", {}, "Octave"),
        ("1:5\n", {}, "data.separator"),
        ("a,b\n1,5,2,5\n", {}, "row 1 has width 2"),
        ("a;b\n1.234,5;2,5\n", {}, "thousands"),
        ("a;b\n1 234,5;2 345,5\n", {}, "thousands"),
        ("a\tb\n1,234,567\t2,345,678\n", {}, "thousands"),
        ('a,b\n1,"x\n2,y\n', {"exclude": (2,)}, "row 2.*quotes"),
        (NAMED, {"exclude": ("grösse",)}, "data.exclude.*nearest is 'größe'"),
        (NAMED, {"exclude": (0,)}, "data.exclude.*1 to 3"),
        (NAMED, {"exclude": (1, 2, 3)}, "data.exclude"),
        (NAMED, {"skip_rows": 10**30}, "data.skip_rows"),
        (NAMED, {"array": "X"}, "data.array"),
    ],
)
def test_a_refusal_names_its_cause(read, content, keys, message):
    with pytest.raises(InputError, match=f"^data.path=.*csv: .*{message}"):
        read(content, **keys)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("header", "yes"),
        ("skip_rows", -1),
        ("skip_rows", True),
        ("separator", "ab"),
        ("separator", 3),
        ("decimal", ";"),
        ("encoding", "hex"),
        ("encoding", None),
        ("exclude", "label"),
        ("exclude", (1.5,)),
        ("array", 0),
    ],
)
def test_a_bad_option_is_named(key, value):
    with pytest.raises(InputError, match=f"data.{key} must"):
        FileOptions(**{key: value})


def test_a_column_that_counts_the_rows_is_kept_with_a_warning(read, caplog):
    assert_array_equal(read(TABLE.to_csv(header=False))[:, 1:], ROWS)
    assert "data.exclude" in caplog.text


@pytest.mark.parametrize("dtype", ["uint8", "float32", ">f8", "bool"])
def test_arrays_become_float64(read, tmp_path, dtype):
    stored = np.asfortranarray(np.random.default_rng(0).integers(256, size=(5, 4)).astype(dtype))
    np.save(tmp_path / "x.npy", stored)
    np.savez_compressed(tmp_path / "x.npz", labels=np.arange(5), X=stored)
    for name in ("x.npy", "x.npz"):
        rows = read(None, name, exclude=(1,))
        assert_array_equal(rows, stored[:, 1:].astype(np.float64), strict=True)
        assert rows.flags.c_contiguous


def test_one_of_several_matrices_must_be_chosen(read, tmp_path):
    np.savez(tmp_path / "x.npz", train=ROWS, test=ROWS[:2])
    for keys in ({}, {"array": "tset"}):
        with pytest.raises(InputError, match="'train', 'test'"):
            read(None, "x.npz", **keys)
    assert_array_equal(read(None, "x.npz", array="test"), ROWS[:2])


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        (np.array([[1.0, 2.0], [np.nan, 3.0]]), "row 2, column 1 is NaN"),
        (np.ones((2, 2), dtype=complex), "not real"),
        (np.ones((2, 2, 2)), "shape"),
        (np.ones((0, 2)), "shape"),
        (np.ones((2, 2), dtype=object), "never loaded"),
    ],
)
def test_a_bad_array_is_refused(read, tmp_path, stored, message):
    np.save(tmp_path / "x.npy", stored)
    np.savez(tmp_path / "x.npz", stored)
    for name in ("x.npy", "x.npz"):
        with pytest.raises(InputError, match=message):
            read(None, name)


@pytest.mark.parametrize(("name", "save"), [("x.npy", np.save), ("x.npz", np.savez_compressed)])
def test_a_cut_file_or_a_pickle_is_refused(read, tmp_path, name, save):
    save(tmp_path / name, ROWS)
    whole = (tmp_path / name).read_bytes()
    for content in (b"", whole[:20], whole[:-9], pickle.dumps(ROWS)):
        with pytest.raises(InputError, match="damaged"):
            read(content, name)


@pytest.mark.parametrize("shape", [(10**6, 1000), (2, 10**6), (12_000, 12_000)])
def test_an_array_is_refused_by_its_header_alone(read, tmp_path, shape):
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive, archive.open("X.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": shape})
    with pytest.raises(InputError, match="limit"):
        read(None, "x.npz")


def test_text_is_refused_by_its_size_before_its_cells_are_read(read, monkeypatch):
    for line in ("1," * table.MAX_COLUMNS + "1", "1" * table.MAX_LINE_LENGTH):
        with pytest.raises(InputError, match="limit"):
            read(line)
    monkeypatch.setattr(table, "MAX_VALUES", ROWS.size)
    assert_array_equal(read(NAMED), ROWS)
    with pytest.raises(InputError, match="limit"):
        read(NAMED + "x,y,z\n")


def zipped(content, names=("folder/x.csv",)):
    """Return a zip archive with the content under each name, beside a folder and a file that macOS would add."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in "folder/", "__MACOSX/._x.csv", *names:
            archive.writestr(name, content)
    return buffer.getvalue()


PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "XZ": lzma.compress, "zip": zipped}


@pytest.mark.parametrize("packing", PACKERS)
def test_a_compressed_file_is_read_and_limited_as_what_it_unpacks_to(read, packing, monkeypatch):
    name = f"x.csv.{packing}"
    pack = PACKERS[packing]
    assert_array_equal(read(pack(("\ufeff" + NAMED).encode()), name), ROWS)
    monkeypatch.setattr(table, "MAX_VALUES", 1000)
    monkeypatch.setattr(table, "MAX_CHARACTERS", 100_000)
    too_many = {"values": "1,2\n" * 501, "characters": "1,2\n" * 300 + " " * 10**5}
    for limit, text in too_many.items():
        with pytest.raises(InputError, match=f"limit of .* {limit}"):
            read(pack(text.encode()), name)


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize("kind", ["csv", "npy"])
def test_no_damage_to_a_compressed_file_gives_other_rows(read, packing, kind):
    name = f"x.{kind}.{packing}"
    npy_file = io.BytesIO()
    np.save(npy_file, ROWS)
    content = NAMED.encode() if kind == "csv" else npy_file.getvalue()
    whole = zipped(content, [f"x.{kind}"]) if packing == "zip" else PACKERS[packing](content)
    assert_array_equal(read(whole, name), ROWS)

    for unpacked_or_cut in content, whole[:-9]:
        with pytest.raises(InputError, match="damaged"):
            read(unpacked_or_cut, name)

    # A flipped bit is refused, unless it is in a field that does not matter, such as a date.
    places = range(0, len(whole), 7)
    refusals = 0
    for place in places:
        damaged = bytearray(whole)
        damaged[place] ^= 1
        try:
            rows = read(damaged, name)
        except InputError:
            refusals += 1
        else:
            assert_array_equal(rows, ROWS)
    assert refusals > len(places) / 4


def test_an_archive_of_several_files_is_refused(read):
    with pytest.raises(InputError, match=r"2 files \('a.csv', 'b.csv'\)"):
        read(zipped(NAMED, ["a.csv", "b.csv"]), "x.zip")
    with pytest.raises(InputError, match="tar archive"):
        read(gzip.compress(b""), "x.tar.gz")


def of_rank(rank, n, d):
    """Return a random n × d matrix of this rank."""
    rng = np.random.default_rng(rank)
    return rng.normal(size=(n, rank)) @ rng.normal(size=(rank, d))


@pytest.mark.parametrize(("n", "d"), [(200, 6), (6, 200)])
@pytest.mark.parametrize("centre", [True, False])
@pytest.mark.parametrize("unit", [1e-25, 1, 1e25])
def test_a_data_set_has_the_moments_of_its_rows(n, d, centre, unit):
    rows = (of_rank(6, n, d) + 2) * unit
    data = DataSet.of(rows.copy(), 2, centre=centre)
    rank = min(n, d)
    if centre:
        rows -= rows.mean(axis=0)
        rank = min(n - 1, d)
    left, singular, _ = np.linalg.svd(rows, full_matrices=False)
    squares = (left * singular)[:, :rank] ** 2
    assert data.spectrum.d == d
    assert_allclose(data.spectrum.eigenvalues, singular[:rank] ** 2 / n, rtol=1e-9)
    assert_allclose(data.b, (rows**2).sum(axis=1).max(), rtol=1e-12)
    assert_allclose(data.fourth_moments(), squares[:, :2].T @ squares / n, rtol=1e-8)


@pytest.mark.parametrize(("n", "d"), [(2000, 5), (50, 50), (20, 400)])
@pytest.mark.parametrize(("dtype", "offset"), [("f8", 0), ("f4", 0), ("f4", 1e4), ("f8", 1e9), ("f8", 1e13)])
def test_rank_k_up_to_rounding_is_rank_k(n, d, dtype, offset):
    stored = (of_rank(3, n, d) + offset).astype(dtype)
    data = DataSet.of(stored.astype(np.float64), 3)
    assert data.spectrum.rank == 3
    rounding = d * float(np.spacing(np.abs(stored).max())) ** 2 / data.spectrum.trace
    assert data.remainder <= rounding + d * np.finfo(float).eps
    with pytest.raises(
        InputError, match=r"data.k=4 is above the rank.* 3.*Eigenvalue 4.* counts as rounding"
    ):
        DataSet.of(stored.astype(np.float64), 4)


def test_a_refused_k_is_told_whether_rounding_or_the_shape_limits_the_rank():
    with pytest.raises(InputError, match=r"which is 2 .*Eigenvalue 3 is at most 1e-12 .* counts as rounding"):
        DataSet.of(ROWS.copy(), 3)
    with pytest.raises(InputError, match=r"which is 2 after centring\. They have 3 rows of 5 columns$"):
        DataSet.of(of_rank(3, 3, 5), 3)


def test_the_remainder_is_the_share_of_variance_dropped():
    rows = (of_rank(3, 500, 8) + 1e4).astype(np.float32).astype(np.float64)
    variances = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False) ** 2
    assert_allclose(DataSet.of(rows, 3).remainder, variances[3:].sum() / variances.sum(), rtol=1e-6)


def test_small_real_variance_is_not_taken_for_rounding():
    rng = np.random.default_rng(0)
    noisy = of_rank(3, 500, 8) + 1e-4 * rng.normal(size=(500, 8))
    rare_counts = (rng.random((500, 8)) < 0.05) + 1e7
    spreads = [9] + [0.01] * 7
    offsets = [1e6] + [0] * 7
    beside_a_large_column = (rng.normal(size=(500, 8)) * spreads + offsets).astype("f4")
    for rows in (noisy, noisy + 1e6, rare_counts, beside_a_large_column):
        assert DataSet.of(rows.astype(np.float64), 3).spectrum.rank == 8


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.full((7, 3), 0.1), "every row is the same"),
        (ROWS[:1], "every row is the same"),
        (ROWS * 1e300, "rescale"),
        (ROWS * 1e-200, "rescale"),
    ],
)
def test_data_with_no_usable_variance_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        DataSet.of(rows.copy(), 1)
