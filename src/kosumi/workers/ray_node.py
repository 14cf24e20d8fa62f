"""Starting a node of a Ray cluster that contacts nothing but the cluster.

`ray.init()` and `ray start` make requests that no public option turns off:

- Every head starts an API server, even with the dashboard and the usage statistics disabled. That
  process asks the metadata services of three clouds which one it runs on. Under `ray start` it also
  tells Ray's makers that the statistics are disabled. We do not start it.
- A node that finds a TPU asks Google's metadata service about it. We declare that there is none.
- Ray finds the machine's address by connecting a UDP socket to 8.8.8.8. We state the address, and
  turn that search off.

The first rests on Ray's internals, so pyproject.toml allows only the versions of Ray that were
checked, and tests/workers/test_cluster.py records every request.
"""

import atexit
import importlib.util
import os
import secrets
from typing import Any

from kosumi.base.errors import KosumiError

LOOPBACK = "127.0.0.1"
TOKEN_VARIABLE = "RAY_AUTH_TOKEN"
_OBJECT_STORE_BYTES = 500 << 20
_QUIET_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this only turns off the search for the machine's address, on every system.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}

_started: list[Any] = []


def import_ray() -> Any:
    """Return Ray's module, set up to be quiet here and in every process that it starts."""
    if importlib.util.find_spec("ray") is None:
        raise KosumiError("a cluster needs Ray: install kosumi with its [cluster] extra")
    os.environ.update(_QUIET_ENVIRONMENT)
    import ray

    return ray


def create_token() -> str | None:
    """Make and return a secret for a new cluster, unless the user has supplied one.

    It is kept in the environment. Ray would otherwise write one into the user's home folder.
    """
    if os.environ.get(TOKEN_VARIABLE) or os.environ.get(f"{TOKEN_VARIABLE}_PATH"):
        return None
    os.environ[TOKEN_VARIABLE] = token = secrets.token_hex(16)
    return token


def start_node(host: str, cores: int, *, port: int = 0, head: str | None = None) -> Any:
    """Start a node at this machine's address `host`, and return Ray's `Node`.

    It joins the cluster whose head is at the address `head`, or else is itself a head on `port`.
    Its processes end with this process. On Linux they already end with the calling thread.
    """
    import_ray()
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    class QuietNode(Node):  # type: ignore[misc]
        def start_api_server(self, **_: object) -> None:
            pass

    parameters = RayParams(
        node_ip_address=host,
        gcs_address=head,
        gcs_server_port=port,
        num_cpus=cores,
        resources={"TPU": 0},
        object_store_memory=_OBJECT_STORE_BYTES,
        no_monitor=True,  # The autoscaler and the forwarding of logs would have nothing to do.
        include_log_monitor=False,
    )
    _started.append(QuietNode(parameters, head=head is None, shutdown_at_exit=False))
    return _started[-1]


@atexit.register
def stop_nodes() -> None:
    """Stop the nodes that this process has started."""
    while _started:
        _started.pop().kill_all_processes(check_alive=False, allow_graceful=True)
