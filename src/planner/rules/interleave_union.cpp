// Lets each task run its share of every input of a UNION ALL. That mixes the inputs' rows, so it is
// only done where nothing above can see their order. In `a UNION ALL b LIMIT 5` something can.
//
//   Aggregate                  Aggregate
//     Union (ordered)    =>      Union
#include "planner/rules/built_in.hpp"

namespace scoter {
namespace {

bool depends_on_arrival(const Expr& expression) {
  const auto& aggregate = expression->Cast<BoundAggregateExpression>();
  constexpr std::array kNames{"any_value", "arbitrary", "array_agg", "first",     "group_concat",
                              "last",      "list",      "listagg",   "string_agg"};
  return !aggregate.order_bys && std::ranges::count(kNames, aggregate.function.name) > 0;
}

bool sees_order_of(const Node& node, size_t input, bool own_order_is_seen) {
  return std::visit(
      Cases{[](const Head&) { return true; }, [](const Limit&) { return true; },
            [](const Write&) { return false; }, [](const Repartition&) { return false; },
            [](const Sort&) { return false; }, [](const TopN&) { return false; },
            [](const Aggregate& aggregate) {
              return std::ranges::any_of(aggregate.aggregates, depends_on_arrival);
            },
            [](const Window& window) {
              return std::ranges::any_of(window.expressions, follows_input_order);
            },
            [&](const Join& join) {
              // What DuckDB makes of IN lists and scalar subqueries still reads as a
              // filter.
              const bool filters = join.type == JoinType::MARK || join.form == Join::Form::cross;
              return own_order_is_seen && filters && input == 0;
            },
            [&](const auto&) { return own_order_is_seen; }},
      node.op);
}

}  // namespace

Plan interleave_union(const Plan& plan, const Snapshot&) {
  std::vector<Plan> nodes;
  for_each_node(plan, [&](const Plan& node) { nodes.push_back(node); });
  std::set<Plan> ordered{plan};
  for (const auto& node : std::views::reverse(nodes)) {
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (sees_order_of(*node, i, ordered.contains(node))) ordered.insert(node->inputs[i]);
    }
  }
  return transform_up(plan, [&](const Plan& node, const Plan& before) {
    if (!unplaced<Union>(node) || ordered.contains(before)) return node;
    return make_node(Union{.ordered = false}, node->inputs);
  });
}

}  // namespace scoter
