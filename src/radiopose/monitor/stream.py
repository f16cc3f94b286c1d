"""The WebSocket stream. Each client has its own short queue, so a slow one loses poses and delays nobody."""

import asyncio
import time
from collections import deque

from starlette.websockets import WebSocket, WebSocketDisconnect

from radiopose.monitor import views
from radiopose.monitor.engine import Engine
from radiopose.monitor.readings import Reading, as_json

MOST_CLIENTS = 200
QUEUED_FRAMES = 60  # for each room that a client follows
STATUS_SECONDS = 0.5


class Streams:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._status, self._status_time = "", 0.0

    async def serve(self, socket: WebSocket, room: str | None, link: str | None) -> None:
        if len(self._engine.listeners) >= MOST_CLIENTS:
            await socket.close(1008)
            return
        await socket.accept()
        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        queued: deque[Reading] = deque(
            maxlen=QUEUED_FRAMES * (1 if room is not None else len(self._engine.rooms))
        )

        def listen(readings: list[Reading]) -> None:
            queued.extend([reading for reading in readings if room in (None, reading.room)])
            if queued and not ready.is_set():
                loop.call_soon_threadsafe(ready.set)

        self._engine.listeners.add(listen)
        sending = asyncio.create_task(self._send(socket, queued, ready, link))
        try:
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass
        finally:
            self._engine.listeners.discard(listen)
            sending.cancel()

    async def _send(
        self, socket: WebSocket, queued: deque[Reading], ready: asyncio.Event, link: str | None
    ) -> None:
        revision, status_due = -1, 0.0
        try:
            while True:
                ready.clear()
                if readings := [queued.popleft() for _ in range(len(queued))]:
                    poses = b",".join(reading.json for reading in readings)
                    waterfall = (
                        as_json([reading.amplitude(link) for reading in readings]) if link else b"null"
                    )
                    await socket.send_text(
                        (b'{"type":"poses","poses":[%b],"amplitudes":%b}' % (poses, waterfall)).decode()
                    )
                if revision != self._engine.store.revision:
                    revision = self._engine.store.revision
                    await socket.send_text(
                        as_json({"type": "alerts", "alerts": self._engine.store.alerts()}).decode()
                    )
                if time.monotonic() >= status_due:
                    status_due = time.monotonic() + STATUS_SECONDS
                    await socket.send_text(self._fresh_status())
                    asyncio.get_running_loop().call_later(STATUS_SECONDS + 0.02, ready.set)
                await ready.wait()
        except (WebSocketDisconnect, RuntimeError):  # the second is how a send after the close is refused
            return

    def _fresh_status(self) -> str:
        """Made once for all clients."""
        if time.monotonic() - self._status_time > STATUS_SECONDS / 2:
            rooms = [views.summary(room, views.current(room)) for room in self._engine.rooms.values()]
            status = {
                "type": "status",
                "time": time.time(),
                "rooms": rooms,
                "problems": self._engine.trouble(),
            }
            self._status, self._status_time = as_json(status).decode(), time.monotonic()
        return self._status
