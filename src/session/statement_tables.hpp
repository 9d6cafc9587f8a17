#pragma once

#include "scoter/duckdb.hpp"
#include "scoter/statement.hpp"

namespace scoter {

/// By its syntax alone.
std::pair<std::vector<TableName>, std::vector<TableName>> tables_read_and_written(
    duckdb::SQLStatement& statement);

}  // namespace scoter
