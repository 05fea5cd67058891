"""The explorer's HTTP server: static files, and each view's data as JSON."""

import dataclasses
import json
import mimetypes
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import numpy as np

from courtyard import InputError
from experiments.explorer.maze import MAZE_VIEW
from experiments.explorer.nudge import NUDGE_VIEW

VIEWS = {"nudge": NUDGE_VIEW, "maze": MAZE_VIEW}
STATIC_FILES = {f"/{path.name}": path for path in Path(__file__).with_name("static").iterdir()}
LOOPBACK_NAMES = ("127.0.0.1", "localhost")


class ExplorerServer(ThreadingHTTPServer):
    """A server that listens only on the loopback interface."""

    def __init__(self, port: int) -> None:
        """Bind to `port`, or to a free port if it is 0."""
        super().__init__((LOOPBACK_NAMES[0], port), RequestHandler)
        self.url = f"http://{LOOPBACK_NAMES[0]}:{self.server_port}"


class RequestHandler(BaseHTTPRequestHandler):
    """Serves `/`, the files in static/, `/api/controls` and `/api/VIEW?CONTROL=VALUE`."""

    def do_GET(self) -> None:
        """Answer one request."""
        url = urlsplit(self.path)
        endpoint = url.path.removeprefix("/api/")
        # Another host name means that a foreign page has pointed its DNS record at this machine.
        if self.headers.get("Host", "").partition(":")[0] not in LOOPBACK_NAMES:
            self._send_json({"error": f"Open the explorer at {' or '.join(LOOPBACK_NAMES)}."}, HTTPStatus.FORBIDDEN)
        elif path := STATIC_FILES.get("/index.html" if url.path == "/" else url.path):
            self._send_bytes(path.read_bytes(), f"{mimetypes.guess_file_type(path)[0]}; charset=utf-8")
        elif endpoint == "controls":
            self._send_json({name: list(map(dataclasses.asdict, view.controls)) for name, view in VIEWS.items()})
        elif view := VIEWS.get(endpoint):
            query = dict(parse_qsl(url.query, keep_blank_values=True))
            try:
                values = {c.name: c.parse_value(query.get(c.name, str(c.default))) for c in view.controls}
                self._send_json(view.compute(**values))
            except InputError as error:
                self._send_json({"error": str(error)}, HTTPStatus.BAD_REQUEST)
        else:
            self._send_json({"error": f"There is nothing at {url.path}."}, HTTPStatus.NOT_FOUND)

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing: the page polls the server."""

    def _send_json(self, body: Any, status: HTTPStatus = HTTPStatus.OK) -> None:
        self._send_bytes(json.dumps(body, default=_encode_array).encode(), "application/json", status)

    def _send_bytes(self, body: bytes, content_type: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        with suppress(ConnectionError):  # the page was closed or reloaded
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Content-Security-Policy", "default-src 'self'; img-src data:")
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(body)


def _encode_array(values: Any) -> Any:
    """Return nested lists, in which a value that is not finite, such as a hidden reading, is null."""
    array = np.asarray(values, float).round(4)
    return np.where(np.isfinite(array), array, None).tolist()  # type: ignore[call-overload]
