"""What the servers of these checks stand on: a certificate, a proxy that leads only to them, and a small framework."""

import json
import select
import socket
import socketserver
import ssl
import subprocess
import threading
import time
import urllib.parse
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from .state_servers import is_listening

# No name under .test exists, so a client that passed the proxy by would reach nothing.
NAMES = "IP:127.0.0.1,DNS:cloud.test,DNS:oauth.test,DNS:azure.test,DNS:*.blob.azure.test"


@dataclass
class Certificate:
    pem: Path
    key: Path


def certificate(folder: Path) -> Certificate:
    made = Certificate(folder / "server.crt", folder / "server.key")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=servers -addext basicConstraints=CA:FALSE".split()
    command += ["-addext", f"subjectAltName={NAMES}", "-keyout", str(made.key), "-out", str(made.pem)]
    subprocess.run(command, check=True, capture_output=True)
    return made


@dataclass
class Request:
    method: str
    path: list[str]
    query: dict[str, str]
    headers: Message
    body: bytes


# A status, a body that is bytes or else JSON, and headers.
Answer = tuple[int, object, dict[str, str]]


@contextmanager
def running(server: socketserver.TCPServer, tls: Certificate | None = None) -> Iterator[int]:
    if tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tls.pem, tls.key)
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


class QuietServer(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serving(answer: Callable[[Request], Answer], tls: Certificate | None = None) -> Iterator[int]:
    """Gives the port. One request is answered at a time."""
    turn = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def handle(self) -> None:
            # The checks kill clients.
            with suppress(ConnectionError, ssl.SSLError):
                super().handle()

        def body(self) -> bytes:
            if self.headers["Transfer-Encoding"] != "chunked":
                return self.rfile.read(int(self.headers.get("Content-Length", 0)))
            chunks = []
            while size := int(self.rfile.readline(), 16):
                chunks.append(self.rfile.read(size + 2)[:-2])
            self.rfile.readline()
            return b"".join(chunks)

        def serve(self) -> None:
            url = urllib.parse.urlsplit(self.path)
            path = [urllib.parse.unquote(part) for part in url.path.strip("/").split("/")]
            request = Request(self.command, path, dict(urllib.parse.parse_qsl(url.query)), self.headers, self.body())
            with turn:
                status, body, headers = answer(request)
                content = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

        def log_message(self, format: str, *args: object) -> None:
            pass

    with running(QuietServer(("127.0.0.1", 0), Handler), tls) as port:
        yield port


def relay(near: socket.socket, far: socket.socket) -> None:
    """Passes on what either end sends, until one of them closes."""
    other = {near: far, far: near}
    while True:
        for end in select.select(list(other), [], [])[0]:
            if not (data := end.recv(1 << 16)):
                return
            other[end].sendall(data)


@contextmanager
def proxy(ports: dict[str, int], refused: list[str]) -> Iterator[int]:
    """Tunnels to the ports of these hosts on loopback. It refuses all else, and notes what that was."""

    class Tunnel(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def refuse(self) -> None:
            refused.append(self.path)
            self.send_error(403)

        do_GET = do_POST = do_PUT = refuse

        def do_CONNECT(self) -> None:
            port = ports.get(self.path.removesuffix(":443"))
            if not port:
                return self.refuse()
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)) as far:
                far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                relay(self.connection, far)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with running(QuietServer(("127.0.0.1", 0), Tunnel)) as port:
        yield port


@contextmanager
def program(command: list[str], folder: Path, port: int, is_ready: Callable[[], bool] = lambda: True) -> Iterator[None]:
    """Runs a server that keeps nothing of value, with none of this machine's variables."""
    log = folder / f"{port}.log"
    environment = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(folder)}
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output) as server,
    ):
        try:
            deadline = time.monotonic() + 600
            while not (is_listening(port) and is_ready()):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()[-4000:]
                time.sleep(0.3)
            yield
        finally:
            server.kill()
