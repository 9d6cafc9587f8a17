#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Makes a bound query order the values of sources as those do, or throws where it can't. It must
/// come before DuckDB's optimizer, which would fold the comparisons that it changes.
void keep_orders_of_sources(ClientContext& context, LogicalOperator& query);

}  // namespace scoter
