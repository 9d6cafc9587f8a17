import pytest

from fuzz.rounds import QUERIES_PER_ROUND, run_round


@pytest.mark.parametrize("seed", range(10))
def test_random_queries_give_duckdbs_answers(cluster, seed):
    counts, faults = run_round(seed, cluster)
    assert not faults, "\n\n".join(faults)
    assert counts["right on workers"] > QUERIES_PER_ROUND / 2
