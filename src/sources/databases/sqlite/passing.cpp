// Statements in SQLite's own SQL.
#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/driver/text_values.hpp"
#include "sources/databases/sqlite/connection.hpp"
#include "sources/databases/sqlite/values.hpp"

namespace scoter {
namespace {

// No function of the dialect has converted it.
void store_as_given(const Sql& column, sqlite3_value* value, Vector& vector, idx_t row) {
  using enum LogicalTypeId;
  const bool is_null = sqlite3_value_type(value) == SQLITE_NULL;
  if (!is_null && column.type == DATE) {
    vector.SetValue(row,
                    Value::DATE(duckdb::date_t(static_cast<int32_t>(days_in(value, column.text)))));
  } else if (!is_null && (column.type == TIMESTAMP || column.type == TIMESTAMP_TZ)) {
    duckdb::FlatVector::GetData<int64_t>(vector)[row] = micros_in(value, column.text);
  } else if (!is_null && column.type == VARCHAR) {
    store_text(column, vector, row, whole_text_of(value));
  } else {
    store_sqlite_value(column, value, vector, row);
  }
}

}  // namespace

// Only a table's column has a declared type. The others of a query take that of their first rows.
std::vector<Sql> SqliteConnection::columns_of(const Statement& statement) const {
  constexpr int kRows = 100'000;
  constexpr std::array kClasses{"", "integer", "real", "text", "blob", "null"};
  std::vector<SqliteColumn> columns;
  for (int i = 0; i < sqlite3_column_count(statement.get()); ++i) {
    const char* declared = sqlite3_column_decltype(statement.get(), i);
    columns.push_back({sqlite3_column_name(statement.get(), i),
                       duckdb::StringUtil::Upper(declared ? declared : "")});
  }
  const bool looks = sqlite3_stmt_readonly(statement.get()) != 0 &&
                     std::ranges::any_of(columns, &SqliteColumn::is_typed_by_rows);
  for (int row = 0; looks && row < kRows && step(statement); ++row) {
    for (int i = 0; SqliteColumn& column : columns) {
      const char* held =
          kClasses.at(static_cast<size_t>(sqlite3_column_type(statement.get(), i++)));
      if (column.held.find(held) == std::string::npos) column.held += held;
    }
  }
  std::vector<Sql> described;
  described.reserve(columns.size());
  for (const SqliteColumn& column : columns)
    described.push_back({column.name, sqlite_column(column, true).type});
  return described;
}

std::vector<Sql> SqliteConnection::describe(const std::string& statement,
                                            const std::string& /*word*/) {
  if (duckdb::StringUtil::Lower(statement).find("pragma") == std::string::npos)
    return columns_of(prepare(statement));
  // Preparing a PRAGMA may already set something.
  const SqliteConnection other(path_);
  other.ask("PRAGMA query_only = 1");
  return other.columns_of(other.prepare(statement));
}

uint64_t SqliteConnection::pass(const std::string& statement, const std::vector<Sql>& columns,
                                const TakeRows& take) {
  const bool may_change = is_changing_ || sqlite3_get_autocommit(database_.get()) != 0;
  if (may_change) tidy_on_close(true);
  if (columns.empty()) return execute(statement);
  const Statement prepared = prepare(statement);
  if (!may_change && sqlite3_stmt_readonly(prepared.get()) == 0)
    throw Rejection("cannot execute a change in a read-only transaction");
  if (std::cmp_not_equal(sqlite3_column_count(prepared.get()), columns.size()))
    refuse_other_columns();
  for (bool has_more = true; has_more;) {
    DataChunk chunk;
    chunk.Initialize(duckdb::Allocator::DefaultAllocator(), types_of(columns));
    idx_t rows = 0;
    for (; rows < STANDARD_VECTOR_SIZE; ++rows) {
      has_more = step(prepared);
      if (!has_more) break;
      for (size_t i = 0; i < columns.size(); ++i) {
        store_as_given(columns[i], sqlite3_column_value(prepared.get(), static_cast<int>(i)),
                       chunk.data[i], rows);
      }
    }
    chunk.SetCardinality(rows);
    take(chunk);
  }
  return 0;
}

}  // namespace scoter
