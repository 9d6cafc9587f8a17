#pragma once

#include "scoter/custom_operators.hpp"
#include "scoter/plan.hpp"

namespace scoter {

/// DuckDB's operator for a Custom node, still without its child.
OwnedOperator lower_custom(const Custom& custom, ProcessorFactory factory, idx_t table_index);

/// Whether the operators of a fragment give their rows in this order already.
bool comes_sorted(const Node& node, std::vector<SortKey> keys);

std::unique_ptr<Processor> begin_processor(const Custom& custom, const ProcessorFactory& factory,
                                           const Types& input, ClientContext& context);

}  // namespace scoter
