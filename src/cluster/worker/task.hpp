#pragma once

#include "cluster/worker/task_input.hpp"
#include "plugins/registry.hpp"

namespace scoter {

struct TaskResult {
  TaskOutput output;
  TaskReport report;
};

/// Called often. It gets a way to find how far the task has come, from 0 to 1.
using OnStep = std::function<void(const std::function<double()>&)>;

/// Throws if it is damaged, or holds what no worker runs.
Plan fragment_of(const StageOrder& stage, const TaskOrder& order, ClientContext& context,
                 const Fetching& fetching, const Registry& registry);

/// Runs one attempt on a connection of its own until `fetching` is stopped, and throws its error.
TaskResult run_task(duckdb::DuckDB& database, HeldStage& held, const TaskOrder& order,
                    const Fetching& fetching, const Registry& registry, const OnStep& on_step);

}  // namespace scoter
