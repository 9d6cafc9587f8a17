// What a worker changes in a task's joins, once it knows the true sizes of their inputs and has
// the rows of a broadcast.
#pragma once

#include "execution/exchange/page.hpp"
#include "execution/key_summary.hpp"
#include "scoter/plan.hpp"

namespace scoter {

/// Joins build their hash table on a side that has turned out much smaller. The worker is going to
/// scan about this share of the stage's tables.
Plan with_smaller_builds(const Plan& fragment, double worker_share);

/// The keys in one column of a broadcast, which outlive the plan.
using BroadcastKeys = std::function<const FilterKeys&(const Read&, size_t column)>;

FilterKeys keys_in_pages(PageStream& pages, const Types& types, size_t column);

/// Where a side of a join has the values of an integer column of a broadcast, and no others.
struct BroadcastColumn {
  const Read* read;
  size_t column;
};
std::optional<BroadcastColumn> broadcast_column(const Node& side, size_t column);

/// Scans drop the rows whose key the broadcast of a join above them lacks. DuckDB would tell them
/// only a range, or give a Bloom filter. The key filters that this adds name the broadcast's stage.
Plan with_broadcast_filters(const Plan& fragment, const BroadcastKeys& keys);

}  // namespace scoter
