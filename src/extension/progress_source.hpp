#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// A sink over a source without rows, which makes DuckDB's progress bar show `progress`. The bar
/// weighs each pipeline by the rows of its source, and this one claims more than all others.
duckdb::PhysicalOperator& plan_progress(duckdb::PhysicalPlanGenerator& planner,
                                        std::function<double()> progress);

}  // namespace scoter
