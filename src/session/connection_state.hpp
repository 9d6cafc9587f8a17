#pragma once

#include "execution/cpu_clock.hpp"
#include "plan/stages.hpp"
#include "scoter/table.hpp"
#include "session/session_state.hpp"

namespace scoter {

class Coordinator;
class Persisted;

/// The query that a head's connection is distributing, with what the head itself did for it.
struct HeadQuery {
  std::shared_ptr<Coordinator> coordinator;
  std::shared_ptr<Meter> meter = std::make_shared<Meter>();
  std::atomic<uint64_t> rows_out = 0;
  bool gives_a_count = false;  // as its one row, of those that it has changed
  std::optional<uint64_t> changed_rows;
};

/// What planning a frame without running it has found.
struct PlannedFrame {
  size_t partitions = 1;
  size_t workers = 0;
  Plan placed;
  std::optional<Stages> stages;  // unless they hold operators of DuckDB's, which can't be kept
};

/// Asks a query to leave its rows on the workers, and tells whether it does.
struct PersistRequest {
  std::shared_ptr<Persisted> partitions;
};

/// Ends a connection's distributed query when DuckDB's ends, and remembers its attempts.
class ConnectionState final : public CpuClock {
 public:
  explicit ConnectionState(ClientContext& context)
      : session_(std::make_shared<SessionState>(*context.db)), log_(QueryLog::of(*context.db)) {}
  ConnectionState(const ConnectionState&) = delete;
  ConnectionState& operator=(const ConnectionState&) = delete;
  ~ConnectionState() override;
  static ConnectionState& of(ClientContext& context);

  const std::shared_ptr<SessionState>& session() const { return session_; }
  /// Those of the frame that the connection is running, or else the session's present ones.
  std::shared_ptr<const Additions> additions() const {
    return frozen_ ? frozen_ : session_->additions();
  }
  /// Works for `session` from now on, and for a frame of it unless `frozen` is null.
  void serve(std::shared_ptr<SessionState> session, std::shared_ptr<const Additions> frozen) {
    session_ = std::move(session);
    frozen_ = std::move(frozen);
  }

  bool is_running_frame() const { return frozen_ != nullptr; }

  /// Whether the connection has ever planned a call of setseed().
  bool is_seeded() const { return is_seeded_; }
  void note_seed() { is_seeded_ = true; }

  /// The id of the last query that it distributed, as workers log it.
  const std::string& query_id() const { return query_id_; }

  void adopt(ClientContext& context, std::shared_ptr<HeadQuery> query);

  /// For a server, which keeps its own records: the next statement is part of this query.
  void report_to(std::shared_ptr<QueryRecord> record) { given_record_ = std::move(record); }
  /// Of the last statement. DuckDB tells an extension no result.
  void note_rows(uint64_t rows);

  /// DuckDB starts a query as soon as it is planned. Between these two calls, its tasks wait.
  void hold_tasks() { holds_tasks_ = true; }
  void start_tasks();

  /// The statement at hand only asks about the one before, and mustn't replace it.
  void keep_last_attempts() { keeps_attempts_ = true; }

  void QueryBegin(ClientContext& context) override;
  using ClientContextState::QueryEnd;
  void QueryEnd(ClientContext& context, duckdb::optional_ptr<duckdb::ErrorData> error) override;

  /// Set while a frame is bound, whose inputs then stay calls of `scoter_frame`.
  bool is_binding_frame = false;

  /// Set by a frame, whose statements have no text: what it was made from.
  std::string origin;
  /// Set by a frame. An EXPLAIN fills it in, and any other statement runs its stages.
  std::shared_ptr<PlannedFrame> planned;
  /// Set by a frame, for its next statement.
  std::shared_ptr<PersistRequest> persists;
  /// Set by a frame: the value for Snapshot::keeps_partitions.
  bool keeps_partitions = false;

 private:
  void end_record(const HeadQuery* query, double own_cpu_seconds);

  std::shared_ptr<SessionState> session_;
  duckdb::shared_ptr<QueryLog> log_;
  std::shared_ptr<QueryRecord> given_record_;
  std::shared_ptr<QueryRecord> record_;
  bool owns_record_ = false;
  std::shared_ptr<const Additions> frozen_;
  std::shared_ptr<HeadQuery> query_;
  std::string query_id_;
  std::chrono::steady_clock::time_point start_;
  bool keeps_attempts_ = false;
  bool is_seeded_ = false;
  bool holds_tasks_ = false;
};

}  // namespace scoter
