import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        answer = server.answers[min(server.requests, len(server.answers) - 1)]
        server.requests += 1
        with contextlib.suppress(OSError):
            if answer == "silent":
                server.closing.wait(30)
            elif isinstance(answer, int):
                self.send_error(answer)
            else:
                self._send(answer)

    def _send(self, answer):
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer) if isinstance(answer, bytes) else 1000))
        self.end_headers()
        self.wfile.write(answer if isinstance(answer, bytes) else b"Date,USD\n2026-07-06,1.2")
        while answer == "slow" and not self.server.closing.wait(0.05):
            self.wfile.write(b"0")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """On loopback. It gives its `answers` in turn: a body, a status, `silent`, `slow` or `cut`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.requests, server.closing = [404], 0, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/rates.csv"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()
