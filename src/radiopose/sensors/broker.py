"""The embedded MQTT broker, for sites that have none of their own."""

import asyncio
import hmac
import logging
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from errno import EADDRINUSE

from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker
from amqtt.errors import AMQTTError, CodecError, MQTTError, NoDataError
from amqtt.mqtt.connack import NOT_AUTHORIZED, ConnackPacket
from amqtt.mqtt.connect import ConnectPacket

from radiopose.core.errors import RadioposeError
from radiopose.sensors.mqtt import CONNECT_SECONDS, login
from radiopose.sensors.site import Site, parse_address

MOST_CONNECT_BYTES = 4096
MOST_WAITING = 256  # connections that have shown no password yet; more would use up the process's files
_CONFIG = {
    "listeners": {"default": {"type": "external"}},
    "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {}},  # `_admit` has checked the password
    "timeout_disconnect_delay": 15,
}
logging.getLogger("amqtt").addHandler(logging.NullHandler())  # It warns of every client that leaves.


@contextmanager
def broker(site: Site) -> Iterator[None]:
    """Run a broker in a thread, unless the site has its own.

    If another radiopose command runs it already, that one is used, and this one takes over when it ends.
    """
    if site.mqtt.host:
        yield
        return
    port, _, password = login(site)
    passwords = [one for one in (password, site.secrets().text("mqtt_password")) if one]
    address = parse_address(site.udp)[0], port
    listener = _listen(address)
    started: Future[tuple[asyncio.AbstractEventLoop, asyncio.Event]] = Future()

    async def main() -> None:
        stop = asyncio.Event()
        started.set_result((asyncio.get_running_loop(), stop))
        await _serve(listener, address, passwords, stop)

    thread = threading.Thread(target=asyncio.run, args=(main(),), name="broker", daemon=True)
    thread.start()
    loop, stop = started.result()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join(CONNECT_SECONDS)


def _listen(address: tuple[str, int]) -> socket.socket | None:
    try:
        family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        return socket.create_server(address, family=family, backlog=512)
    except OSError as error:
        if error.errno == EADDRINUSE:
            return None
        raise RadioposeError(
            f"Cannot run the MQTT broker: {error.strerror}. In the site file, check udp and mqtt.port."
        ) from None


async def _serve(
    listener: socket.socket | None, address: tuple[str, int], passwords: list[str], stop: asyncio.Event
) -> None:
    while listener is None:
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), 1)
            return
        listener = _listen(address)
    inner = Broker(dict(_CONFIG))
    await inner.start()
    waiting = asyncio.Semaphore(MOST_WAITING)

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        peeked = _Peeked(reader)
        try:
            if waiting.locked():
                return
            async with waiting:
                admitted = await _admit(peeked, writer, passwords)
            if admitted:
                await inner.external_connected(peeked, StreamWriterAdapter(writer), "default")
        except (OSError, asyncio.CancelledError):
            pass  # The client, or this broker, went away.
        finally:
            writer.close()

    server = await asyncio.start_server(connect, sock=listener, backlog=512)
    await stop.wait()
    server.close()
    await inner.shutdown()


class _Peeked(StreamReaderAdapter):
    """A stream whose first bytes, up to a limit, can be read a second time."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        super().__init__(reader)
        self.peeking = True
        self._kept = b""

    async def read(self, n: int = -1) -> bytes:
        if self.peeking:
            if not 0 <= n <= MOST_CONNECT_BYTES - len(self._kept):
                raise MQTTError("too long for a CONNECT packet")
            self._kept += (data := await super().read(n))
            return data
        if self._kept:  # The broker parses as we did, so it asks for the same pieces.
            data, self._kept = self._kept[:n], self._kept[n:]
            return data
        return await super().read(n)


async def _admit(reader: _Peeked, writer: asyncio.StreamWriter, passwords: list[str]) -> bool:
    """Check the password before amqtt sees the client.

    amqtt itself drops the session of the same name, and keeps one for the newcomer, before it authenticates.
    """
    try:
        connect = await asyncio.wait_for(ConnectPacket.from_stream(reader), CONNECT_SECONDS)
        offered = (connect.password or "").encode()
    except (AMQTTError, CodecError, MQTTError, NoDataError, EOFError, TimeoutError, ValueError):
        return False
    reader.peeking = False
    if any(hmac.compare_digest(offered, password.encode()) for password in passwords):
        return True
    writer.write(ConnackPacket.build(0, NOT_AUTHORIZED).to_bytes())
    return False
