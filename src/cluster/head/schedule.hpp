// Which attempt starts on which worker, and when. Events go in with their time, and steps come out.
// Nothing here waits, locks, reads a clock or talks to a worker, so a simulation can drive it.
#pragma once

#include "cluster/head/pace.hpp"
#include "cluster/head/slots.hpp"
#include "cluster/head/task_graph.hpp"

namespace scoter {

class Schedule {
 public:
  /// A stage's first task is about to start. This is the last moment to change it, before `open`.
  struct Opening {
    size_t stage = 0;
  };
  struct Start {
    AttemptId id;
    size_t worker = 0;
    bool alone = false;
  };
  /// The attempt no longer counts. It keeps its slot until it ends.
  struct Withdrawal {
    enum class Cause : uint8_t { overtaken, input_changed, input_moved };

    AttemptId id;
    Cause cause = Cause::overtaken;
  };
  using Step = std::variant<Opening, Start, Withdrawal, TaskGraph::Freed>;

  Schedule(std::vector<StageShape> shapes, std::span<const size_t> worker_threads,
           size_t first_turn);

  TaskGraph& tasks() { return graph_; }
  const TaskGraph& tasks() const { return graph_; }
  Slots& workers() { return slots_; }
  const Slots& workers() const { return slots_; }

  /// Call this after each event until it gives nothing, and every few hundredths of a second.
  /// Throws if the query can't go on.
  std::optional<Step> next(double now);

  /// Only the first `busy` tasks have anything to read.
  void open(size_t stage, size_t busy);
  bool is_open(size_t stage) const { return stage < runs_.size() && runs_[stage].busy; }

  size_t busy_tasks(size_t stage) const { return runs_[stage].busy.value_or(0); }

  /// Whether an attempt is running, and hasn't been withdrawn.
  bool counts(const AttemptId& id) const;
  bool has_a_rival(const AttemptId& id) const {
    return attempts_that_count({id.stage, id.task}).size() > 1;
  }
  /// It ends without running, so its time tells nothing.
  void note_skipped(const AttemptId& id) { live_.at(id).is_skipped = true; }
  void note_progress(const AttemptId& id, double done, std::optional<double> cores);
  /// An attempt has waited so long for the pages of one worker.
  void note_wait(const AttemptId& id, size_t holder, double seconds, double now);
  /// The same for the head, which reads this stage.
  void note_wait(size_t stage, size_t holder, double seconds, double now);

  /// Takes the pages of an attempt, or an error that waits for its reader.
  void finish(const AttemptId& id, Written written, std::string error, double now);
  /// Unless another attempt is running, the task gets one after `delay`.
  void fail(const AttemptId& id, double now, double delay, bool alone);
  /// Forgets a worker, with its attempts and its pages.
  void lose(size_t worker, double now);

  /// Withdraws all attempts, starts none until more is wanted, and keeps only this stage's pages.
  void rest(std::optional<size_t> kept);

  /// How long the tasks of a stage have taken so far.
  struct Times {
    size_t finished = 0;
    double finished_seconds = 0;
    std::vector<std::pair<double, double>>
        running;  // the seconds, and the share that each has told
  };
  Times times(size_t stage, double now) const;

 private:
  struct Live {
    size_t worker = 0;
    double started = 0;
    double done = 0;
    std::optional<double> cores;  // once it has told
    bool is_withdrawn = false;
    bool is_skipped = false;
  };

  struct StageRun {
    std::optional<size_t> busy;
    Pace pace;
    size_t running = 0;  // attempts that count
  };

  std::optional<Step> next_of(size_t stage, double now);
  Start start(TaskId id, size_t worker, double now);
  std::optional<Start> second_attempt(double now);
  bool is_late(const AttemptId& id, const Live& live, double now) const;
  std::vector<AttemptId> attempts_that_count(TaskId id) const;
  void withdraw(const AttemptId& id, Withdrawal::Cause cause);
  std::optional<Live> end(const AttemptId& id, double now);
  void move_pages(size_t holder, const std::set<size_t>& stages, double waited, double now);
  double seconds_to_redo(std::span<const TaskId> tasks) const;

  TaskGraph graph_;
  Slots slots_;
  std::vector<StageRun> runs_;
  std::map<AttemptId, Live> live_;
  std::set<TaskId> alone_;
  std::map<TaskId, size_t> second_attempts_;
  std::multimap<double, TaskId> delayed_;
  std::map<size_t, std::map<size_t, double>> moved_at_;  // by worker and stage
  double next_look_ = 0;                                 // for late attempts
  std::vector<AttemptId> late_;
  std::vector<Step> steps_;
};

}  // namespace scoter
