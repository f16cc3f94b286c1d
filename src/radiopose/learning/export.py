"""A trained method to a model folder and back."""

import hashlib
import io
import math
import warnings
from itertools import product
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from radiopose.core.files import atomic_folder
from radiopose.core.poses import Status
from radiopose.inference.card import CARD, GRAPH, WEIGHTS, Card
from radiopose.inference.estimator import STATUSES
from radiopose.learning.loop import make_accelerator
from radiopose.learning.method import Method, find_method, make_recipe

SILENCE_SECONDS = 0.5  # so long without a packet is no signal; twice as long after the first, it has settled
SURE = 4.5  # as a logit
UNFAMILIAR_WIDENING = 3.0


def decide(
    heard: bool, settled: bool, maybe_empty: bool, empty: bool, surely_empty: bool, strange: bool
) -> tuple[Status, float]:
    """A frame's status, and the factor on its radii: NaN where no skeleton is shown."""
    # A few packets cannot show movement, so a doubt at the start is not yet an answer.
    if not heard or (not settled and maybe_empty and not surely_empty):
        return "no_signal", math.nan
    if strange:
        return "unfamiliar", math.nan if empty else UNFAMILIAR_WIDENING
    return ("empty", math.nan) if empty else ("person", 1.0)


class Deployed(nn.Module):
    """The whole way from held packets to a status and a pose: the graph that `Estimator` runs."""

    def __init__(self, method: Method) -> None:
        super().__init__()
        self.method = method
        self.window = 3 * (third := max(round(SILENCE_SECONDS * method.radio.rate), 3))
        self.ends = torch.eye(3)[[2, 0]].repeat_interleave(third, dim=1).unsqueeze(1)  # the last, the first
        self.thresholds = torch.tensor([0, 0, -SURE, 0, SURE, 1])  # for the arguments of `decide`
        # The graph holds `decide` as a table of all its cases.
        statuses, factors = zip(*(decide(*case) for case in product([False, True], repeat=6)), strict=True)
        self.digits = 2.0 ** torch.arange(5, -1, -1)
        self.statuses = torch.tensor([STATUSES.index(status) for status in statuses])
        self.radii = torch.tensor(factors)[:, None] * method.radius_scale
        self.shown = torch.tensor(factors)[:, None, None] * 0 + 1
        self.hidden = torch.tensor(factors).isnan()

    def initial_state(self, batch: int) -> list[Tensor]:
        return [torch.zeros(batch, 1, self.window - 1), *self.method.initial_state(batch)]

    def forward(
        self, radio: Tensor, rssi: Tensor | None, valid: Tensor, state: list[Tensor]
    ) -> dict[str, Tensor]:
        answer, memory = self.method.answer(self.method.encode(radio, rssi), valid, state[1:])
        heard = torch.cat([state[0], valid.float().amax(dim=-1).unsqueeze(1)], dim=-1)
        counts = nn.functional.conv1d(heard, self.ends).transpose(1, 2)  # of frames with a packet
        nothing = 0 * counts[..., :1]
        empty = nothing - 2 * SURE if answer.empty is None else answer.empty
        strangeness = nothing if answer.strangeness is None else answer.strangeness
        signs = torch.cat([counts, empty, empty, empty, strangeness], dim=-1) > self.thresholds
        case = (signs.float() @ self.digits).long()
        outputs = {"status": self.statuses[case]}
        if answer.keypoints is not None:
            outputs["keypoints"] = answer.keypoints * self.shown[case]
            outputs["radius"] = (
                self.radii[case] if answer.spread is None else self.radii[case] * answer.spread
            )
        if answer.activity is not None:
            outputs["activity"] = torch.where(self.hidden[case], -1, answer.activity.argmax(dim=-1))
        states = [heard[..., 1 - self.window :], *memory]
        return outputs | {f"next_state_{n}": tensor for n, tensor in enumerate(states)}


@torch.no_grad()
def export_graph(method: Method) -> bytes:
    deployed, radio = Deployed(method).eval(), method.radio
    lead = (2, 3, len(radio.links) or 4)
    free = {0: "batch", 1: "time"} | ({} if radio.links else {2: "slots"})
    width = len(radio.subcarriers) * (1 + radio.phase) or 5
    inputs = {"radio": torch.ones(*lead, width), "rssi": torch.zeros(lead), "valid": torch.ones(lead).bool()}
    state = deployed.initial_state(2)
    axes = dict.fromkeys(inputs, free) | {f"state_{n}": {0: "batch"} for n in range(len(state))}
    arguments = inputs["radio"], inputs["rssi"] if radio.links else None, inputs["valid"], state
    if not radio.links:
        del axes["rssi"]
    names = list(deployed(*arguments))
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes a fraction of a second; the newer one takes ten.
        torch.onnx.export(
            deployed,
            arguments,
            graph,  # type: ignore[arg-type]
            input_names=list(axes),
            output_names=names,
            dynamic_axes=axes
            | {name: {0: "batch"} if "state" in name else {0: "batch", 1: "time"} for name in names},
            opset_version=18,
            dynamo=False,
        )
    return graph.getvalue()


def save_model(method: Method, card: Card, folder: Path) -> Card:
    weights = {key: value.contiguous().clone() for key, value in method.state_dict().items()}
    parts = {GRAPH: export_graph(method), WEIGHTS: safetensors.torch.save(weights)}
    sums = {name: hashlib.sha256(data).hexdigest() for name, data in parts.items()}
    card = card.model_copy(update={"sha256": sums})
    accelerator = make_accelerator()
    if accelerator.is_main_process:
        with atomic_folder(folder) as draft:
            for name, data in (parts | {CARD: card.model_dump_json(indent=1).encode()}).items():
                (draft / name).write_bytes(data)
    accelerator.wait_for_everyone()
    return card


def load_method(folder: Path, **settings: object) -> tuple[Method, Card]:
    """The network of a saved model, with `settings` changed in its recipe."""
    card = Card.load(folder)
    kind = find_method(card.method)
    stored = {key: value for key, value in card.settings.items() if key in kind.Recipe.model_fields}
    method = kind(card.radio, card.body, make_recipe(card.method, stored | settings))
    method.load_state_dict(safetensors.torch.load(card.read_part(folder, WEIGHTS)))
    return method.eval(), card
