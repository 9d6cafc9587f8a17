"""What runs on a node of a Ray cluster."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import ray

from scoter import _native

# After a restart, the worker before this one may still hold the port for a moment.
PORT_SECONDS = 10


def free_address(host: str) -> str:
    is_v6 = ":" in host
    with socket.socket(socket.AF_INET6 if is_v6 else socket.AF_INET) as probe:
        probe.bind((host, 0))
        return f"{f'[{host}]' if is_v6 else host}:{probe.getsockname()[1]}"


class ScoterWorker:
    """An actor that lives and dies with one `scoter worker`, so Ray restarts them together."""

    def __init__(self, options: list[str], token: str, plugins: list[tuple[str, Any]]) -> None:
        command = [str(Path(_native.extension_path()).parents[1] / "bin/scoter"), "worker"]
        command += ["--parent", str(os.getpid()), f"--python={sys.executable}", *options]
        self._is_stopping = False
        deadline = time.monotonic() + PORT_SECONDS
        # A worker that is ready has loaded its plug-ins, and needs their files no longer.
        with tempfile.TemporaryDirectory() as folder:
            for number, (name, content) in enumerate(plugins):
                copy = Path(folder, f"{number}-{name}")
                copy.write_bytes(ray.get(content))
                command += ["--plugin", str(copy)]
            self._failure = self._start(command, token)
            while "Can't listen on" in self._failure and time.monotonic() < deadline:
                time.sleep(0.2)
                self._failure = self._start(command, token)
        if not self._failure:
            self._follower = threading.Thread(target=self._follow)
            self._follower.start()

    def failure(self) -> str:
        """Why the worker didn't start, or nothing."""
        return self._failure

    def stop(self) -> None:
        self._is_stopping = True
        self._process.terminate()
        self._process.wait()

    def _start(self, command: list[str], token: str) -> str:
        self._process = subprocess.Popen(
            command,
            env=os.environ | {"SCOTER_TOKEN": token},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        said = ""
        for line in self._process.stdout or ():
            if line.startswith("listening on "):
                return ""
            said += line
        status = self._process.wait()
        return said.strip() or f"it ended with status {status}"

    def _follow(self) -> None:
        for line in self._process.stdout or ():
            print(line, end="", file=sys.stderr, flush=True)
        if not self._is_stopping:
            os._exit(1)
