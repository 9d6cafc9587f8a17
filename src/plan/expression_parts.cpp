#include "plan/expression_parts.hpp"

#include <duckdb/function/lambda_functions.hpp>

namespace scoter {

std::vector<const Expression*> parts_of(const Expression& expression) {
  std::vector<const Expression*> parts;
  duckdb::ExpressionIterator::EnumerateChildren(
      expression, [&](const Expression& child) { parts.push_back(&child); });
  if (expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION) {
    const auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
    if (call.function.HasBindLambdaCallback() && call.bind_info) {
      const auto& body = call.bind_info->Cast<duckdb::ListLambdaBindData>().lambda_expr;
      if (body) parts.push_back(body.get());
    }
  }
  return parts;
}

}  // namespace scoter
