#pragma once

#include "scoter/plan.hpp"

namespace scoter {

/// The nodes of a recursion's step whose rows depend on those of the step before.
inline std::set<Plan> changing_nodes(const Plan& step, size_t id) {
  std::set<Plan> changing;
  for_each_node(step, [&](const Plan& node) {
    const auto* last = node->as<LastRows>();
    const auto changes = [&](const Plan& input) { return changing.contains(input); };
    if ((last && last->id == id) || std::ranges::any_of(node->inputs, changes))
      changing.insert(node);
  });
  return changing;
}

}  // namespace scoter
