// What operators can require of their inputs' distributions, and the exchanges that meet it.
#pragma once

#include "plan/traits.hpp"
#include "scoter/placement.hpp"

namespace scoter {

Missing all_in_one_task(const Node& node);
Missing equal_rows_meet(const Node& node, Columns columns);
Missing matching_rows_meet(const Node& node, const Join& join);
std::optional<Exchange> spread_for(std::optional<size_t> pin, const Node& input);

Distribution distribution_after(const Exchange& exchange);

/// Why the exchanges below the node can't give the right answer, or nothing.
std::string impossibility(const Node& node);

}  // namespace scoter
