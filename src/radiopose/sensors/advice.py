"""What to try, given what the collector has heard."""

from collections.abc import Iterator

from radiopose.core.errors import listed
from radiopose.formats import session
from radiopose.sensors.health import Health, NodeHealth, RoomHealth

WEAK_DBM = -80
SLOW_SHARE = 0.7  # of the room's rate
SILENT_SECONDS = 3.0
CAUSES = session.CAUSES | {
    "RuView not accepted": "RuView's frames are unsigned, so they are taken only with --accept ruview.",
    "other RuView message": "RuView's vital signs and the like, which hold no CSI.",
    "unknown layout": "CSI of a size that no known ESP32 gives. Check the firmware's CSI settings.",
    "duplicate": "The same datagram again. WiFi repeats a few by itself.",
    "late": "It came after its frame had gone. The WiFi is congested, or this computer is overloaded.",
    "other layout": "Its subcarriers differ from most packets'. Fix the sender's PHY rate.",
    "out of step": "Its rounds are not the room's. It hears no peer, or needs `sensors configure`.",
    "too many senders": "The board hears many devices. Have its firmware keep one sender's packets.",
    "overflow": "Serial rows came faster than this computer took them.",
}
_DAMAGED_ROWS = "Rows that are not whole. Check the baud rate at both ends, or lower the packet rate."
_ROUTINE = {"greeting", "stale", "replayed", "duplicate", "late", "out of step", "other layout"}


def advise(health: Health) -> list[str]:
    """A sentence or two for each problem; none if all is well."""
    advice = [f"{name}: {problem}. Check the cable." for name, problem in health.inputs.items() if problem]
    for cause, count in health.refused.items():
        if cause != "other RuView message":
            source = health.examples.get(cause, "an unknown address")
            advice.append(f"{count:,} refused as {cause!r}, the last from {source}. {CAUSES.get(cause, '')}")
    nodes = [node for room in health.rooms.values() for node in room.nodes]
    if not health.refused and not any(node.heard or node.silent_seconds is not None for node in nodes):
        return advice + list(_nothing_came(health))
    for name, room in health.rooms.items():
        advice += [f"{name}: {problem}" for problem in _room_problems(room)]
    return advice


def _nothing_came(health: Health) -> Iterator[str]:
    for name in health.inputs:
        if not name.startswith("UDP "):
            yield (
                f"No CSI came from {name}. Check the baud rate (PORT@BAUD), that the board runs esp-csi or "
                "ESP32-CSI-Tool, and that its sender is on and on the same channel."
            )
        elif name.startswith(("UDP 127.", "UDP [::1]")):
            yield (
                f"Nothing came to {name}, which only this computer can reach. For real nodes, listen on "
                "0.0.0.0 and give their --site (`radiopose sensors provision` makes one) or --accept ruview. "
                "For a board on USB, give --serial PORT."
            )
        else:
            yield (
                f"Nothing came to {name}. Check that the nodes are on and have joined the WiFi, that they "
                "send to this computer's address, that the firewall lets this UDP port in, and that the "
                "access point does not isolate its clients."
            )


def _room_problems(room: RoomHealth) -> Iterator[str]:
    if silent := [node.name for node in room.nodes if _silent(node.silent_seconds)]:
        yield f"nothing usable from {listed(silent)}. Check power and WiFi, or the cable and baud rate."
    if len(channels := {node.channel for node in room.nodes if node.channel}) > 1 and room.rate:
        yield f"its nodes are on channels {listed(sorted(channels))}. Have them join one access point."
    for node in room.nodes:
        yield from _node_problems(node)
    links = [link for link in room.links if not set(link.name.split(">")) & set(silent)]
    if weak := [link.name for link in links if link.rssi is not None and link.rssi < WEAK_DBM]:
        yield f"{listed(weak)} under {WEAK_DBM} dBm. Move those nodes closer, or away from metal."
    if room.rate and (unheard := [link.name for link in links if _silent(link.silent_seconds)]):
        yield f"no CSI on {listed(unheard)}. Run `sensors configure`, and check what stands between them."
    heard = [link for link in links if not _silent(link.silent_seconds)]
    if room.rate and (slow := [link.name for link in heard if link.rate < SLOW_SHARE * room.rate]):
        yield f"{listed(slow)} well under {room.rate:g} packets a second. Try a quieter WiFi channel."


def _node_problems(node: NodeHealth) -> Iterator[str]:
    if node.measuring is False and node.beacons_unreadable:
        yield f"{node.name} hears peers, but their CSI has an unknown layout. Check its chip and firmware."
    elif node.measuring is False and node.beacons_refused:
        yield f"{node.name} refuses its peers' beacons. Run `sensors configure` for the whole room."
    elif node.measuring is False:
        yield f"{node.name} is alive but hears no peer. Run `sensors configure`, and check its channel."
    if node.channel_changes:
        yield f"{node.name} changed WiFi channel, which a model notices. Fix the access point's channel."
    if node.access_point_changes:
        yield f"{node.name} moved to another access point. Give the room's one a network name of its own."
    if node.restarts:
        yield f"{node.name} restarted. If nobody did that, try a better power supply."
    for cause, count in node.refused.items():
        if (cause in CAUSES and cause not in _ROUTINE) or count > 3 + 0.05 * node.used:
            yield f"{node.name} had {count:,} refused as {cause!r}. {CAUSES.get(cause, _DAMAGED_ROWS)}"


def _silent(seconds: float | None) -> bool:
    return seconds is None or seconds > SILENT_SECONDS
