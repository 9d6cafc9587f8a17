// Sorts each partition where it lies, and leaves only the merging of the runs to one task.
//
//   Sort               Gather (merging)
//     input     =>       Sort (partial)
//                          input
#include "rules/rules.hpp"

namespace scoter {

Plan split_sort(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [](const Plan& node) {
    const auto* sort = unplaced<Sort>(node);
    if (!sort) return node;
    Exchange merge = Exchange::gather();
    merge.merge_order = sort->keys;
    return make_node(merge, {make_node(Sort{.keys = sort->keys, .partial = true}, node->inputs)});
  });
}

}  // namespace scoter
