"""Workers decode row groups themselves, and give DuckDB's rows, order and errors."""

from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.answers import ask, difference
from harness.processes import configure

# Each is a function of a number `n` that is 0 or more.
VALUES = {
    "flag": "n % 3 = 0",
    "tiny": "(n % 200 - 100)::TINYINT",
    "small": "(n % 60000)::USMALLINT",
    "whole": "(n - 500)::INTEGER",
    "natural": "(4294967295 - n)::UINTEGER",
    "wide": "n * 1000003 - 4000000",
    "widest": "(18446744073709551615 - n)::UBIGINT",
    "cents": "(n / 100)::DECIMAL(9, 2)",
    "money": "(n / 7)::DECIMAL(18, 3)",
    "exact": "(n / 7)::DECIMAL(30, 4)",
    "single": "(n / 3)::FLOAT",
    "real": "if(n % 11 = 0, 'nan'::DOUBLE, n / 3)",
    "day": "DATE '1990-01-01' + (n % 20000)::INTEGER",
    "moment": "TIMESTAMP '2020-01-01' + to_seconds(n)",
    "coarse": "(TIMESTAMP '2020-01-01' + to_seconds(n))::TIMESTAMP_MS",
    "clock": "TIME '00:00:00' + to_seconds(n)",
    "word": "'é' || n",
    "text": "repeat('ab ', (n % 30)::INTEGER) || md5(n::TEXT)[:n % 20]",
    "bytes": "encode(n::TEXT)",
    "id": "md5(n::TEXT)::UUID",
}


def random_column(random, name):
    salt, values = random.randrange(1 << 30), random.choice([1, 2, 9, 300, 5000, 1 << 30])
    stretch, nulls = random.choice([1, 1, 5, 40, 3000]), random.choice([0, 0, 4, 50, 99, 100])
    number = f"(hash(i // {stretch}, {salt}) % {values})::BIGINT"
    is_null = f"hash(i // {random.choice([1, 1, 100])}, {salt + 1}) % 100 < {nulls}"
    return f'(SELECT if({is_null}, NULL, {VALUES[name]}) FROM (SELECT {number} AS n)) AS "{name}"'


def write_randomly(random, connection, rows, path):
    codec = random.choice(["snappy", "snappy", "snappy", "zstd", "gzip", "lz4", "none"])
    group = random.choice([2048, 10_000, 100_000])
    if random.random() < 0.3:
        options = f"COMPRESSION {codec.replace('none', 'uncompressed')}, ROW_GROUP_SIZE {group}"
        connection.execute(f"COPY ({rows}) TO '{path}' ({options})")
        return
    table = connection.execute(rows).to_arrow_table()
    fields = [own.with_nullable(table[own.name].null_count > 0) for own in table.schema]
    pq.write_table(
        table.cast(pa.schema(fields)) if random.random() < 0.5 else table,
        path,
        compression=codec,
        row_group_size=group,
        data_page_version=random.choice(["1.0", "2.0"]),
        data_page_size=random.choice([100, 5000, 1 << 20]),
        write_batch_size=random.choice([7, 1000]),
        use_dictionary=random.random() < 0.8,
        dictionary_pagesize_limit=random.choice([500, 1 << 20]),
        store_decimal_as_integer=random.random() < 0.5,
    )


def random_condition(random, connection, name):
    picked = f"""SELECT "{name}"::TEXT, typeof("{name}") FROM t WHERE "{name}" IS NOT NULL
        ORDER BY hash(i, {random.randrange(100)}) LIMIT 2"""
    values = [f"'{text}'::{kind}" for text, kind in connection.execute(picked).fetchall()]
    forms = ["IS NULL", "IS NOT NULL"]
    if values:
        forms += [f"{how} {values[0]}" for how in ("=", "<>", "<", "<=", ">", ">=")]
        forms += [f"BETWEEN {values[0]} AND {values[-1]}", f"IN ({', '.join(values)})"]
        forms += ["::TEXT LIKE '%1%'", f"IS DISTINCT FROM {values[0]}"]
    return f'"{name}" {random.choice(forms)}'


@pytest.mark.parametrize("seed", range(24))
def test_random_files_and_filters(pair, seed):
    random, path = Random(seed), pair.folder / "t.parquet"
    names = random.sample(sorted(VALUES), 5)
    columns = ", ".join(random_column(random, name) for name in names)
    rows = f"SELECT i, {columns} FROM range({random.choice([9, 4097, 30_000])}) r(i) ORDER BY i"
    write_randomly(random, pair.plain, rows, path)
    pair.execute(f"CREATE VIEW t AS FROM '{path}'")
    for count in (0, 1, 1, 1, 2, 2, 3):
        conditions = [
            random_condition(random, pair.plain, random.choice(names)) for _ in range(count)
        ]
        if random.random() < 0.3:
            conditions.append(f"i BETWEEN {random.randrange(3000)} AND {random.randrange(6000)}")
        sql = f"SELECT i, hash(t) FROM t WHERE {' AND '.join(conditions) or 'true'}"
        assert difference(ask(pair.plain, sql), ask(pair.head, sql), ordered=True) is None, sql


def test_columns_that_only_duckdb_decodes(pair):
    rows = (
        "SELECT i, [i, NULL] AS l, {'a': i} AS s, i % 3 AS g, 'x' || i AS w FROM range(9000) r(i)"
    )
    for version in ("V1", "V2"):
        path = pair.folder / f"{version}.parquet"
        pair.plain.execute(f"COPY ({rows}) TO '{path}' (PARQUET_VERSION {version})")
        for columns in ("*", "s.a, w", "i, g", "w, file_row_number"):
            assert len(pair.same(f"SELECT {columns} FROM '{path}' WHERE g = 1", True)) == 3000


def test_invalid_text_gives_duckdbs_error(pair):
    texts = pa.array([b"fine"] * 5000 + [b"\xff"]).view(pa.string())
    for use_dictionary in (True, False):
        path = pair.folder / f"{use_dictionary}.parquet"
        table = pa.table({"s": texts})
        pq.write_table(table, path, use_dictionary=use_dictionary, write_statistics=False)
        _, error = pair.same_error(f"SELECT sum(length(s)) FROM '{path}'")
        assert "not valid UTF8" in str(error)


@pytest.mark.parametrize("codec", ["none", "snappy"])
def test_damaged_pages_read_as_without_the_feature(pair, codec):
    random, path = Random(1), pair.folder / "sound.parquet"
    rows = (
        "SELECT if(i % 9 = 0, NULL, i * 7 % 300) AS k, 'text ' || i % 77 AS s FROM range(3000) r(i)"
    )
    pq.write_table(pair.plain.execute(rows).to_arrow_table(), path, compression=codec)
    sound = path.read_bytes()
    pages = len(sound) - 8 - pq.read_metadata(path).serialized_size
    errors = 0
    for number in range(40):
        damaged, path = bytearray(sound), pair.folder / f"{number}.parquet"
        damaged[random.randrange(4, pages)] = random.choice([0, 0xFF, random.randrange(256)])
        path.write_bytes(damaged)
        sql = f"SELECT count(k), sum(hash(k, s)) FROM '{path}'"
        without = ask(configure(pair.head, disabled_features="decode_pages"), sql)
        answer = ask(configure(pair.head, disabled_features=""), sql)
        assert difference(without, answer, ordered=True) is None, number
        errors += answer.error is not None
    assert errors > 0
