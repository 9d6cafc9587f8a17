#pragma once

#include "scoter/plan.hpp"
#include "scoter/rules.hpp"

namespace scoter {

/// How a task divides its rows among those who read them.
struct Output {
  size_t partitions = 1;
  Columns hash_keys;                 // choose the partition
  std::vector<Recoding> recodings;   // for each of those, or for none
  std::vector<SortKey> merge_order;  // become a sort key after the columns
};

/// The part of a plan between exchanges.
struct Stage {
  Plan fragment;  // holds Read nodes where the exchanges were
  std::vector<Read> reads;
  size_t tasks = 1;
  bool on_head = false;
  Output output;

  /// Whether its reader may be done before it has seen all tasks.
  bool is_limited() const;
};

/// Stage 0 is the top, on the head. Each of the others reads only stages with lower numbers.
using Stages = std::vector<Stage>;

/// Sizes the tasks of a plan whose requirements are all met, checks that, and cuts it.
Stages cut_into_stages(const Plan& plan, const Snapshot& snapshot);

/// One partition of the output of one task.
struct Slice {
  size_t task = 0;
  size_t partition = 0;
};

/// What one task among `tasks` reads from a stage of `producers` tasks, in order.
std::vector<Slice> slices_for(const Read& read, size_t producers, size_t task, size_t tasks);

}  // namespace scoter
