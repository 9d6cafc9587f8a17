// Aggregates each partition where it lies, so that only states move. Few states are gathered, and
// many are left to be shuffled on the groups.
//
//   Aggregate             Aggregate (final)
//     input        =>       Aggregate (partial)
//                             input
#include "planner/rules/built_in.hpp"

namespace scoter {

Plan split_aggregate(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    const auto* whole = unplaced<Aggregate>(node);
    if (!whole || whole->step != Aggregate::Step::whole || !can_run_in_steps(*whole)) return node;
    const Plan states = partial_step(node);
    const auto all_states = states->bytes() * static_cast<double>(snapshot.default_tasks());
    const bool are_few =
        whole->groups.empty() || all_states < static_cast<double>(snapshot.min_task_bytes);
    return final_step(node, are_few ? gather(states) : states);
  });
}

}  // namespace scoter
