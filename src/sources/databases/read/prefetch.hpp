// If DuckDB's threads waited for a pooled connection, they could all wait for one that only a
// descheduled pipeline would give back. A statement whose reader is stuck while another waits for
// the connection runs on into a queue that spills.
#pragma once

#include <deque>

#include "sources/databases/connections/transactions.hpp"
#include "sources/databases/read/backlog.hpp"
#include "sources/databases/read/remote.hpp"
#include "sources/databases/read/remote_log.hpp"

namespace scoter {

/// Reads a statement on a thread of its own, so that none of DuckDB's threads waits for a source.
class Prefetch {
 public:
  /// The connection keeps it until its query ends. Waking a reader can make this thread the last
  /// owner of that reader, and a thread can't wait for its own end.
  static std::shared_ptr<Prefetch> start(ClientContext& context, const RemoteQuery& query);
  Prefetch(ClientContext& context, const RemoteQuery& query);

  /// The next chunk; null after the last; or nothing yet, and then `waker` is called.
  std::optional<std::unique_ptr<DataChunk>> take(const duckdb::InterruptState& waker);
  /// Cancels the statement, without waiting for that.
  void stop() { thread_.request_stop(); }
  bool has_ended() const { return has_ended_; }

 private:
  void run(ClientContext& context, const RemoteQuery& query, const std::stop_token& stop);
  void put(std::unique_ptr<DataChunk> chunk, const SourceTransaction& transaction,
           const std::stop_token& stop);
  void wake(std::unique_lock<std::mutex> lock);

  std::mutex mutex_;
  std::condition_variable_any taken_;
  std::deque<std::unique_ptr<DataChunk>> chunks_;
  Backlog backlog_;  // follows `chunks_`
  bool has_all_ = false;
  std::optional<duckdb::InterruptState> waker_;
  std::exception_ptr error_;
  std::atomic<bool> has_ended_ = false;
  std::jthread thread_;  // last, so that it ends before all else
};

/// Stops the statements of a query that has ended, and gives all that it sent.
std::vector<RemoteRecord> finish_remote_reads(ClientContext& context);

}  // namespace scoter
