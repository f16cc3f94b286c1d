"""`simulate`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def simulate(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    room_file: Annotated[
        Path | None, typer.Argument(metavar="[ROOM.toml]", help="By default, a switchgear room.")
    ] = None,
) -> None:
    """Simulate labelled recordings of a room, for training and for testing."""
    from radiopose.simulation import Room, write_set
    from radiopose.simulation.radar import SWEEP_SECONDS
    from radiopose.simulation.takes import SWEEPS_FILE

    room = Room.load(room_file) if room_file else Room()
    write_set(room, output)
    train, test = (len(list((output / part).iterdir())) for part in ("train", "test"))
    typer.echo(f"Wrote {train} simulated takes to {output / 'train'} and {test} to {output / 'test'}.")
    typer.echo(f"Next: radiopose train {output / 'train'} -o MODEL")
    if room.radar:
        settings = f"--bandwidth {room.radar.bandwidth / 1e6:g}e6 --sweep {SWEEP_SECONDS}"
        typer.echo(f"  or: radiopose radar {output / SWEEPS_FILE} {settings} --plot walk.png")
