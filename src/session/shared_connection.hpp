#pragma once

#include "scoter/session.hpp"
#include "session/connection_snapshot.hpp"
#include "session/session_state.hpp"

namespace scoter {

/// A session's own connection, on which its threads take turns.
class SharedConnection {
 public:
  explicit SharedConnection(duckdb::DuckDB& database);

  const std::shared_ptr<SessionState>& state() const { return state_; }
  /// Whether it may hold rows that other connections can't see yet.
  bool is_in_transaction() const { return is_in_transaction_; }

  /// Lends the connection to one thread at a time.
  void take_turn(const std::function<void(duckdb::Connection&)>& use);
  /// The connection as it is now. Takes a turn.
  ConnectionSnapshot now();

  /// Another connection, which sees the same TEMP objects.
  duckdb::Connection open_sibling() const;

 private:
  std::mutex turn_;
  duckdb::Connection connection_;
  std::shared_ptr<SessionState> state_;
  std::atomic<bool> is_in_transaction_ = false;
};

}  // namespace scoter
