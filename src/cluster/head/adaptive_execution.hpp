#pragma once

#include "cluster/head/schedule.hpp"
#include "cluster/protocol/orders.hpp"
#include "planner/stages/adapted.hpp"
#include "planner/stages/assignments.hpp"

namespace scoter {

/// The settings that adaptive execution goes by.
struct Tuning {
  Features features;
  uint64_t min_task_bytes = 0;
  uint64_t broadcast_bytes = 0;
  bool has_fixed_tasks = false;
  bool keeps_insertion_order = true;
  Adaptation by_rules;  // may be null

  bool may_resize() const {
    return features.resize_stages && min_task_bytes > 0 && !has_fixed_tasks;
  }
};

/// Adds to stages what lets a finished one help those after it.
Stages prepare_to_adapt(Stages stages, const Tuning& tuning);

std::vector<StageShape> shapes_of(const Stages& stages, const Tuning& tuning);

/// Fits the rest of a query to what its finished stages wrote. Nothing here waits or locks.
class AdaptiveExecution {
 public:
  AdaptiveExecution(Stages& stages, Schedule& schedule, Tuning tuning)
      : stages_(stages), schedule_(schedule), tuning_(std::move(tuning)) {}

  /// Passes an attempt on to the schedule, and replans if it completes its stage.
  void finish(const AttemptId& id, TaskReport report, double now);

  /// Shares out the inputs of a stage whose first task is about to start. That may add relays.
  void open(size_t stage);

  /// Of a stage that is complete, or as it last was.
  const OutputSizes& sizes_of(size_t stage);
  Size written_by(size_t stage) { return written_[stage]; }
  KeySummary summary_of(Broadcast keys) const;
  /// They never change, and are right for any rows that a redone task may give.
  const std::vector<Splitter>& splitters_for(const AssignRanges& ranges);

  /// Whether the task would give no rows, and so needn't run.
  bool can_skip(const TaskOrder& order) const;

 private:
  size_t holders_of(size_t stage) const;
  void continue_if_recursive(size_t step);
  bool is_lopsided(size_t stage);
  void apply_adaptive_rules(Stage& stage);
  size_t share_out(size_t stage);
  bool is_worth_relaying(Broadcast from, size_t readers);

  Stages& stages_;
  Schedule& schedule_;
  Tuning tuning_;
  std::map<size_t, Size> written_;
  std::map<Broadcast, KeySummary> summaries_;
  std::map<size_t, std::pair<size_t, OutputSizes>> sizes_;  // with the version that they show
  std::map<Broadcast, size_t> relays_;
  std::map<size_t, Sample> samples_;
  std::map<size_t, std::vector<Splitter>> splitters_;
};

}  // namespace scoter
