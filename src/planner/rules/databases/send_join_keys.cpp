// Computes a join's small side first, and asks the source of the large side only for the rows that
// can match: those with its keys, or those beyond the value of a scalar subquery.
//
//   Join on k              Join on k
//     Scan of large   =>     Scan of large WHERE k IN (…)
//     small                    Shared small
//                            Shared small
#include "planner/rules/built_in.hpp"
#include "scoter/conditions.hpp"
#include "scoter/table.hpp"

namespace scoter {
namespace {

// Estimates of filtered rows are mostly too high, so this lies well above what a list may hold.
constexpr double kMostSmallRows = 100'000;

// Both inputs' columns side by side. A row of one has NULLs for the other, and those match nothing.
Plan padded_union(const Plan& earlier, const Plan& keys) {
  Project left;
  Project right;
  for (size_t i = 0; i < earlier->types.size(); ++i) {
    left.expressions.push_back(column(earlier->types, i));
    right.expressions.push_back(constant(Value(earlier->types[i])));
  }
  left.expressions.push_back(constant(Value(keys->types[0])));
  right.expressions.push_back(column(keys->types, 0));
  return make_node(Union{}, {make_node(left, {earlier}), make_node(right, {keys})});
}

Plan scan_with_keys(const Plan& node, const ComputingTable& table, KeyTest test, const Plan& keys) {
  auto fewer = node->rows < 2 * keys->rows ? nullptr : table.with_keys(test);
  if (!fewer) return nullptr;
  return make_node(Scan{std::move(fewer)},
                   {node->inputs.empty() ? keys : padded_union(node->inputs[0], keys)}, node->rows,
                   node->head_reason);
}

// The input of `node` whose rows that fail `test` can go, with the test as it is there.
std::optional<size_t> pass_down(const Node& node, KeyTest& test) {
  if (const auto* project = node.as<Project>()) {
    const Expression& expression = *project->expressions[test.column];
    const auto day = as_day_of_column(expression);
    const auto source = day ? day : as_column(expression);
    if (!source) return std::nullopt;
    test = {*source, test.comparison, test.by_day || day};
    return 0;
  }
  if (const auto* aggregate = node.as<Aggregate>()) {
    if (test.column >= aggregate->groups.size() || !aggregate->sets.empty()) return std::nullopt;
    test.column = aggregate->groups[test.column];
    return 0;
  }
  const auto* join = node.as<Join>();
  if (!join) return node.as<Filter>() ? std::optional<size_t>(0) : std::nullopt;
  const size_t left = node.inputs[0]->types.size();
  if (join->form == Join::Form::as_of) return std::nullopt;
  if (join->type == JoinType::INNER && test.column >= left) {
    test.column -= left;
    return 1;
  }
  const bool treats_rows_apart = join->type == JoinType::INNER || join->type == JoinType::LEFT ||
                                 join->type == JoinType::SEMI || join->type == JoinType::ANTI;
  return treats_rows_apart && test.column < left ? std::optional<size_t>(0) : std::nullopt;
}

// `node`, with the scans that give the tested column reading only what `keys` can match. Null if
// there are none.
Plan with_keys(const Plan& node, KeyTest test, const Plan& keys) {
  if (const auto* table = scanned<ComputingTable>(*node))
    return scan_with_keys(node, *table, test, keys);
  Columns sides;
  if (node->as<Union>()) {
    sides = column_range(0, node->inputs.size());
  } else if (const auto side = pass_down(*node, test)) {
    sides = {*side};
  }
  auto inputs = node->inputs;
  for (const size_t side : sides) {
    if (const Plan fewer = with_keys(inputs[side], test, keys)) inputs[side] = fewer;
  }
  return inputs == node->inputs ? nullptr : with_inputs(node, std::move(inputs));
}

// Null if no scan on this side can use the other's keys.
Plan filter_side(const Plan& node, const Join& join, size_t side) {
  auto inputs = node->inputs;
  inputs[1 - side] = shared(inputs[1 - side]);
  bool has_list = false;  // a second one would double the statement, and rarely spare more
  for (const auto& [left, right, comparison] : join.conditions) {
    const bool equates = comparison == ExpressionType::COMPARE_EQUAL;
    if (equates ? has_list : !is_inequality(comparison)) continue;
    const KeyTest test = side == 0 ? KeyTest{left, comparison}
                                   : KeyTest{right, duckdb::FlipComparisonExpression(comparison)};
    const Plan keys = select(inputs[1 - side], {side == 0 ? right : left});
    if (const Plan fewer = with_keys(inputs[side], test, keys)) {
      inputs[side] = fewer;
      has_list = has_list || equates;
    }
  }
  return inputs[side] == node->inputs[side] ? nullptr : with_inputs(node, std::move(inputs));
}

}  // namespace

Plan send_join_keys(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [](const Plan& node) {
    const auto* join = node->as<Join>();
    for (const size_t side : {0U, 1U}) {
      if (!join || !drops_unmatched(*join, side) || node->inputs[1 - side]->rows > kMostSmallRows)
        continue;
      if (Plan filtered = filter_side(node, *join, side)) return filtered;
    }
    return node;
  });
}

}  // namespace scoter
