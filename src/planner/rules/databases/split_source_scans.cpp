// Lets workers read a large table of PostgreSQL in ranges of its pages, all under one snapshot. The
// filters and columns that were pushed stay pushed.
#include "planner/rules/built_in.hpp"
#include "sources/databases/postgres/postgres.hpp"
#include "sources/databases/read/split_table.hpp"

namespace scoter {
namespace {

bool is_large(const Node& node, const Snapshot& snapshot) {
  const auto remote = remote_of(node);
  const auto table = remote ? remote->select().table : nullptr;
  if (!table || table->pages == 0 || !node.inputs.empty() || snapshot.worker_count == 0)
    return false;
  const double share = std::min(1.0, node.rows / std::max(1.0, table->rows));
  return is_postgres(remote->select().source.pool->source()) &&
         snapshot.is_worth_splitting(
             static_cast<uint64_t>(share * static_cast<double>(splittable_bytes(*table))));
}

// Empty if workers can read it.
std::string obstacle_for(const Node& node, const Snapshot& snapshot) {
  // One connection holds the snapshot, and a single reader would gain nothing.
  constexpr size_t kLeastConnections = 3;
  Pool& pool = *remote_of(node)->select().source.pool;
  if (!snapshot.workers_have_token) return "workers without a token get no source's password";
  if (pool.cap() < kLeastConnections) {
    return std::format("ranges need {} connections, and MAX_CONNECTIONS or the role allows {}",
                       kLeastConnections, pool.cap());
  }
  if (!snapshot.workers_are_local && !is_reachable_from_elsewhere(pool.source()))
    return "other machines don't reach the source at its address";
  return pool.why_unshared();
}

}  // namespace

Plan split_source_scans(const Plan& plan, const Snapshot& snapshot) {
  size_t count = 0;
  for_each_node(plan, [&](const Plan& node) {
    count += is_large(*node, snapshot) && obstacle_for(*node, snapshot).empty() ? 1 : 0;
  });
  return transform_up(plan, [&](const Plan& node) {
    if (!is_large(*node, snapshot)) return node;
    if (const auto obstacle = obstacle_for(*node, snapshot); !obstacle.empty())
      return make_node(node->op, {}, node->rows, obstacle);
    const Plan scan =
        make_node(Scan{std::make_shared<SplitTable>(remote_of(*node)), true}, {}, node->rows);
    // Each in a stage of its own, so that a task never needs a second connection.
    return count > 1 ? shared(scan) : scan;
  });
}

}  // namespace scoter
