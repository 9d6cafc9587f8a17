#pragma once

#include "scoter/server.hpp"
#include "server/client.hpp"

namespace scoter {

/// A client, and what it can come back for. Each handle starts with the session's id.
class ClientSession {
 public:
  using Clock = std::chrono::steady_clock;

  struct Rows {
    std::shared_ptr<arrow::RecordBatchReader> reader;  // null once it is being read
    Control control;
    Clock::time_point made = Clock::now();
    std::weak_ptr<arrow::RecordBatchReader> alive = reader;
  };

  ClientSession(duckdb::DuckDB& database, SharedConnection& server, const Accounts& accounts,
                std::shared_ptr<const User> user, Driver driver);

  const std::string& id() const { return id_; }
  Client& client() { return client_; }

  /// Gives the id of a new transaction, which is a handle too.
  std::string begin();

  std::string prepare(Command command);
  /// Drivers keep a statement from one transaction to the next, so it joins the one that is open.
  Command prepared(const std::string& handle);
  void bind(const std::string& handle, Parameters parameters);
  void unprepare(const std::string& handle);

  /// Gives a handle by which the rows can be taken once.
  std::string offer(Rows rows);
  Rows take(const std::string& handle);
  /// Whether there was something to cancel.
  bool cancel(const std::string& handle);
  void cancel_all();
  /// Drops the rows that nobody has come for.
  void tidy();

 private:
  std::string new_handle() { return std::format("{}-{}", id_, handles_++); }
  Command& find(const std::string& handle);

  std::string id_;
  Client client_;
  std::mutex mutex_;
  uint64_t handles_ = 0;
  std::map<std::string, Command> prepared_;
  std::map<std::string, Rows> rows_;
};

/// The sessions of a server. Ends those that have been idle for too long, and those of clients
/// that have hung up once they are in the way.
class Sessions {
 public:
  Sessions(duckdb::DuckDB& database, SharedConnection& server, const Accounts& accounts,
           const ServerOptions& options);

  /// For a call from `peer` that names no session. Throws Busy if there are too many.
  std::shared_ptr<ClientSession> open(const std::shared_ptr<const User>& user,
                                      const std::string& peer, Driver driver);
  /// For a client that has sent its session's id back. Throws if that has ended, or is another
  /// user's.
  std::shared_ptr<ClientSession> resume(const User& user, const std::string& id,
                                        const std::string& peer);
  /// The session that gave out a handle. Throws alike.
  std::shared_ptr<ClientSession> owner_of(const User& user, const std::string& handle);
  void close(const std::string& id);
  /// Ends those of users who are gone, or have other rights now.
  void close_outdated();
  size_t size();

 private:
  struct Entry {
    std::shared_ptr<ClientSession> session;
    std::string peer;  // of its last call
    ClientSession::Clock::time_point used = ClientSession::Clock::now();
    bool is_resumed = false;
  };

  Entry& find(const User& user, const std::string& id);
  void refuse_lost_transaction(const User& user, const std::string& peer);
  std::shared_ptr<ClientSession> make_room();
  void sweep();

  duckdb::DuckDB& database_;
  SharedConnection& server_;
  const Accounts& accounts_;
  size_t most_;
  std::chrono::seconds idle_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  std::jthread sweeper_;  // last, so that it ends before all else
};

}  // namespace scoter
