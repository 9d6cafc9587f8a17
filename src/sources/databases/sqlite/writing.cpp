// Changes to SQLite's tables.
#include <cmath>

#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/sqlite/connection.hpp"

namespace scoter {
namespace {

constexpr const char* kStagedRows = "temp.scoter_staged_rows";

// In the form that the dialect has for its type. The vector must outlive the step.
int bind_value(sqlite3_stmt* insert, int place, const SourceColumn& column, Vector& values,
               idx_t row) {
  using duckdb::FlatVector;
  using enum LogicalTypeId;
  if (FlatVector::IsNull(values, row)) return sqlite3_bind_null(insert, place);
  switch (values.GetType().id()) {
    case BIGINT:
    case TIMESTAMP:
    case TIMESTAMP_TZ:
      return sqlite3_bind_int64(insert, place, FlatVector::GetData<int64_t>(values)[row]);
    case DATE:
      return sqlite3_bind_int(insert, place, FlatVector::GetData<int32_t>(values)[row]);
    case DOUBLE: {
      const double number = FlatVector::GetData<double>(values)[row];
      if (std::isnan(number)) refuse_to_store(column.name, "SQLite has no NaN");
      return sqlite3_bind_double(insert, place, number);
    }
    case VARCHAR:
    case BLOB: {
      const auto& text = FlatVector::GetData<duckdb::string_t>(values)[row];
      return values.GetType().id() == BLOB
                 ? sqlite3_bind_blob64(insert, place, text.GetData(), text.GetSize(), SQLITE_STATIC)
                 : sqlite3_bind_text64(insert, place, text.GetData(), text.GetSize(), SQLITE_STATIC,
                                       SQLITE_UTF8);
    }
    default:
      return sqlite3_bind_text(insert, place, values.GetValue(row).ToString().c_str(), -1,
                               SQLITE_TRANSIENT);
  }
}

}  // namespace

uint64_t SqliteConnection::execute(const std::string& statement) {
  const int64_t before = sqlite3_total_changes64(database_.get());
  for (const Statement prepared = prepare(statement); step(prepared);) {
  }
  // The count stays as it was after a statement that has none.
  const bool has_changed = sqlite3_total_changes64(database_.get()) > before;
  return has_changed ? static_cast<uint64_t>(sqlite3_changes64(database_.get())) : 0;
}

uint64_t SqliteConnection::load(const std::string& table, const SourceColumns& columns,
                                const NextRows& next) {
  const Statement insert = prepare(std::format(
      "INSERT INTO {} ({}) VALUES ({})", table, names_of(columns, sqlite_dialect()),
      scoter::join(columns, ", ", [](const SourceColumn& own) { return stored_form(own, "?"); })));
  uint64_t count = 0;
  while (const auto chunk = next()) {
    chunk->Flatten();
    for (idx_t row = 0; row < chunk->size(); ++row) {
      for (size_t i = 0; i < columns.size(); ++i) {
        const int status =
            bind_value(insert.get(), static_cast<int>(i + 1), columns[i], chunk->data[i], row);
        if (status != SQLITE_OK) refuse_to_store(columns[i].name, sqlite3_errstr(status));
      }
      const int64_t before = sqlite3_total_changes64(database_.get());
      step(insert);
      sqlite3_reset(insert.get());
      count += sqlite3_total_changes64(database_.get()) > before ? 1 : 0;
    }
  }
  return count;
}

void SqliteConnection::create(const NewTable& table) {
  execute(
      std::format("CREATE TABLE {} ({})", sqlite_dialect().path(table.table), table.definition));
}

// SQLite would first delete the rows, and with them those that refer to them.
void SqliteConnection::drop(const SourceTable& table, bool /*cascades*/) {
  const SqliteRows others = ask(std::format(
      "SELECT s.name FROM sqlite_schema AS s, pragma_foreign_key_list(s.name) AS k WHERE s.type = "
      "'table' AND s.name <> {0} AND k.\"table\" = {0} COLLATE NOCASE",
      quoted(table.name, '\'')));
  if (!others.empty()) refuse_to_orphan(others[0][0], table.name);
  execute("DROP TABLE " + sqlite_dialect().path(table));
}

std::string SqliteConnection::make_staging(const std::string& /*schema*/,
                                           const std::string& definition, const std::string& key) {
  execute(std::format("CREATE TABLE {} ({})", kStagedRows, definition));
  if (!key.empty())
    execute(std::format("CREATE INDEX temp.scoter_staged_keys ON scoter_staged_rows ({})", key));
  return kStagedRows;
}

void SqliteConnection::drop_staging() { execute(std::format("DROP TABLE {}", kStagedRows)); }

}  // namespace scoter
