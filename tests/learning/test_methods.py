"""Every registered method, through the one train, export, predict and evaluate."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
import torch

from radiopose.evaluation.evaluate import evaluate
from radiopose.inference.estimator import Estimator
from radiopose.inference.packets import Feeder
from radiopose.learning.export import load_method
from radiopose.learning.method import METHODS, find_method
from radiopose.learning.training import train
from radiopose.simulation import Room, simulate_take

TINY = {"width": 8, "zoom": 1, "batch": 16}
CASES = [
    *((method, "csi", {}) for method in METHODS),
    ("ckdformer", "points", {"students": 3, "shared": False, "transport": "sinkhorn"}),
    ("pam", "points", {"encoder": "transposed", "distillation": "kd"}),
    ("activity", "points", {"distillation": "rkd"}),
]


@pytest.fixture(scope="module")
def takes():
    room = Room(unit="m", nodes={"a": (1, 1, 1.3), "b": (4, 1, 1.3)})
    csi = [
        simulate_take(room, name, seed=seed, seconds=1)
        for seed in range(2)
        for name in ("walking", "sitting")
    ]
    points = [np.pad(take.keypoints, [(0, 0), (0, 0), (0, 2)]) for take in csi]
    bare = {"csi": None, "rssi": None, "links": (), "subcarriers": ()}
    return {"csi": csi, "points": [replace(a, points=b, **bare) for a, b in zip(csi, points, strict=True)]}


@pytest.mark.parametrize(("method", "kind", "settings"), CASES)
def test_a_method_trains_and_its_graph_answers_as_its_network_does(
    method, kind, settings, takes, tmp_path, need
):
    if method in ("shufflenet", "resnet50"):
        need(find_spec("pytorchcv"), "the papers extra is not installed")
    tiny = {key: value for key, value in TINY.items() if key in find_method(method).Recipe.model_fields}
    *training, test = takes[kind]
    card = train(training, tmp_path / "model", method, epochs=2, **tiny | settings)
    assert card.weights > 0 and np.isfinite(card.curves["loss"]).all()

    estimator = Estimator.load(tmp_path / "model")
    poses = estimator.predict(test)
    network, _ = load_method(tmp_path / "model")
    feed = {key: torch.from_numpy(x)[None] for key, x in Feeder(card.radio, test).feed(slice(0, 99)).items()}
    with torch.no_grad():
        frames = network.encode(feed["radio"], feed.get("rssi"))
        answer, _ = network.answer(frames, feed["valid"], network.initial_state(1))
    steps = [
        estimator.step(points=frame) if kind == "points" else estimator.step(frame, test.rssi[n])
        for n, frame in enumerate(test.radio)
    ]
    scores = evaluate(estimator, test)
    if card.body.joints:
        np.testing.assert_allclose(poses.keypoints, answer.keypoints[0], atol=1e-3)
        np.testing.assert_allclose([step.keypoints for step in steps], poses.keypoints, atol=1e-3)
        assert scores["mpjpe"] == pytest.approx(
            np.nanmean(np.linalg.norm(poses.keypoints - test.keypoints, axis=-1))
        )
    if answer.activity is not None:
        told = [card.body.activities[index] for index in answer.activity[0].argmax(-1)]
        assert [step.activity for step in steps] == poses.activity.tolist() == told
        assert scores["activity"]["accuracy"] == pytest.approx(100 * told.count(test.activity) / len(told))
