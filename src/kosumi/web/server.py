"""The HTTP server for the page, and the WebSocket through which the page talks to the engine.

This module imports nothing slow, so that the page can open while the engine is still starting.
"""

import asyncio
import concurrent.futures
import contextlib
import ipaddress
import json
import socket
import threading
import webbrowser
from collections.abc import Callable
from importlib.resources import files
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from kosumi.base.errors import KosumiError
from kosumi.base.progress import say
from kosumi.base.templates import render
from kosumi.game.komi import usual_komi
from kosumi.game.rules import RULE_SETS
from kosumi.players.levels import LEVELS
from kosumi.players.spec import CLASSIC
from kosumi.web.connection import PING_SECONDS, Connection
from kosumi.web.messages import LARGEST_UPLOAD, Message

DEFAULT_PORT = 8419
MOST_TABS = 20

_PORTS_TRIED = 20
_MEDIA_TYPES = {
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}

StartTab = Callable[[Connection], None]


def make_app(host: str, level: str | None, prepare: Callable[[], StartTab]) -> Starlette:
    """Return the web application.

    `level` is the level that the form for a new game offers first. `prepare` loads the engine in
    another thread, and tabs are told to wait until it has returned.
    """
    pages = {
        file.name: (file.read_bytes(), _MEDIA_TYPES[ending])
        for file in (files("kosumi.web") / "page").iterdir()
        if (ending := PurePath(file.name).suffix) in _MEDIA_TYPES
    }
    pages["index.html"] = (render("kosumi.web", "index.html").encode(), "text/html")
    engine: concurrent.futures.Future[StartTab] = concurrent.futures.Future()
    engine.set_running_or_notify_cancel()  # A tab that closes must not cancel it.
    tabs: set[WebSocket] = set()

    def start_engine() -> None:
        try:
            engine.set_result(prepare())
        except Exception as error:
            say(f"kosumi: the engine cannot start: {error}")
            engine.set_exception(KosumiError(f"The engine cannot start: {error}"))

    async def page(request: Request) -> Response:
        if not _is_same_origin(request, host):
            return PlainTextResponse("This board answers only at its own address.", 403)
        if (name := request.path_params["name"] or "index.html") not in pages:
            return PlainTextResponse("There is no such page.", 404)
        return Response(pages[name][0], media_type=pages[name][1], headers=_HEADERS)

    async def accept(websocket: WebSocket) -> None:
        if not _is_same_origin(websocket, host):
            return await websocket.close()
        await websocket.accept()
        tabs.add(websocket)
        try:
            if len(tabs) > MOST_TABS:
                raise KosumiError(f"At most {MOST_TABS} tabs can be open. Close one, and reload.")
            hello = {
                "levels": list(LEVELS),
                "level": level,
                "classic": CLASSIC,
                "komi": {name: [usual_komi(name), usual_komi(name, 2)] for name in RULE_SETS},
                "largest_upload": LARGEST_UPLOAD,
                "is_ready": engine.done(),
            }
            await websocket.send_json({"hello": hello})
            await _relay(websocket, await asyncio.wrap_future(engine))
        except KosumiError as error:
            await websocket.send_json({"refusal": str(error)})
            await websocket.close()
        except WebSocketDisconnect:
            pass
        finally:
            tabs.remove(websocket)

    threading.Thread(target=start_engine, daemon=True).start()
    return Starlette(routes=[WebSocketRoute("/link", accept), Route("/{name:path}", page)])


async def _relay(websocket: WebSocket, start_tab: StartTab) -> None:
    """Pass messages between the page and its tab's thread until the connection closes."""
    loop, replies = asyncio.get_running_loop(), asyncio.Queue[Message]()

    def send(message: Message) -> None:
        with contextlib.suppress(RuntimeError):  # The server has stopped.
            loop.call_soon_threadsafe(replies.put_nowait, message)

    async def deliver() -> None:
        with contextlib.suppress(WebSocketDisconnect, RuntimeError):
            while True:
                # Unlike send_json, this escapes text that UTF-8 cannot encode.
                await websocket.send_text(json.dumps(await replies.get()))

    async def ping() -> None:
        while not connection.is_closed:
            send({"ping": True})
            await asyncio.sleep(PING_SECONDS)
        with contextlib.suppress(WebSocketDisconnect, RuntimeError):
            await websocket.close()  # Another tab has taken over, because this one did not answer.

    await websocket.send_json({"ready": True})
    start_tab(connection := Connection(send))
    tasks = [asyncio.create_task(deliver()), asyncio.create_task(ping())]
    try:
        while (event := await websocket.receive())["type"] == "websocket.receive":
            connection.receive(event.get("text") or "")
    finally:
        connection.is_closed = True
        for task in tasks:
            task.cancel()


def _is_same_origin(request: HTTPConnection, host: str) -> bool:
    """Return whether a request comes from our own page, and not from another web site.

    Another site's page sends its own Origin or, after DNS rebinding, its own name as the Host.
    """
    asked = request.headers.get("host", "")
    if request.headers.get("origin", f"http://{asked}") != f"http://{asked}":
        return False
    try:
        name = urlsplit(f"//{asked}").hostname or ""
        if name in ("localhost", host.lower()):
            return True
        return ipaddress.ip_address(name).is_loopback or not _is_loopback(host)
    except ValueError:
        return False


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def serve(
    host: str,
    port: int | None,
    opens_browser: bool,
    level: str | None,
    prepare: Callable[[], StartTab],
) -> None:
    """Serve the board until Ctrl-C. With no `port`, use the default or the next free one."""
    with _listen(host, port) as listener:
        is_everywhere = ipaddress.ip_address(listener.getsockname()[0]).is_unspecified
        name = "localhost" if is_everywhere else f"[{host}]" if ":" in host else host
        address = f"http://{name}:{listener.getsockname()[1]}/"
        if not _is_loopback(host):
            say("Anyone who can reach this machine can now play here, and see the saved games.")
        if is_everywhere:
            say("On another device, put this machine's IP address in place of localhost.")
        print(f"The board is at {address} (Ctrl-C stops it)", flush=True)
        if opens_browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        options: dict[str, Any] = {"log_level": "error", "timeout_graceful_shutdown": 1}
        # An upload travels in Base64, which makes it a third larger.
        config = uvicorn.Config(
            make_app(host, level, prepare), ws_max_size=2 * LARGEST_UPLOAD, **options
        )
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    *others, last = range(DEFAULT_PORT, DEFAULT_PORT + _PORTS_TRIED) if port is None else [port]
    for number in others:
        with contextlib.suppress(OSError):
            return socket.create_server((host, number), family=family)
    try:
        return socket.create_server((host, last), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise KosumiError(f"cannot listen on {host}, port {last}: {cause}") from None
