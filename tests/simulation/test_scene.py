import numpy as np
import pytest

from radiopose.core.errors import RadioposeError
from radiopose.core.skeleton import SKELETONS
from radiopose.simulation import ACTIVITIES, Room, Scene, simulate_set, simulate_take

ROOM = Room(unit="m")
SKELETON = SKELETONS["powerskel17"]
HEAD, ANKLES = SKELETON.find("head"), SKELETON.find_all("left_ankle", "right_ankle")


@pytest.fixture(scope="module")
def tour():
    """Every activity, in an order that needs each kind of transition."""
    order = ["empty", *ACTIVITIES, "falling", "lying", "sitting", "falling", "empty"]
    scene = Scene(ROOM, [(activity, 4) for activity in order])
    return scene, scene.recording()


def test_bones_keep_their_length(tour):
    joints = tour[1].keypoints[tour[1].present]
    parents, children = np.array(SKELETON.bones).T
    lengths = np.linalg.norm(joints[:, parents] - joints[:, children], axis=-1)
    assert np.ptp(lengths, axis=0).max() < 1e-4


def test_the_body_moves_without_jumps_and_stays_on_the_floor_of_the_room(tour):
    joints = tour[1].keypoints
    assert np.nanmax(np.linalg.norm(np.diff(joints, axis=0), axis=-1)) * ROOM.rate < 9
    joints = joints[tour[1].present]
    assert joints[..., 2].min(axis=1) == pytest.approx(0.06, abs=1e-4)
    assert (joints > -0.1).all()
    assert (joints < np.add(ROOM.size, 0.15)).all()


def test_falls_happen_when_the_scene_says(tour):
    scene, recording = tour
    head = recording.keypoints[:, HEAD, 2]
    assert len(scene.falls) == 3
    for frame in np.round(np.array(scene.falls) * ROOM.rate).astype(int):
        assert head[frame - 45] > 1.3
        assert head[frame : frame + 60].max() < 0.45


def test_nobody_is_labelled_while_away(tour):
    scene, recording = tour
    for span in scene.spans:
        middle = round((span.start + span.stop) / 2 * ROOM.rate)
        assert recording.present[middle] == recording.labelled[middle] == (span.activity != "empty")


def test_chunks_are_the_same_scene(tour):
    scene, whole = tour
    np.testing.assert_array_equal(np.vstack([chunk.keypoints for chunk in scene.chunks(7)]), whole.keypoints)


def test_a_walker_plants_one_foot():
    joints = simulate_take(ROOM, "walking", seconds=30).keypoints
    speeds = np.linalg.norm(np.diff(joints[..., :2], axis=0), axis=-1) * ROOM.rate
    striding = speeds[:, SKELETON.find("sacrum")] > 0.6
    assert np.median(speeds[striding][:, ANKLES].min(axis=1)) < 0.3


def test_takes_repeat_from_a_seed_and_differ_by_person_and_seed():
    takes = [
        simulate_take(ROOM, "hang_sign", person, seed, 1) for person, seed in [(0, 0), (0, 0), (0, 1), (1, 0)]
    ]
    assert [take.csi.tobytes() == takes[0].csi.tobytes() for take in takes] == [True, True, False, False]
    assert all(take.synthetic and len(take) == 30 for take in takes)


def test_test_takes_are_new_and_include_a_new_person():
    room = Room(people=2, takes=1, seconds=1, activities=("walking", "open_door", "empty"))
    train, test = (list(simulate_set(room, part)) for part in ("train", "test"))
    assert (
        len({take.csi.tobytes() for take in train + test}) == len({take.name for take in train + test}) == 14
    )
    assert {take.subject for take in test} - {take.subject for take in train} == {"person3"}


def test_a_bystander_changes_the_radio_and_not_the_labels():
    alone, watched = (simulate_take(Room(bystander=flag), "standing") for flag in (False, True))
    np.testing.assert_array_equal(alone.keypoints, watched.keypoints)
    assert np.nanstd(watched.rssi, axis=0).mean() > np.nanstd(alone.rssi, axis=0).mean()


def test_the_camera_is_a_pinhole():
    room = Room(camera={"position": (3, 0, 1), "field_of_view": 90, "image_size": (400, 300)})
    pixels = room.project(np.array([[3, 4, 1], [4, 4, 2], [3, -1, 1], [5.5, 2, 1]]))
    np.testing.assert_allclose(pixels, [[200, 150], [250, 100], [np.nan] * 2, [np.nan] * 2])


@pytest.mark.parametrize(("steps", "cause"), [([], "at least one"), ([("dancing", 1)], "Choose from")])
def test_bad_steps_are_refused(steps, cause):
    with pytest.raises(RadioposeError, match=cause):
        Scene(ROOM, steps)
