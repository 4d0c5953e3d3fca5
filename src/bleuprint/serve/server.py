"""The application, its socket, and the two threads that run it."""

import ipaddress
import os
import signal
import socket
import threading
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from bleuprint.errors import BleuprintError
from bleuprint.serve.origins import SameOriginOnly
from bleuprint.serve.protocols import deepl, deepl_glossaries, libretranslate, opus_cat, page
from bleuprint.serve.service import Service

_MAX_CONNECTIONS = 1_000  # each may hold a body


def bind(host: str, port: int, has_key: bool) -> socket.socket:
    """A socket that does not listen yet, so that a fault in the address shows before models are loaded."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, proto=socket.IPPROTO_TCP)[0]
    except (OSError, UnicodeError):
        raise BleuprintError(f"--host {host!r} is not an address") from None
    if not has_key and not ipaddress.ip_address(address[0]).is_loopback:
        raise BleuprintError(
            f"other machines could reach {host}, so it needs a key: set BLEUPRINT_API_KEY, or give --api-key"
        )
    # asyncio turns Nagle's algorithm off only where the protocol is named. With it, each reply is 40 ms late.
    listener = socket.socket(family, kind, protocol)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        listener.bind(address)
    except OSError as error:
        listener.close()
        cause = str(error.strerror).lower()
        raise BleuprintError(
            f"cannot listen on {host}:{port}: {cause}; choose another --port or --host"
        ) from None
    return listener


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="bleuprint",
        version=version("bleuprint"),
        description="Parameters may be sent as JSON, as a form, or in the query.",
        docs_url=None,  # these two pages load scripts from elsewhere
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # a query can hold a key or a text
    )
    app.state.service = service
    for protocol in (libretranslate, deepl, deepl_glossaries, page):
        app.include_router(protocol.router)
    for prefix in opus_cat.PREFIXES:
        app.include_router(opus_cat.router, prefix=prefix, include_in_schema=prefix == opus_cat.PREFIXES[0])
    app.add_middleware(SameOriginOnly, any_host=service.api_key is not None, refusal=_refusal)

    @app.exception_handler(HTTPException)
    async def refuse(request: Request, error: HTTPException) -> Response:
        response = _refusal(request.scope["path"], error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response

    return app


def _refusal(path: str, status: int, message: str) -> Response:
    """In the shape of the protocol that `path` belongs to."""
    if path.startswith(("/v2/", "/v3/")):
        return deepl.DeepLRoute.refusal(status, message)
    if path.startswith(opus_cat.PREFIXES):
        return opus_cat.OpusCatRoute.refusal(status, message)
    return libretranslate.LibreTranslateRoute.refusal(status, message)


class Server:
    def __init__(self, service: Service, listener: socket.socket) -> None:
        self._scheduler, self._listener = service.scheduler, listener
        config = uvicorn.Config(
            create_app(service),
            loop="asyncio",
            http="h11",  # it limits the length of the address and the headers
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,  # a query can hold a key or a text
            limit_concurrency=_MAX_CONNECTIONS,
            timeout_keep_alive=75,  # longer than proxies keep theirs
        )
        self._http = uvicorn.Server(config)
        listener.listen(config.backlog)

    @property
    def url(self) -> str:
        host, port = self._listener.getsockname()[:2]
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def run(self) -> None:
        """Translate in this thread, where the allocator is at its fastest, and speak HTTP in another."""
        http = threading.Thread(target=self._speak_http, daemon=True)
        http.start()
        self._scheduler.run()
        http.join()

    def stop(self) -> None:
        """Take no more requests. `run` returns when those that were accepted have been answered."""
        self._http.should_exit = True

    def stop_on_signals(self) -> None:
        """A second signal ends the process at once."""

        def stop(number: int, _: object) -> None:
            signal.signal(number, signal.SIG_DFL)
            self.stop()

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)

    def _speak_http(self) -> None:
        try:
            self._http.run([self._listener])
        finally:
            self._scheduler.close()
