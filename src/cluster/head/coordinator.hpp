#pragma once

#include <condition_variable>
#include <duckdb/parallel/interrupt.hpp>

#include "base/clock.hpp"
#include "cluster/head/adaptive_execution.hpp"
#include "cluster/head/retries.hpp"
#include "cluster/head/schedule.hpp"
#include "cluster/protocol/cluster.hpp"
#include "cluster/protocol/reports.hpp"
#include "execution/exchange/source.hpp"
#include "plan/table.hpp"

namespace scoter {

class SplitReads;

/// Stands where a worker's name would, for a stage on the head.
constexpr const char* kHeadName = "head";

struct RunOptions {
  bool profiled = false;
  Tuning tuning;
};

/// Runs the stages of one query. Nothing starts until the head first asks for rows.
class Coordinator {
 public:
  Coordinator(Stages stages, Cluster cluster, RunOptions options, ClientContext& head);
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  ~Coordinator() { stop_.request_stop(); }

  const std::string& query() const { return query_; }
  /// As they are now. Those on the head never change.
  Stages stages();
  bool has_workers() const { return !cluster_.members.empty(); }
  // These two are for use before the query starts.
  Repeats repeats(size_t stage) const { return schedule_.repeats(stage); }
  bool retries_together(size_t stage) const { return schedule_.retries_together(stage); }

  /// Whether the tasks [first, last) have ended. If not, `waker` is called from another thread.
  bool is_ready(size_t stage, size_t first, size_t last, const duckdb::InterruptState& waker);

  /// Where a slice lies. Waits if it must be made again. With `skipped`, only the rows after those.
  Location await(size_t stage, Slice slice, uint64_t skipped = 0,
                 std::vector<uint32_t>* page_rows = nullptr);

  /// Throws Unreachable, now or from the stream, which the caller then passes to `note_lost`.
  std::unique_ptr<PageStream> open(const Location& location);
  void note_lost(const std::string& worker, const Unreachable& error);

  /// Throws the query's error, if it has one. That also breaks off the streams of `open`.
  void check();

  /// Whether the head may pass on the rows that came from these attempts. They are final then.
  bool give(std::span<const AttemptId> writers);
  void note_read(TaskId task);

  /// Takes the rows of a stage that ran on the head, to hand them to the workers that read them.
  void finish_on_head(size_t stage, TaskOutput output, const Meter& meter);

  double progress();
  double seconds() const { return seconds_since(start_); }
  /// The attempts that have ended, in order.
  std::vector<AttemptRecord> attempts();

  /// Stops the remaining tasks and frees all pages.
  void end();

 private:
  struct Peer {
    std::stop_source lost;
    std::string cause;  // of that; needs the lock
    std::mutex upload_mutex;
    std::set<PartitionKey> uploaded;
  };

  void start_threads();
  void watch(const std::stop_token& stop);
  void serve(size_t worker);
  void run_next(size_t worker, std::unique_ptr<Lease>& lease, const std::stop_token& stop);
  TaskOrder order_for(const AttemptId& id);
  void cut_evenly(std::vector<Location>& locations, size_t task, size_t tasks) const;
  Location locate(size_t stage, Slice slice) const;
  void upload(TaskOrder& order, size_t worker, Lease& lease);

  // These need the lock.
  void settle(const TaskOrder& order, size_t worker, TaskReport report, double started);
  bool has_read_all() const;
  void lose(const std::string& worker, const std::string& packed_error);
  void set_error(const std::string& packed_error);
  void wake_all(std::unique_lock<std::mutex> lock);

  void fail(const std::exception& error);

  Stages stages_;  // one that has begun needs no lock
  const Environment environment_;
  const StorageCredentials credentials_;
  const Cluster cluster_;
  const RunOptions options_;
  const std::string query_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  ClientContext& head_;
  std::vector<Peer> peers_;  // for each worker
  std::shared_ptr<SplitReads> split_reads_;
  std::stop_source stop_;  // once there is an error

  std::mutex mutex_;
  std::condition_variable_any changed_;
  Schedule schedule_;
  AdaptiveExecution adaptive_;
  Retries retries_;
  size_t slices_read_ = 0;  // by the head
  std::vector<AttemptRecord> attempts_;
  std::map<size_t, TaskOutput> head_outputs_;
  std::vector<duckdb::InterruptState> readers_;  // that wait for a task
  std::string error_;                            // as pack_error gives it

  std::vector<std::jthread> threads_;  // last, so that they end before all else
};

}  // namespace scoter
