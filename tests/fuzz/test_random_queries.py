from contextlib import closing

import pytest

from fuzz.oracle import Oracle
from fuzz.rounds import QUERIES_PER_ROUND, run_round


@pytest.fixture(scope="module")
def oracle():
    with closing(Oracle()) as plain:
        yield plain


@pytest.mark.parametrize("seed", range(10))
def test_random_queries_give_duckdbs_answers(cluster, oracle, seed):
    counts, faults = run_round(seed, cluster, oracle)
    assert not faults, "\n\n".join(faults)
    assert counts["right on workers"] > QUERIES_PER_ROUND / 2
