#include "plan/python_calls.hpp"

#include <duckdb/function/lambda_functions.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>

#include "plan/duckdb_plan.hpp"

namespace scoter {
namespace {

bool has_python_call(const Expression& expression) {
  bool found = false;
  duckdb::ExpressionIterator::VisitExpression<duckdb::BoundFunctionExpression>(
      expression, [&](const duckdb::BoundFunctionExpression& call) {
        if (call.function.HasBindLambdaCallback() && call.bind_info) {
          const auto& body = call.bind_info->Cast<duckdb::ListLambdaBindData>().lambda_expr;
          found |= body && has_python_call(*body);
        }
        found |= call.function.name == kPythonCall ||
                 std::ranges::any_of(call.children,
                                     [](const auto& child) { return has_python_call(*child); });
      });
  return found;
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
