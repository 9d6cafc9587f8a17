#pragma once

#include "plan/duckdb_plan.hpp"

namespace scoter {

/// For each scan of Iceberg, Delta or DuckLake: its table, or why only the head can read it.
ScanVerdicts examine_lakes(ClientContext& context, LogicalOperator& root);

}  // namespace scoter
