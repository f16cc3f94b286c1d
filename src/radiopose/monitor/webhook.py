"""Alerts as HTTP POSTs, each sent again until it is taken."""

import logging
import threading
import urllib.request
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit

from radiopose.core.errors import RadioposeError
from radiopose.monitor.alerts import Alert, Store
from radiopose.monitor.engine import Engine

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10.0
RETRY_SECONDS = (1.0, 30.0)  # the first wait, which doubles up to the second


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would turn the POST into a GET, and count a lost alert as delivered."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class Webhook:
    name = "webhook"

    def __init__(self, url: str, site: str) -> None:
        try:
            parts = urlsplit(url)
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            sound = False
        if not sound or not url.isascii() or " " in url or not url.isprintable():
            raise RadioposeError("The webhook is not a web address such as https://example.org/hook.")
        self.problem = ""
        self._site, self._url = site, parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        passwords = urllib.request.HTTPPasswordMgrWithPriorAuth()
        if parts.username:
            user, password = unquote(parts.username), unquote(parts.password or "")
            passwords.add_password(None, self._url, user, password, is_authenticated=True)
        self._opener = urllib.request.build_opener(
            _NoRedirects, urllib.request.HTTPBasicAuthHandler(passwords)
        )

    def run(self, engine: Engine, stop: threading.Event) -> None:
        store, pause = engine.store, RETRY_SECONDS[0]
        while not stop.is_set():
            revision, failure = store.revision, ""
            for alert in store.alerts():  # newest first: after an outage, the present matters most
                if self.name in alert.undelivered and not stop.is_set():
                    try:
                        self._post(alert, store)
                    except HTTPError as error:  # it may be this alert alone that is refused
                        failure = f"it answers with status {error.code}"
                    except (OSError, HTTPException) as error:
                        # An error's own text may quote the address, which can hold a password.
                        failure = f"it cannot be reached ({type(getattr(error, 'reason', error)).__name__})"
                        break
            problem = failure and f"Alerts wait for the webhook: {failure}."
            if problem and problem != self.problem:
                log.warning("%s", problem)
            self.problem = problem
            store.wait(revision, pause)
            pause = min(2 * pause, RETRY_SECONDS[1]) if failure else RETRY_SECONDS[0]

    def _post(self, alert: Alert, store: Store) -> None:
        headers = {"Content-Type": "application/json", "Idempotency-Key": alert.id, "User-Agent": "radiopose"}
        request = urllib.request.Request(self._url, alert.payload(self._site), headers)
        with self._opener.open(request, timeout=TIMEOUT_SECONDS):
            store.delivered(alert.id, self.name)
