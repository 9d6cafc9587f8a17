// DuckDB's join on two inequalities pads an unmatched row with NULL vectors that have no memory,
// unless its thread has found a match before. Reading one ends the process.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Makes each such outer join of an optimized plan safe. A second call changes nothing.
void guard_range_joins(ClientContext& context, OwnedOperator& plan);

}  // namespace scoter
