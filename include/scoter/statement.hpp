// Telling what a statement does, without a database.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace scoter {

/// Something that a statement reads or writes, as its text names it. A table may turn out to be a
/// view or a file, and in `a.b` the schema may turn out to be a catalog.
struct TableName {
  enum class Kind : uint8_t { table, function, file };

  Kind kind = Kind::table;
  std::string catalog;
  std::string schema;
  std::string name;  // empty for a file that an expression names

  bool operator==(const TableName&) const = default;
};

/// One parsed SQL statement. `Session::execute` runs it.
class Statement {
 public:
  /// Goes by syntax alone, so it is no security check: a query can still call nextval().
  enum class Kind : uint8_t {
    query,        // SELECT in all its forms, PIVOT, SHOW, DESCRIBE, SUMMARIZE, EXPLAIN of a query
    dml,          // INSERT, UPDATE, DELETE, MERGE, COPY, EXPORT, CALL, EXECUTE
    ddl,          // CREATE, ALTER, DROP, ATTACH, DETACH, LOAD, PREPARE, VACUUM
    setting,      // SET, RESET, USE, PRAGMA
    transaction,  // BEGIN, COMMIT, ROLLBACK
  };

  /// Throws DuckDB's ParserException, or an error if `sql` doesn't hold exactly one statement.
  static Statement parse(const std::string& sql);
  /// The statements of a script, in order.
  static std::vector<Statement> parse_script(const std::string& sql);

  /// What the statement does.
  Kind kind() const { return kind_; }
  /// Its part of the parsed text.
  const std::string& sql() const { return sql_; }
  /// The tables, table functions and files that it names, each once. Those inside the views and
  /// macros that it uses don't show, nor do its own CTEs.
  const std::vector<TableName>& reads() const { return reads_; }
  /// Those that it makes, changes or drops.
  const std::vector<TableName>& writes() const { return writes_; }
  /// Their names in order, where `?` and `$1` are called "1".
  const std::vector<std::string>& parameters() const { return parameters_; }

 private:
  Statement() = default;

  Kind kind_ = Kind::query;
  std::string sql_;
  std::vector<TableName> reads_;
  std::vector<TableName> writes_;
  std::vector<std::string> parameters_;
};

}  // namespace scoter
