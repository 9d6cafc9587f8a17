// Partitions by hash each input whose rows must meet by key and don't yet. The two sides of a join
// use paired keys, and a side that is already partitioned on some of them stays where it is.
//
//   Join a.x = b.y          Join a.x = b.y
//     a              =>       Shuffle on x (a)
//     b                       Shuffle on y (b)
#include "built_in.hpp"

namespace scoter {

Plan shuffle_by_keys(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [](const Plan& node) {
    return add_missing_exchanges(
        node, [](const Exchange& exchange) { return exchange.kind == Exchange::Kind::shuffle; });
  });
}

}  // namespace scoter
