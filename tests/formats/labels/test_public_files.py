import json

import numpy as np
import pytest

from radiopose.formats.labels import detections, read_labels
from radiopose.formats.labels.times import read_times


@pytest.fixture(scope="module")
def expected(shared):
    files = json.loads((shared / "captures" / "expected.json").read_text())["files"]
    return {shared / "captures" / name: facts for name, facts in files.items()}


def test_every_detector_file(expected):
    files = {path: facts for path, facts in expected.items() if path.suffix == ".json"}
    assert len(files) >= 10
    for path, facts in files.items():
        people, labels = detections.parse(path, detections.read_json(path)), read_labels(path)
        crowd = np.bincount(people.frame, minlength=people.frames)
        assert (labels.format, len(labels.keypoints)) == (facts["format"], facts["frames"]), path
        assert (crowd.sum(), crowd.max()) == (facts["people"], facts["max_people_per_frame"]), path
        assert labels.unlabelled.get("several people", 0) == (crowd > 1).sum()
        assert np.isnan(labels.keypoints[crowd != 1]).all()
        if facts["people"]:
            assert len(labels.joints) == facts["joints"]
            assert facts["first_joint"][:2] in people.keypoints[:, 0].tolist(), path
        if crowd[0] == 1 and facts["format"] != "coco":
            first = [*labels.keypoints[0, 0], labels.confidence[0, 0]]
            np.testing.assert_allclose(first, facts["first_joint"], rtol=1e-6)


def test_kinect_and_powerskel(expected):
    files = {path: facts for path, facts in expected.items() if path.suffix == ".csv" and "joints" in facts}
    assert len(files) == 3
    for path, facts in files.items():
        labels = read_labels(path)
        assert (labels.format, *labels.keypoints.shape[:2]) == (
            facts["format"],
            facts["frames"],
            facts["joints"],
        )
        np.testing.assert_allclose(labels.keypoints[0, 0], facts["first_joint"], rtol=1e-6)
        assert np.isnan(labels.keypoints[..., 0]).sum() == facts.get("missing_joints", 0)
        if labels.format == "kinect":
            assert labels.time[[0, -1]] == pytest.approx([40.129, 71.631])
            assert (labels.unit, labels.up, labels.joints[4]) == ("m", "+y", "left_shoulder")


def test_video_timestamps(expected, shared):
    path = shared / "captures" / "alphapose" / "video_timestamps_local.txt"
    facts, (seconds, clock) = expected[path], read_times(path)
    assert (len(seconds), clock) == (facts["frames"], "local")
    utc = [facts["first_unix_s_at_utc_plus_11"], facts["last_unix_s_at_utc_plus_11"]]
    assert seconds[[0, -1]] - 11 * 3600 == pytest.approx(utc, abs=1e-6, rel=0)


def test_a_kinect_export_with_its_axes_swapped(shared):
    assert read_labels(shared / "mars/subject1/timesplit/kinect_data_test.csv.gz").up == "+z"


def test_a_video_gives_its_frames_times(shared):
    seconds, clock = read_times(shared / "video" / "walk-in-stand-leave.mp4")
    assert (clock, seconds) == ("relative", pytest.approx(np.arange(231) / 10))
