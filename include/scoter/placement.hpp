// Placing exchanges, and splitting an aggregate around them.
#pragma once

#include "scoter/plan.hpp"

namespace scoter {

struct Snapshot;

/// Brings the rows of many tasks to fewer, in the order of the tasks.
Plan gather(Plan input, Tasks tasks = {});
/// Gives every task all rows. Only a join can use them.
Plan broadcast(Plan input, Tasks tasks = {});
/// Brings rows with equal `keys` to the same task. Like a join, it doesn't keep insertion order.
Plan shuffle(Plan input, Columns keys, Tasks tasks = {});

/// For each input, the exchange that it needs before the node gives the right answer.
std::vector<std::optional<Exchange>> missing_exchanges(const Node& node);
/// `node` over those of its missing exchanges that `wanted` accepts.
Plan add_missing_exchanges(const Plan& node, const std::function<bool(const Exchange&)>& wanted);
/// Whether no exchange is missing directly below the node.
bool is_placed(const Node& node);

/// The node's operator if it is an `Op` that workers may run, and whose inputs still lack an
/// exchange. A rule that acts only there leaves alone what others have placed.
template <class Op>
const Op* unplaced(const Plan& node) {
  const auto* op = node->as<Op>();
  return op && !node->on_head() && !is_placed(*node) ? op : nullptr;
}

/// The task count that an exchange at or below `node` pins for the node's stage, if one does.
std::optional<size_t> pinned_tasks(const Node& node);
/// Into how many partitions the rows of `node` fall, unless something above it pins its stage.
size_t partition_count(const Node& node, const Snapshot& snapshot);

/// Those that a user counts: a union has the partitions of all its inputs, and a sort its ranges.
size_t partitions_of_frame(const Plan& rows, const Snapshot& snapshot);
/// Whether any task can run the node on any of its input's rows, one row at a time.
bool is_row_wise(const Node& node);

/// Whether the rows of this side of a join count only if they have a match.
bool drops_unmatched(const Join& join, size_t side);
/// Whether every task may see all rows of this side: 0 is the left, 1 the right.
bool can_broadcast(const Join& join, size_t side);
/// Whether hash tables of `rows` on so many workers cost more than shuffling the join's other side.
bool is_too_many_copies(double rows, size_t copies, const Node& other_side);
/// The conditions on which the two sides may be partitioned.
std::vector<Join::Condition> hash_conditions(const Join& join);
/// If the node is an inner join, the columns of its other side that equal this one in every row.
Columns equal_columns(const Node& node, size_t side, size_t column);
/// The input columns that are in every grouping set.
Columns groups_in_every_set(const Aggregate& aggregate);

/// Whether the order of its rows changes at most the last digits of an aggregate call's result.
bool hides_order(const Expression& aggregate);
/// Whether a whole aggregate can be split into the steps below. A median, for one, can't.
bool can_run_in_steps(const Aggregate& aggregate);
/// Aggregates each partition of the input of `aggregate`. Gives the groups first, then states.
Plan partial_step(const Plan& aggregate);
/// Merges the `states` that meet in a task into fewer. `aggregate` is whole, or its final step.
Plan merge_step(const Plan& aggregate, Plan states);
/// Merges `states` by finer groups into those of the partial step of `aggregate`, in each task.
/// They have the same columns as that step gives, but for its groupings.
Plan coarser_step(const Plan& aggregate, Plan states);
/// Gives the columns of the whole `aggregate` from `states`. Each group's states must meet.
Plan final_step(const Plan& aggregate, Plan states);

}  // namespace scoter
