"""A stand-in for the Hugging Face hub on the loopback interface, and a way to run against it."""

import hashlib
import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        repo, _, name = self.path.lstrip("/").partition("/resolve/")
        name, files = name.partition("/")[2], self.server.repos.get(repo, (404, "RepoNotFound"))
        body = files if isinstance(files, tuple) else files.get(name, (404, "EntryNotFound"))
        if isinstance(body, dict):
            body = body[self.command]
        if isinstance(body, tuple):
            return self.answer(body[0], b"", {"X-Error-Code": body[1], **dict(body[2:])})
        status = 200
        headers = {"ETag": hashlib.sha1(body).hexdigest(), "X-Repo-Commit": "c" * 40}
        if wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            body, status = body[int(wanted[1]) : int(wanted[2]) + 1], 206
        self.answer(status, body, headers)

    do_HEAD = do_GET

    def answer(self, status, body, headers):
        self.send_response(status)
        for key, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET":
            self.server.bytes_sent += len(body)
            self.wfile.write(body)

    def log_message(self, *args):
        pass


@contextmanager
def serving(repos):
    """`repos` maps an id to {file name: bytes}, or to a failure, which one file can also be.

    A failure is (status, error code), and then any (header, value) pairs. A file may also be
    {"HEAD": one answer, "GET": another}.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.repos, server.bytes_sent = repos, 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def dead_port():
    """A port of our own that refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def environment(port, home):
    """The hub is at `port`, its cache is under `home`, and there is no token and no proxy."""
    kept = {k: v for k, v in os.environ.items() if not re.match(r"(?i)hf_|hugging|.*_proxy$", k)}
    hub = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(home)}
    return kept | hub | {"HF_HUB_DISABLE_TELEMETRY": "1"}


def run_python(port, home, *args, **variables):
    env = environment(port, home) | variables
    return subprocess.run([sys.executable, *args], env=env, capture_output=True, text=True)
