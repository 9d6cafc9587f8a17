// PostgreSQL's schemas and tables.
#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/postgres/postgres.hpp"

namespace scoter {
namespace {

using Row = std::vector<std::string>;

// Compiling one of these would take longer than running it. The first rows must always be the same.
constexpr std::string_view kSettings = "SET LOCAL jit = off; SET LOCAL synchronize_seqscans = off;";

// One row for each column. `leaf` is its type without domains and arrays.
constexpr std::string_view kColumns = R"(
SELECT c.relname, c.oid, c.relkind, a.attname, a.attnotnull,
       CASE WHEN leaf.arrays < 2 AND type.typnamespace = 'pg_catalog'::regnamespace THEN type.typname END,
       CASE WHEN leaf.arrays < 2 THEN type.typcategory END, leaf.modifier,
       CASE WHEN leaf.arrays > 0 THEN greatest(a.attndims, 1) ELSE 0 END, leaf.depth > leaf.arrays,
       a.attcollation::regcollation, CASE WHEN leaf.arrays < 2 AND type.typtype = 'e' THEN type.oid END,
       CASE WHEN type.typname = 'money' THEN scale(0::money::numeric)
            WHEN type.typname = 'numeric' AND c.relkind = 'v'
             AND pg_catalog.pg_get_viewdef(c.oid) ~ '/|[[:<:]](avg|stddev|var|sqrt|ln|exp|power)[a-z_]*[(]' THEN 20
            ELSE 0 END,
       {2} AND c.relkind IN ('r', 'p', 'm') AND c.relispopulated
           AND pg_catalog.has_schema_privilege(n.oid, 'USAGE')
           AND pg_catalog.has_column_privilege(c.oid, a.attnum, 'SELECT'),
       {2} AND EXISTS (SELECT FROM pg_catalog.pg_index AS i
                       WHERE i.indrelid = c.oid AND i.indkey[0] = a.attnum AND i.indpred IS NULL),
       coalesce((SELECT max(s.n_distinct) FROM pg_catalog.pg_stats AS s
                 WHERE {2} AND s.schemaname = n.nspname AND s.tablename = c.relname AND s.attname = a.attname), 0),
       c.reltuples, pg_catalog.format_type(a.atttypid, a.atttypmod), pg_catalog.format_type(a.atttypid, -1),
       a.atthasdef OR a.attidentity <> '' OR leaf.depth > leaf.arrays OR c.relkind = 'v',
       c.relkind = 'v' OR c.relhasrules OR c.relrowsecurity, a.attidentity = 'a' OR a.attgenerated <> ''
FROM pg_catalog.pg_class AS c
JOIN pg_catalog.pg_namespace AS n ON n.oid = c.relnamespace
JOIN pg_catalog.pg_attribute AS a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
CROSS JOIN LATERAL (
  WITH RECURSIVE chain(oid, modifier, arrays, depth) AS (
    SELECT a.atttypid, a.atttypmod, 0, 0
    UNION ALL
    SELECT CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.typelem END,
           CASE WHEN t.typtype = 'd' THEN t.typtypmod ELSE modifier END,
           arrays + (t.typtype <> 'd')::int, depth + 1
    FROM chain, LATERAL (SELECT * FROM pg_catalog.pg_type WHERE oid = chain.oid LIMIT 1) AS t
    WHERE t.typtype = 'd' OR (t.typcategory = 'A' AND t.typstorage <> 'p'))
  SELECT * FROM chain ORDER BY depth DESC LIMIT 1) AS leaf
JOIN pg_catalog.pg_type AS type ON type.oid = leaf.oid
WHERE n.nspname = {0} AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND {1}
ORDER BY c.relname, a.attnum)";

// The places of its columns.
enum Field : uint8_t {
  kTable,
  kOid,
  kKind,
  kName,
  kNotNull,
  kType,
  kCategory,
  kModifier,
  kDimensions,
  kHasDomain,
  kCollation,
  kEnum,
  kScale,
  kIsReadable,
  kIsIndexed,
  kDistinct,
  kRows,
  kDeclared,
  kBare,
  kHasDefault,
  kHasRules,
  kIsGenerated
};

// One row for the table, or for each table that holds some of its rows.
constexpr std::string_view kParts = R"(
WITH RECURSIVE parts(oid) AS (
  SELECT {0}::oid UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN parts ON inhparent = parts.oid)
SELECT coalesce(pg_catalog.pg_relation_size(c.oid), 0) / pg_catalog.current_setting('block_size')::int,
       CASE WHEN c.relpages > 0 AND c.reltuples > 0 THEN c.reltuples / c.relpages ELSE 0 END,
       c.relam = (SELECT oid FROM pg_catalog.pg_am WHERE amname = 'heap'),
       pg_catalog.has_table_privilege({0}::oid, 'SELECT')
FROM parts, LATERAL (SELECT * FROM pg_catalog.pg_class WHERE oid = parts.oid LIMIT 1) AS c
WHERE c.relkind <> 'p')";

void measure(PostgresConnection& server, SourceTable& table, const Row& described) {
  constexpr double kRowsPerPage = 60;  // of a table that was never analyzed
  if (described[kKind] == "v" || described[kKind] == "f") {
    table.why_no_ranges = "a view or a foreign table has no ranges of pages";
    return;
  }
  double rows = 0;
  for (const Row& part :
       server.ask(std::string(kSettings) + std::format(kParts, described[kOid]))) {
    const uint64_t pages = table.partition_pages.emplace_back(std::stoull(part[0]));
    const double density = std::stod(part[1]);
    rows += static_cast<double>(pages) * (density > 0 ? density : kRowsPerPage);
    table.pages += pages;
    if (part[2] != "t") {
      table.why_no_ranges = "a part of the table isn't stored in ordinary pages";
      rows += SourceTable().rows;
    }
    if (part[3] != "t")
      table.why_no_ranges = "ranges of pages need the SELECT privilege on the whole table";
  }
  table.rows = std::max(rows, 1.0);
  if (!table.why_no_ranges.empty()) table.pages = 0;
}

// PostgreSQL declares neither the digits of a plain numeric nor, in earnest, an array's dimensions.
void look_at_first_rows(PostgresConnection& server, const SourceTable& table,
                        std::span<const Row> described, std::vector<PostgresColumn>& columns) {
  std::vector<std::string> names;
  std::vector<std::pair<std::string, int*>> questions;
  for (size_t i = 0; i < columns.size(); ++i) {
    PostgresColumn& column = columns[i];
    if (described[i][kIsReadable] != "t" || (!column.is_unbounded() && column.dimensions == 0))
      continue;
    const std::string name = names.emplace_back(quoted(described[i][kName], '"'));
    if (column.dimensions > 0)
      questions.emplace_back("array_ndims(" + name + ")", &column.dimensions);
    if (!column.is_unbounded()) continue;
    const auto each = [&](const std::string& measure) {
      return std::format("(SELECT max({}) FROM {} AS number(n))", measure,
                         column.dimensions > 0 ? "unnest(" + name + ")" : "(SELECT " + name + ")");
    };
    questions.emplace_back(each("min_scale(n)"), &column.scale);
    questions.emplace_back(each("length(trunc(abs(n))::text)"), &column.whole_digits);
  }
  if (names.empty()) return;
  const Row answers =
      server
          .ask(std::format("{} SELECT {} FROM (SELECT {} FROM {}.{} LIMIT 1000) AS first",
                           kSettings,
                           join(questions, ", ",
                                [](const auto& question) { return "max(" + question.first + ")"; }),
                           join(names, ", "), quoted(table.schema, '"'), quoted(table.name, '"')))
          .at(0);
  for (size_t i = 0; i < questions.size(); ++i) {
    if (!answers[i].empty()) *questions[i].second = std::stoi(answers[i]);
  }
}

using Labels = std::map<std::string, std::vector<std::string>>;  // by their enum's number

Labels labels_for(PostgresConnection& server, const PostgresConnection::Rows& described) {
  Labels labels;
  for (const Row& row : described) {
    if (!row[kEnum].empty()) labels[row[kEnum]];
  }
  if (labels.empty()) return labels;
  for (const Row& row :
       server.ask(std::format("SELECT enumtypid, enumlabel FROM pg_catalog.pg_enum "
                              "WHERE enumtypid IN ({}) ORDER BY enumsortorder",
                              join(std::views::keys(labels), ", "))))
    labels[row[0]].push_back(row[1]);
  return labels;
}

// Each partition numbers its own pages.
std::vector<SourceColumn> place_of_a_row() {
  std::vector<SourceColumn> parts;
  for (const auto& [name, type] : {std::pair("tableoid", "oid"), std::pair("ctid", "tid")}) {
    parts.push_back(postgres_column({.type = type, .declared = type, .bare = type}, {}));
    parts.back().name = name;
    parts.back().stored.keeps = nullptr;  // the server gave these values
  }
  return parts;
}

SourceTable table_of(PostgresConnection& server, const std::string& schema,
                     std::span<const Row> described, Labels& labels, bool measures) {
  SourceTable table{schema, described[0][kTable]};
  if (const double counted = std::stod(described[0][kRows]); counted > 0) table.rows = counted;
  if (measures) measure(server, table, described[0]);
  table.takes_loads = described[0][kHasRules] != "t";
  if (described[0][kKind] == "r" || described[0][kKind] == "p") table.row_id = place_of_a_row();
  std::vector<PostgresColumn> columns;
  for (const Row& row : described) {
    columns.push_back({.type = row[kType],
                       .category = row[kCategory].empty() ? 'A' : row[kCategory][0],
                       .modifier = std::stoi(row[kModifier]),
                       .dimensions = std::stoi(row[kDimensions]),
                       .has_domain = row[kHasDomain] == "t",
                       .collation = row[kCollation],
                       .labels = labels[row[kEnum]],
                       .scale = std::stoi(row[kScale]),
                       .declared = row[kDeclared],
                       .bare = row[kBare]});
  }
  look_at_first_rows(server, table, described, columns);
  for (size_t i = 0; i < columns.size(); ++i) {
    SourceColumn& column =
        table.columns.emplace_back(postgres_column(columns[i], server.text_abilities()));
    column.name = described[i][kName];
    column.nullable = described[i][kNotNull] != "t" || described[i][kKind] == "f";
    column.is_indexed = described[i][kIsIndexed] == "t";
    if (described[i][kHasDefault] == "t") column.stored.preset = "DEFAULT";
    if (described[i][kIsGenerated] == "t") column.stored.type.clear();  // COPY would fill it
    const double distinct = std::stod(described[i][kDistinct]);         // a negative one is a share
    column.distinct = distinct < 0 ? -distinct * table.rows : distinct;
  }
  return table;
}

}  // namespace

std::vector<std::string> PostgresConnection::schemas() {
  std::vector<std::string> names;
  for (auto& row : ask("SELECT nspname FROM pg_catalog.pg_namespace WHERE nspname !~ '^pg_' AND "
                       "nspname <> 'information_schema'")) {
    names.push_back(std::move(row[0]));
  }
  return names;
}

std::vector<SourceTable> PostgresConnection::tables(const std::string& schema,
                                                    const std::optional<std::string>& name) {
  const std::string filter = name ? std::format("lower(c.relname::text COLLATE \"C\") = {}",
                                                postgres_literal(duckdb::StringUtil::Lower(*name)))
                                  : "true";
  const Rows described =
      ask(std::string(kSettings) +
          std::format(kColumns, postgres_literal(schema), filter, name.has_value()));
  Labels labels = labels_for(*this, described);
  std::vector<SourceTable> found;
  for (auto first = described.begin(); first != described.end();) {
    const auto last = std::find_if(first, described.end(),
                                   [&](const Row& row) { return row[kOid] != (*first)[kOid]; });
    // Measuring a table takes its lock, so a listing of all doesn't.
    found.push_back(table_of(*this, schema, {first, last}, labels, name.has_value()));
    first = last;
  }
  return found;
}

}  // namespace scoter
