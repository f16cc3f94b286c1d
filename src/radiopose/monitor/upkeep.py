"""New models, rules and zones, taken without stopping."""

import logging
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from radiopose.core.errors import RadioposeError, listed
from radiopose.inference.card import Body
from radiopose.inference.packets import Alignment
from radiopose.monitor.engine import Engine
from radiopose.monitor.models import Model, stamp_of
from radiopose.monitor.settings import MonitorSite
from radiopose.monitor.zones import Fence

log = logging.getLogger(__name__)

LOOK_SECONDS = 1.0
_LIVE_SETTINGS: dict[str, Any] = {"rules": True, "rooms": {"__all__": {"model", "rules", "zones"}}}


def load_models(
    site: MonitorSite, rooms: Sequence[str], default: Path | None, loaded: Sequence[Model] = ()
) -> dict[str, Model]:
    """Each room's model: its own, or else the default. The site's nodes and zones must fit it."""
    by_folder = {model.folder: model for model in loaded if not model.outdated}
    models = {}
    for name in rooms:
        settings = site.room(name)
        if folder := settings.model or default:
            if folder not in by_folder:
                by_folder[folder] = Model.load(folder)
            models[name] = by_folder[folder]
            radio = models[name].estimator.card.radio
            if settings.nodes and radio.kind == "csi":
                Alignment(radio, settings.links, radio.subcarriers, name)  # refuses what does not fit
        for zone in settings.zones:
            try:
                Fence(zone, models[name].body if folder else Body())
            except RadioposeError as error:
                raise RadioposeError(f"{name}: {error}") from None
    return models


class Upkeep:
    """Watches the site file and the model folders. What cannot be loaded leaves the old in service."""

    def __init__(
        self,
        engine: Engine,
        site: MonitorSite,
        site_file: Path | None,
        default: Path | None,
        models: Mapping[str, Model],
    ) -> None:
        self.problem = ""
        self._engine, self._started_with, self._site_file, self._default = engine, site, site_file, default
        self._models = list(set(models.values()))
        self._site_stamp = self._stamp()
        self._failed = False

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(LOOK_SECONDS):
            self.look()

    def look(self) -> None:
        stamp = self._stamp()
        if (
            stamp == self._site_stamp
            and not self._failed
            and not any(model.outdated for model in self._models)
        ):
            return
        try:
            site = MonitorSite.load(self._site_file) if self._site_file else self._started_with
            if gone := self._started_with.rooms.keys() - site.rooms.keys():  # as in a half-saved file
                raise RadioposeError(
                    f"The site file no longer has {listed(sorted(gone))}. Restart if that is meant."
                )
            models = load_models(site, list(self._engine.rooms), self._default, self._models)
        except Exception as error:  # whatever is wrong with the new files, the rooms stay watched
            self._failed = True
            self._report(f"A change was not taken, and the old settings and models stay in service. {error}")
            return
        self._engine.request(partial(self._engine.configure, site, models))
        for model in set(models.values()) - set(self._models):
            log.info("Took the model in %s.", model.folder)
        self._models, self._site_stamp, self._failed = list(set(models.values())), stamp, False
        same = site.model_dump(exclude=_LIVE_SETTINGS) == self._started_with.model_dump(
            exclude=_LIVE_SETTINGS
        )
        self._report(
            "" if same else "The site file's rooms, nodes or addresses have changed. Restart to take them."
        )

    def _stamp(self) -> tuple[int, ...]:
        return stamp_of(self._site_file) if self._site_file else ()

    def _report(self, problem: str) -> None:
        if problem and problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem
