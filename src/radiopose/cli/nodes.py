"""The `sensors` commands that set nodes up: provision, list and configure."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from radiopose.cli.options import JsonFlag
from radiopose.core.errors import RadioposeError
from radiopose.core.files import decode_text

if TYPE_CHECKING:
    from radiopose.sensors.fleet import NodeReport
    from radiopose.sensors.site import Site

app = typer.Typer()

SiteFile = Annotated[Path, typer.Option("--site", metavar="SITE.toml", help="The site file.")]
Wait = Annotated[float, typer.Option(min=0.1, max=3600, help="Seconds to wait for nodes to answer.")]

_ADVICE = {
    "no answer": "check its power, that it has joined the WiFi, and that no firewall blocks the MQTT port",
    "outdated": "`radiopose sensors configure` brings it in line with the site file",
    "on trial": "it goes back to its old settings within a minute, unless `sensors configure` confirms them",
    "unlisted": "add its MAC to a room of the site file, then run `radiopose sensors configure`",
    "rolled back": "it could not reach the broker with the new settings, and runs the old ones",
    "unconfirmed": "it was not heard again; it goes back to its old settings by itself",
}


@app.command()
def provision(
    site: SiteFile = Path("site.toml"),
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the images.")] = Path(
        "images"
    ),
    ssid: Annotated[str, typer.Option(help="For a new site file: the 2.4 GHz WiFi network.")] = "",
    collector: Annotated[str, typer.Option(help="For a new site file: this computer's address on it.")] = "",
    node: Annotated[
        list[str] | None, typer.Option(metavar="NAME=MAC", help="For a new site file: once for each node.")
    ] = None,
) -> None:
    """Make the site's key, and an image of settings to flash to each room's nodes.

    Passwords are asked for, or read from standard input, and kept in a private file beside the site file.
    """
    from radiopose.sensors import provision as provisioning

    if site.exists() and (ssid or collector or node):
        raise RadioposeError(f"{site} exists. Edit it, and leave out --ssid, --collector and --node.")
    if not site.exists():
        if not (ssid and collector):
            raise RadioposeError(f"There is no {site}. To start one, give --ssid and --collector.")
        nodes = dict(text.rpartition("=")[::2] for text in node or [])
        if len(nodes) != len(node or []) or "" in nodes:
            raise RadioposeError("Give each node its own name, as in --node door=24:0a:c4:12:34:56.")
        provisioning.start_site(site, ssid, collector, nodes, _ask)
        typer.echo(f"Wrote {site}.", err=True)
    images = provisioning.provision(_load(site), output, _ask)
    typer.echo("Flash the firmware to each node, then its room's image, which holds the key and passwords:")
    for room, path in images.items():
        typer.echo(f'  {room}: esptool --port PORT write-flash {provisioning.NVS_OFFSET:#x} "{path}"')


@app.command("list")
def list_nodes(site: SiteFile = Path("site.toml"), wait: Wait = 5, as_json: JsonFlag = False) -> None:
    """Ask over MQTT which nodes are there, and whether their settings match the site file."""
    loaded = _load(site)
    from radiopose.sensors import fleet

    _show(fleet.list_nodes(loaded, wait), as_json)


@app.command()
def configure(
    nodes: Annotated[
        list[str] | None, typer.Argument(help="MACs, nodes' names or rooms. With none, every node.")
    ] = None,
    site: SiteFile = Path("site.toml"),
    via: Annotated[
        Path | None,
        typer.Option(metavar="OLD.toml", help="The site file as it was, to move nodes to another broker."),
    ] = None,
    wait: Wait = 10,
    as_json: JsonFlag = False,
) -> None:
    """Send nodes the site file's settings over MQTT. A node that loses touch under them goes back."""
    loaded, before = _load(site), _load(via) if via else None
    from radiopose.sensors import fleet

    if before and before.secrets_file and not before.secrets_file.exists():
        before = before.model_copy(update={"secrets_file": loaded.secrets_file})
    reports = fleet.configure(loaded, nodes or (), wait, before)
    _show(reports, as_json)
    if failed := sum(report.state not in ("current", "updated") for report in reports):
        raise RadioposeError(f"{failed} of {len(reports)} nodes did not confirm the settings.")


def _load(path: Path) -> "Site":
    from radiopose.sensors.site import Site

    if not path.exists():
        raise RadioposeError(f"There is no {path}. Give --site, or begin with `radiopose sensors provision`.")
    return Site.load(path)


def _ask(prompt: str) -> str:
    if sys.stdin.isatty():
        return typer.prompt(
            prompt, "", hide_input=True, confirmation_prompt=True, show_default=False, err=True
        )
    if not (line := sys.stdin.buffer.readline(4096)):
        raise RadioposeError(f"Standard input has no line for the {prompt}. Pipe it in, or use a terminal.")
    return decode_text(line).rstrip("\r\n")


def _show(reports: list["NodeReport"], as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps([report._asdict() for report in reports], indent=2))
        return
    if not reports:
        typer.echo(f"No node answered, and the site file lists none. For each node, {_ADVICE['no answer']}.")
        return
    from rich.console import Console
    from rich.table import Table

    table = Table("room", "node", box=None)
    table.add_column("MAC", no_wrap=True)
    for heading in ("chip", "rate", "state"):
        table.add_column(heading)
    for report in reports:
        state = f"{report.state} ({', '.join(report.differences)})" if report.differences else report.state
        chip = "simulated" if report.simulated else report.chip
        table.add_row(
            *(str(cell or "-") for cell in (report.room, report.name, report.mac, chip, report.rate, state))
        )
    Console(markup=False, emoji=False, highlight=False).print(table)
    for state in dict.fromkeys(report.state for report in reports if report.state in _ADVICE):
        typer.echo(f"{state}: {_ADVICE[state]}.", err=True)
