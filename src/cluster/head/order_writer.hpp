#pragma once

#include "cluster/head/adaptive_execution.hpp"
#include "cluster/head/leases.hpp"

namespace scoter {

/// Says what a stage and each of its tasks are to do. Only the former grows with the tasks that
/// they read.
class OrderWriter {
 public:
  /// `common` has what holds for all stages.
  OrderWriter(const Stages& stages, const Schedule& schedule, AdaptiveExecution& adaptive,
              const Leases& workers, StageOrder common)
      : stages_(stages),
        schedule_(schedule),
        adaptive_(adaptive),
        workers_(workers),
        common_(std::move(common)) {}

  /// The same bytes, until one of its inputs lies elsewhere.
  const Define& for_stage(size_t stage);
  void forget(size_t stage) { defined_.erase(stage); }

  /// Without its splits and its access to storage.
  TaskOrder for_task(const Schedule::Start& start);

  Directory directory_of(size_t stage, const Slice& slice) const;
  /// The largest output of a task that goes through the head, where that saves requests.
  uint64_t carry_bytes(size_t stage) const;

 private:
  struct Defined {
    size_t version = SIZE_MAX;
    Define order;
  };

  Slice all_of(Broadcast from) const;
  TaskInput broadcast_input(const Stage& reader, Broadcast from, size_t worker);
  TaskInput input_of(const Stage& reader, const Read& read, size_t task);
  void split(TaskInput& input, size_t task, size_t tasks);

  const Stages& stages_;
  const Schedule& schedule_;
  AdaptiveExecution& adaptive_;
  const Leases& workers_;
  StageOrder common_;
  std::map<size_t, Defined> defined_;
};

}  // namespace scoter
