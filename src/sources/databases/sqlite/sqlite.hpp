// The SQLite source.
#pragma once

#include <sqlite3.h>

#include "sources/databases/driver/writing.hpp"

namespace scoter {

using SqliteRows = std::vector<std::vector<std::string>>;

/// Whether SQLite stores it as ISO text, and computes with a number.
inline bool is_dated(LogicalTypeId type) {
  using enum LogicalTypeId;
  return type == DATE || type == TIMESTAMP || type == TIMESTAMP_TZ;
}

/// In it, a DATE is its days since 1970, and a TIMESTAMP its microseconds.
const WritingDialect& sqlite_dialect();
/// Adds the functions that the dialect uses. A column of SQLite can hold anything, and they fail
/// where it doesn't hold what it declares, or where SQLite would compute otherwise than DuckDB.
void add_exact_functions(sqlite3* database);

/// What the schema, and perhaps the first rows, tell about a column.
struct SqliteColumn {
  std::string name;
  std::string declared;  // in upper case
  bool is_in_view = false;
  bool is_row_id = false;
  std::string index_collation;  // empty unless an index starts with it
  std::string held;             // the storage classes of its first rows, if they decide its type

  bool is_typed_by_rows() const;
};

/// Its type, and how to read and compare it.
SourceColumn sqlite_column(const SqliteColumn& column, bool sorts_as_utf8);

/// A new column, in the type in which it is loaded.
std::optional<SourceColumn> new_sqlite_column(const std::string& name, const LogicalType& type,
                                              bool is_key);

/// The tables and views that one connection sees.
class SqliteCatalog {
 public:
  explicit SqliteCatalog(std::function<SqliteRows(const std::string&)> ask)
      : ask_(std::move(ask)) {}

  std::vector<SourceTable> tables(const std::optional<std::string>& name);

 private:
  SourceTable describe(const std::string& name, bool is_view, bool measures);
  void look_at_first_rows(const std::string& table, std::vector<SqliteColumn>& columns);

  std::function<SqliteRows(const std::string&)> ask_;
  SqliteRows version_;                                    // of the file, when `held_` was read
  std::map<std::string, std::vector<std::string>> held_;  // by the question
};

}  // namespace scoter
