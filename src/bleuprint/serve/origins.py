"""Keeping other web pages out. Any page that the user opens can send requests to a server on their machine."""

import ipaddress
import re
from collections.abc import Callable

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:;"
        " base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class SameOriginOnly:
    """Sending no CORS headers stops a page from reading, but not from posting a form. So such requests are refused."""

    def __init__(self, app: ASGIApp, any_host: bool, refusal: Callable[[str, int, str], Response]) -> None:
        """Without `any_host`, a stranger's name that resolves to this machine (DNS rebinding) is refused too."""
        self._app, self._any_host, self._refusal = app, any_host, refusal

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers, app = Headers(scope=scope), self._app
        if not self._any_host and not _is_local(headers.get("host", "localhost")):
            app = self._refusal(
                scope["path"], 403, "without an API key, this server answers only as localhost"
            )
        elif _is_foreign(headers) and (scope["method"], scope["path"]) != (
            "GET",
            "/",
        ):  # a link may lead to the page
            app = self._refusal(scope["path"], 403, "requests from other web pages are refused")
        await app(scope, receive, send_with_headers)


def _is_foreign(headers: Headers) -> bool:
    """Browsers set these headers, and no page can change them. Other clients send neither."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _is_local(host: str) -> bool:
    name = re.sub(r":\d+$", "", host).strip("[]").lower()
    try:
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
