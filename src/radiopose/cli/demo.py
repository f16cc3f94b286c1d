"""`demo`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from radiopose.simulation import Room

app = typer.Typer()
log = logging.getLogger(__name__)

PEOPLE, TAKES = 8, 4
SECONDS = 80  # of training, so that a slow machine is done as soon as a fast one
STORY = [("open_door", 5), ("hang_sign", 5), ("close_earth_switch", 5), ("falling", 7), ("empty", 3)]
NEXT = """
All of this is SIMULATED: it shows the method, not how well it does in your room.

  Watch     {gif}
  Read      {report}
  Go live   radiopose demo --live -o {folder}
  Real data docs/first-model.md goes from two ESP32 boards and a webcam to a model"""


@app.command()
def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="A new folder, or that of an earlier demo.")
    ] = Path("radiopose-demo"),
    live: Annotated[bool, typer.Option("--live", help="Then serve the monitor, on virtual nodes.")] = False,
    http: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="The address for --live.")
    ] = "127.0.0.1:8000",
    epochs: Annotated[int | None, typer.Option(min=1, help=f"In place of {SECONDS} s of training.")] = None,
) -> None:
    """Simulate a room, train, evaluate on new takes, and draw the result."""
    from radiopose.core.files import require_free_folder
    from radiopose.simulation import Room, simulate_set

    room, model, marker = Room(people=PEOPLE, takes=TAKES), output / "model", output / "SIMULATED.txt"
    if not marker.is_file():
        require_free_folder(output)
        output.mkdir(parents=True, exist_ok=True)
        marker.write_text("`radiopose demo` made all that is in this folder, from a simulated room.\n")
    if model.exists():
        log.info("Using the model that is in %s. Delete it to train anew.", model)
    else:
        log.info("Simulating %d people at work in a switch room with four WiFi nodes.", PEOPLE)
        from radiopose.learning.training import train

        train(list(simulate_set(room, "train")), model, epochs=epochs, budget=None if epochs else SECONDS)
    if live:
        from radiopose.monitor.demo import serve_demo

        serve_demo(model, http)
    else:
        _show(model, room, output)


def _show(model: Path, room: "Room", folder: Path) -> None:
    from radiopose.evaluation.evaluate import evaluate
    from radiopose.evaluation.summary import summary
    from radiopose.inference.estimator import Estimator
    from radiopose.plots.animation import write_gif
    from radiopose.simulation import Scene, simulate_set

    estimator, report, gif = Estimator.load(model), folder / "report.html", folder / "demo.gif"
    typer.echo(
        summary(evaluate(estimator, list(simulate_set(room, "test")), report=report), breakdowns=False)
    )
    scene = Scene(room, STORY, seed=1).recording()
    write_gif(estimator.predict(scene), gif, scene, "A skeleton from WiFi alone")
    typer.echo(NEXT.format(gif=gif, report=report, folder=folder))
