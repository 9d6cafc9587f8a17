#pragma once

#include <duckdb/parallel/interrupt.hpp>

#include "base/elastic_pool.hpp"
#include "cluster/head/dispatcher.hpp"
#include "execution/exchange/source.hpp"
#include "scoter/table.hpp"

namespace scoter {

struct RunOptions {
  bool profiled = false;
  Tuning tuning;
};

/// What the head finds of one task's rows.
struct Located {
  TaskId task;
  std::optional<AttemptId> writer;  // none for a stage of its own, or a task that a limit skips
  Size size;
  std::vector<uint32_t> page_rows;
};

/// The pages that the head was reading are lost, or are being made again elsewhere.
struct PagesGone : std::exception {};

/// Runs the stages of one query, and gives DuckDB's threads on the head their rows. Each event is
/// handled on the thread that brings it. Nothing starts until the head first asks for rows.
class Coordinator {
 public:
  Coordinator(Stages stages, Cluster cluster, RunOptions options, ClientContext& head);
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  ~Coordinator();

  const std::string& query() const { return query_; }
  /// As they are now. Those on the head never change.
  Stages stages();
  StageShape shape(size_t stage);
  size_t worker_count() const { return cluster_.members.size(); }
  bool has_workers() const { return !cluster_.members.empty(); }

  /// While it is held, no task starts, even if DuckDB's threads ask for rows.
  void hold(bool is_held);

  /// Whether these tasks have ended. If not, `waker` is called from another thread.
  bool is_ready(size_t stage, IndexRange awaited, const duckdb::InterruptState& waker);

  /// Waits if the task must be made again.
  Located await(TaskId task);

  /// Throws PagesGone, now or from the stream. The next few tasks' pages start on their way too.
  std::unique_ptr<PageStream> open(const Located& rows, IndexRange pages = {0, SIZE_MAX});

  /// Throws the query's error, if it has one. That also breaks off the streams of `open`.
  void check();

  /// Whether the head may pass on the rows that came from these attempts. They are final then.
  bool give(std::span<const AttemptId> writers);
  void note_read(TaskId task);

  /// Takes the rows of a stage that ran on the head, to hand them to the workers that read them.
  void finish_on_head(size_t stage, TaskOutput output, const Meter& meter);

  /// From 0 to nearly 1.
  double progress();
  double seconds() const { return dispatcher_.now(); }
  /// The attempts that have ended, in order.
  std::vector<AttemptRecord> attempts();
  /// Of the workers, so far.
  double cpu_seconds();
  std::vector<AttemptRecord> running_attempts();

  /// Stops the remaining tasks and frees all pages. A query with a persisted stage rests instead:
  /// it keeps those pages, and lets go of the connection.
  void end();

  // These are for a query that rests, and for its persisted stage.
  bool has_all_pages(size_t stage);
  std::optional<Directory> directory_if_whole(size_t stage);
  Size written_by(size_t stage);
  /// Throws Unreachable for one that is lost.
  std::shared_ptr<Worker> worker_named(const std::string& name);
  void note_gone(const AttemptId& pages, const std::exception& error);
  void free_pages();
  /// Runs until the stage has all of its pages, and rests again. Only one thread at a time may.
  void make_again(size_t stage, const std::function<Cluster()>& connect, ClientContext& reader,
                  const std::function<bool()>& is_stopped);

 private:
  class WorkerPages;

  // Interrupting only sets a flag, which a query that waits for workers would never look at. The
  // schedule's time passes on the same beat.
  static constexpr std::chrono::milliseconds kBeat{50};

  // Through this, other threads reach a coordinator that may have ended.
  struct Gate {
    void handle(const std::function<void(Coordinator&)>& event);

    std::mutex mutex;
    Coordinator* coordinator = nullptr;
  };

  struct Reader {
    size_t stage = 0;
    IndexRange tasks;  // that it still waits for
    duckdb::InterruptState waker;
  };

  Dispatcher::Helpers helpers();
  void prepare(Unprepared attempt);
  void watch(const std::stop_token& stop);
  void stop_threads();
  void rest(size_t kept);
  void await_all(size_t stage, const std::function<bool()>& is_stopped);

  // These need the lock.
  TaskGraph& tasks() { return dispatcher_.schedule().tasks(); }
  void advance();
  void throw_error() const;
  bool is_settled(TaskId task);
  bool is_whole(size_t stage);
  std::unique_ptr<PageStream> pages_of(const TaskOutcome& outcome, IndexRange pages);

  const Cluster cluster_;
  const RunOptions options_;
  const std::string query_;
  ClientContext& head_;  // until the query has ended
  Preparation preparation_;
  std::stop_source stop_;  // once there is an error

  const std::shared_ptr<Gate> gate_ = std::make_shared<Gate>();
  std::condition_variable_any changed_;
  Dispatcher dispatcher_;
  std::vector<Reader> readers_;
  std::vector<duckdb::InterruptState> to_wake_;
  std::condition_variable_any has_to_wake_;
  std::map<AttemptId, std::unique_ptr<PageStream>> read_ahead_;
  int64_t tasks_to_read_ = 0;  // by the head
  int64_t read_tasks_ = 0;
  bool is_held_ = false;

  ElasticPool helpers_;
  std::jthread watcher_;
};

}  // namespace scoter
