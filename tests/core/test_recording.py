import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiopose import RadioposeError, Recording


def arrays(**changes):
    rng = np.random.default_rng(0)
    whole = {
        "rate": 30,
        "csi": rng.normal(size=(5, 2, 3)) + 1j,
        "links": ["a>b", "b>a"],
        "subcarriers": [1, -1, 2],
        "rssi": np.full((5, 2), -40, np.int8),
        "keypoints": rng.normal(size=(5, 2, 2)),
        "joints": ["head", "neck"],
        "unit": "px",
    }
    return {key: value for key, value in (whole | changes).items() if value is not None}


def written(tmp_path, **changes):
    np.savez(tmp_path / "take.npz", **arrays(**changes))
    return tmp_path / "take.npz"


def test_what_numpy_wrote_loads_and_saves_whole(tmp_path):
    extras = {
        "start": 1.7e9,
        "subject": 3,
        "activity": b"walk",
        "present": [1, 1, 0, 1, 1],
        "synthetic": True,
    }
    Recording.load(written(tmp_path, **extras)).save(tmp_path / "again.npz")
    with np.load(tmp_path / "again.npz") as again:
        assert (again["version"], again["start"], again["subject"], again["activity"]) == (
            1,
            1.7e9,
            "3",
            "walk",
        )
        assert again["present"].tolist() == [True, True, False, True, True]
        assert (again["up"], again["links"].tolist()) == ("-y", ["a>b", "b>a"])
        for key in ("csi", "rssi", "keypoints", "subcarriers"):
            np.testing.assert_allclose(again[key], arrays()[key], rtol=1e-6)


def test_other_keys_are_passed_over_and_a_unit_may_be_spelt_out(tmp_path):
    assert Recording.load(written(tmp_path, notes={"by": "me"}, unit="Pixels")).unit == "px"


def test_a_rate_and_radio_are_enough():
    recording = Recording(rate=10, csi=np.ones((20, 2, 4)))
    assert (recording.seconds, len(recording.links), recording.subcarriers) == (2, 2, (0, 1, 2, 3))
    assert not recording.labelled.any()


def test_half_a_joint_is_no_joint():
    keypoints = np.array([[[1, np.inf], [2, 3]]] * 5)
    assert np.isnan(Recording(**arrays(keypoints=keypoints)).keypoints[:, 0]).all()


def test_a_cut_keeps_its_time():
    part = Recording(**arrays(start=100.0)).cut(3, 5)
    assert (len(part), len(part.keypoints), part.start) == (2, 2, 100.1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rate": None}, "no `rate`"),
        ({"rate": 0}, "`rate` is 0"),
        ({"rate": np.nan}, "`rate` is nan"),
        ({"rate": [30, 30]}, "single float"),
        ({"csi": None}, "either `csi` or `points`"),
        ({"csi": np.ones((5, 6))}, r"`csi` has shape \(5, 6\)"),
        ({"keypoints": np.ones((4, 2, 2))}, "should be .5 frames"),
        ({"keypoints": np.ones((5, 2, 4))}, "should be 2 or 3"),
        ({"joints": ["head"]}, "`joints` has shape"),
        ({"links": ["a>b", "a>b"]}, "repeats a>b"),
        ({"subcarriers": [0.5, 1, 2]}, "whole numbers"),
        ({"unit": "mm"}, "'px' or 'm'"),
        ({"up": "+z"}, "`up` is"),
        ({"version": 2}, "Upgrade"),
        ({"joints": np.array(["head", None], object)}, "not a readable.*`joints`"),
        ({"image_size": [np.nan, 3]}, "width and height"),
    ],
)
def test_a_fault_is_named_with_its_file(tmp_path, changes, message):
    with pytest.raises(RadioposeError, match=f"take.npz.*{message}"):
        Recording.load(written(tmp_path, **changes))


def test_a_header_that_claims_terabytes_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "take.npz", "w") as archive, archive.open("csi.npy", "w") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<c8", "fortran_order": False, "shape": (10**12,)}
        )
    with pytest.raises(RadioposeError, match="not a readable"):
        Recording.load(tmp_path / "take.npz")


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_a_damaged_file_is_refused_or_unharmed(tmp_path_factory, place, change, cut):
    path = written(tmp_path_factory.mktemp("damaged"))
    data = bytearray(path.read_bytes())
    data[int(place * len(data))] ^= change
    path.write_bytes(data[: int(place * len(data))] if cut else data)
    try:
        recording = Recording.load(path)
    except RadioposeError as error:
        assert "take.npz" in str(error)
    else:
        np.testing.assert_allclose(recording.csi, arrays()["csi"], rtol=1e-6)
