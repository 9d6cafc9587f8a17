"""Workers on the nodes of a Ray cluster. It needs the extra `ray`, and Scoter on every node."""

import atexit
import pathlib
import secrets
from collections.abc import Iterable
from typing import Any

try:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("scoter.ray needs Ray. Install it with `pip install ray`") from error

from scoter._frame import Path, Paths, listed_paths
from scoter._ray_worker import ScoterWorker, free_address
from scoter._session import Session

__all__ = ["start"]

_STOP_SECONDS = 10


class _RaySession(Session):
    def __init__(
        self, actors: dict[str, Any], database: Path, token: str, plugins: Paths, copies: object
    ) -> None:
        super().__init__(list(actors), database, token=token, plugins=plugins)
        self._actors = actors
        self._copies = copies  # Ray keeps them for a restart only while someone refers to them
        atexit.register(self.close)  # which also keeps the workers for frames that outlive this

    def close(self) -> None:
        super().close()
        atexit.unregister(self.close)
        _release(self._actors)


def _release(actors: dict[str, Any]) -> None:
    if actors and ray.is_initialized():
        stopped = [actor.stop.remote() for actor in actors.values()]
        ray.wait(stopped, num_returns=len(stopped), timeout=_STOP_SECONDS)
        for actor in actors.values():
            ray.kill(actor)
    actors.clear()


def _reservations(cpus: int | None, memory: int | None) -> list[tuple[Any, int, int]]:
    for name, value in (("cpus", cpus), ("memory", memory)):
        if value is not None and (not isinstance(value, int) or value < 1):
            raise ValueError(f"{name} must be a whole number above 0, not {value!r}")
    found = []
    for node in ray.nodes():  # type: ignore[no-untyped-call]
        has_cpus, has_memory = (int(node["Resources"].get(key, 0)) for key in ("CPU", "memory"))
        if node["Alive"] and has_cpus >= (cpus or 1) and has_memory >= (memory or 1):
            found.append((node, cpus or has_cpus, memory or has_memory))
    if not found:
        raise RuntimeError(f"No node of Ray has {cpus or 1} CPUs and {memory or 1} bytes of memory")
    return found


def start(
    *,
    cpus: int | None = None,
    memory: int | None = None,
    options: Iterable[str] = (),
    database: Path = ":memory:",
    timeout: float = 120,
    plugins: Paths = (),
) -> Session:
    """Starts a worker on each node that is large enough. Closing the session releases them.

    Each reserves `cpus`, and `memory` in bytes; by default all that its node has. `options` are
    more flags of `scoter worker`. Beyond loopback they must give TLS or `--trusted-network`.
    Each worker gets a copy of the files of `plugins`.
    """
    if isinstance(options, str):
        raise TypeError(f"options must be a list of words, such as {options.split()!r}")
    given = list(options)
    for flag, value in (("--log-level", "warning"), ("--drain-seconds", "0")):
        if not any(word.startswith(flag) for word in given):
            given += [flag, value]
    files = listed_paths(plugins)
    contents = [(file.name, file.read_bytes()) for file in map(pathlib.Path, files)]
    if not ray.is_initialized():
        ray.init()
    copies = [(name, ray.put(content)) for name, content in contents]
    token = secrets.token_hex(16)
    actors: dict[str, Any] = {}
    try:
        reserved = _reservations(cpus, memory)
        places = [NodeAffinitySchedulingStrategy(node["NodeID"], False) for node, *_ in reserved]
        # A worker keeps its address through restarts, so the session finds it again.
        addresses = [
            ray.remote(free_address)
            .options(num_cpus=0, scheduling_strategy=place)
            .remote(node["NodeManagerAddress"])
            for (node, *_), place in zip(reserved, places, strict=True)
        ]
        for address, place, (_, threads, size) in zip(
            ray.get(addresses), places, reserved, strict=True
        ):
            limits = ["--threads", str(threads), "--memory-limit", f"{size}B"]
            actors[address] = (
                ray.remote(ScoterWorker)
                .options(num_cpus=threads, memory=size, max_restarts=-1, scheduling_strategy=place)
                .remote(["--listen", address, *limits, *given], token, copies)
            )
        _require_started(actors, timeout)
        return _RaySession(actors, database, token, files, copies)
    except BaseException:
        _release(actors)
        raise


def _require_started(actors: dict[str, Any], timeout: float) -> None:
    answers = {actor.failure.remote(): address for address, actor in actors.items()}
    done, waiting = ray.wait(list(answers), num_returns=len(answers), timeout=timeout)
    for answer in waiting:
        ray.kill(actors.pop(answers[answer]))
    if waiting:
        raise TimeoutError(
            f"Ray found no room for a worker at {answers[waiting[0]]} in {timeout:g} s. Other jobs "
            "may hold the node's CPUs or memory: ask for less with `cpus` and `memory`"
        )
    for answer in done:
        if failure := ray.get(answer):
            raise RuntimeError(f"The worker at {answers[answer]} didn't start: {failure}")
