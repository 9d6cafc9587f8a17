// Gives each task a range of the keys, so that their sorted rows only follow each other.
//
//   Sort              Gather
//     input    =>       Sort each range
//                         Shuffle on the range
//                           Cut into ranges
//                             Shared (input), which is sampled
#include "planner/rules/ranges/ranges.hpp"

namespace scoter {

Plan sort_in_ranges(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    const auto* sort = unplaced<Sort>(node);
    if (!sort || !is_large(node->bytes(), kLeastRangedTasks, snapshot)) return node;
    const Plan ranges =
        in_ranges({.keys = sort->keys, .count = snapshot.range_count()}, scratch(node->inputs[0]));
    return gather(make_node(Sort{.keys = sort->keys, .partial = true, .in_ranges = true},
                            {select(ranges, column_range(0, node->types.size()))}));
  });
}

}  // namespace scoter
