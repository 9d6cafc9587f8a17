"""A long run of random queries. From tests/: ../dev run python -m fuzz --queries 50000"""

import argparse
import itertools
import sys
from collections import Counter
from contextlib import closing

from fuzz.oracle import Oracle
from fuzz.rounds import run_round
from harness import processes

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--queries", type=int, default=1000, help="how many answers to compare")
parser.add_argument("--seed", type=int, default=0, help="the first round's seed")
arguments = parser.parse_args()

total = Counter()
with (
    processes.workers(2, "--threads", 1) as small,
    processes.worker("--threads", 2) as large,
    closing(Oracle()) as oracle,
):
    for seed in itertools.count(arguments.seed):
        print(f"seed {seed}", end="\r", file=sys.stderr, flush=True)  # shows where a crash was
        counts, faults = run_round(seed, [*small, large], oracle)
        total += counts
        for fault in faults:
            print(fault, end="\n\n", flush=True)
        if total.total() - total["without an answer to compare"] >= arguments.queries:
            break
print(f"seeds {arguments.seed} to {seed}:", ", ".join(f"{n} {how}" for how, n in total.items()))
sys.exit(1 if total["wrong"] else 0)
