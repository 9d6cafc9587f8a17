#pragma once

#include "scoter/custom_operators.hpp"

namespace scoter {

/// DuckDB's operator for a Custom node, still without its child.
OwnedOperator lower_custom(const Custom& custom, ProcessorFactory factory, idx_t table_index);

}  // namespace scoter
