"""`record`, and the `sensors` group."""

import json
import logging
from contextlib import ExitStack
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from radiopose.cli import nodes
from radiopose.cli.options import JsonFlag
from radiopose.core.errors import RadioposeError, listed

if TYPE_CHECKING:
    from radiopose.sensors.site import Site

app = typer.Typer()
sensors = typer.Typer(help="Set up, check and simulate the sensor nodes.", no_args_is_help=True)
sensors.add_typer(nodes.app)
app.add_typer(sensors, name="sensors")
log = logging.getLogger(__name__)

SiteFile = Annotated[
    Path | None, typer.Option("--site", metavar="SITE.toml", help="The site file; site.toml if there is one.")
]
Udp = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        help="Where to listen. By default port 5005: open to the network with a site key or --accept, "
        "and otherwise to this computer only.",
    ),
]
Serial = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[NAME=]PORT[@BAUD]",
        help="A board with esp-csi or ESP32-CSI-Tool, at 921600 baud unless given.",
    ),
]
Accept = Annotated[
    list[str] | None, typer.Option(metavar="ruview", help="Take RuView's unsigned UDP frames.")
]
Seconds = Annotated[float | None, typer.Option(min=0, metavar="N", help="Stop after this many seconds.")]


class Protocol(StrEnum):
    radiopose = "radiopose"
    ruview = "ruview"
    esp_csi = "esp-csi"


@app.command()
def record(
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The new log (MCAP).")],
    site: SiteFile = None,
    udp: Udp = None,
    serial: Serial = None,
    accept: Accept = None,
    seconds: Seconds = None,
    camera: Annotated[
        str | None,
        typer.Option(
            metavar="DEVICE", help="Log keypoints, and no pictures, from a webcam (such as 0) or kinect."
        ),
    ] = None,
    guided: Annotated[
        bool, typer.Option("--guided", help="Lead through the takes that a model needs.")
    ] = False,
    activity: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="An activity to add to the guide; implies --guided."),
    ] = None,
    floor: Annotated[bool, typer.Option(help="Whether the guide asks you to lie on the floor.")] = True,
    step_seconds: Annotated[
        float, typer.Option(min=0.1, metavar="N", help="The length of a guided take.")
    ] = 45,
    subject: Annotated[str | None, typer.Option(metavar="NAME", help="Who is recorded, for splits.")] = None,
    room: Annotated[
        str | None, typer.Option(metavar="NAME", help="Record this room of the site alone.")
    ] = None,
) -> None:
    """Record raw packets to a log, until Ctrl-C."""
    from radiopose.sensors.clock import steady_clock
    from radiopose.sensors.collector import Collector
    from radiopose.sensors.guide import plan
    from radiopose.sensors.inputs import rooms_of
    from radiopose.sensors.recorder import Recorder, open_camera
    from radiopose.sensors.stopping import stop_requests

    steps = plan(activity or [], step_seconds, floor) if guided or activity else []
    loaded, clock = _load_site(site), steady_clock()
    if (
        (camera or steps)
        and room is None
        and len(names := rooms_of(loaded, {}, bool(serial or accept))[0]) > 1
    ):
        raise RadioposeError(f"Say with --room which room is being taught: {listed(names)}.")
    inputs = loaded, udp, serial or (), accept or ()
    with ExitStack() as opened:
        teacher = opened.enter_context(open_camera(camera, clock)) if camera else None
        stopping = opened.enter_context(stop_requests())
        with Collector(
            *inputs, log=output, framing=False, only=room, subject=subject, clock=clock
        ) as collector:
            log.info(f"Recording {collector.describe()} to {output}. Ctrl-C stops.")
            recorder = Recorder(collector, stopping, teacher)
            recorder.run(seconds, steps)
    if collector.log and collector.log.error:
        raise collector.log.error
    log.info(recorder.summary())


@sensors.command()
def check(
    site: SiteFile = None,
    udp: Udp = None,
    serial: Serial = None,
    accept: Accept = None,
    seconds: Annotated[float, typer.Option(min=0, metavar="N", help="How long to listen.")] = 5,
    as_json: JsonFlag = False,
) -> None:
    """Say what is heard from each node and link, and what to try. Exits with 1 if a node gives no CSI."""
    from radiopose.sensors.advice import advise
    from radiopose.sensors.check import all_heard, listen_for, show
    from radiopose.sensors.collector import Collector
    from radiopose.sensors.stopping import stop_requests

    inputs = _load_site(site), udp, serial or (), accept or ()
    with stop_requests() as stopping, Collector(*inputs, framing=False) as collector:
        log.info(f"Listening to {collector.describe()} for {seconds:g} s.")
        health = listen_for(collector, seconds, stopping)
    if as_json:
        print(json.dumps(asdict(health) | {"advice": advise(health)}, indent=2))
    else:
        show(health)
    if not all_heard(health):
        raise typer.Exit(1)


@sensors.command()
def simulate(
    recording: Annotated[
        Path | None, typer.Argument(help="What the nodes measure, in a loop; by default a simulated walk.")
    ] = None,
    site: Annotated[
        Path, typer.Option(metavar="SITE.toml", help="Whose nodes to play. It is made if it does not exist.")
    ] = Path("virtual-site.toml"),
    udp: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="The collector; by default on this computer.")
    ] = None,
    protocol: Annotated[Protocol, typer.Option(help="The firmware to imitate.")] = Protocol.radiopose,
    rooms: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Rooms in a new site file.")] = 1,
    fault: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=CHANCE", help="For each datagram: loss, duplicate, reorder, junk or reboot."
        ),
    ] = None,
    seconds: Seconds = None,
    mqtt: Annotated[bool, typer.Option("--mqtt", help="Also answer `sensors list` and `configure`.")] = False,
) -> None:
    """Run virtual nodes, whose packets are marked as simulated."""
    from radiopose.formats.data import load_data
    from radiopose.sensors import virtual
    from radiopose.sensors.remote import VirtualConfig
    from radiopose.sensors.site import Site, parse_address
    from radiopose.sensors.stopping import stop_requests

    faults = virtual.Faults.parse(fault) if fault else None
    address = parse_address(udp or "127.0.0.1:5005")
    take, *others = load_data(recording) if recording else [virtual.simulated_take()]
    if others:
        raise RadioposeError(f"{recording} holds {len(others) + 1} recordings. Give one of them.")
    answering = []
    player: virtual.VirtualSerial | virtual.VirtualRuView | virtual.VirtualNodes
    if protocol is Protocol.esp_csi:
        player = virtual.VirtualSerial(take, faults, seconds)
        options = f"--serial {player.device}"
    elif protocol is Protocol.ruview:
        player = virtual.VirtualRuView(take, address, faults, seconds)
        options = f"--accept ruview --udp {udp or '127.0.0.1:5005'}"
    else:
        if not site.exists():
            virtual.save_site(virtual.virtual_site(take, rooms), site)
        loaded = Site.load(site)
        address = address if udp else ("127.0.0.1", parse_address(loaded.udp)[1])
        player = virtual.VirtualNodes(loaded, take, address, faults, seconds)
        answering = [VirtualConfig(loaded, mac) for mac in loaded.nodes] if mqtt else []
        options = f"--site {site}" + (f" --udp {udp}" if udp else "")
    with stop_requests() as stopping, ExitStack() as connected:
        for node in answering:
            connected.enter_context(node)
        log.info(
            f"SIMULATED nodes are on. Hear them with `record`, `serve` or `sensors check` and: {options}"
        )
        player.run(stopping)
    log.info(f"Sent {player.sent:,} simulated packets.")


def _load_site(path: Path | None) -> "Site":
    from radiopose.sensors.site import Site

    default = Path("site.toml")
    return Site.load(path or default) if path or default.is_file() else Site()
