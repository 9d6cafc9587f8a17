// The tables of MySQL and MariaDB.
#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/mysql/mysql.hpp"

namespace scoter {
namespace {

// A count of 0 may be stale.
double rows_of(const std::string& counted, const std::string& bytes) {
  constexpr double kRowBytes = 64;
  if (!counted.empty() && counted != "0") return std::stod(counted);
  return bytes.empty() || bytes == "0" ? SourceTable().rows : std::stod(bytes) / kRowBytes;
}

// Not all of a float's digits show in its text, and a long value wouldn't fit a message.
std::string fingerprint(const SourceColumn& column) {
  std::string value = "t." + quoted(column.name, '`');
  const std::string& declared = column.stored.type;
  if (column.type.IsFloating()) value = std::format("CAST({} AS DOUBLE)", value);
  if (declared.starts_with("timestamp")) value = std::format("UNIX_TIMESTAMP({})", value);
  value = std::format("CAST({} AS BINARY)", value);
  const bool is_short = column.type.InternalType() != duckdb::PhysicalType::VARCHAR ||
                        declared.starts_with("varchar") || declared.starts_with("char");
  return std::format("coalesce({}, '-')",
                     is_short ? "HEX(" + value + ")" : "SHA2(" + value + ", 256)");
}

// A date of zeros reads as NULL, which would find no row.
SourceColumn as_id(SourceColumn key) {
  if (key.type == LogicalTypeId::TIMESTAMP_TZ) {
    key.read = [](const std::string& time) { return "coalesce(UNIX_TIMESTAMP(" + time + "), 0)"; };
    key.stored.write = [write = key.stored.write](const std::string& seconds) {
      return std::format("IF({} = 0, '0000-00-00', {})", seconds, write(seconds));
    };
  } else if (key.type == LogicalTypeId::DATE || key.type == LogicalTypeId::TIMESTAMP) {
    return {.name = key.name,
            .type = LogicalTypeId::VARCHAR,
            .use = SourceColumn::Use::read,
            .read = [](const std::string& day) { return "CAST(" + day + " AS CHAR)"; },
            .stored = key.stored};
  }
  return key;
}

}  // namespace

void add_mysql_row_id(SourceTable& table, const std::vector<std::string>& key) {
  for (const SourceColumn& column : table.columns) {
    if (std::ranges::count(key, column.name) > 0) table.row_id.push_back(as_id(column));
  }
  table.row_ids_repeat = table.row_id.empty();
  table.row_id.push_back(
      {.type = LogicalTypeId::BLOB,
       .read = [digest = std::format("UNHEX(LEFT(SHA2(CONCAT_WS(',', {}), 256), 32))",
                                     join(table.columns, ", ", fingerprint))](
                   const std::string&) { return digest; },
       .stored = {"binary(16)"}});
}

std::vector<SourceTable> mysql_tables(bool is_mariadb,
                                      const std::function<MySqlRows(const std::string&)>& ask,
                                      const std::string& schema,
                                      const std::optional<std::string>& name) {
  const Dialect& dialect = mysql_dialect(is_mariadb);
  // With the exact name, the server opens no other table.
  std::string filter = name ? "table_name = " + mysql_text(*name) : "true";
  const auto select = [&](std::string_view what, std::string_view rest = "") {
    return ask(std::format("SELECT table_name, {} WHERE table_schema = {} AND {} {}", what,
                           mysql_text(schema), filter, rest));
  };
  constexpr auto kTables =
      "table_type, table_rows, data_length, engine, (SELECT e.transactions FROM "
      "information_schema.engines AS e WHERE e.engine = t.engine) FROM information_schema.tables "
      "AS t";
  MySqlRows listed = select(kTables);
  if (listed.empty() && name) {
    filter = std::format("lower(CONVERT(table_name USING utf8mb4)) = lower({})", mysql_text(*name));
    listed = select(kTables);
  }
  if (listed.empty()) return {};
  std::map<std::string, SourceTable> tables;
  std::set<std::string> views;
  for (const auto& row : listed) {
    tables[row[0]] = {.schema = schema, .name = row[0], .rows = rows_of(row[2], row[3])};
    if (row[1] == "VIEW") {
      views.insert(row[0]);
      tables[row[0]].why_read_only = "it is a view";
    } else if (row[5] != "YES") {
      tables[row[0]].why_read_only = std::format("its engine {} can't roll back", row[4]);
    }
  }
  const MySqlRows indexed = name ? select("column_name FROM information_schema.statistics",
                                          "AND seq_in_index = 1 AND index_type = 'BTREE'")
                                 : MySqlRows();
  std::map<std::string, std::vector<std::string>> keys;
  std::map<std::string, std::set<std::string>> computed;
  for (const auto& row :
       select("column_name, is_nullable, data_type, column_type, numeric_precision, "
              "coalesce(numeric_scale, 30), character_set_name, collation_name, "
              "column_key, column_default IS NOT NULL, extra, column_default "
              "FROM information_schema.columns",
              "ORDER BY ordinal_position")) {
    if (!tables.contains(row[0])) continue;
    const bool is_view = views.contains(row[0]);
    SourceColumn column = mysql_column(
        {row[3], row[4], row[5], row[6], row[7], row[8], is_view, row[2] == "YES"}, dialect);
    column.name = row[1];
    column.nullable = row[2] == "YES" || column.type.IsTemporal();
    // MySQL hashes where a view turns out to have no index. A TIMESTAMP is found only by constants.
    column.is_indexed =
        row[3] != "timestamp" &&
        (is_view ? !is_mariadb : std::ranges::count(indexed, std::vector{row[0], row[1]}) > 0);
    if (row[9] == "PRI") keys[row[0]].push_back(row[1]);
    // MariaDB lists a default as SQL, and MySQL as its value.
    if ((row[10] == "1" && !(is_mariadb && row[12] == "NULL")) || !row[11].empty())
      column.stored.preset = "DEFAULT";
    if (row[11].find(" GENERATED") != std::string::npos) computed[row[0]].insert(row[1]);
    tables.at(row[0]).columns.push_back(std::move(column));
  }
  for (auto& [own, table] : tables) {
    add_mysql_row_id(table, keys[own]);
    for (SourceColumn& column : table.columns) {
      if (computed[own].contains(column.name)) column.stored.type.clear();  // a load would skip it
    }
  }
  const auto found = std::views::values(tables);
  return {found.begin(), found.end()};
}

}  // namespace scoter
