"""The live page's server. It listens on loopback, and answers only its own page."""

import json
import math
import secrets
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from keras_gaze.errors import GazeError
from keras_gaze.files import PathLike
from keras_gaze.pictures import decode_picture
from keras_gaze.tracking.estimator import GazeEstimator
from keras_gaze.tracking.live.sitting import Sitting

_MAX_BODY_BYTES = 16 << 20
_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    **{f"/{name}.js": (f"{name}.js", "text/javascript") for name in ("page", "stage", "server")},
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class LiveServer(ThreadingHTTPServer):
    """Profiles and tables go into `folder`. Port 0 takes any that is free."""

    def __init__(self, estimator: GazeEstimator, folder: PathLike, port: int = 0) -> None:
        self._sitting = Sitting(estimator, Path(folder))
        self._ticket, self._lock = "", threading.Lock()
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise GazeError(f"Cannot listen on port {port}: {error}. Choose another.") from None
        self.url = f"http://127.0.0.1:{self.server_port}/"

    def server_close(self) -> None:
        super().server_close()
        with self._lock:
            self._sitting.close()

    def answer(self, action: str, query: dict[str, str], body: bytes) -> dict[str, Any]:
        def numbers(name: str, count: int) -> Any:
            values = tuple(map(float, query[name].split(",")))
            if len(values) != count or not all(map(math.isfinite, values)):
                raise ValueError(name)
            return values

        with self._lock:
            if action == "/start":
                self._sitting.restart()
                self._ticket = secrets.token_hex(8)
                return {"ticket": self._ticket}
            if not self._ticket or query["ticket"] != self._ticket:
                raise GazeError("Another tab has taken over. Reload this one to go on here.")
            if action == "/frame":
                target_px = numbers("target_px", 2) if "target_px" in query else None
                return self._sitting.frame(decode_picture(body), numbers("time_s", 1)[0], target_px)
            if action == "/forget":
                self._sitting.forget_targets()
            elif action == "/choose":
                self._sitting.choose(int(query["face"]))
            elif action == "/calibrate":
                self._sitting.calibrate(
                    screen_size_px=numbers("size_px", 2),
                    screen_origin_px=numbers("origin_px", 2),
                    screen_width_mm=numbers("width_mm", 1)[0] or None,
                )
            else:
                raise KeyError(action)
            return {}


class _Handler(BaseHTTPRequestHandler):
    server: LiveServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if not self._is_addressed_here():
            self.send_error(HTTPStatus.FORBIDDEN)
        elif (path := urlsplit(self.path).path) not in _FILES:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            name, kind = _FILES[path]
            self._send(HTTPStatus.OK, kind, Path(__file__).with_name(name).read_bytes())

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if (
            not self._is_addressed_here()
            or self.headers["Origin"] != f"http://{self.headers['Host']}"
        ):
            self.send_error(HTTPStatus.FORBIDDEN)
            return
        if not length.isdecimal() or int(length) > _MAX_BODY_BYTES:
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
            return
        address, body = urlsplit(self.path), self.rfile.read(int(length))
        try:
            status = HTTPStatus.OK
            reply = self.server.answer(address.path, dict(parse_qsl(address.query)), body)
        except (GazeError, OSError) as error:
            status, reply = HTTPStatus.BAD_REQUEST, {"error": str(error)}
        except (KeyError, ValueError) as error:
            status, reply = HTTPStatus.BAD_REQUEST, {"error": f"The request is malformed: {error}"}
        self._send(status, "application/json", json.dumps(reply).encode())

    def _is_addressed_here(self) -> bool:
        """Another site's name could be made to point at loopback."""
        return self.headers.get("Host", "").rsplit(":", 1)[0] in ("127.0.0.1", "localhost")

    def _send(self, status: HTTPStatus, kind: str, content: bytes) -> None:
        self.send_response(status)
        own = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(content))}
        for name, value in (_HEADERS | own).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def handle(self) -> None:
        with suppress(ConnectionError):  # A tab was closed.
            super().handle()

    def log_message(self, *arguments: Any) -> None:
        """A line for every frame would drown the terminal."""
