"""Asks a TLS server on loopback, without its authority and then with it: own_authority.py GDD."""

import json
import ssl
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        choice = {"message": {"content": "Because."}, "finish_reason": "stop"}
        body = json.dumps({"choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def make_certificate(folder: Path, name: str, options: str = "") -> None:
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2"
        f" -subj /CN={name} -keyout {name}.key -out {name}.pem {options}"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


def ask(folder: Path, port: int, authority: str) -> tuple[dict[str, Any], str]:
    done = subprocess.run(
        [sys.argv[1], "--json", "ask", "--peer", "openai", "Why?"],
        cwd=folder,
        env={
            "HOME": str(folder),
            "OPENAI_API_KEY": "made-up",
            "OPENAI_BASE_URL": f"https://127.0.0.1:{port}",
            "SSL_CERT_FILE": str(folder / f"{authority}.pem"),
        },
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    return json.loads(done.stdout), done.stderr


def main(folder: Path) -> None:
    make_certificate(folder, "company")
    make_certificate(folder, "other")
    make_certificate(
        folder,
        "gateway",
        "-CA company.pem -CAkey company.key"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE",
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "gateway.pem", folder / "gateway.key")
    server = HTTPServer(("127.0.0.1", 0), Model)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    result, stderr = ask(folder, server.server_port, "other")
    assert result["error"]["class"] == "bad_request", result
    assert "SSL_CERT_FILE" in result["error"]["fix"], result
    assert "trying again" not in stderr, stderr
    print("ok: an unknown authority is final, and the fix names SSL_CERT_FILE")
    result, stderr = ask(folder, server.server_port, "company")
    assert result["text"] == "Because.", stderr
    print("ok: the authority in SSL_CERT_FILE is trusted")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
