#pragma once

#include "server/accounts.hpp"
#include "server/answer.hpp"
#include "server/parameters.hpp"
#include "server/shape.hpp"
#include "session/shared_connection.hpp"

namespace scoter {

/// What a client wants run.
struct Command {
  std::string sql;
  /// The id of the transaction that it must be part of. Without one it stays outside all that have
  /// an id, but is part of one that BEGIN has opened.
  std::string transaction;
  std::shared_ptr<const Parameters> parameters = std::make_shared<Parameters>();
};

/// Runs the SQL of one Flight SQL session. Any thread may use it.
class Client {
 public:
  struct Transaction {
    bool is_open = false;
    bool has_written = false;
    bool holds_source = false;
    std::string id;  // unless BEGIN has opened it
  };

  /// Starts with the settings and the workers of the server's own connection.
  Client(duckdb::DuckDB& database, SharedConnection& server, const Accounts& accounts,
         std::shared_ptr<const User> user, Driver driver);

  const User& user() const { return *user_; }
  Driver driver() const { return driver_; }

  /// Whether binding this SQL may take a query, as that of a PIVOT's columns does.
  static bool runs_to_describe(const std::string& sql);
  /// Binds a statement without running it.
  Shape describe(const Command& command, Activity::Run& run);

  /// A lone query outside a transaction streams. All else runs to its end now, and the last
  /// statement gives the rows.
  std::shared_ptr<Answer> query(const Command& command, const std::shared_ptr<Activity::Run>& run);

  /// Runs statements once for each row of parameters, all or none. Gives the rows changed.
  int64_t update(const Command& command, Activity::Run& run);

  /// Runs the one statement that `make` gives, in the transaction of that id, if there is one.
  int64_t update(
      const std::string& transaction,
      const std::function<duckdb::unique_ptr<duckdb::SQLStatement>(ClientContext&)>& make,
      Activity::Run& run);

  /// Runs one of the server's own queries, in the open transaction.
  Result ask(const std::string& sql, const std::vector<Value>& values, Activity::Run& run);

  /// Throws if the session has a transaction already.
  void begin(const std::string& transaction);
  void end(const std::string& transaction, bool commits, Activity::Run& run);
  /// As the last statement left it. Waits for none.
  Transaction transaction() const;

 private:
  using Statements = duckdb::vector<duckdb::unique_ptr<duckdb::SQLStatement>>;

  void take_turn(const std::function<void(duckdb::Connection&)>& use);
  void with_connection(const std::string& transaction,
                       const std::function<void(duckdb::Connection&)>& use);
  void with_statements(const Command& command, Activity::Run& run,
                       const std::function<void(duckdb::Connection&, const Statements&)>& use);
  duckdb::Connection open_sibling(ClientContext& like);
  Arguments arguments(const Command& command, const duckdb::SQLStatement& statement,
                      size_t row) const;

  SharedConnection connection_;
  const Accounts& accounts_;
  std::shared_ptr<const User> user_;
  Driver driver_;
  mutable std::mutex mutex_;
  Transaction transaction_;
};

}  // namespace scoter
