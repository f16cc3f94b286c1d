"""Labels onto a recording's frames."""

from dataclasses import replace

import numpy as np

from radiopose.core.labels import Labels
from radiopose.core.recording import Recording

BRIDGE_SECONDS = 0.25  # labels further apart are not interpolated between


def with_labels(recording: Recording, labels: Labels, start: float | None = None) -> Recording:
    """The recording with keypoints. `start` is the labels' time at frame 0, by default `recording.start`.

    A frame is labelled if a label falls near it, and is given the pose at the frame's own moment.
    """
    start = recording.start if start is None else start
    assert labels.time is not None and start is not None
    order = np.argsort(labels.time, kind="stable")
    place = (labels.time[order] - start) * recording.rate  # in frames
    frame = np.arange(len(recording))
    after = np.searchsorted(place, frame).clip(max=len(place) - 1)
    before = (after - 1).clip(min=0)
    nearest = np.where(frame - place[before] <= place[after] - frame, before, after)

    # Slower labels leave NaN between them, but a camera as fast as the radio labels every frame.
    spacing = np.median(np.diff(place)) if len(place) > 1 else np.inf
    distance, reach = place[nearest] - frame, 0.75 if spacing < 1.25 else 0.5
    near = np.flatnonzero((-reach <= distance + 1e-3) & (distance + 1e-3 < reach))
    before, after, nearest = before[near], after[near], nearest[near]

    gap = place[after] - place[before]
    bridged = (gap > 0) & (gap <= BRIDGE_SECONDS * recording.rate)
    weight = np.divide(near - place[before], gap, np.full(len(gap), np.nan), where=bridged).clip(0, 1)
    early, late = labels.keypoints[order[before]], labels.keypoints[order[after]]
    between = early + weight[:, None, None].astype(np.float32) * (late - early)
    keypoints = np.full((len(recording), *labels.keypoints.shape[1:]), np.nan, np.float32)
    keypoints[near] = np.where(np.isnan(between), labels.keypoints[order[nearest]], between)
    confidence = None
    if labels.confidence is not None:
        confidence = np.zeros(keypoints.shape[:2], np.float32)
        confidence[near] = labels.confidence[order[nearest]]
    return replace(
        recording,
        keypoints=keypoints,
        joints=labels.joints,
        unit=labels.unit,
        up=labels.up,
        image_size=labels.image_size,
        confidence=confidence,
        synthetic=recording.synthetic or labels.synthetic,
    )
