#pragma once

#include <mysql.h>

#include "sources/databases/mysql/mysql.hpp"

namespace scoter {

using MySqlResult = std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)>;

/// A session with a server of a version that Scoter supports.
class MySqlClient {
 public:
  /// A brief one gives up on a server that doesn't answer.
  explicit MySqlClient(const MySqlOptions& options, bool is_brief = false);
  MySqlClient(const MySqlClient&) = delete;
  MySqlClient& operator=(const MySqlClient&) = delete;
  ~MySqlClient() = default;

  MYSQL* handle() const { return handle_.get(); }
  bool is_mariadb() const { return mariadb_connection(handle()) != 0; }
  /// Runs a statement with few rows. NULL reads as empty text.
  MySqlRows ask(const std::string& statement) const;
  /// Throws the latest error, as a Rejection if a simpler statement might work.
  [[noreturn]] void fail() const;
  /// Runs a statement that changes something, and gives the count of rows. `upload` is the file of
  /// a LOAD DATA LOCAL, whatever name the server asks for.
  uint64_t execute(const std::string& statement, std::string_view upload = {}) const;
  /// Throws the latest error of a change.
  [[noreturn]] void fail_to_change() const;

 private:
  void require_version() const;

  mutable std::string_view upload_;
  std::unique_ptr<MYSQL, decltype(&mysql_close)> handle_{nullptr, mysql_close};
};

/// Whether this is the code of an error or a warning about a key, a NULL or a check.
bool is_mysql_constraint(unsigned code);

/// Takes all rows, by LOAD DATA where the server allows that. `table` is SQL.
uint64_t load_into_mysql(const MySqlClient& client, const std::string& table,
                         const SourceColumns& columns, const NextRows& next);

}  // namespace scoter
