"""A stand-in for the wwPDB's server."""

from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        mirror = self.server
        mirror.requests.append(self.path)
        fault = mirror.faults.pop(0) if mirror.faults else None
        content = mirror.files.get(self.path)
        if content is None or isinstance(fault, int):
            return self.send_error(fault or 404)
        if fault == "page":
            content = b"<html>Sign in to use this network</html>"
        self.send_response(200)
        if fault != "cut, no length":
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault in ("cut", "cut, no length", "stall") else content)
        if fault == "stall":
            mirror.stalled.set()
            mirror.closing.wait(60)

    def log_message(self, *_):
        pass


@contextmanager
def serve_mirror():
    """Serves `files` by URL path. Each of `faults` spoils one reply: a status, "cut", "page" or "stall"."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mirror:
        mirror.files, mirror.faults, mirror.requests = {}, [], []
        mirror.stalled, mirror.closing = Event(), Event()
        mirror.url = f"http://127.0.0.1:{mirror.server_port}"
        Thread(target=mirror.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield mirror
        finally:
            mirror.closing.set()
            mirror.shutdown()
