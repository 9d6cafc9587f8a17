#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Makes the binder's INSERT, UPDATE, DELETE and CREATE TABLE AS on a source a LogicalChange.
void register_source_changes(duckdb::DBConfig& config);

}  // namespace scoter
