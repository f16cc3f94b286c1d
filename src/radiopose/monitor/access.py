"""Who may read poses: this machine alone, or whoever has the token; and never another site's page."""

import hmac
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import FileResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from radiopose.core.errors import RadioposeError
from radiopose.sensors.site import is_loopback

PAGE = Path(__file__).with_name("page")
SHORTEST_TOKEN = 16
MOST_BODY_BYTES = 500_000
COOKIE_SECONDS = 400 * 86400  # the longest that browsers allow: a wall display must not be logged out
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_PUBLIC = ("/page/style.css", "/page/icon.svg")  # what the login form needs


def require_token(host: str, token: str | None) -> None:
    how = (
        "Set RADIOPOSE_TOKEN, or `token` in the site's secrets file. To make one: "
        'python -c "import secrets; print(secrets.token_urlsafe())"'
    )
    if token is None and not is_loopback(host):
        raise RadioposeError(f"Other machines could reach {host}, so the monitor needs a token. {how}")
    if token is not None and (len(token) < SHORTEST_TOKEN or not token.isascii()):
        raise RadioposeError(f"The token should be {SHORTEST_TOKEN} or more ASCII characters. {how}")


class Gate:
    """Stands before the page, the API and the stream alike."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token
        # Cookies ignore ports, so the name keeps two monitors on one host apart.
        digest = hmac.new((token or "").encode(), b"radiopose cookie", "sha256").hexdigest()
        self._cookie_name, self._cookie = f"radiopose-{digest[:8]}", digest[8:]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        connection = HTTPConnection(scope)
        answer = self._refuse_stranger(connection)
        if answer is None and self._token and scope["path"] not in _PUBLIC:
            if scope["path"] == "/login" and scope.get("method") == "POST":
                answer = await self._log_in(Request(scope, receive))
            elif not self._has_token(connection):
                answer = self._ask_for_token(scope["path"])
        if answer is not None and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await (answer or self._app)(scope, receive, send_guarded)

    def _refuse_stranger(self, connection: HTTPConnection) -> Response | None:
        headers = connection.headers
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        try:
            local = is_loopback(urlsplit(f"//{host}").hostname or "")
        except ValueError:
            local = False
        # A page that points its own name at 127.0.0.1 gives itself away by that name. It has no token.
        if self._token is None and not local:
            return _refusal(403, "Open the monitor as localhost, or give it a token.")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return _refusal(403, "Pages from other sites may not use the monitor.")
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
            return _refusal(413, f"Send a body with a Content-Length of at most {MOST_BODY_BYTES}.")
        return None

    def _has_token(self, connection: HTTPConnection) -> bool:
        scheme, _, bearer = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return _same(bearer, self._token)
        return _same(connection.cookies.get(self._cookie_name, ""), self._cookie)

    def _ask_for_token(self, path: str) -> Response:
        if path in ("/", "/login"):
            return FileResponse(PAGE / "login.html", 401, {"WWW-Authenticate": "Bearer"})
        return _refusal(401, "Send the header `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"})

    async def _log_in(self, request: Request) -> Response:
        form = parse_qs((await request.body()).decode(errors="replace"))
        if not _same(form.get("token", [""])[0], self._token):
            return RedirectResponse("./#wrong", 303)
        answer = RedirectResponse("./", 303)
        secure = request.headers.get("origin", "").startswith("https:")
        answer.set_cookie(self._cookie_name, self._cookie, COOKIE_SECONDS, httponly=True, secure=secure)
        return answer


def _same(given: str, secret: str | None) -> bool:
    return secret is not None and hmac.compare_digest(given.strip().encode(), secret.encode())


def _refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail}, status, headers)
