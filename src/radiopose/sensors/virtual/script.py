"""What virtual nodes have to say."""

import numpy as np

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.link import Link
from radiopose.core.recording import Recording
from radiopose.formats import wire

_CHUNK = 4096  # frames encoded at a time


def simulated_take(seconds: float = 30.0) -> Recording:
    """Somebody walking in the simulator's default room."""
    from radiopose import simulation

    return simulation.simulate_take(simulation.Room(), "walking", seconds=seconds)


def node_names(recording: Recording) -> list[str]:
    links = [Link.parse(name) for name in recording.links]
    names = sorted({name for link in links for name in link.nodes})
    antennas = any(link.sender_antenna or link.receiver_antenna for link in links)
    if recording.csi is None or antennas or not 2 <= len(names) <= wire.MOST_NODES:
        raise RadioposeError(
            f"{recording.name}: virtual nodes need CSI between 2 to {wire.MOST_NODES} nodes of one antenna "
            f"each, and its links are {listed(recording.links, 4)}. Give another recording."
        )
    return names


class Script:
    """A recording as an ESP32 would report it: ascending subcarriers and signed bytes."""

    def __init__(self, recording: Recording) -> None:
        self.nodes = node_names(recording)
        assert recording.csi is not None
        order = np.argsort(recording.subcarriers)
        self.subcarriers = np.array(recording.subcarriers)[order]
        self.links = [Link.parse(name) for name in recording.links]
        self.heard = np.isfinite(recording.csi).all(axis=2)  # (frames, links)
        parts = np.nan_to_num(recording.csi[:: 1 + len(recording) // _CHUNK].astype(np.complex64)).view(
            np.float32
        )
        peak, whole = float(abs(parts).max()), (parts == parts.round()).all()
        gain = 1.0 if (whole and peak <= 128) or not peak else 120 / peak
        rssi = (
            np.full(self.heard.shape, -50)
            if recording.rssi is None
            else np.nan_to_num(recording.rssi, nan=-50)
        )
        nobody = [bytes(6)] * len(self.links)
        # (frames, links, bytes), with the senders left blank
        self.records = np.concatenate(
            [
                wire.encode_records(nobody, np.nan_to_num(csi[..., order]) * gain, rssi[at : at + _CHUNK])
                for at in range(0, len(recording), _CHUNK)
                for csi in [recording.csi[at : at + _CHUNK]]
            ]
        )
