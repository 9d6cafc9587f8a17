#include "rules/pipeline.hpp"

#include "rules/rules.hpp"

namespace scoter {
namespace {

// Rules that reshape the plan come first, because the others choose by the distribution that each
// input is going to have.
constexpr std::array kRules = std::to_array<Rule>({
    {"inline_single_reader", "Computes a shared input in place if only one operator reads it",
     inline_single_reader},
    {"interleave_union", "Runs UNION ALL in every task where its order can't be seen",
     interleave_union},
    {"split_windows", "Gives each PARTITION BY a window operator of its own", split_windows},
    {"split_full_join", "Runs a full join without equal keys as a left and a right join",
     split_full_join},
    {"split_grouping_sets", "Aggregates each grouping set by itself if states can't be merged",
     split_grouping_sets},
    {"split_distinct", "Removes the duplicates for DISTINCT aggregates in a step of their own",
     split_distinct},
    {"broadcast_join", "Sends the small side of a join to every task", broadcast_join},
    {"split_aggregate", "Aggregates each partition first, then merges the states", split_aggregate},
    {"split_top_n", "Keeps the top rows of each partition first", split_top_n},
    {"split_sort", "Sorts each partition, then merges the sorted runs", split_sort},
    {"split_limit", "Stops each task once it has enough rows for a LIMIT", split_limit},
    {"reduce_in_levels", "Merges the states or top rows of many tasks in levels", reduce_in_levels},
    {"shuffle", "Partitions the inputs of joins, aggregates and windows by their keys", shuffle},
    {"enforce", "Places every exchange that is still missing", enforce, false},
});

}  // namespace

std::span<const Rule> rules() { return kRules; }

Plan apply_rules(Plan plan, const Snapshot& snapshot) {
  for (const Rule& rule : kRules) {
    if (rule.optional && snapshot.disabled_rules.contains(std::string(rule.name))) continue;
    plan = rule.apply(plan, snapshot);
  }
  return plan;
}

}  // namespace scoter
