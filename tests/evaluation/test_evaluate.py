import json
import re
from dataclasses import replace

import numpy as np
import pytest

from radiopose.core.errors import RadioposeError
from radiopose.evaluation.content import fingerprints
from radiopose.evaluation.evaluate import evaluate
from radiopose.evaluation.summary import summary
from radiopose.formats.datasets import DatasetSource
from radiopose.inference.card import Take
from tests.evaluation.takes import JOINTS, POSE, Scripted, empty_take, take


def trained(recording):
    prints = fingerprints(recording)
    return [Take(name="x", role="train", frames=60, subject=recording.subject, fingerprints=prints)]


def test_scores_and_baselines_worked_by_hand():
    result = evaluate(Scripted((9, 12)), [take(0, activity="walk", subject="a"), take(1, activity="sit")])
    assert result["pck"] == {"10": 0, "20": 100, "30": 100, "40": 100, "50": 100}
    assert (result["mpjpe"], result["mae"], result["mae_by_axis"]) == (15, 10.5, {"x": 9, "y": 12})
    assert result["root_relative_mpjpe"] == 0 and result["pa_mpjpe"] == pytest.approx(0, abs=1e-6)
    assert result["baselines"]["mean_pose"]["mpjpe"] == 45
    assert result["baselines"]["activity_pose"]["mpjpe"] == (25 + 45) / 2  # "sit" has no pose of its own
    assert result["by_subject"]["a"]["baselines"]["activity_pose"]["pck"]["30"] == 100
    assert result["intervals"]["mpjpe"] == [15, 15] and result["radius"]["coverage"] == 75
    assert result["activity"]["accuracy"] == 50 and result["activity"]["confusion"] == [[60, 0], [60, 0]]
    assert result["warnings"] == []


def test_losing_to_a_baseline_is_said():
    (warning,) = evaluate(Scripted((30, 0)), take(0, activity="walk"))["warnings"]
    assert "baseline" in warning


def test_no_answer_is_a_miss_but_an_unfamiliar_one_counts():
    result = evaluate(
        Scripted(status=["person", "unfamiliar", "empty", "no_signal"]), take(0, activity="walk")
    )
    assert (result["pck"]["50"], result["missed_frames"], result["mpjpe"]) == (50, 30, 45 / 2)
    assert set(result["status"].values()) == {25}
    assert (result["activity"]["accuracy"], result["activity"]["unanswered"]) == (50, [30, 0])


def test_frames_weigh_alike_and_speeds_are_told_apart():
    running = take(1, 30, keypoints=POSE + np.arange(30)[:, None, None] * [5, 0])  # 1.5 torsos a second
    result = evaluate(Scripted(), [take(0, 90), running])
    assert result["mpjpe"] == pytest.approx(72.5 * 30 / 120)
    assert {name: s["mpjpe"] for name, s in result["by_speed"].items()} == {"still": 0, "fast": 72.5}


def test_joints_match_by_name():
    keypoints = np.tile(POSE[[1, 3, 0, 0]], (60, 1, 1))
    recording = take(0, keypoints=keypoints, joints=("HipLeft", "R.Elbow", "ShoulderRight", "tail"))
    result = evaluate(Scripted([[0, 0], [0, 0], [99, 0], [0, 30]]), recording)
    errors = {name: scores["mpjpe"] for name, scores in result["by_joint"].items()}
    assert errors == {"right_shoulder": 0, "left_hip": 0, "right_elbow": 30}
    assert "no labels for right_hip" in result["warnings"][0]


def test_a_skeleton_without_a_torso_has_no_pck():
    result = evaluate(Scripted((3, 4), joints=tuple("abcd")), take(0, joints=tuple("abcd")))
    assert result["pck"]["20"] is None and result["mpjpe"] == 5 and "PCK@" not in summary(result)


def test_skeletons_in_an_empty_room_are_counted():
    result = evaluate(Scripted(status=["empty", "empty", "unfamiliar"]), empty_take(0))
    assert result["empty"] == {"frames": 60, "frames_with_skeleton": 20} and result["mpjpe"] is None


def test_activities_alone():
    takes = [
        take(n, keypoints=None, joints=(), activity=name) for n, name in enumerate(["walk", "walk", "hop"])
    ]
    for model in (Scripted(joints=()), Scripted()):
        activity = evaluate(model, takes)["activity"]
        assert activity["accuracy"] == pytest.approx(200 / 3) and activity["names"] == ["walk", "sit", "hop"]


def test_training_recordings_are_left_out_and_known_people_named():
    model = Scripted(trained_on=trained(take(0, subject="a")))
    result = evaluate(
        model, [replace(take(0), name="renamed"), take(1, subject="a"), take(2, keypoints=None)]
    )
    assert result["left_out"] == {"trained_on": ["renamed"], "unlabelled": ["take2"]}
    assert result["recordings"] == 1 and "same people" in result["warnings"][0]
    with pytest.raises(RadioposeError, match="trained on every"):
        evaluate(model, take(0))


@pytest.mark.parametrize(
    ("held_out", "part", "scored"),
    [
        ([], None, ["test1", "test2"]),
        (["subject=2"], None, ["train2", "test2"]),
        (["subject=2"], "test", ["test1", "test2"]),
        (["subject=9"], None, ["test1", "test2"]),
    ],
)
def test_the_part_of_a_data_set_that_is_scored(held_out, part, scored):
    sources = [
        DatasetSource(split + s, lambda: take(0), split, s) for split in ("train", "test") for s in "12"
    ]
    assert list(evaluate(Scripted(held_out=held_out), sources, part=part)["by_recording"]) == scored


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"unit": "m"}, "unit is m, but the model's is px"),
        ({"keypoints": np.ones((60, 4, 3)), "unit": "px"}, "number of axes"),
        ({"joints": tuple("abcd")}, "none of its joints"),
        ({"keypoints": np.full((60, 4, 2), np.nan)}, "no labelled frame"),
    ],
)
def test_labels_that_do_not_fit(values, message):
    with pytest.raises(RadioposeError, match=message):
        evaluate(Scripted(), take(0, **values))


@pytest.mark.parametrize(
    ("model", "recordings"),
    [
        (Scripted(status=["no_signal"]), [take(0)]),
        (Scripted(), [take(0, 1)]),
        (Scripted(), [empty_take(0)]),
        (Scripted(joints=()), [take(0, activity="sit")]),
    ],
)
def test_thin_results_still_print(model, recordings, tmp_path):
    result = evaluate(model, recordings, report=tmp_path / "report.html")
    json.dumps(result, allow_nan=False)
    assert not re.search(
        r"\b(nan|None|inf)\b", summary(result) + (tmp_path / "report.html").read_text("utf-8")
    )


def test_the_report_stands_alone_and_names_stay_text(tmp_path):
    name = '"><b id=x>'
    recordings = [take(n, subject=name, activity=name, name=name, synthetic=True) for n in range(3)]
    evaluate(Scripted((9, 12)), recordings, report=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert name not in page and "&lt;b id=x&gt;" in page and "SIMULATED" in page
    assert not re.search(r"src=|href=|url\(|<script", page)
    assert page.count('class="pose"') == 12 and all(joint in page for joint in JOINTS)
