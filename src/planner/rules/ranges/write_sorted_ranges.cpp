// Files and parts follow each other in the order of their tasks, so sorted ranges needn't meet.
//
//   Write                     Write
//     Gather           =>       Sort each range
//       Sort each range
#include "planner/rules/built_in.hpp"

namespace scoter {

Plan as_sorted_ranges(const Plan& node) {
  if (node->on_head()) return nullptr;
  if (node->as<Project>() || node->as<Filter>()) {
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

Plan write_sorted_ranges(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [&](const Plan& node) {
    const auto* write = node->as<Write>();
    // Each range may have rows for each folder.
    const bool has_few_folders =
        write && write->most_folders && *write->most_folders <= kFewFolders;
    const Plan ranges = has_few_folders ? as_sorted_ranges(node->inputs[0]) : nullptr;
    return ranges ? with_inputs(node, {ranges}) : node;
  });
}

}  // namespace scoter
