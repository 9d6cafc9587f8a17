#pragma once

#include <duckdb/planner/planner_extension.hpp>

namespace scoter {

/// Puts the plans of frames, or their persisted rows, in place of their scans in a bound statement.
void expand_frames(duckdb::PlannerExtensionInput& input, duckdb::BoundStatement& statement);

}  // namespace scoter
