#include "extension/seeds.hpp"

#include "plan/expression_parts.hpp"

namespace scoter {
namespace {

using Functions = std::initializer_list<std::string_view>;

bool calls(const Expression& expression, Functions functions) {
  if (expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION &&
      std::ranges::count(functions,
                         expression.Cast<duckdb::BoundFunctionExpression>().function.name) > 0) {
    return true;
  }
  return std::ranges::any_of(parts_of(expression),
                             [&](const auto* part) { return calls(*part, functions); });
}

bool calls(LogicalOperator& op, Functions functions) {
  bool found = false;
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(op, [&](OwnedExpression* own) {
    found = found || ((*own)->IsVolatile() && calls(**own, functions));
  });
  return found;
}

}  // namespace

bool sets_seed(LogicalOperator& plan) {
  return calls(plan, {"setseed"}) ||
         std::ranges::any_of(plan.children, [](const auto& child) { return sets_seed(*child); });
}

bool draws_random_numbers(LogicalOperator& plan) {
  return plan.type == LogicalOperatorType::LOGICAL_SAMPLE ||
         calls(plan, {"random", "uuid", "uuidv4", "gen_random_uuid"}) ||
         std::ranges::any_of(plan.children,
                             [](const auto& child) { return draws_random_numbers(*child); });
}

}  // namespace scoter
