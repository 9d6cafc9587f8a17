#pragma once

#include <chrono>

#include "scoter/control.hpp"
#include "server/queue.hpp"
#include "service/monitor.hpp"

namespace scoter {

/// Counts, limits and logs the statements of all clients.
class Activity {
 public:
  using Clock = std::chrono::steady_clock;

  /// A client that asks for no rows for so long has stalled. A step that lasts so long may be
  /// waiting.
  static constexpr std::chrono::seconds kStall{1};

  /// One call's statements, from their start to their last row.
  struct Run {
    Control control;
    std::string query;                    // as the workers log it, if it reached them
    std::shared_ptr<QueryRecord> record;  // null if it isn't listed
    Queue* queue = nullptr;
    Queue::Ticket ticket;
    bool is_upload = false;
    uint64_t rows = 0;
    std::optional<duckdb::ErrorData> error;
    std::atomic<bool> awaits_client = false;
    std::atomic<Clock::time_point> since = Clock::now();  // it does that, or works on one step

    /// Waits until it may run: at first, and after a stall that has cost it its place.
    void await_turn();
    void add_rows(uint64_t count) {
      rows += count;
      if (record) record->set_rows(rows);
    }

    /// Calls `step`, and notes what it throws.
    template <class Step>
    auto watch(const Step& step) {
      turn(false);
      const std::unique_ptr<Run, void (*)(Run*)> at_the_end(this,
                                                            [](Run* own) { own->turn(true); });
      try {
        return step();
      } catch (const std::exception& exception) {
        error.emplace(exception);
        throw;
      }
    }

    void turn(bool to_client) {
      since = Clock::now();
      awaits_client = to_client;
    }
    Clock::duration stall() const {
      return awaits_client ? Clock::now() - since.load() : Clock::duration();
    }
  };

  /// What some statement may lack.
  struct Wants {
    bool source = false;   // one has been at the same step for a while
    bool workers = false;  // one was refused by a worker
  };

  /// Calls `on_fatal` when DuckDB reports that its storage may be damaged.
  Activity(duckdb::DatabaseInstance& database, size_t most, Log& log,
           std::function<void()> on_fatal)
      : queries_(QueryLog::of(database)), queue_(most), log_(log), on_fatal_(std::move(on_fatal)) {}

  /// The run lasts as long as the result, and has yet to await its turn.
  std::shared_ptr<Run> begin(std::shared_ptr<const User> user, const std::string& sql,
                             bool is_in_the_way);
  /// For binding a statement or ending a transaction, which neither waits nor is logged.
  std::shared_ptr<Run> begin_unlisted();
  Wants wants();
  /// Counts the run among its user's uploads. Throws Busy if those are too many.
  void note_upload(Run& run);
  void set_limits(const Users& users) { queue_.set_limits(users); }
  void cancel_runs_of(const std::function<bool(const User&)>& is_meant);

  void drain();
  bool is_draining() const { return is_draining_; }
  bool is_idle() const;
  std::vector<Metric> metrics();

 private:
  std::shared_ptr<Run> add(std::unique_ptr<Run> run);
  void end(const Run& run, double seconds);

  duckdb::shared_ptr<QueryLog> queries_;
  Queue queue_;
  Log& log_;
  std::function<void()> on_fatal_;
  std::mutex mutex_;
  std::set<const Run*> runs_;
  Clock::time_point refused_by_worker_;
  std::atomic<bool> is_draining_ = false;
  std::atomic<size_t> running_ = 0;
  std::atomic<Clock::time_point> last_ended_;
  std::atomic<uint64_t> ended_ = 0;
  std::atomic<uint64_t> failed_ = 0;
  std::atomic<uint64_t> refused_ = 0;
  std::atomic<uint64_t> rows_ = 0;
  std::atomic<double> seconds_ = 0;
};

}  // namespace scoter
