"""Ten rounds of PageRank on two one-thread workers, with persist() and without."""

import argparse
import sys
import time
from pathlib import Path

import scoter
from harness import processes

ROUNDS = 10
# In whole numbers, so that both ways give the very same ranks.
LINKS = """SELECT source, target, count(*) OVER (PARTITION BY source) AS degree FROM (
    SELECT DISTINCT l_partkey AS source, 1 + (l_partkey * l_suppkey + l_orderkey) % (
        SELECT count(*) FROM '{0}/part.parquet') AS target FROM '{0}/lineitem.parquet')"""


def rank(links: scoter.DataFrame, persists: bool, looks_each_round: bool) -> object:
    def kept(frame: scoter.DataFrame) -> scoter.DataFrame:
        return frame.persist() if persists else frame

    ranks = kept(kept(links).select("source", "1000000::BIGINT AS rank").distinct())
    summary = None
    for number in range(1, ROUNDS + 1):
        earlier = ranks
        passed = links.join(ranks, on="source").select("target AS source", "rank // degree AS part")
        ranks = kept(
            passed.group_by("source").aggregate("(150000 + sum(part) * 85 // 100)::BIGINT AS rank")
        )
        earlier.unpersist()
        if looks_each_round or number == ROUNDS:
            summary = ranks.aggregate("sum(hash(source, rank))::TEXT").to_arrow()[0][0].as_py()
    links.unpersist()
    return summary


def main() -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench persist", description=__doc__)
    parser.add_argument("folder", type=Path, help="TPC-H data")
    links = LINKS.format(parser.parse_args().folder)
    ways = {
        "with persist()": (True, True),
        "without": (False, True),
        "without, and looking only at the last round": (False, False),
    }
    seconds, summaries = [], set()
    with (
        processes.workers(2, "--threads", 1) as cluster,
        scoter.Session([worker.address for worker in cluster]) as session,
    ):
        for name, way in ways.items():
            start = time.perf_counter()
            summaries.add(rank(session.sql(links), *way))
            seconds.append(time.perf_counter() - start)
            print(f"{name}: {seconds[-1]:.1f} s, {seconds[-1] / seconds[0]:.1f}x", flush=True)
    print(f"{'the same' if len(summaries) == 1 else 'DIFFERENT'} ranks")
    return len(summaries) == 1 and seconds[0] < min(seconds[1:])


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
