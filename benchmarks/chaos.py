"""TPC-H queries on three workers, with a random fault in each."""

import argparse
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import duckdb
import psutil

from harness import processes, suites
from harness.answers import Answer, ask, difference
from harness.processes import eventually, load
from harness.watched import STEPS, Watched, watched

WORKERS = 3
HEARTBEAT_SECONDS = 2
HUNG_SECONDS = 60
SIGNALS = {"kill": signal.SIGKILL, "freeze": signal.SIGSTOP, "drain": signal.SIGTERM}


class Chaos(ExitStack):
    def __init__(self, folder: Path, spill: str, seed: int) -> None:
        super().__init__()
        self.chance = random.Random(seed)
        self.spill = spill
        self.workers = [self.start("127.0.0.1:0") for _ in range(WORKERS)]
        addresses = ",".join(worker.address for worker in self.workers)
        self.head = processes.head(addresses, heartbeat_seconds=HEARTBEAT_SECONDS)
        self.head.execute(suites.views(folder))
        self.watcher = processes.head(addresses, heartbeat_seconds=HEARTBEAT_SECONDS)
        self.counts = Counter[str]()
        self.cancel_seconds = 0.0

    def start(self, address: str) -> Watched:
        options = "--threads", 1, "--memory-limit", "200MB", "--spill-in", self.spill
        return self.enter_context(watched(*options, listen=address))

    def ask(self, sql: str) -> Answer:
        alarm = threading.Timer(HUNG_SECONDS, self.head.interrupt)
        alarm.start()
        answer = ask(self.head, sql)
        alarm.cancel()
        self.counts["hung"] += isinstance(answer.error, duckdb.InterruptException)
        return answer

    def steps(self, sql: str) -> int:
        """The fewest starts and ends of attempts that a worker sees in a query."""
        before = [len(worker.logged(*STEPS)) for worker in self.workers]
        self.ask(sql)
        time.sleep(0.1)
        return min(len(w.logged(*STEPS)) - n for w, n in zip(self.workers, before, strict=True))

    def ask_with_signal(self, sql: str, fault: str, steps: int) -> Answer:
        number = self.chance.randrange(WORKERS)
        victim = self.workers[number]
        victim.strike(SIGNALS[fault], self.chance.randint(1, max(1, steps - 1)))
        answer = self.ask(sql)
        victim.spare()
        self.counts[fault if victim.struck else "missed"] += 1
        self.count_retries()
        if fault == "freeze":
            victim.process.send_signal(signal.SIGCONT)
        elif victim.struck:
            victim.process.wait(HUNG_SECONDS)
            self.workers[number] = self.start(victim.address)
        return answer

    def ask_with_a_slow_worker(self, sql: str) -> Answer:
        victim = self.chance.choice(self.workers)
        with processes.slowed(victim.process, self.chance.choice([0.01, 0.1, 0.3])):
            answer = self.ask(sql)
        self.counts["slow"] += 1
        self.count_retries()
        return answer

    def count_retries(self) -> None:
        redone = self.head.execute("FROM scoter_tasks() WHERE attempt > 0").fetchall()
        self.counts["with a retry"] += bool(redone)

    def ask_after_cancel(self, sql: str) -> Answer:
        query = threading.Thread(target=ask, args=(self.head, sql))
        query.start()
        eventually(lambda: load(self.watcher, "running_tasks") or not query.is_alive())
        self.counts["cancel" if query.is_alive() else "missed"] += 1
        start = time.perf_counter()
        self.head.interrupt()
        query.join()
        eventually(lambda: load(self.watcher, "running_tasks + waiting_tasks") == 0)
        self.cancel_seconds = max(self.cancel_seconds, time.perf_counter() - start)
        return self.ask(sql)

    def is_clean(self) -> bool:
        return eventually(
            lambda: (
                load(self.watcher, "(state = 'ready')::INTEGER") == WORKERS
                and load(self.watcher, "queries + page_bytes + spill_bytes") == 0
                and len(list(Path(self.spill).iterdir())) == WORKERS
                and not list(Path(self.spill).glob("*/*/*"))
            )
        )


def main() -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench chaos", description=__doc__)
    parser.add_argument("folder", type=Path, help="TPC-H data")
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    queries = suites.queries(options.folder)
    plain = processes.plain().execute(suites.views(options.folder))
    expected = {name: ask(plain, sql) for name, sql in queries.items()}
    right = dirty = 0
    with tempfile.TemporaryDirectory() as spill:
        with Chaos(options.folder, spill, options.seed) as chaos:
            steps = {name: chaos.steps(sql) for name, sql in queries.items()}
            for number in range(options.queries):
                name = list(queries)[number % len(queries)]
                (fault,) = chaos.chance.choices(
                    [*SIGNALS, "cancel", "slow"], weights=[5, 3, 1, 1, 3]
                )
                if fault == "cancel":
                    answer = chaos.ask_after_cancel(queries[name])
                elif fault == "slow":
                    answer = chaos.ask_with_a_slow_worker(queries[name])
                else:
                    answer = chaos.ask_with_signal(queries[name], fault, steps[name])
                problem = difference(expected[name], answer, ordered=False)
                right += problem is None
                dirty += not chaos.is_clean()
                print(f"{number + 1:4} {name} {fault:7}{problem or 'right'}", flush=True)
            for worker in chaos.workers:
                worker.process.terminate()
                worker.process.wait(HUNG_SECONDS)
        dirty += len(list(Path(spill).iterdir())) + len(psutil.Process().children())
    print(", ".join(f"{name}: {count}" for name, count in sorted(chaos.counts.items())))
    print(f"the slowest cancel stopped all tasks in {chaos.cancel_seconds:.2f} s")
    print(f"{right} of {options.queries} right, {chaos.counts['hung']} hung, {dirty} left over")
    return right == options.queries and not dirty and chaos.cancel_seconds < 1


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
