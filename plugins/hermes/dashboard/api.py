"""Passes Andon's page through Hermes' web dashboard. It adds no credential: the person signs in to Andon.

Routes under /api/ need a header that a frame can't send, so the page is mounted beside them. Hermes'
check of the host name covers it, and so does its login where one is required.
"""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import sys
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]
Receive = Callable[[], Awaitable[Json]]
Send = Callable[[Json], Awaitable[None]]

PREFIX = "/andon-page"
# Hermes' own credentials are not among them.
PASSED_ON = {b"accept", b"accept-language", b"content-type", b"if-none-match", b"last-event-id", b"x-andon-key"}
ONE_HOP = {b"connection", b"keep-alive", b"transfer-encoding", b"date", b"server"}
LARGEST_BODY = 64 * 1024 * 1024
NOT_RUNNING = b"Andon is not running. It starts with Hermes' gateway; `hermes andon doctor` says what is wrong.\n"

router = importlib.import_module("fastapi").APIRouter()
# Where Andon was last found.
last: Json = {}


def locate() -> Json:
    """Where the page is, and which entries Hermes Desktop shows."""
    # Hermes loads this file on its own, and the rest of the plugin as a package.
    importlib.import_module("hermes_cli.plugins").discover_plugins()
    return dict(importlib.import_module("hermes_plugins.andon.binary").ask("locate"))


async def connect() -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    for is_fresh in (False, True):
        if is_fresh:
            last["address"] = (await asyncio.to_thread(locate)).get("address")
        if last.get("address"):
            address = urlsplit(last["address"])
            with contextlib.suppress(OSError):
                return await asyncio.open_connection(address.hostname, address.port)
    raise ConnectionError


def request_head(scope: Json, length: int) -> bytes:
    theirs = dict(scope["headers"])
    headers = [(name, value) for name, value in scope["headers"] if name in PASSED_ON or name.startswith(b"sec-fetch")]
    cookies = [cookie.strip() for cookie in theirs.get(b"cookie", b"").split(b";")]
    headers.append((b"cookie", b"; ".join(cookie for cookie in cookies if b"andon" in cookie.partition(b"=")[0])))
    # Andon names its cookie after the port, which keeps this session apart from one at its own address.
    host = b"localhost:%d" % (scope["server"][1] or 80)
    if origin := theirs.get(b"origin"):
        # Another site's origin is left as it is, for Andon to refuse.
        is_own = origin.partition(b"://")[2] == theirs.get(b"host")
        headers.append((b"origin", b"http://" + host if is_own else origin))
    headers += [(b"host", host), (b"x-forwarded-proto", scope["scheme"].encode()), (b"content-length", b"%d" % length)]
    path, query = scope["raw_path"].partition(PREFIX.encode())[2], scope["query_string"]
    # In HTTP/1.0 the answer is not chunked, and ends when the connection does.
    lines = [b"%s %s HTTP/1.0" % (scope["method"].encode(), path + b"?" + query if query else path)]
    return b"\r\n".join([*lines, *(name + b": " + value for name, value in headers), b"", b""])


async def answer(send: Send, status: int, text: bytes) -> None:
    await send({"type": "http.response.start", "status": status, "headers": [(b"content-type", b"text/plain")]})
    await send({"type": "http.response.body", "body": text})


async def stream(reader: asyncio.StreamReader, send: Send) -> None:
    try:
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).strip().split(b"\r\n")
    except (OSError, asyncio.IncompleteReadError):
        await answer(send, 502, NOT_RUNNING)
        return
    headers = [(name.lower(), value.strip()) for name, _, value in (line.partition(b":") for line in lines)]
    headers = [header for header in headers if header[0] not in ONE_HOP]
    await send({"type": "http.response.start", "status": int(first.split()[1]), "headers": headers})
    with contextlib.suppress(OSError):
        while chunk := await reader.read(65_536):
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
    await send({"type": "http.response.body"})


async def proxy(scope: Json, receive: Receive, send: Send) -> None:
    if scope["type"] != "http":
        return
    body, part = bytearray(), {"more_body": True}
    while part.get("more_body") and len(body) <= LARGEST_BODY:
        part = event = await receive()
        if event["type"] == "http.disconnect":
            return
        body += event.get("body", b"")
    if len(body) > LARGEST_BODY:
        await answer(send, 413, b"The request is too large.\n")
        return
    try:
        reader, writer = await connect()
    except ConnectionError:
        await answer(send, 503, NOT_RUNNING)
        return
    with contextlib.closing(writer):
        writer.write(request_head(scope, len(body)) + body)
        # The stream of live updates ends only when the browser leaves.
        tasks = (asyncio.ensure_future(stream(reader, send)), asyncio.ensure_future(receive()))
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()


router.add_api_route("/locate", locate)
if dashboard := getattr(sys.modules.get("hermes_cli.web_server"), "app", None):
    dashboard.mount(PREFIX, proxy)
