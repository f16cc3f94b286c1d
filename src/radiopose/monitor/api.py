"""The HTTP API and the page. `/openapi.json` describes it."""

import asyncio
import time
from functools import lru_cache
from importlib.metadata import version
from typing import Annotated

from fastapi import Body, FastAPI, HTTPException, Request, WebSocket
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, Response
from pydantic import BaseModel

from radiopose.core.errors import RadioposeError
from radiopose.monitor import views
from radiopose.monitor.access import PAGE, Gate
from radiopose.monitor.alerts import Alert
from radiopose.monitor.engine import Engine
from radiopose.monitor.readings import as_json
from radiopose.monitor.room import Room
from radiopose.monitor.settings import Zone, Zones
from radiopose.monitor.stream import Streams
from radiopose.monitor.zones import Fence
from radiopose.sensors.health import Health

# Stated here because Windows looks types up in the registry, where .js is often plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class ServerState(BaseModel):
    site: str
    rooms: int
    watching: bool
    problems: list[str]


def create_app(engine: Engine, site: str, token: str | None, equipped: bool) -> Gate:
    """`equipped` is False while the site has no nodes or boards to listen for."""
    app = FastAPI(
        title="radiopose monitor",
        version=version("radiopose"),
        description="`/api/stream` is a WebSocket of poses, alerts and room states: see docs/monitor.md.",
        docs_url=None,  # these pages load their scripts from the internet
        redoc_url=None,
    )
    store, streams = engine.store, Streams(engine)
    files = {path.name: path for path in PAGE.iterdir() if path.suffix in _TYPES}

    def find(name: str) -> Room:
        if name not in engine.rooms:
            raise HTTPException(404, "There is no such room.")
        return engine.rooms[name]

    @lru_cache(maxsize=1)
    def health_at(_second: int) -> Health:
        return engine.source.health()

    @app.exception_handler(RequestValidationError)
    async def explain(_: Request, error: RequestValidationError) -> Response:
        problems = (
            f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()[:5]
        )
        return JSONResponse({"detail": "; ".join(problems).replace("Value error, ", "")}, 422)

    @app.get("/api/health", responses={503: {"model": ServerState}})
    async def server_health(response: Response) -> ServerState:
        """For a watchdog: 503 if the rooms are not being watched."""
        watching = not any(map(views.stalled, engine.rooms.values()))
        response.status_code = 200 if watching else 503
        failures = [f"{name}: {room.failure}" for name, room in engine.rooms.items() if room.failure]
        problems = engine.trouble() + failures
        return ServerState(site=site, rooms=len(engine.rooms), watching=watching, problems=problems)

    @app.get("/api/rooms", response_model=list[views.RoomState])
    async def list_rooms() -> Response:
        return _json([views.state(room) for room in engine.rooms.values()])

    @app.get("/api/rooms/{name:path}", response_model=views.RoomDetail)
    def room_detail(name: str) -> Response:
        return _json(views.detail(find(name), store, health_at(int(time.monotonic())), equipped))

    @app.put("/api/rooms/{name:path}/zones")
    def set_drawn_zones(name: str, zones: Annotated[Zones, Body()]) -> list[Zone]:
        """Replace the zones that were drawn for this room. Those of the site file stay."""
        room = find(name)
        if taken := {zone.name for zone in zones} & {zone.name for zone in room.settings.zones}:
            raise HTTPException(422, f"The site file already has a zone named {min(taken)!r}.")
        try:
            for zone in set(zones) - set(store.zones(name)):
                Fence(zone, room.watch.body)
        except RadioposeError as error:
            raise HTTPException(422, str(error)) from None
        store.set_zones(name, list(zones))
        engine.request(room.apply_zones).result(views.STALLED_SECONDS)
        store.save()
        return list(zones)

    @app.post("/api/rooms/{name:path}/clear", status_code=204)
    def clear_room(name: str) -> None:
        """Say that somebody has checked the room: forget a person who was last seen down or still."""
        engine.request(find(name).clear).result(views.STALLED_SECONDS)

    @app.get("/api/alerts")
    async def list_alerts() -> list[Alert]:
        """Newest first."""
        return store.alerts()

    @app.post("/api/alerts/test")
    async def send_test_alert() -> Alert:
        """Sound the page, and send an alert through every output."""
        message = "Test alert: nothing is wrong."
        alert = store.add(Alert(room=site, kind="test", message=message, ended=time.time()))
        await asyncio.to_thread(store.save)
        return alert

    @app.post("/api/alerts/{alert_id}/acknowledge")
    def acknowledge_alert(alert_id: str) -> Alert:
        if (alert := store.stamp(alert_id, "acknowledged")) is None:
            raise HTTPException(404, "There is no such alert.")
        store.save()
        return alert

    @app.websocket("/api/stream")
    async def stream(socket: WebSocket, room: str | None = None, link: str | None = None) -> None:
        await streams.serve(socket, room, link)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return await page_file("index.html")

    @app.get("/page/{name}", include_in_schema=False)
    async def page_file(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        return FileResponse(files[name], media_type=_TYPES[files[name].suffix])

    return Gate(app, token)


def _json(value: object) -> Response:
    return Response(as_json(value), media_type="application/json")
