"""A webhook on loopback that keeps what it is sent."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "s3cr3t-t0ken"


class Endpoint(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status = {}
        """What each path answers, if not 200. None is no answer at all."""
        self.received = []
        self.asked, self.closing = threading.Event(), threading.Event()

    def url(self, path="hook", scheme="json"):
        return f"{scheme}://127.0.0.1:{self.server_port}/{path}/{SECRET}"

    def take(self, path="hook"):
        """What a path has accepted since it was last asked."""
        taken = [payload for at, payload in self.received if at == path]
        self.received[:] = [(at, payload) for at, payload in self.received if at != path]
        return taken

    def titles(self, path="hook"):
        return [payload["title"].partition("] ")[2] for payload in self.take(path)]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        payload, path = (
            json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
            self.path.split("/")[1],
        )
        status = self.server.status.get(path, 200)
        if status is None:
            self.server.asked.set()
            self.server.closing.wait()
            return
        if status == 200:
            self.server.received.append((path, payload))
        self.send_response(status)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def listening():
    with Endpoint() as endpoint:
        threading.Thread(target=endpoint.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield endpoint
        finally:
            endpoint.closing.set()
            endpoint.shutdown()
