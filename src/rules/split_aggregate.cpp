// Aggregates each partition where it lies, so that only states move. Few states are gathered, and
// many are left to be shuffled on the groups.
//
//   Aggregate             Aggregate (final)
//     input        =>       Aggregate (partial)
//                             input
#include "plan/aggregate_steps.hpp"
#include "rules/rules.hpp"

namespace scoter {
namespace {

Plan in_two_steps(const Node& node, const Aggregate& whole, const Snapshot& snapshot) {
  const size_t groups = whole.groups.size();
  Aggregate partial = whole;
  partial.step = Aggregate::Step::partial;
  // Without the set's own number, ROLLUP(a)'s total would merge with the group where a IS NULL.
  if (!whole.sets.empty() && groups > 0) partial.groupings.push_back(column_range(0, groups));
  const size_t groupings = partial.groupings.size();
  Plan states = make_node(std::move(partial), node.inputs, node.rows);

  Aggregate final{.groups = column_range(0, groups),
                  .aggregates = whole.aggregates,
                  .step = Aggregate::Step::final,
                  .first_state = groups};
  if (whole.sets.empty()) final.group_statistics = whole.group_statistics;
  std::ranges::copy(column_range(states->types.size() - groupings, groupings),
                    std::back_inserter(final.groups));

  const auto all_states = states->bytes() * static_cast<double>(snapshot.default_tasks());
  if (groups == 0 || all_states < static_cast<double>(snapshot.min_task_bytes)) {
    states = make_node(Exchange::gather(), {states});
  }
  Columns output = column_range(0, groups);
  std::ranges::copy(column_range(groups + groupings, whole.aggregates.size()),
                    std::back_inserter(output));
  std::ranges::copy(column_range(groups, whole.groupings.size()), std::back_inserter(output));
  return select(make_node(std::move(final), {states}, node.rows), output);
}

}  // namespace

Plan split_aggregate(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    const auto* whole = unplaced<Aggregate>(node);
    if (!whole || whole->step != Aggregate::Step::whole || !can_run_in_steps(*whole)) return node;
    return in_two_steps(*node, *whole, snapshot);
  });
}

}  // namespace scoter
