#include "scoter/conditions.hpp"

namespace scoter {
namespace {

// DuckDB turns a short IN list into this.
std::optional<ConstantTest> as_list(const duckdb::BoundConjunctionExpression& either) {
  const Expression* subject = nullptr;
  std::vector<Value> values;
  for (const auto& part : either.children) {
    const auto test = as_test(*part);
    if (!test || test->comparisons[0].first != ExpressionType::COMPARE_EQUAL ||
        (subject && !subject->Equals(*test->subject)))
      return std::nullopt;
    subject = test->subject;
    std::ranges::copy(test->comparisons[0].second, std::back_inserter(values));
  }
  return ConstantTest{subject, {{ExpressionType::COMPARE_EQUAL, values}}};
}

}  // namespace

const Value* constant_of(const Expression& expression) {
  if (expression.type != ExpressionType::VALUE_CONSTANT) return nullptr;
  const Value& value = expression.Cast<duckdb::BoundConstantExpression>().value;
  return value.IsNull() ? nullptr : &value;
}

bool is_inequality(ExpressionType comparison) {
  return comparison >= ExpressionType::COMPARE_LESSTHAN &&
         comparison <= ExpressionType::COMPARE_GREATERTHANOREQUALTO;
}

std::optional<ConstantTest> as_test(const Expression& condition) {
  using enum ExpressionType;
  ExpressionType type = condition.type;
  if (type == CONJUNCTION_OR) return as_list(condition.Cast<duckdb::BoundConjunctionExpression>());
  if (type != COMPARE_EQUAL && type != COMPARE_IN && type != COMPARE_BETWEEN &&
      !is_inequality(type))
    return std::nullopt;
  std::vector<const Expression*> parts;
  duckdb::ExpressionIterator::EnumerateChildren(
      condition, [&](const Expression& part) { parts.push_back(&part); });
  if (type != COMPARE_IN && parts.size() == 2 && constant_of(*parts[0])) {
    std::swap(parts[0], parts[1]);
    type = duckdb::FlipComparisonExpression(type);
  }
  std::vector<Value> values;
  for (const Expression* part : parts | std::views::drop(1)) {
    const Value* value = constant_of(*part);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  ConstantTest test{parts[0]};
  if (type == COMPARE_BETWEEN) {
    const auto& range = condition.Cast<duckdb::BoundBetweenExpression>();
    test.comparisons.emplace_back(range.LowerComparisonType(), std::vector(1, values[0]));
    test.comparisons.emplace_back(range.UpperComparisonType(), std::vector(1, values[1]));
  } else {
    test.comparisons.emplace_back(type == COMPARE_IN ? COMPARE_EQUAL : type, std::move(values));
  }
  return test;
}

}  // namespace scoter
