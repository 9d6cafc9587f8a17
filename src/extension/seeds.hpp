// After setseed(), a query repeats only if its rows draw their numbers in DuckDB's own order.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

bool sets_seed(LogicalOperator& plan);
bool draws_random_numbers(LogicalOperator& plan);

}  // namespace scoter
