// The top rows of all are among the top rows of each partition. The offset applies only once.
//
//   Top 5 offset 2          Top 5 offset 2
//     input          =>       Gather
//                               Top 7 (partial)
//                                 input
#include "planner/rules/built_in.hpp"

namespace scoter {

Plan split_top_n(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [](const Plan& node) {
    const auto* top = unplaced<TopN>(node);
    if (!top) return node;
    const TopN partial{.keys = top->keys, .limit = top->limit + top->offset, .partial = true};
    return with_inputs(node, {gather(make_node(partial, node->inputs))});
  });
}

}  // namespace scoter
