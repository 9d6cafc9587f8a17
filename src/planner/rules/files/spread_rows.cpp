// A compressed file is read by one task. Where there is work to do on its rows, they are dealt out
// first, in order. So are those of a few row groups that Python is to work on.
//
//   Aggregate                  Aggregate
//     Filter             =>      Filter
//       Scan a.csv.gz              Split
//                                    Scan a.csv.gz
#include "planner/rules/built_in.hpp"
#include "scoter/python.hpp"
#include "scoter/table.hpp"

namespace scoter {
namespace {

// Less is read before a second stage has begun.
constexpr uint64_t kLeastSpreadBytes = uint64_t{1} << 20U;

// A join shuffles them anyway, and a LIMIT may want only the first.
bool works_on_all_rows(const Node& node) {
  const auto* aggregate = node.as<Aggregate>();
  const auto* head = node.as<Head>();
  const auto only_counts = [&] {
    const Node* below = node.inputs[0].get();
    while (only_picks_columns(*below)) below = below->inputs[0].get();
    return aggregate->groups.empty() && can_run_in_steps(*aggregate) &&
           below->as<Scan>() != nullptr;
  };
  return head ? head->in_parts != nullptr
              : !node.on_head() && ((aggregate && !only_counts()) || node.as<Window>() ||
                                    node.as<Sort>() || node.as<Write>() || node.as<Custom>());
}

Plan with_rows_spread(const Plan& node, const Snapshot& snapshot,
                      uint64_t least_bytes = kLeastSpreadBytes) {
  if (node->on_head()) return node;
  if (is_row_wise(*node) || (node->as<Union>() && snapshot.keeps_partitions)) {
    auto inputs = node->inputs;
    for (Plan& input : inputs) input = with_rows_spread(input, snapshot, least_bytes);
    return with_inputs(node, std::move(inputs));
  }
  const auto* table = scanned<LaidOutTable>(*node);
  if (!table) return node;
  const size_t pieces = std::max<size_t>(table->most_splits().value_or(Tasks::kMost), 1);
  const bool leaves_most_idle = 2 * pieces <= snapshot.worker_count;
  return leaves_most_idle && table->bytes() / pieces >= least_bytes &&
                 is_large(static_cast<double>(table->bytes()), 2 * pieces, snapshot)
             ? make_node(Exchange{.kind = Exchange::Kind::split}, {node})
             : node;
}

}  // namespace

Plan spread_rows(const Plan& plan, const Snapshot& snapshot) {
  // A frame has the same partitions whether it is read or written.
  const Plan counted = snapshot.keeps_partitions ? with_rows_spread(plan, snapshot) : plan;
  return transform_up(counted, [&](const Plan& node) {
    if (calls_python(*node) && !node->on_head() && node->inputs.size() == 1)
      return with_inputs(node, {with_rows_spread(node->inputs[0], snapshot, 0)});
    if (!works_on_all_rows(*node)) return node;
    return with_inputs(node, {with_rows_spread(node->inputs[0], snapshot)});
  });
}

}  // namespace scoter
