// Lets each task run its share of every input of a UNION ALL. That mixes the inputs' rows, so it is
// only done where nothing above can see their order. In `a UNION ALL b LIMIT 5` something can.
//
//   Aggregate                  Aggregate
//     Union (ordered)    =>      Union
//
// A frame that is written keeps the partitions of each input instead, as it does when it is read.
//
//   Write                      Union (ordered)
//     Union (a, b)       =>      Write (a)
//                                Write (b)
#include "planner/rules/built_in.hpp"

namespace scoter {
namespace {

bool depends_on_arrival(const Expr& expression) {
  const auto& aggregate = expression->Cast<BoundAggregateExpression>();
  constexpr std::array kNames{"any_value", "arbitrary", "array_agg", "first",     "group_concat",
                              "last",      "list",      "listagg",   "string_agg"};
  return !aggregate.order_bys && std::ranges::count(kNames, aggregate.function.name) > 0;
}

bool keeps_partitions(const Write& write, const Snapshot& snapshot) {
  return snapshot.keeps_partitions && write.partition_keys.empty();
}

// The inputs of nested unions, each below the operators that stood above them.
std::vector<Plan> parts_of(const Plan& node) {
  std::vector<Plan> parts;
  if (node->as<Union>() && !node->on_head()) {
    for (const Plan& input : node->inputs)
      std::ranges::copy(parts_of(input), std::back_inserter(parts));
  } else if (is_row_wise(*node)) {
    parts = parts_of(node->inputs[0]);
    for (Plan& part : parts) part = make_node(node->op, {part});
  }
  return parts.size() < 2 ? std::vector{node} : parts;
}

Plan write_each_part(const Plan& node, const Snapshot& snapshot) {
  if (!node->as<Write>() || !keeps_partitions(*node->as<Write>(), snapshot)) return node;
  auto parts = parts_of(node->inputs[0]);
  for (Plan& part : parts) part = with_inputs(node, {part});
  return parts.size() == 1 ? node : make_node(Union{}, std::move(parts));
}

bool sees_order_of(const Node& node, size_t input, bool own_order_is_seen,
                   const Snapshot& snapshot) {
  return std::visit(Cases{[](const Head&) { return true; }, [](const Limit&) { return true; },
                          [&](const Write& write) { return keeps_partitions(write, snapshot); },
                          [](const Repartition&) { return false; },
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
                            const bool filters =
                                join.type == JoinType::MARK || join.form == Join::Form::cross;
                            return own_order_is_seen && filters && input == 0;
                          },
                          [&](const auto&) { return own_order_is_seen; }},
                    node.op);
}

}  // namespace

Plan interleave_union(const Plan& given, const Snapshot& snapshot) {
  const Plan plan =
      transform_up(given, [&](const Plan& node) { return write_each_part(node, snapshot); });
  std::vector<Plan> nodes;
  for_each_node(plan, [&](const Plan& node) { nodes.push_back(node); });
  std::set<Plan> ordered{plan};
  for (const auto& node : std::views::reverse(nodes)) {
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (sees_order_of(*node, i, ordered.contains(node), snapshot))
        ordered.insert(node->inputs[i]);
    }
  }
  return transform_up(plan, [&](const Plan& node, const Plan& before) {
    if (!unplaced<Union>(node) || ordered.contains(before)) return node;
    return make_node(Union{.ordered = false, .interleaved = true}, node->inputs);
  });
}

}  // namespace scoter
