"""The one training loop."""

import logging
import math
import pickle
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import DistributedDataParallelKwargs, broadcast_object_list
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from radiopose.core.errors import RadioposeError
from radiopose.core.files import atomic_file
from radiopose.learning.cache import Cache
from radiopose.learning.method import Method
from radiopose.learning.validation import validate

CHECKS = 25  # validations in a run, at most
MOST_STEPS_UNSAVED = 500
TIE = 0.03  # a few takes cannot tell errors this close apart, so the later, more settled epoch wins

log = logging.getLogger(__name__)


@dataclass
class Run:
    """How far training has come."""

    step: int = 0
    progress: float = 0.0
    seconds: float = 0.0
    best_error: float = math.inf
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)
    curves: dict[str, list[float]] = field(default_factory=dict)


def make_accelerator() -> Accelerator:
    sharing = DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)
    return Accelerator(cpu=not torch.cuda.is_available(), kwargs_handlers=[sharing])


class Loop:
    """Trains `method` and leaves it on the CPU with the weights that did best on `validation`.

    Every step's random numbers come from the seed and the step's number, so a run that resumes from
    `checkpoint` ends with the same weights as one that was never stopped.
    """

    def __init__(
        self, method: Method, training: Cache, validation: Cache, seed: int, checkpoint: Path | None = None
    ) -> None:
        self.method, self.training, self.validation = method, training, validation
        self.seed, self.checkpoint = seed, checkpoint
        self.accelerator = make_accelerator()
        self.network = self.accelerator.prepare(method)
        self.optimisers = method.optimisers()
        self.groups = [(group, group["lr"]) for each in self.optimisers for group in each.param_groups]
        frames_in_step = method.recipe.batch * (method.clip if method.scores_whole_clip else 1)
        self.steps_in_epoch = math.ceil(training.frames_in_epoch / frames_in_step)
        self.epochs = method.recipe.epochs or method.default_epochs(training.frames_in_epoch)
        device = self.accelerator.device
        # On a CPU, time lost to other programs does not count against a budget.
        self.clock = time.thread_time if device.type == "cpu" else time.perf_counter
        self.bfloat16 = method.recipe.mixed_precision and has_bfloat16(device)

    def train(self) -> Run:
        run = self._resume()
        if (processes := self.accelerator.num_processes) > 1:
            log.info("%d processes share each batch.", processes)
        console = Console(stderr=True)
        quiet = not self.accelerator.is_main_process or not log.isEnabledFor(logging.INFO)
        columns = TextColumn("{task.description}"), BarColumn(), TimeRemainingColumn()
        with Progress(*columns, console=console, disable=quiet or not console.is_terminal) as bar:
            task = bar.add_task("Training", total=1)
            while run.progress < 1:
                began, losses = self.clock() - run.seconds, defaultdict[str, list[float]](list)
                while not losses or not self._check_due(run, len(losses["loss"])):
                    for name, value in self._step(run).items():
                        losses[name].append(value)
                    self._advance(run, self.clock() - began)
                    bar.update(task, completed=run.progress)
                report = self._check(run, losses)
                bar.update(task, description=report)
                if not (quiet or console.is_terminal):
                    log.info(report)
                run.seconds = self.clock() - began
                self._save(run)
        if not run.best_weights:
            raise RadioposeError(
                "Training diverged. Lower `learning_rate`, or look for wild values in the labels."
            )
        self.method.cpu().load_state_dict(run.best_weights)
        self.method.eval()
        return run

    def _step(self, run: Run) -> dict[str, float]:
        accelerator = self.accelerator
        rng = np.random.default_rng([self.seed, run.step, accelerator.process_index])
        _seed_torch(int(rng.integers(1 << 62)), accelerator.device)
        clips = math.ceil(self.method.recipe.batch / accelerator.num_processes)
        batch = self.training.sample(clips, rng).to(accelerator.device)
        for group, rate in self.groups:
            group["lr"] = rate * self.method.schedule(run.progress)
        if not self.method.training:
            self.method.train()
        with torch.autocast(accelerator.device.type, torch.bfloat16, enabled=self.bfloat16):
            losses = self.network(batch, run.progress)
        accelerator.backward(losses["loss"])
        parameters = [parameter for group, _ in self.groups for parameter in group["params"]]
        norm = torch.nn.utils.clip_grad_norm_(parameters, self.method.gradient_limit, foreach=True)
        for optimiser in self.optimisers:
            if norm.isfinite():
                optimiser.step()
        self.method.zero_grad()
        return {name: value.item() for name, value in losses.items()}

    def _advance(self, run: Run, seconds: float) -> None:
        run.step += 1
        run.progress = run.step / (self.epochs * self.steps_in_epoch)
        if budget := self.method.recipe.budget:
            run.progress = max(run.progress, broadcast_object_list([seconds])[0] / budget)

    def _check_due(self, run: Run, steps: int) -> bool:
        last = run.curves.get("progress", [0])[-1]
        epoch_over = run.step % self.steps_in_epoch == 0
        due = epoch_over and run.progress - last >= 1 / CHECKS
        return due or run.progress >= 1 or steps >= max(MOST_STEPS_UNSAVED, self.steps_in_epoch // 4)

    def _check(self, run: Run, losses: dict[str, list[float]]) -> str:
        """Validate, keep the weights if they are the best so far, and say how it is going."""
        scores = validate(self.method, self.validation).scores
        error = scores["error"]
        if math.isfinite(error) and error <= run.best_error * (1 + TIE):
            run.best_error = min(error, run.best_error)
            run.best_weights = {key: value.cpu().clone() for key, value in self.method.state_dict().items()}
        epoch = run.step / self.steps_in_epoch
        point = {name: float(np.mean(values)) for name, values in losses.items()}
        point |= {"epoch": epoch, "progress": run.progress, "validation_error": error}
        if all(map(math.isfinite, point.values())):
            for name, value in point.items():
                run.curves.setdefault(name, []).append(value)
        unit = self.method.body.unit if "mpjpe" in scores else "%"
        return f"Epoch {epoch:.4g}, {min(run.progress, 1):.0%} done: validation error {error:.3g} {unit}"

    def _save(self, run: Run) -> None:
        if self.checkpoint and self.accelerator.is_main_process:
            optimisers = [optimiser.state_dict() for optimiser in self.optimisers]
            with atomic_file(self.checkpoint) as draft, draft.open("wb") as file:
                torch.save(
                    {"run": vars(run), "weights": self.method.state_dict(), "optimisers": optimisers}, file
                )

    def _resume(self) -> Run:
        saved: Any = None
        if self.checkpoint and self.accelerator.is_main_process and self.checkpoint.exists():
            try:
                saved = torch.load(self.checkpoint, map_location="cpu", weights_only=True)
            except (RuntimeError, pickle.UnpicklingError, EOFError, OSError) as error:
                raise RadioposeError(
                    f"{self.checkpoint} is damaged. Delete it to train from the start."
                ) from error
        if (saved := broadcast_object_list([saved])[0]) is None:
            return Run()
        self.method.load_state_dict(saved["weights"])
        for optimiser, state in zip(self.optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        groups = [group for optimiser in self.optimisers for group in optimiser.param_groups]
        self.groups = [(group, rate) for group, (_, rate) in zip(groups, self.groups, strict=True)]
        log.info("Resuming from %s, %.0f%% done.", self.checkpoint, 100 * min(saved["run"]["progress"], 1))
        return Run(**saved["run"])


def _seed_torch(seed: int, device: torch.device) -> None:
    # torch.manual_seed also visits every kind of accelerator, which would show in a small step's time.
    (torch.default_generator if device.type == "cpu" else torch).manual_seed(seed)


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
