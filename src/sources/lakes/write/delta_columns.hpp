// Delta's extension ignores an INSERT's list of columns, and stores each value by its position.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Gives such an INSERT all of its table's columns, in their order.
void order_columns_for_delta(duckdb::Binder& binder, LogicalOperator& statement);

}  // namespace scoter
