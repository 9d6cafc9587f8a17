#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Of what one of DuckDB's operators computes: its expressions, table, filters and limits.
uint64_t hash_of_operator(LogicalOperator& op, bool with_children);

}  // namespace scoter
