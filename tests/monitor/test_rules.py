"""Scenes acted by a stick figure, through the engine, to alerts."""

import numpy as np
import pytest

from benchmarks import falls
from radiopose.monitor import views
from radiopose.monitor.alerts import Store
from tests.monitor.acting import (
    BODY,
    BOWING,
    FALL,
    LYING,
    SITTING,
    SQUATTING,
    STANDING,
    ahead,
    channel,
    hold,
    move,
    nobody,
    prompted_model,
)

PRESS = {"name": "press", "corners": [[2, -1], [3, -1], [3, 1], [2, 1]]}
BED = {"name": "bed", "kind": "rest", "corners": [[-1, -1], [2, -1], [2, 1], [-1, 1]]}


def jittered(script, metres):
    noise = np.random.default_rng(0)
    return [(status, pose + noise.normal(0, metres, pose.shape)) for status, pose in script]


def test_a_fall_is_one_alert_that_ends_when_the_person_rises(rehearse):
    scene = rehearse(rules={"still_seconds": 8})
    scene.play(FALL + hold(LYING, 4))
    assert scene.kinds == []
    scene.play(jittered(hold(LYING, 15), 0.1))
    assert scene.kinds == ["fall"] and scene.store.alerts()[0].ended is None
    scene.play(move(LYING, STANDING, 2) + hold(STANDING, 2))
    assert scene.kinds == ["fall"] and scene.store.alerts()[0].ended


@pytest.mark.parametrize(
    "script",
    [
        hold(SITTING, 2) + move(SITTING, LYING, 1) + hold(LYING, 6),
        hold(STANDING, 1) + move(STANDING, LYING, 6) + hold(LYING, 6),
        hold(STANDING, 2) + move(STANDING, LYING, 1)[:21] + nobody(6),
        FALL + nobody(6, "no_signal"),
        FALL + hold(LYING, 1) + hold(STANDING, 6, "unfamiliar"),
        FALL + (nobody(1.5) + hold(STANDING, 0.5)) * 3,
    ],
    ids=["from a chair", "slowly", "vanishing midway", "radio dies", "radio unfamiliar", "ghosts"],
)
def test_falls(rehearse, script):
    scene = rehearse()
    scene.play(script)
    assert scene.kinds == ["fall"] and scene.room.watch.down


@pytest.mark.parametrize(
    "script",
    [
        *(jittered(move(STANDING, pose, 0.7) + hold(pose, 8), 0.05) for pose in (SITTING, BOWING, SQUATTING)),
        FALL + hold(LYING, 1) + move(LYING, STANDING, 2) + hold(STANDING, 6),
        move(STANDING, ahead(STANDING, 3), 3) + nobody(8),
        move(STANDING, SITTING, 1) + nobody(8),
        nobody(2) + move(STANDING, LYING, 0.6) + nobody(8),
        hold(STANDING, 2, "unfamiliar") + hold(LYING, 8, "unfamiliar"),
    ],
    ids=["sit", "bow", "squat", "up at once", "leave", "sit and fade", "ghost", "another room's radio"],
)
def test_not_falls(rehearse, script):
    scene = rehearse()
    scene.play(script)
    assert scene.kinds == []


def test_a_fallen_person_does_not_become_an_empty_room_until_somebody_has_looked(rehearse):
    scene = rehearse()
    scene.play(FALL + nobody(305))
    assert (scene.kinds, views.state(scene.room)["state"]) == (["fall"], "person")
    assert views.state(scene.room)["unseen"] and views.state(scene.room)["keypoints"] is None
    scene.room.clear()
    scene.play(nobody(1))
    assert views.state(scene.room)["state"] == "empty" and scene.store.alerts()[0].ended


def test_a_skeleton_that_drifts_while_the_radio_is_quiet_has_neither_risen_nor_moved(rehearse):
    for pose, kind in ((LYING, "fall"), (SITTING, "no_movement")):
        scene = rehearse(rules={"still_seconds": 8})
        scene.play(hold(STANDING, 4), radio=channel(4, links=12))
        scene.play(move(STANDING, pose, 1), radio=channel(1, moving=True, links=12))
        scene.play(hold(pose, 5) + move(pose, STANDING, 3) + hold(STANDING, 4), radio=channel(12, links=12))
        assert [(alert.kind, alert.ended) for alert in scene.store.alerts()] == [(kind, None)]
        scene.play(hold(ahead(STANDING, 1), 3), radio=channel(3, moving=True, links=12))
        assert scene.store.alerts()[0].ended


@pytest.mark.parametrize(("seconds", "kinds"), [(0.3, []), (2, ["fall"])])
def test_a_vague_skeleton_must_stay_a_moment_for_its_descent_to_count(rehearse, seconds, kinds):
    scene = rehearse()
    scene.play(hold(STANDING, 2))
    scene.room.model.estimator.radius = 3.0
    scene.play(move(STANDING, LYING, 0.3) + hold(LYING, seconds) + nobody(6))
    assert scene.kinds == kinds


def test_with_no_model_stillness_is_an_alert_only_when_asked_for(rehearse):
    for rules, kinds in (({}, []), ({"still_seconds": 4}, ["no_movement"])):
        scene = rehearse(rules=rules)
        scene.engine.configure(scene.site, {})
        scene.play([], radio=channel(8, links=12))
        assert (scene.room.latest.state, scene.room.latest.keypoints, scene.kinds) == ("quiet", None, kinds)
        scene.play([], radio=channel(1, moving=True, links=12))
        assert scene.room.latest.state == "motion" and not scene.room.events


def test_a_model_without_floor_poses_says_so(rehearse):
    scene = rehearse(body=BODY.model_copy(update={"knows_floor": False}))
    scene.play(FALL + hold(LYING, 6))
    state = views.state(scene.room)
    assert not state["fall_alerts"] and state["notes"][0].startswith("Fall alerts unavailable")


@pytest.mark.parametrize(
    ("script", "kinds"),
    [
        (jittered(hold(SITTING, 22), 0.05), ["no_movement"]),
        (hold(SITTING, 12) + nobody(10), ["no_movement"]),
        ((hold(SITTING, 10) + hold(BOWING, 2)) * 2, []),
        (hold(STANDING, 12) + move(STANDING, ahead(STANDING, 2), 2) + nobody(22), []),
    ],
    ids=["still", "still and then unseen", "moving now and then", "gone"],
)
def test_no_movement(rehearse, script, kinds):
    scene = rehearse(rules={"still_seconds": 20})
    scene.play(script)
    assert scene.kinds == kinds


def test_lying_in_a_rest_zone_is_no_emergency_but_falling_out_of_it_is(rehearse):
    scene = rehearse(rooms={"bay": {"zones": [BED], "rules": {"still_seconds": 6}}})
    in_bed = LYING + np.float32([0, 0, 0.55])
    scene.play(hold(STANDING, 1) + move(STANDING, in_bed, 1) + hold(in_bed, 10))
    assert scene.kinds == []
    scene.play(move(in_bed, LYING + np.float32([0, 2.5, 0]), 0.6) + nobody(6))
    assert scene.kinds == ["fall"]


@pytest.mark.parametrize(
    ("zone", "pose", "entered"),
    [
        ({}, ahead(STANDING, 2.5), True),
        ({}, ahead(STANDING, 1.9), False),
        ({"joints": ["WristRight"]}, ahead(BOWING, 1.7), True),
        ({"joints": ["left_ankle"]}, ahead(BOWING, 1.7), False),
        ({"heights": [1.8, 3]}, ahead(STANDING, 2.5), False),
        ({"corners": [[2, -1], [3, -1], [3, 1], [2, 1], [2.9, 0]]}, ahead(STANDING, 2.4), False),
    ],
)
def test_zones(rehearse, zone, pose, entered):
    scene = rehearse(rooms={"bay": {"zones": [PRESS | zone]}})
    scene.play((hold(pose, 1) + hold(STANDING, 1)) * 3 + hold(STANDING, 4))
    assert [(alert.zone, bool(alert.ended)) for alert in scene.store.alerts()] == [("press", True)] * entered


def test_one_wild_frame_enters_no_zone(rehearse):
    scene = rehearse(rooms={"bay": {"zones": [PRESS]}})
    scene.play((hold(STANDING, 0.7) + hold(ahead(STANDING, 2.5), 0.1)) * 5)
    assert scene.kinds == []


@pytest.mark.parametrize(
    ("script", "links", "cause"),
    [
        (nobody(13, "no_signal"), 0, "the nodes are silent"),
        (hold(STANDING, 13), 2, "only 2 of 12 links"),
        (hold(STANDING, 31, "unfamiliar"), 12, "radiopose adapt"),
        (hold(STANDING, 13), 6, None),
    ],
)
def test_monitoring_lost(rehearse, script, links, cause):
    scene = rehearse()
    scene.play(script, links)
    scene.play(hold(STANDING, 16))
    assert [(cause in alert.message, bool(alert.ended)) for alert in scene.store.alerts()] == [
        (True, True)
    ] * bool(cause)


def test_listed_nodes_that_never_speak_raise_an_alert_and_an_unequipped_room_does_not(rehearse):
    scene = rehearse(rooms={"bay": {"nodes": {"a": "00" * 6, "b": "01" * 6}}, "spare": {}})
    scene.pass_time(35)
    assert [(alert.room, alert.kind) for alert in scene.store.alerts()] == [("bay", "monitoring_lost")]
    assert scene.room.latest.state == "waiting"


def test_a_failing_room_raises_its_alert_while_the_others_carry_on(rehearse, monkeypatch):
    scene = rehearse(rooms={"bay": {}, "store": {}})
    with monkeypatch.context() as patch:
        patch.setattr(scene.room.model.estimator, "step", lambda *_: 1 / 0)
        scene.play(FALL + hold(LYING, 10), rooms=scene.rooms)
    raised = {(alert.room, alert.kind) for alert in scene.store.alerts()}
    assert raised == {("bay", "monitoring_lost"), ("store", "fall")}
    scene.play(hold(STANDING, 12), rooms=scene.rooms)
    assert scene.room.latest.state == "person" and all(alert.ended for alert in scene.store.alerts())


def test_a_fall_outlasts_a_restart_and_a_new_model_as_the_same_alert(rehearse, tmp_path):
    before = rehearse(Store(tmp_path / "alerts.sqlite"))
    before.play(FALL + hold(LYING, 6))
    before.store.save()
    after = rehearse(Store(tmp_path / "alerts.sqlite"))
    after.play(nobody(3))
    after.engine.configure(
        after.site, {"bay": prompted_model(BODY.model_copy(update={"activities": ("a",)}))}
    )
    after.play(nobody(3))
    assert after.store.alerts() == before.store.alerts() and after.room.latest.state == "person"
    after.play(hold(STANDING, 3))
    assert after.kinds == ["fall"] and after.store.alerts()[0].ended


def test_real_falls_and_daily_life(shared):
    video = falls.video_alerts(shared)
    assert sum([kind for _, kind in raised] == ["fall"] for raised in video["fall"].values()) >= 12
    assert not any(video["adl"].values()) and not any(falls.mocap_alerts(shared).values())
