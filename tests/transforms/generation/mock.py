"""An OpenAI-compatible endpoint on loopback, which gives the answers that it is told to and keeps the requests."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789abcdef"


def answer(status=200, body=b"", **headers):
    """An answer is a function that writes to the request's handler."""
    content = body if isinstance(body, bytes) else json.dumps(body).encode()

    def write(handler):
        handler.send_response(status)
        for name, value in ({"Content_Length": len(content)} | headers).items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(content)

    return write


def says(content, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": content} | message, "finish_reason": finish_reason}
    return answer(body={"model": "mock-1", "choices": [choice]})


class MockModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answers, self.requests = [], []
        self.closing = threading.Event()

    def will(self, *answers):
        """Text stands for a reply. The last answer is repeated."""
        self.answers = [says(item) if isinstance(item, str) else item for item in answers]
        self.requests.clear()

    @property
    def heard(self):
        return json.dumps([request["body"] for request in self.requests])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, answers = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.answers
        self.server.requests.append({"path": self.path, "key": self.headers["Authorization"], "body": body})
        with contextlib.suppress(ConnectionError):
            (answers.pop(0) if len(answers) > 1 else answers[0])(self)

    def do_GET(self):
        self.server.requests.append({"path": self.path, "key": self.headers["Authorization"], "body": None})

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def listening():
    with MockModel() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


@contextlib.contextmanager
def configured(monkeypatch):
    with listening() as server:
        for name, value in {"URL": server.url, "MODEL": "small", "API_KEY": KEY}.items():
            monkeypatch.setenv(f"WEIR_LLM_{name}", value)
        yield server
