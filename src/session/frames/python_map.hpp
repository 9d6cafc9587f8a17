#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Lets DuckDB copy the plans of `map_in_python`, as it does to inline a CTE.
void register_python_map(duckdb::DBConfig& config);

}  // namespace scoter
