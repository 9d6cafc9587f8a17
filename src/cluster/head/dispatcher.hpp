#pragma once

#include "base/clock.hpp"
#include "cluster/head/blame.hpp"
#include "cluster/head/order_writer.hpp"
#include "cluster/head/preparation.hpp"
#include "cluster/head/progress.hpp"
#include "cluster/head/retries.hpp"

namespace scoter {

/// Stands where a worker's name would, for a stage on the head.
constexpr const char* kHeadName = "head";

/// Turns the schedule's steps into instructions, and the workers' answers into its events. It never
/// waits, and one thread at a time may use it.
class Dispatcher {
 public:
  /// Each of these has to return at once, and do its work on another thread.
  struct Helpers {
    Leases::Listener listener;
    /// Ends in `send_prepared` or in `abandon`.
    std::function<void(Unprepared)> prepare;
    /// Finds whether a worker answers, and tells the function while it has the dispatcher.
    std::function<void(std::shared_ptr<Worker>, std::function<void(bool)>)> ask;
  };

  Dispatcher(Stages stages, const Cluster& cluster, const std::string& query, const Tuning& tuning,
             StageOrder common, Preparation& preparation, Helpers helpers);

  const Stages& stages() const { return stages_; }
  Schedule& schedule() { return schedule_; }
  const Leases& workers() const { return workers_; }
  const OrderWriter& orders() const { return orders_; }
  double now() const { return seconds_since(start_); }

  /// Carries out all that is due. It must follow each of the calls below.
  void advance();
  /// The same, with what has been put off.
  void catch_up();

  void take(size_t worker, LeaseEvent event);
  void add(Member member);
  void lose(size_t worker, const Failure& failure);

  /// Takes the pages of one of the head's stages.
  void finish_on_head(size_t stage, std::shared_ptr<const TaskOutput> pages, TaskReport report);
  std::shared_ptr<const TaskOutput> pages_on_head(size_t stage) const;

  void store(const AttemptId& id, Store pages);
  /// The worker's answer to that: an error, or no text.
  std::optional<std::string> take_stored(const AttemptId& id);
  void send_prepared(TaskOrder order, std::vector<std::shared_ptr<void>> held);
  void abandon(const AttemptId& id, const std::exception& error);

  /// Stops all tasks, and keeps only this stage's pages and their workers. From now on, the query
  /// outlives its last worker. An error takes all pages, and is forgotten.
  void rest(std::optional<size_t> kept);
  Size written_by(size_t stage) { return adaptive_.written_by(stage); }

  /// Ends all leases. Only the first error counts.
  void fail(const std::string& packed_error);
  const std::string& error() const { return error_; }
  /// The attempts that have ended, in order.
  std::vector<AttemptRecord> records();
  /// The others, with their time so far.
  std::vector<AttemptRecord> running() const;
  /// Of all attempts, also those that run or were stopped.
  double cpu_seconds() const { return cpu_seconds_; }
  /// `read` is the share of its input that the head has taken.
  double progress(double read) { return progress_.at(now(), stages_, schedule_, adaptive_, read); }

 private:
  struct Sent {
    size_t worker = 0;
    double started = 0;
    bool alone = false;
    bool is_recorded = false;
    double cpu_seconds = 0;  // as it last told
    Define stage;
    std::optional<std::stop_source> preparing;
    std::set<AttemptId> brought;  // the pages that the head has stored for it
    std::optional<std::string> stored;
    std::vector<std::shared_ptr<void>> held;
  };

  struct OwnOutput {
    std::shared_ptr<const TaskOutput> pages;
    TaskReport report;
  };

  void carry_out(const Schedule::Opening& step) { adaptive_.open(step.stage); }
  void carry_out(const Schedule::Start& start);
  void carry_out(const Schedule::Withdrawal& step);
  void carry_out(const TaskGraph::Freed& step);
  void note(const Advanced& word);
  void settle(const AttemptId& id, TaskReport report);
  void finish(const AttemptId& id, TaskReport report);
  void forget_if_over(size_t stage);
  void record(const AttemptId& id, Sent& sent, const TaskReport& report);
  Sent remove(const AttemptId& id);
  void hear_accusation(size_t reader, const TaskReport& report);

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Stages stages_;
  Preparation& preparation_;
  Helpers helpers_;
  Leases workers_;
  Schedule schedule_;
  AdaptiveExecution adaptive_;
  OrderWriter orders_;
  Retries retries_;
  Blame blame_;
  Progress progress_;
  std::map<AttemptId, Sent> sent_;
  std::map<AttemptId, AttemptId> storing_for_;
  std::map<size_t, OwnOutput> own_outputs_;
  std::vector<AttemptRecord> records_;
  double cpu_seconds_ = 0;
  std::string error_;
  bool has_rested_ = false;
};

}  // namespace scoter
