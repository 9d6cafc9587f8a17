// The planner's rules, and how to add your own.
#pragma once

#include "scoter/placement.hpp"

namespace scoter {

/// What a rule may know besides the plan. It is fixed before planning starts.
struct Snapshot {
  /// 0 if the query only reads sources, and all of it runs on the head.
  size_t worker_count = 0;
  /// Whether a source's credentials may be sent to the workers.
  bool workers_have_token = false;
  /// Whether all workers are on the head's machine.
  bool workers_are_local = false;
  // The scoter_* settings of these names.
  uint64_t min_task_bytes = 0;
  size_t stage_tasks = 0;
  uint64_t broadcast_bytes = 0;
  size_t reduce_fan_in = 0;
  std::set<std::string> disabled_rules;
  /// What now() gives.
  duckdb::timestamp_t start_time{0};
  /// For binding functions and reading other settings. Valid only while the rule runs.
  ClientContext* context = nullptr;
  /// The threads of each worker.
  std::vector<size_t> worker_threads;
  /// What the query's largest scan is cut into: several tasks for each worker, if it fills them.
  size_t planned_tasks = 0;
  /// What a pin has asked of a stage that was cut into fewer ranges. The rules then run once more.
  size_t pinned_ranges = 0;
  /// Whether the result's partitions show, as a frame's files or its `num_partitions`.
  bool keeps_partitions = false;
  /// The name of the rule that is running.
  std::string rule;

  /// The tasks of a stage that reads from an exchange, and that nothing pins.
  size_t default_tasks() const {
    return stage_tasks > 0 ? stage_tasks : std::max(worker_count, planned_tasks);
  }
  /// Into how many ranges of a key to cut rows.
  size_t range_count() const { return pinned_ranges > 0 ? pinned_ranges : default_tasks(); }
  /// The tasks that a pin asks for.
  size_t tasks_for(size_t pin) const { return pin > 0 ? pin : std::max<size_t>(worker_count, 1); }
  /// Whether an input of this size fills two tasks.
  bool is_worth_splitting(uint64_t bytes) const { return bytes / 2 >= min_task_bytes; }
};

/// Gives a plan with the same rows and columns, or the same plan if it has nothing to do. Queries
/// may call it from several threads at once, and each may do so more than once.
using Rule = std::function<Plan(const Plan&, const Snapshot&)>;

/// The same node, beside which EXPLAIN shows the rule's name and why it has acted, or hasn't.
Plan with_reason(const Plan& node, const Snapshot& snapshot, const std::string& reason);

/// One row of `scoter_rules()`.
struct NamedRule {
  std::string name;
  std::string description;
  Rule apply;
  bool optional = true;  // whether it may be replaced, removed or switched off
  bool is_adaptive = false;
};

/// An ordered list of rules, at first the built-in ones. Any thread may use it. A name consists of
/// lower-case letters, digits and underscores. Each change throws if its names don't fit the list.
class Rules {
 public:
  Rules();

  /// Adds a rule just before the one named `next`.
  void insert_before(const std::string& next, std::string name, Rule rule,
                     std::string description = {});
  /// Adds a rule just after the one named `previous`. After `enforce` it sees all exchanges, and
  /// gets those that its own changes need.
  void insert_after(const std::string& previous, std::string name, Rule rule,
                    std::string description = {});
  /// Adds a rule that gets each stage of the workers just before its first task starts. The leaves
  /// are Read nodes, with the true sizes of the stages that have finished. It may change the
  /// operators above those, so long as no more rows have to meet. Other queries wait while it runs,
  /// and its snapshot has no context.
  void add_adaptive(std::string name, Rule rule, std::string description = {});
  /// Puts another rule in the place and under the name of an optional one.
  void replace(const std::string& name, Rule rule, std::string description = {});
  /// Removes an optional rule.
  void remove(const std::string& name);
  /// The rules as they are now, in order.
  std::vector<NamedRule> list() const;

 private:
  mutable std::mutex mutex_;
  std::vector<NamedRule> rules_;
};

}  // namespace scoter
