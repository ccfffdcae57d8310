"""Debian's sshd, an SSH agent and proxies, on loopback and with keys that are thrown away."""

import base64
import os
import socket
import socketserver
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from . import web
from .state_servers import free_port
from .workbench import installed

PROXY_PASSWORD = "dummy proxy password"


def quietly(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout


def key(path: Path, kind: str = "ed25519", *flags: str) -> Path:
    """Makes a private key, with its public key beside it. The comment is the file's name."""
    quietly("ssh-keygen", "-t", kind, "-N", "", "-C", path.name, *flags, "-f", path)
    return path


def public(private: Path) -> str:
    return private.with_name(private.name + ".pub").read_text()


def certify(private: Path, authority: Path, *flags: str) -> Path:
    quietly("ssh-keygen", "-s", authority, "-I", "test", *flags, f"{private}.pub")
    return Path(f"{private}-cert.pub")


def install() -> str:
    """Gives the path of sshd."""
    installed("debian_packages", "openssh-client", "openssl", "libwrap0", "libnss-wrapper")
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
    return str(installed("debian_server", "openssh-server", "usr/sbin/sshd"))


@contextmanager
def sshd(program: str, folder: Path, home: Path, password: str, settings: str) -> Iterator[int]:
    """Gives the port. Its users are in a file of its own, so the machine's accounts stay as they are."""
    port, ids = free_port(), f"{os.getuid()}:{os.getgid()}"
    hashed = quietly("openssl", "passwd", "-6", password).strip()
    users = [f"{name}:{hashed}:{ids}::{home}:/bin/sh\n" for name in ("tester", "twice", "walled")]
    (folder / "passwd").write_text("".join(users) + "sshd:x:65534:65534::/run/sshd:/bin/false\n")
    (folder / "group").write_text(f"tester:x:{os.getgid()}:\n")
    (folder / f"{port}.conf").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        PidFile none
        StrictModes no
        PermitRootLogin yes
        KbdInteractiveAuthentication no
        MaxStartups 100
        {settings}
        Match User twice
          AuthenticationMethods publickey,password
        Match User walled
          AllowTcpForwarding no
    """)
    # From 9.8 on, sshd shuts out an address after a few failed logins, and starts a second program.
    flags = []
    if (session := Path(program).parents[1] / "lib/openssh/sshd-session").exists():
        flags = ["-oPerSourcePenalties=no", f"-oSshdSessionPath={session}"]
        flags += [f"-oSshdAuthPath={path}" for path in session.parent.glob("sshd-auth")]
    accounts = [
        "LD_PRELOAD=libnss_wrapper.so",
        f"NSS_WRAPPER_PASSWD={folder}/passwd",
        f"NSS_WRAPPER_GROUP={folder}/group",
    ]
    with web.program(["env", *accounts, program, "-De", "-f", f"{folder}/{port}.conf", *flags], folder, port):
        yield port


@contextmanager
def agent(address: Path, keys: list[Path]) -> Iterator[None]:
    with subprocess.Popen(["ssh-agent", "-D", "-a", address], stdout=subprocess.DEVNULL) as process:
        try:
            while subprocess.run(
                ["env", f"SSH_AUTH_SOCK={address}", "ssh-add", "-q", *keys], capture_output=True
            ).returncode:
                assert process.poll() is None
                time.sleep(0.1)
            yield
        finally:
            process.kill()


@contextmanager
def proxy(ports: list[int], tls: web.Certificate | None = None) -> Iterator[int]:
    """Speaks HTTP and SOCKS5, and leads only to these ports on loopback, under the name `behind.test`.

    The user `eager` gets the server's first words in one piece with the proxy's answer.
    """

    class Handler(socketserver.StreamRequestHandler):
        rbufsize = 0

        def counted(self) -> bytes:
            return self.rfile.read(self.rfile.read(1)[0])

        def socks(self) -> tuple[str, str, bytes]:
            self.counted()
            self.wfile.write(b"\5\2")
            self.rfile.read(1)
            login = f"{self.counted().decode()}:{self.counted().decode()}"
            self.wfile.write(b"\1\0")
            self.rfile.read(4)
            destination = f"{self.counted().decode()}:{int.from_bytes(self.rfile.read(2))}"
            return login, destination, b"\5\0\0\1" + bytes(6)

        def http(self) -> tuple[str, str, bytes]:
            destination, login = self.rfile.readline().decode().split()[1], ""
            while line := self.rfile.readline().strip():
                if line.lower().startswith(b"proxy-authorization: basic "):
                    login = base64.b64decode(line.split()[-1]).decode()
            return login, destination, b"HTTP/1.1 200 OK\r\n\r\n"

        def handle(self) -> None:
            if (first := self.rfile.read(1)) not in (b"\5", b"C"):
                return
            login, destination, answer = self.socks() if first == b"\5" else self.http()
            port = {f"behind.test:{port}": port for port in ports}.get(destination)
            if not port or not login.endswith(f":{PROXY_PASSWORD}"):
                self.wfile.write(b"HTTP/1.1 407 No\r\n\r\n")
                return
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
                if login.startswith("eager:"):
                    self.wfile.write(answer + far.recv(1 << 16))
                else:
                    self.wfile.write(answer)
                    # Terraform would drop what came with the answer, so the client is heard first.
                    far.sendall(self.connection.recv(1 << 16))
                web.relay(self.connection, far)

    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
    server.daemon_threads = True
    with web.running(server, tls) as port:
        yield port
