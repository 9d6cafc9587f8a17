#pragma once

#include "planner/stages/repeatability.hpp"

namespace scoter {

/// All that the schedule knows of a stage.
struct StageShape {
  struct Input {
    size_t stage = 0;
    bool gathers = false;  // so each task needs only its own part of the writers
  };

  size_t tasks = 1;
  /// The head computes its rows. Its one task only hands them to a worker, if any reads them.
  bool on_head = false;
  std::vector<Input> inputs;  // one that is read repeatedly stands twice
  std::set<size_t> after;
  std::set<size_t> kept;  // whose pages stay until it ends, though it doesn't read them
  Repeats repeats = Repeats::rows;
  /// Whether redoing one of its tasks may mean redoing the others, because they share an input that
  /// would come out differently.
  bool retries_together = false;
  bool is_limited = false;
  std::optional<uint64_t> enough_rows;  // from its first tasks, for the limit above it
  bool streams = false;                 // whether the head passes its rows on as they come
  bool may_run_twice = true;            // at the same time
  bool only_computes = true;            // so a task that uses little CPU is being held up
};

std::vector<StageShape> shapes_of(const Stages& stages, bool keeps_insertion_order,
                                  bool with_second_attempts);

}  // namespace scoter
