"""ARFF, JSON, NumPy, MATLAB, Stata and packed files, and options that a format has no use for."""

import bz2
import contextlib
import gzip
import io
import json
import lzma
import random
import struct
import zipfile
import zlib

import numpy as np
import pandas as pd
import pytest
import scipy.io
import xlwt

import gdviz
from gdviz.engine import limits
from gdviz.errors import InputError
from gdviz.files import saved
from gdviz.files.opening import open_document
from gdviz.files.tables import ReadOptions, read_table

X, Y = [1, 2, 4], [0.1 + 0.2, 5.2, -8.8]
MATRIX = np.c_[X, Y]
RECORDS = [{"age": x, "height": y} for x, y in zip(X, Y, strict=True)]
ARFF = """% Trees
@RELATION trees
@attribute 'kind' {oak, ash}
@attribute age numeric
@attribute 'height' real
@data
oak,1,0.30000000000000004
% felled
ash,2,5.2

?,4,-8.8
"""


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def mat(compress=False, **variables):
    scipy.io.savemat(file := io.BytesIO(), variables, do_compression=compress)
    return file.getvalue()


def npz(**arrays):
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()


def dta(version, **columns):
    frame = pd.DataFrame(columns or RECORDS)
    frame.to_stata(file := io.BytesIO(), write_index=False, version=version)
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Trees")
    for i, row in enumerate([("age", "height"), *MATRIX.tolist()]):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_json(document):
    return json.dumps(document, indent=1).encode()


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "trees").write_bytes(content)
        return read_table(tmp_path / "trees", ReadOptions(**options))

    return read


NAMED, NAMELESS = ("age", "height"), ("column 1", "column 2")
CSV = pd.DataFrame(RECORDS).to_csv(index=False).encode()
ARFF_HEAD = ARFF[: ARFF.index("@data")] + "@data\n"
FILES = {
    "gz": (gzip.compress(CSV), NAMED),
    "gz of json": (gzip.compress(as_json(RECORDS)), NAMED),
    "zip": (zipped({"a/": "", "a/t.csv": CSV, "__MACOSX/._t.csv": "", "README.txt": "1 2"}), NAMED),
    "zip of xls": (zipped({"t.xls": xls()}), NAMED),
    "dta 114": (dta(114), NAMED),
    "dta 118": (dta(118), NAMED),
    "npz": (npz(y=Y, x=X, rate=0.1, notes=np.array([{}, {}])), ("x", "y")),
    "npz of two": (npz(age=X, height=Y), NAMED),
    "npz of one": (npz(data=MATRIX), NAMELESS),
    "json by row": (as_json(dict(enumerate(RECORDS))), NAMED),
    "json by name": (as_json(dict(zip(["oak", "ash", "elm"], RECORDS, strict=True))), NAMED),
    "json lines": ("\r\n".join(map(json.dumps, RECORDS)).encode(), NAMED),
    "json lines of rows": ("\n".join(map(json.dumps, MATRIX.tolist())).encode(), NAMELESS),
    "arff sparse": (
        (ARFF_HEAD + "".join(f"{{1 {x}, 2 {y}}}\n" for x, y in MATRIX)).encode(),
        NAMED,
    ),
    "arff with tabs": (
        ARFF.replace(",", "\t").replace("\t ash", ",ash").replace("e a", "e\ta").encode(),
        NAMED,
    ),
    "arff with strings": (
        ARFF.replace("{oak, ash}", "string").replace("ash,", "'é, b',").encode(),
        NAMED,
    ),
    "arff with ranges": (ARFF.replace("real", "real [-9, 9]").replace("' {", "'{").encode(), NAMED),
    "arff": (ARFF.encode(), NAMED),
    "xls": (xls(), NAMED),
    "records": (as_json(RECORDS), NAMED),
    "records of text": (as_json([{k: str(v) for k, v in r.items()} for r in RECORDS]), NAMED),
    "columns": (as_json({"age": X, "height": Y}), NAMED),
    "indexed": (as_json({"age": dict(enumerate(X)), "height": dict(enumerate(Y))}), NAMED),
    "json rows": (as_json(MATRIX.tolist()), NAMELESS),
    "npy": (npy(MATRIX), NAMELESS),
    "npy by columns": (npy(np.asfortranarray(MATRIX).astype(">f8")), NAMELESS),
    "npy with fields": (npy(np.rec.fromarrays([X, Y], names=NAMED)), NAMED),
    "mat": (mat(y=Y, Xval=[7, 8], X=np.c_[X]), ("X", "y")),
    "one matrix": (mat(True, data=MATRIX, rows=3, note="trees", more={"a": 1}), NAMELESS),
}


@pytest.mark.parametrize(("content", "names"), FILES.values(), ids=FILES)
def test_every_format_gives_the_same_rows(read, content, names):
    data = read(content).dataset()
    assert (data.x[:, 0].tolist(), data.y.tolist(), (*data.x_names, data.y_name)) == (X, Y, names)


def test_missing_values_and_words(read):
    data = read(ARFF.encode()).dataset(["kind"])
    assert (data.x[:, 0].tolist(), data.skipped_lines) == ([1, 0], (11,))
    records = [{"a": 1, "ok": True}, {"a": None, "ok": True}, {"a": 3}, {"a": 4, "ok": False}]
    data = read(as_json(records)).dataset()
    assert (data.y.tolist(), data.y_labels) == ([1, 0], ("False", "True"))
    assert data.skipped_lines == (2, 3)


@pytest.mark.parametrize("write", [mat, npz])
def test_arrays_are_picked_by_name(read, write):
    content = write(Xtrain=np.c_[X, np.square(X)], ytrain=Y, Xtest=[[5, 25], [6, 36]], ytest=[7, 9])
    data = read(content, x="Xtrain", y="ytrain").dataset()
    assert (data.x_names, data.x[:, 1].tolist(), data.y.tolist()) == (
        ("Xtrain1", "Xtrain2"),
        [1, 4, 16],
        Y,
    )
    assert read(content, x="Xtest2", y="ytest").dataset().x.tolist() == [[25], [36]]
    with pytest.raises(InputError, match="Xtrain has 3 rows, but ytest has 2"):
        read(content, x="Xtrain", y="ytest")


def test_dates_in_arff_and_stata(read):
    days = ["2020-01-01", "2020-01-11"]
    text = '@relation r\n@attribute t date "yyyy-MM-dd"\n@attribute v integer\n@data\n'
    for content in (
        f"{text}{days[0]},1\n{days[1]},2.5".encode(),
        dta(118, t=pd.to_datetime(days), v=[1, 2.5]),
    ):
        data = read(content).dataset()
        assert (data.x.tolist(), data.y.tolist()) == ([[0], [10]], [1, 2.5])


@pytest.mark.parametrize(
    "pack", [gzip.compress, lambda rows: zipped({"t.csv": rows}), lambda rows: npz(x=list(rows))]
)
def test_a_packed_file_is_unpacked_only_up_to_the_limit(read, monkeypatch, pack):
    content = pack(b"1,2\n" * 30_000)
    monkeypatch.setattr(limits, "TABLE_BYTES", 100_000)
    with pytest.raises(InputError, match="too large once unpacked"):
        read(content)


def test_headings_in_brackets_are_not_json(read):
    assert read(b"[m],[kg]\n1,2\n3,5\n").names == ("[m]", "[kg]")


def npy_claiming(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


REFUSED = {
    "gz cut short": (gzip.compress(CSV)[:-9], "damaged"),
    "zip of two": (
        zipped({"train.csv": CSV, "test.csv": CSV}),
        'one table.*"train.csv", "test.csv"',
    ),
    "zip in a zip": (zipped({"t.zip": zipped({"t.csv": CSV})}), "(?i)unpack"),
    "tar.gz": (gzip.compress(bytes(257) + b"ustar"), "tar archive"),
    "spss": (b"$FL2@(#) IBM SPSS STATISTICS", "SPSS.*CSV"),
    "rds": (gzip.compress(b"X\n\0\0\0\3\0\4"), r"an R file.*write\.csv"),
    "rdata": (lzma.compress(b"RDX3\nX\n"), r"an R file.*write\.csv"),
    "dta long": (dta(118, a=np.ones(limits.ROWS + 1, "i1")), "1,000,000 rows"),
    "dta cut short": (dta(118)[:300], "damaged Stata"),
    "npz of four": (npz(x_a=X, y_a=Y, x_b=X, y_b=Y), "--x and --y, from: x_a, y_a, x_b, y_b"),
    "json lines cut short": (b'{"a": 1}\n{"a": 2}\n{"a": }', "line 3"),
    "arff relational": (ARFF.replace("numeric", "relational").encode(), "nested"),
    "npy cut short": (npy(MATRIX)[:-8], "damaged"),
    "npy claims much": (npy_claiming((10**12, 10**3)), "damaged"),
    "npy of nothing": (npy_claiming((0, 10**12)), "columns"),
    "npy cube": (npy(np.ones((2, 2, 2))), "nested"),
    "npy complex": (npy(MATRIX * 1j), "complex"),
    "npy long": (npy(np.ones((limits.ROWS + 1, 2), "i1")), "1,000,000 rows"),
    "mat cut short": (mat(True, a=MATRIX)[:-4], "damaged MATLAB"),
    "mat of two": (mat(a=MATRIX, b=MATRIX), "X and y.*a, b"),
    "mat struct": (mat(a={"X": MATRIX}), "struct"),
    "mat uneven": (mat(X=MATRIX, y=[1, 2]), "X has 3 rows, but y has 2"),
    "mat long": (mat(True, a=np.ones((limits.ROWS + 1, 2), "i1")), "1,000,000 rows"),
    "mat 7.3": (b"MATLAB 7.3 MAT-file".ljust(512), "-v7"),
    "json cut short": (as_json(RECORDS)[:-9], "damaged JSON: see line 12"),
    "json commented": (b"// trees\n" + as_json(RECORDS), "damaged JSON: see line 1"),
    "json nested": (as_json({"train": RECORDS, "test": RECORDS}), "nested"),
    "json deep": (b"[" * 100_000, "not a JSON table"),
    "json uneven": (as_json({"a": X, "b": [1]}), "one length"),
    "json empty": (b"[]", "no rows"),
    "json long": (b"[" + b'{"a":1},' * 1_001_000, "1,000,000 rows"),
    "json scattered": (as_json([{str(i): 1} for i in range(4000)]), "too large"),
    "arff cut short": (ARFF[:-6].encode(), "Line 11 .* ARFF"),
    "arff shifted": (ARFF.replace("5.2", "5,2").encode(), "Line 9 has 4 cells"),
    "arff long": (ARFF.encode() + b"oak,1,2\n" * limits.ROWS, "1,000,000 rows"),
    "Excel 2": (b"\x09\x00\x04\x00\x00\x00\x10\x00", "too old"),
    "locked": (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
    "wide": ((b"1.2345," * 39_999 + b"1\n") * 3, "40,000 columns"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_refusals_name_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content).dataset()


def test_a_header_longer_than_the_sample(read):
    header = ",".join(f"{'measurement ' * 20}{i}" for i in range(1000))
    rows = [",".join([str(value)] * 1000) for value in X]
    assert read("\n".join([header, *rows]).encode()).dataset().y.tolist() == X


def test_a_pickle_is_not_run(read, tmp_path):
    class Toucher:
        def __reduce__(self):
            return (tmp_path / "touched").touch, ()

    with pytest.raises(InputError, match="Python objects"):
        read(npy(np.array([Toucher()])))
    assert read(npz(x=X, y=Y, z=np.array([Toucher()] * 3))).names == ("x", "y")
    assert not (tmp_path / "touched").exists()


def test_a_mat_file_is_unpacked_only_up_to_the_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "TABLE_BYTES", 100_000)
    packed = zlib.compress(bytes(100_001))
    with pytest.raises(InputError, match="too large once unpacked"):
        read(mat() + struct.pack("II", 15, len(packed)) + packed)
    with pytest.raises(InputError, match="too large once unpacked"):
        read(mat(True, a=np.ones((1000, 20), "i1")))


@pytest.mark.parametrize("content", [content for content, _names in FILES.values()], ids=FILES)
def test_only_input_errors_escape_from_damaged_files(read, content):
    choice = random.Random(0)
    for _ in range(60):
        damaged = bytearray(content)
        for _ in range(choice.randint(1, 3)):
            damaged[choice.randrange(len(damaged))] = choice.choice([0, 255, *content])
        with contextlib.suppress(InputError):
            data = read(damaged).dataset()
            assert np.isfinite(data.x).all() and np.isfinite(data.y).all()


@pytest.mark.parametrize(
    ("kind", "option", "reason"),
    [
        ("arff", {"sheet": "1"}, "--sheet.*only a workbook"),
        ("records", {"separator": ","}, "--separator.*separated text"),
        ("xls", {"encoding": "gbk"}, "--encoding.*text file"),
        ("npy", {"decimal": ","}, "--decimal.*not as text"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(read, kind, option, reason):
    with pytest.raises(InputError, match=reason):
        read(FILES[kind][0], **option)


def test_options_that_cannot_apply_to_saved_files_and_arrays(tmp_path):
    saved.save(path := tmp_path / "a.gdviz", open_document(None, {"function": "x^2"}))
    with pytest.raises(InputError, match="--sheet does not apply to a saved experiment"):
        gdviz.run(path, sheet="1")
    with pytest.raises(InputError, match="--x does not apply to a saved function"):
        gdviz.run(path, x="1")
    with pytest.raises(InputError, match="--y-from does not apply to data given as arrays"):
        gdviz.run((X, Y), y_from="y.csv")


@pytest.mark.parametrize(
    "text",
    [
        '{"columns": ["a", "b"], "index": [0, 1], "data": [[1.5, 2], [3, 5]]}',
        '{"status": "ok", "tags": ["x"], "results": [{"a": 1.5, "b": 2}, {"a": 3, "b": 5}]}',
        '{"schema": {"fields": [{"name": "a"}]}, "data": [{"a": 1.5, "b": 2}, {"a": 3, "b": 5}]}',
    ],
)
def test_json_that_describes_its_table(text):
    data = read_table(text.encode(), ReadOptions()).dataset()
    assert (data.x_names, data.x.tolist(), data.y.tolist()) == (("a",), [[1.5], [3]], [2, 5])


def test_any_level_of_bzip2_and_a_table_whose_name_starts_like_a_licence(tmp_path):
    (tmp_path / "a.bz2").write_bytes(bz2.compress(b"a,b\n1,2\n3,5\n", 5))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("LICENSE", "Free to use")
        archive.writestr("licensed_drivers.csv", "a,b\n1,2\n3,5\n")
    for path in tmp_path.glob("a.*"):
        assert read_table(path, ReadOptions()).dataset().y.tolist() == [2, 5]
