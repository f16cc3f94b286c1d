from dataclasses import replace

import av
import numpy as np
import pytest
from PIL import Image

from radiopose import RadioposeError
from radiopose.core.poses import Poses
from radiopose.formats.video import open_video, timed_frames
from radiopose.plots.overlay import draw_over_video

# An arm that moves right by 4 px a frame for two seconds, in pictures half the video's size.
X = 20 + 4 * np.arange(20.0)
ARM = np.stack([np.c_[X, np.full(20, 60)], np.c_[X, np.full(20, 100)]], axis=1)
POSES = Poses(np.full(20, "person"), ARM, ("left_elbow", "left_wrist"), "px", 10, image_size=(160, 120))
TIMES = [0, 0.1, 0.3, 0.7, 1.2, 2.0]


@pytest.fixture
def video(tmp_path):
    with av.open(tmp_path / "black.mp4", "w") as file:
        stream = file.add_stream("libx264", 10, width=320, height=240)
        for time in TIMES:
            frame = av.VideoFrame.from_ndarray(np.zeros((240, 320, 3), np.uint8), format="rgb24")
            frame.pts = round(10 * time)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return tmp_path / "black.mp4"


def test_each_picture_gets_the_pose_of_its_own_time(video, tmp_path):
    draw_over_video(POSES, video, tmp_path / "out.mp4", offset=0.5)
    with open_video(tmp_path / "out.mp4") as drawn:
        seen = {
            round(t, 2): frame.to_ndarray(format="rgb24")[160, :, 0].argmax()
            for t, frame in timed_frames(drawn)
        }
    assert seen == pytest.approx({t: 2 * X[round(10 * t) + 5] for t in TIMES[:-1]}, abs=2)


def test_a_gif_shows_no_skeleton_in_an_empty_room(video, tmp_path):
    draw_over_video(
        replace(POSES, status=np.full(20, "empty"), keypoints=ARM * np.nan), video, tmp_path / "a.gif"
    )
    with Image.open(tmp_path / "a.gif") as gif:
        picture = np.asarray(gif.convert("L"))
    assert picture[:40].any() and not picture[40:].any()


def test_refusals_write_nothing(video, tmp_path):
    with pytest.raises(RadioposeError, match="in metres"):
        draw_over_video(replace(POSES, unit="m"), video, tmp_path / "out.mp4")
    with pytest.raises(RadioposeError, match="Check the offset"):
        draw_over_video(POSES, video, tmp_path / "out.mp4", offset=60)
    with pytest.raises(RadioposeError, match="also an input"):
        draw_over_video(POSES, video, video)
    assert list(tmp_path.iterdir()) == [video]
