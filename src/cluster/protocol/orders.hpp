// What a head tells a worker.
#pragma once

#include "cluster/protocol/pages.hpp"
#include "cluster/protocol/storage_access.hpp"
#include "execution/exchange/row_range.hpp"
#include "execution/key_summary.hpp"
#include "execution/splitters.hpp"
#include "plan/wire.hpp"

namespace scoter {

/// What all tasks of a stage have in common. It is encoded once, and sent once to each worker.
struct StageOrder {
  Environment environment;
  Features features;
  bool profiled = false;
  double progress_seconds = 0;  // between two words on how far a task has come
  std::string fragment;
  bool is_relay = false;
  Output output;
  size_t tasks = 1;
  size_t workers = 1;
  bool has_more_tasks_than_workers = false;  // so a worker keeps what they share
  uint64_t carry_bytes = 0;                  // the largest output that rides in its report
  std::vector<KeySummary> summaries;
  std::map<size_t, std::vector<Splitter>> splitters;  // by the stage that was sampled
  /// Of its shuffles, broadcasts and keys.
  std::map<Broadcast, Directory> directories;
};

/// What one task takes from an earlier stage.
struct TaskInput {
  Broadcast from;
  Exchange::Kind kind = Exchange::Kind::gather;
  bool limited = false;
  bool is_relayed = false;  // so keys come as a Bloom filter, in place of their hashes
  std::vector<Slice> slices;
  std::vector<RowRange> ranges;        // for each slice of a split
  Size size;                           // an estimate, which has no rows only if the input has none
  std::optional<Directory> directory;  // none for that of the stage
};

struct TaskOrder {
  AttemptId id;
  bool alone = false;  // whether it must have the worker to itself
  Splits splits;
  std::vector<TaskInput> inputs;
  IndexRange staying;  // the partitions that this worker is likely to read itself
  StorageAccess access;
  std::string fragment;  // in place of the stage's, if it reads a source
};

/// Null if the order has none.
const TaskInput* input_for(Broadcast from, Exchange::Kind kind, const TaskOrder& order);

/// Holds for the stage's later tasks. A second one replaces it, and all that was kept for it.
struct Define {
  size_t stage = 0;
  Bytes order;  // a StageOrder
};

struct Forget {
  size_t stage = 0;
};

/// The attempt still gives its report.
struct Cancel {
  AttemptId id;
};

/// Frees the pages of an attempt.
struct Release {
  AttemptId id;
};

/// Hands over pages that the head has made. The next ones follow once these are stored.
struct Store {
  AttemptId id;
  std::vector<SentPage> pages;
  bool are_the_last = false;
};

/// Until its next task, the query only keeps pages. It takes no place among the worker's queries,
/// and doesn't hold up draining.
struct Rest {};

using Instruction = std::variant<Define, TaskOrder, Forget, Cancel, Release, Store, Rest>;

}  // namespace scoter
