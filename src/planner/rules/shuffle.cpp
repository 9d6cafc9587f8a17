// Partitions by hash each input whose rows must meet by key and don't yet. The two sides of a join
// use paired keys, and a side that is already partitioned on some of them stays where it is.
//
//   Join a.x = b.y          Join a.x = b.y
//     a              =>       Shuffle on x (a)
//     b                       Shuffle on y (b)
#include "planner/rules/built_in.hpp"

namespace scoter {

Plan shuffle_by_keys(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [](const Plan& node) {
    auto inputs = node->inputs;
    auto missing = missing_exchanges(*node);
    for (size_t i = 0; i < inputs.size(); ++i) {
      auto& exchange = missing[i];
      if (!exchange || exchange->kind != Exchange::Kind::shuffle) continue;
      exchange->by_estimate = true;
      inputs[i] = make_node(*exchange, {inputs[i]});
    }
    return with_inputs(node, std::move(inputs));
  });
}

}  // namespace scoter
