"""Tables that any kind of source can make."""

from harness.answers import Connection

TABLE = "CREATE TABLE t (id BIGINT); INSERT INTO t VALUES (1), (2), (3), (4), (5), (6), (7), (8);"
ENDLESS = (
    "CREATE VIEW endless AS SELECT t.id FROM t, " + ", ".join(f"t t{i}" for i in range(14)) + ";"
)
MANY = f"CREATE VIEW many AS SELECT t.id FROM t, {', '.join(f't t{i}' for i in range(6))};"
DIGITS = """CREATE TABLE d (i BIGINT);
    INSERT INTO d VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);"""
LARGE = f"""{DIGITS} CREATE TABLE large (id BIGINT, g BIGINT, s VARCHAR(9));
    INSERT INTO large SELECT a.i + 10 * b.i + 100 * c.i + 1000 * e.i + 10000 * f.i, a.i,
        CASE WHEN a.i = 0 THEN 'it''s' WHEN a.i = 1 THEN 'IT''S' END
    FROM d a, d b, d c, d e, d f;"""


def filled(table: str, rows: list[tuple[object, ...]]) -> str:
    return f"INSERT INTO {table} VALUES {', '.join(map(repr, rows))};"


def listed(head: Connection, source: str = "db") -> list[str]:
    """The tables of a source's default schema."""
    names = [name for (name,) in head.execute(f"USE {source}; SHOW TABLES").fetchall()]
    head.execute("USE memory")
    return names
