// Lets workers read a large table of a source in parts: for PostgreSQL, in ranges of its pages, all
// under one snapshot. The filters and columns that were pushed stay pushed.
#include "planner/rules/built_in.hpp"
#include "scoter/table.hpp"

namespace scoter {

Plan split_source_scans(const Plan& plan, const Snapshot& snapshot) {
  if (snapshot.worker_count == 0) return plan;
  std::map<Plan, Pushed> answers;
  size_t count = 0;
  for_each_node(plan, [&](const Plan& node) {
    const auto* table = scanned<ComputingTable>(*node);
    if (table && node->inputs.empty())
      count += (answers[node] = table->on_workers(*node, snapshot)).scan != nullptr;
  });
  return transform_up(plan, [&](const Plan& node) {
    const auto& [scan, obstacle] = answers[node];
    if (!scan) return obstacle.empty() ? node : make_node(node->op, {}, node->rows, obstacle);
    // Each in a stage of its own, so that a task never needs a second connection.
    return count > 1 ? shared(scan) : scan;
  });
}

}  // namespace scoter
