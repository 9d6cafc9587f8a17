// Drops the sharing of an input that only one operator reads, which saves storing its rows.
//
//   Join                  Join
//     Shared       =>       input
//       input
#include "planner/rules/built_in.hpp"

namespace scoter {

Plan inline_single_reader(const Plan& plan, const Snapshot&) {
  std::map<Plan, size_t> readers;
  for_each_node(plan, [&](const Plan& node) {
    // A recursion runs its step again and again, and must see the same random() each time.
    const auto* head = node->as<Head>();
    const bool repeats = head && head->type == LogicalOperatorType::LOGICAL_RECURSIVE_CTE;
    if (repeats) for_each_node(node, [&](const Plan& inner) { ++readers[inner]; });
    for (const auto& input : node->inputs) ++readers[input];
  });
  return transform_up(plan, [&](const Plan& node, const Plan& before) {
    return node->as<Shared>() && readers[before] <= 1 ? node->inputs[0] : node;
  });
}

}  // namespace scoter
