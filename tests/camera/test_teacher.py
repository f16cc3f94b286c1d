import time
from itertools import islice

import av
import numpy as np
import pytest

from radiopose import RadioposeError
from radiopose.camera import environment
from radiopose.camera.teacher import Teacher
from radiopose.camera.video import label_video
from radiopose.camera.webcam import Webcam
from radiopose.formats.labels import read_labels
from radiopose.formats.video import open_video, timed_frames, upright_picture


@pytest.fixture(scope="module")
def clips(shared, need):
    need(environment.is_installed(), "the camera teacher is not installed: radiopose label --install")
    return shared / "video"


@pytest.fixture(scope="module")
def standing(clips):
    """The middle of a picture of one person."""
    with open_video(clips / "walk-in-stand-leave.mp4") as video:
        return upright_picture(next(islice(timed_frames(video), 120, None))[1], 768)[:, 300:600].copy()


def test_nobody_is_seen_in_the_empty_room(clips):
    labels = label_video(clips / "walk-in-stand-leave.mp4")
    seen = np.isfinite(labels.keypoints).any(axis=(1, 2))
    assert labels.time == pytest.approx(np.arange(231) / 10) and labels.image_size == (768, 432)
    assert not seen[:58].any() and seen[72:190].all() and not seen[200:225].any()


def test_a_fall_is_followed_to_the_floor(clips, shared, cli, tmp_path):
    cli("label", clips / "walk-then-fall.mp4", "-o", tmp_path / "fall.json")
    labels = read_labels(tmp_path / "fall.json")
    assert len(labels.time) == 94 and np.ptp(np.diff(labels.time)) > 0.005  # its frames are uneven
    hips = np.nanmean(labels.keypoints[10:, 11:13], axis=1)
    assert np.isfinite(hips).all()
    # Keypoints from another MediaPipe release, at half the size, by the clip's own clock.
    other = np.load(shared / "falls" / "gmdcsa24" / "s3_fall_20.npz")
    nearest = abs(other["time"] - labels.time[10:, None]).argmin(axis=1)
    assert (
        np.nanmedian(np.linalg.norm(other["keypoints"][nearest, 23:25, :2].mean(axis=1) - hips, axis=1)) < 15
    )
    assert hips[-1, 1] - hips[0, 1] > 100


def test_two_people_are_left_unlabelled_until_one_has_gone(standing):
    two, one = (np.hstack([standing, other]) for other in (standing[:, ::-1], np.full_like(standing, 200)))
    with Teacher() as teacher:
        pictures = [av.VideoFrame.from_ndarray(picture, format="rgb24") for picture in [two] * 3 + [one] * 6]
        causes = [teacher.see(n / 2, picture).cause for n, picture in enumerate(pictures)]
    assert causes[:3] == ["several people"] * 3 and causes[-1] is None


def test_a_phone_video_stored_on_its_side(standing, tmp_path):
    with av.open(tmp_path / "phone.mp4", "w") as file:
        stream = file.add_stream("libx264", 10, width=432, height=300)
        stream.set_display_rotation(-90)
        file.mux(stream.encode(av.VideoFrame.from_ndarray(np.rot90(standing).copy(), format="rgb24")))
        file.mux(stream.encode())
    labels = label_video(tmp_path / "phone.mp4")
    assert labels.image_size == (300, 432)
    assert np.nanmean(labels.keypoints[0, 13:, 1]) - np.nanmean(labels.keypoints[0, 5:7, 1]) > 100


def test_a_webcam_gives_timed_keypoints_until_stopped(clips):
    began, sightings = time.monotonic(), []
    with Webcam(str(clips / "walk-then-fall.mp4")) as webcam:
        for sighting in webcam:
            sightings.append(sighting)
            if sighting.cause is None:
                webcam.stop()
    times = [began, *(sighting.time for sighting in sightings), time.monotonic()]
    assert webcam.image_size == (640, 480) and times == sorted(times)
    assert any(np.isfinite(sighting.keypoints).any() for sighting in sightings)


def test_an_absent_camera_and_a_file_that_is_no_video(clips, tmp_path):
    with pytest.raises(RadioposeError, match="plugged in"), Webcam(str(tmp_path / "video9")):
        pass
    (tmp_path / "notes.mp4").write_text("not a video")
    with pytest.raises(RadioposeError, match="not a readable video"):
        label_video(tmp_path / "notes.mp4")


def test_it_never_installs_itself_unasked(monkeypatch, tmp_path):
    monkeypatch.setenv("RADIOPOSE_CACHE", str(tmp_path))
    with pytest.raises(RadioposeError, match="radiopose label --install"):
        Teacher()
    assert not any(tmp_path.iterdir())
