"""A simulated take as two stock ESP32 boards and AlphaPose would have left it."""

import json

import numpy as np

from radiopose.core.skeleton import SKELETONS, Skeleton
from tests.formats.captures import writers


def write_esp32(path, take, link, first=0, boot=12.0, host=None):
    """One link from frame `first`, which the board stamps `boot` and, if `host` is given, its host too."""
    with path.open("wb") as file:
        for frame in first + np.flatnonzero(np.isfinite(take.csi[first:, link, 0])):
            known, seconds = (
                dict(zip(take.subcarriers, take.csi[frame, link], strict=True)),
                (frame - first) / take.rate,
            )
            values = writers.esp32_values((np.fft.ifftshift(range(-32, 32)), known))
            row = writers.esp32_row(values, us=round((boot + seconds) * 1e6), secondary=0, first_word=1)
            file.write(row if host is None else row[:-1] + f",{host + seconds:.6f}\n".encode())
    return path


def write_alphapose(path, take, first=0):
    keypoints = Skeleton(take.joints).convert(take.keypoints[first:], SKELETONS["coco17"])
    known = np.isfinite(keypoints[..., :1])
    people = np.concatenate([np.nan_to_num(keypoints), 0.9 * known], axis=-1).reshape(len(known), -1)
    path.write_text(
        json.dumps(
            [{"image_id": f"{n}.jpg", "keypoints": p} for n, p in enumerate(people.tolist())], indent=1
        )
    )
    return path
