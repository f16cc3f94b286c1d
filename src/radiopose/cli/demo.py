"""`demo`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
log = logging.getLogger(__name__)

EPOCHS = 120  # about a minute on two cores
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
    http: Annotated[str, typer.Option(metavar="HOST:PORT", help="The address for --live.")] = "127.0.0.1:8000",
    epochs: Annotated[int, typer.Option(min=1, help="More is slower and more exact.")] = EPOCHS,
) -> None:
    """Simulate a room, train, evaluate on new takes, and draw the result."""
    from radiopose.core.files import require_free_folder
    from radiopose.simulation import Room, write_set

    takes, model, marker = output / "simulated", output / "model", output / "SIMULATED.txt"
    if not marker.is_file():
        require_free_folder(output)
        output.mkdir(parents=True, exist_ok=True)
        marker.write_text("`radiopose demo` made all that is in this folder, from a simulated room.\n")
    if not takes.exists():
        log.info("Simulating a switch room with four WiFi nodes.")
        write_set(Room(), takes)
    if model.exists():
        log.info("Using the model that is in %s. Delete it to train anew.", model)
    else:
        from radiopose.learning.training import train

        train(takes / "train", model, epochs=epochs)
    if live:
        from radiopose.monitor.demo import serve_demo

        serve_demo(model, http)
    else:
        _show(model, takes / "test", output)


def _show(model: Path, takes: Path, folder: Path) -> None:
    from radiopose.evaluation.evaluate import evaluate
    from radiopose.evaluation.summary import summary
    from radiopose.inference.estimator import Estimator
    from radiopose.plots.animation import write_gif
    from radiopose.simulation import Room, Scene

    estimator, report, gif = Estimator.load(model), folder / "report.html", folder / "demo.gif"
    typer.echo(summary(evaluate(estimator, takes, report=report), breakdowns=False))
    scene = Scene(Room(), STORY, seed=1).recording()
    write_gif(estimator.predict(scene), gif, scene, "A skeleton from WiFi alone")
    typer.echo(NEXT.format(gif=gif, report=report, folder=folder))
