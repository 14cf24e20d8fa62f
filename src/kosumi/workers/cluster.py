"""Reaching a Ray cluster, or starting one on this machine."""

import concurrent.futures
import contextlib
import functools
import importlib.util
import os
import socket
import sys
import threading
import urllib.parse
from typing import Any

from kosumi.base.errors import KosumiError
from kosumi.workers.cores import usable_cores

LOCAL = "local"
_SECONDS_TO_CONNECT, _SECONDS_TO_JOIN = 3, 8
_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"  # Any gRPC server answers it, or hangs up.
_LOCAL_STORE_BYTES = 500 << 20
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0"}
_ONE_MACHINE = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # On Linux too, it means loopback only.

_joined: dict[str, concurrent.futures.Future[None]] = {}  # Ray allows a process one cluster.


def join(address: str, local_cores: int | None = None) -> Any:
    """Ray's module, once this process is part of the cluster."""
    if importlib.util.find_spec("ray") is None:
        raise KosumiError("--ray needs Ray: install kosumi with its [cluster] extra")
    if _joined.keys() - {address}:
        raise KosumiError(f"a process can use only one cluster, and has {min(_joined)} already")
    os.environ.update(_QUIET | (_ONE_MACHINE if address == LOCAL else {}))
    import ray

    if address not in _joined:
        _joined[address] = concurrent.futures.Future()
        begin = functools.partial(_begin, ray, address, local_cores or usable_cores())
        threading.Thread(target=begin, daemon=True).start()
    try:
        _joined[address].result(None if address == LOCAL else _SECONDS_TO_JOIN)
    except Exception as error:
        del _joined[address]
        cause = getattr(error, "strerror", None) or str(error).strip() or "it does not answer"
        raise KosumiError(f"no Ray cluster at {address}: {cause.splitlines()[0]}") from None
    return ray


def _begin(ray: Any, address: str, local_cores: int) -> None:
    outcome, options = _joined[address], {"logging_level": "critical", "log_to_driver": False}
    try:
        if address == LOCAL:
            options |= {"num_cpus": local_cores, "object_store_memory": _LOCAL_STORE_BYTES}
            options |= {"include_dashboard": False, "_node_ip_address": "127.0.0.1"}
        elif address != "auto":  # Ray itself would try again for minutes.
            _knock(address)
        ray.init(address, **options)
    except Exception as error:
        outcome.set_exception(error)
        return
    outcome.set_result(None)
    threading.Event().wait()  # On Linux a local cluster ends with the thread that started it.


def _knock(address: str) -> None:
    place = urllib.parse.urlsplit(f"//{address.removeprefix('ray://')}")
    if not (place.hostname and place.port):
        raise ValueError("an address is HOST:PORT, auto or local")
    door = socket.create_connection((place.hostname, place.port), _SECONDS_TO_CONNECT)
    with door, contextlib.suppress(ConnectionResetError):
        door.sendall(_GREETING)
        door.recv(1)


def leave() -> None:
    """End a cluster that this process started. Only needed before `os._exit`."""
    if LOCAL in _joined:
        sys.modules["ray"].shutdown()


def places(ray: Any, cores_each: int = 1) -> int:
    """How many workers the nodes that are alive now have room for."""
    alive = (node["Resources"] for node in ray.nodes() if node["Alive"])
    return sum(int(has.get("CPU", 0)) // cores_each for has in alive)
