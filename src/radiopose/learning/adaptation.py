"""`adapt`: fit a model to a room that has changed, from a little new data."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from radiopose.core.errors import RadioposeError
from radiopose.core.files import StrPath, require_free_folder
from radiopose.core.recording import Recording
from radiopose.evaluation.content import fingerprints
from radiopose.formats.data import Data, find_sources
from radiopose.inference.card import Adaptation, Card, Take
from radiopose.learning.cache import Cache, open_caches
from radiopose.learning.export import load_method, save_model
from radiopose.learning.loop import Loop
from radiopose.learning.method import Method
from radiopose.learning.survey import Outline, require_same_skeleton
from radiopose.learning.validation import validate

HELD_OUT, GAP = 0.15, 0.05  # shares of each recording, at its end
FEWEST_SECONDS = 3.0


def adapt(model: StrPath, data: Data, output: StrPath, epochs: int | None = None, seed: int = 0) -> Card:
    """Write to the new folder `output` a copy of `model` that is fitted to `data`.

    The end of each recording is held out. If the change does not help there, the copy is left unchanged.
    """
    model, output = Path(model), Path(output)
    require_free_folder(output)
    if model.resolve() in output.resolve().parents:
        raise RadioposeError(f"{output} is inside the model. Choose a folder beside it.")
    method, card = load_method(model, epochs=epochs, budget=None)
    sources = [source for source in find_sources(data, rate=card.radio.rate) if source.split != "test"]
    outlines = [Outline.of(source.load()) for source in sources]
    labelled = [outline for outline in outlines if outline.body.joints and card.body.joints]
    for outline in labelled:
        require_same_skeleton(str(model), card.body, outline)

    takes = []
    with open_caches(method, output, max(outline.slots for outline in outlines)) as (training, validation):
        for source in sources:
            recording = source.load()
            first, last = _divide(recording)
            training.add(first, unlabelled_too=True)
            validation.add(last, unlabelled_too=True)
            about = {"subject": recording.subject, "group": recording.group, "frames": len(recording)}
            takes.append(Take(name=source.name, role="train", fingerprints=fingerprints(recording), **about))
        if len(training) < FEWEST_SECONDS * card.radio.rate:
            raise RadioposeError(f"{outlines[0].name} is too short to adapt from. Record about a minute.")
        outcome = (
            _learn(method, training, validation, seed)
            if labelled
            else _recentre(method, training, validation)
        )

    card.adaptations.append(outcome)
    if outcome.helped:
        card.trained_on += takes
        card.synthetic |= any(outline.synthetic for outline in outlines)
    else:
        method, _ = load_method(model)
    return save_model(method, card, output)


def _divide(recording: Recording) -> tuple[Recording, Recording]:
    """The part to learn from, and the whole with labels on its end alone, so that it is scored warm."""
    labelled = recording.labelled
    useful = np.flatnonzero(labelled) if labelled.any() else np.arange(len(recording))
    stop, start = (int(useful[int(len(useful) * share)]) for share in (1 - HELD_OUT - GAP, 1 - HELD_OUT))
    first = recording.cut(0, max(stop, 1))
    if recording.keypoints is None or not labelled.any():
        return replace(first, activity=None), replace(recording.cut(start, len(recording)), activity=None)
    keypoints = recording.keypoints.copy()
    keypoints[:start] = np.nan
    return first, replace(recording, keypoints=keypoints)


def _learn(method: Method, training: Cache, validation: Cache, seed: int) -> Adaptation:
    before = validate(method, validation).scores
    method.start_adapting(training.overview(), labelled=True)
    Loop(method, training, validation, seed).train()
    with torch.no_grad():
        method.finish(training.overview())
    after = validate(method, validation)
    # The held-out ends share their takes with training, so they may widen the radii but not narrow them.
    method.radius_scale.mul_((after.radius_scale() / method.radius_scale).median().clamp(min=1))
    presence = after.scores.get("presence_accuracy", 0) - before.get("presence_accuracy", 0)
    helped = after.scores["mpjpe"] < before["mpjpe"] and presence > -1
    return Adaptation(measure="mpjpe", before=before["mpjpe"], after=after.scores["mpjpe"], helped=helped)


def _recentre(method: Method, training: Cache, validation: Cache) -> Adaptation:
    before = method.drift(held_out := validation.overview())
    method.start_adapting(training.overview(), labelled=False)
    after = method.drift(held_out)
    if before is None or after is None:
        raise RadioposeError("This model can adapt only from labels. Add keypoints with `radiopose pair`.")
    return Adaptation(measure="drift", before=before, after=after, helped=after < before)
