"""Connecting to a Ray cluster, and serving as one of its machines."""

import concurrent.futures
import contextlib
import logging
import signal
import socket
import sys
import threading
import time
import urllib.parse
from collections.abc import Iterator
from typing import Any, NoReturn

from kosumi.base.errors import KosumiError
from kosumi.workers.cores import usable_cores
from kosumi.workers.ray_node import (
    LOOPBACK,
    TOKEN_VARIABLE,
    create_token,
    import_ray,
    start_node,
    stop_nodes,
)

LOCAL = "local"
_SECONDS_TO_PROBE, _SECONDS_TO_CONNECT = 3, 30
_HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"  # Any gRPC server answers it, or hangs up.

_connections: dict[str, concurrent.futures.Future[None]] = {}  # Ray allows a process only one.


def connect(address: str, local_cores: int | None = None) -> Any:
    """Connect this process to the cluster at `address`, and return Ray's module.

    The address is HOST:PORT, `auto` for a cluster that runs on this machine, or `local` to start
    one with `local_cores` cores that only this process uses.
    """
    if others := _connections.keys() - {address}:
        raise KosumiError(f"a process can use only one cluster, and has {min(others)} already")
    ray = import_ray()
    if address not in _connections:
        _connections[address] = concurrent.futures.Future()
        arguments = ray, address, local_cores or usable_cores()
        threading.Thread(target=_connect_and_wait, args=arguments, daemon=True).start()
    try:
        with _explaining_failure(f"no Ray cluster at {address}"):
            _connections[address].result(None if address == LOCAL else _SECONDS_TO_CONNECT)
    except KosumiError:
        del _connections[address]
        raise
    return ray


def _connect_and_wait(ray: Any, address: str, local_cores: int) -> None:
    outcome = _connections[address]
    try:
        if address == LOCAL:
            create_token()
            address = start_node(LOOPBACK, local_cores).gcs_address
        elif address != "auto":
            _probe(address)
        ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
    except Exception as error:
        outcome.set_exception(error)
        return
    outcome.set_result(None)
    threading.Event().wait()  # On Linux a local cluster ends with the thread that started it.


def leave() -> None:
    """Stop a cluster that this process started. Call it before `os._exit`, which would not."""
    if LOCAL in _connections:
        sys.modules["ray"].shutdown()
    stop_nodes()


def count_workers(ray: Any, cores_each: int = 1) -> int:
    """Return how many workers, with `cores_each` cores each, fit on the nodes that are alive."""
    alive = (node["Resources"] for node in ray.nodes() if node["Alive"])
    return sum(int(resources.get("CPU", 0)) // cores_each for resources in alive)


def serve_as_head(host: str, port: int, cores: int) -> NoReturn:
    """Start a cluster, print how to use it, and run until interrupted."""
    with _explaining_failure(f"cannot start a cluster at {host}:{port}"):
        with socket.create_server((host, port)) as trial:
            host = trial.getsockname()[0]
        if host == "0.0.0.0":
            raise ValueError("give the address by which the other machines reach this one")
        token = create_token()
        node = start_node(host, cores, port=port)
    address = node.gcs_address
    print(f"The cluster is at {address}, until you press Ctrl-C.")
    if token:
        print("First set its secret in each terminal that uses it:")
        print(f"    export {TOKEN_VARIABLE}={token}")
        print(f'    $env:{TOKEN_VARIABLE}="{token}"  # In PowerShell.')
    if host == LOOPBACK:
        print("Only this machine can reach it. To let others in, start it with --host.")
    else:
        print(f"Add a machine with: kosumi cluster --join {address}")
    print(f"Use it with: --ray {address}", flush=True)
    _watch(node)


def serve_as_member(head: str, host: str | None, cores: int) -> NoReturn:
    """Add this machine's cores to the cluster at `head`, and run until interrupted."""
    with _explaining_failure(f"no Ray cluster at {head}"):
        own_address = _probe(head)
        node = start_node(host or own_address, cores, head=head)
    print(f"This machine is part of the cluster at {head}, until you press Ctrl-C.", flush=True)
    _watch(node)


def _watch(node: Any) -> NoReturn:
    """Wait until the node fails, or this process is told to end."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # So that the node is stopped in order.
    while not node.dead_processes():
        time.sleep(1)
    raise KosumiError(f"the cluster has stopped: its logs are in {node.get_logs_dir_path()}")


def _probe(address: str) -> str:
    """Check that a server answers at `address`, and return our own address on the way to it.

    Ray itself would keep trying a wrong address for minutes.
    """
    target = urllib.parse.urlsplit(f"//{address.removeprefix('ray://')}")
    if not (target.hostname and target.port):
        raise ValueError("an address has the form HOST:PORT")
    with socket.create_connection((target.hostname, target.port), _SECONDS_TO_PROBE) as connection:
        own_address = connection.getsockname()[0]
        with contextlib.suppress(ConnectionResetError):
            connection.sendall(_HTTP2_PREFACE)
            connection.recv(1)
    return own_address


@contextlib.contextmanager
def _explaining_failure(problem: str) -> Iterator[None]:
    """Turn any error of Ray's or of the network into one line that begins with `problem`."""
    try:
        yield
    except Exception as error:
        if type(error).__name__ == "AuthenticationError":
            raise KosumiError(f"set {TOKEN_VARIABLE} to the cluster's secret") from None
        cause = getattr(error, "strerror", None) or str(error).strip()
        cause = cause or "it does not answer, or this machine has not joined it"
        raise KosumiError(f"{problem}: {cause.splitlines()[0]}") from None
