"""`sensors check`: what is heard, as tables."""

import threading

from rich import box
from rich.console import Console
from rich.table import Table

from radiopose.sensors.advice import advise
from radiopose.sensors.collector import Collector
from radiopose.sensors.health import Health, NodeHealth


def listen_for(collector: Collector, seconds: float, stopping: threading.Event) -> Health:
    end = collector.now() + seconds
    while (left := end - collector.now()) > 0 and not stopping.is_set():
        collector.poll(min(left, 0.1))
    collector.poll(0)  # what came before the stop
    return collector.health()


def all_heard(health: Health) -> bool:
    """Whether CSI came, and from every node that is known."""
    nodes = [node for room in health.rooms.values() for node in room.nodes]
    return bool(nodes) and all(node.used for node in nodes)


def show(health: Health) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    for name, room in health.rooms.items():
        if not room.nodes:
            continue
        channel = f", channel {room.channel}" if room.channel else ""
        console.print(f"{name}{channel}{', SIMULATED' if room.simulated else ''}", style="bold")
        nodes = _table("Node", "Heard", "Used", "Lost", "State", "Refused")
        for node in room.nodes:
            refused = ", ".join(f"{count:,} {cause}" for cause, count in node.refused.items())
            nodes.add_row(
                node.name, f"{node.heard:,}", f"{node.used:,}", f"{node.lost:,}", _state(node), refused
            )
        links = _table("Link", "Packets", "Per second", "dBm")
        for link in room.links:
            rssi = "" if link.rssi is None else f"{link.rssi:.0f}"
            links.add_row(link.name, f"{link.packets:,}", f"{link.rate:.1f}", rssi)
        console.print(nodes, *([links] if room.links else []))
    for line in advise(health) or ["All is well."]:
        console.print(line, soft_wrap=True)


def _table(*headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for position, header in enumerate(headers):
        is_text = position == 0 or header in ("State", "Refused")
        table.add_column(header, justify="left" if is_text else "right", overflow="fold")
    return table


def _state(node: NodeHealth) -> str:
    if node.silent_seconds is None:
        return "not heard"
    return "measuring" if node.used else "alive, no CSI"
