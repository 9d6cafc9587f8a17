// Other extensions plan a change of their table by finding its scan below their operator, to learn
// its files, or to end its reading before they write. That scan must stay in the same stage.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Whether the operator is known to want only the rows of its inputs, whatever makes them.
bool takes_any_input(const LogicalOperator& op);

/// Whether it is a condition that always holds, by which an extension keeps columns in its scan.
bool only_keeps_columns(const Expression& condition);

/// Whether the scan is known to belong to no other extension.
bool is_duckdbs_scan(const duckdb::LogicalGet& get);

}  // namespace scoter
