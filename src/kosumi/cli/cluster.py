"""The command that makes this machine part of a cluster."""

from typing import Annotated

from typer import Option

from kosumi.workers.cluster import serve_as_head, serve_as_member
from kosumi.workers.cores import usable_cores
from kosumi.workers.ray_node import LOOPBACK


def cluster(
    join: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help="Join the cluster at this address. Do not start one."),
    ] = None,
    host: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            help="The address by which the other machines reach this one. "
            "Without it, a new cluster is open to this machine only.",
        ),
    ] = None,
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="The port of a new cluster.")
    ] = 6379,
    cores: Annotated[
        int | None,
        Option(min=0, max=4096, metavar="N", help="How many cores to offer. The default is all."),
    ] = None,
) -> None:
    """Start a Ray cluster, or add this machine to one.

    It runs until you press Ctrl-C. Other commands use the cluster through their option --ray.
    Unlike `ray start`, it contacts nothing outside the cluster.

    Example: kosumi cluster --host 192.168.1.10
    """
    cores = usable_cores() if cores is None else cores
    if join:
        serve_as_member(join, host, cores)
    serve_as_head(host or LOOPBACK, port, cores)
