from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageSequence

from radiopose.plots import animation
from radiopose.plots.animation import write_gif
from tests.evaluation.takes import Scripted, take


def play(poses, folder, **options):
    write_gif(poses, folder / "poses.gif", **options)
    with Image.open(folder / "poses.gif") as gif:
        frames = [(np.array(f.convert("RGB"), int), f.info["duration"]) for f in ImageSequence.Iterator(gif)]
    return [picture for picture, _ in frames], sum(duration for _, duration in frames) / 1000


def teal(picture):
    return (np.abs(picture[52:372] - [45, 212, 191]).sum(axis=-1) < 20).sum()


def amber(picture):
    return (np.abs(picture[:52] - [251, 191, 36]).sum(axis=-1) < 20).sum()


def test_it_plays_in_real_time_and_an_empty_room_has_no_skeleton(tmp_path):
    poses = Scripted(status=["person"] * 15 + ["empty"] * 15).predict(take(0, 30))
    pictures, seconds = play(poses, tmp_path)
    assert seconds == pytest.approx(1, abs=0.07)
    assert teal(pictures[0]) > 200 and teal(pictures[-1]) == 0 and amber(pictures[0]) == 0


def test_truth_stands_beside_it_and_simulation_is_marked(tmp_path):
    recording = take(0, 2, synthetic=True, activity="walk")
    poses = Scripted().predict(recording)
    alone, both = play(poses, tmp_path)[0][0], play(poses, tmp_path, truth=recording)[0][0]
    assert both.shape[1] > 1.9 * alone.shape[1] and amber(both) > 500
    assert amber(play(replace(poses, synthetic=True), tmp_path)[0][0]) > 500


def test_a_long_recording_plays_faster(tmp_path, monkeypatch):
    monkeypatch.setattr(animation, "MOST_FRAMES", 5)
    poses = Scripted(status=["person"] * 500 + ["no_signal"] * 500, joints=()).predict(take(0, 1000))
    assert len(play(poses, tmp_path)[0]) == 5
