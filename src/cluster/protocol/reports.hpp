#pragma once

#include "cluster/protocol/worker.hpp"

namespace scoter {

/// One row of `scoter_tasks()`.
struct AttemptRecord {
  AttemptId id;
  std::string worker;
  TaskReport report;
  double started = 0;  // in seconds after the query did
};

/// The report on what one of `tasks` has written: its sizes, and the summaries of its keys.
TaskReport report_on(const TaskOutput& written, const Types& types, const Output& output,
                     size_t tasks);

}  // namespace scoter
