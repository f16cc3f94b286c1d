import csv
import json
from dataclasses import fields, replace

import numpy as np
import pytest

from radiopose.core.errors import RadioposeError
from radiopose.core.poses import Poses
from radiopose.formats.predictions import is_poses, read_poses, write_poses
from tests.evaluation.takes import take

THERE = np.float32([1, np.nan, 1])
POSES = Poses(
    status=np.array(["person", "empty", "unfamiliar"]),
    keypoints=np.arange(12, dtype=np.float32).reshape(3, 2, 2) * THERE[:, None, None] - 1.5,
    joints=("head", "=neck"),
    unit="px",
    rate=10.0,
    radius=np.ones((3, 2), np.float32) * THERE[:, None],
    activity=np.array(['=1+1,"banana"', "", "går"]),
    image_size=(640, 480),
    start=1700000000.0,
    synthetic=True,
)


@pytest.mark.parametrize(
    "poses", [POSES, replace(POSES, joints=(), keypoints=np.empty((3, 0, 2)), radius=None, start=None)]
)
def test_npz_round_trip(poses, tmp_path):
    write_poses(poses, path := tmp_path / "poses.npz")
    back = read_poses(path)
    for field in fields(Poses):
        np.testing.assert_equal(getattr(back, field.name), getattr(poses, field.name))
    take(0).save(tmp_path / "take.npz")
    assert is_poses(path) and not is_poses(tmp_path / "take.npz")


def test_csv_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    write_poses(POSES, path := tmp_path / "poses.csv")
    first, empty, last = csv.DictReader(path.read_text("utf-8").splitlines())
    assert first["activity"] == '\'=1+1,"banana"' and last["activity"] == "går"
    assert (first["head_x"], first["'=neck_y"], first["synthetic"]) == ("-1.50", "1.50", "true")
    assert (empty["status"], empty["head_x"], empty["time"]) == ("empty", "", "1700000000.1000")


def test_coco_has_a_result_for_each_answer(tmp_path):
    write_poses(POSES, path := tmp_path / "poses.json")
    first, last = json.loads(path.read_text())
    assert (first["image_id"], last["image_id"], first["category_id"]) == (0, 2, 1)
    assert first["keypoints"] == [-1.5, -0.5, 1, 0.5, 1.5, 1] and first["score"] > last["score"]


def test_refusals(tmp_path):
    with pytest.raises(RadioposeError, match=r"\.npz, \.csv, \.json"):
        write_poses(POSES, tmp_path / "poses.txt")
    write_poses(replace(POSES, keypoints=np.zeros((2, 2, 2))), tmp_path / "poses.npz")
    with pytest.raises(RadioposeError, match="`keypoints`"):
        read_poses(tmp_path / "poses.npz")


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.npz"])
def test_only_poses_are_written_over(tmp_path, name):
    poses = Poses(np.array(["person"]), np.ones((1, 1, 2)), ("head",), "px", 30)
    for _ in range(2):
        write_poses(poses, tmp_path / name)
    (tmp_path / name).write_text(theirs := '[\n{"image_id": 1, "keypoints": []}]')
    with pytest.raises(RadioposeError, match="would be lost"):
        write_poses(poses, tmp_path / name)
    assert (tmp_path / name).read_text() == theirs
