"""A provider and module registry on loopback, over TLS, with releases that GnuPG signs."""

import hashlib
import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TOKEN = "dummy-token"


class Registry(ThreadingHTTPServer):
    """Its API needs the token. Downloads, under /files/, are refused if they carry one."""

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.certificate = folder / "ca.pem"
        self.keyring = folder / "gnupg"
        self.bodies: dict[str, bytes] = {}
        self.module_locations: dict[str, str] = {}
        self.socket = tls_context(folder).wrap_socket(self.socket, server_side=True)
        self.keyring.mkdir(mode=0o700)
        self.gpg("--passphrase=", "--quick-generate-key", "Publisher <publisher@example.invalid>", "rsa2048", "sign")
        self.put("/.well-known/terraform.json", {"providers.v1": "/providers/", "modules.v1": "/modules/"})
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_close(self) -> None:
        subprocess.run(["gpgconf", "--homedir", self.keyring, "--kill", "gpg-agent"], check=False)
        super().server_close()

    def gpg(self, *arguments: str, data: bytes = b"") -> bytes:
        command = ["gpg", "--homedir", str(self.keyring), "--batch", "--pinentry-mode=loopback", *arguments]
        return subprocess.run(command, input=data, capture_output=True, check=True).stdout

    def put(self, path: str, document: object) -> None:
        self.bodies[path] = json.dumps(document).encode()

    def publish_provider(self, name: str, version: str, archives: dict[str, bytes]) -> None:
        """Publishes acme/NAME, with an archive for each platform."""
        files = {platform: f"terraform-provider-{name}_{version}_{platform}.zip" for platform in archives}
        digests = {platform: hashlib.sha256(archive).hexdigest() for platform, archive in archives.items()}
        checksums = "".join(f"{digests[platform]}  {files[platform]}\n" for platform in archives).encode()
        self.bodies["/files/SHA256SUMS"] = checksums
        self.bodies["/files/SHA256SUMS.sig"] = self.gpg("--detach-sign", data=checksums)
        self.put(f"/providers/acme/{name}/versions", {"versions": [{"version": version, "protocols": ["5.0"]}]})
        for platform, archive in archives.items():
            system, processor = platform.split("_")
            self.bodies[f"/files/{platform}.zip"] = archive
            download = {
                "protocols": ["5.0"],
                "os": system,
                "arch": processor,
                "filename": files[platform],
                "shasum": digests[platform],
                "download_url": f"/files/{platform}.zip",
                "shasums_url": "/files/SHA256SUMS",
                "shasums_signature_url": "/files/SHA256SUMS.sig",
                "signing_keys": {"gpg_public_keys": [{"ascii_armor": self.gpg("--armor", "--export").decode()}]},
            }
            self.put(f"/providers/acme/{name}/{version}/download/{system}/{processor}", download)

    def publish_module(self, name: str, archives: dict[str, bytes]) -> None:
        """Publishes acme/NAME/any, with a zip for each version."""
        base = f"/modules/acme/{name}/any"
        self.put(f"{base}/versions", {"modules": [{"versions": [{"version": version} for version in archives]}]})
        for version, archive in archives.items():
            self.module_locations[f"{base}/{version}/download"] = f"/files/{name}-{version}.zip"
            self.bodies[f"/files/{name}-{version}.zip"] = archive


class Handler(BaseHTTPRequestHandler):
    server: Registry

    def do_GET(self) -> None:
        body, location = self.server.bodies.get(self.path), self.server.module_locations.get(self.path)
        is_download = self.path.startswith("/files/") or self.path.endswith(".zip")
        if self.headers["Authorization"] != (None if is_download else f"Bearer {TOKEN}"):
            status, body = 403, b""
        else:
            status = 204 if location else 404 if body is None else 200
        self.send_response(status)
        if location:
            self.send_header("X-Terraform-Get", location)
        self.send_header("Content-Type", "application/octet-stream" if is_download else "application/json")
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, format: str, *args: object) -> None:
        pass


def tls_context(folder: Path) -> ssl.SSLContext:
    """Makes an authority, and with it a certificate for 127.0.0.1."""
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2"
    for arguments in (
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        (
            "-subj /CN=registry -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key"
            " -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
        ),
    ):
        subprocess.run(f"{request} {arguments}".split(), cwd=folder, capture_output=True, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    return context
