import gzip

import numpy as np
import pytest

from radiopose import RadioposeError
from radiopose.formats.table import read_table

CLEAN = "Frame #,X,Y\n1,0.5,-2.25\n2,1.5,1000.0\n3,2.5,4\n"
VALUES = [[1, 0.5, -2.25], [2, 1.5, 1000], [3, 2.5, 4]]
SEMICOLONS = CLEAN.replace(",", ";")
SAVED = {
    "clean": CLEAN,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": '"' + CLEAN.replace(",", '","').replace(".", ",").replace("\n", '"\n"')[:-1],
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(" #", "").replace(",", "  "),
    "old Mac": CLEAN.replace("\n", "\r"),
    "title": "Take 3, by the door\n\nExported,2024\n" + CLEAN,
    "padded title": "2024;;\nsep=;\n" + SEMICOLONS,
    "units": CLEAN.replace("Y\n", "Y\n,m,m\n"),
    "units, all dashes": CLEAN.replace("Y\n", "Y\n-,,-\n"),
    "units in the header": CLEAN.replace("X,Y", "X (m),Y [m]"),
    "a true minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "empty rows": CLEAN.replace("2,1.5", ",,\n \n2,1.5") + ",,\n",
    "ending separators": CLEAN.replace("\n", ",\r\n"),
    "spaced, in another case": CLEAN.replace(",", " , ").upper(),
    "UTF-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode("utf-8-sig")),
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / "t.csv")

    return read


@pytest.mark.parametrize("form", SAVED)
def test_however_it_was_saved(read, form):
    table = read(SAVED[form])
    assert table.columns("frame", "x", "y").tolist() == table.values.tolist() == VALUES


@pytest.mark.parametrize("header", ["", "0,1,2,3\n"])
def test_no_header_or_one_that_only_counts(read, header):
    table = read(header + "5,6,7,8\n")
    assert (table.names, table.values.tolist()) == ((), [[5, 6, 7, 8]])


def test_empty_cells_are_unknown(read):
    np.testing.assert_equal(read("a,b,c\n1,2,\n4,n/a,6\n").values, [[1, 2, np.nan], [4, np.nan, 6]])


def test_a_last_column_with_no_values_is_kept_if_it_is_named(read):
    assert read("a,b,c\n1,2,\n4,5,\n").values.shape == (2, 3)


def test_joints_by_name_in_any_order(read):
    joints, values = read("HandLeft_Y,time,Head_x,HandLeftX,head y\n2,noon,3,1,4\n").joints("xy")
    assert (joints, values.tolist()) == (("left_hand", "head"), [[[1, 2], [3, 4]]])
    assert read("SPINEBASE_X,handtipleft_x\n1,2\n").joints("x")[0] == ("sacrum", "left_hand_tip")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1.5", "about 1.5"), "line 3, column 2: 'about 1.5'"),
        (CLEAN + "4,5\n", "line 5 has 2 values"),
        (CLEAN + "4,5,6,7\n", "line 5 has 4 values"),
        (CLEAN + "Total,4,5\n", "line 5, column 1"),
        ("X,Y\n0,5,1,5\n2,5,3,5\n", "decimal commas"),
        (SEMICOLONS.replace("1000.0", "1,000"), "'1,000' is not a number"),
        ("Frame #,X,Y\n", "no rows of numbers"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged gzip"),
        (gzip.compress(bytes(8 << 20)), "unpacks to over"),
    ],
    ids=range(9),
)
def test_faults_are_named(read, content, message):
    with pytest.raises(RadioposeError, match=message):
        read(content)


def test_a_missing_or_wordy_column_is_named(read):
    with pytest.raises(RadioposeError, match="no column called Z"):
        read(CLEAN).columns("X", "Z")
    with pytest.raises(RadioposeError, match="'left' is not a number"):
        read("a,b,c\n1,2,left\n").columns("c")
