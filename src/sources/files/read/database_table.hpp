// A table in a DuckDB file that the head has attached read-only. Its lock keeps writers out, so
// each task attaches the file too, and scans some of its row groups.
#pragma once

#include "plan/duckdb_plan.hpp"

namespace scoter {

constexpr const char* kDatabaseFormat = "database";

ScanVerdict examine_database_table(ClientContext& context, duckdb::LogicalGet& get);

std::shared_ptr<const Table> decode_database_split(std::string_view shared, std::string_view split);

}  // namespace scoter
