#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// At most how many different values a column has, where the statistics of a scan tell.
std::optional<double> most_values(ClientContext& context, LogicalOperator& op, size_t column);

}  // namespace scoter
