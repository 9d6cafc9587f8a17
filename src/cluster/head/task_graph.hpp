// Which tasks are wanted, which can run, and whose pages are still needed. It knows nothing of time
// or of how busy a worker is. An event costs no more than the tasks whose state it changes.
#pragma once

#include "cluster/head/stage_shape.hpp"
#include "cluster/protocol/reports.hpp"

namespace scoter {

struct TaskId {
  size_t stage = 0;
  size_t task = 0;

  auto operator<=>(const TaskId&) const = default;
};

/// The attempt that counts for a task.
struct TaskOutcome {
  AttemptId id;
  size_t worker = 0;
  Written written;
  std::string error;  // that waits for its reader

  /// Whether no worker has to keep its pages.
  bool is_on_the_head() const { return written.carried || !error.empty(); }
};

/// A task runs only when something wants its rows, and only once all that it reads is there. Pages
/// that were lost or freed are made again in the same way.
class TaskGraph {
 public:
  /// Pages on a worker that nothing needs any more.
  struct Freed {
    size_t worker = 0;
    AttemptId id;
  };

  explicit TaskGraph(std::vector<StageShape> shapes) { reshape(std::move(shapes)); }

  /// Takes new stages, and changes to those that haven't begun.
  void reshape(std::vector<StageShape> shapes);
  size_t stages() const { return stages_.size(); }
  const StageShape& shape(size_t stage) const { return stages_[stage].shape; }

  /// Lets these tasks start, and all that they read.
  void want(size_t stage, IndexRange tasks);
  /// The head has the rows of one of its own stages.
  void note_computed(size_t stage);

  /// The tasks that may start now, if the stage has its inputs.
  const std::set<size_t>& ready(size_t stage) const { return stages_[stage].ready; }
  bool has_inputs(size_t stage) const;
  bool has_inputs(TaskId id) const { return has_inputs(id.stage) && task_of(id).missing == 0; }

  /// Gives the number of a new attempt. Throws if that would change rows that the head has already
  /// passed on.
  AttemptId start(TaskId id);
  void finish(TaskOutcome outcome);
  /// Ends a ready task that has no rows, and never will have.
  void finish_empty(TaskId id);
  /// None of its attempts runs any more. A held task waits for `let_go`.
  void queue_again(TaskId id, bool is_held);
  void let_go(TaskId id);

  /// The tasks whose pages lie on a worker.
  const std::set<TaskId>& held_by(size_t worker) { return held_[worker]; }
  void lose(size_t worker);
  /// Wants no task any more, and frees all pages but those of one stage.
  void keep_only(std::optional<size_t> kept);
  /// Has pages made again elsewhere. The old ones stay for those who are reading them.
  void move(std::span<const TaskId> tasks);
  bool may_move(TaskId id) const;

  /// Null unless the task has pages.
  const TaskOutcome* outcome(TaskId id) const { return task_of(id).outcome.get(); }
  /// Whether the task has pages, or is skipped because a limit is met.
  bool is_settled(TaskId id) const { return stages_[id.stage].has_enough || outcome(id); }
  bool is_complete(size_t stage) const;
  /// Whether each of its tasks has finished at some time.
  bool was_complete(size_t stage) const { return stages_[stage].never_done == 0; }
  /// Whether none of its tasks is going to read anything.
  bool is_over(size_t stage) const;
  /// Changes whenever one of its tasks gets new pages.
  size_t version(size_t stage) const { return stages_[stage].version; }
  /// How many of its tasks have rows that still hold.
  size_t finished(size_t stage) const { return stages_[stage].finished; }

  /// Whether the rows of an attempt that has counted still fit those of all other tasks.
  bool is_current(const AttemptId& id) const;
  /// The head passes on rows of this task.
  void note_given(TaskId id) { task_of(id).is_given = true; }
  /// The head has all rows of this task, or has passed them on.
  void note_read(TaskId id);

  std::vector<Freed> take_freed() { return std::exchange(freed_, {}); }
  /// The tasks that were running on an input which is being made again with other rows.
  std::vector<TaskId> take_discarded() { return std::exchange(discarded_, {}); }

 private:
  enum class State : uint8_t { idle, queued, running, done };

  struct Task {
    State state = State::idle;
    bool was_done = false;  // so others may have read its rows
    bool was_ever_done = false;
    bool is_given = false;
    bool was_read = false;  // by the head, since it was last wanted
    bool is_held = false;
    bool is_counted = false;  // as settled, by those who gather it
    bool was_moved = false;
    size_t missing = 0;  // of the tasks that it gathers
    size_t attempts = 0;
    size_t first_current = 0;  // attempt
    std::unique_ptr<const TaskOutcome> outcome;
    std::optional<Freed> moved_from;
  };

  struct StageState {
    StageShape shape;
    std::vector<Task> tasks;
    std::vector<StageShape::Input> readers;
    std::set<size_t> idle;
    std::set<size_t> ready;
    size_t done = 0;
    size_t finished = 0;
    size_t never_done = 0;
    size_t running = 0;
    size_t open = 0;  // tasks that are still going to read
    size_t version = 0;
    bool is_computed = false;
    bool is_awaited = false;
    // Under a limit: how many of the first tasks have pages, and their rows.
    size_t first_tasks = 0;
    uint64_t first_rows = 0;
    bool has_enough = false;
  };

  Task& task_of(TaskId id) { return stages_[id.stage].tasks[id.task]; }
  const Task& task_of(TaskId id) const { return stages_[id.stage].tasks[id.task]; }
  IndexRange writers_for(TaskId reader, const StageShape::Input& input) const;
  void set_state(TaskId id, State state, bool was_done);
  void sort_into_ready(TaskId id);
  void count_rows(TaskId id);
  void tell_gatherers(TaskId id);
  void need(TaskId id);
  void need_inputs(TaskId id);
  void need_all_inputs();
  bool is_unneeded(TaskId id) const;
  void release(TaskId id);
  void release_inputs(TaskId reader);
  bool discard_readers(TaskId id);

  std::vector<StageState> stages_;
  std::map<size_t, std::set<TaskId>> held_;
  std::vector<Freed> freed_;
  std::vector<TaskId> discarded_;
};

}  // namespace scoter
