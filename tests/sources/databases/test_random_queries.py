"""Random queries give the same rows with pushdown on and off. Set SCOTER_SEEDS for more rounds."""

import os
import re
from random import Random

import pytest

from fuzz.queries import Generator
from fuzz.sources import COLUMNS, create_sources
from harness.answers import ask, difference
from harness.pair import sent
from harness.processes import configure
from harness.servers import KINDS

QUERIES = 60
# In round 84, MariaDB moves a condition into a join and needs its columns to differ in name.
SEEDS = sorted({*range(int(os.environ.get("SCOTER_SEEDS", "3"))), 84})
# A letter that PostgreSQL's encoding lacks, and MariaDB's sort of a TEXT column.
KNOWN_REJECTIONS = "has no equivalent in|Out of sort memory"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", SEEDS)
def test_pushdown_changes_no_answer(head, servers, cluster, kind, seed):
    random = Random(f"{kind} {seed}")
    head.execute(create_sources(random, servers, kind))
    head.execute(f"SET GLOBAL TimeZone = '{random.choice(['UTC', 'Asia/Tokyo', 'America/Lima'])}'")
    whole = configure(
        head.cursor(), disabled_rules="push_down, push_into_unions, regroup_unions, send_join_keys"
    )
    head.execute("CALL enable_logging(level = 'warning', storage = 'memory')")
    faults, spared = [], 0
    for _ in range(QUERIES):
        sql, ordered = Generator(random, COLUMNS).query()
        workers = random.choice(["", "", ",".join(worker.address for worker in cluster)])
        expected = ask(whole, sql)
        if expected.error:
            continue
        moved = sent(whole)
        if problem := difference(expected, ask(configure(head, workers=workers), sql), ordered):
            faults.append(f"{sql}\n{problem}")
        spared += sent(head) < moved
    assert not faults, "\n\n".join(faults)
    rejections = head.execute("SELECT message FROM duckdb_logs").fetchall()
    unknown = [text for (text,) in rejections if not re.search(KNOWN_REJECTIONS, text)]
    assert not unknown, "\n\n".join(unknown)
    assert spared >= QUERIES / 10
