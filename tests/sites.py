"""Site files for tests. Everything in them listens on loopback."""

import socket

from radiopose.sensors.keys import add_secrets, ensure_key
from radiopose.sensors.site import Site


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def mac_of(number):
    return bytes([2, 0, 0, 0, 0, number])


def write_site(folder, nodes=2, rate=30, mqtt=None, ssid="lab", name="site", **secrets):
    """One room of nodes n1, n2 and so on. `mqtt` is the text of that table."""
    path = folder / f"{name}.toml"
    lines = ['udp = "127.0.0.1:5005"', "[network]", f'ssid = "{ssid}"', 'collector = "collector.invalid"']
    lines += [
        "[mqtt]",
        mqtt or f"port = {free_port()}",
        "[rooms.hall]",
        f"rate = {rate}",
        "[rooms.hall.nodes]",
    ]
    lines += [f'n{number} = "{mac_of(number).hex(":")}"' for number in range(1, nodes + 1)]
    path.write_text("\n".join(lines))
    site = Site.load(path)
    ensure_key(site.secrets_file)
    add_secrets(site.secrets_file, **{"wifi_password": "wifi-secret", **secrets})
    return site
