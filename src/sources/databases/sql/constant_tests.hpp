// Conditions that compare one expression with constants.
#pragma once

#include "scoter/expression.hpp"

namespace scoter {

/// Holds if all of its comparisons do. An equality holds for any of its values, and the others
/// have one. No value is NULL.
struct ConstantTest {
  const Expression* subject;
  std::vector<std::pair<ExpressionType, std::vector<Value>>> comparisons;
};

std::optional<ConstantTest> as_test(const Expression& condition);
/// Null unless it is a constant other than NULL.
const Value* constant_of(const Expression& expression);
/// `<`, `<=`, `>` or `>=`.
bool is_inequality(ExpressionType comparison);

}  // namespace scoter
