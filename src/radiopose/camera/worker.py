"""MediaPipe Pose behind a pipe. Run as a script in the teacher's own environment, which lacks radiopose.

A request is three int32 (graph, height, width) and an RGB picture. Graph 0 follows a person from
picture to picture; graph 1 looks afresh. The answer is (33, 3) float32: x and y as shares of the
picture, and visibility; NaN for nobody.
"""

import os
import signal
import struct
import sys
from types import ModuleType

import numpy as np

# The score that starts a track. At MediaPipe's own 0.5, furniture does; a track, once begun, holds
# through a fall, in which the score is as low.
DETECTION = 0.7


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends it by closing the pipe.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Keep the library's chatter out of the answers.
    # MediaPipe imports these only to draw and for other tasks; with them it would take a gigabyte.
    for unused in ("cv2", "matplotlib", "matplotlib.pyplot", "mediapipe.tasks", "mediapipe.tasks.python"):
        sys.modules[unused] = module = ModuleType(unused)
        module.pyplot = module.python = module  # type: ignore[attr-defined]
    from mediapipe.python.solutions.pose import Pose

    # Smoothing would delay the labels against the radio.
    graphs = [
        Pose(static_image_mode=afresh, smooth_landmarks=False, min_detection_confidence=DETECTION)
        for afresh in (False, True)
    ]
    while len(header := sys.stdin.buffer.read(12)) == 12:
        graph, height, width = struct.unpack("3i", header)
        picture = np.frombuffer(sys.stdin.buffer.read(height * width * 3), np.uint8)
        found = graphs[graph].process(picture.reshape(height, width, 3)).pose_landmarks
        joints = [(joint.x, joint.y, joint.visibility) for joint in found.landmark] if found else np.nan
        answers.write(np.full((33, 3), joints, np.float32).tobytes())
        answers.flush()


if __name__ == "__main__":
    main()
