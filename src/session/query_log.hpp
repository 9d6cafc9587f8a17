// The running, waiting and recent queries of a database, for `scoter_queries()` and the live page.
#pragma once

#include <deque>
#include <duckdb/storage/object_cache.hpp>

#include "scoter/duckdb.hpp"

namespace scoter {

struct Analysis;
class Coordinator;

/// Whose queries somebody may see and cancel.
struct Viewer {
  std::string user;  // none outside a server
  bool sees_all = true;
};

/// One query at one moment. Nothing in it is a secret.
struct QueryFacts {
  enum class State : uint8_t { waiting, running, finished, failed, cancelled };

  uint64_t id = 0;
  std::string user;
  std::string sql;
  State state = State::waiting;
  duckdb::timestamp_t arrived{0};
  double waited_seconds = 0;
  double seconds = 0;
  std::optional<double> progress;
  std::optional<uint64_t> rows;
  double cpu_seconds = 0;
  std::string error;
  std::string query;  // as the workers log it, if it reached them

  bool has_ended() const { return state > State::running; }
  const char* state_name() const;
};

/// What is known of one query, which may be several of DuckDB's statements. Any thread may use it.
class QueryRecord {
 public:
  /// `cancel` is called only before `end`.
  QueryRecord(uint64_t id, std::string user, const std::string& sql, std::function<void()> cancel);

  uint64_t id() const { return id_; }
  bool is_seen_by(const Viewer& viewer) const { return viewer.sees_all || viewer.user == user_; }

  /// It waits no longer.
  void start();
  /// It waits again, until the next `start`.
  void pause();
  /// One of its statements runs there, and perhaps on workers, until `end_statement`.
  void follow(ClientContext& context, std::shared_ptr<Coordinator> coordinator = nullptr);
  void end_statement(double cpu_seconds, std::shared_ptr<Analysis> analysis);
  void set_rows(uint64_t rows);
  void end(const duckdb::ErrorData* error);

  /// Whether it was still going.
  bool cancel();
  bool has_ended();
  QueryFacts facts();
  /// Of its last distributed statement. Null if it has none, or that was long ago.
  std::shared_ptr<const Analysis> analysis();
  void forget_analysis();

 private:
  using Clock = std::chrono::steady_clock;

  void go_on_as(QueryFacts::State state);
  void update_times();
  void hide_secrets();

  const uint64_t id_;
  const std::string user_;
  const Clock::time_point arrived_ = Clock::now();
  std::mutex mutex_;
  QueryFacts facts_;
  std::optional<bool> has_secrets_;  // looked for when somebody first asks
  std::function<void()> cancel_;
  ClientContext* context_ = nullptr;
  std::shared_ptr<Coordinator> coordinator_;
  std::string plan_;  // drawn at the start, since that takes the statement's transaction
  std::shared_ptr<const Analysis> analysis_;
};

class QueryLog final : public duckdb::ObjectCacheEntry {
 public:
  static duckdb::shared_ptr<QueryLog> of(duckdb::DatabaseInstance& database) {
    return database.GetObjectCache().GetOrCreate<QueryLog>(ObjectType());
  }

  /// For a server, whose own statements are nobody's business: no connection lists any by itself.
  void list_only_reported() { lists_all_ = false; }
  bool lists_all() const { return lists_all_; }

  /// For a query that waits.
  std::shared_ptr<QueryRecord> open(const std::string& user, const std::string& sql,
                                    std::function<void()> cancel);
  /// The newest first.
  std::vector<std::shared_ptr<QueryRecord>> list(const Viewer& viewer);
  /// Throws alike for another's query and for none.
  std::shared_ptr<QueryRecord> find(uint64_t id, const Viewer& viewer);
  /// Notes that a query has an analysis, which only the last few keep.
  void note_analysis(const std::shared_ptr<QueryRecord>& record);

  static std::string ObjectType() { return "scoter_queries"; }
  std::string GetObjectType() override { return ObjectType(); }
  duckdb::optional_idx GetEstimatedCacheMemory() const override { return {}; }  // never evicted

 private:
  std::mutex mutex_;
  std::atomic<bool> lists_all_ = true;
  uint64_t last_id_ = 0;
  std::deque<std::shared_ptr<QueryRecord>> recent_;
  std::vector<std::shared_ptr<QueryRecord>> older_;  // that were still going when they left those
  std::deque<std::shared_ptr<QueryRecord>> analyzed_;
};

}  // namespace scoter
