#pragma once

#include "plan/stages.hpp"

namespace scoter {

/// Makes DuckDB's scan of a table read only the row groups that start among these rows. A filter on
/// `rowid` would still open all others.
void keep_row_groups(duckdb::LogicalGet& get, IndexRange rows);

}  // namespace scoter
