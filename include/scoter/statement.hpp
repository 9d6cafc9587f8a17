// Telling what a statement does, without a database.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace scoter {

/// One parsed SQL statement.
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

 private:
  Statement(Kind kind, std::string sql) : kind_(kind), sql_(std::move(sql)) {}

  Kind kind_;
  std::string sql_;
};

}  // namespace scoter
