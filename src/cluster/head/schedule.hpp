// Which task may start on which worker. Nothing here waits, locks or talks to a worker.
#pragma once

#include <chrono>

#include "cluster/protocol/worker.hpp"
#include "planner/stages/repeatability.hpp"

namespace scoter {

struct TaskId {
  size_t stage = 0;
  size_t task = 0;
};

/// A task runs only when something wants its rows, and only once all that it reads is there. Pages
/// that were lost or freed are made again in the same way.
class Schedule {
 public:
  using Clock = std::chrono::steady_clock;

  struct Attempt {
    AttemptId id;
    std::optional<size_t> worker;  // none for the head
    TaskReport report;
  };

  Schedule(const Stages& stages, size_t workers, bool keeps_insertion_order);

  /// Takes in the changes to stages that hadn't begun.
  void follow_stages();
  bool has_begun(size_t stage) const { return progress_[stage].has_begun; }
  /// Whether each of its tasks has finished at some time.
  bool was_complete(size_t stage) const { return progress_[stage].never_done == 0; }

  Repeats repeats(size_t stage) const { return progress_[stage].repeats; }
  /// Whether redoing one task of the stage may mean redoing the others, because they share an input
  /// that would come out differently.
  bool retries_together(size_t stage) const { return progress_[stage].retries_together; }

  /// Lets the tasks [first, last) start, and all that they read.
  void want(size_t stage, size_t first, size_t last);

  /// Gives this worker its next attempt, if there is one for it now. Throws if that would change
  /// rows that the head has already passed on.
  std::optional<AttemptId> start(size_t worker);
  bool must_run_alone(const AttemptId& id) const { return task_of(id).alone; }
  void note_progress(const AttemptId& id, double done);

  /// Takes the pages of an attempt, or an error that waits for its reader.
  void finish(Attempt attempt);
  /// Queues the task of a failed attempt again.
  void retry(const AttemptId& id, size_t worker, Clock::time_point not_before, bool alone);

  /// Forgets a worker and all pages on it.
  void lose(size_t worker);
  /// Gives a worker tasks only if no other can take them.
  void drain(size_t worker) { workers_[worker].is_draining = true; }
  bool has_workers_left() const;

  /// Whether the task has pages, or is skipped because a limit is met.
  bool is_settled(TaskId task) const;
  /// The attempt whose pages the task has.
  const Attempt* result(TaskId task) const;

  /// Whether an attempt is its task's latest, and none of its inputs has changed since.
  bool is_current(const AttemptId& id) const;
  /// The head passes on rows of this task.
  void note_given(TaskId task) { progress_[task.stage].tasks[task.task].is_given = true; }
  /// The head has all rows of this task, or has passed them on.
  void note_read(TaskId task);

  /// The attempts on a worker whose pages nothing needs any more.
  std::vector<AttemptId> take_released(size_t worker) {
    return std::exchange(workers_[worker].released, {});
  }

  /// How much of all work is done, from 0 to 1.
  double progress() const;

 private:
  enum class State : uint8_t { idle, queued, running, done };

  struct Task {
    State state = State::idle;
    size_t attempts = 0;
    bool was_done = false;  // so others may have read its rows
    bool was_ever_done = false;
    bool is_given = false;
    bool alone = false;
    double share_done = 0;
    Clock::time_point not_before;
    std::optional<Attempt> result;
  };

  struct Consumer {
    size_t stage = 0;
    Read read;
  };

  struct Progress {
    std::vector<Task> tasks;
    std::vector<Consumer> readers;
    std::set<size_t> queue;
    size_t idle = 0;
    size_t done = 0;
    size_t never_done = 0;
    bool has_begun = false;
    size_t open = 0;          // tasks that are still going to read
    bool has_enough = false;  // rows for a limit above it
    Repeats repeats = Repeats::nothing;
    bool retries_together = false;
  };

  struct Place {
    size_t running = 0;
    bool is_lost = false;
    bool is_draining = false;
    std::vector<AttemptId> released;
  };

  Task& task_of(TaskId id) { return progress_[id.stage].tasks[id.task]; }
  const Task& task_of(const AttemptId& id) const { return progress_[id.stage].tasks[id.task]; }
  void set_state(TaskId id, State state, bool was_done);
  void count_rows(size_t stage);
  std::vector<Slice> inputs_of(TaskId id, const Read& read) const;
  void need(TaskId id);
  void need_inputs(TaskId id);
  void need_all_inputs();
  bool is_ready(TaskId id) const;
  bool takes_tasks(size_t worker) const;
  std::optional<size_t> task_for(size_t stage, size_t worker) const;
  void release(TaskId id);
  void release_inputs(TaskId reader);
  void discard_readers(TaskId id);

  const Stages& stages_;
  bool keeps_insertion_order_;
  std::vector<Progress> progress_;
  std::vector<Place> workers_;
};

}  // namespace scoter
