// The tables of MySQL and MariaDB.
#include "sources/databases/mysql/mysql.hpp"

namespace scoter {
namespace {

// A count of 0 may be stale.
double rows_of(const std::string& counted, const std::string& bytes) {
  constexpr double kRowBytes = 64;
  if (!counted.empty() && counted != "0") return std::stod(counted);
  return bytes.empty() || bytes == "0" ? SourceTable().rows : std::stod(bytes) / kRowBytes;
}

}  // namespace

std::vector<SourceTable> mysql_tables(bool is_mariadb,
                                      const std::function<MySqlRows(const std::string&)>& ask,
                                      const std::string& schema,
                                      const std::optional<std::string>& name) {
  const Dialect& dialect = mysql_dialect(is_mariadb);
  const auto literal = [&](const std::string& text) {
    return dialect.literal(Value(text)).value_or("NULL");
  };
  // With the exact name, the server opens no other table.
  std::string filter = name ? "table_name = " + literal(*name) : "true";
  const auto select = [&](std::string_view what, std::string_view rest = "") {
    return ask(std::format("SELECT table_name, {} WHERE table_schema = {} AND {} {}", what,
                           literal(schema), filter, rest));
  };
  constexpr auto kTables = "table_type, table_rows, data_length FROM information_schema.tables";
  MySqlRows listed = select(kTables);
  if (listed.empty() && name) {
    filter = std::format("lower(CONVERT(table_name USING utf8mb4)) = lower({})", literal(*name));
    listed = select(kTables);
  }
  if (listed.empty()) return {};
  std::map<std::string, SourceTable> tables;
  std::set<std::string> views;
  for (const auto& row : listed) {
    tables[row[0]] = {.schema = schema, .name = row[0], .rows = rows_of(row[2], row[3])};
    if (row[1] == "VIEW") views.insert(row[0]);
  }
  const MySqlRows indexed = name ? select("column_name FROM information_schema.statistics",
                                          "AND seq_in_index = 1 AND index_type = 'BTREE'")
                                 : MySqlRows();
  for (const auto& row :
       select("column_name, is_nullable, data_type, column_type, numeric_precision, "
              "coalesce(numeric_scale, 30), character_set_name, collation_name "
              "FROM information_schema.columns",
              "ORDER BY ordinal_position")) {
    if (!tables.contains(row[0])) continue;
    const bool is_view = views.contains(row[0]);
    SourceColumn column =
        mysql_column({row[3], row[4], row[5], row[6], row[7], row[8], is_view}, dialect);
    column.name = row[1];
    column.nullable = row[2] == "YES" || column.type.IsTemporal();
    // MySQL hashes where a view turns out to have no index. A TIMESTAMP is found only by constants.
    column.is_indexed =
        row[3] != "timestamp" &&
        (is_view ? !is_mariadb : std::ranges::count(indexed, std::vector{row[0], row[1]}) > 0);
    tables.at(row[0]).columns.push_back(std::move(column));
  }
  const auto found = std::views::values(tables);
  return {found.begin(), found.end()};
}

}  // namespace scoter
