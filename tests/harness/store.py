"""MinIO on loopback, and a proxy in front of it that records requests and spoils some."""

import http.client
import os
import secrets
import socket
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pyarrow import fs

from harness.servers import START_SECONDS, free_port

RESET = 0  # as a fault: close the connection without an answer


@dataclass
class Store:
    endpoint: str
    key: str
    secret: str

    def create_secret(self, name: str = "store", endpoint: str = "", more: str = "") -> str:
        return f"""CREATE OR REPLACE SECRET {name} (TYPE s3, KEY_ID '{self.key}',
            SECRET '{self.secret}', ENDPOINT '{endpoint or self.endpoint}', URL_STYLE 'path',
            USE_SSL false {more})"""

    def _files(self) -> fs.S3FileSystem:
        return fs.S3FileSystem(
            access_key=self.key,
            secret_key=self.secret,
            endpoint_override=self.endpoint,
            region="us-east-1",
            scheme="http",
            allow_bucket_creation=True,
        )

    def new_bucket(self) -> str:
        name = f"b{secrets.token_hex(6)}"
        self._files().create_dir(name)
        return f"s3://{name}"

    def keys(self, url: str) -> list[str]:
        folder = url.removeprefix("s3://")
        found = self._files().get_file_info(
            fs.FileSelector(folder, allow_not_found=True, recursive=True)
        )
        return sorted(file.path.removeprefix(f"{folder}/") for file in found if file.is_file)


def _is_ready(endpoint: str) -> bool:
    with suppress(OSError), closing(http.client.HTTPConnection(endpoint)) as connection:
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    return False


@contextmanager
def minio() -> Iterator[Store]:
    store = Store(f"127.0.0.1:{free_port()}", "tester", secrets.token_hex(12))
    settings = {
        "ROOT_USER": store.key,
        "ROOT_PASSWORD": store.secret,
        "UPDATE": "off",
        "BROWSER": "off",
    }
    environment = os.environ | {f"MINIO_{name}": value for name, value in settings.items()}
    with tempfile.TemporaryDirectory() as folder:
        command = ["minio", "server", "--quiet", "--address", store.endpoint]
        command += ["--certs-dir", f"{folder}/certs", f"{folder}/data"]
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
            try:
                deadline = time.monotonic() + START_SECONDS
                while not _is_ready(store.endpoint):
                    if time.monotonic() > deadline or process.poll() is not None:
                        raise RuntimeError("MinIO didn't start")
                    time.sleep(0.1)
                yield store
            finally:
                process.kill()


@dataclass
class Request:
    method: str
    path: str
    copies: bool
    sent: int
    headers: Message
    received: int = 0
    fault: int | None = None


class Proxy(ThreadingHTTPServer):
    """`spoil` may wait, and gives the status to answer with in place of the store, or RESET."""

    request_queue_size = 128

    def __init__(self, store: Store) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.store = store
        self.endpoint = f"127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.running: set[int] = set()  # the threads that relay one now
        self.spoil: Callable[[Request], int | None] = lambda _: None

    def handle_error(self, *_: object) -> None:
        """A client that hangs up is no news."""


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def relay(self) -> None:
        self.server.running.add(threading.get_ident())
        try:
            self.pass_on()
        finally:
            self.server.running.remove(threading.get_ident())

    def pass_on(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        copies = "x-amz-copy-source" in self.headers
        request = Request(self.command, self.path, copies, len(body), self.headers)
        self.server.requests.append(request)
        request.fault = self.server.spoil(request)
        if request.fault == RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
        elif request.fault:
            self.answer(request.fault, [], b"")
        else:
            with closing(http.client.HTTPConnection(self.server.store.endpoint)) as store:
                headers = {name: value for name, value in self.headers.items() if name != "Expect"}
                store.request(self.command, self.path, body, headers)
                response = store.getresponse()
                content = response.read()
            request.received = len(content)
            self.answer(response.status, response.getheaders(), content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def answer(self, status: int, headers: list[tuple[str, str]], content: bytes) -> None:
        self.send_response_only(status)
        passed = {name.title(): value for name, value in headers if name != "Transfer-Encoding"}
        for name, value in ({"Content-Length": str(len(content))} | passed).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


@contextmanager
def proxy(store: Store) -> Iterator[Proxy]:
    with Proxy(store) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
