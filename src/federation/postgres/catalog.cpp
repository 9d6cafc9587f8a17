// PostgreSQL's tables, and its types as DuckDB's.
#include "federation/postgres/postgres.hpp"

namespace scoter {
namespace {

using Id = LogicalTypeId;

// One row for each column. `base` is its type without a domain, and `element` that of its values.
constexpr std::string_view kColumns = R"(
SELECT c.relname, c.reltuples,
       CASE WHEN c.relkind IN ('r', 'm') AND NOT c.relhassubclass AND {2}
            THEN pg_catalog.pg_relation_size(c.oid) / pg_catalog.current_setting('block_size')::int ELSE 0 END,
       a.attname, a.attnotnull,
       CASE WHEN element.typnamespace = 'pg_catalog'::regnamespace THEN element.typname END,
       CASE WHEN own.typtype = 'd' THEN own.typtypmod ELSE a.atttypmod END, element.oid <> base.oid,
       coalesce((SELECT max(s.n_distinct) FROM pg_catalog.pg_stats AS s
                 WHERE {2} AND s.schemaname = n.nspname AND s.tablename = c.relname AND s.attname = a.attname), 0)
FROM pg_catalog.pg_class AS c
JOIN pg_catalog.pg_namespace AS n ON n.oid = c.relnamespace
JOIN pg_catalog.pg_attribute AS a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
JOIN pg_catalog.pg_type AS own ON own.oid = a.atttypid
JOIN pg_catalog.pg_type AS base ON base.oid = CASE WHEN own.typtype = 'd' THEN own.typbasetype ELSE own.oid END
JOIN pg_catalog.pg_type AS element
  ON element.oid = CASE WHEN base.typcategory = 'A' AND base.typstorage <> 'p' THEN base.typelem ELSE base.oid END
WHERE n.nspname = {0} AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND {1}
ORDER BY c.relname, a.attnum)";

std::string literal(const std::string& text) {
  return postgres_dialect().literal(Value(text)).value_or("NULL");
}

// Nothing for the types that read as text.
std::optional<LogicalType> type_of(const std::string& name, int modifier) {
  if (name == "numeric") {
    constexpr int kHeader = 4;
    const int width = (modifier - kHeader) / 65'536;
    const int scale = (modifier - kHeader) % 65'536;  // a negative one shows as a large one
    const bool fits = modifier >= kHeader &&
                      std::cmp_less_equal(width, duckdb::DecimalType::MaxWidth()) && scale <= width;
    return fits ? LogicalType::DECIMAL(static_cast<uint8_t>(width), static_cast<uint8_t>(scale))
                : Id::DOUBLE;
  }
  for (const Id id :
       {Id::BOOLEAN, Id::SMALLINT, Id::INTEGER, Id::BIGINT, Id::FLOAT, Id::DOUBLE, Id::VARCHAR,
        Id::BLOB, Id::DATE, Id::TIME, Id::TIMESTAMP, Id::TIMESTAMP_TZ, Id::INTERVAL, Id::UUID}) {
    if (postgres_type(id) == name) return id;
  }
  return std::nullopt;
}

SourceColumn column_of(const std::string& type_name, int modifier, bool is_array,
                       bool sorts_as_utf8) {
  using Use = SourceColumn::Use;
  const LogicalType value = type_of(type_name, modifier).value_or(Id::VARCHAR);
  SourceColumn column{.type = is_array ? LogicalType::LIST(value) : value};
  const bool is_stored_so =
      postgres_type(value) == type_name || value.id() == Id::DECIMAL || type_name == "varchar";
  if (!is_stored_so) {
    column.read = [type = postgres_type(column.type).value_or("text")](const std::string& stored) {
      return stored + "::" + type;
    };
  }
  if (is_array || value.id() == Id::INTERVAL || (value.id() == Id::VARCHAR && !sorts_as_utf8)) {
    column.use = Use::read;
  } else if (value.id() == Id::VARCHAR) {
    column.exact = [](const std::string& text) {
      return std::format("({}::text COLLATE \"C\")", text);
    };
    if (is_stored_so) column.use = Use::index;
  }
  return column;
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
  constexpr double kRowsPerPage = 60;  // of a table that was never analyzed
  const bool is_utf8 =
      std::string_view(PQparameterStatus(connection_.get(), "server_encoding")) == "UTF8";
  const std::string filter = name ? std::format("lower(c.relname::text COLLATE \"C\") = {}",
                                                literal(duckdb::StringUtil::Lower(*name)))
                                  : "true";
  std::vector<SourceTable> found;
  // Measuring a table takes its lock, so a listing of all doesn't.
  for (const auto& row : ask(std::format(kColumns, literal(schema), filter, name.has_value()))) {
    if (found.empty() || found.back().name != row[0]) {
      SourceTable& table = found.emplace_back(schema, row[0]);
      table.pages = std::stoull(row[2]);
      if (table.pages > 0) table.rows = kRowsPerPage * static_cast<double>(table.pages);
      if (const double counted = std::stod(row[1]); counted > 0) table.rows = counted;
    }
    SourceColumn column = column_of(row[5], std::stoi(row[6]), row[7] == "t", is_utf8);
    column.name = row[3];
    column.nullable = row[4] != "t";
    const double distinct = std::stod(row[8]);  // a negative one is a share of the rows
    column.distinct = distinct < 0 ? -distinct * found.back().rows : distinct;
    found.back().columns.push_back(std::move(column));
  }
  return found;
}

}  // namespace scoter
