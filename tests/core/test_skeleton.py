import numpy as np
import pytest

from radiopose.core.link import Link
from radiopose.core.skeleton import SKELETONS, Skeleton, standard_name


@pytest.mark.parametrize("name", SKELETONS)
def test_a_named_skeleton_has_its_count_a_torso_and_matching_sides(name):
    skeleton = SKELETONS[name]
    assert len(set(skeleton.joints)) == int(name[-2:])
    assert [skeleton.joints[end] for end in skeleton.torso] == ["right_shoulder", "left_hip"]
    assert skeleton.joints[skeleton.mirror[skeleton.find("left_wrist")]] == "right_wrist"
    assert {joint for bone in skeleton.bones for joint in bone} == set(range(len(skeleton.joints)))


@pytest.mark.parametrize(
    "spelling", ["ShoulderRight", "RShoulder", "R.Shoulder", "Right Shoulder", "RIGHT_SHOULDER"]
)
def test_spellings_of_a_joint_agree(spelling):
    assert standard_name(spelling) == "right_shoulder"


def test_openpose_gets_its_neck_from_coco_s_shoulders():
    coco = np.arange(17.0).reshape(1, 17, 1)
    openpose = SKELETONS["coco17"].convert(coco, SKELETONS["openpose18"])
    assert openpose.ravel().tolist() == [0, 5.5, 6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3]


def test_unknown_names_have_no_torso_bones_or_mirror():
    skeleton = Skeleton(("a", "left_b"))
    assert (skeleton.torso, skeleton.bones, skeleton.mirror) == (None, (), [])


def test_a_link_s_name_has_its_nodes_and_antennas():
    assert Link.parse("door/1>window") == Link("door", "window", "1", "")
    assert str(Link("door", "window", "", "2")) == "door>window/2"
