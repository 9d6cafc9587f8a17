// Grouping sets with no column in common can't be shuffled on one, so an aggregate that can't be
// merged would get all rows in one task. Each set by itself can be shuffled on its own columns.
//
//   Aggregate ROLLUP(a, b)        Union
//     input                 =>      Aggregate(a, b), Aggregate(a), Aggregate()
//                                     Shared input
#include "planner/rules/built_in.hpp"

namespace scoter {
namespace {

// Each set reads the whole input again and adds stages, so a wide CUBE is better left whole.
constexpr size_t kMostSets = 32;

Plan aggregate_one_set(const Node& node, const Columns& set, const Plan& input) {
  const auto& whole = *node.as<Aggregate>();
  Aggregate own{.aggregates = whole.aggregates};
  for (const size_t group : set) own.groups.push_back(whole.groups[group]);
  const auto grouped = make_node(std::move(own), {input}, node.rows);

  Project project;
  size_t next = 0;
  for (size_t group = 0; group < whole.groups.size(); ++group) {
    project.expressions.push_back(contains(set, group) ? column(grouped->types, next++)
                                                       : constant(Value(node.types[group])));
  }
  while (next < grouped->types.size())
    project.expressions.push_back(column(grouped->types, next++));
  std::ranges::copy(groupings_in(whole, set), std::back_inserter(project.expressions));
  return make_node(std::move(project), {grouped});
}

}  // namespace

std::vector<Expr> groupings_in(const Aggregate& aggregate, const Columns& set) {
  std::vector<Expr> groupings;
  for (const auto& arguments : aggregate.groupings) {
    uint64_t left_out = 0;
    for (const size_t group : arguments)
      left_out = (left_out << 1U) | (contains(set, group) ? 0U : 1U);
    groupings.push_back(constant(Value::BIGINT(static_cast<int64_t>(left_out))));
  }
  return groupings;
}

Plan split_grouping_sets(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [](const Plan& node) {
    const auto* aggregate = unplaced<Aggregate>(node);
    if (!aggregate || aggregate->step != Aggregate::Step::whole) return node;
    if (aggregate->sets.size() < 2 || aggregate->sets.size() > kMostSets) return node;
    if (!groups_in_every_set(*aggregate).empty() || can_run_in_steps(*aggregate)) return node;
    // Every set must see the same random() for a row.
    if (std::ranges::any_of(aggregate->aggregates, &Expression::IsVolatile)) return node;

    const Plan input = shared(node->inputs[0]);
    std::vector<Plan> sets;
    sets.reserve(aggregate->sets.size());
    for (const auto& set : aggregate->sets) sets.push_back(aggregate_one_set(*node, set, input));
    return make_node(Union{.ordered = false}, std::move(sets));
  });
}

}  // namespace scoter
