"""The schemas that a server gives ahead of the rows."""

from datetime import date
from decimal import Decimal

import adbc_driver_manager as adbc
import pytest

from harness.flight_sql import rows

TABLE = """CREATE TABLE u (id INTEGER, price DECIMAL(10, 2), prices DECIMAL(10, 2)[], day DATE,
    mood ENUM('a'), pair STRUCT(a DECIMAL(3, 1), b MAP(TEXT, HUGEINT)), t TIMESTAMPTZ, doc JSON)"""


def test_schemas_ahead_are_those_of_the_rows(client):
    rows(client, TABLE)
    with client.cursor() as cursor:
        assert (
            client.adbc_get_table_schema("u") == cursor.execute("FROM u").fetch_arrow_table().schema
        )
    for sql, *values in [
        ("FROM u",),
        ("SELECT NULL, [], 1.5, sum(price), avg(price) FROM u",),
        ("INSERT INTO u (id) VALUES (?)", 1),
        ("DELETE FROM u WHERE id + ? < 0", 1),
        ("UPDATE u SET id = ? RETURNING price", 2),
        ("FROM u WHERE id + ? > 1 AND day < ?", 1, date(2020, 1, 1)),
        ("SELECT price * ?::DECIMAL(4, 2) FROM u WHERE id - ? < 9", Decimal("1.5"), 1.5),
        ("SELECT mood, count(*) FILTER (id IN (?, ?)) FROM u GROUP BY ALL LIMIT ?", 1, 2, 3),
        ("SELECT upper(?), price FROM u WHERE contains(mood::TEXT, ?)", "a", "b"),
        ("EXPLAIN FROM u",),
    ]:
        with client.cursor() as cursor:
            ahead = cursor.adbc_execute_schema(sql, values or None)
            assert ahead == cursor.execute(sql, values or None).fetch_arrow_table().schema, sql


@pytest.mark.parametrize("column", ["?", "price * ?", "coalesce(id, ?)", "(SELECT [?])"])
def test_none_is_given_if_it_depends_on_a_value(client, column):
    rows(client, TABLE)
    with client.cursor() as cursor:
        with pytest.raises(adbc.Error, match="schema"):
            cursor.adbc_execute_schema(f"SELECT {column} FROM u", [1.5])
        assert cursor.execute(f"SELECT {column} FROM u", [1.5]).fetchall() == []
