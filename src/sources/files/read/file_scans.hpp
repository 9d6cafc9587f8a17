#pragma once

#include "plan/duckdb_plan.hpp"

namespace scoter {

/// For each scan of a plan whose types are resolved: its table, or why only the head can read it.
ScanVerdicts examine_scans(ClientContext& context, LogicalOperator& root);

}  // namespace scoter
