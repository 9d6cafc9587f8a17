"""Compares Scoter with plain DuckDB on random data, queries, task counts and rule switches."""

import tempfile
from collections import Counter
from random import Random

from fuzz.data import write_tables
from fuzz.queries import Generator
from harness import processes
from harness.answers import ask, difference
from harness.pair import tasks

QUERIES_PER_ROUND = 50
FEATURES = [
    "key_filters",
    "replan_joins",
    "resize_stages",
    "split_skew",
    "compact_pages",
    "prefetch",
    "finer_tasks",
    "keep_hash_tables",
    "whole_groups",
    "decode_pages",
    "broadcast_keys",
    "swap_builds",
]


def random_settings(random, rules):
    return {
        "stage_tasks": random.choice([0, 0, 1, 2, 3, 4, 5, 7]),
        "broadcast_bytes": random.choice([0, 300, 1 << 40]),
        "min_task_bytes": random.choice([0, 0, 1, 1, 200]),
        "disabled_features": ",".join(random.sample(FEATURES, random.choice([0, 0, 0, 1, 4]))),
        "compression": random.choice(["auto", "on"]),
        "reduce_fan_in": random.choice([2, 3, 64]),
        "disabled_rules": ",".join(random.sample(rules, random.choice([0, 0, 0, 1, 3, 8]))),
    }


def run_round(seed, cluster, oracle):
    """Returns how many queries ended in each way, and a report of each wrong answer."""
    random, counts, faults = Random(seed), Counter(), []
    with (
        tempfile.TemporaryDirectory() as folder,
        processes.plain() as plain,
        processes.head(cluster) as head,
    ):
        views = write_tables(random, plain, folder)
        head.execute(views)
        optional = head.execute("SELECT name FROM scoter_rules() WHERE optional").fetchall()
        for number in range(QUERIES_PER_ROUND):
            sql, ordered = Generator(random).query()
            settings = random_settings(random, [name for (name,) in optional])
            expected = oracle.ask(views, sql)
            if not expected:
                counts["without an answer to compare"] += 1
                continue
            actual = ask(processes.configure(head, **settings), sql)
            problem = difference(expected, actual, ordered)
            unoptimized = problem and oracle.ask(f"{views} PRAGMA disable_optimizer", sql)
            if unoptimized and not difference(unoptimized, actual, ordered):
                counts["right, where DuckDB's optimizer is wrong"] += 1
            elif problem:
                faults.append(f"seed {seed}, query {number}, {settings}\n{sql}\n{problem}")
                counts["wrong"] += 1
            else:
                counts["right on workers" if tasks(head) else "right on the head"] += 1
    # Another worker redoes the tasks of one that has crashed, so no answer shows that.
    if any(worker.process.poll() is not None for worker in cluster):
        raise RuntimeError(f"a worker has ended under seed {seed}")
    return counts, faults
