#include "plan/python_calls.hpp"

#include <duckdb/planner/logical_operator_visitor.hpp>

#include "plan/duckdb_plan.hpp"
#include "plan/expression_parts.hpp"

namespace scoter {
namespace {

bool has_python_call(const Expression& expression) {
  const bool is_call =
      expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION &&
      expression.Cast<duckdb::BoundFunctionExpression>().function.name == kPythonCall;
  return is_call || std::ranges::any_of(parts_of(expression), [](const Expression* part) {
           return has_python_call(*part);
         });
}

}  // namespace

bool calls_python(const Node& node) {
  const auto* custom = node.as<Custom>();
  return custom ? custom->name.starts_with(kPythonOperator)
                : std::ranges::any_of(expressions_of(node.op),
                                      [](const Expr& own) { return has_python_call(*own); });
}

bool calls_python(LogicalOperator& plan) {
  const auto* custom = dynamic_cast<const CustomOperator*>(&plan);
  bool found = custom && custom->custom().name.starts_with(kPythonOperator);
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(
      plan, [&](const OwnedExpression* own) { found |= has_python_call(**own); });
  return found ||
         std::ranges::any_of(plan.children, [](const auto& child) { return calls_python(*child); });
}

}  // namespace scoter
