"""Random queries whose answer SQL fixes: every order is total, and no sum is rounded."""

import itertools
from dataclasses import dataclass, replace

from fuzz.data import COLUMNS, TABLES, Column

COMPARISONS = ["=", "<", "<=", ">", ">=", "<>", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"]
CONSTANTS = {
    "number": ["0", "1", "3", "-1", "2.5", "40"],
    "text": ["'a'", "'B'", "''"],
    "date": ["DATE '2024-02-29'"],
    "time": ["TIMESTAMP '2024-02-29 00:00:00'", "TIMESTAMP '2024-02-29 18:30:00.5'"],
    "flag": ["true", "false"],
    "nested": ["[1]", "[0, 1]"],
}
FRAMES = [
    "ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING",
    "ROWS UNBOUNDED PRECEDING",
    "ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW",
    "ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING",
    "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING",
    "ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
    "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
]


@dataclass(frozen=True)
class Relation:
    sql: str  # fit for FROM
    columns: list[Column]

    def named(self, alias):
        return [replace(column, name=f"{alias}.{column.name}") for column in self.columns]


def listed(columns):
    return ", ".join(column.name for column in columns)


class Generator:
    def __init__(self, random, columns=COLUMNS):
        self.columns = columns
        self.random, self.pick = random, random.choice
        self.aliases = (f"r{number}" for number in itertools.count())
        self.ctes = []

    def query(self):
        """The SQL, and whether the order of its rows counts."""
        if self.columns is COLUMNS and self.chance(0.1):
            return self.in_insertion_order(), True
        definitions = []
        while self.chance(0.2) and len(definitions) < 2:
            name, body = next(self.aliases), self.relation(1)
            mode = self.pick(["", "MATERIALIZED"])
            definitions.append(f"{name} AS {mode} (FROM {body.sql})")
            self.ctes.append(Relation(name, body.columns))
        top = self.relation(self.pick([1, 2, 2, 3]))
        sql = f"{'WITH ' if definitions else ''}{', '.join(definitions)} FROM {top.sql}"
        ordered = self.chance(0.3)
        return f"{sql} ORDER BY {self.total_order(top.columns)}" if ordered else sql, ordered

    def chance(self, probability):
        return self.random.random() < probability

    def some(self, items, least, most):
        return self.random.sample(items, min(len(items), self.random.randint(least, most)))

    def in_insertion_order(self):
        def branch():
            # DuckDB makes a join of a long IN list, and keeps no order through a join.
            condition = (
                f"WHERE {self.predicate(COLUMNS, most_listed=4)}" if self.chance(0.6) else ""
            )
            return f"SELECT id, s, n FROM {self.pick(TABLES)} {condition}"

        sql = " UNION ALL ".join(branch() for _ in range(self.pick([1, 1, 2, 3])))
        if self.chance(0.3):
            sql = f"SELECT id, row_number() OVER (), lag(s) OVER () FROM ({sql})"
        return f"{sql} {self.limit()}" if self.chance(0.7) else sql

    def limit(self):
        return f"LIMIT {self.pick([1, 3, 10, 50])} OFFSET {self.pick([0, 0, 1, 7])}"

    def total_order(self, columns):
        keys = self.random.sample(columns, len(columns))
        directions = ["", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]
        return ", ".join(key.name + self.pick(directions) for key in keys)

    def value(self, columns, kind=None):
        """An expression over `columns`, as a column of its kind."""
        fitting = [column for column in columns if kind in (None, column.kind)]
        if not fitting:
            return Column(self.pick(CONSTANTS[kind]), kind)
        column = self.pick(fitting)
        if self.chance(0.75):
            return column
        forms = [f"coalesce({{}}, {self.pick(CONSTANTS[column.kind])})"]
        forms += {
            "number": [
                "({}::BIGINT % 3)",
                "({}::BIGINT + 1)",
                "({}::DECIMAL(12, 1) * 2)",
                "{}::DOUBLE",
                "nullif({}, 1)",
            ],
            "text": ["lower({})", "({} || 'x')", "substring({}, 2, 1)"],
            "date": ["({} + 1)"],
        }.get(column.kind, [])
        return replace(column, name=self.pick(forms).format(column.name))

    def comparison(self, left, right, operators=COMPARISONS):
        kinds = sorted({column.kind for column in left} & {column.kind for column in right})
        kind = "number" if not kinds or self.chance(0.5) else self.pick(kinds)
        operator = self.pick(operators)
        return f"({self.value(left, kind).name} {operator} {self.value(right, kind).name})"

    def predicate(self, columns, most_listed=None):
        value = self.value(columns)
        constants = CONSTANTS[value.kind][:most_listed]
        forms = [
            f"{value.name} {self.pick(COMPARISONS)} {self.pick(constants)}",
            f"{value.name} {self.pick(['<>', '>=', 'IS DISTINCT FROM'])} {self.pick(constants)}",
            f"{value.name} IS {self.pick(['', 'NOT', 'NOT'])} NULL",
            f"{value.name} {self.pick(['', 'NOT'])} IN ({', '.join(constants)})",
            f"{self.comparison(columns, columns)} OR {self.comparison(columns, columns)}",
        ]
        if value.kind == "text":
            patterns = ["a%", "_", "%!%", "%\\", "_%s", "%0%", "A_"]
            forms += [f"{value.name} {self.pick(['', 'NOT'])} LIKE '{self.pick(patterns)}'"] * 2
        if value.kind == "date":
            forms.append(f"{self.pick(['year', 'month', 'day'])}({value.name}) % 2 = 0")
        if value.kind == "time":
            forms += [f"{value.name}::DATE {self.pick(COMPARISONS)} {CONSTANTS['date'][0]}"] * 3
        return f"({self.pick(forms)})"

    def matching(self, left, right):
        """A join's condition, which mostly has equal keys."""
        equal = ["=", "=", "=", "IS NOT DISTINCT FROM"]
        parts = [self.comparison(left, right, equal) for _ in range(self.pick([0, 1, 1, 1, 1, 2]))]
        while not parts or self.chance(0.2):
            parts.append(self.comparison(left, right))
        return self.pick([" AND "] * 9 + [" OR "]).join(parts)

    def select(self, values, rest, prefix=""):
        columns = [Column(f"c{i}", value.kind) for i, value in enumerate(values)]
        outputs = ", ".join(f"{value.name} AS c{i}" for i, value in enumerate(values))
        return Relation(f"(SELECT {prefix} {outputs} FROM {rest})", columns)

    def source(self, depth):
        """An input with a name of its own, and its columns under that name."""
        relation, alias = self.relation(depth), next(self.aliases)
        return f"{relation.sql} AS {alias}", relation.named(alias)

    def relation(self, depth):
        if depth <= 0:
            tables = [Relation(table, self.columns) for table in TABLES]
            return self.pick(self.ctes if self.ctes and self.chance(0.6) else tables)
        forms = [self.join] * 4 + [self.aggregate] * 3 + [self.subquery] * 3 + [self.window] * 2
        forms += [self.filter, self.set_operation, self.set_operation, self.top, self.distinct]
        forms += [self.lateral, self.as_of, self.unnest, self.star, self.star]
        forms += [self.recursion] if self.columns is COLUMNS else []
        return self.pick(forms)(depth - 1)

    def filter(self, depth):
        sql, columns = self.source(depth)
        values = [self.value(columns) for _ in range(self.random.randint(1, 4))]
        return self.select(values, f"{sql} WHERE {self.predicate(columns)}")

    def join(self, depth):
        left_sql, left = self.source(depth)
        right_sql, right = self.source(depth - self.pick([0, 1]))
        kind = self.pick(["INNER", "INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
        values = self.some(left, 1, 3) + (
            [] if kind in ("SEMI", "ANTI") else self.some(right, 1, 2)
        )
        return self.select(
            values, f"{left_sql} {kind} JOIN {right_sql} ON {self.matching(left, right)}"
        )

    def as_of(self, depth):
        sql, columns = self.source(depth)
        alias = next(self.aliases)
        right = Relation("", self.columns).named(alias)
        condition = f"{self.value(columns, 'number').name} {self.pick(['>=', '<'])} {alias}.id"
        if self.chance(0.7):
            condition += f" AND {self.comparison(columns, right, ['='])}"
        join = f"ASOF {self.pick(['', 'LEFT'])} JOIN {self.pick(TABLES)} AS {alias} ON {condition}"
        return self.select(self.some(columns, 1, 2) + self.some(right, 1, 2), f"{sql} {join}")

    def lateral(self, depth):
        sql, columns = self.source(depth)
        inner_sql, inner = self.source(0)
        values, alias = self.some(inner, 1, 2), next(self.aliases)
        rest = f"{inner_sql} WHERE {self.matching(columns, inner)}"
        if self.chance(0.6):
            rest += f" ORDER BY {self.total_order(values)} LIMIT 2"
        right = self.select(values, rest)
        join = f"{self.pick(['', 'LEFT'])} JOIN LATERAL {right.sql} AS {alias} ON true"
        return self.select(self.some(columns, 1, 2) + right.named(alias), f"{sql} {join}")

    def subquery_test(self, outer, depth):
        sql, inner = self.source(depth)
        conditions = [self.matching(outer, inner)] if self.chance(0.65) else []
        if self.chance(0.2):
            conditions.append(self.subquery_test(outer + inner, 0))
        rest = f"FROM {sql} WHERE {' AND '.join(f'({c})' for c in conditions) or 'true'}"
        value = self.value(outer)
        other, negation = self.value(inner, value.kind).name, self.pick(["", "NOT"])
        forms = [
            f"{negation} EXISTS (SELECT 1 {rest})",
            f"{value.name} {negation} IN (SELECT {other} {rest})",
            f"{value.name} {self.pick(['>', '<>'])} {self.pick(['ANY', 'ALL'])}"
            f" (SELECT {other} {rest})",
            f"{value.name} >= (SELECT {self.pick(['min', 'max'])}({other}) {rest})",
            f"(SELECT count(*) {rest}) % 2 = 0",
        ]
        return f"({self.pick(forms)})"

    def subquery(self, depth):
        sql, columns = self.source(depth)
        test, values = self.subquery_test(columns, depth - 1), self.some(columns, 1, 3)
        if self.chance(0.5):
            return self.select([*values, Column(test, "flag")], sql)
        return self.select(values, f"{sql} WHERE {test}")

    def aggregate_call(self, columns):
        value, number = self.value(columns), self.value(columns, "number").name
        name, order = value.name, self.total_order(columns)
        distinct, fraction = self.pick(["", "", "DISTINCT "]), self.pick([0, 0.3, 0.5, -0.9, 1])
        call, kind = self.pick(
            [
                ("count(*)", "number"),
                (f"count({distinct}{name})", "number"),
                (f"count(DISTINCT {name})", "number"),
                (f"sum({distinct}{number}::DECIMAL(18, 1))", "number"),
                (f"sum({distinct}{number}::BIGINT)", "number"),
                (f"{self.pick(['min', 'max'])}({name})", value.kind),
                (f"median({number}::BIGINT)", "number"),
                (f"quantile_disc({name}, {fraction})", value.kind),
                (f"quantile_cont({number}::DECIMAL(18, 1), {fraction})", "number"),
                (f"bit_xor({distinct}{number}::BIGINT)", "number"),
                (f"bool_or({self.predicate(columns)})", "flag"),
                (f"first({name} ORDER BY {order})", value.kind),
                (f"arg_max({name}, ({number}, {name}))", value.kind),
                (f"string_agg({name}::VARCHAR, ',' ORDER BY {order})", "text"),
                (f"avg({distinct}{number}::BIGINT)", "average"),
            ]
        )
        if self.chance(0.2):
            call += f" FILTER ({self.predicate(columns)})"
        return Column(f"floor({call})", "number") if kind == "average" else Column(call, kind)

    def aggregate(self, depth):
        sql, columns = self.source(depth)
        groups = self.some(columns, 0, 3)
        values = groups + [self.aggregate_call(columns) for _ in range(self.pick([1, 1, 2, 3]))]
        if not groups:
            return self.select(values, sql)
        grouping = listed(groups)
        if self.chance(0.25):
            values.append(Column(f"grouping({grouping})", "number"))
            sets = f"GROUPING SETS (({grouping}), ({listed(self.some(groups, 0, 2))}))"
            grouping = self.pick([f"ROLLUP ({grouping})", f"CUBE ({grouping})", sets])
        having = "HAVING count(*) > 1" if self.chance(0.15) else ""
        return self.select(values, f"{sql} GROUP BY {grouping} {having}")

    def star(self, depth):
        """Plain aggregates of one side of a join, mostly by the columns of the other."""
        (facts_sql, facts), (names_sql, names) = (
            self.source(depth * self.pick([0, 0, 1])),
            self.source(0),
        )
        groups = self.some(names, 1, 2) + self.some(facts, 0, 1)
        calls = []
        for _ in range(self.pick([1, 2, 3])):
            value = self.value(facts, "number").name
            if self.chance(0.3):
                value = f"CASE WHEN {self.predicate(names)} THEN {value} END"
            forms = ["count(*)", f"count({value})", f"min({value})", f"max({value})"]
            call = self.pick([*forms, f"sum({value})::BIGINT", f"floor(avg({value}))"])
            calls.append(Column(call, "number"))
        grouping = self.pick(["{}", "{}", "ROLLUP ({})", "CUBE ({})"]).format(listed(groups))
        keys = self.comparison(facts, names, ["=", "=", "IS NOT DISTINCT FROM"])
        return self.select(
            groups + calls, f"{facts_sql} JOIN {names_sql} ON {keys} GROUP BY {grouping}"
        )

    def window_call(self, columns):
        # DuckDB itself may go wrong if a key is named twice.
        keys = list(dict.fromkeys(self.value(columns) for _ in range(self.pick([0, 1, 1, 2]))))
        partition = f"PARTITION BY {listed(keys)}" if keys else ""
        value, number = self.value(columns), self.value(columns, "number").name
        peers = f"{partition} ORDER BY {self.total_order(self.some(columns, 1, 2))}"
        end = self.pick(["CURRENT ROW", "1 PRECEDING", "2 FOLLOWING"])
        along = f"""ORDER BY {number} {self.pick(["ASC", "DESC"])}
            RANGE BETWEEN {self.pick([1, 5, 300])} PRECEDING AND {end}"""
        return self.pick(
            [
                Column(f"count({value.name}) OVER ({partition})", "number"),
                Column(f"min({value.name}) OVER ({partition} {along})", value.kind),
                Column(f"max({value.name}) OVER ({peers})", value.kind),
                Column(f"sum({number}::BIGINT) OVER ({peers})", "number"),
                Column(f"{self.pick(['rank', 'dense_rank'])}() OVER ({peers})", "number"),
                Column(
                    f"round({self.pick(['percent_rank', 'cume_dist'])}() OVER ({peers}) * 997)",
                    "number",
                ),
                Column(
                    f"count(*) OVER ({peers} RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)",
                    "number",
                ),
            ]
        )

    def window(self, depth):
        sql, columns = self.source(depth)
        kept = self.some(columns, 1, 3)
        if self.chance(0.6):
            calls = [self.window_call(columns) for _ in range(self.pick([1, 2, 3]))]
            return self.select(kept + calls, sql)
        # Rows that tie look alike, so one function may tell them apart.
        keys, value = self.some(kept, 0, 1), self.pick(kept)
        over = f"{'PARTITION BY ' if keys else ''}{listed(keys)} ORDER BY {self.total_order(kept)}"
        if self.chance(0.3):
            return self.select(kept, f"{sql} QUALIFY row_number() OVER ({over}) <= 2")
        framed, nulls = f"{over} {self.pick(FRAMES)}", self.pick(["", "IGNORE NULLS"])
        calls = [
            Column(f"ntile(3) OVER ({over})", "number"),
            Column(f"lead({value.name}) OVER ({over})", value.kind),
            Column(f"lag({value.name}, {self.pick([2, 9])}) OVER ({over})", value.kind),
            Column(f"row_number() OVER ({over})", "number"),
            Column(f"min({value.name}) OVER ({framed})", value.kind),
            Column(f"count({value.name}) OVER ({framed})", "number"),
            Column(
                f"{self.pick(['first', 'last'])}_value({value.name} {nulls}) OVER ({framed})",
                value.kind,
            ),
        ]
        return self.select([*kept, self.pick(calls)], sql)

    def set_operation(self, depth):
        left_sql, left = self.source(depth)
        right_sql, right = self.source(depth - self.pick([0, 1]))
        values = self.some(left, 1, 3)
        first = self.select(values, left_sql)
        second = self.select([self.value(right, value.kind) for value in values], right_sql)
        operator = self.pick(["UNION", "UNION", "INTERSECT", "EXCEPT"]) + self.pick(["", " ALL"])
        return Relation(f"({first.sql} {operator} {second.sql})", first.columns)

    def top(self, depth):
        sql, columns = self.source(depth)
        values = self.some(columns, 1, 4)
        return self.select(values, f"{sql} ORDER BY {self.total_order(values)} {self.limit()}")

    def distinct(self, depth):
        sql, columns = self.source(depth)
        values = self.some(columns, 1, 3)
        if self.chance(0.5):
            return self.select(values, sql, "DISTINCT")
        rest = f"{sql} ORDER BY {self.total_order(values)}"
        return self.select(values, rest, f"DISTINCT ON ({listed(self.some(values, 1, 2))})")

    def recursion(self, depth):
        first_sql, first = self.source(depth)
        name, (other_sql, other) = next(self.aliases), self.source(0)
        columns = [Column("c0", "number"), Column("c1", "number")]
        last = Relation("", columns).named(name)
        condition = f"{self.comparison(last, other, ['='])} AND {self.predicate(other)}"
        step = f"{name} JOIN {other_sql} ON {condition} WHERE {name}.c1 < {self.pick([1, 2])}"
        return Relation(
            f"""(WITH RECURSIVE {name}(c0, c1) AS (
                SELECT {self.value(first, "number").name}::BIGINT, 0 FROM {first_sql}
                UNION {self.pick(["", "ALL"])}
                SELECT {self.value(other, "number").name}::BIGINT, {name}.c1 + 1 FROM {step})
            FROM {name})""",
            columns,
        )

    def unnest(self, depth):
        sql, columns = self.source(depth)
        elements = Column(f"unnest({self.value(columns, 'nested').name})", "number")
        return self.select([*self.some(columns, 1, 2), elements], sql)
