#pragma once

#include "scoter/plan.hpp"

namespace scoter {

/// The sort keys of some evenly spread rows, from which the head picks the bounds of ranges.
struct Sampling {
  std::vector<SortKey> keys;
  size_t partition_keys = 0;
  size_t rows = 0;  // of each task
};

/// How a task divides its rows among those who read them.
struct Output {
  size_t partitions = 1;
  Columns hash_keys;                 // choose the partition
  std::vector<Recoding> recodings;   // for each of those, or for none
  std::vector<SortKey> merge_order;  // become a sort key after the columns
  Columns summarized;                // for the key filters of later stages
  Sampling sampled;
};

struct Size {
  uint64_t rows = 0;
  uint64_t bytes = 0;

  Size operator+(Size other) const { return {rows + other.rows, bytes + other.bytes}; }
  /// Never below nothing.
  Size operator-(Size other) const {
    return {rows - std::min(rows, other.rows), bytes - std::min(bytes, other.bytes)};
  }
  Size times(uint64_t numerator, uint64_t denominator) const {
    return {rows * numerator / denominator, bytes * numerator / denominator};
  }
};

/// A partition that one task made much larger than its others.
struct HeavyPartition {
  size_t partition = 0;
  Size size;
};

/// The numbers from `first` to below `last`.
struct IndexRange {
  size_t first = 0;
  size_t last = 0;

  size_t size() const { return last - first; }
  bool contains(size_t number) const { return first <= number && number < last; }
  /// One of so many equal, neighbouring parts of the numbers below `count`.
  static IndexRange part(size_t part, size_t parts, size_t count) {
    return {part * count / parts, (part + 1) * count / parts};
  }
  /// The part in which `number` lies.
  static size_t part_of(size_t number, size_t parts, size_t count) {
    return (((number + 1) * parts) - 1) / count;
  }
};

/// Some partitions of the output of some tasks.
struct Slice {
  IndexRange tasks;
  IndexRange partitions;
};

/// What a task takes from its stage's shuffles, where that isn't simply its own partition.
struct Assignment {
  IndexRange partitions;
  std::vector<Slice> pieces;  // of the skewed input; from the other it takes their whole partitions
  bool gathers_the_same = false;  // so it takes the tasks with those numbers from its gathers
};

/// What a whole stage gives alike to every task of another: its rows, or the keys in one column.
struct Broadcast {
  size_t stage = 0;
  std::optional<size_t> key;

  auto operator<=>(const Broadcast&) const = default;
};

struct Loop;

/// The part of a plan between exchanges.
struct Stage {
  Plan fragment;  // holds Read nodes where the exchanges were
  std::vector<Read> reads;
  size_t tasks = 1;
  bool on_head = false;
  Output output;
  bool is_pinned = false;        // whether a user or a reader relies on which task has which rows
  bool keeps_its_tasks = false;  // whether a user relies on how many have rows
  bool is_persisted = false;     // so its pages outlast the query, and the head only waits for them
  std::set<size_t> after;        // stages that finish first, because they may save it work
  std::set<size_t> origins;      // the planned stages whose operators it has now
  std::vector<Assignment> assignments;  // for each task, or for none
  size_t skewed_input = 0;
  /// A relay has no operators. Each of its tasks copies a broadcast, for some of the workers.
  std::optional<Broadcast> relays;
  std::map<Broadcast, size_t> through_relay;  // the stage from which it takes one
  /// For the stage that gives all rows of a recursion, how to add a step. Its last read is the
  /// newest.
  std::shared_ptr<const Loop> loop;
  std::set<size_t> keeps;  // the stages whose pages each step reads again

  /// The rows and keys that all of its tasks read.
  std::set<Broadcast> broadcasts() const;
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
