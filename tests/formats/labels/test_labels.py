import json
import pickle
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radiopose import RadioposeError
from radiopose.core.labels import Labels
from radiopose.core.skeleton import SKELETONS
from radiopose.formats.labels import read_labels
from radiopose.formats.labels.native import write_labels
from radiopose.formats.labels.times import read_times


def person(x, joints=17, confidence=0.9):
    """Joint j is at (x, 10 j + 5)."""
    return [value for j in range(joints) for value in (x, 10 * j + 5, confidence)]


def alphapose(*frames):
    return [{"image_id": f"{frame}.jpg", "keypoints": person(100 + frame)} for frame in frames]


def ntu(*bodies_by_frame):
    lines = [len(bodies_by_frame)]
    for bodies in bodies_by_frame:
        lines.append(bodies)
        for _ in range(bodies):
            lines += ["72057594037931101 0 1 1 1 1 0 0.1 -0.2 2", 25]
            lines += [f"0.5 {j / 10} 3 1 1 1 1 0 0 0 0 {min(j, 2)}" for j in range(25)]
    return "\r\n".join(map(str, lines))


KINECT = "time,body_id,Head_x,Head_y,Head_z\n0.0,7,1,2,3\n0.1,7,1,2,3\n0.1,8,2,2,3\n0.2,7,0,0,0\n"
OWN = Labels(
    np.array([[[1.25, 2], [np.nan, np.nan]], [[5, 6], [7, 8]]], np.float32),
    ("head", "neck"),
    "px",
    np.array([[0.5, 0], [1, 0.25]], np.float32),
    np.array([1.7e9 + 0.001, 1.7e9 + 0.04]),
    "unix",
    "-y",
    (640, 480),
    "radiopose-labels",
    {"nobody": 1},
    synthetic=True,
)


@pytest.fixture
def write(tmp_path):
    def write(content, name="labels"):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def test_frames_keep_their_place_in_the_video_when_some_are_absent(write, caplog):
    labels = read_labels(write(alphapose(10, 0, 2, 9, 9)), fps=10)
    assert labels.time.tolist() == [0, 0.2, 0.9, 1]
    np.testing.assert_equal(labels.keypoints[:, 0, 0], [100, 102, np.nan, 110])
    assert "1 of 4 frames show several people" in caplog.text


@pytest.mark.parametrize(
    ("frames", "seconds"), [((0, 2), [5, 5.3]), ((1, 3), [5, 5.3]), ((1, 2), [5.1, 5.3])]
)
def test_a_timestamp_file_times_frames_numbered_from_0_or_1(write, frames, seconds):
    labels = read_labels(write(alphapose(*frames)), times=write("5.0\n5.1\n5.3\n", "times.txt"))
    assert labels.time.tolist() == seconds


def test_too_few_timestamps_are_refused(write):
    with pytest.raises(RadioposeError, match=r"up to frame 9, .* has 2 times"):
        read_labels(write(alphapose(0, 9)), times=write("5.0\n5.1\n", "times.txt"))


@pytest.mark.parametrize("keys", [("people", "pose_keypoints_2d"), ("bodies", "joints")])
def test_keyed_alphapose_sorts_by_number(write, keys):
    content = {f"{n}.png": {keys[0]: [{keys[1]: person(n, 18)}]} for n in (10, 9, 100)}
    labels = read_labels(write(json.dumps(content).encode("utf-16")))
    assert (labels.keypoints[:, 0, 0].tolist(), labels.joints[1]) == ([9, 10, 100], "neck")


def test_an_openpose_folder(write, tmp_path):
    seen = [0, 0, 0, 7, 7, 0.05, *person(50, 23)]
    for frame, people in enumerate([[], [{"pose_keypoints": seen}], [{"pose_keypoints_2d": seen}]]):
        write({"version": 1.3, "people": people}, f"take_2_{frame:012}_keypoints.json")
    labels = read_labels(tmp_path, fps=2)
    assert (labels.time.tolist(), labels.unlabelled) == ([0, 0.5, 1], {"nobody": 1})
    assert np.isnan(labels.keypoints[1:, :2]).all() and (labels.keypoints[1:, 2:, 0] == 50).all()
    write({"people": []}, f"take_3_{0:012}_keypoints.json")
    with pytest.raises(RadioposeError, match="several videos"):
        read_labels(tmp_path)


def test_coco_annotations_have_flags_names_and_a_size(write):
    content = {
        "images": [{"id": n, "file_name": f"f{9 - n}.jpg", "width": 64, "height": 48} for n in (1, 2)],
        "annotations": [{"image_id": 1, "keypoints": [1, 1, 0, 2, 2, 1, 3, 3, 2]}],
        "categories": [{"keypoints": ["Head", "LWrist", "RWrist"]}],
    }
    labels = read_labels(write(content))
    assert (labels.joints, labels.image_size) == (("head", "left_wrist", "right_wrist"), (64, 48))
    assert labels.confidence.tolist() == [[0, 0, 0], [0, 0.5, 1]]


def test_ntu(write):
    labels = read_labels(write(ntu(0, 1, 2)))
    assert labels.unlabelled == {"nobody": 1, "several people": 1}
    np.testing.assert_allclose(labels.keypoints[1, :3], [[np.nan] * 3, [0.5, 0.1, 3], [0.5, 0.2, 3]])
    assert (labels.time[2], labels.confidence[1, :3].tolist()) == (2 / 30, [0, 0.5, 1])


def test_a_kinect_row_for_each_body(write):
    labels = read_labels(write(KINECT))
    assert (labels.time.tolist(), labels.unlabelled) == ([0, 0.1, 0.2], {"nobody": 1, "several people": 1})


def test_conversion_and_a_stated_joint_order(write):
    labels = read_labels(path := write(alphapose(0)), skeleton="openpose18")
    assert labels.keypoints[0, :3, 1].tolist() == [5, 60, 65]  # nose, between the shoulders, right shoulder
    assert read_labels(path, order="h36m17").joints == SKELETONS["h36m17"].joints
    with pytest.raises(RadioposeError, match="17 joints, but body25 has 25"):
        read_labels(path, order="body25")


@pytest.mark.parametrize("name", ["own.json", "own.npz"])
@pytest.mark.parametrize("labels", [OWN, replace(OWN, confidence=None, time=None, unlabelled={})])
def test_our_own_file_comes_back_whole(tmp_path, name, labels):
    write_labels(tmp_path / name, labels)
    np.testing.assert_equal(vars(read_labels(tmp_path / name)), vars(labels))


@pytest.mark.parametrize("name", ["own.json", "own.npz"])
def test_only_our_own_labels_are_written_over(write, tmp_path, name):
    for _ in range(2):
        write_labels(tmp_path / name, OWN)
    with pytest.raises(RadioposeError, match="would be lost"):
        write_labels(write(alphapose(0), name), OWN)


def test_version_1_as_the_manual_gives_it(write):
    text = """{"version": 1, "format": "radiopose-labels", "joints": ["head"], "unit": "px",
        "time": [0, 0.5], "keypoints": [[[320, 80]], [[null, null]]]}"""
    np.testing.assert_equal(read_labels(write(text)).keypoints, [[[320, 80]], [[np.nan, np.nan]]])


@pytest.mark.parametrize(
    ("text", "first", "clock"),
    [
        ("Camera one\n\n1970-01-02 00:00:01.5\r\n1970-01-02 00:00:01.6\r\n", 86401.5, "local"),
        ('"1970/1/2 0:00:01,5"\n"1970/1/2 0:00:01,6"', 86401.5, "local"),
        ("1970-01-02T01:00:01.5+01:00\n1970-01-02T00:00:01.6Z", 86401.5, "unix"),
        ("1 days 00:00:01.500000000\n1 days 00:00:01.6", 86401.5, "relative"),
        ("1700000000500\n1700000000600", 1700000000.5, "unix"),
        ("1,5\n1,6", 1.5, "relative"),
    ],
)
def test_times_however_they_are_spelled(write, text, first, clock):
    assert read_times(write(text)) == (pytest.approx([first, first + 0.1], abs=1e-6, rel=0), clock)


def test_a_date_that_could_be_read_two_ways_is_refused(write):
    with pytest.raises(RadioposeError, match=r"line 1: '01/02/2024.*year first"):
        read_times(write("01/02/2024 10:00:00\n01/02/2024 10:00:01"))


BAD = {
    "nested far deeper": "[" * 1_000_000,
    "a pickle": pickle.dumps([1, 2]),
    "is empty": "",
    "lists no frames": "[]",
    "not valid JSON": json.dumps(alphapose(0))[:-9],
    "lacks 'image_id'": [{"name": 1}],
    "1.jpg has 4 numbers": [*alphapose(0), {"image_id": "1.jpg", "keypoints": [1, 2, 3, 4]}],
    "format version 2": {"format": "radiopose-labels", "version": 2},
    "`time` should hold": {"format": "radiopose-labels", "keypoints": [[[1, 2]]], "time": [1, 2]},
    "before its last frame": ntu(1).replace("1", "9999999", 1),
    "with --times": "2023-02-14 08:41:31.5\n2023-02-14 08:41:31.6",
    "Convert them to metres": KINECT.replace(",3", ",3000"),
    "not a label file": bytes(range(256)),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_is_named(write, message):
    with pytest.raises(RadioposeError, match=message):
        read_labels(write(BAD[message]))


@pytest.fixture(scope="module")
def sound_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labels")
    for name in ("own.json", "own.npz"):
        write_labels(folder / name, OWN)
    texts = [json.dumps(alphapose(0, 1)), ntu(1, 0), KINECT, "1," * 33 + "1\n"]
    return folder / "damaged", [text.encode() for text in texts] + [
        f.read_bytes() for f in sorted(folder.iterdir())
    ]


@settings(max_examples=300)
@given(st.data())
def test_damage_gives_labels_or_a_clear_error(sound_files, data):
    path, files = sound_files
    content = data.draw(st.sampled_from(files))
    first = data.draw(st.integers(0, len(content)))
    lost = data.draw(st.sampled_from([0, 1, 5, len(content)]))
    put = data.draw(
        st.binary(max_size=3) | st.sampled_from([b"null", b'"', b"1e999", b"-", b",", b"\n", b"[]"])
    )
    path.write_bytes(content[:first] + put + content[first + lost :])
    with suppress(RadioposeError):
        labels = read_labels(path)
        assert labels.keypoints.shape[1] == len(labels.joints) and not np.isinf(labels.keypoints).any()


@pytest.mark.parametrize(
    ("text", "step"),
    [
        ("0\n2\n4", 2),
        ("1700000000\n1700000005\n1700000010", 5),
        ("0\n40\n80", 0.04),
        ("1700000000\n1700040000\n1700080000", 0.04),  # microseconds since boot
    ],
)
def test_the_unit_of_bare_times(write, text, step):
    assert np.diff(read_times(write(text, "times.txt"))[0]) == pytest.approx([step, step])


@pytest.mark.parametrize(("column", "values"), [("Head_score", (0.5, 0.1)), ("HeadTrackingState", (1, 0))])
def test_a_joint_that_a_table_doubts_is_unknown(write, column, values):
    rows = "".join(f"{time},0.1,0.5,2,{value}\n" for time, value in enumerate(values))
    labels = read_labels(write(f"time (s),Head_x (m),Head_y (m),Head_z (m),{column}\n{rows}", "a.csv"))
    assert (labels.unit, labels.confidence[:, 0].tolist()) == ("m", [0.5, 0])
    assert np.isnan(labels.keypoints[:, 0, 0]).tolist() == [False, True]


def test_a_body_of_thousands_of_joints_is_refused_before_it_fills_memory(write):
    header = ",".join(f"j{n}_x,j{n}_y" for n in range(3000))
    for content in (f"{header}\n{'1,' * 6000}", [{"image_id": 1, "keypoints": [1] * 9000}]):
        with pytest.raises(RadioposeError, match="3,000 joints"):
            read_labels(write(content))
