"""`radiopose serve`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from radiopose.cli.sensors import Accept, Serial, Udp

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
def serve(
    model: Annotated[
        Path | None,
        typer.Argument(help="For rooms that name no model of their own. With none, only motion is detected."),
    ] = None,
    site: Annotated[
        Path | None, typer.Option(metavar="SITE.toml", help="Rooms, nodes, zones, rules and outputs.")
    ] = None,
    http: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help="127.0.0.1:8000 by default. Other hosts need RADIOPOSE_TOKEN."
        ),
    ] = None,
    udp: Udp = None,
    serial: Serial = None,
    accept: Accept = None,
    replay: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Play a recording, capture or log once, in real time.")
    ] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Log the packets while serving.")
    ] = None,
    alerts: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The SQLite file for alerts and drawn zones. By default it lies beside the site file or, "
            "with none, in your user folder for radiopose; a replay with no site file keeps nothing.",
        ),
    ] = None,
) -> None:
    """Watch rooms live: skeletons, operations and alerts, on a page and an API."""
    from radiopose.monitor.server import Server

    if alerts is None and site:
        alerts = site.with_name(f"{site.stem}.alerts.sqlite")
    elif alerts is None and not replay:
        alerts = Path(typer.get_app_dir("radiopose")) / "alerts.sqlite"

    with Server(
        model,
        site,
        http=http,
        replay=replay,
        record=record,
        alerts=alerts,
        udp=udp,
        serial=serial or (),
        accept=accept or (),
    ) as server:
        for line in server.describe():
            log.info("%s", line)
        server.wait()
