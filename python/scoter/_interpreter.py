"""The process in which a head or a worker runs users' code. src/execution/python starts it.

On the socket that is its file 3, it first sends one byte, and then answers each request. A message
is the sizes of its parts, in 8 bytes each, and then the parts.

    request: a JSON header, the code unless it has that, and rows in Arrow's IPC format
    reply:   a JSON header, and rows unless that names a fault
"""

from __future__ import annotations

import contextlib
import json
import os
import pickle
import socket
import struct
import sys
import time
import traceback
from pathlib import Path
from typing import Any

import pyarrow as pa

from scoter._callers import Caller, Header
from scoter._fitting import UnfitError

SOCKET_FILE = 3
MOST_MESSAGE_LETTERS = 20_000
STARTED = time.time()


class SetupError(Exception):
    """This Python can't run the code."""


class StaleError(Exception):
    """A new process must run it."""


def has_changed(module: object) -> bool:
    file = vars(module).get("__file__") if hasattr(module, "__dict__") else None
    try:
        return isinstance(file, str) and STARTED < Path(file).stat().st_mtime < time.time()
    except OSError:
        return False


def load(code: bytes, is_first: bool) -> Caller:
    version, program, folders, current, inner = pickle.loads(code)
    if version != sys.version_info[:2]:
        raise SetupError(
            "the head has Python {}.{}, and this is {}.{}".format(*version, *sys.version_info)
        )
    is_heads_twin = "--one-head" in sys.argv and program == sys.executable
    if is_heads_twin:
        folders += [folder for folder in sys.path if folder not in folders]
    # A module of that name may be another one by now.
    is_moved = is_heads_twin and folders != sys.path
    if not is_first and (is_moved or any(map(has_changed, list(sys.modules.values())))):
        raise StaleError
    if is_heads_twin:
        sys.path[:] = folders
    sys.path_importer_cache.clear()
    caller: Caller = pickle.loads(inner)

    def in_the_heads_folder(rows: pa.Table, header: Header) -> pa.Table:
        with contextlib.suppress(FileNotFoundError):
            os.chdir(current)
        return caller(rows, header)

    return in_the_heads_folder if is_heads_twin else caller


def fault_of(error: BaseException) -> Header:
    frames = error.__traceback__
    while frames and Path(frames.tb_frame.f_code.co_filename).parent == Path(__file__).parent:
        frames = frames.tb_next
    kinds: dict[type, str] = {StaleError: "stale", SetupError: "setup"}
    fault = error.kind if isinstance(error, UnfitError) else kinds.get(type(error))
    message = str(error)
    if not fault:
        trace = "".join(traceback.format_exception(type(error), error, frames))
        fault = "setup" if isinstance(error, ModuleNotFoundError) else "raised"
        first = f"{type(error).__name__}: {message[:1000]}"
        is_short = fault == "setup" or not frames
        message = first if is_short else f"{first}\n\n{trace[-MOST_MESSAGE_LETTERS:]}"
    message = message.replace("\0", "\\0").encode(errors="backslashreplace").decode()
    return {"fault": fault, "message": message[: 2 * MOST_MESSAGE_LETTERS]}


class Interpreter:
    def __init__(self) -> None:
        self._socket = socket.socket(fileno=SOCKET_FILE)
        self._socket.set_inheritable(False)
        self._callers: dict[str, Caller] = {}
        self._is_new = True

    def serve(self) -> None:
        self._socket.sendall(b"+")
        while True:
            header, code, rows = map(self._receive, struct.unpack("3Q", self._receive(24)))
            try:
                reply, result = self._answer(json.loads(header.to_pybytes()), code, rows)
            except BaseException as error:
                reply, result = fault_of(error), pa.py_buffer(b"")
            text = json.dumps(reply).encode()
            self._socket.sendall(struct.pack("2Q", len(text), len(result)) + text)
            self._socket.sendall(result)
            del code, rows, result

    def _receive(self, size: int) -> Any:
        buffer: Any = pa.allocate_buffer(size)
        rest = memoryview(buffer)
        while rest:
            got = self._socket.recv_into(rest)
            if not got:
                os._exit(0)
            rest = rest[got:]
        return buffer

    def _answer(self, header: Header, code: Any, rows: Any) -> tuple[Header, Any]:
        key, cpu = header["key"], time.process_time()
        if len(code):
            kept = (*header["keep"], key)
            self._callers = {k: caller for k, caller in self._callers.items() if k in kept}
            if key not in self._callers:
                is_first, self._is_new = self._is_new, False
                self._callers[key] = load(code, is_first)
        start = time.perf_counter()
        table = self._callers[key](pa.ipc.open_stream(rows).read_all(), header)
        seconds = time.perf_counter() - start
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        return {"seconds": seconds, "cpu": time.process_time() - cpu}, sink.getvalue()
