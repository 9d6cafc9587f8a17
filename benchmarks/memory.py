"""TPC-H on two workers that are limited to 1 GB each, and their peak resident memory."""

import argparse
import re
import sys
import time
from pathlib import Path

from harness import processes, suites
from harness.answers import ask, difference

LIMIT = 10**9
MOST_RATIO = 1.3


def take_peak(process_id: int) -> int:
    """The kernel's own high-water mark, which this resets."""
    status = Path(f"/proc/{process_id}/status").read_text()
    Path(f"/proc/{process_id}/clear_refs").write_text("5")
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024


def main() -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench memory", description=__doc__)
    parser.add_argument("folder", type=Path, help="TPC-H data")
    parser.add_argument("--shuffle", action="store_true", help="never broadcast by choice")
    options = parser.parse_args()
    queries = suites.queries(options.folder)
    plain = processes.plain().execute(suites.views(options.folder))
    right = highest = 0
    with processes.workers(2, "--memory-limit", f"{LIMIT}B") as workers:
        head = processes.head(workers, min_task_bytes="4MiB").execute(suites.views(options.folder))
        if options.shuffle:
            processes.configure(head, broadcast_bytes=0)
        for name, sql in queries.items():
            start = time.perf_counter()
            answer = ask(head, sql)
            seconds = time.perf_counter() - start
            ((spilled,),) = head.execute(
                "SELECT coalesce(sum(spill_bytes), 0) FROM scoter_tasks()"
            ).fetchall()
            peak = max(take_peak(worker.process.pid) for worker in workers)
            problem = difference(ask(plain, sql), answer, ordered=False)
            right += problem is None
            highest = max(highest, peak)
            figures = f"{seconds:6.1f} s, peak {peak / 1e6:5.0f} MB, spill {spilled / 1e6:5.0f} MB"
            print(f"{name} {figures}, {problem or 'right'}", flush=True)
    print(f"{right} of {len(queries)} right; peak memory {highest / LIMIT:.2f}x the limit")
    return right == len(queries) and highest <= MOST_RATIO * LIMIT


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
