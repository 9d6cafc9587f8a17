// The parts of the live page, as HTML.
#pragma once

#include "session/query_log.hpp"

namespace scoter {

/// Asks the connection's workers for their load.
std::string workers_section(duckdb::Connection& connection);
/// All that are going, and the last few of the others.
std::string queries_section(const std::vector<std::shared_ptr<QueryRecord>>& records,
                            const Viewer& viewer);
std::string query_section(QueryRecord& record);

}  // namespace scoter
