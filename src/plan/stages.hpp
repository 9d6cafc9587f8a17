#pragma once

#include "scoter/plan.hpp"

namespace scoter {

/// How a task divides its rows among those who read them.
struct Output {
  size_t partitions = 1;
  Columns hash_keys;                 // choose the partition
  std::vector<Recoding> recodings;   // for each of those, or for none
  std::vector<SortKey> merge_order;  // become a sort key after the columns
  Columns summarized;                // for the key filters of later stages
};

struct PartitionSize {
  uint64_t pages = 0;
  uint64_t rows = 0;
  uint64_t bytes = 0;
};

/// One partition of the output of one task.
struct Slice {
  size_t task = 0;
  size_t partition = 0;
};

/// What a task takes from its stage's shuffles, where that isn't simply its own partition.
struct Assignment {
  std::vector<size_t> partitions;
  std::vector<Slice> pieces;  // of the skewed input; from the other it takes their whole partitions
};

/// The part of a plan between exchanges.
struct Stage {
  Plan fragment;  // holds Read nodes where the exchanges were
  std::vector<Read> reads;
  size_t tasks = 1;
  bool on_head = false;
  Output output;
  bool is_pinned = false;    // whether a user or a reader relies on which task has which rows
  std::set<size_t> after;    // stages that finish first, because they may save it work
  std::set<size_t> origins;  // the planned stages whose operators it has now
  std::vector<Assignment> assignments;  // for each task, or for none
  size_t skewed_input = 0;

  /// Whether its reader may be done before it has seen all tasks.
  bool is_limited() const;
};

/// Stage 0 is the top, on the head. A stage that replanning has merged into another has no tasks.
using Stages = std::vector<Stage>;

/// The stages that the top one needs, and that one last. Each follows those that it reads.
std::vector<size_t> producers_first(const Stages& stages);

/// What one task of `reader` reads from a stage of `producers` tasks, in order.
std::vector<Slice> slices_for(const Read& read, size_t producers, size_t task, const Stage& reader);

}  // namespace scoter
