import gzip
import shutil
from collections import Counter

import h5py
import numpy as np
import pytest

from radiopose.core.errors import RadioposeError
from radiopose.formats.data import find_sources, load_data


@pytest.fixture(scope="module")
def mars(shared):
    return {source.name: (source.split, source.load()) for source in find_sources(shared / "mars")}


@pytest.fixture
def as_shipped(shared, tmp_path):
    """Subject 4's test files as the authors ship them: plain, and without an index."""
    folder = tmp_path / "synced_data/woutlier/subject4/timesplit"
    folder.mkdir(parents=True)
    for path in (shared / "mars/subject4/timesplit").glob("*test*"):
        (folder / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    return folder


def test_official_frame_counts(mars):
    frames = Counter()
    for split, recording in mars.values():
        frames[split] += len(recording)
    assert frames == {"train": 24_066 - 7_112, "validate": 8_033, "test": 7_984}


def test_points_equal_the_authors_matlab_file(mars, shared):
    with h5py.File(shared / "mars/subject3/radar_data1.mat") as file:
        expected = file["radar_data_cropped"][2:7].T
    points = np.concatenate([mars[f"{part}/subject3_01"][1].points for part in ("train", "validate", "test")])
    np.testing.assert_allclose(points[np.isfinite(points[..., 0])], expected, rtol=1e-4, atol=1e-6)


def test_joints_and_activities_mean_what_they_say(mars):
    for side, number in (("left", 1), ("right", 2)):
        recording = mars[f"train/subject2_{number:02}"][1]
        height = dict(zip(recording.joints, recording.keypoints[..., 2].T, strict=True))
        assert (recording.activity, recording.up, len(height)) == (f"{side}_upper_limb_extension", "+z", 19)
        assert max(height, key=lambda joint: height[joint].std()) == f"{side}_wrist"
        assert height["head"].min() > height["sacrum"].max() > height["left_foot"].max()


def test_without_the_index_the_pieces_are_the_same(mars, as_shipped, tmp_path):
    recordings = load_data(tmp_path)
    assert len(recordings) == 9
    for recording in recordings:
        indexed = mars[recording.name][1]
        assert (recording.activity, recording.subject) == (indexed.activity, "4")
        np.testing.assert_array_equal(recording.points, indexed.points)


def test_files_that_do_not_pair_are_refused(as_shipped, shared, tmp_path):
    (as_shipped / "kinect_data_test.csv").unlink()
    shutil.copy(shared / "mars/subject3/timesplit/kinect_data_test.csv.gz", as_shipped)
    with pytest.raises(RadioposeError, match=r"1,526 frames, but .* has 1,769 rows"):
        load_data(tmp_path)


def test_an_index_may_count_milliseconds(as_shipped, tmp_path):
    (as_shipped.parents[1] / "index.csv").write_text(
        "subject,recording,movement,split,first_frame,frames,start_time\n4,1,squat,test,0,9,1617146195500\n"
    )
    assert load_data(tmp_path)[0].start == pytest.approx(1617146195.5, abs=1e-3)
