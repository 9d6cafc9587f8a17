// Lets workers read a large table of PostgreSQL in ranges of its pages, all under one snapshot. The
// filters and columns that were pushed stay pushed.
#include "federation/rules.hpp"
#include "federation/split_table.hpp"

namespace scoter {

Plan split_source_scans(const Plan& plan, const Snapshot& snapshot) {
  const auto qualifies = [&](const Plan& node) {
    const auto remote = remote_of(*node);
    if (!remote || !node->inputs.empty() || !snapshot.workers_have_token) return false;
    const Select& select = remote->select();
    if (!select.table || !can_be_split(select, snapshot.workers_are_local)) return false;
    const double share = std::min(1.0, node->rows / std::max(1.0, select.table->rows));
    return snapshot.is_worth_splitting(
        static_cast<uint64_t>(share * static_cast<double>(splittable_bytes(*select.table))));
  };
  size_t count = 0;
  for_each_node(plan, [&](const Plan& node) { count += qualifies(node) ? 1 : 0; });
  return transform_up(plan, [&](const Plan& node) {
    if (!qualifies(node)) return node;
    const Plan scan = make_node(Scan{split(remote_of(*node)), true}, {}, node->rows);
    // Each in a stage of its own, so that a task never needs a second connection.
    return count > 1 ? shared(scan) : scan;
  });
}

}  // namespace scoter
