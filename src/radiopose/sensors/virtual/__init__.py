"""Virtual nodes: a recording, sent in real time in a real protocol and marked as simulated."""

from radiopose.sensors.virtual.nodes import VirtualNodes, VirtualSite, save_site, virtual_site
from radiopose.sensors.virtual.player import Faults
from radiopose.sensors.virtual.script import simulated_take
from radiopose.sensors.virtual.stock import VirtualRuView, VirtualSerial

__all__ = [
    "Faults",
    "VirtualNodes",
    "VirtualRuView",
    "VirtualSerial",
    "VirtualSite",
    "save_site",
    "simulated_take",
    "virtual_site",
]
