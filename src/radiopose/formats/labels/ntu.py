"""Kinect v2 bodies as NTU RGB+D stores them: `.skeleton` text at 30 frames a second."""

import re
from pathlib import Path

import numpy as np

from radiopose.core.errors import RadioposeError
from radiopose.core.files import read_text
from radiopose.core.skeleton import SKELETONS
from radiopose.formats.labels.people import People

MAX_BYTES = 1 << 30
RATE = 30
JOINTS = SKELETONS["kinect25"].joints


def is_ntu(head: str) -> bool:
    """It opens with a count of frames, then counts of bodies up to the first body's ten values."""
    return bool(
        re.match(r"\d{1,7}\s+(0\s+)*(0\s*$|[1-6]\s*[\r\n]\s*(\S+[ \t]+){9}\S+\s*[\r\n]\s*25\s)", head)
    )


def read(path: Path) -> People:
    numbered = enumerate(read_text(path, MAX_BYTES).splitlines(), 1)
    lines = ((number, line) for number, line in numbered if line.strip())
    number = 0

    def values(count: int) -> list[float]:
        nonlocal number
        number, line = next(lines)
        if len(cells := line.replace(",", ".").split()) != count:
            raise ValueError(f"{len(cells)} values where {count} are due")
        return [float(cell) for cell in cells]

    frame, bodies = [], []
    try:
        for place in range(frames := int(values(1)[0])):
            for _ in range(int(values(1)[0])):
                values(10)
                if values(1) != [len(JOINTS)]:
                    raise ValueError(f"a body of other than {len(JOINTS)} joints")
                bodies.append(np.array([values(12) for _ in JOINTS]))
                frame.append(place)
    except StopIteration:
        raise RadioposeError(
            f"{path}: it ends at line {number}, before its last frame. Copy it again."
        ) from None
    except (ValueError, OverflowError) as error:
        raise RadioposeError(f"{path}: line {number}: {error}. Copy the file again.") from None
    if not frames:
        raise RadioposeError(f"{path}: it holds no frames.")
    table = np.reshape(bodies, (-1, len(JOINTS), 12))
    tracking = table[..., 11] / 2  # untracked, inferred, tracked
    numbers = np.arange(frames)
    return People(
        "ntu",
        frames,
        np.array(frame, int),
        table[..., :3],
        JOINTS,
        tracking,
        numbers,
        numbers / RATE,
        up="+y",
    )
