"""The monitor on virtual nodes, for a look around with no hardware."""

import logging
from pathlib import Path

from radiopose.core.recording import Recording
from radiopose.inference.card import Card
from radiopose.monitor.server import Server
from radiopose.monitor.settings import DEFAULT_HTTP, MonitorSite
from radiopose.sensors.collector import Collector
from radiopose.sensors.keys import Secrets, read_secrets
from radiopose.sensors.virtual import VirtualNodes, VirtualSite, virtual_site
from radiopose.simulation import Room, Scene

log = logging.getLogger(__name__)


class DemoSite(MonitorSite, VirtualSite):
    def secrets(self) -> Secrets:
        return Secrets(key=self.key, token=read_secrets(None).token)

    @classmethod
    def of(cls, recording: Recording, rooms: int = 1) -> "DemoSite":
        return cls.model_validate(virtual_site(recording, rooms).model_dump(exclude_unset=True))


def serve_demo(model: Path, http: str = DEFAULT_HTTP) -> None:
    """Until Ctrl-C. The model should be one that was trained on the default simulated room."""
    scene = Scene(Room(unit=Card.load(model).body.unit))
    recording = scene.recording()
    site = DemoSite.of(recording)
    with Server(model, site, http=http, udp="127.0.0.1:0") as server:
        assert isinstance(server.source, Collector) and server.source.address
        story = "A simulated person works, and falls after %.0f s. The story repeats every %.0f s."
        log.info(story, scene.falls[0], scene.seconds)
        with VirtualNodes(site, recording, server.source.address):
            server.wait()
