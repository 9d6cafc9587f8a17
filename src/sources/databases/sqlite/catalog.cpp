// SQLite's tables and views.
#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/sqlite/sqlite.hpp"

namespace scoter {
namespace {

// A table's only key of the type INTEGER is its row's number, unless it has got an index.
constexpr std::string_view kColumns = R"(
SELECT c.name, upper(c.type), c."notnull",
       c.pk = 1 AND upper(c.type) = 'INTEGER'
         AND (SELECT type FROM pragma_table_list({0})) = 'table'
         AND NOT EXISTS (SELECT 1 FROM pragma_index_list({0}) WHERE origin = 'pk'),
       (SELECT min(upper(x.coll)) FROM pragma_index_list({0}) AS i, pragma_index_xinfo(i.name) AS x
        WHERE NOT i.partial AND x.seqno = 0 AND x.cid = c.cid
          AND upper(x.coll) IN ('BINARY', 'NOCASE', 'RTRIM')),
       c.dflt_value, c.pk, c.hidden
FROM pragma_table_xinfo({0}) AS c WHERE c.hidden <> 1 ORDER BY c.cid)";

// A name there is text, but would be a column in an UPDATE.
std::string preset_of(std::string given) {
  constexpr std::array kWords{"null",         "true",         "false",
                              "current_date", "current_time", "current_timestamp"};
  const auto is_letter = [](unsigned char own) {
    return std::isalnum(own) != 0 || own == '_' || own > '~';
  };
  if (const char mark = given.front(); mark == '"' || mark == '`' || mark == '[') {
    given = given.substr(1, given.size() - 2);
    return quoted(mark == '[' ? given : duckdb::StringUtil::Replace(given, {mark, mark}, {mark}),
                  '\'');
  }
  const bool is_name = std::ranges::all_of(given, is_letter) &&
                       !duckdb::StringUtil::CharacterIsDigit(given.front()) &&
                       std::ranges::count(kWords, duckdb::StringUtil::Lower(given)) == 0;
  return is_name ? quoted(std::as_const(given), '\'') : "(" + given + ")";
}

// A column may hide the names of a row's number. A key may hold a date in any of its forms.
std::vector<SourceColumn> row_id_of(const SqliteRows& described, bool has_numbers) {
  const auto given_by = [](LogicalTypeId type, const std::string& sql) {
    return std::vector{SourceColumn{
        .type = type, .read = [sql](const std::string&) { return sql; }, .stored = {"BLOB"}}};
  };
  if (!has_numbers) {
    std::vector<std::string> parts;
    for (const auto& row : described) {
      if (row[6] != "0")
        parts.push_back(std::format("quote(t.{0}) || hex(t.{0})", quoted(row[0], '"')));
    }
    return given_by(LogicalTypeId::VARCHAR, "(" + join(parts, " || ',' || ") + ")");
  }
  for (const std::string name : {"_rowid_", "rowid", "oid"}) {
    const auto hides = [&](const auto& row) { return duckdb::StringUtil::CIEquals(row[0], name); };
    if (std::ranges::none_of(described, hides)) return given_by(LogicalTypeId::BIGINT, "t." + name);
  }
  return {};
}

}  // namespace

std::vector<SourceTable> SqliteCatalog::tables(const std::optional<std::string>& name) {
  std::vector<SourceTable> found;
  const std::string filter =
      name ? "name = " + quoted(*name, '\'') + " COLLATE NOCASE" : "name NOT GLOB 'sqlite_*'";
  for (const auto& row :
       ask_("SELECT name, type FROM sqlite_schema WHERE type IN ('table', 'view') AND " + filter)) {
    try {
      found.push_back(describe(row[0], row[1] == "view", name.has_value()));
    } catch (const duckdb::IOException&) {
      if (name) throw;  // a broken view shouldn't hide the other tables
    }
  }
  return found;
}

SourceTable SqliteCatalog::describe(const std::string& name, bool is_view, bool measures) {
  const SqliteRows described = ask_(std::format(kColumns, quoted(name, '\'')));
  std::vector<SqliteColumn> columns;
  for (const auto& row : described)
    columns.push_back({row[0], row[1], is_view, row[3] == "1", row[4]});
  if (measures) look_at_first_rows(name, columns);
  const bool is_utf8 = ask_("PRAGMA encoding").at(0).at(0) == "UTF-8";
  SourceTable table{"main", name};
  for (size_t i = 0; i < columns.size(); ++i) {
    SourceColumn& column = table.columns.emplace_back(sqlite_column(columns[i], is_utf8));
    column.nullable = described[i][2] == "0" && !columns[i].is_row_id;
    if (!described[i][5].empty()) column.stored.preset = preset_of(described[i][5]);
    if (described[i][7] != "0") column.stored = {.preset = "NULL"};  // it is computed
  }
  if (!measures || is_view) return table;
  // The numbers of the first and the last row are free to find, but say little where the user
  // chose them.
  constexpr double kMostGuessedRows = 1e9;
  const bool has_numbers =
      ask_("SELECT wr FROM pragma_table_list(" + quoted(name, '\'') + ")").at(0).at(0) == "0";
  table.row_id = row_id_of(described, has_numbers);
  if (has_numbers) {
    const auto span = ask_(std::format(
        "SELECT coalesce((SELECT max(_rowid_) FROM {0}) - (SELECT min(_rowid_) FROM {0}) + 1, 1)",
        quoted(name, '"')));
    table.rows = std::clamp(std::stod(span.at(0).at(0)), 1.0, kMostGuessedRows);
  }
  return table;
}

void SqliteCatalog::look_at_first_rows(const std::string& table,
                                       std::vector<SqliteColumn>& columns) {
  constexpr int kRows = 100'000;
  auto open = columns | std::views::filter(&SqliteColumn::is_typed_by_rows);
  std::vector<std::string> names;
  for (const SqliteColumn& column : open) names.push_back(quoted(column.name, '"'));
  if (names.empty()) return;
  // The first counts others' changes, and the rest this connection's own.
  if (SqliteRows version = ask_("SELECT data_version, schema_version, total_changes() FROM "
                                "pragma_data_version, pragma_schema_version");
      version != version_) {
    version_ = std::move(version);
    held_.clear();
  }
  const std::string question = std::format(
      "SELECT {} FROM (SELECT {} FROM {} LIMIT {})",
      join(names, ", ",
           [](const std::string& name) { return "group_concat(DISTINCT " + name + ")"; }),
      join(names, ", ",
           [](const std::string& name) { return std::format("typeof({0}) AS {0}", name); }),
      quoted(table, '"'), kRows);
  if (!held_.contains(question)) held_[question] = ask_(question).at(0);
  for (size_t i = 0; SqliteColumn& column : open) column.held = held_[question].at(i++);
}

}  // namespace scoter
