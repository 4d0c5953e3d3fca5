"""What the routes of all protocols share: reading parameters within limits, the key, errors, and clients that go."""

import asyncio
import base64
import hmac
import json
import logging
import re
import traceback
from collections.abc import Callable, Coroutine, Iterable
from hashlib import sha256
from typing import Annotated, Any, ClassVar
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator
from pydantic_core import from_json
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from bleuprint.errors import BleuprintError, InputError, WriteError
from bleuprint.serve.errors import ForbiddenError, RequestError, TooLargeError
from bleuprint.serve.limits import MAX_TEXTS
from bleuprint.serve.service import Service

Values = dict[str, Any]
Handler = Callable[[Request], Coroutine[Any, Any, Response]]

_BODY_SECONDS = 30
_MAX_FIELDS = MAX_TEXTS + 100
_NESTED_FIELD = re.compile(r"(?P<list>\w+)\[(?P<index>\d+)\]\.(?P<name>\w+)")
_CLIENT_GONE = 499  # as nginx has it; nobody reads it

_log = logging.getLogger(__name__)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
LanguageCode = Annotated[str, Field(max_length=20, pattern=r"^[A-Za-z][A-Za-z0-9_@-]+$")]


class Parameters(BaseModel):
    """What a client sends. An option that is not known here is refused, and not passed over."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_options(cls, values: object) -> object:
        """Many clients send an option that is not set as an empty string or list."""
        if not isinstance(values, dict):
            return values
        required = {field.alias or name for name, field in cls.model_fields.items() if field.is_required()}
        return {name: value for name, value in values.items() if name in required or value not in ("", [])}


class ProtocolRoute(APIRoute):
    """Clients put parameters in JSON, a form or the query. Endpoints get them as JSON, or for a GET as the query."""

    error_field: ClassVar[str]
    max_body: ClassVar[int]
    """In bytes."""
    max_files: ClassVar[int] = 0
    statuses: ClassVar[dict[int, int]] = {}
    """The protocol's own for those that it lacks."""

    @classmethod
    def router(cls, tag: str) -> APIRouter:
        fields: Values = {cls.error_field: (str, ...)}
        refusal = {"model": create_model(f"{cls.__name__.removesuffix('Route')}Error", **fields)}
        return APIRouter(route_class=cls, tags=[tag], responses={"4XX": refusal})

    @classmethod
    def refusal(cls, status: int, message: str) -> Response:
        headers = {"Retry-After": "1"} if status == 429 else None
        return JSONResponse({cls.error_field: message}, cls.statuses.get(status, status), headers)

    def authorize(self, request: Request, values: Values, api_key: str | None) -> None:
        """Takes the client's key out of `values`, and raises if it does not do."""
        raise NotImplementedError

    def get_route_handler(self) -> Handler:
        endpoint = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                return await endpoint(request)
            except asyncio.CancelledError:
                raise
            except BaseException as error:  # a panic too; in a task, it would keep the request alive
                return self.refusal(*_explained(error))

        async def handle(request: Request) -> Response:
            try:
                values = await _read_values(request, self.max_body, self.max_files)
                self.authorize(request, values, (await _service(request)).api_key)
                return await _unless_gone(request, answer(_rewritten(request, values)))
            except ClientDisconnect:
                return Response(status_code=_CLIENT_GONE)
            except Exception as error:
                return self.refusal(*_explained(error))

        return handle


def check_key(given: object, api_key: str | None) -> None:
    if api_key is None:
        return
    # Digests have one length, so the time tells nothing of the key's either.
    digests = (sha256(str(key).encode(errors="backslashreplace")).digest() for key in (given, api_key))
    if not hmac.compare_digest(*digests) or not isinstance(given, str):
        raise ForbiddenError("the API key is wrong" if given else "this server needs an API key")


async def _read_values(request: Request, limit: int, max_files: int) -> Values:
    body, content_type = await _read_body(request, limit), request.headers.get("content-type", "").lower()
    values = _form(request.scope["query_string"])
    if content_type.startswith("multipart/"):
        parts = Request(request.scope, _replay(body)).form(max_files=max_files, max_fields=_MAX_FIELDS)
        async with parts as form:
            values |= _grouped([(name, await _as_json(value)) for name, value in form.multi_items()])
    elif body and ("json" in content_type or body.lstrip().startswith(b"{")):
        values |= _json(body)
    else:
        values |= _form(body)
    return {name: value for name, value in values.items() if value is not None}


async def _as_json(value: str | UploadFile) -> object:
    if isinstance(value, str):
        return value
    return {"name": value.filename or "", "content": base64.b64encode(await value.read()).decode()}


async def _read_body(request: Request, limit: int) -> bytes:
    too_large = f"the body of this request may have {limit >> 10:,} KiB"
    if int(request.headers.get("content-length", 0)) > limit:
        raise TooLargeError(too_large)
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                if len(body) + len(chunk) > limit:
                    raise TooLargeError(too_large)
                body += chunk
    except TimeoutError:
        raise RequestError(f"the body did not arrive within {_BODY_SECONDS} seconds") from None
    return bytes(body)


def _json(body: bytes) -> Values:
    try:
        values = from_json(body, allow_inf_nan=False, cache_strings=False)
    except ValueError as error:
        raise RequestError(f"the body is not valid JSON: {error}") from None
    if not isinstance(values, dict):
        raise RequestError("the body must be a JSON object")
    return values


def _form(encoded: bytes) -> Values:
    """Starlette would read unescaped UTF-8, as curl sends it, as Latin-1."""
    try:
        return _grouped(parse_qsl(encoded.decode(), True, errors="strict", max_num_fields=_MAX_FIELDS))
    except UnicodeError:
        raise RequestError("the parameters are not in UTF-8") from None
    except ValueError:
        raise TooLargeError(f"a request may have {MAX_TEXTS:,} texts") from None


def _grouped(fields: Iterable[tuple[str, Any]]) -> Values:
    """A name that is repeated, or ends in `[]`, has a list. Names like `rows[0].name` make a list of objects."""
    lists: dict[str, list[Any]] = {}
    objects: dict[str, dict[str, Values]] = {}
    for name, value in fields:
        if nested := _NESTED_FIELD.fullmatch(name):
            objects.setdefault(nested["list"], {}).setdefault(nested["index"], {})[nested["name"]] = value
        else:
            lists.setdefault(name, []).append(value)
    grouped: Values = {name: list(by_index.values()) for name, by_index in objects.items()}
    for name, values in lists.items():
        grouped[name.removesuffix("[]")] = values if len(values) > 1 or name.endswith("[]") else values[0]
    return grouped


def _rewritten(request: Request, values: Values) -> Request:
    has_body = request.method not in ("GET", "DELETE")
    query = b"" if has_body else urlencode(values, doseq=True).encode()
    headers = [
        (b"content-type", b"application/json"),
        *(one for one in request.headers.raw if one[0] == b"host"),
    ]
    scope = {**request.scope, "headers": headers, "query_string": query}
    return Request(scope, _replay(json.dumps(values).encode() if has_body else b""))


def _replay(body: bytes) -> Receive:
    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    return receive


async def _unless_gone(request: Request, answer: Coroutine[Any, Any, Response]) -> Response:
    """With the body read, all that can still be received is that the client has gone."""
    answering, leaving = asyncio.ensure_future(answer), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((answering, leaving), return_when=asyncio.FIRST_COMPLETED)
        if not answering.done():
            raise ClientDisconnect
        return answering.result()
    finally:
        answering.cancel()
        leaving.cancel()


def _explained(error: BaseException) -> tuple[int, str]:
    if isinstance(error, RequestValidationError):
        return 400, _first_fault(error)
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, InputError | WriteError):  # the server's files, and no client's business
        _log.error("error: %s", error)
    elif isinstance(error, BleuprintError):
        return error.status if isinstance(error, RequestError) else 400, str(error)
    else:  # its message could quote a user's text
        _log.error("%serror: %s", "".join(traceback.format_tb(error.__traceback__)), type(error).__name__)
    return 500, "the server failed; its log has the cause"


def _first_fault(error: RequestValidationError) -> str:
    fault = error.errors()[0]
    name = fault["loc"][1] if len(fault["loc"]) > 1 else "the request"
    if fault["type"] == "extra_forbidden":
        return f"the option {fault['loc'][-1]} is not supported"
    if fault["type"] == "missing":
        return f"the parameter {fault['loc'][-1]} is missing"
    if fault["type"] == "string_pattern_mismatch":
        return f"{name}: this is not a language code"
    return f"{name}: {fault['msg']}"
