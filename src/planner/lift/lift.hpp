#pragma once

#include "plan/duckdb_plan.hpp"
#include "planner/lift/portability.hpp"
#include "scoter/rules.hpp"

namespace scoter {

/// Builds a plan from DuckDB's optimized one, whose types must be resolved. DuckDB's tree stays as
/// it was, and the plan doesn't depend on it.
Plan lift(LogicalOperator& root, const ScanVerdicts& scans, const Portability& portability,
          const Snapshot& snapshot);

}  // namespace scoter
