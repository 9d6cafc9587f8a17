"""A worker or server whose log is followed, so that a signal can strike at a chosen event."""

import http.client
import json
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from harness import processes

STEPS = ("attempt_started", "attempt_finished")


class Watched:
    def __init__(self, started: processes.Worker) -> None:
        self.process = started.process
        self.address = started.address
        self.events: list[dict[str, Any]] = []
        self.struck = False
        self._plan: tuple[int, int] | None = None
        self._lock = threading.Lock()

    def strike(self, fate: int, after_steps: int) -> None:
        """Sends a signal once so many more attempts have started or finished."""
        with self._lock:
            self._plan, self.struck = (fate, after_steps), False

    def spare(self) -> bool:
        """Calls the signal off, and tells whether it has been sent already."""
        with self._lock:
            self._plan = None
            return self.struck

    def logged(self, *names: str) -> list[dict[str, Any]]:
        return [event for event in self.events if event["event"] in names]

    def reread(self) -> dict[str, Any]:
        """Has a server read its file of users again, and gives what it logs of that."""
        count = len(self.logged("users_read", "users_refused"))
        self.process.send_signal(signal.SIGHUP)
        assert processes.eventually(lambda: len(self.logged("users_read", "users_refused")) > count)
        return self.logged("users_read", "users_refused")[-1]

    def get(self, path: str) -> tuple[int, str]:
        assert processes.eventually(lambda: self.logged("monitoring"))
        with closing(http.client.HTTPConnection(self.logged("monitoring")[0]["address"])) as web:
            web.request("GET", path)
            response = web.getresponse()
            return response.status, response.read().decode()

    def metrics(self) -> dict[str, float]:
        lines = self.get("/metrics")[1].splitlines()
        return {line.split()[0]: float(line.split()[1]) for line in lines if line[0] != "#"}

    def follow(self) -> None:
        for line in self.process.stderr or ():
            event = json.loads(line) if line.startswith("{") else {"event": "text", "text": line}
            with self._lock:
                if self._plan and event["event"] in STEPS:
                    fate, left = self._plan
                    self._plan = (fate, left - 1) if left > 1 else None
                    if not self._plan:
                        self.struck = True
                        self.process.send_signal(fate)
            self.events.append(event)


@contextmanager
def watched(*options: object, **keywords: Any) -> Iterator[Watched]:
    options = (*options, "--log-level", "debug", "--http", "127.0.0.1:0")
    with processes.worker(*options, stderr=subprocess.PIPE, **keywords) as started:
        own = Watched(started)
        follower = threading.Thread(target=own.follow)
        follower.start()
        try:
            yield own
        finally:
            own.process.kill()
            follower.join()
