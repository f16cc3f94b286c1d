"""The papers' two costly steps: SAF's solve, and distillation within a training step."""

import time
from statistics import median

import numpy as np
import torch
from scipy.linalg import circulant

from benchmarks.speed.timing import Row, best_of
from radiopose.core.skeleton import SKELETONS
from radiopose.inference.card import Body, Radio
from radiopose.learning.loop import has_bfloat16
from radiopose.learning.method import Batch, make_recipe
from radiopose.learning.papers.ckdformer import CkdFormer
from radiopose.learning.papers.saf import SparseAdaptiveFilter, printed_saf
from radiopose.simulation import Room

FRAME = 12, 51


def dense_saf(frames: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """PowerSkel's Algorithm 1, matrix by matrix."""
    h, rebuilt = np.zeros(frames.shape[1]), []
    for d in frames:
        dictionary = circulant(d)
        code = np.linalg.lstsq(dictionary, d)[0]
        h = h - step * 2 * dictionary.T @ (dictionary @ h - d)
        rebuilt.append(dictionary @ code)
    return np.array(rebuilt), h


def saf_rows() -> list[Row]:
    frames = np.random.default_rng(0).uniform(5, 30, (256, *FRAME))
    flat, tensor = frames.reshape(len(frames), -1), torch.from_numpy(frames).float()
    dense = best_of(lambda: dense_saf(flat[:1], 1e-9))
    working = SparseAdaptiveFilter(*FRAME)
    working.fit(tensor)
    forms = {"as printed": lambda n: printed_saf(flat[:n], 1e-9), "working": lambda n: working(tensor[:n])}
    return [
        Row(
            f"SAF, {name}",
            "Python",
            size,
            best_of(lambda f=form, n=count: f(n), 10) / count,
            "dense solve",
            dense,
        )
        for name, form in forms.items()
        for size, count in {"one frame of 12 x 51": 1, "each of 256 frames": 256}.items()
    ]


def distillation_rows(width: int, steps: int) -> list[Row]:
    """The variants take turns, so that a change in the machine's load falls on all alike."""
    room, joints = Room(), SKELETONS["powerskel17"].joints
    radio = Radio(kind="csi", rate=30, links=room.links, subcarriers=room.subcarriers)
    keypoints, unknown = torch.randn(256, 1, len(joints), 2), torch.full((256, 1), -1)
    frames = torch.rand(256, 1, *FRAME)
    batch = Batch(frames, frames[..., 0] >= 0, keypoints, torch.ones(keypoints.shape[:3]), unknown, unknown)
    variants = {"none": {"beta": 1}, "sorted": {}, "Sinkhorn": {"transport": "sinkhorn"}}
    method = CkdFormer(radio, Body(joints=joints), make_recipe("ckdformer", {"width": width}))
    method.fit(batch)
    (optimiser,) = method.optimisers()
    seconds: dict[str, list[float]] = {name: [] for name in variants}
    for _ in range(steps):
        for name, settings in variants.items():
            method.recipe = make_recipe("ckdformer", settings)
            began = time.process_time()
            with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16(frames.device)):
                loss = method(batch, 0.5)["loss"]
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()
            seconds[name].append(time.process_time() - began)
    plain, size = median(seconds.pop("none")), f"256 frames, width {width}"
    taken = {name: median(own) for name, own in seconds.items()}
    return [
        Row(
            f"Two-student step, {name}",
            "Python",
            size,
            own,
            "no distillation",
            plain,
            f"{own / plain - 1:+.0%}",
        )
        for name, own in taken.items()
    ]


def run() -> list[Row]:
    torch.set_num_threads(1)
    return saf_rows() + distillation_rows(612, 9) + distillation_rows(128, 15)
