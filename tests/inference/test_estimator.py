import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from radiopose import Estimator, RadioposeError, Recording
from radiopose.simulation import simulate_take


@pytest.fixture(scope="module")
def estimator(tiny_model):
    return Estimator.load(tiny_model)


@pytest.fixture(scope="module")
def take(tiny_room):
    return simulate_take(tiny_room, "open_door", seed=50, seconds=10)


def assert_same(poses, others):
    assert poses.status.tolist() == others.status.tolist()
    np.testing.assert_allclose(poses.keypoints, others.keypoints, atol=0.02)


def test_frame_by_frame_equals_in_bulk_and_rooms_do_not_mix(estimator, take):
    ours, other = estimator.fork(), estimator.fork()
    steps = []
    for csi, rssi in zip(take.csi, take.rssi, strict=True):
        steps.append(ours.step(csi=csi, rssi=rssi))
        other.step(csi=csi[::-1])
    poses = estimator.predict(take)
    assert [pose.status for pose in steps] == poses.status.tolist()
    assert [pose.activity or "" for pose in steps] == poses.activity.tolist()
    np.testing.assert_allclose([pose.keypoints for pose in steps], poses.keypoints, atol=0.02)
    np.testing.assert_allclose([pose.radius for pose in steps], poses.radius, atol=0.02)
    assert np.mean(poses.status[30:] == "person") > 0.9  # The first second may be in doubt.


def test_the_future_changes_nothing(estimator, take):
    np.testing.assert_allclose(
        estimator.predict(take.cut(0, 100)).keypoints, estimator.predict(take).keypoints[:100], atol=0.02
    )


def test_links_and_subcarriers_are_matched_by_name(estimator, take):
    turned = replace(
        take,
        csi=take.csi[:, ::-1, ::-1],
        rssi=take.rssi[:, ::-1],
        links=take.links[::-1],
        subcarriers=take.subcarriers[::-1],
    )
    assert_same(estimator.predict(turned), poses := estimator.predict(take))
    fork = estimator.fork(turned.links, turned.subcarriers)
    last = [fork.step(*frame) for frame in zip(turned.csi, turned.rssi, strict=True)][-1]
    np.testing.assert_allclose(last.keypoints, poses.keypoints[-1], atol=0.02)


@pytest.mark.parametrize("fault", [np.inf, 0, 1e25, "repeat"])
def test_every_kind_of_lost_packet_is_the_same_loss(estimator, take, fault):
    lost, faulty = take.csi.copy(), take.csi.copy()
    lost[40:50, :5] = np.nan
    faulty[40:50, :5] = take.csi[39, :5] if fault == "repeat" else fault
    poses = estimator.predict(replace(take, csi=faulty))
    assert_same(poses, estimator.predict(replace(take, csi=lost)))
    assert np.isfinite(poses.keypoints[-100:]).all()


def test_an_absent_link_is_a_lost_one(estimator, take):
    lost = take.csi.copy()
    lost[:, 9:] = np.nan
    fewer = replace(take, csi=take.csi[:, :9], rssi=take.rssi[:, :9], links=take.links[:9])
    assert_same(estimator.predict(fewer), estimator.predict(replace(take, csi=lost)))


def test_silence_shows_no_skeleton_and_passes(estimator, take):
    csi = take.csi.copy()
    csi[60:150] = np.nan
    poses = estimator.predict(replace(take, csi=csi))
    assert set(poses.status[75:150]) == {"no_signal"} and np.isnan(poses.keypoints[75:150]).all()
    assert set(poses.activity[75:150]) == {""}
    assert set(poses.status[200:]) == {"person"}


def test_an_empty_room_has_no_skeleton(estimator, tiny_room):
    poses = estimator.predict(simulate_take(tiny_room, "empty", seed=50))
    assert np.isnan(poses.keypoints).all() and set(poses.status[30:]) == {"empty"}


def test_another_room_is_unfamiliar_within_three_seconds(estimator, tiny_room):
    poses = estimator.predict(simulate_take(tiny_room.but(seed=7), "open_door"))
    assert set(poses.status[90:]) == {"unfamiliar"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda take: replace(take, rate=100), "rate is 100 Hz, but the model's is 30"),
        (lambda take: replace(take, links=[f"x>{n}" for n in range(12)]), "0 of the model's 12 links"),
        (lambda take: replace(take, subcarriers=np.arange(51)), "lacks 26 of the model's 51"),
        (lambda take: replace(take, csi=abs(take.csi)), "amplitude alone"),
        (lambda take: Recording(30, points=np.ones((3, 4, 5))), "holds `points`"),
    ],
)
def test_input_that_does_not_fit_is_refused_with_the_difference(estimator, take, change, message):
    with pytest.raises(RadioposeError, match=message):
        estimator.predict(change(take))


def test_a_frame_of_the_wrong_shape_is_refused(estimator, take):
    with pytest.raises(RadioposeError, match=r"\(12, 51\)"):
        estimator.fork().step(csi=take.csi[0].T)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.onnx", lambda data: data[:-9] + bytes(9), "checksum"),
        ("model.json", lambda data: data[:99], "damaged"),
        ("model.json", lambda data: b"[" * 100_000, "damaged"),
        ("model.json", lambda data: json.dumps({"version": 1}).encode(), "method: Field required"),
        ("model.json", lambda data: json.dumps({"version": 2}).encode(), "Upgrade"),
    ],
)
def test_a_damaged_model_is_refused(tiny_model, tmp_path, name, change, message):
    path = shutil.copytree(tiny_model, tmp_path / "model") / name
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(RadioposeError, match=f"{name}.*{message}"):
        Estimator.load(path.parent)


def test_predicting_and_scoring_import_no_torch(tiny_model, tiny_takes):
    code = "import radiopose, sys; radiopose.evaluate(*sys.argv[1:]); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, tiny_model, tiny_takes / "test"], check=True)
