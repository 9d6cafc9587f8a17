#pragma once

#include <arrow/record_batch.h>

#include <deque>

#include "server/activity.hpp"
#include "server/driver.hpp"
#include "session/controlled.hpp"

namespace scoter {

/// The rows of a statement, in batches that fit a client's messages.
class Answer final : public arrow::RecordBatchReader {
 public:
  /// Of a statement that has ended.
  Answer(std::shared_ptr<Activity::Run> run, Driver driver, ClientContext& context,
         duckdb::unique_ptr<duckdb::QueryResult> result);
  /// Plans a query on a connection of its own. It runs only as far ahead as its rows are read.
  Answer(std::shared_ptr<Activity::Run> run, Driver driver, duckdb::Connection connection,
         duckdb::unique_ptr<duckdb::SQLStatement> query, Arguments arguments);
  Answer(const Answer&) = delete;
  Answer& operator=(const Answer&) = delete;
  ~Answer() override;

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }
  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override;

  /// For how long the client hasn't asked for rows. Zero while it does, and once abandoned.
  Activity::Clock::duration stall() const;
  bool is_cancelled() const { return control_.is_cancelled(); }
  /// Whether the query is unfinished, and may hold connections of a source or places on workers.
  bool holds_source() const { return reads_source_ && !has_ended_; }
  bool holds_workers() const { return is_distributed_ && !has_ended_; }

  /// Lets the query go on without its client, on a thread of its own, into rows that can spill.
  /// Gives false once no more of those are kept. Only one thread may call this.
  bool run_ahead();
  /// Ends the query and frees its rows. A client that comes back gets the reason as an error.
  void abandon(const std::string& reason);

 private:
  struct Kept {
    std::unique_ptr<duckdb::ColumnDataCollection> rows;
    std::optional<duckdb::ColumnDataScanState> position;  // once it is being read
  };

  std::shared_ptr<arrow::RecordBatch> next();
  duckdb::unique_ptr<DataChunk> next_chunk();
  duckdb::unique_ptr<DataChunk> fetch();
  bool keep_a_chunk();
  void add(const std::shared_ptr<arrow::RecordBatch>& batch);
  void close();

  std::timed_mutex mutex_;
  std::shared_ptr<Activity::Run> run_;  // null once abandoned
  std::weak_ptr<Activity::Run> watched_ = run_;
  Control control_ = run_->control;
  duckdb::shared_ptr<ClientContext> context_;
  duckdb::ClientProperties properties_;
  std::optional<duckdb::Connection> connection_;
  std::optional<Controlled> controlled_;
  duckdb::unique_ptr<duckdb::PendingQueryResult> pending_;
  duckdb::unique_ptr<duckdb::QueryResult> result_;
  Types types_;  // as they are sent
  std::shared_ptr<arrow::Schema> schema_;
  std::deque<std::shared_ptr<arrow::RecordBatch>> batches_;
  bool counts_rows_ = true;  // not the one that tells how many were changed
  bool reads_source_ = false;
  bool is_distributed_ = false;
  std::atomic<bool> has_ended_ = false;
  std::deque<Kept> kept_;
  std::atomic<size_t> kept_bytes_ = 0;
  std::exception_ptr error_;  // which comes after the kept rows
  std::atomic<bool> is_running_ahead_ = false;
  std::jthread runner_;
};

}  // namespace scoter
