#include "scoter/ranges.hpp"

namespace scoter {

Plan as_sorted_ranges(const Plan& node) {
  if (node->on_head()) return nullptr;
  if (is_row_wise(*node)) {
    const Plan below = as_sorted_ranges(node->inputs[0]);
    return below ? with_inputs(node, {below}) : nullptr;
  }
  const auto* exchange = node->as<Exchange>();
  const bool only_gathers = exchange && exchange->kind == Exchange::Kind::gather &&
                            !exchange->tasks.input && !exchange->tasks.output;
  if (!only_gathers) return nullptr;
  const Node* below = node->inputs[0].get();
  if (below->as<Project>()) below = below->inputs[0].get();
  return below->as<Sort>() && below->as<Sort>()->in_ranges ? node->inputs[0] : nullptr;
}

}  // namespace scoter
