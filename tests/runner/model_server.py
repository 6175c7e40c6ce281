"""A real HTTP server on loopback that plays a script, and speaks both vendors' protocols."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

KEY = "sk-test-5f3a9c"


class Seen(NamedTuple):
    path: str
    headers: dict
    body: dict
    at: float


def says(text="yes", model="small-1", *, cut=False):
    def act(handler):
        if handler.path.endswith("/messages"):
            usage = {"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 2}
            blocks = [{"type": "thinking", "thinking": "no"}, {"type": "text", "text": text}]
            body = {
                "content": None if text is None else blocks,
                "stop_reason": "max_tokens" if cut else "end_turn",
            }
        else:
            usage = {"prompt_tokens": 10, "completion_tokens": 2}
            choice = {"message": {"content": text}, "finish_reason": "length" if cut else "stop"}
            body = {"choices": [choice]}
        sends(200, body | {"model": model, "usage": usage})(handler)

    return act


def sends(status, body, **headers):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()

    def act(handler):
        handler.send_response(status)
        for name, value in (headers | {"content_length": len(data)}).items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(data)

    return act


def refuses(status, message="no", *, wait_ms=1, **error):
    return sends(status, {"error": {"message": message, **error}}, retry_after_ms=wait_ms)


def drops(handler):
    handler.close_connection = True


def drips(handler):
    handler.send_response(200)
    handler.send_header("content-length", "1000000")
    handler.end_headers()
    handler.close_connection = True
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b" ")


def hangs(handler):
    handler.server.closing.wait()
    handler.close_connection = True


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def do_POST(self):
        length = int(self.headers["content-length"])
        data = self.rfile.read(length)
        if len(data) < length:
            raise ConnectionAbortedError
        headers = {name.lower(): value for name, value in self.headers.items()}
        server = self.server
        with server.changed:
            self.body = json.loads(data)
            server.seen.append(Seen(self.path, headers, self.body, time.monotonic()))
            act = server.script.pop(0) if len(server.script) > 1 else server.script[0]
            server.changed.notify_all()
        act(self)

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen = []
        self.script = [says()]
        self.changed = threading.Condition()
        self.closing = threading.Event()

    def plays(self, *script):
        """One act a request; the last repeats."""
        with self.changed:
            self.script = list(script)

    def wait_for_requests(self, number):
        with self.changed:
            assert self.changed.wait_for(lambda: len(self.seen) >= number, timeout=60)


@contextlib.contextmanager
def serving():
    with ModelServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
