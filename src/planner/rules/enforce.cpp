// Places every exchange that an operator still needs, and gathers the result into one partition.
// Because this always runs, no other rule is needed for a right answer.
#include "planner/rules/built_in.hpp"

namespace scoter {

Plan enforce(const Plan& plan, const Snapshot& snapshot) {
  const Plan placed = transform_up(plan, [&](const Plan& node) {
    const Plan met = add_missing_exchanges(node, [](const Exchange&) { return true; });
    return translate_repartition(agree_on_partitions(met), snapshot);
  });
  return placed->distribution.is_single() ? placed : gather(placed);
}

}  // namespace scoter
