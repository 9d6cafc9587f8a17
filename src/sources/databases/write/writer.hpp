#pragma once

#include <duckdb/parallel/interrupt.hpp>

#include "sources/databases/connections/transactions.hpp"
#include "sources/databases/read/backlog.hpp"
#include "sources/databases/write/applying.hpp"
#include "sources/databases/write/fitting.hpp"

namespace scoter {

/// Makes a change on a thread of its own, so that none of DuckDB's threads waits for a source.
class Writer {
 public:
  /// The connection keeps it until its query ends, as it does a Prefetch. If the query `reads` the
  /// same source, its rows wait until it has ended: the reads need the connection, and mustn't see
  /// them.
  static std::shared_ptr<Writer> make(ClientContext& context, const Change& change,
                                      const std::optional<Inside>& inside, bool reads);
  Writer(ClientContext& context, Change change, std::optional<Inside> inside, bool reads);

  /// Takes the rows, or else calls `waker` when it has room.
  bool put(DataChunk& rows, const duckdb::InterruptState& waker);
  /// After the last rows: the count of changed ones, or nothing yet, and then `waker` is called.
  std::optional<uint64_t> finish(const duckdb::InterruptState& waker);
  /// Breaks the change off, and waits for that.
  void stop();

 private:
  void start();
  uint64_t run(const std::stop_token& stop);
  std::optional<uint64_t> run_inside(SourceTransaction& transaction, const Inside& statement,
                                     const Condition& is_cancelled);
  std::unique_ptr<DataChunk> next(const Condition& is_cancelled);
  void wake(std::unique_lock<std::mutex> lock);

  ClientContext& context_;
  const Change change_;
  const std::optional<Inside> inside_;
  const bool holds_all_;
  const Fitting fitting_{change_};
  Applying applying_{change_};

  std::mutex mutex_;
  std::condition_variable has_rows_;
  Backlog backlog_;
  bool has_all_ = false;
  std::vector<duckdb::InterruptState> wakers_;
  std::optional<uint64_t> changed_;
  std::exception_ptr error_;
  std::jthread thread_;  // last, so that it ends before all else
};

}  // namespace scoter
