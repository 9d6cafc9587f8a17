// Files and parts follow each other in the order of their tasks, so sorted ranges needn't meet.
//
//   Write                     Write
//     Gather           =>       Sort each range
//       Sort each range
#include "planner/rules/built_in.hpp"
#include "scoter/ranges.hpp"

namespace scoter {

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
