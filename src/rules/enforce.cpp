// Places every exchange that an operator still needs, and gathers the result into one partition.
// Because this always runs, no other rule is needed for a right answer.
#include "built_in.hpp"

namespace scoter {

Plan enforce(const Plan& plan, const Snapshot&) {
  const Plan placed = transform_up(plan, [](const Plan& node) {
    return add_missing_exchanges(node, [](const Exchange&) { return true; });
  });
  return placed->distribution.is_single() ? placed : gather(placed);
}

}  // namespace scoter
