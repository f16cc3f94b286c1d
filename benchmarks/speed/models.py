"""One frame against CKDformer, `predict`, start-up, and training's memory as the data grows."""

import io
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import torch

import radiopose
from benchmarks.speed.timing import Row, best_of, command, measured
from radiopose import Estimator, Recording
from radiopose.learning.papers.conformer import conformer
from radiopose.simulation import Room, simulate_set, simulate_take, write_set

ROOM = Room(people=2, takes=1)


def ckdformer() -> dict[str, Callable[[], object]]:
    """Its bare network, with one student and no first stage, which flatters it."""
    head = [torch.nn.Linear(612, 128), torch.nn.ReLU(), torch.nn.Linear(128, 256), torch.nn.ReLU()]
    network = torch.nn.Sequential(conformer(612, 612, 4), *head, torch.nn.Linear(256, 34)).eval()
    frame, graph, options = torch.randn(1, 612), io.BytesIO(), onnxruntime.SessionOptions()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, (frame,), graph, input_names=["frame"], dynamo=False)
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.getvalue(), options)
    return {
        "CKDformer, eager PyTorch": torch.no_grad()(lambda: network(frame)),
        "CKDformer, ONNX Runtime": lambda: session.run(None, {"frame": frame.numpy()}),
    }


def step_rows(estimator: Estimator, take: Recording) -> list[Row]:
    frames = list(zip(take.csi, take.rssi, strict=True))
    ours = best_of(lambda: [estimator.step(*frame) for frame in frames], 20) / len(frames)
    theirs = {name: best_of(lambda f=f: [f() for _ in range(50)], 10) / 50 for name, f in ckdformer().items()}
    return [Row("One frame, CSI to pose", "Python", "12 x 51", ours, *peer) for peer in theirs.items()]


def predict_rows(model: Path, take: Recording, folder: Path) -> list[Row]:
    estimator, rows = Estimator.load(model), []
    for size, times in {"8 s": 1, "1 hour": 450}.items():
        tiled = {"csi": np.tile(take.csi, (times, 1, 1)), "rssi": np.tile(take.rssi, (times, 1))}
        recording = replace(take, keypoints=None, confidence=None, present=None, **tiled)
        recording.save(path := folder / "take.npz")
        seconds = best_of(lambda recording=recording: estimator.predict(recording))
        rows.append(
            Row("predict", "Python", size, seconds, note=f"{recording.seconds / seconds:,.0f}x real time")
        )
        seconds = best_of(lambda path=path: command("predict", model, path, "-o", folder / "poses.npz"), 2)
        rows.append(Row("predict", "CLI", size, seconds))
    return rows


def training_rows(folder: Path) -> list[Row]:
    rows = []
    for people in (3, 30):
        write_set(Room(people=people), takes := folder / f"takes-{people}")
        seconds, peak = measured("train", takes, "-o", folder / f"model-{people}", "--epochs", 1)
        rows.append(Row("train, one epoch", "CLI", f"{4 * people} minutes", seconds, note=f"peak {peak} MB"))
    return rows


def run() -> list[Row]:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as name:
        folder, take = Path(name), simulate_take(ROOM, "walking", seed=99)
        radiopose.train(list(simulate_set(ROOM, "train")), model := folder / "model", epochs=5)
        return [
            Row("--help", "CLI", "", best_of(lambda: command("--help"), 5)),
            *step_rows(Estimator.load(model), take),
            *predict_rows(model, take, folder),
            *training_rows(folder),
        ]
