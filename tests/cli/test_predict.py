import shutil

import numpy as np

from radiopose import Recording


def test_a_folder_gives_a_folder_of_the_same_names(cli, tiny_model, tiny_takes, tmp_path):
    done = cli("predict", tiny_model, tiny_takes / "test", "-o", tmp_path / "poses")
    takes = sorted((tiny_takes / "test").iterdir())
    assert sorted(path.name for path in (tmp_path / "poses").iterdir()) == [path.name for path in takes]
    with np.load(tmp_path / "poses" / takes[-1].name) as poses:
        assert poses["keypoints"].shape == Recording.load(takes[-1]).keypoints.shape
        assert {"joints", "unit", "rate", "status", "activity", "radius"} < set(poses) and poses["synthetic"]
    assert "SIMULATED" in done.stderr and not done.stdout


def test_no_recording_is_written_over(cli, tiny_model, tiny_takes, tmp_path):
    take = next((tiny_takes / "test").iterdir())
    first, second = (shutil.copy(take, tmp_path / name) for name in ("first.npz", "second.npz"))
    for output in (first, second):
        assert "would be lost" in cli("predict", tiny_model, first, "-o", output, fails=True).stderr
        assert output.read_bytes() == take.read_bytes()


def test_a_missing_input_or_model_is_one_line(cli, tiny_model, tmp_path):
    for model, message in ((tiny_model, "absent.npz"), (tmp_path, "not a model")):
        error = cli(
            "predict", model, tmp_path / "absent.npz", "-o", tmp_path / "poses.csv", fails=True
        ).stderr
        assert message in error and error.count("\n") == 1
