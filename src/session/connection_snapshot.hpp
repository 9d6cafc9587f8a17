// The state of a connection that a query's answer depends on, frozen for a frame.
#pragma once

#include "base/connection.hpp"
#include "session/session_state.hpp"

namespace scoter {

/// Holds a transaction open: the connection's own if it has one, or else one that it rolls back.
class ReadingTransaction {
 public:
  explicit ReadingTransaction(ClientContext& context);
  ReadingTransaction(const ReadingTransaction&) = delete;
  ReadingTransaction& operator=(const ReadingTransaction&) = delete;
  ~ReadingTransaction();

  /// Keeps what a query has changed so far, such as sequences, unless the transaction is the
  /// user's.
  void commit();

 private:
  duckdb::TransactionContext& transaction_;
  bool is_own_;
};

struct ConnectionSnapshot {
  ConnectionSettings settings;
  duckdb::timestamp_t start_time;
  std::shared_ptr<SessionState> session;
  std::shared_ptr<const Additions> additions;
  std::string origin = "-- a frame";  // how `scoter_queries()` shows the statements of a frame

  /// Of a connection inside a transaction. Global settings become the snapshot's own.
  static ConnectionSnapshot of(ClientContext& context);
};

/// While this lives, a connection is inside a transaction, and behaves as when the snapshot was
/// taken.
class RestoredConnection {
 public:
  RestoredConnection(ClientContext& context, ConnectionSnapshot snapshot);
  RestoredConnection(const RestoredConnection&) = delete;
  RestoredConnection& operator=(const RestoredConnection&) = delete;
  ~RestoredConnection();

  void commit() { transaction_.commit(); }

 private:
  void swap();

  ClientContext& context_;
  ReadingTransaction transaction_;
  ConnectionSnapshot other_;
};

}  // namespace scoter
