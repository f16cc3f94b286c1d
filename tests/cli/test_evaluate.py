import json

import numpy as np
import pytest

import radiopose


def test_the_scores_are_those_of_the_predictions(cli, tiny_model, tiny_takes, tmp_path):
    report = tmp_path / "report.html"
    scores = json.loads(cli("evaluate", tiny_model, tiny_takes, "--json", "--report", report).stdout)
    estimator, hits = radiopose.Estimator.load(tiny_model), []
    for take in radiopose.load_data(tiny_takes / "test"):
        if take.labelled.any():
            shoulder, hip = (take.keypoints[:, take.joints.index(j)] for j in ("right_shoulder", "left_hip"))
            torso = np.linalg.norm(shoulder - hip, axis=-1, keepdims=True)
            error = np.linalg.norm(estimator.predict(take).keypoints - take.keypoints, axis=-1)
            hits.append((error <= 0.5 * torso)[np.isfinite(take.keypoints[..., 0] + torso)])
    assert scores["pck"]["50"] == pytest.approx(100 * np.concatenate(hits).mean(), abs=0.05)
    assert scores["synthetic"] and "SIMULATED" in report.read_text("utf-8")


def test_training_takes_are_named_and_left_out(cli, tiny_model, tiny_takes):
    done = cli("evaluate", tiny_model, tiny_takes, "--part", "all")
    assert "PCK@20" in done.stdout and "which the model was trained on" in done.stderr
    assert "trained on every" in cli("evaluate", tiny_model, tiny_takes / "train", fails=True).stderr
