#pragma once

#include "scoter/custom_operators.hpp"

namespace scoter {

/// Shows all rows of `input` to one processor, in order, even if they come from several pipelines.
duckdb::PhysicalOperator& whole_task_custom(duckdb::PhysicalPlanGenerator& planner,
                                            duckdb::PhysicalOperator& input, Custom custom,
                                            ProcessorFactory factory);

}  // namespace scoter
