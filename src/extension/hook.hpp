#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Registers the one way into Scoter: a pass after DuckDB's own optimizers.
void register_hook(duckdb::DBConfig& config);

}  // namespace scoter
