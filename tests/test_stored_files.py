"""Files that users stored with a released version must open, whole, in every later one."""

from pathlib import Path

import numpy as np
import pytest
import torch

from radiopose import Estimator, Recording
from radiopose.inference.packets import Feeder
from radiopose.learning.export import load_method

FIXTURES = Path(__file__).parent / "fixtures"


def test_a_version_1_recording_keeps_every_key():
    recording = Recording.load(FIXTURES / "recording-v1.npz")
    with np.load(FIXTURES / "recording-v1.npz") as stored:
        assert len(stored.files) == 19
        for key in set(stored.files) - {"version"}:
            np.testing.assert_array_equal(getattr(recording, key), stored[key])


@pytest.mark.parametrize("kind", ["csi", "points"])
def test_a_version_1_model_runs_and_its_weights_still_mean_what_its_graph_does(kind):
    recording, model = Recording.load(FIXTURES / "recording-v1.npz"), FIXTURES / f"model-{kind}-v1"
    if kind == "points":
        recording = Recording(10, points=np.random.default_rng(0).uniform(0, 2, (30, 6, 5)))
    poses = Estimator.load(model).predict(recording)
    method, card = load_method(model)
    feed = {
        key: torch.from_numpy(x)[None] for key, x in Feeder(card.radio, recording).feed(slice(None)).items()
    }
    with torch.no_grad():
        answer, _ = method.answer(
            method.encode(feed["radio"], feed.get("rssi")), feed["valid"], method.initial_state(1)
        )
    shown = np.isfinite(poses.keypoints)
    assert shown.any()
    np.testing.assert_allclose(
        poses.keypoints[shown], answer.keypoints[0].numpy()[shown], rtol=1e-3, atol=1e-3
    )
