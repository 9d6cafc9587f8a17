// The built-in rules, one to a file. Each file opens with what its rule does.
#pragma once

#include "plan/placement.hpp"
#include "plan/snapshot.hpp"

namespace scoter {

Plan inline_single_reader(const Plan& plan, const Snapshot& snapshot);
Plan interleave_union(const Plan& plan, const Snapshot& snapshot);
Plan split_windows(const Plan& plan, const Snapshot& snapshot);
Plan split_full_join(const Plan& plan, const Snapshot& snapshot);
Plan split_grouping_sets(const Plan& plan, const Snapshot& snapshot);
Plan split_distinct(const Plan& plan, const Snapshot& snapshot);
Plan broadcast_join(const Plan& plan, const Snapshot& snapshot);
Plan split_aggregate(const Plan& plan, const Snapshot& snapshot);
Plan split_top_n(const Plan& plan, const Snapshot& snapshot);
Plan split_sort(const Plan& plan, const Snapshot& snapshot);
Plan split_limit(const Plan& plan, const Snapshot& snapshot);
Plan reduce_in_levels(const Plan& plan, const Snapshot& snapshot);
Plan shuffle(const Plan& plan, const Snapshot& snapshot);
Plan enforce(const Plan& plan, const Snapshot& snapshot);

/// The node's operator if it is an `Op` that workers may run, and whose inputs still lack an
/// exchange. Rules act only there, so they leave alone what is already placed.
template <class Op>
const Op* unplaced(const Plan& node) {
  const auto* op = node->as<Op>();
  return op && !node->on_head() && !place(*node).is_met() ? op : nullptr;
}

}  // namespace scoter
