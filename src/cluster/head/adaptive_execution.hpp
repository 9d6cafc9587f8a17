#pragma once

#include "cluster/head/schedule.hpp"
#include "planner/stages/assignments.hpp"

namespace scoter {

/// The settings that adaptive execution goes by.
struct Tuning {
  Features features;
  uint64_t min_task_bytes = 0;
  uint64_t broadcast_bytes = 0;
  bool has_fixed_tasks = false;
};

/// Adds to stages what lets a finished one help those after it.
Stages prepare_to_adapt(Stages stages, const Tuning& tuning);

/// Fits the rest of a query to what its finished stages wrote. Nothing here waits or locks.
class AdaptiveExecution {
 public:
  AdaptiveExecution(Stages& stages, Schedule& schedule, const Tuning& tuning)
      : stages_(stages), schedule_(schedule), tuning_(tuning) {}

  /// Passes an attempt on to the schedule, and replans if it completes its stage.
  void finish(Schedule::Attempt attempt);

  /// Call this before a task's inputs are looked up.
  void share_out(size_t stage);

  /// Those that a stage's key filters need.
  std::vector<KeySummary> summaries_for(const Stage& stage) const;

  /// Whether the task would give no rows, and so needn't run.
  bool can_skip(const TaskOrder& order) const;

 private:
  bool may_resize() const {
    return tuning_.features.resize_stages && tuning_.min_task_bytes > 0 && !tuning_.has_fixed_tasks;
  }

  Stages& stages_;
  Schedule& schedule_;
  Tuning tuning_;
  std::map<size_t, uint64_t> bytes_;
  std::map<std::pair<size_t, size_t>, KeySummary> summaries_;  // by stage and key
  std::set<size_t> shared_out_;
};

}  // namespace scoter
