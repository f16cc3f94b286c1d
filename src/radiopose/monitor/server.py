"""The whole monitor: input, rooms, outputs and HTTP, each on a thread of its own."""

import gc
import logging
import socket
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Self

import uvicorn

from radiopose.core.errors import RadioposeError, listed
from radiopose.monitor.access import require_token
from radiopose.monitor.alerts import Store
from radiopose.monitor.api import create_app
from radiopose.monitor.engine import Engine
from radiopose.monitor.models import Model
from radiopose.monitor.mqtt import Publisher
from radiopose.monitor.replay import Replay, read_replay
from radiopose.monitor.settings import MonitorSite
from radiopose.monitor.upkeep import Upkeep, load_models
from radiopose.monitor.views import NO_NODES
from radiopose.monitor.webhook import Webhook
from radiopose.sensors.collector import Collector
from radiopose.sensors.site import parse_address
from radiopose.sensors.stopping import stop_requests

log = logging.getLogger(__name__)

STOP_SECONDS = 3


class Server:
    """Serves from the moment it is made until it is closed.

    `site` is a site file or its settings. `alerts` is the SQLite file; with none, nothing is kept.
    """

    def __init__(
        self,
        model: Path | None = None,
        site: Path | MonitorSite | None = None,
        *,
        http: str | None = None,
        udp: str | None = None,
        serial: Sequence[str] = (),
        accept: Collection[str] = (),
        replay: Path | None = None,
        record: Path | None = None,
        alerts: Path | None = None,
    ) -> None:
        if replay and (udp or serial or accept or record):
            raise RadioposeError(
                "--replay takes the place of live input: leave out --udp, --serial, --accept and --record."
            )
        site_file = site if isinstance(site, Path) else None
        site = MonitorSite.load(site) if isinstance(site, Path) else site or MonitorSite()
        secrets = site.secrets()
        token = secrets.token.get_secret_value() if secrets.token else None
        host, port = parse_address(http or site.http)
        require_token(host, token)
        if site.nodes and not secrets.site_key and not replay:
            log.warning("The site has no key, so its nodes cannot be heard. Copy its secrets file here.")
        outputs: list[Webhook | Publisher] = [Publisher(site)] if "mqtt" in site.model_fields_set else []
        if url := secrets.webhook_url or site.webhook:
            outputs.append(Webhook(url.get_secret_value(), site.name))
        self.store = Store(alerts, [output.name for output in outputs])
        self._stop = threading.Event()
        self._threads: list[threading.Thread] = []
        self._failure: BaseException | None = None
        default = [Model.load(model)] if model else []
        models = load_models(site, list(site.rooms), model, default)  # a mistake shows before anything opens
        loaded = [*default, *models.values()]
        if not replay and any(each.estimator.card.radio.kind == "points" for each in loaded):
            raise RadioposeError("The model is for radar points, which nodes do not send. Use --replay.")
        self._equipped = bool(
            replay or serial or accept or any(r.nodes or r.serial for r in site.rooms.values())
        )

        with ExitStack() as opened:
            listener = opened.enter_context(_listen(host, port))
            self.url = _url(host, listener.getsockname()[1])
            if (
                secrets.site_key
                and not site.mqtt.host
                and site_file
                and (not replay or "mqtt" in site.model_fields_set)
            ):
                from radiopose.sensors.broker import broker  # slow to import, and often not needed

                opened.enter_context(broker(site))
            self.source: Collector | Replay
            if replay:
                recordings = read_replay(replay, list(site.rooms), models, default[0] if default else None)
                self.source = Replay(recordings, list(site.rooms))
            else:
                self.source = opened.enter_context(Collector(site, udp, serial, accept, log=record))
            models = load_models(site, self.source.rooms, model, loaded)
            self.engine = Engine(self.source, self.store, replayed=bool(replay))
            self.engine.configure(site, models)
            if isinstance(self.source, Collector) and self.source.stock_room:
                self.engine.rooms[self.source.stock_room].awaits_stock = True
            upkeep = Upkeep(self.engine, site, site_file, model, models)
            self.engine.problems += [self._recording_problem, *map(_problem_of, [upkeep, *outputs])]
            self._http = uvicorn.Server(
                _http_config(create_app(self.engine, site.name, token, self._equipped))
            )

            opened.callback(self._end_threads)
            self._start("http", lambda: self._http.run([listener]))
            self._start("store", lambda: self.store.keep_saving(self._stop))
            self._start("upkeep", lambda: upkeep.run(self._stop))
            for output in outputs:
                self._start(output.name, partial(output.run, self.engine, self._stop))
            self._start("engine", lambda: self.engine.run(self._stop))
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def describe(self) -> list[str]:
        """For the start-up message."""
        lines = [f"Input: {self.source.describe()}."]
        if not self._equipped:
            lines.append(NO_NODES)
        if bare := [name for name, room in self.engine.rooms.items() if room.model is None]:
            lines.append(f"No model for {listed(bare)}: motion only, with no skeleton and no fall alerts.")
        if self.store.path:
            lines.append(f"Any alerts will be kept in {self.store.path}.")
        return lines

    def wait(self) -> None:
        """Until Ctrl-C. If a part of the server dies, so does the whole, for its service to restart."""
        gc.freeze()  # or each full collection would walk every imported module while poses wait
        with stop_requests() as stopping:
            log.info("The monitor is at %s. Stop it with Ctrl-C.", self.url)
            while not (stopping.is_set() or self._stop.wait(0.2)):
                pass
        if self._failure:
            raise self._failure

    def _start(self, name: str, work: Callable[[], object]) -> None:
        def run() -> None:
            try:
                work()
            except BaseException as error:
                self._failure = error
                self._stop.set()

        self._threads.append(threading.Thread(target=run, name=name, daemon=True))
        self._threads[-1].start()

    def _end_threads(self) -> None:
        self._stop.set()
        self._http.should_exit = True
        self.store.wake()
        for thread in reversed(self._threads):
            thread.join(STOP_SECONDS)
        self.store.save()

    def _recording_problem(self) -> str:
        writer = self.source.log if isinstance(self.source, Collector) else None
        return f"Recording has stopped. {writer.error}" if writer and writer.error else ""


def _problem_of(part: Upkeep | Webhook | Publisher) -> Callable[[], str]:
    return lambda: part.problem


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # TypeError: a host name that cannot be encoded
        raise RadioposeError(
            f"Cannot serve HTTP on {host}, port {port}: {getattr(error, 'strerror', error)}. "
            "Choose another address with --http."
        ) from None


def _url(host: str, port: int) -> str:
    host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}/"


def _http_config(app: Callable[..., object]) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        ws_max_size=4096,  # clients have nothing to say
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=1,
    )
