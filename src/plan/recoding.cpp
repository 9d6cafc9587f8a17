#include "plan/recoding.hpp"

#include <duckdb/function/scalar/compressed_materialization_utils.hpp>

namespace scoter {
namespace {

duckdb::ScalarFunction function_of(const Recode& step) {
  if (step.least) {
    return step.narrows ? duckdb::CMIntegralCompressFun::GetFunction(step.from, step.to)
                        : duckdb::CMIntegralDecompressFun::GetFunction(step.from, step.to);
  }
  return step.narrows ? duckdb::CMStringCompressFun::GetFunction(step.to)
                      : duckdb::CMStringDecompressFun::GetFunction(step.from);
}

}  // namespace

bool Recode::operator==(const Recode& other) const {
  return from == other.from && to == other.to && narrows == other.narrows &&
         std::ranges::equal(bounds, other.bounds, Value::NotDistinctFrom) &&
         Value::NotDistinctFrom(least.value_or(Value()), other.least.value_or(Value()));
}

std::optional<Recode> as_recode(const Expression& expression) {
  if (expression.GetExpressionClass() != duckdb::ExpressionClass::BOUND_FUNCTION)
    return std::nullopt;
  const auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
  const bool narrows = call.function.name.starts_with("__internal_compress_");
  if (!narrows && !call.function.name.starts_with("__internal_decompress_")) return std::nullopt;
  Recode step{.from = type_of(*call.children[0]), .to = type_of(call), .narrows = narrows};
  if (call.children.size() == 1) return step;
  if (call.children[1]->type != ExpressionType::VALUE_CONSTANT) return std::nullopt;
  step.least = call.children[1]->Cast<duckdb::BoundConstantExpression>().value;
  return step;
}

const Expression& without_recode(const Expression& expression) {
  return as_recode(expression) ? *expression.Cast<duckdb::BoundFunctionExpression>().children[0]
                               : expression;
}

Recoding recoding_after(Recoding recoding, const Recode& step) {
  if (!recoding.empty() && recoding.front() == step) {
    recoding.erase(recoding.begin());
  } else {
    recoding.insert(recoding.begin(), {step.to, step.from, step.least, !step.narrows});
  }
  return recoding;
}

// Plain integers wrap around. Longer text would overrun its narrow form, and wider integers throw.
bool takes_any_value(const Recoding& recoding) {
  return std::ranges::all_of(recoding, [](const Recode& step) {
    const LogicalType& wide = step.narrows ? step.from : step.to;
    if (!step.least) return !step.narrows;
    return !step.least->IsNull() && duckdb::GetTypeIdSize(wide.InternalType()) <= sizeof(int64_t);
  });
}

OwnedExpression recode(OwnedExpression value, const Recoding& recoding) {
  for (const Recode& step : recoding) {
    if (!step.bounds.empty()) continue;
    duckdb::vector<OwnedExpression> arguments;
    arguments.push_back(std::move(value));
    if (step.least) arguments.push_back(make_uniq<duckdb::BoundConstantExpression>(*step.least));
    value = make_uniq<duckdb::BoundFunctionExpression>(step.to, function_of(step),
                                                       std::move(arguments), nullptr);
  }
  return value;
}

}  // namespace scoter
