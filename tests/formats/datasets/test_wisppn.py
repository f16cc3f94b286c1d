import h5py
import numpy as np
import pytest
from scipy.io import savemat

from radiopose.core.errors import RadioposeError
from radiopose.formats.data import find_sources, load_data

CSI = np.arange(1.0, 1351).reshape(5, 30, 3, 3)  # as MATLAB sees it
X, Y, CONFIDENCE = np.arange(100.0, 118), np.arange(200.0, 218), np.r_[np.full(17, 0.5), 0]
WISPPN = {"csi_serial": CSI, "jointsVector": np.r_[X, Y, CONFIDENCE, CONFIDENCE][:, None]}
WIPOSE = {"CSI": CSI, "SkeletonPoints": np.r_[X, Y, CONFIDENCE][None]}


def write(path, variables, hdf5=True):
    path.parent.mkdir(exist_ok=True)
    if not hdf5:
        return savemat(path, variables)
    with h5py.File(path, "w", userblock_size=512) as file:
        file.update({name: array.T for name, array in variables.items()})
    return None


@pytest.mark.parametrize("hdf5", [True, False])
@pytest.mark.parametrize(
    ("name", "variables", "activity"),
    [
        ("train80singleperson/oct17set1_fw_{}.mat", WISPPN, None),
        ("Train/bend_029-frame{:03}.mat", WIPOSE, "bend"),
        ("Train/bend_029-frame{:03}.mat", WIPOSE | {"SkeletonPoints": np.c_[X, Y, CONFIDENCE]}, "bend"),
        ("Train/bend_029-frame{:03}.mat", WISPPN, "bend"),
    ],
)
def test_frames_join_in_numeric_order_with_gaps(tmp_path, name, variables, activity, hdf5):
    for frame in (9, 11):
        write(tmp_path / name.format(frame), variables, hdf5)
    (source,) = find_sources(tmp_path)
    recording = source.load()
    assert (source.split, recording.activity, recording.csi.shape) == ("train", activity, (15, 9, 30))
    assert recording.csi[12, recording.links.index("sender/1>receiver/2"), 7] == CSI[2, 7, 1, 2]
    assert np.isnan(recording.csi[5:10]).all() and np.flatnonzero(recording.labelled).tolist() == [4, 14]
    assert recording.keypoints[4, recording.joints.index("right_wrist")].tolist() == [104, 204]
    assert np.isnan(recording.keypoints[4, 17]).all() and recording.confidence[4, 0] == 0.5


def test_clips_and_long_gaps_part_recordings(tmp_path):
    for name in ("a_1", "a_2", "a_900", "b_1"):
        write(tmp_path / "test20" / f"{name}.mat", WISPPN)
    found = [(source.name, source.split) for source in find_sources(tmp_path)]
    assert found == [("test20/a_1", "test"), ("test20/a_900", "test"), ("test20/b", "test")]


def test_a_wrong_shape_is_named(tmp_path):
    write(tmp_path / "a_1.mat", WISPPN | {"csi_serial": CSI[:4]})
    with pytest.raises(RadioposeError, match=r"a_1.mat: `csi_serial` is float64 \(4, 30, 3, 3\)"):
        load_data(tmp_path)


def test_no_file_is_left_out_in_silence(tmp_path, caplog):
    for name in ("sit_down_001-frame001", "bend_001-frame001", "bend_001-frame002 copy"):
        write(tmp_path / f"{name}.mat", WIPOSE)
    assert [take.activity for take in load_data(tmp_path)] == ["bend", "sit_down"]
    assert "frame002 copy" in caplog.text
