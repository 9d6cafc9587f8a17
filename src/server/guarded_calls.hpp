#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Checks a user's calls of table functions before they are bound. Later would be too late: binding
/// may read a file or ask a source, and may leave no trace of the call in the plan.
void guard_table_functions(ClientContext& context);

}  // namespace scoter
