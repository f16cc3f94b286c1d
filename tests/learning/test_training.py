import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import radiopose
from radiopose import Estimator, RadioposeError, Recording
from radiopose.inference.card import WEIGHTS, Card
from radiopose.learning.loop import Loop

QUICK = {"epochs": 3, "width": 16, "batch": 4}


@pytest.fixture(scope="module")
def takes(tiny_takes):
    return radiopose.load_data(tiny_takes / "train")


@pytest.fixture(scope="module")
def labelled(takes):
    return [take for take in takes if take.labelled.any()]


def radar_takes(count, seed):
    """Three joints that sway, each with points scattered about it."""
    rng, takes = np.random.default_rng(seed), []
    for _ in range(count):
        sway = 0.5 * np.sin(np.arange(100) / 5 + rng.uniform(0, 6))[:, None, None] * [1, 0, 0]
        joints = np.array([[0, 2, 0.7], [0, 2, 0], [0, 2, -0.9]]) + sway
        cloud = joints.repeat(4, axis=1) + rng.normal(0, 0.05, (100, 12, 3))
        points = np.concatenate([cloud, rng.uniform(1, 2, (100, 12, 2))], axis=-1)
        points[rng.random((100, 12)) < 0.3] = np.nan
        takes.append(Recording(10, points=points, keypoints=joints, unit="m", up="+z"))
    return takes


def test_the_model_beats_the_mean_pose_on_new_takes_and_explains_itself(tiny_model, tiny_takes):
    scores, card = radiopose.evaluate(tiny_model, tiny_takes / "test"), Card.load(tiny_model)
    assert scores["mpjpe"] < 0.8 * scores["baselines"]["mean_pose"]["mpjpe"]
    assert card.synthetic and card.body.knows_empty and not card.body.knows_floor
    assert card.validation["mpjpe"] == pytest.approx(min(card.curves["validation_error"]), rel=0.03)
    assert sorted(path.name for path in tiny_model.iterdir()) == ["model.json", "model.onnx", WEIGHTS]


def test_radar_points_teach_3d_joints_and_step_takes_any_number(tmp_path):
    radiopose.train(radar_takes(8, seed=0), tmp_path, epochs=30, width=32, batch=4)
    estimator, (take,) = Estimator.load(tmp_path), radar_takes(1, seed=1)
    poses = estimator.predict(take)
    assert (
        np.linalg.norm(poses.keypoints - take.keypoints, axis=-1).mean() < 0.12
    )  # The mean pose is 0.32 off.
    steps = [estimator.step(points=points[np.isfinite(points[:, 0])]).keypoints for points in take.points]
    np.testing.assert_allclose(steps, poses.keypoints, atol=1e-4)
    assert [estimator.step(points=np.empty((0, 5))).status for _ in range(5)][-1] == "no_signal"


def test_joints_without_confidence_teach_nothing(tmp_path):
    misled = []
    for take in radar_takes(8, seed=0):
        wrong = np.arange(100) % 4 > 0
        keypoints = take.keypoints + 5 * wrong[:, None, None]
        keypoints[::8, 0] = np.nan
        misled.append(replace(take, keypoints=keypoints, confidence=np.ones((100, 3)) * ~wrong[:, None]))
    radiopose.train(misled, tmp_path, epochs=30, width=32, batch=4)
    assert radiopose.evaluate(tmp_path, radar_takes(1, seed=1))["mpjpe"] < 0.15


@pytest.mark.parametrize(
    "change",
    [
        lambda take: replace(take, csi=abs(take.csi), rssi=None),
        lambda take: replace(take, csi=take.csi[:, :1, :1], rssi=None, links=(), subcarriers=()),
        lambda take: replace(take, csi=take.csi[..., :2] * 1e-6, subcarriers=(-1, 1)),
        lambda take: replace(take, coherent=True),
        lambda take: replace(take, keypoints=take.keypoints[:, :1], joints=("tip",), activity=None),
        lambda take: replace(take, keypoints=None),
    ],
    ids=["amplitude", "one value", "tiny values", "coherent", "one joint", "activities alone"],
)
def test_any_radio_and_labels_give_a_model_that_answers(labelled, tmp_path, change):
    takes = [change(take) for take in labelled]
    card = radiopose.train(takes, tmp_path, **QUICK)
    poses = Estimator.load(tmp_path).predict(takes[0])
    assert not card.body.knows_empty and "empty" not in poses.status
    assert np.isfinite(poses.keypoints[5:]).all() and np.isfinite(card.curves["loss"]).all()


def test_one_recording_validates_on_a_stretch_of_its_own(labelled, tmp_path):
    card = radiopose.train(labelled[0], tmp_path, **QUICK)
    assert [take.role for take in card.trained_on] == ["train", "validate"]
    assert sum(take.frames for take in card.trained_on) < len(labelled[0])


def test_a_run_repeats_from_its_seed_also_when_interrupted(takes, tmp_path, monkeypatch, caplog):
    def weights(name, seed):
        radiopose.train(takes, tmp_path / name, seed=seed, **QUICK)
        return (tmp_path / name / WEIGHTS).read_bytes()

    def stop_late(loop, run, step=Loop._step):
        if run.progress > 0.5:
            raise KeyboardInterrupt
        return step(loop, run)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Loop, "_step", stop_late)
        weights("resumed", 1)
    assert [path.suffix for path in tmp_path.iterdir()] == [".resume"]
    with caplog.at_level("INFO", "radiopose"):
        assert weights("resumed", 1) == weights("whole", 1) != weights("other", 2)
    assert caplog.text.count("Resuming") == 1 and not list(tmp_path.glob("*.resume"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda take: replace(take, unit="m"), "Mixed units"),
        (lambda take: replace(take, joints=("nose", *take.joints[1:])), "Mixed skeletons.*nose"),
        (lambda take: replace(take, image_size=(1920, 1080)), "Mixed `image_size`"),
        (lambda take: replace(take, rate=60), "Mixed rates"),
        (lambda take: replace(take, links=[f"x>{n}" for n in range(12)]), "Mixed links"),
        (lambda take: replace(take, subcarriers=np.arange(100, 151)), "Mixed subcarriers"),
        (lambda take: radar_takes(1, 0)[0], "Mixed kinds"),
    ],
)
def test_mixed_data_is_refused_before_anything_is_written(labelled, tmp_path, change, message):
    with pytest.raises(RadioposeError, match=message):
        radiopose.train([*labelled[:-1], change(labelled[-1])], tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_other_mistakes_are_named(labelled, tmp_path):
    with pytest.raises(RadioposeError, match="No labelled frame"):
        radiopose.train(replace(labelled[0], keypoints=None), tmp_path)
    with pytest.raises(RadioposeError, match=r"no method 'best'.*ckdformer"):
        radiopose.train(labelled, tmp_path, method="best")
    with pytest.raises(RadioposeError, match=r"depth=3.*width"):
        radiopose.train(labelled, tmp_path, depth=3)
    (tmp_path / "notes.txt").touch()
    with pytest.raises(RadioposeError, match="already holds"):
        radiopose.train(labelled, tmp_path)


def test_two_processes_reach_the_quality_of_one(tmp_path):
    for number, take in enumerate(radar_takes(8, seed=0)):
        take.save(tmp_path / "takes" / f"{number}.npz")
    radiopose.train(tmp_path / "takes", tmp_path / "one", epochs=40, width=32, batch=4)
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "-m", "radiopose"]
    train = [
        "train",
        tmp_path / "takes",
        "-o",
        tmp_path / "two",
        "--epochs=40",
        "--set=width=32",
        "--set=batch=4",
    ]
    loopback = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    done = subprocess.run(
        [sys.executable, *launch, *train], capture_output=True, text=True, env=os.environ | loopback
    )
    assert done.returncode == 0 and "2 processes" in done.stderr, done.stderr
    one, two = (
        radiopose.evaluate(tmp_path / name, radar_takes(3, seed=1))["mpjpe"] for name in ("one", "two")
    )
    assert two == pytest.approx(one, abs=0.02) and two < 0.12
