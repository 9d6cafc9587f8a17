"""Random tables and views in each database, with awkward types, encodings and collations."""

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
    Column("m", "time"),
]
WORDS = ["", "a", "A", "a ", "á", "b", "B", "_z", "it''s", "a\\", "50%", "ß", "ss", "!", "ax"]
LABELS = "('b', 'a', 'it''s', 'á1', '50%')"
DAYS = ["2024-02-28", "2024-02-29", "2024-03-01", "1999-12-31"]
TIMES = [
    "2024-02-28 23:59:59",
    "2024-02-29 00:00:00",
    "2024-02-29 18:30:00.5",
    "1999-12-31 01:00:00",
]
MYSQL = {
    "number": [
        *("tinyint", "int", "int unsigned", "bigint unsigned", "float", "double"),
        *("decimal(9,1)", "decimal(50,1)", "decimal(65,30)"),
    ],
    "text": [
        *("text", "char(4)", "varchar(9) COLLATE utf8mb4_bin", f"enum{LABELS}"),
        *(f"varchar(9) CHARSET {name}" for name in ("utf16", "latin1", "utf8mb3", "cp1250")),
    ],
    "date": ["date"],
    "time": ["datetime(1)", "timestamp(6) NULL"],
}
TYPES = {
    "postgres": {
        "number": [
            *("smallint", "integer", "bigint", "real", "float8", "stock", "money"),
            *("numeric(9,1)", "numeric", "numeric(50,1)"),
        ],
        "text": [
            "text",
            "varchar(9)",
            "char(4)",
            "text COLLATE blind",
            'text COLLATE "C"',
            "label",
        ],
        "date": ["date"],
        "time": ["timestamp", "timestamptz"],
    },
    "mysql": MYSQL,
    "mariadb": MYSQL,
    "sqlite": {
        "number": ["INTEGER", "REAL", "NUMERIC", ""],
        "text": ["TEXT", "TEXT COLLATE NOCASE", "TEXT COLLATE RTRIM", "JSON"],
        "date": ["DATE"],
        "time": ["DATETIME"],
    },
}
MYSQL_SETUP = "SET sql_mode = 'NO_BACKSLASH_ESCAPES';"
SETUP = {
    "postgres": f"""SET client_encoding = 'UTF8'; CREATE TYPE label AS ENUM {LABELS};
        CREATE DOMAIN quantity AS int; CREATE DOMAIN stock AS quantity;
        CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1',
            deterministic = false);""",
    "mysql": MYSQL_SETUP,
    "mariadb": MYSQL_SETUP,
    "sqlite": "",
}
ENCODINGS = {
    "postgres": ["UTF8", "UTF8", "LATIN1", "WIN1252"],
    "sqlite": ["UTF-8"] * 7 + ["UTF-16"],
}


def _values(random, source, column, declared, encoding):
    if column.kind == "number":
        signed = [] if "unsigned" in declared else ["-1", "-7"]
        fractions = [] if "int" in declared.lower() else ["2.5", "-0.5"]
        return ["0", "1", "1", "2", "3", "40", str(random.randrange(100)), *signed, *fractions]
    if declared.startswith(("enum", "label")):
        return LABELS[1:-1].split(", ")
    has_all_letters = encoding.startswith("UTF") and "CHARSET" not in declared
    texts = {"text": WORDS + ["😀"] * has_all_letters, "date": DAYS, "time": TIMES}[column.kind]
    forms = ["'{}'"]
    if source == "sqlite" and column.kind != "text":
        forms += ["julianday('{}')", "unixepoch('{}')"]
    if source == "sqlite" and column.kind == "text" and encoding == "UTF-8":
        forms += ["'{}'", "'{}'", "CAST('{}' AS BLOB)"]
    zero = ["0"] if source.startswith("m") and column.kind != "text" else []
    return [random.choice(forms).format(text) for text in texts * 2] + zero


def _table(random, kind, name, encoding):
    types = [random.choice(TYPES[kind][column.kind]) for column in COLUMNS[1:]]
    choices = [
        values + ["NULL"] * (len(values) // 5)
        for column, declared in zip(COLUMNS[1:], types, strict=True)
        for values in [_values(random, kind, column, declared, encoding)]
    ]
    columns = ", ".join(f"{c.name} {t}" for c, t in zip(COLUMNS[1:], types, strict=True))
    script = f"CREATE TABLE {name} (id integer {random.choice(['', 'PRIMARY KEY'])}, {columns});"
    rows = [
        f"({number}, {', '.join(map(random.choice, choices))})"
        for number in range(random.choice([0, 1, 8, 20, 20, 30]))
    ]
    if "" in types:  # an untyped column without a number reads as text
        rows.append("(99, 1, 1, 1, NULL, NULL, NULL, NULL)")
    if rows:
        script += f"INSERT INTO {name} VALUES {', '.join(rows)};"
    for column, declared in zip(COLUMNS[1:], types, strict=True):
        if random.random() < 0.4 and (declared != "text" or kind == "postgres"):
            script += f"CREATE INDEX {name}_{column.name} ON {name} ({column.name});"
    return script


def _table_or_view(random, kind, name, encoding):
    if random.random() < 0.7:
        return _table(random, kind, name, encoding)
    value = random.choice(["v", "id / 4.0", "id * 2"])
    rows = f"SELECT id, k, j, {value} AS v, s, w, d, m FROM {name}_base"
    rest = random.choice(["", "", "WHERE id <> 3", "LIMIT 1000", f"UNION ALL {rows} WHERE id < 0"])
    # A view's first row gives a computed column of SQLite its type.
    first = f"INSERT INTO {name}_base (id, k, j, v) VALUES (100, 1, 1, 1);"
    base = _table(random, kind, f"{name}_base", encoding)
    return f"{base} {first} CREATE VIEW {name} AS {rows} {rest};"


def create_sources(random, servers, kind):
    """Returns the script that makes a view of each table. One lies in another kind of database."""
    kinds = dict.fromkeys(TABLES, kind) | {TABLES[-1]: random.choice(KINDS)}
    script = ""
    for own in dict.fromkeys(kinds.values()):
        names = [name for name in TABLES if kinds[name] == own]
        encoding = random.choice(ENCODINGS.get(own, ["UTF8"]))
        setup = f"PRAGMA encoding = '{encoding}';" if own == "sqlite" else SETUP[own]
        tables = "".join(_table_or_view(random, own, name, encoding) for name in names)
        options = f"TEMPLATE template0 ENCODING '{encoding}'" if own == "postgres" else ""
        script += servers.create(own, setup + tables, options).attach(f"in_{own}") + ";"
        script += "".join(f"CREATE VIEW {name} AS FROM in_{own}.{name};" for name in names)
    return script
