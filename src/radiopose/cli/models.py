"""`train` and `adapt`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from radiopose.cli.options import Data, HoldOut, ProtocolOption, Settings, SplitOption, parse_settings

if TYPE_CHECKING:
    from radiopose.inference.card import Card

app = typer.Typer()
log = logging.getLogger(__name__)

Output = Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="A new folder for the model.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="In place of the method's own number.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed and data give the same model.")]


@app.command()
def train(
    data: Data,
    output: Output,
    method: Annotated[str, typer.Option(metavar="NAME", help="Ours, or one from the papers.")] = "default",
    epochs: Epochs = None,
    seed: Seed = 0,
    hold_out: HoldOut = None,
    split: SplitOption = None,
    protocol: ProtocolOption = None,
    settings: Settings = None,
) -> None:
    """Train a model. After an interruption, the same command resumes."""
    from radiopose.learning.method import make_recipe
    from radiopose.learning.training import train

    recipe = {"epochs": epochs} | parse_settings(settings)
    make_recipe(method, recipe)  # so that a setting cannot pose as one of train's arguments
    card = train(
        data, output, method, seed=seed, hold_out=hold_out or (), split=split, protocol=protocol, **recipe
    )
    _tell(card, output)


@app.command()
def adapt(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder from `train`. It is not changed.")],
    data: Data,
    output: Output,
    epochs: Epochs = None,
    seed: Seed = 0,
) -> None:
    """Fit a model to a changed room, from a minute of labelled, unlabelled or empty-room recordings."""
    from radiopose.learning.adaptation import adapt

    card = adapt(model, data, output, epochs, seed)
    outcome = card.adaptations[-1]
    measure = f"MPJPE in {card.body.unit}" if outcome.measure == "mpjpe" else "the channel's drift"
    mark = " (SIMULATED data)" if card.synthetic else ""
    log.info(f"On held-out frames{mark}, {measure} went from {outcome.before:.3g} to {outcome.after:.3g}.")
    if not outcome.helped:
        log.warning("Adapting did not help, so %s is the model unchanged.", output)
    elif outcome.measure == "mpjpe":
        log.info("Wrote %s.", output)
    else:
        log.info("Wrote %s. With no labels, its accuracy is not measured; labels help more.", output)


def _tell(card: "Card", output: Path) -> None:
    scores = {
        "pck20": "PCK@20 {:.1f}",
        "mpjpe": f"MPJPE {{:.3g}} {card.body.unit}",
        "activity_accuracy": "activity {:.1f} %",
    }
    found = ", ".join(
        text.format(card.validation[key]) for key, text in scores.items() if key in card.validation
    )
    log.info("Wrote %s. Validation%s: %s.", output, " (SIMULATED data)" if card.synthetic else "", found)
    if not card.body.knows_empty:
        log.info("It cannot tell whether anyone is there: that takes the default method and an empty take.")
    log.info("For a score to trust, use new recordings: radiopose evaluate %s DATA", output)
