"""Replaces Ray's ways of making a request by a recorder, in every Python process that it starts.

Python imports this file at its start when the folder is on PYTHONPATH. A request is written to the
file named by REQUEST_LOG, and is never sent.
"""

import importlib.machinery
import json
import os
import sys

LOOPBACK = {None, "", "localhost", "127.0.0.1", "::1", "::ffff:127.0.0.1"}


def record(kind, what):
    with open(os.environ["REQUEST_LOG"], "a", encoding="utf-8") as log:  # noqa: PTH123
        log.write(json.dumps([kind, what]) + "\n")


def recorded_request(_session, method, url, **_):
    record("request", url)
    raise sys.modules["requests"].ConnectionError(f"{method} {url} was only recorded")


def recorded_address_search(*_):
    record("request", "the search for this machine's address")
    return "127.0.0.1"


def refuse_other_hosts(event, arguments):
    """The safety net for any other Python code: an audit hook runs before the call is made."""
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else None
    elif event.startswith(("socket.getaddrinfo", "socket.gethostby", "urllib.Request")):
        host = arguments[0]
    else:
        return
    if host not in LOOPBACK:
        record("request", str(host))
        raise OSError(f"{event} for {host} was only recorded")


def import_and_replace(loader, module, run=importlib.machinery.SourceFileLoader.exec_module):
    run(loader, module)
    if module.__name__ == "requests.sessions":
        module.Session.request = recorded_request
    elif module.__name__ == "ray._common.network_utils":  # The original is in C++.
        module.node_ip_address_from_perspective = recorded_address_search
    elif module.__name__ == "ray._private.accelerators.tpu":  # Pretend that the machine has one.
        module.TPUAcceleratorManager.get_current_node_num_accelerators = staticmethod(lambda: 1)


sys.addaudithook(refuse_other_hosts)
importlib.machinery.SourceFileLoader.exec_module = import_and_replace
record("process", " ".join(sys.orig_argv))
