// Sorts each partition where it lies, and leaves only the merging of the runs to one task.
//
//   Sort               Gather (merging)
//     input     =>       Sort (partial)
//                          input
#include "planner/rules/built_in.hpp"

namespace scoter {

Plan split_sort(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [](const Plan& node) {
    const auto* sort = unplaced<Sort>(node);
    if (!sort) return node;
    return make_node(Exchange{.merge_order = sort->keys},
                     {make_node(Sort{.keys = sort->keys, .partial = true}, node->inputs)});
  });
}

}  // namespace scoter
