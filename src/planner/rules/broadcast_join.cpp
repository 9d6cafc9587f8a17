// Sends a join's small side to every worker, where that moves fewer bytes than a shuffle. The large
// side then stays where it is scanned, and DuckDB's join filters reach its scan.
//
//   Join                Join
//     large      =>       large
//     small               Broadcast
//                           small
#include "planner/rules/built_in.hpp"

namespace scoter {
namespace {

bool is_placed_for_the_join(const Plan& input) {
  const auto* exchange = input->as<Exchange>();
  return input->distribution.is_replicated() ||
         (exchange && exchange->kind == Exchange::Kind::shuffle);
}

bool moves_less(const Join& join, const Node& small, const Node& large, double shuffled_bytes,
                const Snapshot& snapshot) {
  const size_t places = snapshot.stage_tasks > 0 ? snapshot.stage_tasks : snapshot.worker_count;
  const size_t copies = large.distribution.is_single() ? 1 : places;
  return small.bytes() * static_cast<double>(copies) <= shuffled_bytes &&
         (hash_conditions(join).empty() || !is_too_many_copies(small.rows, copies, large));
}

}  // namespace

Plan broadcast_join(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    const auto* join = unplaced<Join>(node);
    if (!join || std::ranges::any_of(node->inputs, is_placed_for_the_join)) return node;
    const auto missing = missing_exchanges(*node);
    double shuffled_bytes = 0;
    for (const size_t side : {0U, 1U}) {
      if (missing[side]) shuffled_bytes += node->inputs[side]->bytes();
    }
    for (const size_t side : {1U, 0U}) {
      const Plan& small = node->inputs[side];
      const Plan& large = node->inputs[1 - side];
      if (!can_broadcast(*join, side) || small->bytes() > large->bytes()) continue;
      if (small->bytes() > static_cast<double>(snapshot.broadcast_bytes)) continue;
      const bool to_one_task = large->distribution.is_single();
      // Wide rows can outweigh many narrow ones, but the work follows the count.
      if (to_one_task && small->distribution.is_partitioned() && small->rows > large->rows)
        continue;
      if (!moves_less(*join, *small, *large, shuffled_bytes, snapshot)) continue;

      auto inputs = node->inputs;
      inputs[side] =
          to_one_task ? gather(small)
                      : make_node(Exchange{.kind = Exchange::Kind::broadcast, .by_estimate = true},
                                  {small});
      return with_inputs(node, std::move(inputs));
    }
    return node;
  });
}

}  // namespace scoter
