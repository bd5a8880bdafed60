"""What must hold for the web server itself, outside any page."""

import importlib
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import orjson
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.websockets import WebSocketClose
from streamlit import config, net_util
from streamlit.web.server import server_util

from ttviz_core.basics import settings
from ttviz_core.ui import access, head_start

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

_UPLOADS = re.compile(r"/_stcore/upload_file/")
# The page's own files, the health check and the sign-in flow must stay open; pages guard themselves.
_NEEDS_SIGN_IN = re.compile(r"/(media|app/static|_stcore/(upload_file|metrics|agent))(/|$)")
_FORM_OVERHEAD_BYTES = 1 << 14


def forbid_public_ip_lookup() -> None:
    """Streamlit asks a web service for this machine's address, at start-up and on requests from unknown origins."""
    net_util.get_external_ip = lambda: None  # type: ignore[assignment]


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    # Plotly uses pandas if it is listed as imported, even half-way; first visitors who arrive together would race.
    importlib.import_module("pandas")
    head_start.begin()
    address = config.get_option("server.address")
    host = "localhost" if address in (None, "0.0.0.0", "::") else address
    print(f"\n  ttviz is running at {server_util.get_url(host)}\n", flush=True)
    yield


def _is_signed_in(connection: HTTPConnection) -> bool:
    # Streamlit has no public way to read its cookie outside a page. Should these names move, the request fails closed.
    from streamlit.web.server.starlette.starlette_server_config import USER_COOKIE_NAME
    from streamlit.web.server.starlette.starlette_websocket import _get_signed_cookie_with_chunks

    cookie = _get_signed_cookie_with_chunks(connection.cookies, USER_COOKIE_NAME)
    return bool(cookie and orjson.loads(cookie).get("is_logged_in"))


def _refusal(connection: HTTPConnection) -> tuple[int, str] | None:
    path = connection.scope["path"]
    if _NEEDS_SIGN_IN.search(path) and access.has_sign_in() and not _is_signed_in(connection):
        return 401, "Sign in first."
    if _UPLOADS.search(path) and connection.scope["method"] == "PUT":
        if not settings.allows_upload():
            return 403, "Uploads are turned off on this server."
        length = connection.headers.get("content-length", "")
        if length.isdecimal() and int(length) > settings.max_upload_bytes() + _FORM_OVERHEAD_BYTES:
            return 413, "The file is larger than this server accepts."
    return None


def _is_from_another_page(connection: HTTPConnection) -> bool:
    """Streamlit's own check ignores ports, and can be turned off. It is left to judge only where a proxy may be."""
    origin = connection.headers.get("origin")
    if origin is None or origin.lower().partition("://")[2] == connection.headers.get("host", "").lower():
        return False
    return not access.is_hosted(connection.headers)


class RouteGuard:
    def __init__(self, app: "ASGIApp") -> None:
        self._app = app

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        answer = self._app
        if scope["type"] == "websocket" and _is_from_another_page(HTTPConnection(scope)):
            answer = WebSocketClose(WS_1008_POLICY_VIOLATION)
        elif scope["type"] == "http" and (refusal := _refusal(HTTPConnection(scope))):
            answer = PlainTextResponse(refusal[1], refusal[0])
        await answer(scope, receive, send)


MIDDLEWARE = [Middleware(RouteGuard)]
