// MySQL's tables, and its types as DuckDB's.
#include "federation/mysql/mysql.hpp"

namespace scoter {
namespace {

using Id = LogicalTypeId;
using Use = SourceColumn::Use;

constexpr std::string_view kColumns = R"(
SELECT c.table_name, t.table_rows, c.column_name, c.is_nullable, c.data_type, c.column_type,
       c.numeric_precision, c.numeric_scale, c.character_set_name
FROM information_schema.columns AS c
JOIN information_schema.tables AS t ON t.table_schema = c.table_schema AND CAST(t.table_name AS BINARY) = CAST(c.table_name AS BINARY)
WHERE c.table_schema = {0} AND t.table_schema = {0} AND {1}
ORDER BY CAST(c.table_name AS BINARY), c.ordinal_position)";

struct Described {
  const std::string& type;
  const std::string& whole_type;
  const std::string& precision;
  const std::string& scale;
  const std::string& character_set;
};

Wrapper cast_to(const std::string& type) {
  return [type](const std::string& value) { return std::format("CAST({} AS {})", value, type); };
}

// An unsigned value would wrap around or fail in arithmetic with a signed one.
std::optional<SourceColumn> integer_column(const Described& column) {
  static const std::map<std::string, std::pair<Id, Id>> integers{
      {"tinyint", {Id::TINYINT, Id::UTINYINT}},
      {"smallint", {Id::SMALLINT, Id::USMALLINT}},
      {"mediumint", {Id::INTEGER, Id::UINTEGER}},
      {"int", {Id::INTEGER, Id::UINTEGER}},
      {"bigint", {Id::BIGINT, Id::UBIGINT}}};
  if (column.type == "year") return SourceColumn{.type = Id::SMALLINT, .read = cast_to("SIGNED")};
  if (column.type == "bit" && column.precision == "1")
    return SourceColumn{.type = Id::BOOLEAN, .read = cast_to("SIGNED")};
  if (column.type == "bit")
    return SourceColumn{.type = Id::UBIGINT, .use = Use::read, .read = cast_to("UNSIGNED")};
  const auto found = integers.find(column.type);
  if (found == integers.end()) return std::nullopt;
  if (column.whole_type.find("unsigned") == std::string::npos)
    return SourceColumn{.type = found->second.first};
  return SourceColumn{.type = found->second.second,
                      .use = Use::index,
                      .exact = cast_to(column.type == "bigint" ? "DECIMAL(20, 0)" : "SIGNED")};
}

SourceColumn column_of(const Described& column, const Dialect& dialect) {
  const std::string& type = column.type;
  if (auto integer = integer_column(column)) return std::move(*integer);
  if (type == "float" || type == "double") {
    return {.type = type == "float" ? Id::FLOAT : Id::DOUBLE, .exact = cast_to("DOUBLE")};
  }
  if (type == "decimal") {
    const int width = std::stoi(column.precision);
    if (std::cmp_greater(width, duckdb::DecimalType::MaxWidth()))
      return {.type = Id::DOUBLE, .use = Use::read};
    return {.type = LogicalType::DECIMAL(static_cast<uint8_t>(width),
                                         static_cast<uint8_t>(std::stoi(column.scale)))};
  }
  if (type == "date" || type == "datetime" || type == "timestamp") {
    const Id id = type == "timestamp" ? Id::TIMESTAMP_TZ : Id::TIMESTAMP;
    // A date with a zero month or day reads as NULL.
    return {.type = type == "date" ? Id::DATE : id,
            .use = Use::index,
            .exact = [](const std::string& day) {
              return std::format("(CASE WHEN month({0}) > 0 AND dayofmonth({0}) > 0 THEN {0} END)",
                                 day);
            }};
  }
  if (type == "time") return {.type = Id::TIME, .use = Use::read};
  if (type.ends_with("blob") || type.ends_with("binary") || type == "vector")
    return {.type = Id::BLOB, .use = Use::read};
  const Wrapper exact = [&dialect](const std::string& text) {
    return dialect.spell("exact", {{text, Id::VARCHAR}}, Id::VARCHAR).value_or(text);
  };
  if (type.ends_with("char") || type.ends_with("text")) {
    return {.type = Id::VARCHAR,
            .use = column.character_set == "utf8mb4" ? Use::index : Use::compute,
            .exact = exact};
  }
  if (type == "enum" || type == "set") return {.type = Id::VARCHAR, .exact = exact};
  const bool is_spatial = type.starts_with("geom") || type.ends_with("point") ||
                          type.ends_with("linestring") || type.ends_with("polygon");
  return {.type = Id::VARCHAR,
          .use = Use::read,
          .read = is_spatial ? [](const std::string& shape) { return "ST_AsText(" + shape + ")"; }
                             : cast_to("CHAR")};
}

}  // namespace

std::vector<SourceTable> mysql_tables(const Dialect& dialect,
                                      const std::function<MySqlRows(const std::string&)>& ask,
                                      const std::string& schema,
                                      const std::optional<std::string>& name) {
  const auto literal = [&](const std::string& text) {
    return dialect.literal(Value(text)).value_or("NULL");
  };
  const std::string filter =
      name ? std::format("lower(CONVERT(c.table_name USING utf8mb4)) = lower({})", literal(*name))
           : "true";
  std::vector<SourceTable> found;
  for (const auto& row : ask(std::format(kColumns, literal(schema), filter))) {
    if (found.empty() || found.back().name != row[0]) {
      SourceTable& table = found.emplace_back(schema, row[0]);
      if (!row[1].empty() && row[1] != "0") table.rows = std::stod(row[1]);
    }
    SourceColumn column = column_of({row[4], row[5], row[6], row[7], row[8]}, dialect);
    column.name = row[2];
    column.nullable = row[3] == "YES" || column.type.IsTemporal();
    found.back().columns.push_back(std::move(column));
  }
  return found;
}

}  // namespace scoter
