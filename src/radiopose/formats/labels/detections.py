"""The JSON of pose detectors: AlphaPose, OpenPose and COCO."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.files import read_text
from radiopose.core.skeleton import SKELETONS, standard_name
from radiopose.formats.labels.people import People, check_joint_count

MAX_BYTES = 512 << 20  # three hours of AlphaPose at 30 frames a second
# By joint count. The whole-body forms begin with the body, and the rest is left out.
_ORDERS = {17: "coco17", 18: "openpose18", 25: "body25", 26: "halpe26", 133: "coco17", 136: "halpe26"}
_NUMBERED = re.compile(r"(.*?)(\d{1,18})(\D*)")

Seen = dict[str, list[Any]]  # image name: each person's flat list of x, y, confidence


def read_json(path: Path) -> Any:
    text = read_text(path, MAX_BYTES)
    try:
        return json.loads(text)
    except RecursionError:
        raise RadioposeError(f"{path}: its JSON is nested far deeper than any label file's.") from None
    except ValueError as error:
        raise RadioposeError(f"{path}: not valid JSON ({error}). Mend it, or export it again.") from None


def parse(path: Path, content: Any) -> People:
    with _well_formed(path):
        if isinstance(content, list):
            named = any(isinstance(entry["image_id"], str) for entry in content)
            return _people(path, "alphapose" if named else "coco", _by_image(content, {}))
        if "annotations" in content:
            return _annotations(path, content)
        if "people" in content:
            return _people(path, "openpose", {path.name: _listed_people(content)})
        return _people(path, "alphapose", {name: _listed_people(image) for name, image in content.items()})


def read_folder(folder: Path) -> People:
    """OpenPose writes a file for each frame."""
    files = [path for path in folder.iterdir() if path.suffix.lower() == ".json" and path.name[0] != "."]
    if not files:
        raise RadioposeError(
            f"{folder}: no OpenPose files, named like take_000000000000_keypoints.json, are in it."
        )
    videos = {match[1] if (match := _NUMBERED.fullmatch(path.name)) else path.name for path in files}
    if len(videos) > 1:
        raise RadioposeError(
            f"{folder}: it holds the frames of several videos ({listed(sorted(videos))}). Give each a folder."
        )
    seen = {}
    for path in files:
        with _well_formed(path):
            seen[path.name] = _listed_people(read_json(path))
    with _well_formed(folder):
        return _people(folder, "openpose", seen)


@contextmanager
def _well_formed(path: Path) -> Iterator[None]:
    try:
        yield
    except RadioposeError:
        raise
    except (KeyError, IndexError, TypeError, AttributeError, ValueError, OverflowError) as error:
        cause = f"an entry lacks {error}" if isinstance(error, KeyError) else str(error)[:100]
        raise RadioposeError(
            f"{path}: not AlphaPose, OpenPose or COCO keypoints ({cause}). "
            "Give the detector's file as it wrote it."
        ) from error


def _listed_people(image: dict[str, Any]) -> list[Any]:
    if "bodies" in image:
        return [body["joints"] for body in image["bodies"]]
    return [
        one["pose_keypoints" if "pose_keypoints" in one else "pose_keypoints_2d"] for one in image["people"]
    ]


def _by_image(entries: list[dict[str, Any]], seen: Seen) -> Seen:
    for entry in entries:
        seen.setdefault(str(entry["image_id"]), []).append(entry["keypoints"])
    return seen


def _annotations(path: Path, content: dict[str, Any]) -> People:
    images = content["images"]
    entries = [entry for entry in content["annotations"] if "keypoints" in entry]
    names: list[str] = next(
        (kind["keypoints"] for kind in content.get("categories", []) if kind.get("keypoints")), []
    )
    seen = _by_image(entries, {str(image["id"]): [] for image in images})
    people = _people(path, "coco", seen, tuple(map(standard_name, names)))
    # An image's id is arbitrary; its place in a video is in its file name.
    files = {str(image["id"]): image.get("file_name", str(image["id"])) for image in images}
    if len(set(files.values())) == len(seen):
        people = _people(path, "coco", {files[image]: seen[image] for image in seen}, people.joints)
    sizes = {(int(image["width"]), int(image["height"])) for image in images if "width" in image}
    return replace(people, image_size=sizes.pop() if len(sizes) == 1 else None)


def _people(path: Path, format: str, seen: Seen, joints: tuple[str, ...] = ()) -> People:
    if not seen:
        raise RadioposeError(f"{path}: it lists no frames, so the detector saw nobody. Check the video.")
    numbers = {name: int(match[2]) for name in seen if (match := _NUMBERED.fullmatch(Path(name).stem[-200:]))}
    numbered = len(set(numbers.values())) == len(seen)
    names = sorted(seen, key=numbers.__getitem__) if numbered else list(seen)
    flat = [person for name in names for person in seen[name]]
    length = len(flat[0]) if flat else 3 * 17
    for name in names:
        if odd := [len(person) for person in seen[name] if len(person) != length or length % 3 or not length]:
            raise RadioposeError(
                f"{path}: a person in {name} has {odd[0]} numbers. Everyone needs x, y and confidence "
                "for the same joints."
            )
    check_joint_count(path, count := length // 3)
    values = np.array(flat, float).reshape(len(flat), count, 3)
    if len(joints) != count:
        joints = (
            SKELETONS[_ORDERS[count]].joints if count in _ORDERS else tuple(f"joint{n}" for n in range(count))
        )
    confidence = values[:, : len(joints), 2]
    if np.isin(confidence, (0, 1, 2)).all():  # COCO's flags: unlabelled, hidden, visible
        confidence = confidence / confidence.max(initial=1)
    frame = np.repeat(np.arange(len(names)), [len(seen[name]) for name in names])
    places = np.array([numbers[name] for name in names]) if numbered else None
    return People(format, len(names), frame, values[:, : len(joints), :2], joints, confidence, places)
