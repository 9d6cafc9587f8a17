"""TPC-H with each worker in a network namespace of its own."""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from harness import isolation, processes, suites
from harness.answers import Answer, Connection, ask, difference

WORKERS = 2


def run(command: str) -> str:
    return subprocess.check_output(command.split(), text=True)


def make_network(rate: str) -> None:
    """A bridge, which the head is on, with a link to each worker."""
    run("mount -t tmpfs none /run")
    run("ip link add switch type bridge")
    run("ip address add 10.0.0.100/24 dev switch")
    run("ip link set switch up")
    for n in range(1, WORKERS + 1):
        run(f"ip netns add w{n}")
        run(f"ip link add w{n} type veth peer name eth0 netns w{n}")
        run(f"ip link set w{n} master switch up")
        run(f"ip -n w{n} address add 10.0.0.{n}/24 dev eth0")
        run(f"ip -n w{n} link set eth0 up")
        run(f"ip -n w{n} link set lo up")
        if rate:
            run(f"tc -n w{n} qdisc add dev eth0 root tbf rate {rate} burst 256kb latency 50ms")


def sent_by_workers() -> int:
    links = json.loads(run("ip -json -statistics link show master switch"))
    return sum(link["stats64"]["rx"]["bytes"] for link in links)


def on_the_wire(head: Connection, queries: dict[str, str], answers: dict[str, Answer]) -> bool:
    right, written, before, start = 0, 0, sent_by_workers(), time.perf_counter()
    for name, sql in queries.items():
        right += difference(answers[name], ask(head, sql), ordered=False) is None
        written += sum(
            n for (n,) in head.execute("SELECT bytes_out FROM scoter_tasks()").fetchall()
        )
    print(
        f"{right} of {len(queries)} right in {time.perf_counter() - start:.1f} s;",
        f"{written / 1e6:.0f} MB between stages,",
        f"{(sent_by_workers() - before) / 1e6:.0f} MB on the wire",
        flush=True,
    )
    return right == len(queries)


def main() -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench network SF", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rate", default="", help="of each link, as tc takes it")
    options = parser.parse_args()
    make_network(options.rate)
    queries, views = suites.queries(options.data), suites.views(options.data)
    plain, start = processes.plain().execute(views), time.perf_counter()
    answers = {name: ask(plain, sql) for name, sql in queries.items()}
    print(f"DuckDB: {time.perf_counter() - start:.1f} s", flush=True)
    plain.close()
    with ExitStack() as stack:
        workers = [
            stack.enter_context(
                processes.worker(
                    *("--threads", 1, "--trusted-network"),
                    listen=f"10.0.0.{n}:7400",
                    prefix=["ip", "netns", "exec", f"w{n}"],
                )
            )
            for n in range(1, WORKERS + 1)
        ]
        head = processes.head(workers, min_task_bytes="4MiB").execute(views)
        holds = True
        for compression in ("auto", "off") if options.rate else ("auto",):
            print(f"compression {compression}: ", end="")
            holds &= on_the_wire(
                processes.configure(head, compression=compression), queries, answers
            )
    return holds


if __name__ == "__main__":
    if isolation.MARK not in os.environ:
        os.environ["PATH"] += ":/usr/sbin:/sbin"  # for ip and tc
        os.execvp(isolation.PREFIX[0], [*isolation.PREFIX, sys.executable, *sys.argv])
    sys.exit(0 if main() else 1)
