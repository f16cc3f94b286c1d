"""Labels from a video file."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from radiopose.camera.teacher import JOINTS, Teacher
from radiopose.core.files import StrPath
from radiopose.core.labels import Labels
from radiopose.formats.labels.native import FORMAT
from radiopose.formats.video import open_video, timed_frames, upright_size


def label_video(path: StrPath, progress: Callable[[int, int], object] = lambda done, total: None) -> Labels:
    """A row for every frame, at its true time. `progress` is told the frames done and their total, or 0."""
    sightings = []
    with open_video(Path(path)) as video, Teacher() as teacher:
        for time, frame in timed_frames(video):
            sightings.append(teacher.see(time, frame))
            progress(len(sightings), video.streams.video[0].frames)
    times, keypoints, confidence, causes = zip(*sightings, strict=True)
    return Labels(
        np.array(keypoints),
        JOINTS,
        "px",
        np.array(confidence),
        np.array(times),
        up="-y",
        image_size=upright_size(frame),
        format=FORMAT,
        unlabelled=dict(Counter(filter(None, causes))),
    )
