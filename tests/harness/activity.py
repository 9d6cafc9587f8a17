"""What a database server says about its other clients."""

from harness.servers import Database

POSTGRES = """FROM pg_stat_activity WHERE datname = current_database()
    AND pid <> pg_backend_pid() AND backend_type = 'client backend'"""
MYSQL = "FROM information_schema.processlist WHERE db = database() AND id <> connection_id()"


def connections(database: Database, busy: bool = False) -> list[str]:
    if database.kind == "postgres":
        return database.run(f"SELECT pid {POSTGRES} AND (state = 'active' OR NOT {busy})").split()
    return database.run(f"SELECT id {MYSQL} AND (command <> 'Sleep' OR NOT {busy})").split()


def statements(database: Database) -> list[str]:
    """Those of Scoter's that are reading rows."""
    postgres = f"SELECT query {POSTGRES} AND state = 'active' AND query LIKE 'COPY%'"
    running = database.run(postgres if database.kind == "postgres" else f"SELECT info {MYSQL}")
    return [line for line in running.splitlines() if " AS c0 " in line]
