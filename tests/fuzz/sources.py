"""Random tables in all three databases, with awkward collations and values."""

from fuzz.data import TABLES, Column
from harness.servers import KINDS

COLUMNS = [
    Column("id", "number"),
    Column("k", "number"),
    Column("j", "number"),
    Column("v", "number"),
    Column("s", "text"),
    Column("w", "text"),
    Column("d", "date"),
]
WORDS = ["", "a", "A", "a ", "á", "b", "B", "_z", "it''s", "a\\", "50%", "ß", "ss", "😀", "!", "ax"]
DAYS = ["2024-02-28", "2024-02-29", "2024-03-01", "1999-12-31"]
TYPES = {
    "postgres": {
        "number": ["smallint", "integer", "bigint", "numeric(9,1)", "real", "float8"],
        "text": ["text", "varchar(9)", "char(4)", "text COLLATE blind", 'text COLLATE "C"'],
    },
    "mysql": {
        "number": [
            "tinyint",
            "int",
            "int unsigned",
            "bigint unsigned",
            "decimal(9,1)",
            "float",
            "double",
        ],
        "text": ["text", "char(4)", "varchar(9) COLLATE utf8mb4_bin", "varchar(9) CHARSET utf16"],
    },
    "sqlite": {
        "number": ["INTEGER", "REAL", "NUMERIC"],
        "text": ["TEXT", "TEXT COLLATE NOCASE", "TEXT COLLATE RTRIM"],
    },
}
SETUP = {
    "postgres": """CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1',
        deterministic = false);""",
    "mysql": "SET sql_mode = 'NO_BACKSLASH_ESCAPES';",
    "sqlite": "",
}


def _values(random, kind, declared):
    if kind != "number":
        return [f"'{text}'" for text in (WORDS if kind == "text" else DAYS)]
    signed = [] if "unsigned" in declared else ["-1", "-7"]
    fractions = [] if "int" in declared.lower() else ["2.5", "-0.5"]
    return ["0", "1", "1", "2", "3", "40", str(random.randrange(100)), *signed, *fractions]


def _table(random, kind, name):
    types = [random.choice(TYPES[kind].get(column.kind, ["date"])) for column in COLUMNS[1:]]
    choices = [
        [*_values(random, c.kind, t), "NULL", "NULL"]
        for c, t in zip(COLUMNS[1:], types, strict=True)
    ]
    columns = ", ".join(f"{c.name} {t}" for c, t in zip(COLUMNS, ["integer", *types], strict=True))
    script = f"CREATE TABLE {name} ({columns});"
    for number in range(random.choice([0, 1, 8, 20, 20, 30])):
        script += f"INSERT INTO {name} VALUES ({number}, {', '.join(map(random.choice, choices))});"
    return script


def create_sources(random, servers, kind):
    """Returns the script that makes a view of each table. One lies in another kind of database."""
    kinds = dict.fromkeys(TABLES, kind) | {TABLES[-1]: random.choice(KINDS)}
    script = ""
    for own in dict.fromkeys(kinds.values()):
        names = [name for name in TABLES if kinds[name] == own]
        tables = "".join(_table(random, own, name) for name in names)
        script += servers.create(own, SETUP[own] + tables).attach(f"in_{own}") + ";"
        script += "".join(f"CREATE VIEW {name} AS FROM in_{own}.{name};" for name in names)
    return script
