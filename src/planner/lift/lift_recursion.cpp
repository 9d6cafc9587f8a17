#include <duckdb/planner/logical_operator_visitor.hpp>

#include "plan/aggregate_steps.hpp"
#include "plan/recursion.hpp"
#include "planner/lift/lifter.hpp"

namespace scoter {
namespace {

using OperatorType = LogicalOperatorType;

// A step costs some milliseconds on workers, so it must have so many of the least tasks to do.
constexpr double kLeastTasksOfAStep = 8;

bool takes_all_rows_first(const LogicalOperator& op) {
  constexpr std::array kTypes{OperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY,
                              OperatorType::LOGICAL_ORDER_BY, OperatorType::LOGICAL_TOP_N,
                              OperatorType::LOGICAL_DISTINCT};
  return std::ranges::count(kTypes, op.type) > 0;
}

bool draws_values(LogicalOperator& op) {
  bool draws = op.type == OperatorType::LOGICAL_SAMPLE;
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(
      op, [&](OwnedExpression* own) { draws |= (*own)->IsVolatile(); });
  return draws ||
         std::ranges::any_of(op.children, [](const auto& child) { return draws_values(*child); });
}

}  // namespace

const LogicalOperator* Lifter::parent_of(const LogicalOperator& op) const {
  const auto found = parents_.find(&op);
  return found == parents_.end() ? nullptr : found->second;
}

bool Lifter::is_order_seen(const LogicalOperator& op) const {
  const auto* parent = parent_of(op);
  if (!parent) return true;
  if (parent->type == OperatorType::LOGICAL_PROJECTION ||
      parent->type == OperatorType::LOGICAL_FILTER)
    return is_order_seen(*parent);
  if (parent->type == OperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY)
    return !std::ranges::all_of(parent->expressions,
                                [](const auto& call) { return hides_order(*call); });
  return parent->type != OperatorType::LOGICAL_ORDER_BY &&
         parent->type != OperatorType::LOGICAL_TOP_N &&
         parent->type != OperatorType::LOGICAL_COMPARISON_JOIN;
}

std::string Lifter::why_recursion_stays(duckdb::LogicalRecursiveCTE& cte) {
  if (snapshot_.worker_count == 0) return "each step of a recursion waits for the one before";
  if (!cte.key_targets.empty() || cte.ref_recurring)
    return "USING KEY and `recurring` change rows in place";
  if (reach(cte).outer || !cte.correlated_columns.empty()) return "the recursion is correlated";
  if (draws_values(*cte.children[1])) return "each of its steps draws other values";
  for (const auto* above = parent_of(cte); above && !takes_all_rows_first(*above);
       above = parent_of(*above)) {
    if (above->type == OperatorType::LOGICAL_LIMIT)
      return "a LIMIT may be all that ends the recursion";
  }
  for (const auto* above = parent_of(cte); above; above = parent_of(*above)) {
    if (above->type == OperatorType::LOGICAL_RECURSIVE_CTE && !reach(cte).ctes.empty())
      return "it lies inside another recursion";
  }
  return {};
}

Plan Lifter::lift_recursion(duckdb::LogicalRecursiveCTE& cte) {
  if (auto reason = why_recursion_stays(cte); !reason.empty())
    return head_operator(cte, std::move(reason));
  const Columns columns = column_range(0, cte.types.size());
  const Plan first = lift(*cte.children[0]);
  Types numbered = cte.types;
  numbered.emplace_back(LogicalTypeId::BIGINT);
  ctes_[cte.table_index] =
      select(make_node(LastRows{cte.table_index, numbered}, {}, first->rows), columns);
  const Plan step = lift(*cte.children[1]);
  ctes_.erase(cte.table_index);

  for (const Plan& node : changing_nodes(step, cte.table_index)) {
    if (node->on_head())
      return head_operator(cte, "a part of its step needs the head: " + node->head_reason);
  }
  double most_bytes = first->distribution.is_partitioned() ? first->bytes() : -1;
  for_each_node(step, [&](const Plan& node) {
    const auto* scan = node->as<Scan>();
    if (scan && scan->partitioned)
      most_bytes = std::max(most_bytes, static_cast<double>(scan->table->bytes()));
  });
  if (most_bytes < kLeastTasksOfAStep * static_cast<double>(snapshot_.min_task_bytes))
    return head_operator(cte, "the steps of the recursion read too little");

  // DuckDB gives the rows of one step after those of the other.
  Plan all = make_node(Recursion{cte.table_index, !cte.union_all}, {first, step});
  if (is_order_seen(cte)) all = make_node(Sort{{{columns.size()}}}, {all});
  return select(all, columns);
}

}  // namespace scoter
