import pytest


@pytest.fixture
def ab(pair):
    """Two tables whose keys repeat, have NULLs, and lie in every file."""
    pair.table(
        "a",
        """SELECT i AS id, nullif(i * 7 % 41, 3) AS k, i % 5 AS g, (i / 4)::DECIMAL(9, 2) AS d,
            'Text ' || (i % 13) AS s, range(i % 3) AS l FROM range(600) AS r(i)""",
        files=5,
    )
    pair.table("b", "SELECT i AS id, nullif(i % 50, 7) + 9 AS k, i % 4 AS g FROM range(300) r(i)")
    return pair
