"""A server on this machine that stands in for the makers of a model."""

import contextlib
import hashlib
import http.server
import threading

from nn.katago_networks import write_network

from kosumi.nn import catalogue


@contextlib.contextmanager
def serving_network(folder, monkeypatch, licence):
    """Serve a tiny network, which the server's `offer` describes.

    The server sends its `content`, whatever length it has promised. It holds back the last byte
    while `may_finish` is cleared.
    """
    network = write_network(folder).read_bytes()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests += 1
            self.send_response(200)
            self.send_header("Content-Length", str(len(network)))
            self.end_headers()
            self.wfile.write(served.content[:-1])
            served.may_finish.wait()
            self.wfile.write(served.content[-1:])

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.content, served.requests, served.folder = network, 0, folder / "models"
        served.may_finish = threading.Event()
        served.may_finish.set()
        url, digest = f"http://127.0.0.1:{served.server_port}/", hashlib.sha256(network).hexdigest()
        served.offer = catalogue.Offer("A tiny network", url, len(network), digest, licence)
        monkeypatch.setenv("KOSUMI_MODELS_DIR", str(served.folder))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.may_finish.set()
        served.shutdown()
