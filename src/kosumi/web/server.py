"""The page and its WebSocket. It loads nothing slow, so the page opens while the engine starts."""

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
from typing import Any, Protocol
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from kosumi.base.errors import KosumiError
from kosumi.base.progress import say
from kosumi.players.levels import LEVELS
from kosumi.players.spec import CLASSIC
from kosumi.web.messages import LARGEST_UPLOAD, Message, Send

USUAL_PORT = 8419
MOST_TABS = 20

_PORTS_TRIED = 20
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Visitor(Protocol):
    """The engine's side of one tab."""

    def take(self, text: str) -> None: ...

    def leave(self) -> None: ...


Welcome = Callable[[Send], Visitor]


def make_app(host: str, level: str | None, prepare: Callable[[], Welcome]) -> Starlette:
    """`prepare` runs in another thread. Until it is done, tabs are told to wait."""
    pages = {
        file.name: (file.read_bytes(), _TYPES[ending])
        for file in (files("kosumi.web") / "page").iterdir()
        if (ending := PurePath(file.name).suffix) in _TYPES
    }
    engine: concurrent.futures.Future[Welcome] = concurrent.futures.Future()
    engine.set_running_or_notify_cancel()  # So that no tab can cancel it by closing.
    tabs: set[WebSocket] = set()

    def start() -> None:
        try:
            engine.set_result(prepare())
        except Exception as error:
            say(f"kosumi: the engine cannot start: {error}")
            engine.set_exception(KosumiError(f"The engine cannot start: {error}"))

    async def page(request: Request) -> Response:
        if not _is_from_here(request, host):
            return PlainTextResponse("This board answers only at its own address.", 403)
        if (name := request.path_params["name"] or "index.html") not in pages:
            return PlainTextResponse("There is no such page.", 404)
        return Response(pages[name][0], media_type=pages[name][1], headers=_HEADERS)

    async def talk(link: WebSocket) -> None:
        if not _is_from_here(link, host):
            return await link.close()
        await link.accept()
        tabs.add(link)
        try:
            if len(tabs) > MOST_TABS:
                raise KosumiError(f"At most {MOST_TABS} tabs can be open. Close one, and reload.")
            players = {"levels": list(LEVELS), "level": level, "classic": CLASSIC}
            facts = {**players, "largest_upload": LARGEST_UPLOAD}
            await link.send_json({"hello": facts | {"is_ready": engine.done()}})
            await _converse(link, await asyncio.wrap_future(engine))
        except KosumiError as error:
            await link.send_json({"refusal": str(error)})
            await link.close()
        except WebSocketDisconnect:
            pass
        finally:
            tabs.remove(link)

    threading.Thread(target=start, daemon=True).start()
    return Starlette(routes=[WebSocketRoute("/link", talk), Route("/{name:path}", page)])


async def _converse(link: WebSocket, welcome: Welcome) -> None:
    loop, replies = asyncio.get_running_loop(), asyncio.Queue[Message]()

    def send(message: Message) -> None:
        with contextlib.suppress(RuntimeError):  # The server has stopped.
            loop.call_soon_threadsafe(replies.put_nowait, message)

    async def deliver() -> None:
        with contextlib.suppress(WebSocketDisconnect, RuntimeError):
            while True:
                await link.send_text(json.dumps(await replies.get()))  # In ASCII: always sound.

    await link.send_json({"ready": True})
    visitor, delivery = welcome(send), asyncio.create_task(deliver())
    try:
        while (event := await link.receive())["type"] == "websocket.receive":
            visitor.take(event.get("text") or "")
    finally:
        visitor.leave()
        delivery.cancel()


def _is_from_here(request: HTTPConnection, host: str) -> bool:
    """Another site's page has its own Origin, or else its own name as the Host."""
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
    prepare: Callable[[], Welcome],
) -> None:
    """Until Ctrl-C. With no `port`, the usual one or the next that is free."""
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
        # An upload travels in base 64, which makes it a third larger.
        config = uvicorn.Config(
            make_app(host, level, prepare), ws_max_size=2 * LARGEST_UPLOAD, **options
        )
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    *others, last = range(USUAL_PORT, USUAL_PORT + _PORTS_TRIED) if port is None else [port]
    for number in others:
        with contextlib.suppress(OSError):
            return socket.create_server((host, number), family=family)
    try:
        return socket.create_server((host, last), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise KosumiError(f"cannot listen on {host}, port {last}: {cause}") from None
