#pragma once

#include <stop_token>

#include "cluster/worker/task_input.hpp"
#include "execution/lower/operator_registry.hpp"

namespace scoter {

struct TaskResult {
  TaskOutput output;
  TaskReport report;
};

/// Throws if it is damaged, or holds what no worker runs.
Plan fragment_of(const TaskOrder& order, ClientContext& context);

/// Runs one attempt on a connection of its own, and throws its error.
TaskResult run_task(duckdb::DuckDB& database, const TaskOrder& order, const Opener& open,
                    const OperatorRegistry& operators, const OnProgress& on_progress,
                    const std::stop_token& stop);

}  // namespace scoter
