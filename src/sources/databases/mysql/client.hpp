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

  MYSQL* handle() const { return handle_.get(); }
  bool is_mariadb() const { return mariadb_connection(handle()) != 0; }
  /// Runs a statement with few rows. NULL reads as empty text.
  MySqlRows ask(const std::string& statement) const;
  /// Throws the latest error, as a Rejection if a simpler statement might work.
  [[noreturn]] void fail() const;

 private:
  void require_version() const;

  std::unique_ptr<MYSQL, decltype(&mysql_close)> handle_{nullptr, mysql_close};
};

}  // namespace scoter
